"""The rows that ATPC keeps: the evidence on which clusters are born, split, merged and ended."""

from typing import NamedTuple

import numpy as np

from streamkit import Floats, Ints, State, inner_kernel, kernel
from streamkit.blocks.nearest import nearest_covering, squared_distance
from streamkit_plugins.atpc.clusters import STRAY, Clusters


class RecentRows(State):
    """The latest rows and their weights, in a ring."""

    def __init__(self, capacity: int, n_features: int) -> None:
        self.rows: Floats = np.zeros((capacity, n_features))
        self.weights: Floats = np.zeros(capacity)
        self.n_seen = 0

    def __len__(self) -> int:
        return min(self.n_seen, len(self.rows))

    def add(self, X: Floats, w: Floats) -> None:
        capacity = len(self.rows)
        start = max(len(X) - capacity, 0)
        self.n_seen += start
        while start < len(X):
            place = self.n_seen % capacity
            count = min(len(X) - start, capacity - place)
            self.rows[place : place + count] = X[start : start + count]
            self.weights[place : place + count] = w[start : start + count]
            start, self.n_seen = start + count, self.n_seen + count

    def grow(self, capacity: int) -> None:
        """Have room for at least this many rows."""
        if capacity > len(self.rows):
            oldest_first = self._newest_first()[::-1]
            rows, weights = self.rows[oldest_first], self.weights[oldest_first]
            RecentRows.__init__(self, capacity, rows.shape[1])
            self.add(rows, weights)

    def _newest_first(self) -> Ints:
        return (self.n_seen - 1 - np.arange(len(self))) % len(self.rows)

    def merge(self, other: "RecentRows") -> None:
        """Take the rows of both by turns, as if the two streams had run side by side."""
        ages = np.concatenate([np.arange(len(self)), np.arange(len(other))])
        ours, theirs = self._newest_first(), other._newest_first()
        oldest_first = np.argsort(-ages, kind="stable")
        rows = np.concatenate([self.rows[ours], other.rows[theirs]])
        weights = np.concatenate([self.weights[ours], other.weights[theirs]])
        self.n_seen = 0
        self.add(rows[oldest_first], weights[oldest_first])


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
def survey(
    ring: Floats, weights: Floats, n_seen: int, count: int, enough: int, clusters: Clusters
) -> Survey:
    """Sort the newest `count` rows of a ring by cluster."""
    n_clusters, head = len(clusters.ids), n_seen % len(ring)
    groups, starts = np.empty(len(ring), dtype=np.int64), np.zeros(n_clusters + 3, dtype=np.int64)
    for first, stop in ((max(head - count, 0), head), (len(ring) - count + head, len(ring))):
        covering = nearest_covering(ring[first:stop], clusters.centers, clusters.radii)
        for i in range(len(covering)):
            groups[first + i] = n_clusters if covering[i] == STRAY else covering[i]
            starts[groups[first + i] + 2] += 1
    for group in range(n_clusters):
        starts[group + 2] += starts[group + 1]
    rows = np.empty((count, ring.shape[1]))
    sorted_weights, ages = np.empty(count), np.empty(count, dtype=np.int64)
    place = head
    for age in range(count):
        place = place - 1 if place else len(ring) - 1
        target = starts[groups[place] + 1]
        starts[groups[place] + 1] += 1
        sorted_weights[target], ages[target] = weights[place], age
        for j in range(ring.shape[1]):
            rows[target, j] = ring[place, j]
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
    return int(kept.ages[start + kept.enough]) if stop - start > kept.enough else len(kept.ages)


@kernel
def rows_within(kept: Survey, group: int, span: int) -> Floats:
    """The rows of a group that are younger than `span`."""
    start = low = kept.starts[group]
    high = kept.starts[group + 1]
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if kept.ages[middle] < span else (low, middle)
    return kept.rows[start:low]
