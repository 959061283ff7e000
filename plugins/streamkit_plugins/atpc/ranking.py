"""For each row, its few nearest centres in order."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamkit import Floats, Ints, inlined, inner_kernel, kernel
from streamkit.blocks.lanes import LANES, column, in_order, load, repeat, store, tagged
from streamkit.blocks.nearest import Singles, distances_to_four

type Keys = NDArray[np.int32]


class Ranking(NamedTuple):
    """Indices of centres, and squared distances to about three digits: a line for each row."""

    centers: Ints
    distances: Floats


@inlined
def _keep_nearest(block: Singles, centers: Singles, mask: int, best: Singles) -> None:
    """Sort all centres into `best`, in which an index takes the last bits of its distance."""
    for place in range(len(best)):
        store(best, place * LANES, repeat(np.inf))
    for first in range(0, len(centers), 4):
        a, b, c, d = distances_to_four(block, centers, first)
        a, b = tagged(a, mask, first), tagged(b, mask, first + 1)
        c, d = tagged(c, mask, first + 2), tagged(d, mask, first + 3)
        for place in range(len(best)):
            held, a = in_order(load(best, place * LANES), a)
            held, b = in_order(held, b)
            held, c = in_order(held, c)
            held, d = in_order(held, d)
            store(best, place * LANES, held)


@inner_kernel
def _leave_out(best: Singles, keys: Keys, lane: int, own: int, factor: float, mask: int) -> None:
    """Multiply one row's distance from its `own` centre, and move that to its new place."""
    for place in range(len(best)):
        if keys[place, lane] & mask == own:
            best[place, lane] *= factor
            key = keys[place, lane] & ~mask | own
            while place + 1 < len(best) and keys[place + 1, lane] < key:
                keys[place, lane], place = keys[place + 1, lane], place + 1
            keys[place, lane] = key
            break


@kernel
def _rank(rows: Floats, centers: Floats, own: Ints, found: Ranking) -> None:
    (n_centers, n_features), depth = centers.shape, found.centers.shape[1]
    singles = np.empty(((n_centers + 3) // 4 * 4, n_features), np.float32)
    for center in range(len(singles)):
        for j in range(n_features):
            singles[center, j] = centers[center, j] if center < n_centers else np.inf
    counts, mask = np.zeros(n_centers + 1), 1
    for row in range(len(own)):
        counts[own[row]] += 1
    while mask < n_centers:
        mask = 2 * mask + 1
    block = np.empty((n_features, LANES), np.float32)
    best = np.empty((depth + (len(own) > 0), LANES), np.float32)
    keys = best.view(np.int32)
    for start in range(0, len(rows), LANES):
        count = min(LANES, len(rows) - start)
        for j in range(n_features):
            if count == LANES:
                store(block, j * LANES, column(rows, start, j, 0.0))
            else:
                for lane in range(LANES):
                    block[j, lane] = rows[start + lane % count, j]
        _keep_nearest(block, singles, mask, best)
        for lane in range(count):
            row = start + lane
            size = counts[own[row]] if len(own) and own[row] >= 0 else 0.0
            if size > 1:
                _leave_out(best, keys, lane, own[row], (size / (size - 1)) ** 2, mask)
            for place in range(depth):
                found.centers[row, place] = keys[place, lane] & mask
                keys[place, lane] &= ~mask
                found.distances[row, place] = best[place, lane]


def rank(rows: Floats, centers: Floats, depth: int, own: Ints | None = None) -> Ranking:
    """The `depth` nearest centres of rows that lie around the origin and fit float32.

    `own` has, for each row, the centre that is a mean of it and others, or -1. The row is measured
    against the mean of those others, so that it looks like a row that has not been learned.
    """
    shape = len(rows), min(depth, len(centers))
    found = Ranking(np.empty(shape, np.int64), np.empty(shape))
    _rank(rows, centers, np.empty(0, np.int64) if own is None else own, found)
    return found
