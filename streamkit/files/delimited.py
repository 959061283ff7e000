"""CSV and TSV. pyarrow splits a block of regular rows, and the csv module any other."""

import csv
import dataclasses
import itertools
import re
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from streamkit.arrays import Ints
from streamkit.files.cells import Array, Cells, Hints, Origin, arrays_of, from_rows, heading
from streamkit.files.header import COMMENTS, Header, find_header, is_value
from streamkit.files.lines import MAX_LINE, UNDECODED, WRONG_ENCODING, Lines

MAX_ROW_LINES = 1_000

_BLANK = ("", "-")
_TOTAL = re.compile(r"\s*((grand )?totals?|sum):?\s*", re.IGNORECASE)


def read_delimited(lines: Lines, has_header: str, hints: Hints) -> Iterator[Cells]:
    named = {name.casefold() for name in hints.named} - {"none"}
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    if (header := find_header(lines, has_header, named)) is None:
        return
    origin = dataclasses.replace(
        lines.origin, delimiter=header.delimiter, headerless=not header.cells, label=header.label
    )
    if lines.latest("").is_cut:  # The header itself is unfinished.
        return
    yield heading(origin, header.names)
    unfinished, first = "", lines.number
    while text := unfinished + (block := lines.next_block(len(header.names))):
        head, whole = _closed_rows(text), lines.latest(text)
        if cells := split_regular(head, '"', origin, header.names, first):
            yield _refusing_totals(_without_filler(cells, header)).written_as(whole)
            text = text[len(head) :]
        rows, unfinished = _split_any(text, lines.number - text.count("\n"), header, not block)
        for cells in from_rows(origin, header.names, rows.items()):
            yield _refusing_totals(cells).written_as(whole)
        first = lines.number - unfinished.count("\n")


def _closed_rows(text: str) -> str:
    """The text up to the last line end that follows an even number of quotes."""
    stop, is_open = len(text), '"' in text and text.count('"') % 2
    while is_open:
        start = text.rfind("\n", 0, text.rfind('"', 0, stop)) + 1
        stop, is_open = start, not text.count('"', start, stop) % 2
    return text[:stop]


def _refusing_totals(cells: Cells) -> Cells:
    """A spreadsheet's last row may be the sum of the others, and the only one called so."""
    names = next(iter(cells.columns.values()))
    name = names[-1].as_py() if len(cells) and not cells.origin.live else None
    if not (name and _TOTAL.fullmatch(name)) or pc.sum(pc.equal(names, name)).as_py() > 1:
        return cells
    fault = {int(cells.lines[-1]): f"{name!r} marks a row of totals, which is no data"}
    return dataclasses.replace(cells, faults={**cells.faults, **fault})


def split_regular(
    text: str, quote: str, origin: Origin, names: list[str], first: int
) -> Cells | None:
    """The rows from line `first` on, if each has a cell for each name, and plain quotes."""
    try:
        data = text.encode()
        if quote in text and not _has_plain_quotes(data, origin.delimiter, quote):
            return None
        # Some programs end each row with a delimiter.
        has_room = text[: text.index("\n")].count(origin.delimiter) == len(names)
        extra = has_room and text.rstrip("\n").endswith(origin.delimiter)
        columns = _parse(data, origin.delimiter, quote, len(names) + extra)
    except ValueError:
        return None
    if extra and columns.pop().null_count < len(columns[0]):
        return None
    if origin.delimiter == " " and any(column.null_count for column in columns):
        return None
    lines = _row_lines(data, quote, len(columns[0]))
    if lines is not None and len(lines) < text.count("\n") and _may_hold_rows(columns, origin):
        return None
    by_name = dict(zip(names, columns, strict=True))
    return None if lines is None else Cells(origin, by_name, first + lines)


def _may_hold_rows(columns: list[Array], origin: Origin) -> bool:
    """Whether a cell has a line break and then a row's worth of delimiters."""
    mark = rf"\x{ord(origin.delimiter):02x}"
    pattern = rf"\n(?s:.*{mark}){{{min(len(columns) - 1, 20)}}}"
    return any(pc.any(pc.match_substring_regex(each, pattern)).as_py() for each in columns)


def _are_rows(lines: list[str], header: Header) -> bool:
    """Whether the lines of one record, without their quotes, are mostly rows like its first."""
    rows = (line.replace('"', "").split(header.delimiter) for line in lines)
    first, *others = ([is_value(cell.strip()) for cell in row] for row in rows)
    n_alike = sum(
        len(each) == len(first) and any(map(min, each, first, strict=True)) for each in others
    )
    return len(first) == len(header.names) and 2 * n_alike > len(others)


def _has_plain_quotes(data: bytes, delimiter: str, quote: str) -> bool:
    ends = rf"\x{ord(delimiter):02x}\n"
    cell = rf"{quote}([^{quote}]|{quote}{quote})*{quote}|[^{quote}{ends}]*"
    return bool(pc.match_substring_regex(pa.array([data]), rf"^(({cell})[{ends}])*$")[0].as_py())


