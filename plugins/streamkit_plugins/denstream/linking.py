"""DenStream's offline phase: which micro-clusters belong together.

Distances are counted in links, and a group is named by one of its members, its root.
"""

import math

import numpy as np

from streamkit import NOISE, Floats, Ints, inner_kernel, kernel
from streamkit.blocks.micro import MicroClusters
from streamkit.blocks.nearest import nearest_centers, squared_distance
from streamkit_plugins.denstream.neighbours import neighbours

_NEIGHBOURS = 10
# A valley is below this share of the mean density on either side. It is also too deep for chance:
# the square root of a count varies by the same amount, whatever the count.
_VALLEY_SHARE, _VALLEY_DEPTH = 0.53, 2.15
# Valleys count as this much deeper between two clusters, and shallower within one.
_INERTIA = 1.2


@inner_kernel
def _squared_links(micro: MicroClusters, a: int, b: int, radius: float, link: float) -> float:
    """Two that grew while the radius was larger go by the smaller of their own radii."""
    unit = max(radius**2, min(micro.variances[a], micro.variances[b]))
    gap = squared_distance(micro.centers, a, micro.centers, b)
    return float(gap / (link**2 * unit)) if gap else 0.0


@inner_kernel
def _root(parents: Ints, member: int) -> int:
    while parents[member] != member:
        parents[member] = parents[parents[member]]
        member = parents[member]
    return member


@kernel
def _roots(parents: Ints) -> Ints:
    for member in range(len(parents)):
        parents[member] = _root(parents, member)
    return parents


@kernel
def chains(micro: MicroClusters, radius: float, link: float) -> Ints:
    """Any two within a link of each other are in one group."""
    parents = np.arange(len(micro.weights))
    for a in range(len(parents)):
        for b in range(a):
            if _squared_links(micro, a, b, radius, link) <= 1:
                parents[_root(parents, a)] = _root(parents, b)
    return _roots(parents)


@kernel
def _halfway_densities(micro: MicroClusters, nearest: Ints, radius: float, link: float) -> Floats:
    """The weight around the point halfway to each neighbour, or 0 if that is beyond a link.

    Weight counts less with distance, by a bell that is about a quarter of a link wide.
    """
    densities, from_start = np.zeros(nearest.shape), np.empty(nearest.shape[1])
    for start in range(len(nearest)):
        around, n_linked = nearest[start], 0
        while n_linked < len(around) and around[n_linked] >= 0:
            from_start[n_linked] = _squared_links(micro, start, around[n_linked], radius, link)
            if from_start[n_linked] > 1:
                break
            n_linked += 1
        for end in range(n_linked):
            for other in range(n_linked):
                from_end = _squared_links(micro, around[end], around[other], radius, link)
                from_halfway = (from_start[other] + from_end) / 2 - from_start[end] / 4
                bell = (1 - min(max(from_halfway, 0.0), 1.0)) ** 8
                densities[start, end] += bell * micro.weights[around[other]]
    return densities


@kernel
def _join(weights: Floats, heights: Floats, ids: Ints, ends: Ints, passes: Floats) -> Ints:
    """Join the groups at the two ends of each pass in turn, unless it lies in a valley.

    The root of a group is its highest member.
    """
    parents, held, sums = np.arange(len(weights)), weights.copy(), np.empty(len(weights))
    for member in range(len(weights)):
        sums[member] = heights[member] * weights[member]
    for place, height in enumerate(passes):
        a, b = _root(parents, ends[0, place]), _root(parents, ends[1, place])
        if a == b:
            continue
        if ids[a] != NOISE and ids[b] != NOISE:
            height *= _INERTIA if ids[a] == ids[b] else 1 / _INERTIA
        level = min(sums[a] / held[a], sums[b] / held[b])
        if height >= _VALLEY_SHARE * level or math.sqrt(level) - math.sqrt(height) <= _VALLEY_DEPTH:
            top, other = (a, b) if heights[a] >= heights[b] else (b, a)
            parents[other], held[top], sums[top] = top, held[a] + held[b], sums[a] + sums[b]
    return _roots(parents)


def hills(micro: MicroClusters, ids: Ints, radius: float, link: float) -> Ints:
    """Like `chains`, but cut at the valleys of the density. Weights are counts of rows.

    A link is a pass, as high as the least density at its ends and middle. The highest are taken
    first. `ids` has the cluster that each micro-cluster was in until now.
    """
    within = np.nextafter(link**2 * np.maximum(micro.variances, radius**2), np.inf)
    nearest = neighbours(micro.centers, micro.centers, _NEIGHBOURS, within)[0]
    halfway = _halfway_densities(micro, nearest, radius, link)
    heights, linked = halfway[:, 0].copy(), halfway > 0  # Each is its own first neighbour.
    starts, ends = linked.nonzero()[0], nearest[linked]
    passes = np.minimum(halfway[linked], np.minimum(heights[starts], heights[ends]))
    order = passes.argsort()[::-1]
    return _join(micro.weights, heights, ids, np.array([starts[order], ends[order]]), passes[order])


def add_fringe(labels: Ints, centers: Floats, reach: float) -> None:
    """Give each micro-cluster outside the clusters the label of the nearest within `reach`."""
    members, rest = (labels != NOISE).nonzero()[0], (labels == NOISE).nonzero()[0]
    if len(members):
        nearest, gaps = nearest_centers(centers[rest], centers[members])
        labels[rest] = np.where(gaps <= reach**2, labels[members[nearest]], NOISE)
