"""Answering each row and then learning it, with a result that no chunking can change."""

import contextlib
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from streamkit.arrays import Bools, Floats, Ints
from streamkit.contracts.clusterer import Clusterer
from streamkit.contracts.detector import Detector
from streamkit.contracts.event import Event
from streamkit.contracts.series import SeriesDetector
from streamkit.files.cells import Origin, numbered
from streamkit.incidents.incident import LEAST_SHARE, MOST_BLAMED, Duration, Incident, Scored
from streamkit.incidents.log import IncidentLog
from streamkit.models.model import Model
from streamkit.preprocessing.encoder import Encoder
from streamkit.preprocessing.gaps import UnknownCounts
from streamkit.preprocessing.layout import Layout
from streamkit.preprocessing.schema import Schema
from streamkit.preprocessing.steps import Change, Step
from streamkit.rows.chunk import Chunk

_REHEARSED_ROWS = 1_100


class Alerts(NamedTuple):
    scores: Floats
    flagged: Bools
    reasons: list[list[str]]
    """The columns behind each flagged row."""


class Report(NamedTuple):
    """An event, the index of its learner, and the index of the row that brought it."""

    row: int
    learner: int
    event: Event


class Watching(NamedTuple):
    """What it takes to report incidents: their least duration, and each row's time or id."""

    least: Duration
    name: Callable[[int], Any]


class Answers:
    """What each learner says of some rows: cluster ids, or `Alerts`."""

    def __init__(
        self,
        model: Model,
        values: Floats,
        learn: bool,
        gaps: UnknownCounts,
        watching: Watching | None = None,
    ) -> None:
        count = len(values)
        self.by_learner: list[Ints | Alerts] = [
            Alerts(np.empty(count), np.empty(count, np.bool_), [])
            if isinstance(learner, Detector)
            else np.empty(count, np.int64)
            for learner in model.learners
        ]
        self.reports: list[Report] = []
        self.incidents: list[tuple[int, int, Incident]] = []
        """The index of the row and of the learner, and the incident as it opened or closed."""
        self._model, self._watching = model, watching
        self._shares: dict[int, list[Floats]] = {}
        """For each detector, what each feature adds to the alerts that have no reasons yet."""
        if not learn:
            layout = model.encoder.layout
            steps: Iterable[Step] = [Step(Change(layout, layout), values)]
        else:
            steps = model.encoder.steps(values)
        start, was_settled = 0, model.encoder.is_settled
        for step in steps:
            gaps.add(step.values, step.change.after)
            for index, learner in enumerate(model.learners):
                if learn:
                    step.change.apply(learner)
                    if step.is_settled and not was_settled:
                        self._collect_events(index, 0, start - 1)
                    self._answer_and_learn(index, step, start)
                else:
                    self._answer_only(index, step)
                self._give_reasons(index, step.change.after)
            start, was_settled = start + len(step.values), step.is_settled

    def _answer_only(self, index: int, step: Step) -> None:
        learner = self._model.learners[index]
        if isinstance(learner, SeriesDetector):
            learner.flush()
        self._answer(index, step.asked, 0, step.change.after)
        if isinstance(learner, SeriesDetector):
            learner.pass_over(step.asked)

    def _answer_and_learn(self, index: int, step: Step, start: int) -> None:
        learner = self._model.learners[index]
        for segment in learner.segments(len(step.values)):
            before = learner.n_rows
            self._answer(index, step.asked[segment], start + segment.start, step.change.after)
            learner.learn_many(step.learned[segment])
            if step.is_settled:
                self._collect_events(index, before, start + segment.stop - 1)

    def _answer(self, index: int, rows: Chunk, start: int, layout: Layout) -> None:
        learner: Any = self._model.learners[index]
        answers, place = self.by_learner[index], slice(start, start + len(rows))
        if isinstance(answers, Alerts):
            answers.scores[place] = learner.score_many(rows)
            answers.flagged[place] = flagged = answers.scores[place] > learner.threshold
            if flagged.any():
                if isinstance(learner, SeriesDetector):
                    shares = learner.explain_many(rows)[flagged]
                else:
                    shares = learner.explain_many(Chunk(rows.points[flagged], None, rows.features))
                shares = layout.columns.arrange(shares, learner.features, 0.0)
                self._shares.setdefault(index, []).append(shares)
            if watching := self._watching:
                name = watching.name
                scored = Scored(
                    rows,
                    answers.scores[place],
                    flagged,
                    lambda row: name(start + row),
                    layout.units,
                )
                log = self._model.progress.incidents.setdefault(index, IncidentLog())
                found = log.add(learner, scored, watching.least)
                self.incidents += [(start + row, index, incident) for row, incident in found]
        else:
            answers[place] = learner.predict_many(rows)

    def _give_reasons(self, index: int, layout: Layout) -> None:
        if isinstance(alerts := self.by_learner[index], Alerts) and index in self._shares:
            shares = np.concatenate(self._shares.pop(index))
            alerts.reasons.extend(_foremost_columns(shares, layout))

    def _collect_events(self, index: int, since: int, row: int) -> None:
        learner = self._model.learners[index]
        events = learner.events if isinstance(learner, Clusterer) else []
        if events and events[-1].position > since:
            self.reports += [Report(row, index, each) for each in events if each.position > since]


def rehearse(model: Model) -> None:
    """Load or compile the learners' code on made-up rows, so that no real row waits for that."""
    points = np.random.default_rng(0).normal(size=(2, _REHEARSED_ROWS))
    points[0, -1] = np.nan
    cells = numbered(
        Origin(""), {"x": pa.array(points[0]), "y": pa.array(points[1])}, 1, len(points.T)
    )
    encoder = Encoder(Schema({}), "auto")
    with contextlib.suppress(Exception):  # A learner may be made for other rows than these.
        stand_in = Model([learner.clone() for learner in model.learners], encoder)
        for rows in encoder.schema.read(cells, skip=False):
            Answers(stand_in, rows.values, learn=True, gaps=UnknownCounts())


def _foremost_columns(shares: Floats, layout: Layout) -> list[list[str]]:
    order = np.argsort(-shares, axis=1, kind="stable")[:, :MOST_BLAMED]
    top = np.take_along_axis(shares, order, axis=1)
    counts = ((top > 0) & (top >= LEAST_SHARE * top[:, :1])).sum(axis=1)
    columns = np.array([feature.column for feature in layout.features.values()], dtype=object)
    named = zip(columns[order].tolist(), counts.tolist(), strict=True)
    return [list(dict.fromkeys(names[:count])) for names, count in named]
