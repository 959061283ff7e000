"""Finds where a CSV's table begins, its delimiter and its column names.

It reads no further than the first row of data, which on a pipe is all that there may be.
"""

import csv
import re
from collections.abc import Iterator
from typing import NamedTuple

from streamkit.errors import InputError
from streamkit.files.cells import check_count, check_names
from streamkit.files.lines import MAX_LINE, UNDECODED, WRONG_ENCODING, Lines
from streamkit.files.values import VERDICTS, is_currency, is_date, marks_of, split_unit, word_of
from streamkit.rows.columns import MAX_FEATURES

MAX_TITLE_LINES = 1_000
COMMENTS = ("# ", "##", "#\n")

_DELIMITERS = "\t;|,"
# A quoted cell. The group is its closing quote, and is empty while the cell is open.
_QUOTED = re.compile(r'(?:^|(?<=[\t;|,])) *"(?:[^"]|"")*+("?)')
_YEAR = re.compile(r"(19|20)\d\d")


class Header(NamedTuple):
    delimiter: str
    names: list[str]
    cells: list[str]
    """The header row as written; empty if there is none."""
    label: str | None = None
    """Without a header, the last column if it begins with a word such as `normal`."""
    has_comments: bool = True
    """False if the first row begins with `#`, so that this marks no comment."""


def split(record: str, delimiter: str) -> list[str]:
    """The trimmed cells of a record, without the empty ones at its end."""
    cells = [cell.strip() for cell in _cells(record, delimiter)]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _cells(record: str, delimiter: str) -> list[str]:
    line = record.rstrip("\n").replace("\n", " ")
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def _records(lines: Lines) -> Iterator[str]:
    """Each line, or several where a quoted cell spans them."""
    while record := lines.next_line():
        place = lines.origin.place(lines.number - 1)
        if lines.number > MAX_TITLE_LINES:
            raise InputError(f"{place}: no table has begun; is this CSV?")
        if "\0" in record and lines.number == 2:
            raise InputError(f"{place}: {WRONG_ENCODING}")
        if record.startswith('{"'):
            raise InputError(f"{place} is JSON, but the lines above it are not")
        while "" in _QUOTED.findall(record):
            line = lines.next_line()
            record += line
            if not line or len(record) > MAX_LINE or lines.number > MAX_TITLE_LINES:
                raise InputError(f"{place}: a quote is never closed")
        # Before it is split. Half of some delimiter may be decimal commas.
        check_count(max(map(_QUOTED.sub("", record).count, _DELIMITERS)) // 2, place)
        yield record


def is_value(cell: str) -> bool:
    """Not a number with any unit, since columns may be named 1m, 5m and 15m."""
    unit = split_unit(cell)[1]
    return (bool(marks_of(cell)) and (unit in ("", "%") or is_currency(unit))) or is_date(cell)


def _delimiter(row: str, above: str) -> str:
    """The first that splits both records alike, or else gives values, or else the most cells."""
    rows = {delimiter: split(row, delimiter) for delimiter in _DELIMITERS}
    widths = {delimiter: len(split(above, delimiter)) for delimiter in _DELIMITERS}
    unquoted = _QUOTED.sub("", row)
    present = [delimiter for delimiter in _DELIMITERS if delimiter in unquoted]
    words = [] if present else row.split(maxsplit=MAX_FEATURES)[:MAX_FEATURES]
    if len(words) > 1 and all(map(is_value, words)) and not any(map(is_date, words)):
        return " "
    if above and max(widths.values()) == 1 and re.fullmatch(r"\s*-?[\d.]+,\d+\s*", row):
        return ";"  # One column with decimal commas.
    alike = [each for each in present if widths[each] == len(rows[each]) > 1]
    valued = [each for each in present if any(map(is_value, rows[each]))]
    fitting = [each for each in valued if widths[each] > 1]
    widest = max(reversed(_DELIMITERS), key=lambda each: (widths[each], len(rows[each])))
    return next(iter(alike + fitting + valued), widest)


def _is_data(cells: list[str], named: set[str]) -> bool:
    """Whether a row holds values. A title or header may hold years, dates or 0, 1, 2, ..."""
    values = [cell for cell in cells if is_value(cell)]
    if not values or cells[0].endswith(":"):
        return False
    if any(cell.casefold() in named and not is_value(cell) for cell in cells):
        return False
    if len(values) > 2 and values == [str(number) for number in range(len(values))]:
        return False
    return len(values) == len(cells) or not all(
        _YEAR.fullmatch(cell) or is_date(cell) for cell in values
    )


def _heads(above: list[str], cells: list[str]) -> bool:
    """Whether `above` has a name for each of the cells, as a title has not."""
    return len(above) >= max(2, len(cells)) and sum(map(bool, above)) > len(above) / 2


def _is_row_under(above: str, record: str, delimiter: str) -> bool:
    cells = split(record, delimiter) if above else []
    return any(map(is_value, cells[1:])) and len(cells) == len(split(above, delimiter))


def find_header(lines: Lines, header: str, named: set[str]) -> Header | None:
    """Read up to the first row of data, or give None for a file with no table.

    Each record is taken for a title or a header, and kept as `above`, until one is data. `header`
    is auto, yes or no, and `named` holds names that the user expects to find.
    """
    above = comment = delimiter = ""
    hint: str | None = None
    for record in _records(lines):
        if found := re.fullmatch(r'"?sep=(.)"?\s*', record):
            hint = found[1]
        elif record.startswith(COMMENTS) and not _is_row_under(above, record, delimiter):
            comment = record
        elif record.strip(_DELIMITERS + ' "\n') and not record.startswith("```"):
            delimiter = hint or _delimiter(record, above)
            cells = split(record, delimiter)
            check_count(len(cells), lines.origin.place(lines.number - 1))
            is_data = _is_data(cells, named)
            is_headed = _heads(split(above, delimiter), cells)
            if header == "yes" and not above and (is_data or len(cells) > 1):
                above = record
            elif is_data or is_headed or (header == "no" and len(cells) > 1):
                lines.put_back(record)
                names = [] if header == "no" else _names(above, comment, delimiter, len(cells))
                return _header(delimiter, names, _cells(record.strip(" \n"), delimiter), lines)
            else:
                above = record
    names = split(above, delimiter or ",")
    if len(names) == 1 and lines.number > 3:
        raise InputError(f"{lines.origin.name} holds neither numbers nor columns; is this CSV?")
    return _header(delimiter, names, [], lines) if names else None


def _names(above: str, comment: str, delimiter: str, width: int) -> list[str]:
    """The header's cells. A title has just one, and numpy.savetxt puts them in a comment."""
    if not above and len(names := split(comment[1:], delimiter)) == width > 1:
        return names
    names = split(above, delimiter)
    return [] if len(names) <= 1 < width else names


def _header(delimiter: str, cells: list[str], first_row: list[str], lines: Lines) -> Header:
    place = f"{lines.origin.name}, header"
    if UNDECODED.search("".join(cells)):
        raise InputError(f"{place}: {WRONG_ENCODING}")
    names = [cell or f"c{number}" for number, cell in enumerate(cells or [""] * len(first_row), 1)]
    if cells and not cells[0] and "index" not in cells:
        names[0] = "index"  # As pandas and R write it.
    check_names(names, place)
    is_labelled = not cells and word_of(first_row[-1].strip()) in VERDICTS
    label = names[-1] if is_labelled else None
    return Header(delimiter, names, cells, label, not "".join(first_row).startswith("#"))
