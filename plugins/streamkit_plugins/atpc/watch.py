"""How each cluster fares between reviews: whether it gets rows, moves, spreads or meets another."""

import math
from typing import Annotated, NamedTuple

import numpy as np

from streamkit import Bools, FeatureMap, Floats, Ints, Range, Shape, Sizes, inlined, inner_kernel
from streamkit.blocks.micro import MicroClusters, absorb
from streamkit.blocks.nearest import squared_distance
from streamkit_plugins.atpc.cover import Cover

SILENT = 8.0
"""A cluster is silent once it is this many rows short of a quarter of its share."""

# In rows: the weight of the past in a cluster's latest centre and variance.
_INERTIA = 30.0

PerCluster = Shape("clusters")


class Watch(NamedTuple):
    """The clusters as they were `reviewed` and as they are `lately`, weighed in rows.

    `shifts` is how far their micro-clusters have followed, and `changes` how much they have moved
    and spread, in RMS radii. A cluster last had its share of the rows at the position `seen`, and
    has not been silent `since` a position.
    """

    reviewed: Annotated[MicroClusters, Sizes(slots="clusters")]
    lately: Annotated[MicroClusters, Sizes(slots="clusters")]
    shifts: Annotated[Floats, Shape("clusters", "features"), Range()]
    changes: Annotated[Floats, PerCluster, Range(0)]
    shares: Annotated[Floats, PerCluster, Range(0)]
    deficits: Annotated[Floats, PerCluster]
    seen: Annotated[Ints, PerCluster]
    since: Annotated[Ints, PerCluster]
    has_paused: Annotated[Bools, PerCluster]

    @classmethod
    def of(cls, cover: Cover, counts: Floats, n_rows: float, position: int) -> Watch:
        """New clusters, which have `counts` of the last `n_rows` rows."""
        (centers, weights, variances), k = cover.pooled(), len(counts)
        # A cluster of identical rows has not spread until that shows beside its vigilance.
        floors = np.bincount(cover.groups, cover.micro.weights * (cover.vigilance / 8) ** 2, k)
        reviewed = MicroClusters(centers, counts, np.maximum(variances, floors / weights) + 1e-300)
        lately = MicroClusters(*(part.copy() for part in reviewed))
        return cls(
            reviewed,
            lately,
            shifts=np.zeros(centers.shape),
            changes=np.zeros(k),
            shares=counts / max(n_rows, 1),
            deficits=np.zeros(k),
            seen=np.full(k, position),
            since=np.full(k, position),
            has_paused=np.zeros(k, np.bool_),
        )

    @property
    def is_silent(self) -> Bools:
        return self.deficits > SILENT

    @property
    def change(self) -> float:
        """How much the cluster of a usual row has moved and spread since the review."""
        return float(self.changes @ (self.shares * ~self.is_silent))

    def dead(self) -> Bools:
        """The silent clusters, if most rows now go to clusters that were active beside them.

        Other silent ones only pause. So nothing dies in a sorted file or in a flood, nor does a
        cluster that has returned before.
        """
        shares = self.shares * ~self.is_silent
        alongside = (self.since < self.seen[:, np.newaxis]) @ shares
        return np.asarray(self.is_silent & ~self.has_paused & (2 * alongside > shares.sum()))

    def take_over(self, old: Watch, predecessors: Ints, parents: Ints) -> None:
        """Go on from the old clusters that these continue, or split off from. -1 is none."""
        new = (predecessors >= 0).nonzero()[0]
        self.since[new], self.has_paused[new] = (
            old.since[predecessors[new]],
            old.has_paused[predecessors[new]],
        )
        new = np.append(old.is_silent, False)[parents].nonzero()[0]
        self.deficits[new], self.seen[new] = old.deficits[parents[new]], old.seen[parents[new]]
        self.shares[new] = np.maximum(
            self.shares[new], np.append(old.shares, 0.0)[predecessors[new]]
        )

    def remapped(self, mapping: FeatureMap) -> Watch:
        reviewed, lately = self.reviewed.remapped(mapping), self.lately.remapped(mapping)
        shifts = mapping.points(self.shifts) - mapping.offset
        return self._replace(reviewed=reviewed, lately=lately, shifts=shifts)


@inner_kernel
def are_close(clusters: MicroClusters, a: int, b: int, closeness: float) -> bool:
    """Whether two centres are within this share of the sum of the two RMS radii."""
    radii = math.sqrt(abs(clusters.variances[a])) + math.sqrt(abs(clusters.variances[b]))
    return squared_distance(clusters.centers, a, clusters.centers, b) < (closeness * radii) ** 2


@inlined
def surprise(watch: Watch, counts: Floats) -> float:
    """The share of a batch that went to other clusters than expected, beyond chance."""
    n_rows, active, excess = 0.0, 1e-100, 0.0
    for cluster in range(len(counts)):
        n_rows += counts[cluster]
        active += watch.shares[cluster] * (watch.deficits[cluster] <= SILENT)
    for cluster in range(len(counts)):
        expected = n_rows * watch.shares[cluster] * (watch.deficits[cluster] <= SILENT) / active
        excess += max(counts[cluster] - expected - 2 * math.sqrt(expected), 0.0)
    return excess / max(n_rows, 1.0)


@inlined
def is_silent_after(watch: Watch, cluster: int, count: float, n_rows: int, position: int) -> bool:
    """Note that a cluster got `count` of `n_rows` rows, and tell whether it is silent now."""
    before = watch.deficits[cluster]
    deficit = min(max(before + watch.shares[cluster] * n_rows / 4 - count, 0.0), 2 * SILENT)
    watch.deficits[cluster] = deficit
    if before > SILENT:
        watch.since[cluster] = position
        watch.has_paused[cluster] |= deficit <= SILENT
    if not deficit:
        watch.seen[cluster] = position
    return deficit > SILENT


@inlined
def follow(watch: Watch, cluster: int, batch: MicroClusters, change: float, steps: Floats) -> bool:
    """Note a cluster's new rows, and tell whether it has spread by more than chance.

    If it has moved by more than chance, `steps` gets the step that its micro-clusters should take.
    """
    reviewed, lately = watch.reviewed, watch.lately
    lately.weights[cluster] = min(lately.weights[cluster], _INERTIA)
    absorb(
        lately, cluster, batch.centers, cluster, batch.weights[cluster], batch.variances[cluster]
    )
    chance = change * (1 / lately.weights[cluster] + 1 / reviewed.weights[cluster])
    growth = math.log(max(lately.variances[cluster] / reviewed.variances[cluster], 1e-9))
    has_spread = growth > math.sqrt(2 * chance)
    # Rows with quite another spread are a burst in one part of the cluster, or a new one.
    if abs(growth) < 1:
        gap = squared_distance(lately.centers, cluster, reviewed.centers, cluster)
        drift = gap / reviewed.variances[cluster]
        watch.changes[cluster] = math.sqrt(drift) * (drift > chance) + abs(growth) * has_spread
        for j in range(steps.shape[1]):
            shift = (lately.centers[cluster, j] - reviewed.centers[cluster, j]) * (drift > chance)
            steps[cluster, j], watch.shifts[cluster, j] = shift - watch.shifts[cluster, j], shift
    return has_spread
