"""A fitted Gaussian: the detector's answer."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from streamkit import Floats, InputError, Scorer
from streamkit.blocks.moments import Moments
from streamkit_plugins.gaussian import kernels

_LEAST_SHRINKAGE = 1e-10


def correlation_of(moments: Moments, scaling: Floats, n_rows: float) -> Floats:
    """The correlations, shrunk so that few rows or collinear features leave them invertible."""
    n_features = len(moments.mean)
    shrinkage = max((n_features / (n_features + n_rows)) ** 2, _LEAST_SHRINKAGE)
    correlation: Floats = moments.covariance * scaling[1]
    correlation *= (1 - shrinkage) * scaling[1, :, np.newaxis]
    np.fill_diagonal(correlation, 1.0)
    return correlation


class Density(Scorer):
    """A Gaussian. A row's score is its Mahalanobis distance from the mean.

    Attributes
    ----------
    correlation
        The matrix of correlations, or None if the features are taken to be independent.
    """

    def __init__(
        self,
        scaling: Floats,
        correlation: Floats | None,
        find_threshold: Callable[["Density"], float],
    ) -> None:
        self._scaling, self._width = scaling, scaling.shape[1]
        self._find_threshold = find_threshold
        self.correlation = correlation

    @property
    def mean(self) -> Floats:
        """The mean of each feature."""
        return np.array(self._scaling[0])

    @property
    def variance(self) -> Floats:
        """The variance of each feature; tiny, not 0, for a constant one."""
        return np.asarray(self._scaling[1] ** -2.0)

    @functools.cached_property
    def threshold(self) -> float:  # type: ignore[override]
        return self._find_threshold(self)

    @functools.cached_property
    def _cholesky(self) -> Floats:
        from scipy.linalg import lapack

        return np.asarray(lapack.dpotrf(np.asarray(self.correlation).T)[0])

    @functools.cached_property
    def _unit_frame(self) -> Floats:
        return np.array([[0.0], [1.0]]).repeat(self._width, axis=1)

    def _checked(self, X: Any) -> Floats:
        rows = np.require(X, np.float64, ("C", "W"))
        if rows.ndim != 2 or rows.shape[1] != self._width:
            raise InputError(f"X must have {self._width} columns; got {rows.shape}")
        return rows

    def _standardised(self, rows: Floats) -> Floats:
        standardised: Floats = (rows - self._scaling[0]) * self._scaling[1]
        return standardised

    def whitened(self, rows: Floats) -> Floats:
        """The rows in coordinates in which a row's score is its length."""
        standardised = self._standardised(rows)
        if self.correlation is None:
            return standardised
        from scipy.linalg import blas

        return np.asarray(blas.dtrsm(1.0, self._cholesky, standardised.T, trans_a=True).T)

    def independent(self, rows: Floats) -> tuple[Floats, Floats]:
        """The rows in coordinates that are not correlated, and their scaling there."""
        if self.correlation is None:
            return rows, self._scaling
        return self.whitened(rows), self._unit_frame

    def score(self, X: Floats) -> Floats:
        return kernels.score_rows(*self.independent(self._checked(X)))

    def history_of(self, rows: Floats) -> Floats:
        """The rows' scores, and below them their outlyingness."""
        history = np.empty((2, len(rows)))
        kernels.record(*self.independent(rows), history, 0)
        return history

    def score_row(self, row: Floats) -> float:
        if len(row) != self._width:
            return super().score_row(row)
        if self.correlation is None:
            return kernels.score_row(row, self._scaling)
        return kernels.score_row(self.whitened(row[np.newaxis])[0], self._unit_frame)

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

    @property
    def log_peak(self) -> float:
        """The natural logarithm of p(x) at the mean."""
        stretch = np.log(self._scaling[1] / math.sqrt(2 * math.pi)).sum()
        if self.correlation is not None:
            stretch -= np.log(self._cholesky.diagonal()).sum()
        return float(stretch)

    def log_density(self, X: Floats) -> Floats:
        """The natural logarithm of p(x) for each row."""
        return self.log_peak - self.score(X) ** 2 / 2
