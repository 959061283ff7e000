"""Answering each row and then learning it, with a result that no chunking can change."""

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from streamkit.arrays import Bools, Floats, Ints
from streamkit.contracts.clusterer import Clusterer
from streamkit.contracts.detector import Detector
from streamkit.contracts.event import Event
from streamkit.files.cells import Origin, numbered
from streamkit.files.encoder import SETTLING_ROWS, Encoder, next_review
from streamkit.files.layout import Layout
from streamkit.files.sample import SAMPLE_ROWS
from streamkit.files.schema import Schema
from streamkit.rows.chunk import Chunk
from streamkit.running.model import Model
from streamkit.running.unknowns import Unknowns

MOST_REASONS = 3
_REHEARSED_ROWS = 1_100
_LEAST_SHARE = 0.25
"""A column is named if it adds at least this share of what the foremost adds."""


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


class Answers:
    """What each learner says of some rows: cluster ids, or `Alerts`."""

    def __init__(self, model: Model, values: Floats, learn: bool, unknowns: Unknowns) -> None:
        count = len(values)
        self.by_learner: list[Ints | Alerts] = [
            Alerts(np.empty(count), np.empty(count, np.bool_), [])
            if isinstance(learner, Detector)
            else np.empty(count, np.int64)
            for learner in model.learners
        ]
        self.reports: list[Report] = []
        self._model = model
        self._shares: dict[int, list[Floats]] = {}
        """For each detector, what each feature adds to the alerts that have no reasons yet."""
        if learn:
            for piece in self._pieces(values):
                unknowns.add(values[piece], model.encoder.layout)
                self._answer_and_learn(values[piece], piece.start)
        else:
            unknowns.add(values, model.encoder.layout)
            chunk = model.encoder.layout.for_learners(values)
            for index in range(len(model.learners)):
                self._answer(index, chunk, 0)
                self._give_reasons(index)

    def _pieces(self, values: Floats) -> Iterator[slice]:
        """Cut the rows wherever the features or their scale may change."""
        encoder, start = self._model.encoder, 0
        while start < len(values):
            due = next_review(encoder.sample.n_seen)
            ahead = values[start : start + due - encoder.sample.n_seen]
            if not (count := encoder.first_news(ahead)):
                with self._model.following():
                    encoder.notice(ahead[:1])
                count = 1 + encoder.first_news(ahead[1:])
            yield slice(start, start := start + count)
            encoder.sample.add(encoder.layout.without_blanks(ahead[:count]))
            if encoder.sample.n_seen == due:
                self._review(start - 1)

    def _review(self, row: int) -> None:
        model, sample = self._model, self._model.encoder.sample
        if sample.n_seen > SETTLING_ROWS:
            columns = model.columns
            with model.following():
                model.encoder.review()
            if model.columns != columns and sample.n_seen <= SAMPLE_ROWS:
                # A column that is taken up late would seem to have been constant, and raise alerts.
                model.start_again(Detector)
        else:
            # Early guesses can be far off, and learning again is exact where moving is not.
            model.encoder.review()
            model.start_again()
            if sample.n_seen == SETTLING_ROWS:
                for index in range(len(model.learners)):
                    self._collect_events(index, 0, row)

    def _answer_and_learn(self, values: Floats, start: int) -> None:
        chunk = self._model.encoder.layout.for_learners(values)
        settled = self._model.encoder.sample.n_seen >= SETTLING_ROWS
        for index, learner in enumerate(self._model.learners):
            for segment in learner.segments(len(chunk)):
                rows, before = chunk[segment], learner.n_rows
                self._answer(index, rows, start + segment.start)
                learner.learn_many(rows)
                if settled:
                    self._collect_events(index, before, start + segment.stop - 1)
            self._give_reasons(index)

    def _answer(self, index: int, rows: Chunk, start: int) -> None:
        learner: Any = self._model.learners[index]
        answers, place = self.by_learner[index], slice(start, start + len(rows))
        if isinstance(answers, Alerts):
            answers.scores[place] = learner.score_many(rows)
            answers.flagged[place] = flagged = answers.scores[place] > learner.threshold
            if flagged.any():
                alerts = Chunk(rows.points[flagged], None, rows.features)
                shares = learner.answer_rows(alerts, learner.answer.contributions, 0.0)
                shares = self._model.encoder.layout.columns.arrange(shares, learner.features, 0.0)
                self._shares.setdefault(index, []).append(shares)
        else:
            answers[place] = learner.predict_many(rows)

    def _give_reasons(self, index: int) -> None:
        if isinstance(alerts := self.by_learner[index], Alerts) and index in self._shares:
            shares = np.concatenate(self._shares.pop(index))
            alerts.reasons.extend(_foremost_columns(shares, self._model.encoder.layout))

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
    encoder = Encoder(Schema({}, None), scaled=True)
    with contextlib.suppress(Exception):  # A learner may be made for other rows than these.
        stand_in = Model([learner.clone() for learner in model.learners], encoder)
        for rows in encoder.schema.read(cells, skip=False):
            Answers(stand_in, rows.values, learn=True, unknowns=Unknowns())


def _foremost_columns(shares: Floats, layout: Layout) -> list[list[str]]:
    order = np.argsort(-shares, axis=1, kind="stable")[:, :MOST_REASONS]
    top = np.take_along_axis(shares, order, axis=1)
    counts = ((top > 0) & (top >= _LEAST_SHARE * top[:, :1])).sum(axis=1)
    columns = np.array([feature.column for feature in layout.features.values()], dtype=object)
    named = zip(columns[order].tolist(), counts.tolist(), strict=True)
    return [list(dict.fromkeys(names[:count])) for names, count in named]
