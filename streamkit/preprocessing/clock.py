"""From the cells of a column of times to seconds."""

import contextlib
import datetime
import math
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy from dateutil import parser

from streamkit.arrays import Floats
from streamkit.files import values
from streamkit.files.cells import Array
from streamkit.rows.times import in_seconds, to_seconds
from streamkit.state.state import State

_ZONE = r"(:\d\d(?:\.\d+)?) ?(?:Z|UTC|[+-]\d\d(?::?\d\d)?)$"
_DAY_OR_MONTH_FIRST = re.compile(r"\d\d?[/-]\d\d?[/-]")
_SOME_DAY = datetime.datetime(2000, 1, 1)


class Clock(State):
    """Reads the times of one `column`. The `latest` settles whether 03/04 is in March or April."""

    class Form:
        column: str | None
        latest: float

    def __init__(self) -> None:
        self.column: str | None = None
        self.latest = math.nan

    def seconds(self, cells: Array) -> Floats:
        """NaN where a cell is empty, and infinity where it is no time."""
        text = values.to_text(cells, values.NO_NUMBER)
        with contextlib.suppress(pa.ArrowInvalid):
            moments = pc.replace_substring_regex(text, _ZONE, r"\1").cast(pa.timestamp("ns"))
            return np.asarray(moments.cast(pa.int64()).to_numpy(zero_copy_only=False) / 1e9)
        with contextlib.suppress(pa.ArrowInvalid):
            return np.asarray(in_seconds(text.cast(pa.float64()).to_numpy(zero_copy_only=False)))
        return np.array([self.of_text(each) if each else math.nan for each in text.to_pylist()])

    def of_text(self, text: str) -> float:
        if values.is_number(text) and (number := values.to_number(text, ".")) is not None:
            return float(in_seconds(number))
        orders = [bool(re.match(r"\d\d?\.", text))]
        if _DAY_OR_MONTH_FIRST.match(text):
            orders.append(True)
        try:
            readings = [
                parser.parse(text, default=_SOME_DAY, ignoretz=True, dayfirst=each)
                for each in orders
            ]
        except ValueError, OverflowError:
            return math.inf
        self.latest = min(map(to_seconds, readings), key=lambda time: abs(time - self.latest))
        return self.latest
