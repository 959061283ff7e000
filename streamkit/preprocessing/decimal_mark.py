"""Whether an input writes one and a half as 1.5 or as 1,5."""

import collections
from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamkit.files import values
from streamkit.files.cells import Array, Origin
from streamkit.state.state import State

MARKS = {"auto": None, "point": ".", "comma": ","}

_VOTES = 100
_MARKED = r"^\D{0,6}\d*[\d '\x{2019}\x{a0}\x{202f}]*[.,]\d"
_MAYBE_THOUSANDS = r"^[^\d.,]*[1-9]\d{0,2}[.,]\d{3}\D*$"
_MAYBE_BELOW_THOUSAND = r"^[^\d.,]*[1-9]\d{0,2}[^\d.,]*$"


class Doubt(NamedTuple):
    """The first cell that cannot be read without knowing the mark."""

    row: int
    column: str


def _rows_like(text: Array, pattern: str) -> np.ndarray:
    return np.asarray(pc.match_substring_regex(text, pattern).fill_null(False))


def _may_have_mark(text: Array) -> bool:
    """A search of the array's bytes, since a file of whole numbers is asked at every block."""
    data = bytes(text.buffers()[2] or b"") if text.type == pa.string() else b""
    return b"." in data or b"," in data


class DecimalMark(State):
    """The mark of the input at hand. The likes of 1.234 only let it be assumed.

    Attributes
    ----------
    forms
        Until the mark is certain: which columns have had such a number, and which one like 987.
    """

    class Form:
        mark: Literal[".", ","] | None
        is_given: bool
        is_certain: bool
        delimiter: str | None
        forms: dict[str, str]

        @staticmethod
        def it_is_a_point_or_a_comma(decimal: DecimalMark) -> bool:
            return decimal.mark in MARKS.values()

    def __init__(self, given: str | None = None) -> None:
        self.mark = given
        self.is_given = self.is_certain = given is not None
        self.delimiter: str | None = None
        self.forms: dict[str, str] = {}

    def begin(self, origin: Origin) -> None:
        """Each file has its own mark, whereas a pipe goes on as the last one did."""
        if not (self.is_given or (origin.live and self.delimiter in (None, origin.delimiter))):
            self.mark, self.is_certain, self.forms = None, False, {}
        self.delimiter = origin.delimiter

    def settle(self, columns: Mapping[str, Array], delimiter: str) -> Doubt | None:
        """Take what these columns of numbers tell of the mark."""
        if self.is_certain:
            return None
        votes, open_forms = collections.Counter[str](), {}
        for name, text in columns.items():
            if _may_have_mark(text) and votes.total() < _VOTES:
                open_forms[name] = is_open = _rows_like(text, _MAYBE_THOUSANDS)
                telling = text.take(np.flatnonzero(_rows_like(text, _MARKED) & ~is_open)[:_VOTES])
                readings = map(values.marks_of, telling.to_pylist())
                votes.update(marks[0] for marks in readings if len(marks) == 1)
        if votes:
            self.mark, self.is_certain = max(".,", key=votes.__getitem__), True
            return None
        doubts = (
            self._doubt(name, text, np.flatnonzero(open_forms.get(name, [])), delimiter)
            for name, text in columns.items()
            if text.type == pa.string()
        )
        return min(filter(None, doubts), default=None)

    def _doubt(self, name: str, text: Array, marked: np.ndarray, delimiter: str) -> Doubt | None:
        if len(marked):
            has_comma = _rows_like(text.take(marked), ",")
            self.mark = self.mark or ".,"[bool(has_comma[0]) and delimiter == ";"]
            if len(others := marked[has_comma != (self.mark == ",")]):
                return Doubt(int(others[0]), name)
        if delimiter in (",", ""):  # Where commas part the cells, points do not part thousands.
            self.is_certain |= bool(len(marked))
            return None
        form = self.forms.get(name)
        is_known = form == "plain" and not len(marked)
        plain = marked if is_known else np.flatnonzero(_rows_like(text, _MAYBE_BELOW_THOUSAND))
        if len(marked) and (len(plain) or form == "plain"):
            return Doubt(int(marked[0]), name)
        if len(plain) and form == "marked":
            return Doubt(int(plain[0]), name)
        if len(marked) or len(plain):
            self.forms[name] = "marked" if len(marked) else "plain"
        return None
