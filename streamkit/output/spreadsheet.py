"""Keeps users' text from running as a formula when our CSV is opened in a spreadsheet."""

import functools
import re

FORMULA = r"^(\s*[=+\-@]|[\t\r])"
NUMBER = r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$"
NEEDS_QUOTES = r'[",;\t\r\n]'
"""Also a semicolon and a tab, at which a spreadsheet elsewhere may start a new cell."""


@functools.lru_cache(maxsize=1_024)  # Alerts name the same few columns again and again.
def as_text(text: str) -> str:
    """The text, after an apostrophe if a spreadsheet would take it for a formula."""
    return f"'{text}" if re.match(FORMULA, text) and not re.match(NUMBER, text) else text


def csv_cell(*texts: str) -> str:
    """One cell that holds the texts, with semicolons between them."""
    cell = ";".join(map(as_text, texts))
    return '"' + cell.replace('"', '""') + '"' if re.search(NEEDS_QUOTES, cell) else cell
