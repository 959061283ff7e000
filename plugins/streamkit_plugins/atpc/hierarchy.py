"""Step 3 of a review: join micro-clusters in the order of their links.

The order is that of Paris (Bonald et al., 2018): first the two groups with the most links for
their volumes, where a volume is the sum of a group's links.
"""

import numpy as np

from streamkit import Floats, Ints, inner_kernel, kernel
from streamkit.blocks.nearest import distances_between
from streamkit_plugins.atpc import constants
from streamkit_plugins.atpc.ranking import Ranking
from streamkit_plugins.atpc.valley import Geometry, ValleyTest, has_valley

_SMALL_VOLUME = 500.0


@kernel
def count_links(ranking: Ranking, limits: Floats) -> Floats:
    """Each row adds 1, 1/2, 1/3, ... to the links from its nearest micro-cluster to the next ones.

    It skips those beyond the `limits` of both. A micro-cluster with the limit 0 gets no links.
    """
    links = np.zeros((len(limits), len(limits)))
    for row in range(len(ranking.centers)):
        a = ranking.centers[row, 0]
        for place in range(1, ranking.centers.shape[1]):
            b, distance = ranking.centers[row, place], ranking.distances[row, place]
            if limits[a] and limits[b] and distance <= max(limits[a], limits[b]):
                links[a, b] += 1 / place
                links[b, a] += 1 / place
    return links


@inner_kernel
def _best_partner(edges: Floats, size_factors: Floats, group: int) -> tuple[int, float]:
    best, most = -1, 0.0
    for other in range(len(size_factors)):
        if edges[group, other] * size_factors[other] > most:
            best, most = other, edges[group, other] * size_factors[other]
    return best, most * size_factors[group]


@inner_kernel
def _list_members(groups: Ints, group: int, found: Ints) -> int:
    count = 0
    for center in range(len(groups)):
        found[count] = center
        count += groups[center] == group
    return count


@kernel
def agglomerate(
    edges: Floats,
    refused: Floats,
    volumes: Floats,
    power: float,
    n_joins: int,
    geometry: Geometry,
    test: ValleyTest,
) -> Ints:
    """Make up to `n_joins` joins, but none across a valley, and return the group of each item.

    `refused` has the edges that have crossed a valley. A refused edge is negative until either side
    grows. The first three arguments are used up.
    """
    count = len(edges)
    groups, size_factors = np.arange(count), np.empty(count)
    partners, affinities = np.empty(count, np.int64), np.empty(count)
    in_a, in_b = np.empty(count, np.int64), np.empty(count, np.int64)
    for group in range(count):
        size_factors[group] = volumes[group] ** -power if volumes[group] else 0.0
    for group in range(count):
        partners[group], affinities[group] = _best_partner(edges, size_factors, group)
    while n_joins > 0:
        a = int(affinities.argmax())
        if not affinities[a]:
            break
        b = partners[a]
        if volumes[b] < volumes[a]:
            a, b = b, a
        bar = test.significance * (1 - test.hysteresis * refused[a, b] / edges[a, b])
        bar *= max(volumes[a] / _SMALL_VOLUME, 1.0) ** test.size_exponent
        penalty = 1 + test.link_penalty * edges[a, b] / volumes[a]
        ours = in_a[: _list_members(groups, a, in_a)]
        theirs = in_b[: _list_members(groups, b, in_b)]
        if len(geometry.order) and has_valley(geometry, groups, ours, theirs, bar, penalty, test):
            refused[a, b] = refused[b, a] = edges[a, b]
            edges[a, b] = edges[b, a] = -edges[a, b]
        else:
            n_joins -= 1
            volumes[b] += volumes[a]
            size_factors[a], size_factors[b], affinities[a] = 0.0, volumes[b] ** -power, 0.0
            for group in range(count):
                if groups[group] == a:
                    groups[group] = b
                joint = abs(edges[a, group]) + abs(edges[b, group])
                if joint and size_factors[group] and group != b:
                    edges[b, group] = edges[group, b] = joint
                    refused[b, group] = refused[group, b] = refused[a, group] + refused[b, group]
                    if joint * size_factors[b] * size_factors[group] > affinities[group]:
                        partners[group] = b
        partners[a] = partners[b] = a
        for group in range(count):
            if (partners[group] == a or partners[group] == b) and size_factors[group]:
                partners[group], affinities[group] = _best_partner(edges, size_factors, group)
    return groups


@kernel
def polish(links: Floats, volumes: Floats, groups: Ints, n_groups: int) -> None:
    """Move each micro-cluster to the linked group in which it adds most to the modularity."""
    totals, whole, gains = np.zeros(n_groups), 0.0, np.empty(n_groups)
    for center in range(len(groups)):
        totals[groups[center]] += volumes[center]
        whole += volumes[center]
    for center in range(len(groups)):
        best = groups[center]
        totals[best] -= volumes[center]
        for group in range(n_groups):
            gains[group] = -volumes[center] * totals[group] / whole
        for other in range(len(groups)):
            gains[groups[other]] += links[center, other]
        if totals[best] > 1e-6:  # No group is left empty.
            for other in range(len(groups)):
                if links[center, other] and gains[groups[other]] > gains[best]:
                    best = groups[other]
        groups[center] = best
        totals[best] += volumes[center]


