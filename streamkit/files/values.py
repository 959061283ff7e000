"""What the text of a cell stands for: a number, a date, or nothing."""

import contextlib
import functools
import itertools
import math
import operator
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamkit.arrays import Bools, Floats
from streamkit.files.cells import Array

NO_TEXT = ("", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL")
NO_NUMBER = (*NO_TEXT, "na", "NAN", "-nan", "Null", "None", "none", "-", "\\N", "<NA>")

_CELLS_AT_ONCE = 8_000
_SWAPPED_MARKS = bytes.maketrans(b",.", b".,")
# In these patterns, M stands for the decimal mark and T for the other one.
_PLAIN = r"-?([0-9]+M?[0-9]*|M[0-9]+)([eE][+-]?[0-9]+)?"
_GROUPED = r"-?[1-9][0-9]{0,2}([T '\u2019][0-9]{3})+(M[0-9]*)?"
_NUMBER = {
    mark: re.compile(f"{_PLAIN}|{_GROUPED}".replace("M", f"[{mark}]").replace("T", thousands))
    for mark, thousands in {".": ",", ",": "."}.items()
}
# Meant as a number, though not one that can be read: 12 kg, (5), 5-, inf.
_NEARLY_NUMBER = re.compile(r"[-(]?[0-9][0-9.,]*(\)|-| [^\W\d]{1,3}| ?°.?)|[+-]?inf(inity)?", re.I)
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    r"(\d{4}[./-]\d\d?[./-]\d\d?|\d\d?[./-]\d\d?[./-]\d{4}|\d\d?/\d\d?/\d\d|\d\d\.\d\d\.\d\d"
    rf"|(19|20)\d\d-[01]\d|(\w+,? )?(\d\d?\.?[ /-]{_MONTH}[ /-]\d{{2,4}}|{_MONTH} +\d\d?,? \d+))"
    r"($|[T ,:_])|\d\d?:\d\d($|[:., ])",
    re.IGNORECASE,
)


def _bare(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).replace("\u2212", "-")
    return text.strip().strip("$€£% ").removeprefix("+")


def to_number(text: str, mark: str) -> float | None:
    """The number that the text spells with this decimal mark, if any."""
    if not _NUMBER[mark].fullmatch(text := _bare(text)):
        return None
    return float(re.sub(f"[^-+eE0-9{mark}]", "", text).replace(",", "."))


def marks_of(text: str) -> list[str]:
    """The decimal marks with which the text is a number."""
    text = _bare(text)
    return [mark for mark, number in _NUMBER.items() if number.fullmatch(text)]


def is_number(text: str) -> bool:
    return not is_date(text) and bool(marks_of(text) or _NEARLY_NUMBER.fullmatch(text))


def is_date(text: str) -> bool:
    return bool(_DATE.match(text))


def to_level(text: str) -> str:
    """One spelling for text that looks the same, such as é typed as one character or two."""
    return unicodedata.normalize("NFKC", text)


def word_of(text: str) -> str:
    """What `UDP`, `udp` and `udp.` share. A single letter keeps its case, as in m and M."""
    word = to_level(text).rstrip(".")
    return word.casefold() if len(word) > 1 else word


@functools.cache
def _any_of(texts: tuple[str, ...]) -> pc.SetLookupOptions:
    return pc.SetLookupOptions(pa.array([*texts, None], pa.string()))


def as_text(cells: Array) -> Array:
    """Cells of any type as text."""
    try:
        return cells.cast(pa.string())
    except pa.ArrowException:
        texts = [None if cell is None else str(cell) for cell in cells.to_pylist()]
        return pa.array(texts, pa.string())


def to_text(cells: Array, missing: tuple[str, ...] = NO_TEXT) -> Array:
    """The cells as trimmed text, null where they say that the value is unknown."""
    text = pc.utf8_trim_whitespace(as_text(cells))
    known = pc.invert(pc.is_in(text, options=_any_of(missing)))
    return _rebuilt(text, known.buffers()[1], text.buffers()[2])


def _rebuilt(text: Array, known: pa.Buffer | None, data: pa.Buffer) -> Array:
    """The array with other nulls or other bytes. pyarrow's functions would copy cell by cell."""
    buffers = [known, text.buffers()[1], data]
    return pa.Array.from_buffers(pa.string(), len(text), buffers, offset=text.offset)


def to_numbers(cells: Array, mark: str) -> Floats:
    """The cells as numbers: NaN where unknown, and infinity where they are no number."""
    if cells.type != pa.string():
        return _floats(cells) if is_numeric_type(cells.type) else to_numbers(to_text(cells), mark)
    with contextlib.suppress(pa.ArrowInvalid):
        # A cast is slow for each cell that it fails on, so a few go first.
        _plain_floats(cells[:64], mark)
        return _plain_floats(cells, mark)
    text = to_text(cells, NO_NUMBER)
    with contextlib.suppress(pa.ArrowInvalid):
        return _plain_floats(text, mark)
    plain = are_plain_numbers(text, mark)
    numbers = _plain_floats(pc.if_else(plain, text, pa.scalar(None, pa.string())), mark).copy()
    odd = np.flatnonzero(np.asarray(text.is_valid()) & ~plain)
    for row, cell in zip(odd, text.take(odd).to_pylist(), strict=True):
        number = to_number(cell, mark)
        numbers[row] = math.inf if number is None else number
    return numbers


def are_plain_numbers(cells: Array, marks: str) -> Bools:
    """Which cells are numbers with one of these decimal marks, and no unit or separator."""
    pattern = f"^ *{_PLAIN} *$".replace("M", f"[{marks}]")
    return np.asarray(pc.match_substring_regex(cells.cast(pa.string()), pattern).fill_null(False))


def map_columns(
    convert: Callable[[Array, str], Any], columns: Sequence[Array], marks: str
) -> Iterator[Any]:
    """`convert(column, marks)` for each column. A call has its cost, so short ones go together."""
    for _, alike in itertools.groupby(columns, operator.attrgetter("type")):
        group = list(alike)
        step = 1 + _CELLS_AT_ONCE // max(1, len(group[0]))
        for start in range(0, len(group), step):
            some = group[start : start + step]
            joined = pa.concat_arrays(some) if len(some) > 1 else some[0]
            yield from convert(joined, marks).reshape(len(some), len(some[0]))


def is_numeric_type(kind: pa.DataType) -> bool:
    return bool(pa.types.is_floating(kind) or pa.types.is_integer(kind))


def _plain_floats(text: Array, mark: str) -> Floats:
    if mark == ",":
        known, _, data = text.buffers()
        text = _rebuilt(text, known, pa.py_buffer(bytes(data or b"").translate(_SWAPPED_MARKS)))
    return _floats(text)


def _floats(cells: Array) -> Floats:
    numbers: Floats = cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    return numbers
