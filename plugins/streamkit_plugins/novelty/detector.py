"""The detector: what it remembers, and when."""

import math
from typing import Annotated, Self

import numpy as np

from streamkit import (
    BatchSize,
    Count,
    FeatureMap,
    Floats,
    Horizon,
    Range,
    Scorer,
    Seed,
    SeriesDetector,
    Shape,
)
from streamkit.blocks.fading import fading
from streamkit.blocks.moments import Moments
from streamkit_plugins.novelty.patterns import SHINGLE, Patterns, by_feature, offer, scaling_of
from streamkit_plugins.novelty.rhythm import DAY, FEWEST_TIMES, Rhythm

WARM_UP = 32

# A spread this many times the range of the latest rows comes from a faulty reading that is past.
_FAULTY_SPREAD, _RECOVERY_ROWS = 1e4, 300


class Novelty(SeriesDetector):
    """Anomaly detection in time series: a pattern is anomalous if it is unlike those remembered.

    A pattern is a shingle of four consecutive rows, and the score is its distance from the nearest
    one in a memory that favours rare shapes. So a burst that was seen before is normal. Given the
    rows' times, it also expects a daily or weekly rhythm, where one has proved itself. Memory is
    about 11 kB a feature, and up to 55 kB more for the rhythm.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> load = rng.normal(10, 1, 3_000) + 40 * (rng.random(3_000) < 0.02)
    >>> model = Novelty()
    >>> for value in load:
    ...     model.learn_one({"load": value})
    >>> [model.is_alert({"load": value}) for value in (10.0, 50.0, 150.0)]
    [False, False, True]

    References
    ----------
    The method is this project's own. Its memory is sampled as in Efraimidis and Spirakis (2006),
    Weighted random sampling with a reservoir.
    """

    horizon: Horizon = 8_000
    n_patterns: Annotated[int, Range(16, 10_000), "How many patterns it remembers."] = 256
    delay: Annotated[
        int, Range(0, 100_000), "Rows until a pattern is remembered, so that no fault hides itself."
    ] = 300
    batch_size: BatchSize = 30
    seed: Seed = 1

    n_lags = SHINGLE - 1
    silent_rows = WARM_UP

    class Form:
        moments: Moments
        shingles: Annotated[Floats, Shape("n_patterns", SHINGLE, "features"), Range()]
        shingle_times: Annotated[Floats, Shape("n_patterns", SHINGLE)]
        keys: Annotated[Floats, Shape("n_patterns")]
        recent: Annotated[Floats, Shape("n_recent", "features + 2")]
        n_offered: Count
        rhythm: Rhythm | None
        rng: np.random.Generator

        @staticmethod
        def its_rhythm_has_its_features(learner: Novelty) -> bool:
            return not learner.rhythm or len(learner.rhythm.mean) == len(learner.features)

    def init(self, n_features: int) -> None:
        self.moments = Moments.empty(n_features)
        self.shingles = np.zeros((self.n_patterns, SHINGLE, n_features))
        self.shingle_times = np.full((self.n_patterns, SHINGLE), np.nan)
        self.keys = np.full(self.n_patterns, -np.inf)
        self.recent: Floats = np.empty((0, n_features + 2))
        """The rows that are still to be offered, with their lags. Weight and time come last."""
        self.n_offered = 0
        self.rhythm: Rhythm | None = None
        self.rng = np.random.default_rng(self.seed)

    def update(self, X: Floats, w: Floats) -> None:
        rows = np.column_stack([X, w, self.times])
        self.recent = np.concatenate(
            [self.recent if len(self.recent) else rows[[0] * self.n_lags], rows]
        )
        self._follow_clock(X)
        self.moments.add(X, w, fading(self.horizon, len(X)))
        if self.n_rows % _RECOVERY_ROWS < len(X):
            self._recover_spread()
            if self._proven_rhythm() and len(steps := self._steps()):
                # On the first day of a rhythm, every hour was new.
                self.discount_first(int(DAY / np.median(steps)))
        self.keys -= len(X) / (self.horizon or math.inf)
        # A young stream cannot wait for the whole delay.
        n_due = max(self.n_rows - self.delay, (self.n_rows + 1) // 2) - self.n_offered
        if (n_due := min(n_due, len(self.recent) - self.n_lags)) > 0:
            self._remember(self.recent[: n_due + self.n_lags])
            self.recent, self.n_offered = self.recent[n_due:], self.n_offered + n_due

    def query(self) -> Scorer:
        if self.n_rows < WARM_UP:
            return self._empty_answer()
        scaling, rhythm = self._scaling(), self._proven_rhythm()
        return Patterns(self._table(scaling, rhythm, self._n_filled), scaling, rhythm)

    def merge(self, other: Self) -> None:
        """Keep the rarest patterns of both. The series goes on from this model's last rows."""
        kept = np.argsort(-np.append(self.keys, other.keys), kind="stable")[: self.n_patterns]
        for name in ("keys", "shingles", "shingle_times"):
            setattr(self, name, np.concatenate([getattr(self, name), getattr(other, name)])[kept])
        self.moments.merge(other.moments)
        self.n_offered += other.n_rows
        self.rhythm = self.rhythm or other.rhythm

    def remap(self, mapping: FeatureMap) -> None:
        self.moments, self.shingles = self.moments.remapped(mapping), mapping.points(self.shingles)
        self.recent = np.column_stack([mapping.points(self.recent[:, :-2]), self.recent[:, -2:]])
        if self.rhythm:
            self.rhythm.remap(mapping)

    @property
    def periods(self) -> dict[object, str]:
        """The features that have a proven rhythm, and whether it is "daily" or "weekly"."""
        found = self.rhythm.periods.tolist() if self.n_rows and self.rhythm else []
        pairs = zip(self.features, found, strict=False)
        return {name: ("daily", "weekly")[period - 1] for name, period in pairs if period}

    @property
    def _n_filled(self) -> int:
        return int(np.count_nonzero(self.keys > -np.inf))

    def _scaling(self) -> Floats:
        n_remembered = float(min(self.n_rows, self.horizon or self.n_rows))
        return scaling_of(self.moments.mean, self.moments.variance, n_remembered)

    def _proven_rhythm(self) -> Rhythm | None:
        return self.rhythm if self.rhythm and self.rhythm.periods.any() else None

    def _table(self, scaling: Floats, rhythm: Rhythm | None, count: int) -> np.ndarray:
        shingles = self.shingles[:count]
        if rhythm:
            offsets = rhythm.offsets(self.shingle_times[:count].ravel())
            shingles = shingles - offsets.reshape(shingles.shape)
        return by_feature(shingles, scaling)

    def _follow_clock(self, X: Floats) -> None:
        if self.rhythm:
            self.rhythm.learn(X, self.times, self._scaling())
        elif not math.isnan(self.times[-1]):
            steps = self._steps()
            if len(steps) >= min(FEWEST_TIMES, max(self.delay, 1)):
                self.rhythm = Rhythm(float(np.median(steps)), X.shape[1])

    def _steps(self) -> Floats:
        steps = np.diff(self.recent[:, -1])
        return np.asarray(steps[steps > 0])

    def _recover_spread(self) -> None:
        """Fading alone would take hundreds of horizons to forget a value such as 1e90."""
        rows = self.recent[:, :-2]
        ranges = np.ptp(rows, axis=0)
        is_faulty = (self.moments.variance > (_FAULTY_SPREAD * ranges) ** 2) & (ranges > 0)
        self.moments.mean[is_faulty] = rows[:, is_faulty].mean(axis=0)
        self.moments.variance[is_faulty] = rows[:, is_faulty].var(axis=0)

    def _remember(self, due: Floats) -> None:
        rows, weights, times = due[:, :-2].copy(), due[self.n_lags :, -2], due[:, -1].copy()
        scaling, rhythm = self._scaling(), self._proven_rhythm()
        table = self._table(scaling, rhythm, self.n_patterns)
        luck = np.log(weights / (1 - self.rng.random(len(weights))))
        residuals = rows - rhythm.offsets(times) if rhythm else rows
        taken = offer(residuals, luck, table, scaling, self.keys, self._n_filled)
        for place in (taken >= 0).nonzero()[0].tolist():
            shingle = slice(taken[place], taken[place] + SHINGLE)
            self.shingles[place], self.shingle_times[place] = rows[shingle], times[shingle]
