"""A stream: a river dataset that also hands out arrays."""

import abc
import itertools
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, ClassVar

import numpy as np
from river.datasets import base

from streamkit.arrays import NOISE, Bools, Ints
from streamkit.contracts.event import Event
from streamkit.errors import InputError, ParameterError
from streamkit.rows.chunk import Chunk
from streamkit.state.parameters import Configurable


class Stream(Configurable, base.Dataset[tuple[dict[Hashable, float], Any]]):
    """A source of rows. Write `blocks`; every pass starts again from the first row."""

    task = base.MULTI_CLF
    n_samples = None
    n_classes = None
    n_outputs = None
    sparse = False

    default_limit: ClassVar[int | None] = None
    """How many rows a command takes unless told. An endless stream sets it."""

    @abc.abstractmethod
    def blocks(self) -> Iterator[Chunk]:
        """The rows, in chunks of whatever size suits the source. Unnamed columns are x0, x1, ..."""

    def chunks(self, size: int = 1_000, limit: int | None = None) -> Iterator[Chunk]:
        """The first `limit` rows, in named chunks of `size` rows; the last may be shorter."""
        if size < 1:
            raise ParameterError(f"size must be an integer >= 1; got {size!r}")
        waiting: list[Chunk] = []
        n_waiting = 0
        for block in self._named_blocks(limit):
            waiting.append(block)
            n_waiting += len(block)
            if n_waiting >= size:
                rows, whole = joined(waiting), n_waiting - n_waiting % size
                yield from (rows[start : start + size] for start in range(0, whole, size))
                n_waiting -= whole
                waiting = [rows[whole:]] if n_waiting else []
        if n_waiting:
            yield joined(waiting)

    def windows(self, size: int, limit: int | None) -> Iterator[Chunk]:
        """`chunks`, for a caller that moves its learners along with a preprocessor."""
        return self.chunks(size, limit)

    def _named_blocks(self, limit: int | None) -> Iterator[Chunk]:
        names: tuple[str, ...] = ()
        for block in self.blocks():
            try:
                points = np.asarray(block.points, dtype=np.float64)
                labels = None if block.labels is None else np.asarray(block.labels, dtype=np.int64)
            except (AttributeError, ValueError) as error:
                raise InputError(
                    f"{type(self).__name__}: blocks must yield streamkit.Chunk(points, labels), "
                    f"with numbers as points and integers as labels ({error})"
                ) from None
            if block.features is None and len(names) != points.shape[1]:
                names = tuple(f"x{column}" for column in range(points.shape[1]))
            yield Chunk(points, labels, block.features or names)[:limit]
            if limit is not None and (limit := limit - len(block)) <= 0:
                return

    def __iter__(self) -> Iterator[tuple[dict[Hashable, float], Any]]:
        for block in self._named_blocks(None):
            for start in range(0, len(block), 256):
                chunk = block[start : start + 256]
                names = chunk.features or ()
                rows = (dict(zip(names, row, strict=True)) for row in chunk.points.tolist())
                labels = itertools.repeat(None) if chunk.labels is None else chunk.labels.tolist()
                for row, label in zip(rows, labels, strict=False):
                    yield row, None if label is None else self.label_name(label)

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self.settings.items())
        return f"{type(self).__name__}({arguments})"

    @property
    def n_features(self) -> int:  # type: ignore[override]
        return next((block.points.shape[1] for block in self.blocks()), 0)

    def label_name(self, label: int) -> Hashable:
        """What a chunk's label stands for: the `y` of `(x, y)`."""
        return label

    def is_anomaly(self, labels: Ints) -> Bools:
        """Which of a chunk's labels a detector should flag."""
        return np.equal(labels, NOISE)

    def true_events(self, n_rows: int) -> Sequence[Event]:
        """The births, deaths, merges and splits within the first rows, if the stream knows them."""
        return ()


def joined(chunks: list[Chunk]) -> Chunk:
    """One chunk with the columns of the last, since a stream may gain features."""
    if len(chunks) == 1:
        return chunks[0]
    names = tuple(dict.fromkeys(name for chunk in chunks[::-1] for name in chunk.features or ()))
    columns = {name: column for column, name in enumerate(names)}
    points, start = np.full((sum(map(len, chunks)), len(names)), np.nan), 0
    for chunk in chunks:
        own = tuple(chunk.features or ())
        target = slice(None) if own == names else [columns[name] for name in own]
        points[start : start + len(chunk), target] = chunk.points
        start += len(chunk)
    labels = [chunk.labels for chunk in chunks if chunk.labels is not None]
    return Chunk(points, np.concatenate(labels) if labels else None, names)
