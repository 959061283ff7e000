"""Moving centres to where they are needed: split one cluster, and join the two cheapest.

Each slot has a discount factor on its weight, which is below 1 for a cluster that is absent.
"""

import numpy as np

from streamkit import Bools, Floats, Ints, inner_kernel, kernel
from streamkit.blocks.micro import MicroClusters
from streamkit.blocks.nearest import squared_distance
from streamkit_plugins.kmeans.halves import joining_cost, pour, share_out, split_gain, wholes


@inner_kernel
def _price(
    groups: MicroClusters,
    group: int,
    discount: float,
    clusters: MicroClusters,
    discounts: Floats,
    slot: int,
) -> float:
    """What it costs to join a half or a cluster with the cluster in `slot`."""
    weight, other = groups.weights[group], clusters.weights[slot]
    if weight == 0 or other == 0:
        return np.inf
    gap = squared_distance(groups.centers, group, clusters.centers, slot)
    return joining_cost(weight * discount, other * discounts[slot], gap)


@inner_kernel
def _renew_prices(clusters: MicroClusters, discounts: Floats, stale: Bools, prices: Floats) -> None:
    """Price each pair of clusters of which one is `stale`, and clear that."""
    for a in range(len(discounts)):
        for b in range(len(discounts) if stale[a] else 0):
            if b > a or (b < a and not stale[b]):
                prices[max(a, b), min(a, b)] = _price(
                    clusters, a, discounts[a], clusters, discounts, b
                )
    for slot in range(len(discounts)):
        stale[slot] = False


@inner_kernel
def _cheapest_pair(prices: Floats, spared: int) -> tuple[int, int, float]:
    first, second, least = -1, -1, np.inf
    for a in range(len(prices)):
        for b in range(a):
            if prices[a, b] < least and a != spared and b != spared:
                first, second, least = a, b, prices[a, b]
    return first, second, least


@inner_kernel
def _cheapest_for_a_half(
    halves: MicroClusters, split: int, clusters: MicroClusters, discounts: Floats
) -> float:
    """The least price of joining another cluster with a half of the one in the slot `split`."""
    least = np.inf
    for half in range(2 * split, 2 * split + 2):
        for slot in range(len(discounts)):
            if slot != split:
                least = min(
                    least, _price(halves, half, discounts[split], clusters, discounts, slot)
                )
    return least


@inner_kernel
def _survey(halves: MicroClusters, discounts: Floats) -> tuple[int, int, int, float]:
    """The number of clusters, the first free slot, the slot best split, and what that gains."""
    count, free, split, gain = 0, 0, -1, 0.0
    for slot in range(len(discounts) - 1, -1, -1):
        saving = split_gain(halves, slot) * discounts[slot]
        if saving > gain:
            split, gain = slot, saving
        if halves.weights[2 * slot] + halves.weights[2 * slot + 1] > 0:
            count += 1
        else:
            free = slot
    return count, free, split, gain


@kernel
def _join(
    halves: MicroClusters, fed_at: Ints, origins: Ints, discounts: Floats, a: int, b: int
) -> None:
    """Make one cluster of two. If their discounts differ, the one with the lower is forgotten."""
    weights = halves.weights
    a_stays = weights[2 * a] + weights[2 * a + 1] > weights[2 * b] + weights[2 * b + 1]
    if discounts[a] != discounts[b]:
        a_stays = discounts[a] > discounts[b]
    elif (origins[a] < 0) != (origins[b] < 0):
        a_stays = origins[b] < 0
    host, freed = (a, b) if a_stays else (b, a)
    own = slice(2 * freed, 2 * freed + 2)
    if discounts[freed] == discounts[host]:
        groups = MicroClusters(halves.centers[own], weights[own], halves.variances[own])
        share_out(halves, fed_at, groups, np.full(2, host), fed_at[own])
    for half in range(own.start, own.stop):
        weights[half], fed_at[half] = 0.0, 0
    discounts[freed] = 1.0


@kernel
def rebalance(
    halves: MicroClusters,
    fed_at: Ints,
    origins: Ints,
    discounts: Floats,
    k: int,
    margin: float,
    least_gain: float,
) -> bool:
    """Join or split until there are k clusters, then trade a join for a split while that pays.

    A split must save `margin` times the join's price, plus `least_gain` of the whole cost.
    `origins` holds for each slot a mark of its cluster, and gets -1 for a new one. The result
    says whether the slots in use, or their clusters, have changed.
    """
    weights, n_slots, floor = halves.weights, len(discounts), 0.0
    every, stale = np.empty(n_slots, dtype=np.int64), np.empty(n_slots, dtype=np.bool_)
    prices, n_changes, changed = np.empty((n_slots, n_slots)), 0, False
    for slot in range(n_slots):
        every[slot], stale[slot] = slot, True
        changed |= (origins[slot] >= 0) != (weights[2 * slot] + weights[2 * slot + 1] > 0)
    for half in range(len(weights)):
        floor += least_gain * weights[half] * halves.variances[half]
    while True:
        count, free, split, gain = _survey(halves, discounts)
        a, b, splits = split, free, count < k and gain > 0
        if count > k or (count == k and gain > floor and n_changes < 4 * k):
            clusters = wholes(halves, every)
            _renew_prices(clusters, discounts, stale, prices)
            a, b, price = _cheapest_pair(prices, -1 if count > k else split)
            if count == k:
                price = min(price, _cheapest_for_a_half(halves, split, clusters, discounts))
                splits = gain > margin * price + floor
        if count > k:
            _join(halves, fed_at, origins, discounts, a, b)
        elif splits:
            lighter = 2 * split + (weights[2 * split + 1] < weights[2 * split])
            pour(halves, fed_at, lighter, 2 * free)
            a, b, origins[free], discounts[free] = split, free, -1, discounts[split]
        else:
            return changed or n_changes > 0
        stale[a] = stale[b] = True
        n_changes += 1
