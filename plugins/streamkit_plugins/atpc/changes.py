"""Which changes to the set of clusters the kept rows call for."""

import math

import numpy as np

from streamkit import Floats, Ints, kernel
from streamkit.blocks.nearest import nearest_center, squared_distance
from streamkit_plugins.atpc.boundary import FOUNDING, find_boundary, isolate, radius_for
from streamkit_plugins.atpc.clusters import (
    PROVING_ROWS,
    Clusters,
    gap_between,
    has_spread,
    separation,
    summarise,
    too_close,
)
from streamkit_plugins.atpc.survey import ANY_AGE, Survey, rows_within, span_of
from streamkit_plugins.atpc.valley import (
    BIRTH_DEPTH,
    MERGE_DEPTH,
    SPLIT_DEPTH,
    is_line,
    valley_between,
    valley_within,
)

# Clusters that have long been apart stay so while they pass each other, until they form one hump.
_PASSING_DEPTH, _PASSING_SEPARATION = -2.5, 1.25

# A group's empty shell ends about this many RMS radii out, and proves nothing inside a cluster.
_SHELL_RADII = 4.0
_FEWEST_TO_COMPARE = 5
_FEWEST_TO_SPLIT = 20
# In squared standard errors: what a lump needs in all, and what one group can have by chance.
_LUMP_EVIDENCE, _LUMP_CHANCE = 20.0, 4.0
_PROBES = 8
_MANY_WITHIN = 10


