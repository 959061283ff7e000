"""Lasting ids for clusters that are computed anew."""

import numpy as np

from streamkit.arrays import NOISE, Floats, Ints
from streamkit.blocks.nearest import distances_between
from streamkit.compiled import kernel
from streamkit.state.parameters import Count
from streamkit.state.state import State


@kernel
def pair_up(costs: Floats) -> Ints:
    """For each row its own column, or -1. The cheapest pairs go first; an infinite one never."""
    n_rows, n_columns = costs.shape
    partners, suitors = np.full(n_rows, -1), np.full(n_columns, -1)
    for first in range(n_rows):
        row = first
        while row >= 0:
            best, least = -1, np.inf
            for column in range(n_columns):
                cost, rival = costs[row, column], suitors[column]
                if cost < least and (rival < 0 or cost < costs[rival, column]):
                    best, least = column, cost
            partners[row] = best
            if best < 0:
                break
            suitors[best], row = row, suitors[best]
    return partners


@kernel
def _subtract_overlaps(costs: Floats, rows: Ints, columns: Ints, weights: Floats) -> None:
    for item in range(len(rows)):
        row, column = rows[item], columns[item]
        if row >= 0 and column >= 0 and weights[item] > 0:
            costs[row, column] = min(costs[row, column], 0.0) - weights[item]


class Identities(State):
    """Names clusters. Each old id goes to at most one heir, and a new id was never used before."""

    class Form:
        next_id: Count

    def __init__(self) -> None:
        self.next_id = 0

    def fresh(self, count: int) -> Ints:
        """`count` new ids."""
        self.next_id += count
        return np.arange(self.next_id - count, self.next_id)

    def inherit(self, old_ids: Ints, origins: Ints) -> Ints:
        """`old_ids[origins]`, with a new id wherever the origin is -1."""
        old, places = old_ids.tolist(), origins.tolist()
        new = iter(self.fresh(places.count(-1)).tolist())
        return np.array([next(new) if place < 0 else old[place] for place in places], np.int64)

    def by_overlap(self, old_ids: Ints, labels: Ints, weights: Floats, n_clusters: int) -> Ints:
        """The ids of clusters 0 to `n_clusters` - 1, each from the one it shares most with.

        Item i weighs `weights[i]`, was in the cluster with the id `old_ids[i]` and is now in
        cluster number `labels[i]`. Either may be -1, for none.
        """
        names = np.array(sorted(set(old_ids.tolist()) - {NOISE}), dtype=np.int64)
        costs = np.full((n_clusters, len(names)), np.inf)
        _subtract_overlaps(costs, labels, names.searchsorted(old_ids, "right") - 1, weights)
        return self.inherit(names, pair_up(costs))

    def by_distance(
        self, old_ids: Ints, old_centers: Floats, centers: Floats, reach: Floats | float = np.inf
    ) -> Ints:
        """The id of each centre: that of the nearest old one within `reach`, or a new one.

        `reach` is one distance, one for each old centre, or a matrix of new by old.
        """
        gaps = distances_between(centers, old_centers)
        return self.inherit(old_ids, pair_up(np.where(gaps <= reach, gaps, np.inf)))
