"""The evaluation of a detector: each row is scored before it is learned."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from streamkit.arrays import Bools, Floats, Ints
from streamkit.contracts.alerts import QUIET_ROWS
from streamkit.errors import InputError
from streamkit.evaluation.adapters.learners import DetectorAdapter
from streamkit.evaluation.result.run import Run
from streamkit.evaluation.result.trace import MOST_FEATURES, Trace
from streamkit.evaluation.trials.events import Spans, event_figures, ratio
from streamkit.evaluation.trials.ranking import ScoreCounts
from streamkit.evaluation.trials.trial import Trial
from streamkit.preprocessing.steps import Prepared
from streamkit.rows.chunk import Chunk

DETECTOR_MEASURES = (
    "roc-auc",
    "average-precision",
    "precision",
    "recall",
    "f1",
    "event-precision",
    "event-recall",
    "event-f1",
    "false-pages",
)


def _figures(ranking: ScoreCounts | None, counts: np.ndarray) -> dict[str, float]:
    """With no ranking there are no labels. The counts are NaN for a model with no alerts."""
    rows, alerts, anomalies, hits = counts
    if ranking is None:
        return {"alerts": ratio(alerts, rows)}
    return ranking.figures() | {
        "precision": ratio(hits, alerts),
        "recall": ratio(hits, anomalies),
        "f1": ratio(2 * hits, alerts + anomalies),
        "alerts": ratio(alerts, rows),
        "anomalies": ratio(anomalies, rows),
    }


class DetectionTrial(Trial):
    def __init__(
        self,
        run: Run,
        detector: DetectorAdapter,
        is_anomaly: Callable[[Ints], Bools],
        asked: Sequence[str],
    ) -> None:
        super().__init__(run, detector)
        self._is_anomaly = is_anomaly
        self._unwanted = set(DETECTOR_MEASURES) - set(asked or DETECTOR_MEASURES)
        self._ranking: ScoreCounts | None = None
        self._counts = np.zeros(4)
        self._alarms, self._incidents = Spans(), Spans()

    def _step(self, chunk: Chunk) -> dict[str, float] | None:
        scores, alerts = self.stopwatch.time(
            lambda: self._adapter.score_and_learn(chunk), len(chunk)
        )
        if (unscored := np.isnan(scores)).any():
            raise InputError(f"the score of row {self.run.points + unscored.argmax() + 1} is NaN")
        anomalous = np.zeros(len(chunk), dtype=np.bool_)
        if chunk.labels is not None:
            anomalous = self._is_anomaly(chunk.labels)
            self._ranking = self._ranking or ScoreCounts()
        flags = np.full(len(chunk), np.nan) if alerts is None else alerts
        if not self._n_keys:
            self._trace(chunk, anomalous, flags, scores)
        first = self._n_unscored
        if first >= len(chunk):
            return None
        return self._count(
            scores[first:], flags[first:], anomalous[first:], self.run.points + first
        )

    def _count(
        self, scores: Floats, flags: np.ndarray, anomalous: Bools, position: int
    ) -> dict[str, float]:
        ranking = self._ranking and ScoreCounts()
        for each in filter(None, (ranking, self._ranking)):
            each.add(scores, anomalous)
        counts = np.array([len(scores), flags.sum(), anomalous.sum(), (flags * anomalous).sum()])
        self._counts += counts
        position += self._n_keys * 2 * QUIET_ROWS  # No alarm spans two keys.
        self._alarms.add(flags > 0, position)
        self._incidents.add(anomalous, position)
        return {"rows": len(scores), **self._wanted(_figures(ranking, counts))}

    def _summarise(self) -> None:
        figures = _figures(self._ranking, self._counts)
        n_rows, n_alerts, n_anomalies, _ = self._counts
        if self._ranking and not math.isnan(n_alerts):
            figures |= event_figures(self._alarms, self._incidents, n_rows - n_anomalies)
        self.run.mean, self.run.smaller_is_better = self._wanted(figures), ("false-pages",)

    def _trace(self, chunk: Chunk, anomalous: Bools, flags: np.ndarray, scores: Floats) -> None:
        columns = {name: place for place, name in enumerate(chunk.features or ())}
        trace = self.run.trace = self.run.trace or Trace(list(columns)[:MOST_FEATURES])
        values = np.full((len(chunk), len(trace.features)), np.nan)
        units = chunk.steps[-1].change.after.units if isinstance(chunk, Prepared) else {}
        for place, name in enumerate(trace.features):
            if name in columns:
                factor, offset = units.get(name, (1.0, 0.0))
                values[:, place] = (chunk.points[:, columns[name]] - offset) / factor
        trace.add(anomalous, flags, scores, values)

    def _wanted(self, figures: dict[str, float]) -> dict[str, float]:
        return {name: value for name, value in figures.items() if name not in self._unwanted}
