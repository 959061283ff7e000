"""Numbers by which rows are known again, however they were cut into blocks."""

import hashlib
import zlib

import numpy as np
import pyarrow as pa

from streamkit.arrays import Ints
from streamkit.files import values, vectors
from streamkit.files.cells import Array, Cells

N_SHINGLES = 16

_SHINGLE_ROWS = 16
_ODD = np.int64(0x1E3779B97F4A7C15)


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _mixed(numbers: Ints) -> Ints:
    return (numbers ^ numbers >> 29) * _ODD


def _of_column(cells: Array) -> Ints:
    if values.is_numeric_type(cells.type):
        return np.nan_to_num(values.to_numbers(cells, "."), nan=np.inf).view(np.int64)
    if vectors.is_vector_type(cells.type):
        items = np.append(0, _mixed(_of_column(cells.flatten())).cumsum())
        stops = np.append(0, np.asarray(cells.value_lengths().fill_null(0)).cumsum())
        return np.asarray(np.diff(items[stops]))
    text = cells.fill_null("").dictionary_encode()
    checksums = [zlib.crc32(each.encode()) for each in text.dictionary.to_pylist()]
    return np.array(checksums, np.int64).take(np.asarray(text.indices))


def checksums(cells: Cells) -> Ints:
    """One for each row: that of its line if it has one, and else that of its cells."""
    if cells.text:
        return cells.text.checksums[cells.lines - cells.text.first]
    found = np.zeros(len(cells), np.int64)
    for column in cells.columns.values() if len(cells) else ():
        found = _mixed(found + _of_column(column))
    return found


def line_of(cells: Cells) -> bytes:
    """The first row as it was written, or nothing if its format is not text."""
    return cells.text.lines[cells.lines[0] - cells.text.first] if cells.text else b""


def shingles(rows: Ints) -> Ints:
    """A hash for each run of rows, with repeats taken as one (Broder, 1997)."""
    changes = rows[np.diff(rows, prepend=rows[:1] + 1) != 0]
    found = np.zeros(max(len(changes) - _SHINGLE_ROWS + 1, 0), np.int64)
    for start in range(_SHINGLE_ROWS):
        found = _mixed(found + changes[start : start + len(found)])
    return found >> 1


def format_1_digest(cells: Cells, row: int) -> str:
    """What a checkpoint of format 1 knows of its first and its last row."""

    def text_of(cell: pa.Scalar) -> str | None:
        return None if cell.type.num_fields else str(cell.cast("string").as_py() or "")

    texts = {name: text_of(column[row]) for name, column in cells.columns.items()}
    return digest(repr(sorted(pair for pair in texts.items() if pair[1])).encode())
