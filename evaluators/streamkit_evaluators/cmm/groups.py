"""Groups of classes that cannot be told apart, and how well a row is connected to a group."""

import math

import numpy as np

from streamkit import NOISE, Floats, Ints, inner_kernel, kernel
from streamkit_evaluators.cmm.classes import Classes
from streamkit_evaluators.cmm.neighbours import three_nearest
from streamkit_evaluators.distances import sites_of

_MERGE_ABOVE = 0.5
_LEAST_DEVIATION = 1e-25
# Starting a search costs about as much as comparing this many pairs.
_FEW_PAIRS = 60_000


@inner_kernel
def _connectivity(first: float, second: float, reach: float) -> float:
    """From the distances to the two nearest members, which are infinite if there are none."""
    distance = (first + second) / 2 if second < np.inf else first
    return 1.0 if distance < reach else reach / distance


@kernel
def _connectivities(nearest: Floats, skipped: int, reach: float, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = _connectivity(nearest[i, skipped], nearest[i, skipped + 1], reach)


@inner_kernel
def _link(nearest: Floats, reach: Floats, sites: Ints, start: int, stop: int, to: int) -> float:
    """The mean of the two best connectivities to a group, among a run of sites."""
    best = second = 0.0
    for i in range(start, stop):
        value = _connectivity(nearest[to, sites[i], 0], nearest[to, sites[i], 1], reach[to])
        best, second = max(best, value), max(second, min(best, value))
        if second == 1:
            break
    return best if stop - start == 1 else (best + second) / 2


@kernel
def _set_strengths(
    nearest: Floats, reach: Floats, sites: Ints, starts: Ints, one: int, others: Ints, out: Floats
) -> None:
    for other in others:
        out[one, other] = out[other, one] = min(
            _link(nearest, reach, sites, starts[one], starts[one + 1], other),
            _link(nearest, reach, sites, starts[other], starts[other + 1], one),
        )


@kernel
def _keep_nearest(ours: Floats, theirs: Floats, sites: Ints) -> None:
    for site in sites:
        a, b, c = ours[site, 0], ours[site, 1], ours[site, 2]
        x, y, z = theirs[site, 0], theirs[site, 1], theirs[site, 2]
        ours[site, 0] = min(a, x)
        ours[site, 1] = min(min(b, y), max(a, x))
        ours[site, 2] = min(min(c, z), min(max(a, y), max(b, x)))


def _at_most_thrice(sites: Ints) -> Ints:
    """Left unsorted where it can be: along a line, each would come nearer than the one before."""
    copies = np.bincount(sites)
    if copies.max() <= 3:
        return sites
    return np.concatenate([np.repeat(np.flatnonzero(copies > 3), 3), sites[copies[sites] <= 3]])


class Groups:
    """The classes after merging. A group has the number of its first class.

    Identical rows are searched for once, as a site. A site's distances to its three nearest members
    of a group (two besides itself) are found when first needed, and kept through merges.

    Parameters
    ----------
    stale
        Whether a merge adds the old mean and deviation into the new sums, as MOA's does.
    """

    def __init__(self, classes: Classes, stale: bool) -> None:
        distinct, self._site_of_row = sites_of(classes.points)
        self._sites = classes.points[distinct]
        self._nearest = np.empty((classes.count, len(distinct), 3))
        self._known = np.zeros((classes.count, len(distinct)), dtype=np.bool_)
        self._knows_all = np.zeros(classes.count, dtype=np.bool_)
        self._searches = np.zeros(classes.count, dtype=np.int64)
        self._mean, self._deviation = np.zeros((2, classes.count))
        self._stale = stale
        self.of_class = np.arange(classes.count)
        self.of_row = classes.of_row.copy()
        self.own_connectivity = np.ones(len(self.of_row))
        self._sort_rows()
        for group in range(classes.count):
            self._measure_reach(group)
        self._merge_all(classes.gaps())

    def connectivity(self, rows: Ints, group: int) -> Floats:
        """The connectivity to a group of rows outside it."""
        sites = self._site_of_row[rows]
        self._search(sites, group)
        return self._connected(self._nearest[group].take(sites, axis=0), 0, group)

    def _connected(self, nearest: Floats, skipped: int, group: int) -> Floats:
        values = np.empty(len(nearest))
        _connectivities(nearest, skipped, self._mean[group] + self._deviation[group], values)
        return values

    def _sort_rows(self) -> None:
        self._order = np.argsort(self.of_row.astype(np.int16), kind="stable")  # By radix.
        self._sorted_sites = self._site_of_row[self._order]
        self._starts = np.searchsorted(self.of_row[self._order], np.arange(len(self.of_class) + 1))

    def _span(self, group: int) -> slice:
        return slice(self._starts[group], self._starts[group + 1])

    def _search(self, sites: Ints, group: int) -> None:
        known = self._known[group]
        if self._knows_all[group] or known[sites].all():
            return
        members = self._sorted_sites[self._span(group)]
        self._searches[group] += 1
        # Once the starts have cost as much as searching for every site would, do that.
        wanted = np.full(len(known), len(members) * len(known) < _FEW_PAIRS * self._searches[group])
        wanted[sites] = True
        missing = np.flatnonzero(wanted & ~known)
        points = self._sites.take(_at_most_thrice(members), axis=0)
        self._nearest[group, missing] = three_nearest(self._sites.take(missing, axis=0), points)
        known[missing] = True
        self._knows_all[group] = known.all()

    def _measure_reach(self, group: int) -> None:
        """Find how far apart the members usually lie, and so how well each is connected."""
        span = self._span(group)
        sites = self._sorted_sites[span]
        self._search(sites, group)
        nearest = self._nearest[group].take(sites, axis=0)
        # A member's nearest is itself. In a group of one or two, the others are infinitely far.
        available = min(len(sites) - 1, 2)
        distances = (nearest[:, min(available, 1)] + nearest[:, available]) / 2
        mean = (self._stale * self._mean[group] + distances.sum()) / len(sites)
        square = (self._stale * self._deviation[group] + distances @ distances) / len(sites)
        self._mean[group] = mean
        self._deviation[group] = math.sqrt(max(square - mean * mean, 0)) or _LEAST_DEVIATION
        self.own_connectivity[self._order[span]] = self._connected(nearest, 1, group)

    def _rate_links(self, group: int, gaps: Floats, strengths: Floats) -> None:
        """Set the strengths of a group's links with those near enough to merge with it."""
        reach = self._mean + self._deviation
        is_near = gaps * _MERGE_ABOVE < np.minimum(reach, reach[group])
        others = np.flatnonzero(is_near)
        if not len(others):
            return
        if not self._knows_all[group]:
            self._search(self._site_of_row[is_near[self.of_row] & (self.of_row != NOISE)], group)
        for other in others[~self._knows_all[others]]:
            self._search(self._sorted_sites[self._span(group)], other)
        _set_strengths(
            self._nearest, reach, self._sorted_sites, self._starts, group, others, strengths
        )

    def _merge_all(self, gaps: Floats) -> None:
        count = len(gaps)
        strengths = np.zeros((count, count))
        np.fill_diagonal(gaps, np.inf)
        earlier = np.where(np.tri(count), gaps, np.inf)  # So that each pair is rated once.
        for group in range(count):
            self._rate_links(group, earlier[group], strengths)
        while strengths.flat[strongest := int(strengths.argmax())] > _MERGE_ABOVE:
            kept, gone = divmod(strongest, count)
            self._merge(kept, gone)
            gaps[kept] = gaps[:, kept] = np.minimum(gaps[kept], gaps[gone])
            gaps[kept, kept] = gaps[:, gone] = np.inf
            strengths[kept] = strengths[gone] = strengths[:, kept] = strengths[:, gone] = 0
            self._rate_links(kept, gaps[kept], strengths)

    def _merge(self, kept: int, gone: int) -> None:
        sites = np.flatnonzero(self._known[kept] | self._known[gone])
        self._search(sites, kept)
        self._search(sites, gone)
        self._known[kept] &= self._known[gone]
        self._knows_all[kept] &= self._knows_all[gone]
        _keep_nearest(self._nearest[kept], self._nearest[gone], sites)
        self.of_class[self.of_class == gone] = kept
        self.of_row[self.of_row == gone] = kept
        self._sort_rows()
        self._measure_reach(kept)
