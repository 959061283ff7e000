"""The one test: does the density dip at the border between two groups of micro-clusters?"""

import math
from typing import NamedTuple

import numpy as np

from streamkit import Floats, Ints, inlined, inner_kernel, kernel
from streamkit.blocks.nearest import squared_distance
from streamkit_plugins.atpc.ranking import Ranking

_BINS = 16  # To a mean depth.
_WIDTHS = (1.0, 0.63, 0.4, 0.25)
_SPANS = (2, 4, 8, 16)


class Geometry(NamedTuple):
    """Rows and micro-clusters. Micro-cluster m has the rows `order[starts[m]:starts[m + 1]]`.

    `gaps` has the distances between centres, and `margins` half of each one's least.
    """

    rows: Floats
    centers: Floats
    ranking: Ranking
    order: Ints
    starts: Ints
    gaps: Floats
    margins: Floats
    links: Floats


class ValleyTest(NamedTuple):
    """The constants of the test, and the mean depth below which two groups are only detail."""

    ratio: float
    width: float
    significance: float
    link_penalty: float
    size_exponent: float
    hysteresis: float
    detail: float


@inlined
def _find_paths(geometry: Geometry, own: Ints, other: Ints, paths: Floats) -> None:
    """The length of the shortest path of links from each of `own` to `other`, by Dijkstra."""
    gaps, links = geometry.gaps, geometry.links
    for center in own:
        paths[center] = -np.inf  # Lengths are negative until they are final.
        for rival in other:
            if links[center, rival]:
                paths[center] = max(paths[center], -gaps[center, rival])
    for _ in range(len(own)):
        nearest = -1
        for center in own:
            if paths[center] < 0 and (nearest < 0 or paths[center] > paths[nearest]):
                nearest = center
        paths[nearest] *= -1
        for center in own:
            if paths[center] < 0 and links[nearest, center]:
                paths[center] = max(paths[center], -paths[nearest] - gaps[nearest, center])


@inner_kernel
def _facing(gaps: Floats, center: int, other: Ints) -> int:
    facing: int = other[0]
    for rival in other:
        if gaps[center, rival] < gaps[center, facing]:
            facing = rival
    return facing


@kernel
def add_detours(geometry: Geometry, own: Ints, other: Ints, depths: Floats) -> float:
    """Add to the `distances_to_border` the same rows how much longer their way is along the links.

    Returns the ratio of the straight way to that one, but no less than at a right angle.
    """
    paths, count, straight, bent = np.zeros(len(geometry.centers)), 0, 0.0, 0.0
    _find_paths(geometry, own, other, paths)
    for center in own:
        detour = paths[center] - geometry.gaps[center, _facing(geometry.gaps, center, other)]
        for _ in range(geometry.starts[center], geometry.starts[center + 1]):
            straight += depths[count]
            depths[count] += max(detour, 0.0)
            bent += depths[count]
            count += 1
    return max(straight / bent, math.sqrt(0.5))


@kernel
def distances_to_border(geometry: Geometry, groups: Ints, own: Ints, other: Ints) -> Floats:
    """How far each row of the micro-clusters `own` lies from the border with `other`."""
    rows, centers, (ranked, distances), order, starts, gaps, margins, _ = geometry
    depths, count, other_group = np.empty(len(order)), 0, groups[other[0]]
    for center in own:
        facing = _facing(gaps, center, other)
        for row in order[starts[center] : starts[center + 1]]:
            near, far, rival = distances[row, 0], -1.0, facing
            for place in range(1, ranked.shape[1]):
                if groups[ranked[row, place]] == other_group:
                    rival, far = ranked[row, place], distances[row, place]
                    break
            if far < 0:
                far = squared_distance(rows, row, centers, rival)
            to_bisector = max(far - near, 0.0) / (2 * gaps[center, rival])
            # The border lies beyond the bisector if other micro-clusters lie between the two.
            beyond = min(gaps[center, rival] / 2 - margins[rival], to_bisector)
            straight = math.sqrt(far) - math.sqrt(near) - margins[rival]
            depths[count] = max(to_bisector + beyond, straight)
            count += 1
    return depths[:count]


@inner_kernel
def significance(low: float, low_width: float, peak: float, peak_width: float) -> float:
    """By how many standard deviations one Poisson count is thinner than another."""
    expected = (low + peak) * low_width / (low_width + peak_width)
    if low >= expected:
        return 0.0
    ratio = peak * math.log(peak / (low + peak - expected))
    return math.sqrt(2 * max(ratio + (low * math.log(low / expected) if low else 0.0), 0.0))


@kernel
def dips(depths: Floats, widest: float, ratio: float) -> tuple[Floats, float]:
    """For strips of four widths along the border, how surely each is thinner than the peak.

    The peak is the fullest strip within two mean depths. Also returns the mean depth.
    """
    below, found, lows, mean = np.zeros(2 * _BINS + 2), np.zeros(4), np.zeros(4), 0.0
    for depth in depths:
        mean += depth
    mean /= max(len(depths), 1)
    if not 0 < mean < np.inf:
        return found, 0.0
    for depth in depths:
        below[1 + int(min(depth * (_BINS / mean), 2 * _BINS))] += 1
        for step in range(4):
            lows[step] += depth < _WIDTHS[step] * widest * mean
    for place in range(2 * _BINS):
        below[place + 1] += below[place]
    for span in _SPANS:
        peak = 0.0
        for place in range(2 * _BINS - span + 1):
            peak = max(peak, below[place + span] - below[place])
        for step in range(4):
            width, peak_width = _WIDTHS[step] * widest, span / _BINS / ratio
            found[step] = max(found[step], significance(lows[step], width, peak, peak_width))
    return found, mean


@inner_kernel
def _deepest(ours: Floats, theirs: Floats) -> float:
    deepest = 0.0
    for step in range(len(ours)):
        deepest = max(deepest, math.sqrt(ours[step] * theirs[step]))
    return deepest


@inlined
def has_valley(
    geometry: Geometry, groups: Ints, a: Ints, b: Ints, bar: float, penalty: float, test: ValleyTest
) -> bool:
    """Whether the dips of two groups, the smaller first, have a geometric mean of `bar * penalty`.

    Where a band bends, rows pile up at one depth and look like a peak. So the dips must also
    reach the `bar` along the links, where each peak counts for less the longer that way is.
    """
    in_a = distances_to_border(geometry, groups, a, b)
    ours, our_depth = dips(in_a, test.width, test.ratio)
    if _deepest(ours, ours) < bar * penalty / 2:
        return False
    in_b = distances_to_border(geometry, groups, b, a)
    theirs, their_depth = dips(in_b, test.width, test.ratio)
    if _deepest(ours, theirs) <= bar * penalty or our_depth + their_depth < 2 * test.detail:
        return False
    ours, _ = dips(in_a, test.width, test.ratio * add_detours(geometry, a, b, in_a))
    theirs, _ = dips(in_b, test.width, test.ratio * add_detours(geometry, b, a, in_b))
    return _deepest(ours, theirs) > bar
