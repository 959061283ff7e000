"""An output that a later run can take up where a checkpoint left it."""

import contextlib
import logging
import os
import re
from pathlib import Path
from typing import IO, Any

from streamkit.errors import InputError
from streamkit.models.progress import Written
from streamkit.output.paths import naming
from streamkit.running.fingerprints import digest
from streamkit.terminal import safe_output

_TAIL_BYTES, _LONGEST_HEADER = 4_096, 1_000_000


class OutputClosed(Exception):
    """The reader of the answers has left."""


class Sink:
    """A file, or standard output if the path is None. Nothing is touched before `open`."""

    def __init__(self, path: Path | None, earlier: dict[str, Written]) -> None:
        self.path, self._earlier = path, earlier
        self._file: IO[bytes] | None = None
        self.is_file: bool = path is not None and (path.is_file() or not path.exists())
        self._kept = 0

    @property
    def is_continued(self) -> bool:
        return self._kept > 0

    def first_line(self) -> str:
        """That of the file as it is, or nothing."""
        if not (self.path and self.path.is_file()):
            return ""
        with self.path.open(encoding="utf-8", errors="replace") as file:
            return file.readline(_LONGEST_HEADER).rstrip("\n")

    def check(self, is_ours: bool, rows_passed_over: bool, continues: bool) -> None:
        """Find how much of the file to keep. Rows that will not come again are never replaced.

        A saved model that reads a pipe `continues` any file whose header says that it `is_ours`.
        """
        if not (self.path and self.is_file):
            return
        path, key = self.path, str(self.path.resolve())
        if not (size := path.stat().st_size if path.exists() else 0):
            if rows_passed_over:
                logging.getLogger("streamkit").info(f"{path} will hold only the rows from here on.")
            return
        # Under a new name, it may have been moved or copied together with the checkpoint.
        others = [each for each in self._earlier.values() if each.n_bytes]
        marks = [self._earlier[key]] if key in self._earlier else others
        fitting = [each for each in marks if _tail(path, each.n_bytes) == each.tail]
        if mark := max(fitting, default=None):
            self._kept = mark.n_bytes if mark.repeatable else _whole_lines(path, size)
        elif continues and key not in self._earlier and is_ours:
            self._kept = _whole_lines(path, size)
        elif rows_passed_over or continues or key in self._earlier:
            raise InputError(f"{path} is not as an earlier run left it; move it or name another")

    def last_row(self) -> int:
        """The number that begins the last line which is kept, or 0."""
        lines = (
            _bytes_before(self.path, self._kept).splitlines() if self.path and self._kept else []
        )
        number = re.match(rb'(?:\{"row": )?(\d+),', lines[-1]) if lines else None
        return int(number[1]) if number else 0

    def open(self, header: bytes, resumed: bool) -> None:
        if self.path is None:
            self._file = output = safe_output()
            # `>> answers.csv` has its header from the run before.
            has_header = resumed and output.seekable() and output.seek(0, os.SEEK_END) > 0
        else:
            self._file, has_header = self.path.open("r+b" if self._kept else "wb"), self._kept > 0
            if self._kept:
                self._file.seek(self._file.truncate(self._kept))
        if not has_header:
            self.write(header)

    def write(self, data: bytes, keys: Any = None) -> None:
        """`keys` has the key of each line, for an output that is partitioned."""
        if self._file:
            try:
                with naming(self.path or "standard output"):
                    while data:  # A signal cuts short a write to an unbuffered pipe.
                        data = data[self._file.write(data) :]
                    self._file.flush()
            except BrokenPipeError:
                raise OutputClosed from None

    def mark(self, repeatable: bool) -> None:
        """Note the file's length, once it is on the disk: the checkpoint must not overtake it."""
        if self._file and self.path and self.is_file and self.path.exists():
            with naming(self.path):
                os.fsync(self._file.fileno())
            size = self.path.stat().st_size
            self._earlier[str(self.path.resolve())] = Written(
                size, _tail(self.path, size), repeatable
            )

    def flush(self) -> None:
        """Wait until what was written has arrived. A file's has."""

    def close(self) -> None:
        if self._file and self.path:
            with contextlib.suppress(OSError):  # Only what `write` has failed on can be left.
                self._file.close()


def _bytes_before(path: Path, stop: int) -> bytes:
    with path.open("rb") as file:
        return file.read(stop - file.seek(max(0, stop - _TAIL_BYTES)))


def _tail(path: Path, stop: int) -> str:
    return digest(_bytes_before(path, stop))


def _whole_lines(path: Path, size: int) -> int:
    """The size without a line that a killed run left half written."""
    while size and b"\n" not in (tail := _bytes_before(path, size)):
        size -= len(tail)
    return size and size - len(tail.rpartition(b"\n")[2])
