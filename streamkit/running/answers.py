"""Answering each row and then learning it, with a result that no chunking can change."""

import copy
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from streamkit.arrays import NOISE, Bools, Floats, Ints
from streamkit.contracts.clusterer import Clusterer
from streamkit.contracts.clustering import Clustering
from streamkit.contracts.detector import Detector, NothingLearned
from streamkit.contracts.event import Event
from streamkit.contracts.series import SeriesDetector
from streamkit.incidents.incident import LEAST_SHARE, MOST_BLAMED, Duration, Scored
from streamkit.incidents.log import IncidentLog
from streamkit.incidents.sensors import Sensors
from streamkit.incidents.silences import Silences
from streamkit.models.history import History
from streamkit.models.model import Model, Visit
from streamkit.preprocessing import keys
from streamkit.preprocessing.block import Block
from streamkit.preprocessing.encoder import SETTLING_ROWS
from streamkit.preprocessing.gaps import UnknownCounts
from streamkit.preprocessing.layout import Layout
from streamkit.preprocessing.steps import Change, Step
from streamkit.rows.chunk import Chunk
from streamkit.rows.times import in_seconds

STATUSES = "ok", "gaps", "warm-up", "empty", "skipped"
"""A row has the last of these that applies."""
OK, GAPS, WARM_UP, EMPTY, SKIPPED = range(5)


class Alerts(NamedTuple):
    scores: Floats
    thresholds: Floats
    flagged: Bools
    reasons: dict[int, list[str]]
    """The columns behind each flagged row."""


class Finding(NamedTuple):
    """An event or an incident, with the place of its row and the index of its learner."""

    row: int
    key: str | None
    learner: int | None
    what: Any
    center: dict[Any, float] | None = None


