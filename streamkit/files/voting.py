"""The first values of columns, which settle their roles and the decimal mark."""

import collections
import itertools
import re
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamkit.arrays import Ints
from streamkit.files import values
from streamkit.files.cells import Array, Cells

VOTERS = 40
_MARK_CELLS = 1_000
_MARK_VOTES = 100

_IDENTIFIER = re.compile(r"(?i:(^|[\W_])id|^index|^unnamed: 0)$|[a-z]I[Dd]$")
_DATE = re.compile(r"(?i:(^|[\W_])(date|datetime|timestamp))$")
_TIME = re.compile(r"(?i:time|date|epoch|stamp|(^|[\W_])ts($|[\W_])|_at$|^t$)")


def is_time_name(name: str) -> bool:
    return bool(_TIME.search(name))


def _is_unix_time(number: float) -> bool:
    """From 1998 to 2096, in seconds or a thousandth, millionth or billionth of one."""
    return any(9e8 <= number / 1000**power < 4e9 for power in range(4))


def role_of(name: str, voters: Sequence[str], chosen: bool) -> str:
    """By the majority of the values, so that a typo makes a bad row and not a nominal column.

    The name of a column that the user has `chosen` does not count against it.
    """
    if 2 * sum(map(values.is_number, voters)) < len(voters):
        return "date" if 2 * sum(map(values.is_date, voters)) > len(voters) else "text"
    first = values.to_number(voters[0], ".")
    if chosen or first is None:
        return "number"
    if _DATE.search(name) or (is_time_name(name) and _is_unix_time(first)):
        return "date"
    return "identifier" if _IDENTIFIER.search(name) and first.is_integer() else "number"


def plainly_numeric(columns: Mapping[str, Array], live: bool) -> set[str]:
    """The columns that need no vote of their own: plain numbers, under a name that says nothing."""
    names = [name for name in columns if not (_IDENTIFIER.search(name) or is_time_name(name))]
    heads = [columns[name][: 1 if live else VOTERS] for name in names]
    found = zip(names, values.map_columns(values.are_plain_numbers, heads, ".,"), strict=True)
    return {name for name, plain in found if 2 * np.count_nonzero(plain) > len(plain)}


def first_values(cells: Array, live: bool, pattern: str = "") -> tuple[Ints, list[str]]:
    """The rows and the text of the first known values that match. A pipe shows only one."""
    count = 1 if live else VOTERS
    for stop in (4 * count, len(cells)):
        text = values.to_text(cells[:stop], values.NO_NUMBER)
        found = pc.match_substring_regex(text, pattern) if pattern else text.is_valid()
        rows = np.flatnonzero(found.fill_null(False))[:count]
        if len(rows) == count:
            break
    return rows, text.take(rows).to_pylist()


def decimal_mark(cells: Cells, names: list[str]) -> str | None:
    """From the first row that has a point or a comma, and in a file from the rows after it."""
    marked = list(filter(may_have_mark, map(cells.columns.__getitem__, names)))
    start = len(cells)
    for text in marked:
        if start:
            start = min([start, *first_values(text[:start], True, r"^[^\pL]*[.,]\d")[0]])
    if start == len(cells):
        return None
    count = 1 if cells.origin.live else max(4, _MARK_CELLS // len(marked))
    joined = pa.concat_arrays([text[start : start + count] for text in marked])
    texts, step = values.to_text(joined).fill_null("").to_pylist(), len(joined) // len(marked)
    columns = [texts[first : first + step] for first in range(0, len(texts), step)]
    return _vote(columns, cells.origin.delimiter)


def may_have_mark(text: Array) -> bool:
    """A search of the array's bytes, since a file of whole numbers is asked at every block."""
    data = bytes(text.buffers()[2] or b"") if text.type == pa.string() else b""
    return b"." in data or b"," in data


def _vote(columns: Sequence[Sequence[str]], delimiter: str) -> str | None:
    """The mark that these columns of numbers use, or None if they leave it open."""
    readings = (values.marks_of(text) for row in zip(*columns, strict=True) for text in row)
    certain = (marks[0] for marks in readings if len(marks) == 1)
    if votes := collections.Counter(itertools.islice(certain, _MARK_VOTES)):
        return max(".,", key=votes.__getitem__)
    # Only the likes of 1.234 and 1,234 are left. Beside a plain 987, they may well be thousands.
    columns = [list(filter(values.marks_of, column)) for column in columns]
    seen = {mark for text in itertools.chain(*columns) for mark in ".," if mark in text}
    if delimiter != ";":
        return "." if "." in seen else None
    has_plain = any(len({text.lstrip("-").isdigit() for text in column}) > 1 for column in columns)
    return seen.pop() if len(seen) == 1 and not has_plain else None
