"""What an incident is, and the scored rows that it is made from."""

import dataclasses
import datetime
import itertools
import math
import re
from collections.abc import Callable, Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np

from streamkit.arrays import Bools, Floats
from streamkit.contracts.detector import Detector
from streamkit.errors import ParameterError
from streamkit.rows.chunk import Chunk
from streamkit.state.state import State

MOST_BLAMED = 3
LEAST_SHARE = 0.25
"""A feature is blamed if it adds at least this share of what the foremost adds."""

_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3_600, "d": 86_400}


class Duration(NamedTuple):
    rows: int = 1
    seconds: float = 0.0

    @classmethod
    def of(cls, given: object) -> Duration:
        """From a count of rows, a `timedelta`, or text such as `5` or `10m`."""
        if isinstance(given, datetime.timedelta):
            return cls(seconds=given.total_seconds())
        if match := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?(s|m|min|h|d)", str(given).lower()):
            return cls(seconds=float(match[1]) * _SECONDS[match[2]])
        if not re.fullmatch(r"\d{1,9}", str(given)):
            raise ParameterError(
                f"the minimum duration is a count of rows, or a time such as 30s, 10m, 2h or 1d; "
                f"got {given!r:.60}"
            )
        return cls(rows=int(str(given)))


class Blame(NamedTuple):
    """A feature behind an incident, the value seen, and the value that would have been normal."""

    feature: Hashable
    value: float
    expected: float


@dataclasses.dataclass
class Incident(State):
    """Alerts that belong together.

    Attributes
    ----------
    number
        1 for a detector's first incident.
    start, end
        The time, or else the number, of its first and its last faulty row. While it is open, `end`
        is None.
    peak
        The highest score so far.
    blamed
        Up to three features, the foremost first, at about the peak.
    kind
        `anomaly`; or in `run` also `dead`, `stuck` or `silent`, whose peak is NaN.
    """

    number: int
    start: Any
    end: Any
    peak: float
    blamed: list[Blame]
    kind: str = "anomaly"


class Scored(NamedTuple):
    """Consecutive rows that a detector has scored and not yet learned.

    `name` gives a row's time or number. `units` has the factor and the offset of scaled features.
    `learned` has the same rows without the marks that make a new level stand out, if they have any.
    """

    rows: Chunk
    scores: Floats
    alerts: Bools
    name: Callable[[int], Any]
    units: Mapping[Hashable, tuple[float, float]]
    learned: Chunk | None = None

    def unscaled(self, feature: Hashable, value: float, digits: int = 10) -> float:
        factor, offset = self.units.get(feature, (1.0, 0.0))
        return float(f"{(value - offset) / factor:.{digits}g}")

    def value(self, row: int, feature: Hashable) -> float:
        names = list(self.rows.features or ())
        is_known = feature in names
        return (
            self.unscaled(feature, (self.learned or self.rows).points[row, names.index(feature)])
            if is_known
            else math.nan
        )

    def seconds(self, row: int) -> float:
        return math.nan if self.rows.times is None else float(self.rows.times[row])

    def blame(self, detector: Detector, row: int) -> list[Blame]:
        rows = self.rows[max(row - getattr(detector, "n_lags", 0), 0) : row + 1]
        parts, expected = detector.explain_many(rows)[-1], detector.expect_many(rows)[-1]
        foremost = np.argsort(-parts, kind="stable")[:MOST_BLAMED].tolist()
        blamed = {
            detector.features[j]: expected[j]
            for j in foremost
            if 0 < parts[j] >= LEAST_SHARE * parts.max()
        }
        if self.learned:
            # Asked about a new level, a detector sees all levels of its column raised.
            is_raised = self.rows.points[row] > self.learned.points[row]
            raised = list(itertools.compress(self.rows.features or (), is_raised))
            if own := [name for name in raised if self.value(row, name) and blamed.keys() & raised]:
                others = {name: each for name, each in blamed.items() if name not in raised}
                blamed = dict.fromkeys(own, np.float64(0)) | others
        return [
            Blame(name, self.value(row, name), self.unscaled(name, each, 6))
            for name, each in blamed.items()
        ]
