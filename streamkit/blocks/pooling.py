"""Sets of micro-clusters: picking some, putting sets together, and summing groups."""

import numpy as np

from streamkit.arrays import Ints
from streamkit.blocks.micro import MicroClusters, absorb
from streamkit.compiled import kernel


def selected(micro: MicroClusters, slots: Ints) -> MicroClusters:
    """A copy of the given slots, in that order."""
    centers, weights, variances = micro
    return MicroClusters(centers.take(slots, axis=0), weights[slots], variances[slots])


def joined(first: MicroClusters, second: MicroClusters) -> MicroClusters:
    """The slots of one set, followed by those of the other."""
    return MicroClusters(*map(np.concatenate, zip(first, second, strict=True)))


@kernel
def pool(micro: MicroClusters, groups: Ints, sums: MicroClusters) -> None:
    """Add each micro-cluster to the slot of `sums` that `groups` gives for it."""
    for slot in range(len(groups)):
        weight, variance = micro.weights[slot], micro.variances[slot]
        if weight > 0:
            absorb(sums, groups[slot], micro.centers, slot, weight, variance)


def pooled(micro: MicroClusters, groups: Ints, n_groups: int) -> MicroClusters:
    """The sum of the micro-clusters in each of the groups 0 to `n_groups` - 1."""
    sums = MicroClusters.empty(n_groups, micro.centers.shape[1])
    pool(micro, groups, sums)
    return sums
