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

from streamkit.arrays import Bools, Floats, Ints
from streamkit.files.cells import Array

NO_TEXT = ("", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL")
NO_NUMBER = (*NO_TEXT, "na", "NAN", "-nan", "Null", "None", "none", "-", "\\N", "<NA>")

VERDICTS = {"normal", "benign", "inlier", "anomaly", "anomalous", "outlier", "attack", "noise"}
"""Words that are found in labels and hardly anywhere else."""

_CELLS_AT_ONCE = 8_000
_SWAPPED_MARKS = bytes.maketrans(b",.", b".,")
# In these patterns, M stands for the decimal mark and T for the other one.
_PLAIN = r"-?([0-9]+M?[0-9]*|M[0-9]+)([eE][+-]?[0-9]+)?"
_GROUPED = r"-?[1-9][0-9]{0,2}([T '\u2019][0-9]{3})+(M[0-9]*)?"
_NUMBER = {
    mark: re.compile(f"{_PLAIN}|{_GROUPED}".replace("M", f"[{mark}]").replace("T", thousands))
    for mark, thousands in {".": ",", ",": "."}.items()
}
_CURRENCY = re.compile(
    r"[A-Z]{0,3}[$¢-¥฿\u20a0-\u20bf]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|CZK|BRL|kr"
)
# After a whole number and no space, other letters are more likely part of a name: 4G, 2xx, 10b.
_KNOWN_UNIT = re.compile(r"%|[°/].*|[nμmck]?[gmsVW]|[kKMGT]i?B|[kMG]?(Hz|Wh|bps)|h|min|km/h|rpm")
_QUANTITY = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+]?)(?P<currency>{_CURRENCY.pattern})? ?(?P<late_sign>[-+]?)"
    r"(?P<digits>[.,]?[0-9]([0-9.,'\u2019 ]*[0-9.,])?([eE][-+]?[0-9]+)?)"
    rf"((?P<space> ?)(?P<unit>{_CURRENCY.pattern}|%|°?[^\W\d]{{0,4}}(/[^\W\d]{{1,4}})?))"
    r"(?(open)\)|(?P<minus>-?))"
)
_SIGNS = "open", "sign", "late_sign", "minus"
_INFINITY = re.compile(r"[+-]?inf(inity)?", re.IGNORECASE)
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    r"(\d{4}[./-]\d\d?[./-]\d\d?|\d\d?[./-]\d\d?[./-]\d{4}|\d\d?/\d\d?/\d\d|\d\d\.\d\d\.\d\d"
    rf"|(19|20)\d\d-[01]\d|(\w+,? )?(\d\d?\.?[ /-]{_MONTH}[ /-]\d{{2,4}}|{_MONTH} +\d\d?,? \d+))"
    r"($|[T ,:_])|\d\d?:\d\d($|[:., ])",
    re.IGNORECASE,
)


def split_unit(text: str) -> tuple[str, str]:
    """The signed digits of a quantity such as `($4.50)` or `12 kg`, and its unit; or two blanks."""
    text = unicodedata.normalize("NFKC", text).replace("\u2212", "-").strip()
    if not (parts := _QUANTITY.fullmatch(text)):
        return "", ""
    unit, signs = parts["unit"], "".join(filter(None, parts.group(*_SIGNS)))
    is_name = not (parts["space"] or _KNOWN_UNIT.fullmatch(unit) or is_currency(unit))
    if len(signs) > 1 or (unit and (parts["currency"] or (is_name and parts["digits"].isdigit()))):
        return "", ""
    return "-" * (signs in ("-", "(")) + parts["digits"], parts["currency"] or unit


def is_currency(unit: str) -> bool:
    return bool(_CURRENCY.fullmatch(unit))


def to_number(text: str, mark: str, unit: str | None = None) -> float | None:
    """The number that the text spells with this decimal mark, and in this unit if one is given."""
    digits, own = split_unit(text)
    if not _NUMBER[mark].fullmatch(digits):
        return None
    number = float(re.sub(f"[^-+eE0-9{mark}]", "", digits).replace(",", "."))
    # Beside amounts of money a bare number is one too, whereas 0.5 beside 50% could be either.
    is_money = not (own and unit) and is_currency(own or unit or "")
    return number if unit in (None, own) or is_money or not number else None


def marks_of(text: str) -> list[str]:
    """The decimal marks with which the text is a number, in any unit."""
    digits = split_unit(text)[0]
    return [mark for mark, number in _NUMBER.items() if number.fullmatch(digits)]


def is_number(text: str) -> bool:
    """Whether it is meant as one, though it may be unreadable, as are 1.2.3 and inf."""
    return not is_date(text) and bool(split_unit(text)[0] or _INFINITY.fullmatch(text))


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


def to_numbers(cells: Array, mark: str, unit: str | None = "") -> Floats:
    """The cells as numbers: NaN where unknown, and infinity where they are no number."""
    if cells.type != pa.string():
        is_plain = is_numeric_type(cells.type) and not unit
        return _floats(cells) if is_plain else to_numbers(to_text(cells), mark, unit)
    if unit:
        return _spelled(to_text(cells, NO_NUMBER), mark, unit)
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
    numbers[odd] = _spelled(text.take(odd), mark, unit)
    return numbers


def _spelled(text: Array, mark: str, unit: str | None) -> Floats:
    """`to_number` for each distinct cell."""
    distinct = text.dictionary_encode()
    found = (to_number(cell, mark, unit) for cell in distinct.dictionary.to_pylist())
    numbers = np.array([*(math.inf if number is None else number for number in found), math.nan])
    return numbers.take(np.asarray(distinct.indices.fill_null(-1)))


def first_values(cells: Array, count: int) -> tuple[Ints, list[str]]:
    """The rows and the text of the first known values."""
    for stop in (4 * count, len(cells)):
        text = to_text(cells[:stop], NO_NUMBER)
        if len(rows := np.flatnonzero(text.is_valid())[:count]) == count:
            break
    return rows, text.take(rows).to_pylist()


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
