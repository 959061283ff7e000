"""Text as whole, numbered lines, as many at a time as have arrived."""

import codecs
import io
import re
from collections.abc import Callable

import webencodings

from streamkit.errors import InputError
from streamkit.files.cells import Origin, Text

READ_BYTES = 1_000_000
MAX_LINE = 4_000_000
"""In characters. It exceeds a read, so only a line that spans reads needs measuring."""

_TEXT_PER_COLUMN = 5_000
_MOST_TEXT = 30_000_000

UNDECODED = re.compile("[\ud800-\udfff]")
WRONG_ENCODING = (
    "these bytes are not text in the encoding at hand (UTF-8 by default); name the right one, "
    "as in --encoding cp1252 (Excel on Windows)"
)


class Lines:
    """Every line ends in a line feed, and the empty string marks the end.

    Bytes that do not decode are kept as `UNDECODED`, so that only their own row is bad.
    """

    def __init__(self, read: Callable[[int], bytes], encoding: str, origin: Origin) -> None:
        # By default, a byte order mark may say that the text is UTF-16.
        decoder = (
            webencodings.IncrementalDecoder(encoding, "surrogateescape")
            if encoding == "utf-8"
            else codecs.getincrementaldecoder(encoding)("surrogateescape")
        )
        self._decode = io.IncrementalNewlineDecoder(decoder, translate=True).decode
        self._read, self._ended = read, False
        self._cut_line = 0
        """The number of a last line that has no line end, once it is reached."""
        self._text, self._start = "", 0
        self.origin = origin
        self.number = 1
        """The number of the next line."""

    def next_line(self) -> str:
        self._fill()
        return self._take(self._text.find("\n", self._start) + 1)

    def next_block(self, n_columns: int) -> str:
        """Each column of a block has a fixed cost, so a wide file gives more text at once."""
        wanted = 0 if self.origin.live else min(_TEXT_PER_COLUMN * n_columns, _MOST_TEXT)
        parts = [self._whole_lines()]
        while parts[-1] and sum(map(len, parts)) < wanted:
            self._fill()
            parts.append("" if self.number == self._cut_line else self._whole_lines())
        return "".join(parts)

    def latest(self, content: str) -> Text:
        """The lines that were just taken. A last one that has no line end comes by itself."""
        is_cut = 0 < self._cut_line < self.number and self.origin.may_grow
        return Text(content, self.number - content.count("\n"), is_cut)

    def put_back(self, text: str) -> None:
        self._text, self._start = text + self._text[self._start :], 0
        self.number -= text.count("\n")

    def _whole_lines(self) -> str:
        self._fill()
        # The header's reader may have put lines back before one that has no line end.
        stop = len(self._text) - (self.number < self._cut_line)
        return self._take(self._text.rfind("\n", 0, stop) + 1)

    def _take(self, stop: int) -> str:
        text, self._start = self._text[self._start : stop], max(stop, self._start)
        self.number += text.count("\n")
        return text.removeprefix("\ufeff")

    def _fill(self) -> None:
        while self._text.find("\n", self._start) < 0 and not self._ended:
            data = self._read(READ_BYTES)
            try:
                text = self._text[self._start :] + self._decode(data, not data)
            except UnicodeError:
                raise InputError(f"{self.origin.name}: {WRONG_ENCODING}") from None
            if len(text) > MAX_LINE and text.find("\n", 0, MAX_LINE + 1) < 0:
                place = self.origin.place(self.number)
                raise InputError(f"{place} is longer than the limit of {MAX_LINE:,} characters")
            if not data and text and text[-1] != "\n":
                text, self._cut_line = f"{text}\n", self.number + text.count("\n")
            self._text, self._start, self._ended = text, 0, not data
