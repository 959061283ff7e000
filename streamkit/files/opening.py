"""From a path or `-` to cells: opens it, unpacks it, and picks the reader for its format."""

import contextlib
import dataclasses
import gzip
import io
import os
import re
import select
import shutil
import sys
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from streamkit.errors import InputError
from streamkit.files.arff import read_arff
from streamkit.files.cells import Cells, Hints, Origin
from streamkit.files.delimited import read_delimited
from streamkit.files.json_lines import read_json_lines
from streamkit.files.lines import Lines
from streamkit.files.npy import read_npy
from streamkit.files.parquet import read_parquet
from streamkit.files.sources import STANDARD_INPUT, is_live, name_of
from streamkit.files.workbook import workbook_as_csv

Pause = Callable[[], None]

_BUSY_BYTES = 4_096
_FOREIGN = {
    b"\xd0\xcf\x11\xe0": "an Excel workbook of the old kind, .xls",
    b"BZh91AY&": "packed with bzip2",
    b"\xfd7zXZ": "packed with xz",
    b"\x28\xb5\x2f\xfd": "packed with zstd",
}


class _Pipe(io.RawIOBase):
    """Reads what has arrived. While nothing has, it calls `pause` five times a second."""

    def __init__(self, file: Any, pause: Pause) -> None:
        self._file, self._pause = file, pause

    def readable(self) -> bool:
        return True

    def _ready(self, seconds: float, if_unknown: bool) -> bool:
        try:
            return bool(select.select([self._file], [], [], seconds)[0])
        except OSError:  # Windows cannot wait for a pipe, so the read itself waits.
            return if_unknown

    def readinto(self, buffer: Any) -> int:
        while not self._ready(0.2, if_unknown=True):
            self._pause()
        view = memoryview(buffer)
        size: int = self._file.readinto1(view)
        if not size:
            self._pause()  # Ctrl-C also ends the writer, perhaps in the middle of a row.
        # A pipe holds little, and a block has its cost, so a busy writer gets a moment for more.
        more, deadline = size if size >= _BUSY_BYTES else 0, time.monotonic() + 0.05
        while more and size < len(view) and time.monotonic() < deadline:
            more = self._file.readinto1(view[size:]) if self._ready(0.002, if_unknown=False) else 0
            size += more
        return size


def read_cells(
    path: str, encoding: str, header: str, hints: Hints, pause: Pause
) -> Iterator[Cells]:
    """The rows of one input."""
    origin = Origin(name_of(path), is_live(path), may_grow=not is_live(path))
    with contextlib.ExitStack() as stack:
        file: Any = (
            sys.stdin.buffer if path == STANDARD_INPUT else stack.enter_context(open(path, "rb"))
        )
        if origin.live:
            file = io.BufferedReader(_Pipe(file, pause))
        read = file.read1
        try:
            if file.peek(2).startswith(b"\x1f\x8b"):
                file = stack.enter_context(gzip.GzipFile(fileobj=file))
                read, origin = file.read, dataclasses.replace(origin, may_grow=False)
            start = file.peek(8)
            for magic, what in _FOREIGN.items():
                if start.startswith(magic):
                    raise InputError(f"{origin.name} is {what}; save or unpack it as CSV")
            is_npy = start.startswith(b"\x93NUMPY") or _suffix(path) == ".npy"
            is_zip = start.startswith(b"PK\x03\x04")
            if not (is_npy or is_zip or start[:5] == b"PAR1\x15" or _suffix(path) == ".parquet"):
                yield from _read_text(Lines(read, encoding, origin), _suffix(path), header, hints)
                return
            if origin.live or isinstance(file, gzip.GzipFile):  # These readers must seek.
                shutil.copyfileobj(file, file := stack.enter_context(tempfile.TemporaryFile()))
                file.seek(0)
            if is_zip:
                pieces = workbook_as_csv(file, origin.name)
                origin = dataclasses.replace(origin, counts="row")
                lines = Lines(lambda _: next(pieces, b""), "utf-8", origin)
                yield from read_delimited(lines, header, hints)
            elif is_npy:
                yield from read_npy(file, origin, hints.unnamed)
            else:
                yield from read_parquet(file, origin)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise InputError(f"{origin.name} is damaged or cut short: {error}") from None


def one_ahead(tables: Iterator[Cells]) -> Iterator[Cells]:
    """The same tables. A second thread reads the next while the caller works on one."""
    thread = ThreadPoolExecutor(1)
    try:
        coming = thread.submit(next, tables, None)
        while (cells := coming.result()) is not None:
            coming = thread.submit(next, tables, None)
            yield cells
    finally:
        thread.shutdown(wait=False)  # The garbage collector may close this from that very thread.


def _suffix(path: str) -> str:
    return os.path.splitext(path.lower().removesuffix(".gz"))[1]


def _read_text(lines: Lines, suffix: str, header: str, hints: Hints) -> Iterator[Cells]:
    while (first := lines.next_line()).isspace():
        pass
    lines.put_back(first)
    if re.match(r"\s*\[\s*([{\[]|$)|\s*\{\s*$", first):
        raise InputError(
            f"{lines.origin.name} is one JSON document; JSON Lines has an object on each line, "
            "as `jq -c '.[]'` writes it"
        )
    if suffix in (".jsonl", ".ndjson") or re.match(r'\s*(\{\s*["}]|\[[-+.,\deE ]+\]$)', first):
        return read_json_lines(lines, hints)
    is_arff = re.match(r"\s*(%[\s%]|@relation\s)", first, re.IGNORECASE)
    if suffix == ".arff" or (is_arff and suffix not in (".csv", ".tsv")):
        return read_arff(lines)
    return read_delimited(lines, header, hints)
