"""Running moments: the weighted mean and variance of each feature, and their covariance."""

from typing import Annotated, NamedTuple

import numpy as np

from streamkit.arrays import Floats
from streamkit.compiled import inner_kernel, kernel
from streamkit.state.feature_map import FeatureMap
from streamkit.state.form import Shape


class Moments(NamedTuple):
    """Moments that are updated in place, from Python or by `add_rows` inside a kernel.

    They are centred, so they stay exact far from the origin, and a constant feature has variance
    0 exactly. Variances are divided by the total weight, which is `weight[0]`. `covariance` is
    empty unless it was asked for.

    >>> moments = Moments.empty(n_features=1)
    >>> moments.add(np.array([[1e9], [1e9 + 2]]), np.ones(2))
    >>> moments.mean.tolist(), moments.variance.tolist()
    ([1000000001.0], [1.0])
    """

    weight: Annotated[Floats, Shape(1)]
    mean: Annotated[Floats, Shape("features")]
    variance: Annotated[Floats, Shape("features")]
    covariance: Annotated[Floats, Shape("side", "side")]

    @classmethod
    def empty(cls, n_features: int, covariance: bool = False) -> Moments:
        side = n_features if covariance else 0
        return cls(np.zeros(1), np.zeros(n_features), np.zeros(n_features), np.zeros((side, side)))

    def add(self, X: Floats, w: Floats, keep: float = 1.0) -> None:
        """Absorb weighted rows, after the past has faded to the share `keep` of its weight."""
        add_rows(self, X, w, keep)

    def merge(self, other: Moments) -> None:
        """Absorb the moments of other rows. This is exact."""
        _pool(self, other.weight[0], other.mean, other.variance, other.covariance)

    def remapped(self, mapping: FeatureMap) -> Moments:
        """The same moments in new coordinates. A new feature is taken to be uncorrelated."""
        covariance = self.covariance
        if covariance.size:
            covariance = covariance[np.ix_(mapping.source, mapping.source)]
            covariance *= np.outer(mapping.factor, mapping.factor)
            covariance += np.diag(mapping.added_variance)
        mean, variance = mapping.points(self.mean), mapping.variances(self.variance)
        return Moments(self.weight.copy(), mean, variance, covariance)


@kernel
def _pool(own: Moments, weight: float, mean: Floats, variance: Floats, covariance: Floats) -> None:
    if weight <= 0:
        return
    total = own.weight[0] + weight
    ours, theirs = own.weight[0] / total, weight / total
    for i in range(len(covariance)):
        pull = ours * theirs * (mean[i] - own.mean[i])
        for j in range(len(covariance)):
            within = ours * own.covariance[i, j] + theirs * covariance[i, j]
            own.covariance[i, j] = within + pull * (mean[j] - own.mean[j])
    for j in range(len(mean)):
        gap = mean[j] - own.mean[j]
        own.variance[j] = ours * (own.variance[j] + theirs * gap * gap) + theirs * variance[j]
        own.mean[j] = own.mean[j] + theirs * gap if ours > theirs else mean[j] - ours * gap
    own.weight[0] = total


@inner_kernel
def _fill_covariance(X: Floats, w: Floats, total: float, mean: Floats, covariance: Floats) -> None:
    for i in range(len(covariance)):
        for row in range(len(X)):
            pull = (X[row, i] - mean[i]) * (w[row] / total)
            for j in range(i + 1):
                covariance[i, j] += pull * (X[row, j] - mean[j])
        for j in range(i):
            covariance[j, i] = covariance[i, j]


@kernel
def add_rows(moments: Moments, X: Floats, w: Floats, keep: float) -> None:
    """`Moments.add`, for kernels."""
    moments.weight[0] *= keep
    total, heaviest = 0.0, 0
    for row in range(len(X)):
        total += w[row]
        heaviest = row if w[row] > w[heaviest] else heaviest
    if total <= 0:
        return
    n_features, side = X.shape[1], len(moments.covariance)
    mean, variance, covariance = np.zeros(n_features), np.zeros(n_features), np.zeros((side, side))
    # Sums around the heaviest row take one pass, and cancel by at most the number of rows.
    origin = X[heaviest]
    for row in range(len(X)):
        weight = w[row]
        for j in range(n_features):
            gap = X[row, j] - origin[j]
            mean[j] += weight * gap
            variance[j] += weight * gap * gap
    for j in range(n_features):
        shift = mean[j] / total
        mean[j], variance[j] = origin[j] + shift, max(variance[j] / total - shift * shift, 0.0)
    _fill_covariance(X, w, total, mean, covariance)
    _pool(moments, total, mean, variance, covariance)
