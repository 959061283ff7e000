"""Nearest-centre search."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamkit.arrays import Floats, Ints
from streamkit.blocks.lanes import LANES, add_squared_gap, column, load, repeat, store, where_less
from streamkit.compiled import inlined, inner_kernel, kernel

Singles = NDArray[np.float32]

# Below this share of a row's squared distance from the origin, float32 cannot rank centres.
_RESOLUTION = 1e-9
_SMALLEST_SINGLE, _LARGEST_SINGLE = 1e-30, 1e37


@inner_kernel
def squared_distance(A: Floats, a: int, B: Floats, b: int) -> float:
    """From row `a` of A to row `b` of B, over the columns of A."""
    if A.shape[1] == 2:  # The commonest case, in which the loop would cost more than its work.
        return float((A[a, 0] - B[b, 0]) ** 2 + (A[a, 1] - B[b, 1]) ** 2)
    total = 0.0
    for j in range(A.shape[1]):
        total += (A[a, j] - B[b, j]) ** 2
    return total


@kernel
def distances_between(A: Floats, B: Floats) -> Floats:
    """The distance from each row of A to each row of B."""
    distances = np.empty((len(A), len(B)))
    for a in range(len(A)):
        for b in range(len(B)):
            distances[a, b] = np.sqrt(squared_distance(A, a, B, b))
    return distances


@inner_kernel
def nearest_center(X: Floats, row: int, centers: Floats, n_centers: int) -> tuple[int, float]:
    """Of the first `n_centers`, the nearest to one row (-1 for none) and its squared distance."""
    found, least = -1, np.inf
    for center in range(n_centers):
        distance = squared_distance(X, row, centers, center)
        if distance < least:
            found, least = center, distance
    return found, least


@inner_kernel
def distances_to_four(block: Singles, centers: Singles, first: int) -> tuple[Any, Any, Any, Any]:
    """The squared distances from a block of rows, which lie across the lanes, to four centres."""
    a = b = c = d = repeat(0.0)
    for j in range(centers.shape[1]):
        values = load(block, j * LANES)
        a = add_squared_gap(a, values, repeat(centers[first, j]))
        b = add_squared_gap(b, values, repeat(centers[first + 1, j]))
        c = add_squared_gap(c, values, repeat(centers[first + 2, j]))
        d = add_squared_gap(d, values, repeat(centers[first + 3, j]))
    return a, b, c, d


@inlined
def _search_block(block: Singles, centers: Singles, found: Singles) -> None:
    least, best = repeat(np.inf), repeat(0.0)
    for first in range(0, len(centers), 4):
        a, b, c, d = distances_to_four(block, centers, first)
        ab, ab_index = where_less(b, a, b, a), where_less(b, a, repeat(first + 1), repeat(first))
        cd = where_less(d, c, d, c)
        cd_index = where_less(d, c, repeat(first + 3), repeat(first + 2))
        low, index = where_less(cd, ab, cd, ab), where_less(cd, ab, cd_index, ab_index)
        least, best = where_less(low, least, low, least), where_less(low, least, index, best)
    store(found, 0, best)


@inlined
def _repeats_previous(X: Floats, start: int) -> bool:
    for row in range(start + LANES - 1, start - 1, -1):
        differing = 0
        for j in range(X.shape[1]):
            differing += X[row, j] != X[start - 1, j]
        if differing:
            return False
    return True


@kernel
def nearest_centers(X: Floats, centers: Floats) -> tuple[Ints, Floats]:
    """For each row, the index of the nearest of one or more centres, and its squared distance.

    Centres are ranked in float32, so two whose distances agree to three digits or more may be
    confused. The distance that is returned is exact.
    """
    (n_rows, n_features), n_centers = X.shape, len(centers)
    # Rows lie across the lanes of a block. They and the centres are seen from the first centre.
    shifted = np.empty(((n_centers + 3) // 4 * 4, n_features), dtype=np.float32)
    trusted_above = np.empty(len(shifted))
    for center in range(len(shifted)):
        source, remoteness = min(center, n_centers - 1), 0.0  # A repeat never wins.
        for j in range(n_features):
            offset = centers[source, j] - centers[0, j]
            shifted[center, j], remoteness = offset, remoteness + offset**2
        trusted_above[center] = max(_RESOLUTION * remoteness, _SMALLEST_SINGLE)
    block, found = np.empty((n_features, LANES), np.float32), np.empty(LANES, np.float32)
    indices, distances = np.empty(n_rows, dtype=np.int64), np.empty(n_rows)
    count = min(LANES, n_rows)
    for stop in range(LANES, n_rows + LANES, LANES):
        start = min(stop, n_rows) - count  # The last block overlaps the one before.
        is_repeat = start > 0 and _repeats_previous(X, start)
        if count == LANES and not is_repeat:
            for j in range(n_features):
                store(block, j * LANES, column(X, start, j, centers[0, j]))
            _search_block(block, shifted, found)
        for row in range(start, start + count):
            if is_repeat:
                center, distance = indices[start - 1], distances[start - 1]
            else:
                center = int(found[row - start]) if count == LANES else 0
                distance = squared_distance(X, row, centers, center)
                is_trusted = count == LANES and trusted_above[center] < distance < _LARGEST_SINGLE
                if distance and not is_trusted:
                    center, distance = nearest_center(X, row, centers, n_centers)
            indices[row], distances[row] = center, distance
    return indices, distances


def as_spheres(centers: Floats, radii: Floats) -> Floats:
    """A line for each feature and then one of squared radii, so that searches vectorise."""
    return np.ascontiguousarray(np.vstack([centers.T, radii**2]))


@kernel
def covering_sphere(row: Floats, spheres: Floats) -> int:
    """The index of the nearest centre whose sphere covers one row, or -1. See `as_spheres`."""
    distances, found, least = np.zeros(spheres.shape[1]), -1, np.inf
    for j in range(len(row)):
        value = row[j]
        for sphere in range(len(distances)):
            distances[sphere] += (spheres[j, sphere] - value) ** 2
    for sphere in range(len(distances)):
        if distances[sphere] <= spheres[-1, sphere] and distances[sphere] < least:
            found, least = sphere, distances[sphere]
    return found


@kernel
def _look_further(X: Floats, spheres: Floats, rows: Ints, indices: Ints) -> None:
    for row in rows:
        indices[row] = covering_sphere(X[row], spheres)


def nearest_covering(X: Floats, centers: Floats, radii: Floats) -> Ints:
    """`covering_sphere` for all rows, at the speed and precision of `nearest_centers`."""
    if not len(centers):
        return np.full(len(X), -1)
    indices, distances = nearest_centers(X, centers)
    if len(refused := (distances > (radii**2).take(indices)).nonzero()[0]):
        indices[refused], near = -1, refused[distances[refused] <= radii.max() ** 2]
        _look_further(X, as_spheres(centers, radii), near, indices)
    return indices
