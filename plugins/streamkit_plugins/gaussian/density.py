"""A fitted Gaussian: the detector's answer."""

import functools
import math
from typing import Any

import numpy as np
lazy from scipy.linalg import lapack

from streamkit import Floats, InputError, Scorer
from streamkit.blocks.moments import Moments
from streamkit_plugins.gaussian import kernels

_LEAST_SHRINKAGE = 1e-10
# A robust model's scores grow by ten for each factor of ten beyond this distance.
_KNEE = 100.0
# The features that add at least this share of what the foremost adds are to blame.
_BLAMED = 0.25


def correlation_of(moments: Moments, scaling: Floats, n_rows: float) -> Floats:
    """The correlations, shrunk so that few rows or collinear features leave them invertible."""
    n_features = len(moments.mean)
    shrinkage = max((n_features / (n_features + n_rows)) ** 2, _LEAST_SHRINKAGE)
    correlation: Floats = moments.covariance * scaling[1]
    correlation *= (1 - shrinkage) * scaling[1, :, np.newaxis]
    correlation.flat[:: n_features + 1] = 1.0
    return correlation


class Density(Scorer):
    """A Gaussian. A row's score is its Mahalanobis distance from the mean.

    Attributes
    ----------
    correlation
        The matrix of correlations, or None if the features are taken to be independent.
    """

    def __init__(self, scaling: Floats, correlation: Floats | None, is_compressed: bool) -> None:
        self._scaling, self._width, self.correlation = scaling, scaling.shape[1], correlation
        self._knee = _KNEE if is_compressed else math.inf
        self._whitener: Floats = np.empty((0, 0))
        if correlation is not None:
            self._whitener = lapack.dtrtri(lapack.dpotrf(correlation.T)[0], overwrite_c=True)[0].T

    @property
    def mean(self) -> Floats:
        """The mean of each feature."""
        return np.array(self._scaling[0])

    @property
    def variance(self) -> Floats:
        """The variance of each feature; tiny, not 0, for a constant one."""
        return np.asarray(self._scaling[1] ** -2.0)

    def _checked(self, X: Any) -> Floats:
        rows = np.require(X, np.float64, ("C", "W"))
        if rows.ndim != 2 or rows.shape[1] != self._width:
            raise InputError(f"X must have {self._width} columns; got {rows.shape}")
        return rows

    def _standardised(self, rows: Floats) -> Floats:
        standardised: Floats = (rows - self._scaling[0]) * self._scaling[1]
        return standardised

    def whitened(self, rows: Floats) -> Floats:
        """The rows in coordinates in which a row's distance is its length."""
        return kernels.whitened(rows, self._scaling, self._whitener)

    def distances(self, X: Floats) -> Floats:
        """The Mahalanobis distance of each row."""
        return np.asarray(kernels.sums_of_powers(self.whitened(self._checked(X)))[0])

    def scores_at(self, distances: Any) -> Any:
        """The score for a distance. That of a constant feature's first move is beyond all plots."""
        if np.max(distances, initial=0) <= self._knee:
            return distances
        excess = np.log10(np.maximum(distances / self._knee, 1))
        return np.minimum(distances, self._knee) + 10 * excess

    def score(self, X: Floats) -> Floats:
        return np.asarray(self.scores_at(self.distances(X)))

    def score_row(self, row: Floats) -> float:
        if len(row) != self._width:
            return super().score_row(row)
        distance = kernels.distance(row, self._scaling, self._whitener)
        return distance if distance <= self._knee else float(self.scores_at(distance))

    @functools.cached_property
    def _symmetric_whitener(self) -> Floats:
        """Of all ways to decorrelate, this leaves each coordinate closest to its own feature."""
        values, vectors = np.linalg.eigh(np.asarray(self.correlation))
        return np.asarray(vectors / np.sqrt(values) @ vectors.T)

    def contributions(self, X: Floats) -> Floats:
        """Each row's score, divided among the features by their squared deviations."""
        deviations = self._standardised(self._checked(X))
        if self.correlation is not None:
            deviations = deviations @ self._symmetric_whitener
        # Scaled first, because the squares of huge deviations would overflow.
        largest = np.abs(deviations).max(axis=1, keepdims=True)
        squares = (deviations / np.where(largest > 0, largest, 1.0)) ** 2
        shares = squares / np.maximum(squares.sum(axis=1, keepdims=True), 1.0)
        return np.asarray(shares * self.score(X)[:, np.newaxis])

    def expected(self, X: Floats) -> Floats:
        """The mean, or with correlations what the features that are not to blame would suggest."""
        expected = np.zeros(self._checked(X).shape)
        if self.correlation is not None:
            rows = zip(expected, self._standardised(X), self.contributions(X), strict=True)
            for wanted, z, parts in rows:
                sound = parts < _BLAMED * parts.max()
                among_sound = self.correlation[np.ix_(sound, sound)]
                wanted[:] = self.correlation[:, sound] @ np.linalg.solve(among_sound, z[sound])
        return np.asarray(self._scaling[0] + expected / self._scaling[1])

    @property
    def log_peak(self) -> float:
        """The natural logarithm of p(x) at the mean."""
        stretch = np.log(self._scaling[1] / math.sqrt(2 * math.pi)).sum()
        return float(stretch + np.log(self._whitener.diagonal()).sum())

    def log_density(self, X: Floats) -> Floats:
        """The natural logarithm of p(x) for each row."""
        return self.log_peak - self.distances(X) ** 2 / 2
