"""The few nearest points of a point."""

import numpy as np

from streamkit import Floats, Ints, inner_kernel, kernel
from streamkit.blocks.kmeans import distances_across

_PROBES_AT_ONCE = 8


@inner_kernel
def _keep_least(distances: Floats, nearest: Ints, gaps: Floats) -> None:
    """Insert each distance among the sorted `gaps`, if it is below the last of them."""
    farthest = gaps[-1]
    for point in range(len(distances)):
        if distances[point] < farthest:
            rank = len(gaps) - 1
            while rank and distances[point] < gaps[rank - 1]:
                nearest[rank], gaps[rank], rank = nearest[rank - 1], gaps[rank - 1], rank - 1
            nearest[rank], gaps[rank] = point, distances[point]
            farthest = gaps[-1]


@kernel
def _search(probes: Floats, by_feature: Floats, nearest: Ints, gaps: Floats) -> None:
    distances = np.empty((_PROBES_AT_ONCE, by_feature.shape[1]))
    for first in range(0, len(probes), _PROBES_AT_ONCE):
        some = probes[first : first + _PROBES_AT_ONCE]
        distances_across(by_feature, 0, by_feature.shape[1], some, distances)
        for probe in range(len(some)):
            _keep_least(distances[probe], nearest[first + probe], gaps[first + probe])


def neighbours(
    probes: Floats, points: Floats, count: int, within: Floats | float = np.inf
) -> tuple[Ints, Floats]:
    """For each probe, the `count` nearest points in order, and the squared distances to them.

    Places that no point below the squared distance `within` fills have the index -1.
    """
    nearest, gaps = np.full((len(probes), count), -1), np.empty((len(probes), count))
    gaps.T[:] = within
    _search(probes, points.T.copy(), nearest, gaps)
    return nearest, gaps
