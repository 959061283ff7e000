"""Estimators in scikit-learn's style, which take whole matrices."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from streamkit.arrays import NOISE, Bools, Floats, Ints
from streamkit.blocks.nearest import nearest_centers
from streamkit.evaluation.adapters.predictions import completed
from streamkit.rows.chunk import Chunk
from streamkit.rows.columns import Columns


class Estimator:
    """It learns by `partial_fit`, or else is fitted anew on the latest window of rows.

    It keeps the features of the first window, since it cannot take on more.
    """

    def __init__(self, model: Any) -> None:
        self.model = model
        self._is_online = hasattr(model, "partial_fit") or hasattr(model, "score_and_learn")
        self._columns: Columns | None = None
        self._rows: Floats | None = None
        self._labels: Ints = np.empty(0, np.int64)

    @property
    def caveat(self) -> str:
        refitted = "a batch method, fitted anew on each window."
        return getattr(self.model, "caveat", "") if self._is_online else refitted

    @property
    def features(self) -> tuple[Hashable, ...]:
        return tuple(self._columns.names) if self._columns else ()

    def matrix(self, chunk: Chunk) -> Floats:
        self._columns = self._columns or Columns(chunk.features or ())
        rows = np.array(self._columns.arrange(chunk.points, chunk.features or ()), order="C")
        rows[:, np.isnan(rows).all(axis=0)] = 0.0
        return completed(rows)

    def learn(self, X: Floats) -> None:
        if self._rows is not None and len(X) < len(self._rows) and not self._is_online:
            X = np.concatenate([self._rows[len(X) :], X])
        self._rows = X
        if self._is_online:
            self.model.partial_fit(X)
        elif hasattr(self.model, "predict"):
            self.model.fit(X)
        else:
            self._labels = np.asarray(self.model.fit_predict(X), np.int64)

    def predict(self, X: Floats) -> Ints:
        """One that cannot predict answers as it did for the nearest row that it was fitted on."""
        if self._rows is None:
            return np.full(len(X), NOISE)
        if hasattr(self.model, "predict"):
            return np.asarray(self.model.predict(X), np.int64)
        return np.maximum(self._labels[nearest_centers(X, self._rows)[0]], NOISE)

    def score_and_learn(self, X: Floats) -> tuple[Floats, Bools | None]:
        """In scikit-learn, a decision below 0 marks an outlier."""
        if hasattr(self.model, "score_and_learn"):
            return self.model.score_and_learn(X), None
        scores = np.zeros(len(X)) if self._rows is None else -self.model.decision_function(X)
        self.learn(X)
        return scores, scores > 0
