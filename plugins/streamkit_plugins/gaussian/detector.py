"""The streaming detector."""

import math
from typing import Annotated, Any, Literal, Self

import numpy as np

from streamkit import (
    BatchSize,
    Count,
    Detector,
    FalseAlarmRate,
    FeatureMap,
    Floats,
    Horizon,
    InputError,
    ParameterError,
    Scorer,
    Shape,
)
from streamkit.blocks.fading import fading
from streamkit.blocks.moments import Moments
from streamkit.blocks.reservoir import Reservoir
from streamkit_plugins.gaussian import kernels
from streamkit_plugins.gaussian.core import core_scaling, is_narrower, weights_around
from streamkit_plugins.gaussian.cutoff import Cutoff, best_cutoff
from streamkit_plugins.gaussian.density import Density, correlation_of
from streamkit_plugins.gaussian.kernels import FIRST_STEP, LAST, RISES, STEP

WARM_UP = 100
MAX_AUTO_FEATURES, MAX_FULL_FEATURES = 200, 2_000
HISTORY_ROWS = 4_000
SAMPLE_ROWS = 200

# At first an alert takes this many times the score that a fifth of the rows so far exceed.
_EARLY_FACTOR = 4.0


class Gaussian(Detector):
    """Anomaly detection by the distance from a Gaussian that follows the stream.

    The score is the Mahalanobis distance, and 0 during a warm-up of 100 rows. It sees values that
    are usual alone but odd together. Outliers are learned with less weight, unless they become
    common. Memory is O(features²), or O(features) with a diagonal covariance.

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
        Literal["auto", "diagonal", "full"],
        "A variance for each feature, or also their correlations; auto has those up to 200.",
    ] = "auto"
    horizon: Horizon = 1_000
    robust: Annotated[bool, "Learn less from rows that look anomalous."] = True
    false_alarm_rate: FalseAlarmRate = 0.001
    batch_size: BatchSize = 100

    state_version = 2
    keeps_rows = False
    silent_rows = WARM_UP
    scores_in_update = True

    class Form:
        moments: Moments
        steps: Annotated[Floats, Shape(4, "features")]
        outlyingness: Annotated[Floats, Shape("n_recent")]
        sample: Reservoir
        warm_up: Count

        @staticmethod
        def its_covariance_is_as_chosen(learner: Gaussian) -> bool:
            sides = {"full": [len(learner.features)], "diagonal": [0]}
            either = [0, len(learner.features)]
            return len(learner.moments.covariance) in sides.get(learner.covariance, either)

        @staticmethod
        def its_sample_has_rows(learner: Gaussian) -> bool:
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
        self.moments = Moments.empty(n_features, self._has_correlations(n_features))
        self.steps = np.zeros((4, n_features))
        self.outlyingness: Floats = np.empty(0)
        span = None if self.horizon is None else self.horizon // 2
        self.sample = Reservoir(SAMPLE_ROWS, n_features, span, seed=0)
        self.warm_up = WARM_UP

    def forget_rows(self) -> None:
        super().forget_rows()
        if self.n_rows:
            self.steps[LAST] = self.moments.mean

    def _has_correlations(self, n_features: int) -> bool:
        if self.covariance == "full" and n_features > MAX_FULL_FEATURES:
            raise ParameterError(
                f"Gaussian: covariance=full takes up to {MAX_FULL_FEATURES:,} features; got "
                f"{n_features:,}. Use covariance=diagonal"
            )
        is_narrow = n_features <= MAX_AUTO_FEATURES
        return self.covariance == "full" or (self.covariance == "auto" and is_narrow)

    def update(self, X: Floats, w: Floats) -> None:
        start, keep = self.n_rows - len(X), fading(self.horizon, len(X))
        if not start:
            self.steps[LAST] = X[0]
        self.sample.add(X, w)
        density = self._density(start)
        distances, latest = kernels.sums_of_powers(density.whitened(X))
        if start >= self.warm_up:
            self.learn_scores(density.scores_at(distances), start)
        if not self.robust:
            self.moments.add(X, w, keep)
            return
        # The model was poor in the stream's first quarter.
        count = min(max(self._memory, len(X)), self.n_rows - self.n_rows // 4, HISTORY_ROWS)
        self.outlyingness = np.concatenate([self.outlyingness, latest])[-int(count) :]
        limit = kernels.tolerance(self.outlyingness, X.shape[1])
        self.moments.add(X, kernels.trusted(w, latest, limit), keep)
        kernels.track_steps(X, self.steps, max(min(keep, start / self.n_rows), 0.0))
        if self.n_rows >= self._next_review(start):
            self._review()

    @property
    def _memory(self) -> float:
        return float(self.horizon or math.inf)

    def _next_review(self, position: int) -> int:
        """After every batch while the sample fills, then at powers of two, then once a horizon."""
        period = max(self.horizon or HISTORY_ROWS, SAMPLE_ROWS)
        if position < SAMPLE_ROWS:
            return position + 1
        if position < period:
            return min(1 << position.bit_length(), period)
        return position + period - position % period

    def _review(self) -> None:
        """Start again from the sample if the model is far wider than the core of the sample.

        That undoes what weights cannot: anomalies among the first rows, and a level that is past.
        """
        rows = self.sample.rows
        core = core_scaling(rows, self.steps, starting := self.n_rows <= WARM_UP)
        if starting or is_narrower(core, self._scaling()):
            weights = weights_around(core, rows, self.sample.weights)
            if self.horizon is None:
                # The sample stands for all rows so far; else the next few would outweigh them.
                weights *= self.n_rows / len(rows)
            self.moments.add(rows, weights, 0.0)

    def _scaling(self) -> Floats:
        return kernels.scaling_of(self.moments.mean, self.moments.variance, self.steps)

    def _density(self, n_rows: int) -> Density:
        scaling, correlation = self._scaling(), None
        if len(self.moments.covariance):
            correlation = correlation_of(self.moments, scaling, min(n_rows, self._memory))
        return Density(scaling, correlation, is_compressed=self.robust)

    def query(self) -> Scorer:
        return self._density(self.n_rows) if self.n_rows >= self.warm_up else self._empty_answer()

    def early_threshold(self, answer: Density) -> float:
        if self.n_rows < WARM_UP:
            return math.inf
        return max(_EARLY_FACTOR * float(np.quantile(answer.score(self.sample.rows), 0.8)), 1.0)

    def best_cutoff(self, X: Any, y: Any, steps: int | None = None) -> Cutoff:
        """The ε with the best F1 on labelled rows, where y is 1 for an anomaly. Changes nothing.

        All cuts between two rows are tried, or with `steps` that many equal steps of p(x).
        """
        if not isinstance(density := self.answer, Density):
            raise InputError(f"the model needs {WARM_UP} rows first; it has {self.n_rows}")
        found = best_cutoff(self.answer_rows(X, density.distances, 0.0), y, density.log_peak, steps)
        return found._replace(threshold=float(density.scores_at(found.threshold)))

    def remap(self, mapping: FeatureMap) -> None:
        if not self._has_correlations(len(mapping.source)):
            self.moments = self.moments._replace(covariance=np.empty((0, 0)))
        self.moments = self.moments.remapped(mapping)
        self.sample.remap(mapping)
        last = mapping.points(self.steps[LAST])
        self.steps = np.ascontiguousarray(self.steps[:, mapping.source])
        self.steps[LAST] = last
        self.steps[[STEP, FIRST_STEP]] *= np.abs(mapping.factor)
        # Each new feature adds to a row's outlyingness what a Gaussian one does on average.
        self.outlyingness = self.outlyingness + 3 * np.count_nonzero(mapping.added_variance)

    def merge(self, other: Self) -> None:
        """Pool the moments, which is exact."""
        total = self.n_rows + other.n_rows
        if len(other.moments.covariance) != len(self.moments.covariance):
            for part in (self, other):
                part.moments = part.moments._replace(covariance=np.empty((0, 0)))
        rises = (self.n_rows * self.steps[RISES] + other.n_rows * other.steps[RISES]) / total
        self.steps = np.where(other.steps[RISES] > self.steps[RISES], other.steps, self.steps)
        self.steps[RISES] = rises
        self.moments.merge(other.moments)
        self.sample.merge(other.sample)
