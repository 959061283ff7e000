"""Users' text, made safe to print and laid out in columns."""

import contextlib
import io
import os
import sys
from collections.abc import Container, Iterable, Sequence
from typing import Any, TextIO


def printable(text: str) -> str:
    """The text on one line, with nothing that a terminal would obey."""
    return text if text.isprintable() else repr(text)[1:-1]


def printable_lines(text: str) -> str:
    """The same for each line."""
    return "\n".join(map(printable, text.split("\n")))


def aligned(rows: Iterable[Sequence[str]], right: Container[int] = ()) -> list[str]:
    """A line for each row of a table. The columns numbered in `right` are flush right."""
    columns = []
    for index, column in enumerate(zip(*rows, strict=True)):
        cells = [printable(cell) for cell in column]
        width, pad = max(map(len, cells)), str.rjust if index in right else str.ljust
        columns.append([pad(cell, width) for cell in cells])
    return ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]


def silence(closed: TextIO) -> None:
    """Drop what is still written to a stream that has failed, or Python would complain at exit."""
    with contextlib.suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), closed.fileno())


class _Terminal(io.RawIOBase):
    def write(self, data: Any) -> int:
        sys.stdout.write(printable_lines(bytes(data).decode(errors="replace")))
        sys.stdout.flush()
        return len(data)


def safe_output() -> Any:
    """Standard output for bytes. A terminal gets them as `printable_lines`."""
    return _Terminal() if sys.stdout.isatty() else sys.stdout.buffer
