"""What every reader hands on: consecutive rows of one input, as they were written."""

import collections
import dataclasses
import functools
import itertools
import types
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from streamkit.arrays import Ints
from streamkit.errors import InputError
from streamkit.rows.columns import MAX_FEATURES

type Array = Any
"""A pyarrow array."""


@dataclasses.dataclass(frozen=True)
class Origin:
    """One input, and what its format says of its columns."""

    name: str
    live: bool = False
    """A pipe: it can be read only once, and nothing may depend on the rows yet to come."""
    may_grow: bool = False
    """A plain file, whose last line its writer may not have finished."""
    counts: str = "line"
    delimiter: str = ""
    headerless: bool = False
    open_ended: bool = False
    """Whether any row may bring a new column."""
    roles: Mapping[str, str] = dataclasses.field(default_factory=dict)
    levels: Mapping[str, Sequence[str]] = dataclasses.field(default_factory=dict)
    label: str | None = None
    partition: int = -1
    """That of a Kafka topic, whose rows are numbered by their offsets."""

    def place(self, line: int) -> str:
        return f"{self.name}, {self.counts} {line}"


class Hints(NamedTuple):
    """What a reader may know beforehand: the names that the user gave, and the columns so far."""

    named: Collection[str] = ()
    columns: Collection[str] = ()
    widths: Mapping[str, int] = types.MappingProxyType({})
    """The columns of vectors, and how many dimensions each has."""

    @property
    def unnamed(self) -> str:
        """What to call vectors that come with no name, so that they suit a saved model."""
        return next(iter(self.widths), "vector")


@dataclasses.dataclass(frozen=True)
class Text:
    """Whole lines from the line `first` on. It `is_cut` if the last has no line end in its file."""

    content: str
    first: int
    is_cut: bool

    @functools.cached_property
    def lines(self) -> list[bytes]:
        return self.content.encode(errors="surrogatepass").split(b"\n")

    @functools.cached_property
    def checksums(self) -> Ints:
        return np.fromiter(map(zlib.crc32, self.lines), np.int64)


@dataclasses.dataclass(frozen=True)
class Cells:
    """Rows by column. A row that could not be split has null cells, and its fault by line."""

    origin: Origin
    columns: dict[str, Array]
    lines: Ints
    faults: Mapping[int, str] = dataclasses.field(default_factory=dict)
    text: Text | None = None

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: slice) -> Cells:
        columns = {name: cells[rows] for name, cells in self.columns.items()}
        return Cells(self.origin, columns, self.lines[rows], self.faults, self.text)

    def written_as(self, text: Text) -> Cells:
        return dataclasses.replace(self, text=text)


def numbered(origin: Origin, columns: dict[str, Array], first: int, count: int) -> Cells:
    """The cells of `count` faultless rows on consecutive lines."""
    return Cells(origin, columns, np.arange(first, first + count))


def heading(origin: Origin, names: Iterable[str]) -> Cells:
    """The columns alone, which can be checked before a pipe sends its first row."""
    return numbered(origin, dict.fromkeys(names, pa.nulls(0, pa.string())), 1, 0)


def most_rows(n_columns: int) -> int:
    """How many rows a table may have: a short, sparse line stands for a cell in every column."""
    return max(500, 1_000_000 // max(1, n_columns))


def arrays_of(table: pa.Table) -> list[Array]:
    return [each.chunk(0) if each.num_chunks == 1 else each.combine_chunks() for each in table]


def from_rows(
    origin: Origin, names: Sequence[str], rows: Iterable[tuple[int, Sequence[str | None] | str]]
) -> Iterator[Cells]:
    """Cells from each line's number and its row of text, or else what is wrong with it."""
    rows, blank = iter(rows), [None] * len(names)
    while some := dict(itertools.islice(rows, most_rows(len(names)))):
        faults = {line: row for line, row in some.items() if isinstance(row, str)}
        by_column = zip(*(blank if line in faults else some[line] for line in some), strict=False)
        arrays = (pa.array(cells, pa.string()) for cells in by_column)
        columns = dict(zip(names, arrays, strict=False))
        yield Cells(origin, columns, np.fromiter(some, np.int64), faults)


def check_count(n_columns: int, place: str) -> None:
    if n_columns > MAX_FEATURES:
        raise InputError(f"{place}: more columns than the limit of {MAX_FEATURES:,}")


def check_names(names: Sequence[str], place: str) -> None:
    """Refuse too many columns, or two of one name."""
    check_count(len(names), place)
    for name, count in collections.Counter(names).most_common(1):
        if count > 1:
            raise InputError(f"{place}: {count} columns are named {name!r}")
