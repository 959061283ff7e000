"""Weights that make fuzzy c-means ignore outliers, from the local outlier factor's densities.

The densities are those of Breunig et al., "LOF: identifying density-based local outliers", 2000.
"""

from typing import Literal

import numpy as np
lazy from scipy.spatial import KDTree

from streamkit import Floats

type Weighting = Literal["density", "lof"]

_NEIGHBOURS = 20


def density_weights(points: Floats, weighting: Weighting) -> Floats:
    """From 0 to 1: `density` is (density / median density) ** 2, and `lof` is 1 / LOF."""
    if len(points) < 2:
        return np.ones(len(points))
    ranks = range(2, min(_NEIGHBOURS + 1, len(points)) + 1)  # The nearest is the point itself.
    distances, neighbours = KDTree(points).query(points, ranks)
    reach = np.maximum(distances, distances[:, -1][neighbours]).mean(axis=1)
    if not reach.any():
        return np.ones(len(points))
    # Repeated points are infinitely dense, and would leave no weight to the others.
    reach[reach == 0] = typical = np.median(reach[reach > 0])
    if weighting == "density":
        relative: Floats = np.minimum(1.0, typical / reach)
        return relative**2
    factors: Floats = reach * (1 / reach)[neighbours].mean(axis=1)
    return 1 / np.maximum(1.0, factors)
