"""The clusters that ATPC follows from one batch to the next."""

import math
from typing import NamedTuple

import numpy as np

from streamkit import Floats, Ints, inner_kernel, kernel
from streamkit.blocks.micro import MicroClusters, absorb
from streamkit.blocks.nearest import squared_distance

STRAY = -1
"""The owner of a micro-cluster that lies in no cluster."""

PROVING_ROWS = 3_000
"""A cluster that has lived this long is trusted more than a young one."""

# Centres closer than this many RMS radii are one cluster, whatever the density between them.
_CLOSEST = 0.7
# With this many features that is 4.2 standard deviations, about where a valley appears.
_FEATURES_ALONG_A_GAP = 36
_LEAST_GROWTH = 0.05
# A new cluster reaches this many times as far as its farthest row.
_FIRST_RADIUS = 1.3
# The widest clusters are those that hold this share of the weight. Detail is finer than this many
# of their RMS radii, and than this share of the spacing of this many points.
_WIDEST_SHARE = 0.02
_WIDEST_RADII = 1.5
_SPACING_SHARE, _DENSEST_PACKING = 0.7, 1_000


class Clusters(NamedTuple):
    """One entry for each cluster. `born` and `last_seen` are positions in the stream.

    The `reviewed` values are those that the last review left.
    """

    centers: Floats
    radii: Floats
    variances: Floats
    weights: Floats
    reviewed_variances: Floats
    reviewed_weights: Floats
    ids: Ints
    born: Ints
    last_seen: Ints

    @classmethod
    def empty(cls, n_features: int) -> "Clusters":
        floats, ints = np.empty((5, 0)), np.empty((3, 0), dtype=np.int64)
        return cls(np.empty((0, n_features)), *floats, *ints)

    @classmethod
    def of_rows(cls, rows: Floats, weights: Floats, position: int) -> "Clusters":
        """One cluster, as yet with no id, that just holds these rows."""
        center, variance, weight, farthest = summarise(rows, weights)
        floats = np.array([_FIRST_RADIUS * farthest, variance, weight, 0.0, weight])
        return cls(center, *floats[:, None], *np.array([-1, position, position])[:, None])

    def without(self, indices: int | Ints) -> "Clusters":
        kept = np.ones(len(self.ids), dtype=np.bool_)
        kept[indices] = False
        return Clusters._make([field[kept] for field in self])

    def joined(self, other: "Clusters") -> "Clusters":
        return Clusters._make(map(np.concatenate, zip(self, other, strict=True)))


@kernel
def summarise(rows: Floats, weights: Floats) -> tuple[Floats, float, float, float]:
    """The centre as one row, the variance, the weight, and the distance to the farthest row."""
    whole = MicroClusters(np.zeros((1, rows.shape[1])), np.zeros(1), np.zeros(1))
    for row in range(len(rows)):
        if weights[row] > 0:
            absorb(whole, 0, rows, row, weights[row], 0.0)
    farthest = 0.0
    for row in range(len(rows)):
        farthest = max(farthest, squared_distance(rows, row, whole.centers, 0))
    return whole.centers, whole.variances[0], whole.weights[0], math.sqrt(farthest)


@inner_kernel
def _telling(gap: float, n_features: int) -> float:
    """A gap as it compares with RMS radii, which many features widen without filling the gap."""
    return gap * math.sqrt(max(n_features / _FEATURES_ALONG_A_GAP, 1.0))


@inner_kernel
def too_close(
    gap: float, n_features: int, variance: float, other_variance: float, resolution: float
) -> bool:
    """Whether two groups whose centres are `gap` apart can only be one cluster."""
    least = max(_CLOSEST * math.sqrt(min(variance, other_variance)), resolution)
    return _telling(gap, n_features) <= least


@inner_kernel
def gap_between(clusters: Clusters, a: int, b: int) -> float:
    return math.sqrt(squared_distance(clusters.centers, a, clusters.centers, b))


@inner_kernel
def close_pair(clusters: Clusters, resolution: float) -> tuple[int, int]:
    """Two clusters that are too close to be two, or -1 twice."""
    variances, n_features = clusters.variances, clusters.centers.shape[1]
    for b in range(len(variances)):
        for a in range(b):
            if too_close(
                gap_between(clusters, a, b), n_features, variances[a], variances[b], resolution
            ):
                return a, b
    return -1, -1


@inner_kernel
def separation(gap: float, n_features: int, variance: float, other_variance: float) -> float:
    """The distance between two centres over the sum of the two RMS radii."""
    return _telling(gap, n_features) / (math.sqrt(variance) + math.sqrt(other_variance))


@inner_kernel
def has_spread(clusters: Clusters, cluster: int, resolution: float, row_weight: float) -> bool:
    """Whether a cluster has widened by more than chance since it was last tested for a split."""
    chance = max(2.5 * math.sqrt(row_weight / clusters.weights[cluster]), _LEAST_GROWTH)
    expected = (1 + chance) * clusters.reviewed_variances[cluster] + (resolution / 10) ** 2
    return bool(clusters.variances[cluster] > expected)


@kernel
def mark_reviewed(clusters: Clusters, resolution: float, row_weight: float) -> None:
    for cluster in range(len(clusters.ids)):
        clusters.reviewed_weights[cluster] = clusters.weights[cluster]
        # Downwards only part of the way, or a chance low would make the usual spread an alarm.
        variance, reviewed = clusters.variances[cluster], clusters.reviewed_variances[cluster]
        if has_spread(clusters, cluster, resolution, row_weight):
            clusters.reviewed_variances[cluster] = variance
        elif variance < reviewed:
            clusters.reviewed_variances[cluster] += (variance - reviewed) / 4


@kernel
def pool_pair(clusters: Clusters, heir: int, other: int) -> None:
    """Make one cluster stand for two, with a sphere that holds both of theirs."""
    centers, weights, radii = clusters.centers, clusters.weights, clusters.radii
    gap = gap_between(clusters, heir, other)
    share = weights[other] / (weights[heir] + weights[other]) if weights[other] else 0.0
    radii[heir] = max(radii[heir] + share * gap, radii[other] + (1 - share) * gap)
    clusters.last_seen[heir] = max(clusters.last_seen[heir], clusters.last_seen[other])
    if weights[other]:
        pooled = MicroClusters(centers, weights, clusters.variances)
        absorb(pooled, heir, centers, other, weights[other], clusters.variances[other])


@kernel
def finest_detail(clusters: Clusters, born_before: int) -> float:
    """The distance below which structure is detail within a cluster, and not clusters of its own.

    It follows the widest of the old clusters. Where few dimensions leave little room, it stays
    below the spacing of a thousand points that fill the data's extent.
    """
    variances, weights = clusters.variances, clusters.weights
    _, between, total, _ = summarise(clusters.centers, weights)
    widest, within = 0.0, 0.0
    for cluster in range(len(weights)):
        variance, as_wide = variances[cluster], 0.0
        within += variance * weights[cluster] / total if total else 0.0
        for other in range(len(weights)):
            is_old = clusters.born[other] < born_before
            as_wide += weights[other] * (is_old and variances[other] >= variance)
        if as_wide > _WIDEST_SHARE * total:
            widest = max(widest, variance)
    extent = math.sqrt(between + within)
    spacing = extent * _DENSEST_PACKING ** (-1 / clusters.centers.shape[1])
    return min(_WIDEST_RADII * math.sqrt(widest), _SPACING_SHARE * spacing)
