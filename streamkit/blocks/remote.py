"""The odd row that lies so far out that it would take a centre, or drag one away."""

import numpy as np

from streamkit.arrays import Bools, Floats
from streamkit.blocks.nearest import squared_distance
from streamkit.compiled import kernel

REMOTE_RADII = 10.0
"""A row is remote beyond this many times the RMS radius of the others."""
MOST_IGNORED = 3
"""More remote rows than this are a part of the data."""

_LEAST_ROWS = 16
_CANDIDATES = 2 * MOST_IGNORED + 1


@kernel
def _medoid(points: Floats, weights: Floats, total: float) -> int:
    """The most central of a few points that are drawn evenly by weight."""
    drawn, point, passed = np.empty(_CANDIDATES, np.int64), 0, weights[0]
    for draw in range(_CANDIDATES):
        while passed < (draw + 0.5) / _CANDIDATES * total:
            point += 1
            passed += weights[point]
        drawn[draw] = point
    best, least = 0, np.inf
    for draw in range(_CANDIDATES):
        candidate, cost = drawn[draw], 0.0
        for other in range(_CANDIDATES):
            cost += np.sqrt(squared_distance(points, candidate, points, drawn[other]))
        if cost < least:
            best, least = candidate, cost
    return best


@kernel
def remote(points: Floats, weights: Floats, share: float) -> Bools:
    """The points, up to this share of the weight, that lie far beyond the rest, if that varies.

    The rest is what remains when shells are peeled off, each from the farthest point to half of
    its distance, for as long as they fit in the share.
    """
    gaps, total = np.empty(len(points)), 0.0
    for point in range(len(points)):
        total += weights[point]
    center = _medoid(points, weights, total)
    for point in range(len(points)):
        gaps[point] = squared_distance(points, point, points, center)
    edge = limit = np.inf
    while edge > 0:
        held = squares = farthest = 0.0
        for point in range(len(points)):
            if weights[point] and gaps[point] <= edge:
                held += weights[point]
                squares += weights[point] * gaps[point]
                farthest = max(farthest, gaps[point])
        if held < (1 - share) * total or not squares:
            break
        edge, limit = farthest / 4, max(REMOTE_RADII**2 * squares / held, farthest)
    is_remote = np.empty(len(points), np.bool_)
    for point in range(len(points)):
        is_remote[point] = gaps[point] > limit
    return is_remote


def remote_rows(points: Floats, most: int = MOST_IGNORED) -> Bools:
    """`remote` for up to `most` rows, among enough to tell."""
    share = (most + 0.5) / len(points) if len(points) >= _LEAST_ROWS else 0.0
    return remote(points, np.ones(len(points)), share)
