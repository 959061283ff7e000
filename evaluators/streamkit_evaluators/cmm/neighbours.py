"""The distances to a point's three nearest neighbours, which may include the point itself."""

import numpy as np
lazy from scipy.spatial import KDTree

from streamkit import Floats, kernel
from streamkit.blocks.nearest import squared_distance
from streamkit_evaluators.distances import TILE, middle_of, squared_norms, tiles

_FEW_TERMS = 100_000
# Norms shrink by far more than the rounding error of a matrix product, which makes a lower bound.
_SHRINK = 1 - 1e-10
# A k-d tree is worth importing for many pairs. With many features it only finds near neighbours
# quickly: those within this share of the points' usual distance from their middle.
_TREE_PAIRS, _FEW_FEATURES, _NEAR = 2_000_000, 5, 0.25
_PROBES = 16


@kernel
def _improve(
    products: Floats,
    query_norms: Floats,
    norms: Floats,
    queries: Floats,
    points: Floats,
    nearest: Floats,
) -> None:
    """Take the exact squared distance wherever its lower bound beats a query's third nearest."""
    for i in range(len(queries)):
        first, second, third = nearest[i, 0], nearest[i, 1], nearest[i, 2]
        limit = third - query_norms[i]
        for j in range(len(points)):
            if norms[j] + products[i, j] <= limit:
                distance = squared_distance(queries, i, points, j)
                third = min(third, max(second, distance))
                second = min(second, max(first, distance))
                first = min(first, distance)
                limit = third - query_norms[i]
        nearest[i, 0], nearest[i, 1], nearest[i, 2] = first, second, third


def _improve_by_products(queries: Floats, points: Floats, nearest: Floats) -> None:
    middle = middle_of(points)
    left, right = queries - middle, points - middle
    left_norms, right_norms = _SHRINK * squared_norms(left), _SHRINK * squared_norms(right)
    right *= -2
    for i in tiles(len(queries), TILE * TILE // min(len(points), TILE)):
        for j in tiles(len(points)):
            products = left[i] @ right[j].T
            _improve(products, left_norms[i], right_norms[j], queries[i], points[j], nearest[i])


def _among_all_pairs(queries: Floats, points: Floats) -> Floats:
    nearest: Floats = np.full((len(queries), 3), np.inf)
    if len(queries) * points.size < _FEW_TERMS:
        # A matrix product would cost more than it saves. With bounds of 0, every pair is measured.
        shape = len(queries), len(points)
        _improve(np.zeros(shape), np.zeros(shape[0]), np.zeros(shape[1]), queries, points, nearest)
    else:
        _improve_by_products(queries, points, nearest)
    np.sqrt(nearest, out=nearest)
    return nearest


def _reach_of_a_tree(points: Floats) -> float:
    """How far a k-d tree finds neighbours faster than all pairs do; 0 if it never does."""
    if points.shape[1] <= _FEW_FEATURES:
        return np.inf
    reach = _NEAR * float(np.sqrt(np.median(squared_norms(points - middle_of(points)))))
    probes = points[:: len(points) // _PROBES + 1]
    return reach if np.median(_among_all_pairs(probes, points)[:, 2]) < reach else 0.0


def three_nearest(queries: Floats, points: Floats) -> Floats:
    """For each query, the three least distances to the points, in order; infinity if too few."""
    if len(queries) * len(points) < _TREE_PAIRS or not (reach := _reach_of_a_tree(points)):
        return _among_all_pairs(queries, points)

    tree = KDTree(points, balanced_tree=False)
    distances: Floats = tree.query(queries, k=3, distance_upper_bound=reach)[0]
    beyond = distances[:, 2] == np.inf
    distances[beyond] = _among_all_pairs(queries[beyond], points)
    return distances
