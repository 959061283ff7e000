"""The final step of CluStream and ClusTree: weighted k-means++ over the micro-clusters."""

import numpy as np

from streamkit import Floats, Ints, kernel
from streamkit.blocks.identity import pair_up
from streamkit.blocks.kmeans import MAX_ITERATIONS, refine, seed_from_draws
from streamkit.blocks.micro import MicroClusters
from streamkit.blocks.nearest import squared_distance
from streamkit.blocks.pooling import pool
from streamkit.blocks.remote import remote

_REMOTE_SHARE = 0.005
# A fresh solution replaces the present one only if it costs less than this share of it.
_CLEAR_GAIN = 0.99
_CLIP_ROUNDS = 4


@kernel
def _clip_variances(micro: MicroClusters, labels: Ints, reach: float, found: MicroClusters) -> None:
    """Measure each cluster's variance on the micro-clusters within `reach` of its RMS radii.

    k-means puts all noise in some cluster, and in many dimensions that would make each sphere
    cover the others. The search starts from the geometric mean, which noise hardly moves,
    and widens towards the whole variance while it holds no more than half of the weight.
    """
    weights, n_clusters = micro.weights, len(found.weights)
    spreads, clipped = np.empty(len(labels)), np.zeros(n_clusters)
    for slot, cluster in enumerate(labels):
        gap = squared_distance(micro.centers, slot, found.centers, cluster)
        spreads[slot] = gap + micro.variances[slot]
        if weights[slot]:
            clipped[cluster] += weights[slot] / found.weights[cluster] * np.log(spreads[slot])
    for cluster in range(n_clusters):
        clipped[cluster] = np.exp(clipped[cluster])
    for rounds_left in range(_CLIP_ROUNDS - 1, -1, -1):
        sums, held = np.zeros(n_clusters), np.zeros(n_clusters)
        for slot, cluster in enumerate(labels):
            if spreads[slot] <= reach**2 * clipped[cluster]:
                sums[cluster] += weights[slot] * spreads[slot]
                held[cluster] += weights[slot]
        for cluster in range(n_clusters):
            if held[cluster] > found.weights[cluster] / 2:
                clipped[cluster] = sums[cluster] / held[cluster]
            else:
                clipped[cluster] += (found.variances[cluster] - clipped[cluster]) / 4**rounds_left
    for cluster in range(n_clusters):
        found.variances[cluster] = clipped[cluster]


@kernel
def regroup(
    micro: MicroClusters, earlier: MicroClusters, draws: Floats, reach: float, found: MicroClusters
) -> Ints:
    """Refine the earlier clusters, try one fresh run, and sum the better into `found`.

    Returns the earlier cluster that each continues, or -1: one must have the other's centre
    within `reach` RMS radii. Remote micro-clusters lose their weight.
    """
    centers, weights, _ = micro
    for slot, is_remote in enumerate(remote(centers, weights, _REMOTE_SHARE)):
        weights[slot] *= not is_remote
    best = refine(centers, weights, seed_from_draws(centers, weights, draws), MAX_ITERATIONS)
    if len(earlier.weights):
        present = refine(centers, weights, earlier.centers, MAX_ITERATIONS)
        best = best if best.cost < _CLEAR_GAIN * present.cost else present
    pool(micro, best.labels, found)
    _clip_variances(micro, best.labels, reach, found)
    gaps = np.empty((len(found.weights), len(earlier.weights)))
    for new in range(len(found.weights)):
        for old in range(len(earlier.weights)):
            gap = squared_distance(found.centers, new, earlier.centers, old)
            close = gap <= reach**2 * max(found.variances[new], earlier.variances[old])
            gaps[new, old] = gap if close and found.weights[new] else np.inf
    return pair_up(gaps)
