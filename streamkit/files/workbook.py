"""An Excel workbook's table as CSV, so that titles and headers are found as they are there."""

import csv
import io
import itertools
import logging
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

lazy import openpyxl

from streamkit.errors import InputError
from streamkit.files.header import MAX_TITLE_LINES
from streamkit.files.values import marks_of

MAX_UNPACKED_BYTES = 2_000_000_000

_ROWS_AT_ONCE, _MOST_COVER_ROWS = 2_000, 20


def workbook_as_csv(file: Any, name: str) -> Iterator[bytes]:
    """The first visible sheet that has a table, in pieces. Formulas give their saved results."""
    try:
        if sum(each.file_size for each in zipfile.ZipFile(file).infolist()) > MAX_UNPACKED_BYTES:
            raise ValueError(f"it unpacks to more than the limit of {MAX_UNPACKED_BYTES:,} bytes")
        with warnings.catch_warnings(action="ignore"):  # They are about styles.
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        sheets = [each for each in book.worksheets if each.sheet_state == "visible"]
        sheets = [each for each in sheets if _has_table(each)] or sheets[:1]
        if len(sheets) > 1:
            message = f"{name}: only the first sheet with a table, {sheets[0].title!r}, is read."
            logging.getLogger("streamkit").info(message)
        yield from _as_csv(_rows(sheets[0])) if sheets else ()
    except Exception as error:  # Damage can surface as any error of zipfile or an XML parser.
        problem = (
            f"{name} is a ZIP archive, but not readable as an Excel workbook: {error!s:.200}. "
            "Other archives, such as .zip and .npz, must be unpacked first"
        )
        raise InputError(problem) from None


def _has_table(sheet: Any) -> bool:
    """A cover sheet has a few words, and no number."""
    rows = [row for row in itertools.islice(_rows(sheet), MAX_TITLE_LINES) if any(row)]
    return len(rows) > _MOST_COVER_ROWS or any(marks_of(cell) for row in rows[1:] for cell in row)


def _rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # Some programs state too few, which would cut rows off.
    for row in sheet.iter_rows(values_only=True):
        yield ["" if cell is None else str(cell).replace("\n", " ") for cell in row]


def _as_csv(rows: Iterator[list[str]]) -> Iterator[bytes]:
    width = 0
    while some := list(itertools.islice(rows, _ROWS_AT_ONCE)):
        width, text = max(width, *map(len, some)), io.StringIO()
        # Empty cells at the end of a row are not stored.
        padded = (row + [""] * (width - len(row)) for row in some)
        csv.writer(text, lineterminator="\n").writerows(padded)
        yield text.getvalue().encode()
