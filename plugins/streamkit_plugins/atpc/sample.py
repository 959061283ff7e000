"""The rows of a review: centred, scaled, and with few copies of each."""

from typing import NamedTuple

import numpy as np

from streamkit import Floats, Ints, kernel
from streamkit.blocks.nearest import nearest_centers
from streamkit_plugins.atpc import constants

RESOLUTION = 1e-3
"""Rows that agree to this share of the data's extent are copies."""

_FARTHEST = 1e12  # Its square still fits float32.


class ThinnedRows(NamedTuple):
    """Given row i is about `origin + scale * rows[places[i]]`."""

    rows: Floats
    places: Ints
    origin: Floats
    scale: float


def _extent(points: Floats, origin: Floats) -> float:
    """The distance within which nine tenths of the points lie, apart from those at the origin."""
    squares = nearest_centers(points, origin[np.newaxis])[1]
    squares = np.sort(squares[squares > 0])
    return float(squares[(len(squares) - 1) * 9 // 10] ** 0.5) if len(squares) else 0.0


@kernel
def _standardised(X: Floats, origin: Floats, scale: float, salts: Ints) -> tuple[Floats, Ints]:
    """The rows in new units, and for each a hash that its copies share."""
    rows, keys = np.empty(X.shape), np.empty(len(X), np.int64)
    for row in range(len(X)):
        key = 0
        for j in range(len(origin)):
            rows[row, j] = min(max((X[row, j] - origin[j]) / scale, -_FARTHEST), _FARTHEST)
            key += int(np.rint(rows[row, j] * (1 / RESOLUTION))) * salts[j]
        keys[row] = key
    return rows, keys


def _copies_to_keep(counts: Ints) -> Ints:
    """One of a row, or more if it is a large share of all, or repeats far more than is usual."""
    by_share = 1 + constants.COPIES * counts // counts.sum()
    rare = counts[by_share == 1]
    by_excess = counts * (len(rare) + 1) // (4 * (rare.sum() + 1))
    most = np.minimum(counts, constants.COPIES)
    return np.asarray(np.minimum(np.maximum(by_share, by_excess), most))


def thinned(X: Floats, landmarks: Floats, rng: np.random.Generator) -> ThinnedRows:
    """A file that is read twice is no more evidence than one, so most copies are dropped.

    Those that stay are blurred, or a flood of a few close values would be as many clusters. The
    blur follows the extent of the rows, or of the `landmarks` if that is larger.
    """
    some = X[:: len(X) // 64 + 1]
    origin = np.sort(some, axis=0)[len(some) // 2]
    extent = _extent(X, origin)
    widest = max(extent, _extent(landmarks, origin))
    scale = extent or widest or 1.0
    rows, keys = _standardised(X, origin, scale, rng.integers(2**62, size=len(origin)))
    order, kinds = keys.argsort(), np.empty(len(X), np.int64)
    is_first = np.diff(keys[order], prepend=keys[order[0]] - 1) != 0
    kinds[order] = is_first.cumsum() - 1
    copies = _copies_to_keep(np.bincount(kinds))
    rows = rows.take(order[is_first].repeat(copies), axis=0)
    repeats = (copies > 1).repeat(copies).nonzero()[0]
    blur = min(constants.BLUR * widest / scale, _FARTHEST**0.5) * min(6 / len(origin) ** 0.5, 1)
    rows[repeats] += rng.normal(0, blur, (len(repeats), len(origin)))
    places = (copies.cumsum() - 1)[kinds] - np.arange(len(X)) % copies[kinds]
    return ThinnedRows(rows, places, origin, scale)
