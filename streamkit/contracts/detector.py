"""The base class of anomaly detectors, and their answer."""

import abc
import dataclasses
import inspect
import math
from collections.abc import Hashable, Mapping
from typing import Any, ClassVar

import numpy as np
from river import base

from streamkit.arrays import Floats
from streamkit.contracts.alerts import DEFAULT_RATE, AlertRule, FalseAlarmRate
from streamkit.contracts.learner import Learner
from streamkit.rows.chunk import Chunk
from streamkit.rows.frames import series_like
from streamkit.state.parameters import has_own_constructor
from streamkit.state.state import State

# The scores of a stream's first rows say little of the later ones.
_UNSETTLED_ROWS = 50


class Scorer(State, abc.ABC):
    """A detector's answer. Only `score` is required."""

    _shared_threshold = math.inf

    @property
    def threshold(self) -> float:
        """A score above this is an alert. Unless it is set, the shared rule chooses it."""
        own: float = vars(self).get("threshold", self._shared_threshold)
        return own

    @threshold.setter
    def threshold(self, own: float) -> None:
        vars(self)["threshold"] = own

    @abc.abstractmethod
    def score(self, X: Floats) -> Floats:
        """A finite score for each row; high means anomalous."""

    def score_row(self, row: Floats) -> float:
        """`score` for one row. Override it where arrays in and out cost too much."""
        return float(self.score(row[np.newaxis])[0])

    def contributions(self, X: Floats) -> Floats:
        """For each row and feature, how much the feature adds to the row's anomaly; 0 if unsaid."""
        return np.zeros_like(X)

    def expected(self, X: Floats) -> Floats:
        """For each row and feature, the value that would have been normal; NaN if unsaid."""
        return np.full_like(X, np.nan)


class NothingLearned(Scorer):
    def score(self, X: Floats) -> Floats:
        return np.zeros(len(X))


class Detector(Learner[Scorer], base.AnomalyDetector):
    """A river anomaly detector. Write `init`, `update`, and a `query` that returns a `Scorer`.

    Each subclass has the parameter `false_alarm_rate`, by which the shared rule sets `threshold`.
    The time `t` is for a `SeriesDetector`, and others pass over it.
    """

    _answer_type = Scorer
    false_alarm_rate = DEFAULT_RATE
    silent_rows: ClassVar[int] = 0
    """A promise that so many first rows all score 0, which lets the commands save work."""
    scores_in_update: ClassVar[bool] = False
    """True if `update` scores its rows anyway, and hands those scores to `learn_scores`."""

    class Form:
        _alert_rule: AlertRule

    def __init_subclass__(cls, **kwargs: Any) -> None:
        declared = [inspect.get_annotations(each) for each in cls.__mro__]
        if not (has_own_constructor(cls) or any("false_alarm_rate" in each for each in declared)):
            # By keyword only, so that the author's own parameters keep their places.
            cls.__annotations__["false_alarm_rate"] = FalseAlarmRate
            cls.false_alarm_rate = dataclasses.field(default=cls.false_alarm_rate, kw_only=True)
        super().__init_subclass__(**kwargs)

    def _set_up(self) -> None:
        super()._set_up()
        self._alert_rule = AlertRule()

    @property
    def _mutable_attributes(self) -> set[str]:
        return {"false_alarm_rate"}

    def _empty_answer(self) -> Scorer:
        return NothingLearned()

    def _answered(self, answer: Scorer) -> None:
        if not isinstance(answer, NothingLearned):
            level = self._alert_rule.threshold(self.false_alarm_rate)
            vars(answer)["_shared_threshold"] = (
                level if level < math.inf else self.early_threshold(answer)
            )

    def early_threshold(self, answer: Any) -> float:
        """The threshold until the shared rule has seen enough scores. By default there is none."""
        return math.inf

    def discount_first(self, n_rows: int) -> None:
        """Keep the scores of the first rows from raising the threshold above what came next."""
        self._alert_rule.discount_first(n_rows)

    def learn_scores(self, scores: Any, n_before: int) -> None:
        """Teach the shared rule the scores of rows that came after `n_before` others."""
        settled = np.asarray(scores, np.float64)[max(_UNSETTLED_ROWS - n_before, 0) :]
        self._alert_rule.add(
            settled, self.false_alarm_rate, getattr(self, "horizon", 0) is not None
        )

    def _before_update(self, X: Floats) -> None:
        if not (self.scores_in_update or isinstance(answer := self.answer, NothingLearned)):
            self.learn_scores(answer.score(X), self.n_rows)

    def _merged(self, other: Detector) -> None:
        # A part was surprised by rows that the merged model knows, such as another part's cluster.
        rows = np.concatenate([self._intake.donors.rows, other._intake.donors.rows])
        scores = np.asarray(self.query().score(rows))
        ceiling = scores.max() + np.ptp(scores) if np.ptp(scores) else math.inf
        self._alert_rule.merge(other._alert_rule, ceiling)

    def tune(self, false_alarm_rate: float, threshold: float | None) -> None:
        """Set the rate, and fix the threshold or with None leave it to the rate."""
        if false_alarm_rate != self.false_alarm_rate:
            self.false_alarm_rate, self._answer = false_alarm_rate, None
        vars(self).pop("threshold", None)
        if threshold is not None:
            self.threshold = threshold

    def _ask(self, question: str, X: Any, t: Any, blank: float) -> Any:
        return self.answer_rows(X, getattr(self.answer, question), blank)

    def score_one(self, x: Mapping[Any, Any], t: object = None) -> float:
        """The row's score; high means anomalous."""
        row = self.row_of(x)
        return 0.0 if row is None else (self._answer or self.answer).score_row(row)

    def score_many(self, X: Any, t: Any = None) -> Any:
        """Each row's score: an array for an array, a series for a frame."""
        return series_like(X, self._ask("score", X, t, 0.0), "score")

    def is_alert(self, x: Mapping[Any, Any], t: object = None) -> bool:
        """Whether the row's score is above `threshold`."""
        return bool(self.score_one(x, t) > self.threshold)

    def explain_one(self, x: Mapping[Any, Any], t: object = None) -> dict[Hashable, float]:
        """The part of the row's score that each feature causes, largest first."""
        if (row := self.row_of(x)) is None:
            return {}
        parts = self.explain_many(Chunk(row[np.newaxis].copy(), None, self.features), [t])
        pairs = zip(self.features, parts[0].tolist(), strict=True)
        return dict(sorted(pairs, key=lambda pair: -pair[1]))

    def explain_many(self, X: Any, t: Any = None) -> Floats:
        """The same as a matrix, with a column for each of `features`."""
        return np.asarray(self._ask("contributions", X, t, 0.0))

    def expect_many(self, X: Any, t: Any = None) -> Floats:
        """The values that would have been normal in these rows, likewise."""
        return np.asarray(self._ask("expected", X, t, math.nan))

    @property
    def threshold(self) -> float:
        """A score above this is an alert. It is infinite while the detector cannot tell."""
        fixed: float | None = vars(self).get("threshold")
        return (self._answer or self.answer).threshold if fixed is None else fixed

    @threshold.setter
    def threshold(self, fixed: float) -> None:
        vars(self)["threshold"] = fixed