class Answers:
    """What each learner says of the good rows of a block: cluster ids, or `Alerts`.

    Incidents are followed if `least`, their minimum duration, is given.
    """

    def __init__(
        self, model: Model, block: Block, learn: bool, gaps: UnknownCounts, least: Duration | None
    ) -> None:
        count = len(block.kept)
        self.by_learner: list[Ints | Alerts] = [
            Alerts(np.empty(count), np.empty(count), np.empty(count, np.bool_), {})
            if isinstance(learner, Detector)
            else np.empty(count, np.int64)
            for learner in model.learners
        ]
        self.statuses = np.zeros(count, np.int8)
        self.events: list[Finding] = []
        self.incidents: list[Finding] = []
        self.new_key: str | None = None
        """One whose model had learned nothing."""
        self._block, self._learn, self._gaps, self._least = block, learn, gaps, least
        self._whole = model
        drops: list[Finding] = []
        visits = model.visits(
            block, learn, lambda row, key: drops.append(Finding(row, key, None, None))
        )
        for visit in visits if count else ():
            self._visit(visit)
        if least and count and (by := model.encoder.schema.chosen("by")):
            partitions = block.partitions[block.kept]
            for partition in np.unique(partitions).tolist():
                self._follow_silences(by, partition, np.flatnonzero(partitions == partition))
        self.incidents = list(self._paired([*self.incidents, *drops]))

    def _paired(self, reports: list[Finding]) -> Iterator[Finding]:
        """Note which incidents are open. Those of a key that is dropped close there and then."""
        progress = self._whole.progress
        known = getattr(self._whole, "keys", None) if self._learn else None
        last_drops = {each.key: each.row for each in reports if each.what is None}
        for report in sorted(reports, key=lambda each: each.row):
            row, key, learner, incident, _ = report
            is_open = progress.open.pop(key or "", {})
            if incident is None:
                for (index, *_), each in is_open.items():
                    yield Finding(row, key, index, copy.replace(each, end=self._name(row)))
                if key is not None and key not in (known or ()):
                    progress.forget_key(key)
                continue
            label = learner, incident.kind, incident.number
            if incident.end is not None:
                yield from [report] * (is_open.pop(label, None) is not None)
            elif known is None or key in known or row <= last_drops.get(key, -1):
                is_open[label] = incident
                yield report
            if is_open:
                progress.open[key or ""] = is_open

    def _names(self, rows: Ints) -> list[Any]:
        """Each row's time as it was written, or else its number. An id might be private."""
        numbers: list[int] = self._block.numbers[self._block.kept[rows]].tolist()
        if (column := self._whole.encoder.time_column or self._whole.encoder.date_column) is None:
            return numbers
        cells = self._block.column(column)
        times = (
            cells.take(rows).to_pylist()
            if len(rows) > 1
            else [cells[row].as_py() for row in rows.tolist()]
        )
        return [
            number if time is None else str(time)
            for number, time in zip(numbers, times, strict=True)
        ]

    def _name(self, row: int) -> Any:
        return self._names(np.array([row]))[0]

    def _visit(self, visit: Visit) -> None:
        model, encoder = visit.model, visit.model.encoder
        start, was_settled = 0, encoder.is_settled
        self.new_key = self.new_key if model.n_rows else visit.key
        if self._learn:
            steps = list(encoder.steps(visit.values))
        else:
            steps = [Step(Change(encoder.layout, encoder.layout), visit.values)]
        is_overtaken = encoder.is_settled and not was_settled
        for step in steps:
            part = visit._replace(places=visit.places[start : start + len(step.values)])
            for index, learner in enumerate(model.learners):
                if (
                    is_overtaken
                    and not step.is_settled
                    and getattr(learner, "silent_rows", 0) >= SETTLING_ROWS
                ):
                    self._pass_over(part, index)
                    continue
                if self._learn:
                    step.change.apply(learner)
                    if step.is_settled and not was_settled:
                        self._collect_events(visit, index, 0, visit.places[start - 1], None)
                if len(step.values):
                    self._answer_step(part, index, step)
            if len(step.values):
                self._mark_unknowns(step, part.places)
            start, was_settled = start + len(step.values), step.is_settled
        if self._least:
            self._follow_sensors(visit)

    def _pass_over(self, visit: Visit, index: int) -> None:
        """A detector that is silent at first, and is about to start again, need not learn these."""
        alerts, learner = self.by_learner[index], visit.model.learners[index]
        if isinstance(alerts, Alerts) and len(places := visit.places):
            alerts.scores[places], alerts.flagged[places], self.statuses[places] = (
                0.0,
                False,
                WARM_UP,
            )
            alerts.thresholds[places] = vars(learner).get("threshold", math.inf)
            if self._least:
                visit.model.progress.incidents.setdefault(index, IncidentLog()).n_rows += len(
                    places
                )

    def _answer_step(self, visit: Visit, index: int, step: Step) -> None:
        learner, layout = visit.model.learners[index], step.change.after
        if not self._learn:
            if isinstance(learner, SeriesDetector):
                learner.flush()
            self._answer(visit, index, step, slice(None))
            if isinstance(learner, SeriesDetector):
                learner.pass_over(step.asked)
            return
        for segment in learner.segments(len(step.values)):
            places, n_rows = visit.places[segment], learner.n_rows
            self._answer(visit._replace(places=places), index, step, segment)
            before = learner.answer, learner.features
            learner.learn_many(step.learned[segment])
            if step.is_settled:
                self._collect_events(visit, index, n_rows, places[-1], before)
        if isinstance(ids := self.by_learner[index], Alerts):
            return
        if step.is_settled:
            history = visit.model.progress.histories.setdefault(index, History())
            features, places = list(layout.features.values()), visit.places
            history.add(
                ids[places], step.learned.points, features, lambda row: self._name(places[row])
            )
        else:
            self.statuses[visit.places] = WARM_UP

    def _answer(self, visit: Visit, index: int, step: Step, segment: slice) -> None:
        learner: Any = visit.model.learners[index]
        rows, layout = step.asked[segment], step.change.after
        answers, places = self.by_learner[index], visit.places
        if not isinstance(answers, Alerts):
            answers[places] = learner.predict_many(rows)
            if not learner.n_rows:
                self.statuses[places] = WARM_UP
            return
        answers.scores[places] = scores = learner.score_many(rows)
        answers.thresholds[places] = threshold = learner.threshold
        answers.flagged[places] = flagged = scores > threshold
        if threshold == math.inf or isinstance(learner.answer, NothingLearned):
            self.statuses[places] = WARM_UP
        if flagged.any():
            reasons = _foremost_columns(learner, rows, flagged, layout)
            answers.reasons.update(zip(places[flagged].tolist(), reasons, strict=True))
        if self._least:
            learned = None if step.asked is step.learned else step.learned[segment]
            scored = Scored(
                rows, scores, flagged, lambda row: self._name(places[row]), layout.units, learned
            )
            log = visit.model.progress.incidents.setdefault(index, IncidentLog())
            for row, incident in log.add(learner, scored, self._least):
                self.incidents.append(Finding(int(places[row]), visit.key, index, incident))

    def _mark_unknowns(self, step: Step, places: Ints) -> None:
        if (found := self._gaps.add(step.values, step.change.after)) is not None:
            has_gaps, is_blank = found
            self.statuses[places] = np.maximum(
                self.statuses[places], has_gaps * GAPS + is_blank * EMPTY
            )

    def _collect_events(self, visit: Visit, index: int, since: int, row: int, before: Any) -> None:
        learner = visit.model.learners[index]
        events = learner.events if isinstance(learner, Clusterer) else []
        for event in events if events and events[-1].position > since else ():
            if event.position > since:
                center = _center(event, visit.model, [(learner.answer, learner.features), before])
                self.events.append(Finding(int(row), visit.key, index, event, center))

    def _follow_sensors(self, visit: Visit) -> None:
        progress, schema = visit.model.progress, visit.model.encoder.schema
        progress.sensors = progress.sensors or Sensors()
        columns = {
            each.slot: name for name, each in schema.having("number").items() if not each.width
        }
        found = progress.sensors.add(
            visit.values, columns, lambda row: self._name(visit.places[row])
        )
        self.incidents += [
            Finding(int(visit.places[row]), visit.key, None, each) for row, each in found
        ]

    def _follow_silences(self, by: str, partition: int, rows: Ints) -> None:
        """Each partition has its own clock, since one may be read far ahead of another."""
        block, schema = self._block, self._whole.encoder.schema
        time = schema.columns.get((schema.clock and schema.clock.column) or "")
        times = in_seconds(block.values[rows, time.slot]) if time else None
        silences = self._whole.progress.silences.setdefault(partition, Silences())
        groups = list(keys.groups(block.column(by).take(rows)))
        found = silences.add(groups, times, lambda some: self._names(rows[some]))
        self.incidents += [Finding(int(rows[row]), key, None, each) for row, key, each in found]


