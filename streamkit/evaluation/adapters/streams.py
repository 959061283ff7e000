"""A river dataset, any iterable of `(x, y)`, a data frame or a matrix, as a stream."""

import dataclasses
import itertools
import numbers
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from river.datasets import base

from streamkit.arrays import NOISE, Bools, Floats, Ints
from streamkit.contracts.stream import Stream
from streamkit.errors import InputError, unknown
from streamkit.rows import frames
from streamkit.rows.chunk import Chunk
from streamkit.rows.columns import check_width
from streamkit.rows.values import to_matrix

ROWS_OF_ENDLESS_DATASET = 50_000

Row = dict[Hashable, Any]


@dataclasses.dataclass(frozen=True)
class DictChunk(Chunk):
    """A chunk that keeps its dicts, since a river pipeline may use values that are not numbers.

    Such features are not among the points, and `problem` says what is wrong with the first.
    """

    rows: Sequence[Row] = ()
    problem: str | None = None

    def __getitem__(self, rows: slice) -> "DictChunk":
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
        self._codes: dict[Hashable, int] = {NOISE: NOISE}
        self._saw_noise = False
        self._ones_were_anomalies = False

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
            yield DictChunk(points, self._labels(targets), tuple(columns), absent, rows, problem)

    def _labels(self, targets: Sequence[Any]) -> Ints | None:
        n_absent = sum(target is None for target in targets)
        if n_absent == len(targets) or getattr(self.pairs, "task", None) in (base.REG, base.MO_REG):
            return None
        if n_absent:
            raise InputError("y is None in some rows only; give every row a label, or none")
        codes = self._codes
        try:
            labels = np.array([codes.setdefault(y, len(codes) - 1) for y in targets], np.int64)
        except TypeError:
            raise InputError(f"y must be a single label; got {targets[0]!r:.60}") from None
        self._saw_noise |= NOISE in labels
        return labels

    def is_anomaly(self, labels: Ints) -> Bools:
        """With the labels 0 and 1 alone it is 1, as in river's datasets; otherwise it is -1."""
        if not self._saw_noise and self._codes.keys() <= {NOISE, 0, 1}:
            self._ones_were_anomalies |= 1 in self._codes
            return np.equal(labels, self._codes.get(1, NOISE))
        if self._ones_were_anomalies:
            raise InputError("y began as 0 or 1, and then took other values; mark anomalies by 1")
        return super().is_anomaly(labels)


def is_table(thing: Any) -> bool:
    """Whether it is a matrix or a data frame."""
    if isinstance(thing, str | Stream):
        return False
    import narwhals.stable.v2 as nw

    return isinstance(thing, np.ndarray) or nw.dependencies.is_into_dataframe(thing)


class TableStream(PairStream):
    """The rows of a matrix or a data frame, unscaled. A frame's column `label` gives each `y`."""

    def __init__(self, table: Any, label: Any = None) -> None:
        super().__init__(())
        self._targets: list[Any] = []
        if label is not None:
            if isinstance(table, np.ndarray):
                raise InputError("a matrix has no label column; give zip(X, y) as the stream")
            import narwhals.stable.v2 as nw

            frame = nw.from_native(table, eager_only=True)
            if label not in frame.columns:
                raise unknown("column", str(label), map(str, frame.columns))
            if (column := frame.get_column(label)).null_count():
                raise InputError(f"the label column {label!r} has gaps; give every row a label")
            table, self._targets = frame.drop(label).to_native(), column.to_list()
        cells, names = frames.unpack(table)
        check_width(cells.shape[1])
        self._names = tuple(range(cells.shape[1]) if names is None else names)
        self._points, _ = to_matrix(cells, self._names)

    def chunks(self, size: int = 1_000, limit: int | None = None) -> Iterator[Chunk]:
        points, targets = self._points[:limit], self._targets[:limit]
        for start in range(0, len(points), size):
            rows = slice(start, start + size)
            yield Chunk(points[rows], self._labels(targets[rows]), self._names)
