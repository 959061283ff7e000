"""The streaming detector."""

import functools
import math
from collections.abc import Hashable, Mapping
from typing import Annotated, Any, Literal, Self

import numpy as np

from streamkit import (
    BatchSize,
    Count,
    Detector,
    FeatureMap,
    Floats,
    Horizon,
    InputError,
    ParameterError,
    Range,
    Scorer,
    Shape,
    Sizes,
)
from streamkit.blocks.fading import fading
from streamkit.blocks.moments import Moments
from streamkit.blocks.reservoir import Reservoir
from streamkit_plugins.gaussian import kernels
from streamkit_plugins.gaussian.core import core_frame, is_narrower, weights_around
from streamkit_plugins.gaussian.cutoff import Cutoff, best_cutoff
from streamkit_plugins.gaussian.density import Density, correlation_of
from streamkit_plugins.gaussian.kernels import FIRST_STEP, LAST, RISES, SCORE, STEP, STRANGENESS
from streamkit_plugins.gaussian.stand_ins import carried_over
from streamkit_plugins.gaussian.threshold import alert_threshold

WARM_UP = 100
MAX_FULL_FEATURES = 2_000
HISTORY_ROWS = 4_000
SAMPLE_ROWS = 200


class Gaussian(Detector):
    """Anomaly detection by the distance from a Gaussian that follows the stream.

    The score is the Mahalanobis distance, and 0 during a warm-up of 100 rows. Outliers are
    learned with less weight, unless they become common. The alert threshold comes from the scores
    of recent rows, so it holds on data that is not Gaussian. Memory is O(features), or
    O(features²) with the full covariance.

    Examples
    --------
    >>> rows = np.random.default_rng(0).normal([50, 3], [5, 0.1], size=(1_000, 2))
    >>> model = Gaussian()
    >>> for load, volts in rows:
    ...     model.learn_one({"load": load, "volts": volts})
    >>> model.is_alert({"load": 55, "volts": 3.1}), model.is_alert({"load": 55, "volts": 4.0})
    (False, True)
    >>> list(model.explain_one({"load": 55, "volts": 4.0}))
    ['volts', 'load']

    References
    ----------
    The batch method, `Gaussian.fit` with `best_cutoff`, is that of Andrew Ng's machine learning
    course.
    """

    covariance: Annotated[
        Literal["diagonal", "full"], "One variance for each feature, or also their correlations."
    ] = "diagonal"
    horizon: Horizon = 1_000
    robust: Annotated[bool, "Learn less from rows that look anomalous."] = True
    false_alarm_rate: Annotated[
        float, Range(1e-9, 0.25), "The share of normal rows that may raise an alert."
    ] = 0.001
    batch_size: BatchSize = 100

    keeps_rows = False

    class Form:
        moments: Moments
        steps: Annotated[Floats, Shape(4, "features")]
        history: Annotated[Floats, Shape(2, HISTORY_ROWS)]
        sample: Annotated[Reservoir, Sizes(size=SAMPLE_ROWS)]
        warm_up: Count

        @staticmethod
        def its_covariance_is_as_chosen(learner: "Gaussian") -> bool:
            side = len(learner.features) if learner.covariance == "full" else 0
            return len(learner.moments.covariance) == side

        @staticmethod
        def its_sample_has_rows(learner: "Gaussian") -> bool:
            return len(learner.sample) > 0 or not learner.n_rows

    @classmethod
    def fit(
        cls, X: Any, w: Any = None, covariance: Literal["diagonal", "full"] = "diagonal"
    ) -> Self:
        """The batch method: the plain mean and variance of all rows, however few."""
        model = cls(covariance, horizon=None, robust=False)
        model.learn_many(X, w=w)
        model.flush()
        if not model.n_rows:
            raise InputError("X has no rows to fit")
        model.warm_up = 0
        return model

    def init(self, n_features: int) -> None:
        self._check_width(n_features)
        self.moments = Moments.empty(n_features, self.covariance == "full")
        self.steps = np.zeros((4, n_features))
        self.history = np.zeros((2, HISTORY_ROWS))
        span = None if self.horizon is None else self.horizon // 2
        self.sample = Reservoir(SAMPLE_ROWS, n_features, span, seed=0)
        self.warm_up = WARM_UP

    @property
    def _mutable_attributes(self) -> set[str]:
        return {"false_alarm_rate"}

    def forget_rows(self) -> None:
        super().forget_rows()
        if self.n_rows:
            self.steps[LAST] = self.moments.mean

    def _check_width(self, n_features: int) -> None:
        if self.covariance == "full" and n_features > MAX_FULL_FEATURES:
            raise ParameterError(
                f"Gaussian: covariance=full takes up to {MAX_FULL_FEATURES:,} features; got "
                f"{n_features:,}. Use covariance=diagonal"
            )

    def update(self, X: Floats, w: Floats) -> None:
        start, keep = self.n_rows - len(X), fading(self.horizon, len(X))
        if not start:
            self.steps[LAST] = X[0]
        if self.robust and self.covariance == "diagonal":
            self._absorb_batches(X, w, len(X))
            return
        outlyingness = kernels.record(*self._density().independent(X), self.history, start)
        if self.robust:
            state = self.moments, self.steps, self.history
            kernels.absorb(X, w, outlyingness, *state, self.n_rows, self._memory, keep)
            self._sample_and_review(X, w)
        else:
            self.moments.add(X, w, keep)
            self.sample.add(X, w)

    def update_batches(self, X: Floats, w: Floats) -> None:
        if not (self.robust and self.covariance == "diagonal" and self.n_rows):
            super().update_batches(X, w)
            return
        while len(X):
            due = self._next_review(self.n_rows) - self.n_rows
            count = min(math.ceil(due / self.batch_size) * self.batch_size, len(X))
            self.n_rows += count
            self._absorb_batches(X[:count], w[:count], self.batch_size)
            X, w = X[count:], w[count:]

    @property
    def _memory(self) -> float:
        return float(self.horizon or math.inf)

    def _absorb_batches(self, X: Floats, w: Floats, size: int) -> None:
        state, start = (self.moments, self.steps, self.history), self.n_rows - len(X)
        kernels.absorb_batches(X, w, size, *state, start, self._memory, fading(self.horizon, size))
        self._sample_and_review(X, w)

    def _next_review(self, position: int) -> int:
        """After every batch while the sample fills, then at powers of two, then once a horizon."""
        period = max(self.horizon or HISTORY_ROWS, SAMPLE_ROWS)
        if position < SAMPLE_ROWS:
            return position + 1
        if position < period:
            return min(1 << position.bit_length(), period)
        return position + period - position % period

    def _sample_and_review(self, X: Floats, w: Floats) -> None:
        self.sample.add(X, w)
        if self.n_rows >= self._next_review(self.n_rows - len(X)):
            self._review()

    def _review(self) -> None:
        """Start again from the sample if the model is far wider than the core of the sample.

        That undoes what weights cannot: anomalies among the first rows, and a level that is past.
        """
        rows = self.sample.rows
        core = core_frame(rows, self.steps, starting := self.n_rows <= WARM_UP)
        if starting or is_narrower(core, self._scaling()):
            weights = weights_around(core, rows, self.sample.weights)
            if self.horizon is None:
                # The sample stands for all rows so far; else the next few would outweigh them.
                weights *= self.n_rows / len(rows)
            self.moments.add(rows, weights, 0.0)

    def _scaling(self) -> Floats:
        return kernels.scaling_of(self.moments.mean, self.moments.variance, self.steps)

    def _recent(self) -> Floats:
        """The history, oldest first, less the stream's first third: the model was poor then."""
        count, stop = min(self.n_rows - self.n_rows // 3, HISTORY_ROWS), self.n_rows % HISTORY_ROWS
        older = self.history[:, HISTORY_ROWS - max(count - stop, 0) :]
        return np.concatenate([older, self.history[:, max(stop - count, 0) : stop]], axis=1)

    def _density(self) -> Density:
        scaling, correlation = self._scaling(), None
        if self.covariance == "full":
            correlation = correlation_of(self.moments, scaling, min(self.n_rows, self._memory))
        sample_is_older = min(self.n_rows, self._memory) > HISTORY_ROWS
        evidence = self._recent(), self.sample.rows, sample_is_older, self.false_alarm_rate
        return Density(scaling, correlation, functools.partial(alert_threshold, *evidence))

    def query(self) -> Scorer:
        return self._density() if self.n_rows >= self.warm_up else self._empty_answer()

    def is_alert(self, x: Mapping[Any, Any]) -> bool:
        """Whether the row's score is above `threshold`."""
        return self.score_one(x) > self.threshold

    def explain_one(self, x: Mapping[Any, Any]) -> dict[Hashable, float]:
        """The part of the row's score that each feature causes, largest first."""
        if (row := self.row_of(x)) is None:
            return {}
        parts = self.answer.contributions(row[np.newaxis])[0].tolist()
        return dict(sorted(zip(self.features, parts, strict=True), key=lambda pair: -pair[1]))

    def best_cutoff(self, X: Any, y: Any, steps: int | None = None) -> Cutoff:
        """The ε with the best F1 on labelled rows, where y is 1 for an anomaly. Changes nothing.

        All cuts between two rows are tried, or with `steps` that many equal steps of p(x).
        """
        if not isinstance(density := self.answer, Density):
            raise InputError(f"the model needs {WARM_UP} rows first; it has {self.n_rows}")
        return best_cutoff(self.answer_rows(X, density.score, 0.0), y, density.log_peak, steps)

    def remap(self, mapping: FeatureMap) -> None:
        self._check_width(len(mapping.source))
        self.moments = self.moments.remapped(mapping)
        self.sample.remap(mapping)
        last = mapping.points(self.steps[LAST])
        self.steps = np.ascontiguousarray(self.steps[:, mapping.source])
        self.steps[LAST] = last
        self.steps[[STEP, FIRST_STEP]] *= np.abs(mapping.factor)
        # Each new feature adds to a row's sums what a Gaussian one does on average.
        n_new = np.count_nonzero(mapping.added_variance)
        self.history[SCORE] = np.hypot(self.history[SCORE], math.sqrt(n_new))
        self.history[STRANGENESS] += 3 * n_new

    def merge(self, other: Self) -> None:
        """Pool the moments, which is exact, and score anew what each side has seen lately."""
        total, rng = self.n_rows + other.n_rows, np.random.default_rng([self.n_rows, other.n_rows])
        ours, theirs = (min(part.n_rows, part._memory) for part in (self, other))
        count = min(total, HISTORY_ROWS)
        own = rng.binomial(count, ours / (ours + theirs))
        sides = [(part._recent(), part.sample.rows, part._density()) for part in (self, other)]
        rises = (self.n_rows * self.steps[RISES] + other.n_rows * other.steps[RISES]) / total
        self.steps = np.where(other.steps[RISES] > self.steps[RISES], other.steps, self.steps)
        self.steps[RISES] = rises
        self.moments.merge(other.moments)
        self.sample.merge(other.sample)
        merged = self._density()
        histories = [
            carried_over(*side, merged, size, rng)
            for side, size in zip(sides, (own, count - own), strict=True)
        ]
        self.history[:, :count] = rng.permutation(np.hstack(histories), axis=1)
