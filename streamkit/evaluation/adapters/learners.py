"""Our learners, river's and other estimators, behind the few calls that an evaluation makes."""

import math
import operator
from collections.abc import Callable, Hashable, Iterator
from typing import Any, NamedTuple, cast

import numpy as np
from river import base
from river.base.estimator import unwrap_estimator

from streamkit.arrays import NOISE, Bools, Floats, Ints
from streamkit.blocks.nearest import nearest_centers
from streamkit.contracts.clusterer import Clusterer
from streamkit.contracts.clustering import Clustering
from streamkit.contracts.detector import Detector
from streamkit.errors import InputError, ParameterError
from streamkit.evaluation.adapters.predictions import Predictions, completed
from streamkit.preprocessing.steps import Prepared, teach
from streamkit.registry.loading import is_estimator
from streamkit.rows.chunk import Chunk
from streamkit.rows.columns import Columns
from streamkit.streams.pairs import DictChunk, Row


class View(NamedTuple):
    """Which rows of a chunk can be scored, those rows, and the clusters in their coordinates."""

    usable: Bools
    points: Floats
    features: tuple[Hashable, ...]
    clustering: Clustering
    assigned: Ints


type Timer = Callable[[Callable[[], Any]], Any]
"""Does the part of the work that is the learner's."""


def _numbers(chunk: Chunk) -> Chunk:
    if isinstance(chunk, DictChunk) and chunk.problem:
        raise InputError(chunk.problem)
    return chunk


def _dicts(chunk: Chunk) -> Iterator[Row]:
    """Fresh ones, since some river models keep and change them. Unknown values are absent."""
    if isinstance(chunk, DictChunk):
        return map(dict, chunk.rows)
    names = chunk.features or ()
    rows = (zip(names, row, strict=True) for row in chunk.points.tolist())
    if np.isnan(chunk.points).any():
        return ({name: value for name, value in row if not math.isnan(value)} for row in rows)
    return map(dict, rows)


class OwnClusterer:
    def __init__(self, model: Clusterer) -> None:
        self.model = model
        self._follows_scale = not model.n_rows
        """A model that was trained before has its own scale."""

    def learn(self, chunk: Chunk, flush: bool = False) -> object:
        """With `flush`, no row is left waiting for its batch to fill."""
        if self._follows_scale:
            teach(self.model, _numbers(chunk))
        else:
            self.model.learn_many(_numbers(chunk))
        if flush:
            self.model.flush()
        # Some learners find their clusters in `update` and others in `query`: time both.
        return self.model.answer

    def view(self, chunk: Chunk, time: Timer = operator.call) -> View:
        return cast(View, time(lambda: self._view(_numbers(chunk))))

    def _view(self, chunk: Chunk) -> View:
        points, features = self.model.to_matrix(chunk), self.model.features
        # A row is either complete or wholly unknown.
        usable = ~np.isnan(points[:, 0]) if features else np.zeros(len(points), dtype=np.bool_)
        points, answer = points if usable.all() else points[usable], self.model.answer
        return View(usable, points, features, answer, np.asarray(answer.assign(points), np.int64))


class RiverClusterer:
    """Measured in the stream's coordinates, whatever a pipeline does to them."""

    def __init__(self, model: Any) -> None:
        self.model = model

    def learn(self, chunk: Chunk, flush: bool = False) -> None:
        for x in _dicts(chunk):
            self.model.learn_one(x)

    def view(self, chunk: Chunk, time: Timer = operator.call) -> View:
        known = ~np.isnan(chunk.points)
        usable, present = np.count_nonzero(known, axis=1) > 0, np.count_nonzero(known, axis=0) > 0
        if isinstance(chunk, DictChunk) and chunk.problem and not present.any():
            raise InputError("the measures need at least one feature that is a number")
        features = tuple(name for name, ok in zip(chunk.features or (), present, strict=True) if ok)
        points = completed(np.ascontiguousarray(chunk.points[usable][:, present]))
        rows = (x for x, ok in zip(_dicts(chunk), usable, strict=True) if ok)
        labels = time(lambda: np.fromiter(map(self.model.predict_one, rows), np.int64))
        centers = getattr(self.model, "centers", {})
        return View(
            usable, points, features, Predictions(points, labels, centers, features), labels
        )


class OwnDetector:
    def __init__(self, model: Detector) -> None:
        self.model, self._follows_scale = model, not model.n_rows

    def score_and_learn(self, chunk: Chunk) -> tuple[Floats, Bools | None]:
        """Each row's score before it was learned, and whether that was an alert."""
        model, scores, alerts = self.model, [], []
        for asked, learned in self._parts(_numbers(chunk)):
            for rows in model.segments(len(asked)):
                scores.append(model.score_many(asked[rows]))
                alerts.append(scores[-1] > model.threshold)
                model.learn_many(learned[rows])
        return np.concatenate(scores), np.concatenate(alerts)

    def _parts(self, chunk: Chunk) -> Iterator[tuple[Chunk, Chunk]]:
        if not (self._follows_scale and isinstance(chunk, Prepared)):
            yield chunk, chunk
            return
        for step in chunk.steps:
            step.change.apply(self.model)
            yield step.asked, step.learned


