"""Incidents in Python, also at the end of a river pipeline."""

from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from river import base

from streamkit.contracts.detector import Detector
from streamkit.contracts.series import SeriesDetector
from streamkit.errors import InputError
from streamkit.incidents.incident import Duration, Incident, Scored
from streamkit.incidents.log import IncidentLog
from streamkit.rows.chunk import Chunk
from streamkit.rows.frames import unpack
from streamkit.rows.scaled import ScaledRow
from streamkit.rows.times import seconds_of
from streamkit.state.parameters import Configurable
from streamkit.state.state import State

MOST_KEPT = 1_000


class Incidents(Configurable, State, base.AnomalyDetector):
    """A detector that groups its alerts into incidents, as it learns the rows.

    Attributes
    ----------
    open
        The incident that is going on, or None.
    closed
        The latest 1,000 that have ended.
    changes
        Those that opened or closed in the last call of `learn_one` or `learn_many`.

    Examples
    --------
    >>> from streamkit_plugins import Novelty
    >>> load = np.random.default_rng(0).normal(50, 1, 2_000)
    >>> load[1_500:1_600] += 20
    >>> model = Incidents(Novelty(), min_duration=10)
    >>> for value in load:
    ...     model.learn_one({"load": value})
    >>> [(each.start, each.blamed[0].feature) for each in model.closed]
    [(1501, 'load')]
    """

    detector: Annotated[Detector, "Any streamkit detector."]
    min_duration: Annotated[
        Any, "How long a fault must last: rows, a timedelta, or text such as 10m."
    ] = 1

    def __post_init__(self) -> None:
        self._least, self._log = Duration.of(self.min_duration), IncidentLog()
        self.min_duration = f"{self._least.seconds:f}s" if self._least.seconds else self._least.rows
        self.closed: list[Incident] = []
        self.changes: list[Incident] = []

    @property
    def open(self) -> Incident | None:
        return self._log.open

    def score_one(self, x: Mapping[Any, Any], t: object = None) -> float:
        return self.detector.score_one(x, t)

    def classify(self, score: float) -> bool:
        """Whether this score is an alert."""
        return bool(score > self.detector.threshold)

    def learn_one(self, x: Mapping[Any, Any], *, w: float = 1.0, t: object = None) -> None:
        self._check_times(t is not None)
        if type(x) is ScaledRow and x.units is not self.detector._intake.units:
            self.detector._convert_to(x.units)
        score, self.changes = self.detector.score_one(x, t), []
        if self._log.fault or self.classify(score):
            row = self.detector.row_of(x)
            points = np.full(len(self.detector.features), np.nan) if row is None else row.copy()
            rows = Chunk(
                points[np.newaxis], None, self.detector.features, times=seconds_of(x, [t], 1)
            )
            self._follow(rows, np.array([score]), [t])
        else:
            self._log.n_rows += 1
        self.detector.learn_one(x, w=w, t=t)

    def learn_many(self, X: Any, *, t: Any = None) -> None:
        """The same as `learn_one` on each row."""
        detector, (cells, names) = self.detector, unpack(X)
        times, self.changes = seconds_of(X, t, len(cells)), []
        self._check_times(not np.isnan(times).all())
        is_timed = t is not None or (not isinstance(X, Chunk) and not np.isnan(times).all())
        labels = list(X.index if t is None else t) if is_timed else [None] * len(cells)
        detector.to_matrix(X)  # Bad input is refused before any row is learned.
        for part in detector.segments(len(cells)):
            given = cells[part] if names is None else Chunk(cells[part], None, names)
            rows = Chunk(detector.to_matrix(given), None, detector.features, times=times[part])
            scores = detector.score_many(given, times[part])
            self._follow(rows, np.asarray(scores), labels[part])
            if isinstance(detector, SeriesDetector):
                detector.learn_many(given, t=times[part])
            else:
                detector.learn_many(given)

    def _check_times(self, has_times: bool) -> None:
        if self._least.seconds and not (has_times or self._log.n_rows):
            raise InputError("min_duration is a time, so the rows need theirs as t")

    def _follow(self, rows: Chunk, scores: Any, times: list[Any]) -> None:
        first = self._log.n_rows + 1

        def name(row: int) -> Any:
            time = times[row]
            return (
                first + row
                if time is None
                else time
                if isinstance(time, int | float)
                else str(time)
            )

        scored = Scored(
            rows, scores, scores > self.detector.threshold, name, self.detector._intake.units
        )
        for _, incident in self._log.add(self.detector, scored, self._least):
            self.changes.append(incident)
            if incident.end is not None:
                self.closed = [*self.closed[1 - MOST_KEPT :], incident]
