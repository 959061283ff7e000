"""Which alerts belong together, and when their incident opens and closes."""

import dataclasses
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from streamkit.contracts.alerts import QUIET_ROWS
from streamkit.contracts.detector import Detector
from streamkit.incidents.incident import Duration, Incident, Scored
from streamkit.rows.columns import Columns
from streamkit.state.parameters import Count
from streamkit.state.state import State

LONGEST_SILENCE = 2_000
"""This many rows after its alarm, a fault that lasts is taken for the new normal."""

# A series' score stays high for some rows after a spike, and only the first of them shows it. So
# the blame is renewed only when the score has risen by this share.
_CLEAR_RISE = 0.5
# A fault lasts while the value stays within this share of its way from these quantiles.
_TOLERANCE, _USUAL = 2 / 3, (0.05, 0.95)


class Moment(NamedTuple):
    """A row's number in the log, its time or id for the user, and its time in seconds."""

    position: int
    name: Any
    seconds: float


class Fault(State):
    """The rows from `first` to `last`, which become an incident once they have lasted.

    Attributes
    ----------
    alerted
        The position at which its first alarm ended, or has got to.
    n_faulty, n_lingering
        How many rows up to `last` were faulty, and how many since then have shown the fault.
    explained, tolerance
        The score of the row that the blame comes from, and how near to its value in that row the
        foremost feature must stay to show the fault.
    """

    def __init__(self, first: Moment, score: float) -> None:
        self.incident = Incident(0, first.name, None, score, [])
        self.first = self.last = first
        self.alerted, self.n_faulty, self.n_lingering = first.position, 0, 0
        self.explained, self.tolerance = score, 0.0

    def add_alert(self, now: Moment, detector: Detector, scored: Scored, row: int) -> None:
        score = float(scored.scores[row])
        self.incident.peak = max(self.incident.peak, score)
        if now.position - self.alerted <= QUIET_ROWS:
            self.alerted = now.position
        if not self.n_faulty or score - self.explained > _CLEAR_RISE * abs(self.explained):
            self.explained, self.incident.blamed = score, scored.blame(detector, row)
            self.tolerance = self._tolerance(detector, scored)
        self.last, self.n_faulty, self.n_lingering = now, self.n_faulty + 1, 0

    def add_quiet(self, now: Moment, scored: Scored, row: int) -> None:
        """A detector gets used to a fault, which lasts while most rows stay at its level."""
        for feature, value, _ in self.incident.blamed[:1]:
            if abs(scored.value(row, feature) - value) < self.tolerance:
                self.n_lingering += 1
                is_most = 2 * self.n_lingering > now.position - self.last.position
                if is_most and now.position - self.alerted <= LONGEST_SILENCE:
                    self.n_faulty += self.n_lingering
                    self.last, self.n_lingering = now, 0

    def has_lasted(self, least: Duration) -> bool:
        """Only faulty rows count. Where a time is unknown, it is reported rather than lost."""
        share = (self.n_faulty - 1) / max(self.last.position - self.first.position, 1)
        seconds = share * (self.last.seconds - self.first.seconds)
        return self.n_faulty >= least.rows and not seconds < least.seconds

    def _tolerance(self, detector: Detector, scored: Scored) -> float:
        """A value that is usual at other times says nothing of whether the fault lasts."""
        if not self.incident.blamed:
            return 0.0
        feature, value, _ = self.incident.blamed[0]
        intake = detector._intake  # A level that it has yet to learn was 0 so far.
        earlier = Columns([feature]).arrange(intake.donors.sample.rows, detector.features, 0.0)
        low, high = (scored.unscaled(feature, each) for each in np.quantile(earlier, _USUAL))
        return _TOLERANCE * max(low - value, value - high, 0.0)


class IncidentLog(State):
    """Follows one detector's alerts. The result does not depend on how the rows are cut up."""

    class Form:
        n_rows: Count
        n_incidents: Count
        fault: Fault | None

    def __init__(self) -> None:
        self.n_rows = self.n_incidents = 0
        self.fault: Fault | None = None

    @property
    def open(self) -> Incident | None:
        return self.fault.incident if self.fault and self.fault.incident.number else None

    def add(
        self, detector: Detector, scored: Scored, least: Duration
    ) -> list[tuple[int, Incident]]:
        """Each incident as it was when it opened or closed, and the index of that row."""
        changes, row = [], 0
        while row < len(scored.alerts) and (self.fault or scored.alerts[row:].any()):
            row += 0 if self.fault else int(scored.alerts[row:].argmax())
            found = self._step(detector, scored, row, least)
            changes += [(row, dataclasses.replace(each)) for each in found]
            row += 1
        self.n_rows += len(scored.alerts)
        return changes

    def _step(
        self, detector: Detector, scored: Scored, row: int, least: Duration
    ) -> Iterator[Incident]:
        now = Moment(self.n_rows + row, scored.name(row), scored.seconds(row))
        fault, score = self.fault, float(scored.scores[row])
        if scored.alerts[row]:
            # A fault that lingers must not hide a worse one.
            if fault and now.position - fault.alerted > QUIET_ROWS and score > fault.incident.peak:
                yield from self._close(fault)
            self.fault = self.fault or Fault(now, score)
            self.fault.add_alert(now, detector, scored, row)
        elif fault:
            fault.add_quiet(now, scored, row)
            if now.position - fault.last.position >= QUIET_ROWS:
                yield from self._close(fault)
        if self.fault and not self.open and self.fault.has_lasted(least):
            self.fault.incident.number = self.n_incidents = self.n_incidents + 1
            yield self.fault.incident

    def _close(self, fault: Fault) -> Iterator[Incident]:
        self.fault, fault.incident.end = None, fault.last.name
        if fault.incident.number:
            yield fault.incident