def _center(event: Event, model: Model, answers: list[Any]) -> dict[Any, float] | None:
    """That of the cluster which came, or else of the one that is left or that went."""
    cluster = next(
        iter([*(set(event.after) - set(event.before)), *event.after, *event.before]), NOISE
    )
    for answer, features in filter(None, answers):
        if isinstance(answer, Clustering) and cluster in (ids := answer.ids.tolist()):
            center = dict(zip(features, answer.centers[ids.index(cluster)].tolist(), strict=True))
            return {
                name: float(f"{value:.6g}") for name, value in model.in_own_units(center).items()
            }
    return None


def _foremost_columns(
    detector: Detector, rows: Chunk, flagged: Bools, layout: Layout
) -> list[list[str]]:
    if isinstance(detector, SeriesDetector):
        shares = detector.explain_many(rows)[flagged]
    else:
        shares = detector.explain_many(Chunk(rows.points[flagged], None, rows.features))
    shares = layout.columns.arrange(shares, detector.features, 0.0)
    order = np.argsort(-shares, axis=1, kind="stable")[:, :MOST_BLAMED]
    top = np.take_along_axis(shares, order, axis=1)
    counts = ((top > 0) & (top >= LEAST_SHARE * top[:, :1])).sum(axis=1)
    columns = np.array([feature.column for feature in layout.features.values()], dtype=object)
    named = zip(columns[order].tolist(), counts.tolist(), strict=True)
    return [list(dict.fromkeys(names[:count])) for names, count in named]