def _polished(links: Floats, groups: Ints) -> Ints:
    groups = numbered(groups)
    polish(links, links.sum(axis=1), groups, int(groups.max()) + 1)
    return groups


def numbered(groups: Ints) -> Ints:
    """The same groups, called 0, 1, 2, ..."""
    return np.asarray((np.bincount(groups) > 0).cumsum()[groups] - 1)


def _were_apart(before: Ints) -> Floats:
    known = before >= 0
    return np.asarray((before[:, np.newaxis] != before) & known & known[:, np.newaxis])


def _geometry(rows: Floats, centers: Floats, ranking: Ranking, links: Floats) -> Geometry:
    nearest, gaps = ranking.centers[:, 0], distances_between(centers, centers)
    gaps += 1e-150
    np.fill_diagonal(gaps, np.inf)
    order = nearest.astype(np.int16).argsort(kind="stable")
    starts = np.append(0, np.bincount(nearest, minlength=len(centers)).cumsum())
    return Geometry(rows, centers, ranking, order, starts, gaps, gaps.min(axis=1) / 2, links)


def _detail(radii: Floats) -> float:
    """Where a tenth of the micro-clusters are far coarser than most, finer structure is detail."""
    if len(radii) < 2:
        return 0.0
    usual, coarse = np.sort(radii)[[len(radii) // 2, len(radii) * 9 // 10]]
    return float(constants.DETAIL * (coarse - usual))


def _flatness(margins: Floats, spreads: Floats) -> float:
    """About 13 for rows along a line, 2 in a plane, and else 1. Chance gaps grow with it."""
    ratios = np.sort(margins[spreads > 0] ** 2 / spreads[spreads > 0])
    return float(np.clip(1.4 * ratios[len(ratios) // 2], 1, 4) ** 2) if len(ratios) else 1.0


def _test(n_rows: int = 0, detail: float = 0.0) -> ValleyTest:
    # Fewer rows give chance fewer places for a valley.
    leniency = (n_rows / constants.KEPT_ROWS) ** (constants.SIZE_EXPONENT / 2)
    return ValleyTest(
        constants.VALLEY_RATIO,
        constants.VALLEY_WIDTH,
        constants.SIGNIFICANCE * leniency,
        constants.LINK_PENALTY,
        constants.SIZE_EXPONENT,
        constants.HYSTERESIS,
        detail,
    )


def join_to_valleys(
    rows: Floats, centers: Floats, ranking: Ranking, spreads: Floats, before: Ints
) -> tuple[Ints, Floats]:
    """The group of each micro-cluster once only valleys are left between groups, and the links.

    Noise has the spread 0. `before` has the cluster in which each lay at the last review, or -1.
    """
    geometry = _geometry(rows, centers, ranking, centers[:0])
    detail = _detail(np.minimum(geometry.margins, np.sqrt(spreads))[spreads > 0])
    limits = constants.LINK_REACH * _flatness(geometry.margins, spreads) * spreads
    limits = np.maximum(limits, (3 * detail) ** 2 * (spreads > 0))
    links = count_links(ranking, limits)
    geometry, test = geometry._replace(links=links), _test(len(rows), detail)
    refused, volumes = links * _were_apart(before), links.sum(axis=1)
    groups = agglomerate(links.copy(), refused, volumes, 1.0, len(links), geometry, test)
    # Links that reach twice as far also order groups that are apart, for `regroup`.
    return _polished(links, groups), count_links(ranking, 4 * limits)


def regroup(links: Floats, centers: Floats, groups: Ints, n_groups: int, before: Ints) -> Ints:
    """Another number of groups: these joined further, or taken apart where links are weakest."""
    count, no_rows = groups.max() + 1, Ranking(np.empty((0, 1), np.int64), np.empty((0, 1)))
    if count == n_groups:
        return groups
    geometry, volumes = _geometry(centers[:0], centers, no_rows, links), links.sum(axis=1) + 1
    # Faint edges, which fall with the distance, order the groups that have no links.
    closeness = np.minimum(2 * np.median(geometry.margins) / geometry.gaps, 1) ** 2
    edges = links + (closeness + 1e-100) * np.outer(volumes, volumes / volumes.sum())
    edges *= 1 - constants.HYSTERESIS * _were_apart(before)
    if n_groups > count:
        edges *= groups[:, np.newaxis] == groups
        groups, power = np.arange(len(groups)), 1.0
    else:
        pairs = (count * groups[:, np.newaxis] + groups).ravel()
        edges = np.bincount(pairs, edges.ravel()).reshape(count, count)
        volumes, power = np.bincount(groups, volumes), constants.BALANCE
    np.fill_diagonal(edges, 0.0)
    joined = agglomerate(edges, 0 * edges, volumes, power, len(edges) - n_groups, geometry, _test())
    return _polished(links, joined[groups])