class RiverDetector:
    """It raises alerts only if it ends in a filter or in one of our detectors."""

    def __init__(self, model: Any) -> None:
        self.model = model

    def score_and_learn(self, chunk: Chunk) -> tuple[Floats, Bools | None]:
        last: Any = unwrap_estimator(self.model)
        classify = getattr(last, "classify", None)
        if isinstance(last, Detector):
            classify = lambda score: score > last.threshold  # noqa: E731
        scores, alerts = [], []
        for x in _dicts(chunk):
            scores.append(score := self.model.score_one(x))
            if classify:
                alerts.append(classify(score))
            self.model.learn_one(x)
        return np.array(scores, np.float64), np.array(alerts, np.bool_) if classify else None


class _Estimator:
    """One in scikit-learn's style. It learns by `partial_fit`, or is fitted anew on each window.

    It keeps the features of the first window, since it cannot take on more.
    """

    def __init__(self, model: Any) -> None:
        self.model = model
        self.is_online = hasattr(model, "partial_fit") or hasattr(model, "score_and_learn")
        self._columns: Columns | None = None
        self._rows: Floats | None = None
        self._labels: Ints = np.empty(0, np.int64)

    def _matrix(self, chunk: Chunk) -> Floats:
        features = _numbers(chunk).features or ()
        self._columns = self._columns or Columns(features)
        rows = np.array(self._columns.arrange(chunk.points, features), order="C")
        rows[:, np.isnan(rows).all(axis=0)] = 0.0
        return completed(rows)

    def _fit(self, X: Floats) -> None:
        if self._rows is not None and len(X) < len(self._rows) and not self.is_online:
            X = np.concatenate([self._rows[len(X) :], X])
        self._rows = X
        if self.is_online:
            self.model.partial_fit(X)
        elif hasattr(self.model, "predict"):
            self.model.fit(X)
        else:
            self._labels = np.asarray(self.model.fit_predict(X), np.int64)


class EstimatorClusterer(_Estimator):
    def learn(self, chunk: Chunk, flush: bool = False) -> None:
        self._fit(self._matrix(chunk))

    def view(self, chunk: Chunk, time: Timer = operator.call) -> View:
        usable, points = ~np.isnan(chunk.points).all(axis=1), self._matrix(chunk)
        labels = time(lambda: self._predict(points))[usable]
        points, features = points[usable], tuple(self._columns.names if self._columns else ())
        return View(usable, points, features, Predictions(points, labels, {}, features), labels)

    def _predict(self, X: Floats) -> Ints:
        """One that cannot predict answers as it did for the nearest row that it was fitted on."""
        if self._rows is None:
            return np.full(len(X), NOISE)
        if hasattr(self.model, "predict"):
            return np.asarray(self.model.predict(X), np.int64)
        return np.maximum(self._labels[nearest_centers(X, self._rows)[0]], NOISE)


class EstimatorDetector(_Estimator):
    def score_and_learn(self, chunk: Chunk) -> tuple[Floats, Bools | None]:
        """In scikit-learn, a decision below 0 marks an outlier."""
        X = self._matrix(chunk)
        if hasattr(self.model, "score_and_learn"):
            return self.model.score_and_learn(X), None
        scores = np.zeros(len(X)) if self._rows is None else -self.model.decision_function(X)
        self._fit(X)
        return scores, scores > 0


ClustererAdapter = OwnClusterer | RiverClusterer | EstimatorClusterer
DetectorAdapter = OwnDetector | RiverDetector | EstimatorDetector


def caveat_of(adapter: ClustererAdapter | DetectorAdapter) -> str:
    """What any table that shows the learner must say of it."""
    if isinstance(adapter, _Estimator) and not adapter.is_online:
        return "a batch method, fitted anew on each window."
    return str(getattr(adapter.model, "caveat", ""))


def adapt(model: Any) -> ClustererAdapter | DetectorAdapter:
    """The model behind the calls for its kind."""
    if isinstance(model, Clusterer):
        return OwnClusterer(model)
    if isinstance(model, Detector):
        return OwnDetector(model)
    if is_estimator(model):
        scores = hasattr(model, "decision_function") or hasattr(model, "score_and_learn")
        return EstimatorDetector(model) if scores else EstimatorClusterer(model)
    last = unwrap_estimator(model)
    if isinstance(last, base.Clusterer):
        return RiverClusterer(model)
    if isinstance(last, base.AnomalyDetector | base.AnomalyFilter):
        return RiverDetector(model)
    raise ParameterError(f"{type(last).__name__} is neither a clusterer nor an anomaly detector")
