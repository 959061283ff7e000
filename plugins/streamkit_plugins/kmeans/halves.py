"""Clusters kept as two halves each, so that the gain from splitting one is always known.

The cluster in slot c has the halves 2c and 2c + 1, and a slot with no weight is free. `fed_at`
holds for each half the stream position of its latest row.
"""

import numpy as np

from streamkit import Floats, Ints, inlined, inner_kernel, kernel
from streamkit.blocks.kmeans import refine
from streamkit.blocks.micro import MicroClusters, absorb
from streamkit.blocks.nearest import nearest_centers, squared_distance

# A half is negligible below these shares of its sibling's weight and sum of squares.
_NEGLIGIBLE_WEIGHT, _NEGLIGIBLE_GAIN = 0.25, 0.05
# A cluster has moved if this many parts of a batch pull it one way, by this many times what chance
# would. Single rows would mistake a spell of similar ones, as in the weather, for a move.
_PARTS, _MOVED = 16, 4.0
# A cluster may hide two if it weighs this many times the average. It takes some rows to tell,
# and new halves must bring their cost down to this share.
_HEAVY, _LEAST_ROWS, _CLEARLY_BETTER = 1.5, 30, 0.9


@inner_kernel
def joining_cost(weight: float, other_weight: float, gap: float) -> float:
    """What joining two groups adds to the sum of squared distances (Ward's cost)."""
    return gap * (weight * other_weight / (weight + other_weight)) if weight * other_weight else 0.0


@inner_kernel
def split_gain(halves: MicroClusters, slot: int) -> float:
    """What a centre for each half of a cluster would save."""
    gap = squared_distance(halves.centers, 2 * slot, halves.centers, 2 * slot + 1)
    return joining_cost(halves.weights[2 * slot], halves.weights[2 * slot + 1], gap)


@kernel
def pour(halves: MicroClusters, fed_at: Ints, source: int, target: int) -> None:
    """Empty one half into another."""
    if halves.weights[source] > 0:
        weight, variance = halves.weights[source], halves.variances[source]
        absorb(halves, target, halves.centers, source, weight, variance)
        fed_at[target] = max(fed_at[target], fed_at[source])
    halves.weights[source], fed_at[source] = 0.0, 0


