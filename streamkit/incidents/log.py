"""Which alerts belong together, and when their incident opens and closes."""

import dataclasses
import datetime
import math
import re
from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from streamkit.arrays import Bools, Floats
from streamkit.contracts.alerts import QUIET_ROWS
from streamkit.contracts.detector import Detector
from streamkit.errors import ParameterError
from streamkit.rows.chunk import Chunk
from streamkit.state.parameters import Count
from streamkit.state.state import State

MOST_BLAMED = 3
LEAST_SHARE = 0.25
"""A feature is blamed if it adds at least this share of what the foremost adds."""
LONGEST_SILENCE = 2_000
"""After this many rows without an alert, a fault that lasts is taken for the new normal."""

# A series' score stays high for some rows after a spike, and only the first of them shows it.
_CLEAR_RISE = 0.5
# A fault lasts while the value stays within this share of its way from these quantiles.
_TOLERANCE, _USUAL = 2 / 3, (0.05, 0.95)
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
    """

    number: int
    start: Any
    end: Any
    peak: float
    blamed: list[Blame]


class Scored(NamedTuple):
    """Consecutive rows that a detector has scored and not yet learned.

    `name` gives a row's time or number. `units` has the factor and the offset of scaled features.
    """

    rows: Chunk
    scores: Floats
    alerts: Bools
    name: Callable[[int], Any]
    units: Mapping[Hashable, tuple[float, float]]

    def unscaled(self, feature: Hashable, value: float, digits: int = 10) -> float:
        factor, offset = self.units.get(feature, (1.0, 0.0))
        return float(f"{(value - offset) / factor:.{digits}g}")

    def value(self, row: int, feature: Hashable) -> float:
        names = list(self.rows.features or ())
        is_known = feature in names
        return (
            self.unscaled(feature, self.rows.points[row, names.index(feature)])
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
        return [
            Blame(name, self.value(row, name), self.unscaled(name, each, 6))
            for name, each in blamed.items()
        ]


class Candidate(State):
    """An incident in the making, or an open one. Positions count the rows of its log."""

    def __init__(self, incident: Incident, position: int, seconds: float) -> None:
        self.incident, self.last_name = incident, incident.start
        self.first = self.last = self.alerted = position
        self.first_seconds = self.last_seconds = seconds
        self.explained = incident.peak
        """The score of the row from which the blame comes."""
        self.tolerance = 0.0
        """How near to its value in that row the foremost feature must stay to show the fault."""
        self.n_faulty = 0
        """How many of the quiet rows since `last` still show the fault."""
        self.latest_faulty: tuple[int, Any, float] | None = None

    def extend(self, position: int, name: Any, seconds: float) -> None:
        self.last, self.last_name, self.last_seconds = position, name, seconds
        self.n_faulty, self.latest_faulty = 0, None

    def explain(self, detector: Detector, scored: Scored, row: int) -> None:
        self.explained, self.incident.blamed = (
            float(scored.scores[row]),
            scored.blame(detector, row),
        )
        for feature, value, _ in self.incident.blamed[:1]:
            # A value that is usual at other times says nothing of whether the fault lasts.
            earlier = detector._intake.donors.spaced[:, detector.features.index(feature)]
            low, high = (scored.unscaled(feature, each) for each in np.quantile(earlier, _USUAL))
            self.tolerance = _TOLERANCE * max(low - value, value - high, 0.0)

    def shows_fault(self, scored: Scored, row: int) -> bool:
        """Whether the foremost feature is still at its faulty level. A detector gets used to it."""
        return any(
            abs(scored.value(row, feature) - value) < self.tolerance
            for feature, value, _ in self.incident.blamed[:1]
        )

    def has_lasted(self, least: Duration) -> bool:
        """Where a time is unknown, an incident is reported rather than lost."""
        long_enough = not self.last_seconds - self.first_seconds < least.seconds
        return long_enough and self.last - self.first + 1 >= least.rows


class IncidentLog(State):
    """Follows one detector's alerts. The result does not depend on how the rows are cut up."""

    class Form:
        n_rows: Count
        n_incidents: Count
        candidate: Candidate | None

    def __init__(self) -> None:
        self.n_rows = self.n_incidents = 0
        self.candidate: Candidate | None = None

    @property
    def open(self) -> Incident | None:
        return (
            self.candidate.incident if self.candidate and self.candidate.incident.number else None
        )

    def add(
        self, detector: Detector, scored: Scored, least: Duration
    ) -> list[tuple[int, Incident]]:
        """Each incident as it was when it opened or closed, and the index of that row."""
        changes, row, start = [], 0, self.n_rows
        while row < len(scored.alerts):
            if self.candidate is None:
                if not scored.alerts[row:].any():
                    break
                row += int(scored.alerts[row:].argmax())
            found = self._step(detector, scored, row, start + row, least)
            changes += [(row, dataclasses.replace(each)) for each in found]
            row += 1
        self.n_rows += len(scored.alerts)
        return changes

    def _step(
        self, detector: Detector, scored: Scored, row: int, position: int, least: Duration
    ) -> Iterator[Incident]:
        candidate, score = self.candidate, float(scored.scores[row])
        if scored.alerts[row]:
            # A fault that lingers must not hide a worse one.
            if (
                candidate
                and position - candidate.alerted > QUIET_ROWS
                and score > candidate.incident.peak
            ):
                yield from self._close(candidate)
            incident = Incident(0, scored.name(row), None, score, [])
            self.candidate = candidate = self.candidate or Candidate(
                incident, position, scored.seconds(row)
            )
            candidate.extend(position, scored.name(row), scored.seconds(row))
            candidate.incident.peak = max(candidate.incident.peak, score)
            if position - candidate.alerted <= QUIET_ROWS:  # A stray alert does not prolong it.
                candidate.alerted = position
            if position == candidate.first or score - candidate.explained > _CLEAR_RISE * abs(
                candidate.explained
            ):
                candidate.explain(detector, scored, row)
        elif candidate:
            if candidate.shows_fault(scored, row):
                candidate.n_faulty += 1
                candidate.latest_faulty = position, scored.name(row), scored.seconds(row)
            is_mostly_faulty = 2 * candidate.n_faulty > position - candidate.last
            is_recent = position - candidate.alerted <= LONGEST_SILENCE
            if candidate.latest_faulty and is_mostly_faulty and is_recent:
                candidate.extend(*candidate.latest_faulty)
            elif position - candidate.last >= QUIET_ROWS:
                yield from self._close(candidate)
        if (
            self.candidate
            and not self.candidate.incident.number
            and self.candidate.has_lasted(least)
        ):
            self.candidate.incident.number = self.n_incidents = self.n_incidents + 1
            yield self.candidate.incident

    def _close(self, candidate: Candidate) -> Iterator[Incident]:
        self.candidate, candidate.incident.end = None, candidate.last_name
        if candidate.incident.number:
            yield candidate.incident
