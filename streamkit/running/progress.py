"""How far a run has come in its inputs and outputs, so that the next can go on from there."""

import hashlib
import itertools
import logging
import os
from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa

from streamkit.contracts.parameters import Count
from streamkit.contracts.sketch import State
from streamkit.errors import InputError
from streamkit.files.cells import Cells


class Read(NamedTuple):
    """The rows taken from one input, with digests by which it is known again."""

    n_rows: Count
    first_row: str
    last_row: str


class Written(NamedTuple):
    """The length of one output, with a digest of its last bytes."""

    n_bytes: Count
    tail: str
    repeatable: bool
    """Whether what comes after it can be written again, as answers to a pipe cannot."""


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _row_digest(cells: Cells, row: int) -> str:
    texts = {name: _text_of(column[row]) for name, column in cells.columns.items()}
    return digest(repr(sorted(pair for pair in texts.items() if pair[1])).encode())


def _text_of(cell: pa.Scalar) -> str | None:
    if cell.type.num_fields:  # pyarrow casts no list to text.
        return str(cell.as_py()) if cell.is_valid else None
    text: str | None = (cell if isinstance(cell, pa.StringScalar) else cell.cast("string")).as_py()
    return text


class Progress(State):
    """Inputs and outputs, by their full paths."""

    class Form:
        inputs: dict[str, Read]
        outputs: dict[str, Written]

    def __init__(self) -> None:
        self.inputs: dict[str, Read] = {}
        self.outputs: dict[str, Written] = {}

    def advance(self, key: str, cells: Cells) -> None:
        if len(cells) and not cells.origin.live:
            n_rows, first_row, _ = self.inputs.get(key) or (0, _row_digest(cells, 0), "")
            self.inputs[key] = Read(n_rows + len(cells), first_row, _row_digest(cells, -1))

    def resume(self, key: str, tables: Iterator[Cells]) -> tuple[int, Iterator[Cells]]:
        """How many of an input's rows were taken before, and the rest of them.

        An input that begins with another row is a new one under the old name.
        """
        if not self.inputs:
            return 0, tables
        start, tables = _first_rows(tables)
        if start is None or start.origin.live:
            return 0, tables
        first_row, name = _row_digest(start, 0), start.origin.name
        read = self.inputs.pop(key if key in self.inputs else self._moved(first_row), None)
        if read is None:
            return 0, tables
        if read.first_row != first_row:
            self.inputs[f"{key} (replaced)"] = read  # A rotated log turns up under another name.
            return 0, tables
        self.inputs[key] = read
        return read.n_rows, _rows_after(read, tables, name)

    def _moved(self, first_row: str) -> str:
        """The key of a file that began with this row and is no longer there, or else nothing."""
        for path, read in self.inputs.items():
            if read.first_row == first_row and os.path.isabs(path) and not os.path.exists(path):
                return path
        return ""


def _first_rows(tables: Iterator[Cells]) -> tuple[Cells | None, Iterator[Cells]]:
    """The first table that has a row, and all tables again."""
    seen = []
    for cells in tables:
        seen.append(cells)
        if len(cells):
            return cells, itertools.chain(seen, tables)
    return None, iter(seen)


def _rows_after(read: Read, tables: Iterator[Cells], name: str) -> Iterator[Cells]:
    left = read.n_rows
    for cells in tables:
        if left <= len(cells):
            if _row_digest(cells, left - 1) != read.last_row:
                break
            logging.getLogger("streamkit").info(f"{name}: going on after row {read.n_rows:,}.")
            return itertools.chain([cells[left:]], tables)
        left -= len(cells)
    raise InputError(
        f"{name} has changed within the {read.n_rows:,} rows that the checkpoint has learned. "
        "Remove the checkpoint to start again, or pipe in the rows that are new."
    )
