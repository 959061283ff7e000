"""The kept rows sorted by cluster: the evidence for births, splits, merges and deaths."""

from typing import NamedTuple

import numpy as np

from streamkit import Floats, Ints, inner_kernel, kernel
from streamkit.blocks.nearest import nearest_covering, squared_distance
from streamkit_plugins.atpc.clusters import STRAY, Clusters

ANY_AGE = 2**62


class Survey(NamedTuple):
    """Kept rows by cluster, newest first within each. The last group is in no cluster.

    A test on a cluster takes only the newest `enough` of its rows.
    """

    rows: Floats
    weights: Floats
    ages: Ints
    starts: Ints
    enough: int


@kernel
def survey(ring: Floats, head: int, by_age: Floats, enough: int, clusters: Clusters) -> Survey:
    """Sort by cluster the rows before a ring's `head` that have a weight in `by_age`."""
    n_clusters, count = len(clusters.ids), len(by_age)
    groups, starts = np.empty(count, dtype=np.int64), np.zeros(n_clusters + 3, dtype=np.int64)
    age = 0
    for first, stop in ((max(head - count, 0), head), (len(ring) - count + head, len(ring))):
        covering = nearest_covering(ring[first:stop], clusters.centers, clusters.radii)
        for i in range(len(covering) - 1, -1, -1):
            groups[age] = n_clusters if covering[i] == STRAY else covering[i]
            starts[groups[age] + 2] += by_age[age] > 0
            age += 1
    for group in range(n_clusters + 1):
        starts[group + 2] += starts[group + 1]
    rows = np.empty((starts[-1], ring.shape[1]))
    sorted_weights, ages = np.empty(len(rows)), np.empty(len(rows), dtype=np.int64)
    for age in range(count):
        if by_age[age]:
            row, target = ring[head - 1 - age], starts[groups[age] + 1]
            starts[groups[age] + 1] += 1
            sorted_weights[target], ages[target] = by_age[age], age
            for j in range(ring.shape[1]):
                rows[target, j] = row[j]
    return Survey(rows, sorted_weights, ages, starts[:-1], enough)


@kernel
def with_newborn(kept: Survey, center: Floats, radius: float) -> Survey:
    """The survey after one more cluster has taken the unclaimed rows that it covers."""
    rows, weights, ages, starts, enough = kept
    first = claimed = starts[-2]
    old_rows, old_weights, old_ages = (
        rows[first:].copy(),
        weights[first:].copy(),
        ages[first:].copy(),
    )
    covered = np.empty(len(old_rows), dtype=np.bool_)
    for i in range(len(old_rows)):
        covered[i] = squared_distance(old_rows, i, center, 0) <= radius**2
        claimed += covered[i]
    inside, outside = first, claimed
    for i in range(len(old_rows)):
        target = inside if covered[i] else outside
        inside, outside = inside + covered[i], outside + (not covered[i])
        weights[target], ages[target] = old_weights[i], old_ages[i]
        for j in range(rows.shape[1]):
            rows[target, j] = old_rows[i, j]
    longer = np.empty(len(starts) + 1, dtype=np.int64)
    for group in range(len(starts)):
        longer[group] = starts[group]
    longer[-2], longer[-1] = claimed, len(rows)
    return Survey(rows, weights, ages, longer, enough)


@inner_kernel
def span_of(kept: Survey, group: int) -> int:
    """The age up to which a group has enough rows; past every age if it has too few."""
    start, stop = kept.starts[group], kept.starts[group + 1]
    return int(kept.ages[start + kept.enough]) if stop - start > kept.enough else ANY_AGE


@kernel
def rows_within(kept: Survey, group: int, span: int) -> Floats:
    """The rows of a group that are younger than `span`."""
    start = low = kept.starts[group]
    high = kept.starts[group + 1]
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if kept.ages[middle] < span else (low, middle)
    return kept.rows[start:low]
