"""Leading batch k-means out of a poor start, one centre at a time."""

import numpy as np

from streamkit import Floats
from streamkit.blocks.kmeans import Solution, add_center, refine
from streamkit.blocks.nearest import distances_between

_ITERATIONS = 2
# A swap must save this share of what an average cluster costs.
_LEAST_SAVING = 0.5


def swapped(points: Floats, weights: Floats, best: Solution) -> Solution:
    """Add a centre at the costliest point and drop the least needed one, while that pays.

    With many clusters, nearly every start leaves two on one centre, so restarts do not help.
    """
    while best.cost > 0:
        grown = add_center(points, weights, best.centers, _ITERATIONS)
        spare = _least_needed(grown)
        tried = refine(points, weights, np.delete(grown.centers, spare, axis=0), _ITERATIONS)
        saving = (1 - tried.cost / best.cost) * len(best.centers)
        if saving < _LEAST_SAVING or not tried.weights.all():
            break
        best = tried
    return best


def _least_needed(solution: Solution) -> int:
    """The centre whose points cost the least to hand to its neighbour."""
    gaps = distances_between(solution.centers, solution.centers)
    np.fill_diagonal(gaps, np.inf)
    return int((solution.weights * gaps.min(axis=1) ** 2).argmin())
