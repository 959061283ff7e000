"""Mean distances from rows to clusters, over all pairs but in memory linear in the window."""

from typing import NamedTuple

import numpy as np

from streamkit import Floats, Ints, Window, kernel
from streamkit.blocks.nearest import squared_distance
from streamkit_evaluators.distances import TILE, middle_of, sites_of, squared_norms, tiles
from streamkit_evaluators.membership import Membership

_SUMS_AT_ONCE = 2**22
# A matrix product gives ten good digits of a squared distance above this share of a squared norm.
_TRUSTED = 1e-5


class _Tile(NamedTuple):
    """Consecutive sites: a row at each, how many rows are there, and where it lies.

    Each of the runs is a cluster, and the start and stop of a stretch of sites that it holds.
    """

    rows: Ints
    copies: Floats
    offsets: Floats
    norms: Floats
    runs: Ints


@kernel
def _take_roots(
    block: Floats, norms: Floats, other_norms: Floats, points: Floats, rows: Ints, others: Ints
) -> None:
    """Turn dot products into distances. Those that rounding may have spoilt are taken anew."""
    for i in range(len(rows)):
        norm, limit, doubtful = norms[i], _TRUSTED * norms[i], 0
        for j in range(len(others)):
            square = norm + other_norms[j] - 2 * block[i, j]
            doubtful += square <= limit
            block[i, j] = np.sqrt(square if square > limit else 0.0)
        if doubtful:
            for j in range(len(others)):
                if not block[i, j]:
                    block[i, j] = np.sqrt(squared_distance(points, rows[i], points, others[j]))


@kernel
def _add_across(block: Floats, runs: Ints, copies: Floats, sums: Floats) -> None:
    """Add to each row of the block its distances to the clusters of the columns."""
    for i in range(len(block)):
        for run in range(len(runs)):
            total = 0.0
            # An index that cannot be negative lets the loop vectorise.
            for j in range(np.uint64(runs[run, 1]), np.uint64(runs[run, 2])):
                total += copies[j] * block[i, j]
            sums[runs[run, 0], i] += total


@kernel
def _add_down(block: Floats, runs: Ints, copies: Floats, sums: Floats) -> None:
    """Add to each column of the block its distances to the clusters of the rows."""
    for run in range(len(runs)):
        cluster = runs[run, 0]
        for i in range(runs[run, 1], runs[run, 2]):
            count = copies[i]
            for j in range(block.shape[1]):
                sums[cluster, j] += count * block[i, j]


def _stretches(values: Ints, step: int = 0) -> tuple[Ints, Ints]:
    """The starts and lengths of the stretches in which the values rise by `step`."""
    edges = np.concatenate([[True], values[1:] - values[:-1] != step, [True]]).nonzero()[0]
    return edges[:-1], edges[1:] - edges[:-1]


def _by_site(window: Window, membership: Membership) -> tuple[Ints, Ints, Membership]:
    """A row at each site in a cluster, its copies, and the membership of the sites.

    Sites in the same clusters stand together, so that a tile has few runs.
    """
    rows, clusters, ids = membership
    firsts, counts = _stretches(rows)
    places = clusters[firsts] * len(ids) + clusters[firsts + counts - 1]
    keys = places * len(window) + sites_of(window.points)[1][rows[firsts]]
    by_key = keys.argsort()
    starts, copies = _stretches(keys[by_key])
    kept = by_key[starts]
    firsts, counts = firsts[kept], counts[kept]
    sites = np.arange(len(kept)).repeat(counts)
    pairs = np.arange(len(sites)) + (firsts + counts - counts.cumsum())[sites]
    return rows[firsts], copies, Membership(sites, clusters[pairs], ids)


def _tiled(points: Floats, rows: Ints, copies: Floats, held: Membership) -> list[_Tile]:
    offsets = points.take(rows, axis=0)
    offsets -= middle_of(offsets)
    norms = squared_norms(offsets)
    # With one spare place, no run carries on into the next cluster or tile.
    shape = len(rows) // TILE + 1, len(held.ids), TILE + 1
    keys = np.sort(
        np.ravel_multi_index((held.rows // TILE, held.clusters, held.rows % TILE), shape)
    )
    starts, lengths = _stretches(keys, step=1)
    tile, cluster, first = np.unravel_index(keys[starts], shape)
    runs = np.array([cluster, first, first + lengths]).T.copy()
    edges = tile.searchsorted(np.arange(shape[0] + 1))
    return [
        _Tile(rows[own], copies[own], offsets[own], norms[own], runs[edges[i] : edges[i + 1]])
        for i, own in enumerate(tiles(len(rows)))
    ]


def _summed_distances(points: Floats, every: list[_Tile], band: slice, n_clusters: int) -> Floats:
    """For each tile in the band, the sum of distances from each cluster's rows to each site.

    A distance serves both of its ends, if both lie in the band.
    """
    sums = np.zeros((band.stop - band.start, n_clusters, TILE))
    for i, here in enumerate(every[band], band.start):
        for j in (*range(band.start), *range(i, len(every))):
            there = every[j]
            block = here.offsets @ there.offsets.T
            _take_roots(block, here.norms, there.norms, points, here.rows, there.rows)
            _add_across(block, there.runs, there.copies, sums[i - band.start])
            if i < j < band.stop:
                _add_down(block, here.runs, here.copies, sums[j - band.start])
    return sums


def _inner_and_outer(
    points: Floats, every: list[_Tile], held: Membership, sizes: Ints
) -> tuple[Floats, Floats]:
    """The mean distance for each pair in `held`, and each site's least to any other cluster."""
    inner, outer = [], []
    for band in tiles(len(every), max(_SUMS_AT_ONCE // (len(sizes) * TILE), 1)):
        sums = _summed_distances(points, every, band, len(sizes))
        pairs = slice(*held.rows.searchsorted([band.start * TILE, band.stop * TILE]))
        sites, clusters = held.rows[pairs], held.clusters[pairs]
        cells, others = (sites // TILE - band.start, clusters, sites % TILE), sizes[clusters] - 1
        inner.append(np.where(others, sums[cells] / np.maximum(others, 1), np.inf))
        sums[cells] = np.inf
        sums *= 1 / sizes[:, None]
        outer.append(sums.min(axis=1).ravel())
    return np.concatenate(inner), np.concatenate(outer)[: held.rows[-1] + 1]


def mean_distances(window: Window, membership: Membership) -> tuple[Floats, Floats, Ints]:
    """For each distinct row in a cluster: a, b, and its copies.

    a is the least mean distance to the other rows of a cluster that holds it, and b the least to
    those of any other cluster. Either is infinite where there is none.
    """
    rows, copies, held = _by_site(window, membership)
    every = _tiled(window.points, rows, copies.astype(np.float64), held)
    inner, b = _inner_and_outer(window.points, every, held, np.bincount(membership.clusters))
    # A site in several clusters belongs to the nearest, and the rest count as other clusters.
    firsts, _ = _stretches(held.rows)
    a = np.minimum.reduceat(inner, firsts)
    least = (inner == a[held.rows]).nonzero()[0]
    inner[least[least.searchsorted(firsts)]] = np.inf
    return a, np.minimum(b, np.minimum.reduceat(inner, firsts)), copies
