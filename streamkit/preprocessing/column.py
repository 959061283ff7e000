"""One column of a stream: its role, its place among the values, and its levels or its unit."""

import copy
import itertools
from collections.abc import Sequence
from typing import Annotated, Any

from streamkit.files import values
from streamkit.preprocessing.levels import MAX_LEVELS, OTHER, Distinct, Levels
from streamkit.rows.columns import MAX_FEATURES
from streamkit.rows.values import LARGEST_VALUE
from streamkit.state.parameters import Count, Range
from streamkit.state.state import State

ROLES = {
    "number": "Numeric",
    "nominal": "Nominal",
    "label": "Label",
    "id": "Id",
    "by": "Key",
    "date": "Left out as dates or times",
    "identifier": "Left out as row identifiers",
    "verdict": "Left out as further labels",
    "free text": "Left out as free text or identifiers",
    "text": "Left out as free text or identifiers, unless their values come to repeat",
    "list": "Left out as lists",
    "empty": "Left out while they are empty",
    "ignored": "Ignored",
}
"""Each role, and how the user is told of it."""

_FEWEST_NUMBERS = 8


class Column(State):
    """Only `number` and `nominal` columns give features.

    Attributes
    ----------
    slot
        Its place in `Rows.values`.
    width
        How many dimensions it has, if its cells are vectors.
    unit
        What its numbers are written with, such as `%`; None until that is known.
    first_place
        Where the first value stood that made it a column of text.
    """

    state_version = 2

    class Form:
        slot: Count
        role: str
        width: Annotated[int, Range(0, MAX_FEATURES)]
        levels: Levels
        unit: str | None
        first_place: str

        @staticmethod
        def its_role_is_known(column: Column) -> bool:
            return column.role in ROLES

    def __init__(self, slot: int, role: str, levels: Sequence[str] = (), width: int = 0) -> None:
        self.slot, self.role, self.width = slot, role, width
        self.levels = Levels(levels)
        self.unit: str | None = None
        self.first_place = ""

    def __getstate__(self) -> dict[str, Any]:
        """Text that is not in use is never saved."""
        levels = copy.copy(self.levels)
        if self.role != "nominal":
            levels.names = [None] * len(levels.names)
        return {**vars(self), "levels": levels}

    @property
    def slots(self) -> slice:
        return slice(self.slot, self.slot + max(1, self.width))

    def turning_cell(self, cells: Distinct) -> int | None:
        """The first cell with which most levels would be numbers, as after OFF, OFF, OFF."""
        levels = self.levels
        if levels.is_declared or (room := MAX_LEVELS - len(levels.names)) <= 0:
            return None
        new = (place for place, text in enumerate(cells.texts) if levels.find(text) == OTHER)
        places = list(itertools.islice(new, room))
        names = [*levels.names, *map(cells.texts.__getitem__, places)] if places else []
        counts = list(itertools.accumulate(values.is_number(name or "") for name in names))
        for code, place in enumerate(places, len(levels.names)):
            if counts[code] >= _FEWEST_NUMBERS and 2 * counts[code] > code + 1:
                return int((cells.places == place).argmax())
        return None

    def fault_of(self, text: str, mark: str) -> str:
        """What is wrong with a cell that is known to be bad."""
        if values.marks_of(text) and mark not in values.marks_of(text):
            return f"does not have the decimal mark {mark!r}; see --decimal"
        if values.marks_of(text) and values.to_number(text, mark, self.unit) is None:
            usual = f"in {self.unit!r}" if self.unit else "plain"
            return f"differs in its unit from the column's other numbers, which are {usual}"
        is_huge = values.marks_of(text) or "inf" in text.lower()
        return "is not a number" + f" within ±{LARGEST_VALUE:g}" * bool(is_huge)