def _parse(data: bytes, delimiter: str, quote: str, width: int) -> list[Array]:
    names = list(map(str, range(width)))
    table = pyarrow.csv.read_csv(
        pa.BufferReader(data),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data)),
        pyarrow.csv.ParseOptions(delimiter=delimiter, quote_char=quote, newlines_in_values=True),
        pyarrow.csv.ConvertOptions(
            check_utf8=False,
            column_types=dict.fromkeys(names, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
        ),
    )
    return arrays_of(table)


def _row_lines(data: bytes, quote: str, n_rows: int) -> Ints | None:
    """The line from 0 on which each row begins, or None if one spans too many."""
    codes = np.frombuffer(data, np.uint8)
    if np.count_nonzero(is_end := codes == ord("\n")) == n_rows:
        return np.arange(n_rows)
    ends = np.flatnonzero(is_end)
    last = np.flatnonzero(np.searchsorted(np.flatnonzero(codes == ord(quote)), ends) % 2 == 0)
    spans, sizes = np.diff(last, prepend=-1), np.diff(ends[last], prepend=-1)
    return (last + 1 - spans)[sizes > 1] if spans.max() <= MAX_ROW_LINES else None


def _without_filler(cells: Cells, header: Header) -> Cells:
    """The rows that are neither blank nor the header again."""
    first = next(iter(cells.columns.values()))
    blank = repeated = _holding(first, [*_BLANK, *header.cells[:1]])
    for column, name in itertools.zip_longest(cells.columns.values(), header.cells):
        if not len(blank) + len(repeated):
            return cells
        blank = blank[_holding(column.take(blank), _BLANK)]
        repeated = repeated[_holding(column.take(repeated), [name])]
    kept = np.delete(np.arange(len(cells)), np.concatenate([blank, repeated]))
    columns = {name: column.take(kept) for name, column in cells.columns.items()}
    return Cells(cells.origin, columns, cells.lines[kept])


def _holding(column: Array, texts: Sequence[str | None]) -> Ints:
    """The rows whose cell is one of the texts."""
    trimmed = pc.utf8_trim_whitespace(column.fill_null(""))
    return np.flatnonzero(pc.is_in(trimmed, pa.array(texts, pa.string())))


def _split_any(
    text: str, first: int, header: Header, final: bool
) -> tuple[dict[int, list[str] | str], str]:
    """Each row or its fault by line number, and the start of a row whose quote is still open."""
    lines = [f"{line}\n" for line in text.split("\n")]  # The last is one more than there are.
    rows: dict[int, list[str] | str] = {}
    start, undecoded = 0, not text.isascii() and UNDECODED.search(text)
    # How a blank row begins, or the header again, as after `cat a.csv b.csv`.
    width, suspects = len(header.names), (*_BLANK, *header.cells[:1])
    while start < len(lines) - 1:
        for cells, span in _records(lines, start, header.delimiter):
            is_open = start + span == len(lines)
            if is_open and span <= MAX_ROW_LINES and not final:
                return rows, "".join(lines[start:-1])
            is_plain = len(cells) == width and cells[0].strip() not in suspects
            row = cells if is_plain or not cells else _checked(cells, header)
            stray = span > 1 and (
                isinstance(row, str) or _are_rows(lines[start : start + span], header)
            )
            if is_open or span > MAX_ROW_LINES or stray:
                # The lines that the quote swallowed are read again.
                rows[first + start], start = "a quote is not closed where its cell ends", start + 1
                break
            if row:
                is_text = not (undecoded and UNDECODED.search("".join(cells)))
                rows[first + start] = row if is_text else WRONG_ENCODING
            start += span
    return rows, ""


def _records(lines: list[str], start: int, delimiter: str) -> Iterator[tuple[list[str], int]]:
    """The cells of each record from a line on, and the number of lines that it takes."""
    rest = map(lines.__getitem__, range(start, len(lines)))
    reader, before = csv.reader(rest, delimiter=delimiter, skipinitialspace=True), 0
    try:
        while start + before < len(lines) - 1:
            yield next(reader), reader.line_num - before
            before = reader.line_num
    except csv.Error:  # One cell has passed the limit.
        yield [], MAX_ROW_LINES + 1


def _checked(cells: list[str], header: Header) -> list[str] | str:
    """The row, or its fault, or nothing for a line that holds no data."""
    width = len(header.names)
    if all(cell.strip() in _BLANK for cell in cells):
        return []
    if len(cells) < width or any(map(str.strip, cells[width:])):
        is_remark = cells[0].startswith(COMMENTS) or not any(map(is_value, cells[1:]))
        if cells[0].startswith("```") or (
            cells[0][:1] == "#" and header.has_comments and is_remark
        ):
            return []
        short = f", and column {header.names[len(cells)]!r} is absent" if len(cells) < width else ""
        return f"the row has {len(cells)} cells where the table has {width}{short}"
    pairs = itertools.zip_longest(cells[:width], header.cells)
    return [] if all(cell.strip() == name for cell, name in pairs) else cells
