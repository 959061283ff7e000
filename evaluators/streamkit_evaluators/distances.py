"""The geometry that the measures share."""

import numpy as np

from streamkit import Floats, Ints, kernel
from streamkit.blocks.nearest import squared_distance

TILE = 160
"""Distances are taken in squares of this side, which stay in the processor's cache."""


def tiles(count: int, size: int = TILE) -> list[slice]:
    return [slice(first, min(first + size, count)) for first in range(0, count, size)]


def squared_norms(points: Floats) -> Floats:
    norms: Floats = np.einsum("ij,ij->i", points, points)
    return norms


def middle_of(points: Floats) -> Floats:
    """A rough median. Seen from there, neither an offset nor an outlier inflates all norms."""
    sample = np.sort(points[:: len(points) // 8 + 1], axis=0)
    middle: Floats = sample[len(sample) // 2]
    return middle


def sites_of(points: Floats) -> tuple[Ints, Ints]:
    """One row for each site (a position that rows have), and the site of each row.

    Rows are sorted along one oblique line, so a position may, rarely and harmlessly, get two sites.
    """
    along = points @ np.sin(np.arange(1.0, points.shape[1] + 1))
    order = along.argsort()
    ties = 1 + (along[order[1:]] == along[order[:-1]]).nonzero()[0]
    is_new = np.ones(len(points), dtype=np.bool_)
    is_new[ties] = (points[order[ties]] != points[order[ties - 1]]).any(axis=1)
    sites = np.empty_like(order)
    sites[order] = is_new.cumsum() - 1
    return order[is_new], sites


@kernel
def _add_offsets(points: Floats, rows: Ints, labels: Ints, origins: Floats, sums: Floats) -> None:
    for i in range(len(rows)):
        row, label = rows[i], labels[i]
        for j in range(points.shape[1]):
            sums[label, j] += points[row, j] - origins[label, j]


def means(points: Floats, rows: Ints, labels: Ints) -> Floats:
    """The mean of these rows for each of their labels, 0, 1, 2, ... Exact for identical rows."""
    sizes = np.bincount(labels)
    any_member = np.empty_like(sizes)
    any_member[labels] = rows
    origins = points[any_member]
    sums = np.zeros_like(origins)
    _add_offsets(points, rows, labels, origins, sums)
    return origins + sums / sizes[:, None]


@kernel
def _measure(points: Floats, rows: Ints, labels: Ints, centers: Floats, out: Floats) -> None:
    for i in range(len(rows)):
        out[i] = squared_distance(points, rows[i], centers, labels[i])


def squares_to_centers(points: Floats, rows: Ints, labels: Ints, centers: Floats) -> Floats:
    """The squared distance from each of these rows to the centre that its label names."""
    squares = np.empty(len(rows))
    _measure(points, rows, labels, centers, squares)
    return squares
