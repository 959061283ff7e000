"""The base class of anomaly detectors, and their answer."""

import abc
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from river import base

from streamkit.arrays import Floats
from streamkit.contracts.learner import Learner
from streamkit.rows.frames import series_like
from streamkit.state.state import State


class Scorer(State, abc.ABC):
    """A detector's answer. Only `score` is required."""

    threshold = math.inf
    """A score above this is an alert."""

    @abc.abstractmethod
    def score(self, X: Floats) -> Floats:
        """A finite score for each row; high means anomalous."""

    def score_row(self, row: Floats) -> float:
        """`score` for one row. Override it where arrays in and out cost too much."""
        return float(self.score(row[np.newaxis])[0])

    def contributions(self, X: Floats) -> Floats:
        """For each row and feature, how much the feature adds to the row's anomaly; 0 if unsaid."""
        return np.zeros_like(X)


class _NothingLearned(Scorer):
    def score(self, X: Floats) -> Floats:
        return np.zeros(len(X))


class Detector(Learner[Scorer], base.AnomalyDetector):
    """A river anomaly detector. Write `init`, `update`, and a `query` that returns a `Scorer`."""

    _answer_type = Scorer

    def _empty_answer(self) -> Scorer:
        return _NothingLearned()

    def score_one(self, x: Mapping[Any, Any], t: object = None) -> float:
        """The row's score; high means anomalous."""
        row = self.row_of(x)
        return 0.0 if row is None else (self._answer or self.answer).score_row(row)

    def score_many(self, X: Any) -> Any:
        """Each row's score: an array for an array, a series for a frame."""
        return series_like(X, self.answer_rows(X, self.answer.score, 0.0), "score")

    @property
    def threshold(self) -> float:
        """A score above this is an alert. It is infinite while the detector cannot tell."""
        fixed: float | None = vars(self).get("threshold")
        return self.answer.threshold if fixed is None else fixed

    @threshold.setter
    def threshold(self, fixed: float) -> None:
        vars(self)["threshold"] = fixed
