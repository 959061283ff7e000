"""For each row, its few nearest centres in order."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamkit import Floats, Ints, inlined, kernel
from streamkit.blocks.lanes import LANES, column, store
from streamkit.blocks.nearest import Singles, distances_to_four

_BLOCK = 8 * LANES


class Ranking(NamedTuple):
    """Indices of centres, and squared distances to about three digits: a line for each row."""

    centers: Ints
    distances: Floats


@inlined
def _insert(keys: NDArray[np.int32], center: int, mask: int, best: NDArray[np.int32]) -> None:
    """Sort one centre into each row's best. Its index takes the last bits of its distance."""
    for lane in range(keys.shape[1]):
        keys[center, lane] = keys[center, lane] & ~mask | center
    for place in range(len(best)):
        for lane in range(keys.shape[1]):
            key, held = keys[center, lane], best[place, lane]
            best[place, lane], keys[center, lane] = min(key, held), max(key, held)


@inlined
def _measure(rows: Floats, start: int, centers: Singles, block: Singles, found: Singles) -> None:
    for lane in range(0, min(_BLOCK, len(rows) - start), LANES):
        if start + lane + LANES <= len(rows):
            for j in range(rows.shape[1]):
                store(block, j * LANES, column(rows, start + lane, j, 0.0))
        else:
            for row in range(start + lane, len(rows)):
                for j in range(rows.shape[1]):
                    block[j, row % LANES] = rows[row, j]
        for first in range(0, len(centers), 4):
            for place, distances in enumerate(distances_to_four(block, centers, first)):
                store(found, (first + place) * _BLOCK + lane, distances)


@kernel
def _rank(rows: Floats, centers: Floats, own: Ints, found: Ranking) -> None:
    (n_centers, n_features), depth = centers.shape, found.centers.shape[1]
    singles = np.zeros(((n_centers + 3) // 4 * 4, n_features), np.float32)
    for center in range(n_centers):
        for j in range(n_features):
            singles[center, j] = centers[center, j]
    counts = np.zeros(n_centers + 1)
    for center in own:
        counts[center] += 1
    block = np.zeros((n_features, LANES), np.float32)
    distances = np.zeros((len(singles), _BLOCK), np.float32)
    best = np.zeros((depth, _BLOCK), np.float32)
    # The bits of positive floats sort as integers do.
    keys, best_keys, mask = distances.view(np.int32), best.view(np.int32), 1
    while mask < n_centers:
        mask = 2 * mask + 1
    for start in range(0, len(rows), _BLOCK):
        _measure(rows, start, singles, block, distances)
        for lane, center in enumerate(own[start : start + _BLOCK]):
            if center >= 0 and counts[center] > 1:
                distances[center, lane] *= (counts[center] / (counts[center] - 1)) ** 2
        for place in range(depth):
            for lane in range(_BLOCK):
                best[place, lane] = np.inf
        for center in range(n_centers):
            _insert(keys, center, mask, best_keys)
        for lane in range(min(_BLOCK, len(rows) - start)):
            for place in range(depth):
                found.centers[start + lane, place] = best_keys[place, lane] & mask
                best_keys[place, lane] &= ~mask
                found.distances[start + lane, place] = best[place, lane]


def rank(rows: Floats, centers: Floats, depth: int, own: Ints | None = None) -> Ranking:
    """The `depth` nearest centres of rows that lie around the origin and fit float32.

    `own` has, for each row, the centre that is a mean of it and others, or -1. The row is measured
    against the mean of those others, so that it looks like a row that has not been learned.
    """
    shape = len(rows), min(depth, len(centers))
    found = Ranking(np.empty(shape, np.int64), np.empty(shape))
    _rank(rows, centers, np.empty(0, np.int64) if own is None else own, found)
    return found