@kernel
def wholes(halves: MicroClusters, slots: Ints) -> MicroClusters:
    """The clusters in some slots."""
    count, n_features = len(slots), halves.centers.shape[1]
    clusters = MicroClusters(np.zeros((count, n_features)), np.zeros(count), np.zeros(count))
    for index in range(2 * count):
        half = 2 * slots[index // 2] + index % 2
        if halves.weights[half] > 0:
            weight, variance = halves.weights[half], halves.variances[half]
            absorb(clusters, index // 2, halves.centers, half, weight, variance)
    return clusters


@kernel
def share_out(
    halves: MicroClusters, fed_at: Ints, groups: MicroClusters, slots: Ints, times: Ints
) -> None:
    """Add each group to the nearer half of its cluster, or, if that costs more, join the halves."""
    points, weights = groups.centers, groups.weights
    gains = np.zeros(len(fed_at) // 2)  # Brought up to date only when it matters.
    for point in range(len(points)):
        slot, weight = slots[point], weights[point]
        if weight == 0:
            continue
        first = squared_distance(points, point, halves.centers, 2 * slot)
        second = squared_distance(points, point, halves.centers, 2 * slot + 1)
        half, gap = 2 * slot + (second < first), min(first, second)
        if weight * gap > gains[slot]:
            gains[slot] = split_gain(halves, slot)
            if joining_cost(weight, halves.weights[half], gap) > gains[slot]:
                pour(halves, fed_at, half, half ^ 1)
        absorb(halves, half, points, point, weight, groups.variances[point])
        fed_at[half] = max(fed_at[half], times[point])


@kernel
def prune(halves: MicroClusters, fed_at: Ints, now: int, patience: float, pause: int) -> None:
    """Tidy the halves that had no row for `pause`.

    A negligible one is joined to its sibling, and a stale one is dropped.
    """
    weights, total = halves.weights, 0.0
    for half in range(len(weights)):
        total += weights[half]
    for half in range(len(weights)):
        sibling, idle = half ^ 1, now - fed_at[half]
        if weights[half] > 0 and idle > pause:
            squares = weights[sibling] * halves.variances[sibling]
            light = weights[half] < _NEGLIGIBLE_WEIGHT * weights[sibling]
            if light and split_gain(halves, half // 2) < _NEGLIGIBLE_GAIN * squares:
                pour(halves, fed_at, half, sibling)
            elif idle > patience * (weights[half] / total):
                weights[half], fed_at[half] = 0.0, 0


@inlined
def follow(
    halves: MicroClusters, slots: Ints, centers: Floats, X: Floats, w: Floats, nearest: Ints
) -> None:
    """Carry the past of each cluster to the mean of its new rows, less what chance explains."""
    pulls, part_pulls = np.zeros(centers.shape), np.zeros(centers.shape)
    held, chance = np.zeros(len(slots)), np.zeros(len(slots))
    for part in range(_PARTS):
        for row in range(part * len(X) // _PARTS, (part + 1) * len(X) // _PARTS):
            cluster, weight = nearest[row], w[row]
            held[cluster] += weight
            for j in range(X.shape[1]):
                part_pulls[cluster, j] += weight * (X[row, j] - centers[cluster, j])
        for cluster in range(len(slots)):
            square = 0.0
            for j in range(X.shape[1]):
                square += part_pulls[cluster, j] ** 2
                pulls[cluster, j] += part_pulls[cluster, j]
                part_pulls[cluster, j] = 0.0
            chance[cluster] += square
    for cluster in range(len(slots)):
        square = 0.0
        for j in range(X.shape[1]):
            square += pulls[cluster, j] ** 2
        if square > _MOVED * chance[cluster]:
            trust = 1 - _MOVED * chance[cluster] / square
            for half in range(2 * slots[cluster], 2 * slots[cluster] + 2):
                for j in range(X.shape[1]):
                    halves.centers[half, j] += trust * pulls[cluster, j] / held[cluster]


@kernel
def advance(
    halves: MicroClusters,
    fed_at: Ints,
    slots: Ints,
    X: Floats,
    w: Floats,
    now: int,
    limit: float,
    follows: bool,
) -> tuple[bool, Ints, Floats]:
    """Learn a batch, unless its rows cost over `limit` times as much as those before.

    Returns whether it did, and each row's nearest cluster with its squared distance.
    """
    clusters = wholes(halves, slots)
    nearest, gaps = nearest_centers(X, clusters.centers)
    targets, cost, weight, past_cost, past_weight = np.empty(len(X), np.int64), 0.0, 0.0, 0.0, 0.0
    for row in range(len(X)):
        targets[row], cost, weight = slots[nearest[row]], cost + w[row] * gaps[row], weight + w[row]
    for cluster in range(len(slots)):
        past_cost += clusters.weights[cluster] * clusters.variances[cluster]
        past_weight += clusters.weights[cluster]
    if cost / weight > limit * (past_cost / past_weight):
        return False, nearest, gaps
    if follows:
        follow(halves, slots, clusters.centers, X, w, nearest)
    share_out(halves, fed_at, MicroClusters(X, w, np.zeros(len(X))), targets, np.full(len(X), now))
    return True, nearest, gaps


def may_hide_two(halves: MicroClusters, slots: Ints) -> int | None:
    """The heaviest cluster's slot, if it is heavy and nearly all of it lies in one half.

    Scattered noise can hold one half for ever, and two clusters in the other then go unseen.
    """
    weights = halves.weights.tolist()
    slot = weights.index(heavier := max(weights)) // 2
    lighter = min(weights[2 * slot : 2 * slot + 2])
    is_heavy = heavier * len(slots) > _HEAVY * sum(weights)
    return slot if is_heavy and lighter < _NEGLIGIBLE_WEIGHT * heavier else None


def halve_anew(
    halves: MicroClusters, fed_at: Ints, slot: int, rows: Floats, weights: Floats
) -> None:
    """Cut a cluster as its latest rows suggest, if that fits them better. Its whole is kept."""
    if len(rows) < _LEAST_ROWS:
        return
    own = slice(2 * slot, 2 * slot + 2)
    # k-means++ would start on the noise again.
    fresh = refine(rows, weights, rows[:2], 3)
    present = refine(rows, weights, halves.centers[own], 1)
    if fresh.cost < _CLEARLY_BETTER * present.cost and fresh.weights.all():
        center, weight, (variance,) = wholes(halves, np.array([slot]))
        shares = fresh.weights / fresh.weights.sum()
        offsets = fresh.centers - shares @ fresh.centers
        if (within := variance - shares @ (offsets**2).sum(axis=1)) > 0:
            halves.centers[own], halves.weights[own] = center + offsets, weight * shares
            halves.variances[own], fed_at[own] = within, fed_at[own].max()