@kernel
def _is_island(center: Floats, radius: float, own: Floats, others: Floats) -> bool:
    """Whether a cluster has a boundary amid another's rows, which a line through both can hide."""
    boundary = find_boundary(center, own, others, len(own) // 2 + 1, radius, FOUNDING)
    return 3 * boundary.shell < boundary.inside <= len(own) + len(others) // 10


@kernel
def next_merge(kept: Survey, clusters: Clusters, position: int) -> tuple[int, int]:
    """Two clusters with neither a valley nor a boundary between them, or -1 twice."""
    centers, radii, variances = clusters.centers, clusters.radii, clusters.variances
    for b in range(len(centers)):
        for a in range(b):
            gap = gap_between(clusters, a, b)
            if gap > radii[a] + radii[b]:
                continue
            span = min(span_of(kept, a), span_of(kept, b))
            rows_a, rows_b = rows_within(kept, a, span), rows_within(kept, b, span)
            if min(len(rows_a), len(rows_b)) < _FEWEST_TO_COMPARE:
                continue
            deepest, halfway = valley_between(centers[a], rows_a, centers[b], rows_b)
            proven = position - max(clusters.born[a], clusters.born[b]) > PROVING_ROWS
            overlap = (
                separation(gap, centers.shape[1], variances[a], variances[b]) < _PASSING_SEPARATION
            )
            if (
                (halfway < _PASSING_DEPTH if proven and overlap else deepest < MERGE_DEPTH)
                and not _is_island(centers[a : a + 1], radii[a], rows_a, rows_b)
                and not _is_island(centers[b : b + 1], radii[b], rows_b, rows_a)
            ):
                return a, b
    return -1, -1


@kernel
def next_split(
    kept: Survey, clusters: Clusters, first: int, every: bool, resolution: float, row_weight: float
) -> tuple[int, Floats]:
    """From `first` on, a cluster with a valley, and the side of each of its newest rows; or -1.

    Unless `every`, only those that have spread since their last test are tried.
    """
    centers = clusters.centers
    for cluster in range(first, len(centers)):
        rows = rows_within(kept, cluster, span_of(kept, cluster))
        is_suspect = every or has_spread(clusters, cluster, resolution, row_weight)
        if is_suspect and len(rows) >= _FEWEST_TO_SPLIT:
            depth, sides = valley_within(rows, centers[cluster : cluster + 1])
            if depth > SPLIT_DEPTH:
                return cluster, sides
    return -1, np.empty(0)


@kernel
def _within(rows: Floats, center: Floats, distance: float) -> Ints:
    places, count = np.empty(len(rows), dtype=np.int64), 0
    for row in range(len(rows)):
        places[count] = row
        count += squared_distance(rows, row, center, 0) <= distance**2
    return places[:count]


@kernel
def core_of_lump(rows: Floats, patience: int, offset: int, resolution: float) -> tuple[Ints, float]:
    """If the rows are a lump of separate groups, the places and radius of one; else no places.

    No line through many groups need show a valley, and neither does one group amid noise. But rows
    that lie along a line are left to the valley test, since chance leaves many gaps among them.
    The search starts from single rows, and ends early if the first `patience` find nothing.
    """
    core, radius, most, evidence = rows[:1], 0.0, 0, 0.0
    for probe in range(_PROBES + patience if len(rows) >= _FEWEST_TO_SPLIT else 0):
        if probe >= patience and not evidence:
            break
        start = (offset + probe * 7919) % len(rows)
        center, boundary = isolate(rows, rows[start : start + 1], len(rows) - 1)
        inside, shell = boundary.inside, boundary.shell
        if boundary.distance and most < inside < len(rows):
            core, radius, most = center, radius_for(boundary), inside
        if boundary.distance and inside + shell < 0.9 * len(rows):
            evidence += max((inside - shell) ** 2 / (inside + shell) - _LUMP_CHANCE, 0.0)
    if evidence > _LUMP_EVIDENCE and radius > resolution and not is_line(rows):
        places = _within(rows, core, radius)
        if len(places) < len(rows):
            return places, radius
    return np.empty(0, dtype=np.int64), 0.0


@kernel
def _is_background(
    kept: Survey, clusters: Clusters, center: Floats, variance: float, n_rows: int
) -> bool:
    """Whether a group is just noise.

    It is if it is as wide as the data and surrounds many tight clusters, or just one while such
    wide groups are a minority. It is also if it is a few rows that are scattered widely, both for a
    cluster and for how far out they lie.
    """
    n_within, nearest, scatter, total, as_wide = 0, np.inf, 0.0, 0.0, 0
    for cluster in range(len(clusters.ids)):
        if 4 * clusters.variances[cluster] < variance:
            gap = squared_distance(center, 0, clusters.centers, cluster)
            n_within, nearest = n_within + (gap < 3 * variance), min(nearest, gap)
        if 2 * clusters.variances[cluster] > variance:
            as_wide += kept.starts[cluster + 1] - kept.starts[cluster]
        scatter += clusters.weights[cluster] * clusters.variances[cluster]
        total += clusters.weights[cluster]
    if 50 * n_rows < len(kept.rows) and variance > max(25 * scatter / total, nearest / 400):
        return True
    is_minority = 2 * max(n_rows, as_wide) <= len(kept.rows)
    if n_within < (1 if is_minority else _MANY_WITHIN):
        return False
    return variance > (summarise(clusters.centers, clusters.weights)[1] + scatter / total) / 2


@kernel
def next_background(kept: Survey, clusters: Clusters) -> int:
    """A cluster that is just the noise, or -1."""
    for cluster in range(len(clusters.ids)):
        n_rows = kept.starts[cluster + 1] - kept.starts[cluster]
        center, variance = clusters.centers[cluster : cluster + 1], clusters.variances[cluster]
        if n_rows and _is_background(kept, clusters, center, variance, n_rows):
            return cluster
    return -1


@kernel
def stands_apart(kept: Survey, clusters: Clusters, group: Clusters, resolution: float) -> bool:
    """Whether a group of unclaimed rows is a cluster of its own, and not another's rim."""
    center, variance, unclaimed = group.centers, group.variances[0], kept.rows[kept.starts[-2] :]
    reach = _SHELL_RADII * math.sqrt(variance)
    places = _within(unclaimed, center, reach)
    around = np.empty((len(places), center.shape[1]))
    for i in range(len(places)):
        for j in range(center.shape[1]):
            around[i, j] = unclaimed[places[i], j]
    for cluster in range(len(clusters.ids)):
        gap = math.sqrt(squared_distance(center, 0, clusters.centers, cluster))
        if too_close(gap, center.shape[1], variance, clusters.variances[cluster], resolution):
            return False
        if gap < clusters.radii[cluster] + reach:
            theirs = rows_within(kept, cluster, ANY_AGE)
            deepest, _ = valley_between(center[0], around, clusters.centers[cluster], theirs)
            if deepest < BIRTH_DEPTH and len(theirs) >= len(around):
                return False
    return True


@kernel
def next_group(
    kept: Survey, clusters: Clusters, rows: Floats, seeds: Floats, first: int
) -> tuple[int, Ints, float]:
    """From `first` on, a seed near which these rows form a group, their places and radius.

    The seed is -1 if there is none.
    """
    most = len(rows)
    for seed in range(first, len(seeds)):
        start, _ = nearest_center(seeds, seed, rows, len(rows))
        center, boundary = isolate(rows, rows[start : start + 1], most)
        if boundary.inside:
            places, variance = _within(rows, center, boundary.distance), 0.0
            for place in places:
                variance += squared_distance(rows, place, center, 0) / len(places)
            if len(places) and not _is_background(kept, clusters, center, variance, len(places)):
                return seed, places, radius_for(boundary)
            most = len(rows) - 1  # All rows together are just noise, from whichever seed.
    return -1, np.empty(0, dtype=np.int64), 0.0
