"""The distance from a shingle, a few consecutive rows, to the nearest remembered pattern."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamkit import Floats, InputError, SeriesScorer, inner_kernel, kernel
from streamkit_plugins.novelty.rhythm import Rhythm

Singles = NDArray[np.float32]

SHINGLE = 4

# Standardised values stop here, so that sums of them fit single precision.
_FARTHEST = 1e15
# A constant feature has this spread, as a share of its value and outright.
_ROUNDING, _SMALLEST_SPREAD = 1e-12, 1e-100


@inner_kernel
def _standardised(value: float, scaling: Floats, j: int) -> float:
    return float(min(max((value - scaling[0, j]) * scaling[1, j], -_FARTHEST), _FARTHEST))


@kernel
def scaling_of(mean: Floats, variance: Floats, n_rows: float) -> Floats:
    """Lines for each feature's mean, 1 / its spread, and the share that a new row would have."""
    scaling = np.empty((3, len(mean)))
    for j in range(len(mean)):
        spread = max(math.sqrt(variance[j]), _ROUNDING * abs(mean[j]), _SMALLEST_SPREAD)
        scaling[0, j], scaling[1, j], scaling[2, j] = mean[j], 1 / spread, 1 / (n_rows + 1)
    return scaling


@kernel
def by_feature(shingles: Floats, scaling: Floats) -> Singles:
    """Standardised, with the patterns along the last axis, so that they lie across SIMD lanes."""
    table = np.empty((SHINGLE, shingles.shape[2], len(shingles)), np.float32)
    for pattern in range(len(shingles)):
        for lag in range(SHINGLE):
            for j in range(shingles.shape[2]):
                table[lag, j, pattern] = _standardised(shingles[pattern, lag, j], scaling, j)
    return table


@inner_kernel
def _weight(X: Floats, first: int, scaling: Floats, j: int) -> float:
    """The spread counts the shingle's own farthest value in, so no feature scores without bound."""
    farthest = 0.0
    for lag in range(SHINGLE):
        farthest = max(farthest, _standardised(X[first + lag, j], scaling, j) ** 2)
    return 1 / math.sqrt(1 + scaling[2, j] * farthest)


@inner_kernel
def _nearest(X: Floats, first: int, table: Singles, scaling: Floats, sums: Singles) -> int:
    """The pattern nearest to the shingle that starts at row `first`. `sums` gets all distances."""
    for pattern in range(len(sums)):
        sums[pattern] = 0.0
    for j in range(X.shape[1]):
        weight = np.float32(_weight(X, first, scaling, j))
        a, b = (
            np.float32(_standardised(X[first, j], scaling, j)),
            np.float32(_standardised(X[first + 1, j], scaling, j)),
        )
        c, d = (
            np.float32(_standardised(X[first + 2, j], scaling, j)),
            np.float32(_standardised(X[first + 3, j], scaling, j)),
        )
        p, q, r, s = table[0, j], table[1, j], table[2, j], table[3, j]
        for i in range(len(sums)):
            sums[i] += weight * (abs(p[i] - a) + abs(q[i] - b) + abs(r[i] - c) + abs(s[i] - d))
    best, least = 0, sums[0]
    for pattern in range(len(sums)):
        if sums[pattern] < least:
            best, least = pattern, sums[pattern]
    return best


@kernel
def last_distance(X: Floats, table: Singles, scaling: Floats) -> float:
    sums = np.empty(table.shape[2], np.float32)
    return float(sums[_nearest(X, len(X) - SHINGLE, table, scaling, sums)])


@kernel
def distances(X: Floats, table: Singles, scaling: Floats) -> Floats:
    """For each shingle of X, the L1 distance to the nearest pattern."""
    found = np.empty(len(X) - SHINGLE + 1)
    for first in range(len(found)):
        found[first] = last_distance(X[first : first + SHINGLE], table, scaling)
    return found


@kernel
def explain(X: Floats, table: Singles, scaling: Floats) -> Floats:
    """For each shingle, each feature's part of that distance, and the pattern's last row."""
    found = np.zeros((2, len(X) - SHINGLE + 1, X.shape[1]))
    sums = np.empty(table.shape[2], np.float32)
    for first in range(found.shape[1]):
        best = _nearest(X, first, table, scaling, sums)
        for j in range(X.shape[1]):
            for lag in range(SHINGLE):
                gap = abs(table[lag, j, best] - _standardised(X[first + lag, j], scaling, j))
                found[0, first, j] += gap * _weight(X, first, scaling, j)
            found[1, first, j] = scaling[0, j] + table[SHINGLE - 1, j, best] / scaling[1, j]
    return found


@kernel
def offer(
    X: Floats, luck: Floats, table: Singles, scaling: Floats, keys: Floats, n_filled: int
) -> Any:
    """Offer each shingle of X to the memory. Returns for each place the shingle it took, or -1.

    This is weighted reservoir sampling (Efraimidis and Spirakis, 2006) in logarithms: the largest
    keys stay, and a shingle weighs its squared distance from those that are there.
    """
    taken, sums = np.full(len(keys), -1), np.empty(len(keys), np.float32)
    for first in range(len(luck)):
        distance, place = 1.0, n_filled
        if n_filled:
            distance = sums[_nearest(X, first, table, scaling, sums[:n_filled])]
        key = math.log(float(distance) ** 2 + 1e-30) + luck[first]
        if n_filled == len(keys):
            place = 0
            for other in range(len(keys)):
                place = other if keys[other] < keys[place] else place
        if key > keys[place]:
            n_filled, keys[place], taken[place] = max(n_filled, place + 1), key, first
            for lag in range(SHINGLE):
                for j in range(X.shape[1]):
                    table[lag, j, place] = _standardised(X[first + lag, j], scaling, j)
    return taken


class Patterns(SeriesScorer):
    """Novelty's answer: the remembered patterns, less what the clock explains of them."""

    def __init__(self, table: Singles, scaling: Floats, rhythm: Rhythm | None) -> None:
        self._table, self._scaling, self._rhythm = table, scaling, rhythm
        self._shingle_shape = table.shape[:2]

    def _residuals(self, X: Floats, t: Floats) -> Floats:
        if X.ndim != 2 or X.shape[1] != self._table.shape[1] or not SHINGLE <= len(X) == len(t):
            raise InputError(
                f"X must have {self._table.shape[1]} columns and at least {SHINGLE} rows, "
                "and t a time for each"
            )
        return X if self._rhythm is None else X - self._rhythm.offsets(t)

    def score(self, X: Floats, t: Floats) -> Floats:  # type: ignore[override]
        return distances(self._residuals(X, t), self._table, self._scaling)

    def score_last(self, X: Floats, t: Floats) -> float:
        is_plain = self._rhythm is None and X.shape == self._shingle_shape
        return last_distance(X if is_plain else self._residuals(X, t), self._table, self._scaling)

    def contributions(self, X: Floats, t: Floats) -> Floats:  # type: ignore[override]
        return np.asarray(explain(self._residuals(X, t), self._table, self._scaling)[0])

    def expected(self, X: Floats, t: Floats) -> Floats:  # type: ignore[override]
        residuals = self._residuals(X, t)
        nearest = explain(residuals, self._table, self._scaling)[1]
        return np.asarray(nearest + (X - residuals)[SHINGLE - 1 :])
