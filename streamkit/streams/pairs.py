"""A river dataset, any iterable of `(x, y)`, a data frame or a matrix, as a stream."""

import dataclasses
import itertools
import numbers
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from river.datasets import base
lazy import narwhals.stable.v2 as nw

from streamkit.arrays import Bools, Floats, Ints
from streamkit.contracts.stream import Stream
from streamkit.errors import InputError
from streamkit.rows import frames
from streamkit.rows.chunk import Chunk
from streamkit.rows.columns import check_width
from streamkit.rows.values import to_matrix
from streamkit.streams.labels import Labels
lazy from streamkit.streams.table import FrameStream

ROWS_OF_ENDLESS_DATASET = 50_000

Row = dict[Hashable, Any]


@dataclasses.dataclass(frozen=True)
class DictChunk(Chunk):
    """A chunk that keeps its dicts, since a river pipeline may use values that are not numbers.

    Such features are not among the points, and `problem` says what is wrong with the first.
    """

    rows: Sequence[Row] = ()
    problem: str | None = None

    def __getitem__(self, rows: slice) -> DictChunk:
        part = super().__getitem__(rows)
        return DictChunk(**vars(part), rows=self.rows[rows], problem=self.problem)


def is_pair(item: Any) -> bool:
    """Whether the item is `(x, y)`, or river's `(x, y, keywords)`."""
    if not isinstance(item, tuple | list) or len(item) not in (2, 3):
        return False
    if isinstance(x := item[0], tuple | list):
        return all(value is None or isinstance(value, numbers.Real) for value in x)
    return isinstance(x, Mapping) or (isinstance(x, np.ndarray) and x.ndim == 1)


def _split(item: Any) -> tuple[Row, Any]:
    if not is_pair(item):
        raise InputError(f"a stream must yield (x, y), with x a dict of features; got {item!r:.60}")
    x = item[0]
    return dict(x if isinstance(x, Mapping) else enumerate(x)), item[1]


def _numeric_columns(rows: Sequence[Row]) -> tuple[dict[Hashable, Floats], str | None]:
    names = dict.fromkeys(itertools.chain.from_iterable(rows))
    check_width(len(names))
    columns, problem = {}, None
    for name in names:
        values = [row.get(name, np.nan) for row in rows]
        plain = set(map(type, values)) <= {float, np.float64, bool}
        cells = np.fromiter(values, np.float64 if plain else object)
        try:
            columns[name] = to_matrix(cells[:, np.newaxis], [name])[0][:, 0]
        except InputError as error:
            problem = problem or str(error)
    return columns, problem


class PairStream(Stream):
    """The rows of an iterable of `(x, y)`. A `y` of None is no label, and -1 is noise."""

    def __init__(self, pairs: Iterable[Any]) -> None:
        self.pairs = pairs
        self._labels = Labels()

    def blocks(self) -> Iterator[Chunk]:
        return self.chunks()

    def chunks(self, size: int = 1_000, limit: int | None = None) -> Iterator[Chunk]:
        pairs = map(_split, itertools.islice(self.pairs, limit))
        while some := list(itertools.islice(pairs, size)):
            rows, targets = zip(*some, strict=True)
            columns, problem = _numeric_columns(rows)
            points = np.column_stack([np.empty((len(rows), 0)), *columns.values()])
            absent = None
            if np.isnan(points).any():
                absent = np.array([[name not in row for name in columns] for row in rows])
            yield DictChunk(points, self._labels_of(targets), tuple(columns), absent, rows, problem)

    def _labels_of(self, targets: Sequence[Any]) -> Ints | None:
        n_absent = sum(target is None for target in targets)
        if n_absent == len(targets) or getattr(self.pairs, "task", None) in (base.REG, base.MO_REG):
            return None
        if n_absent:
            raise InputError("y is None in some rows only; give every row a label, or none")
        try:
            return self._labels.of_values(targets)
        except TypeError:
            raise InputError(f"y must be a single label; got {targets[0]!r:.60}") from None

    def is_anomaly(self, labels: Ints) -> Bools:
        return self._labels.is_anomaly(labels)


def is_table(thing: Any) -> bool:
    """Whether it is a matrix or a data frame."""
    if isinstance(thing, str | Stream):
        return False

    return isinstance(thing, np.ndarray) or nw.dependencies.is_into_dataframe(thing)


class MatrixStream(Stream):
    """The rows of a matrix, whose columns are taken to share a unit."""

    def __init__(self, matrix: Any) -> None:
        cells, _ = frames.unpack(matrix)
        check_width(cells.shape[1])
        self._names = tuple(range(cells.shape[1]))
        self._points, _ = to_matrix(cells, self._names)

    def blocks(self) -> Iterator[Chunk]:
        yield Chunk(self._points, None, self._names)


def table_stream(table: Any, **options: Any) -> Stream:
    """A matrix or a data frame as a stream. A frame takes the options of a file."""
    if not isinstance(table, np.ndarray):
        return FrameStream(table, **options)
    if options:
        raise InputError("a matrix has no named columns; for labels, give zip(X, y) as the stream")
    return MatrixStream(table)
