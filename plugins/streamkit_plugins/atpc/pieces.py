"""Groups that neither a cluster's longest axis nor a shell shows, as is common with many features.

k-means cuts half of the rows into small pieces, and neighbours with no valley between them are
joined again. The valleys are measured on the other half, since in many dimensions any rows show one
along a line that was fitted to them.
"""

import numpy as np

from streamkit import Floats, Ints, kernel
from streamkit.blocks.kmeans import refine
from streamkit.blocks.micro import MicroClusters, absorb
from streamkit.blocks.nearest import nearest_centers, squared_distance
from streamkit_plugins.atpc.valley import MERGE_DEPTH, along, valley_between

_ROWS_PER_PIECE = 15
_MOST_PIECES = 40
_ITERATIONS = 3
_FEWEST_HELD_OUT = 5
# Pieces that were once parted by this depth need only MERGE_DEPTH to stay so as they grow.
# Otherwise one wrong join would blur a piece, which would then swallow all others.
_PARTING_DEPTH = 2.0


def hidden_groups(rows: Floats, seed: int) -> list[Ints]:
    """The places of each group's rows, or no groups if the rows are just one."""
    n_pieces = min(len(rows) // 2 // _ROWS_PER_PIECE, _MOST_PIECES)
    if n_pieces < 2 or rows.shape[1] <= 2:  # In a plane, the other tests see all.
        return []
    order = np.random.default_rng(seed).permutation(len(rows))
    fitted, held_out = rows[order[::2]], rows[order[1::2]]
    cut = refine(fitted, np.ones(len(fitted)), fitted[:n_pieces], _ITERATIONS)
    pieces = MicroClusters(cut.centers, cut.weights, np.zeros(n_pieces))
    _rejoin(pieces, held_out, nearest_centers(held_out, cut.centers)[0])
    centers = pieces.centers[pieces.weights > 0]
    if len(centers) < 2:
        return []
    labels = refine(rows, np.ones(len(rows)), centers, _ITERATIONS).labels
    return [np.flatnonzero(labels == group) for group in np.unique(labels)]


@kernel
def _depth_between(centers: Floats, a: int, b: int, rows: Floats, labels: Ints) -> float:
    """The valley between the rows of two pieces, along the line through their centres."""
    axis = np.empty(rows.shape[1])
    for j in range(len(axis)):
        axis[j] = centers[b, j] - centers[a, j]
    places, means = np.empty((2, len(rows), 1)), np.zeros((2, 1))
    counts = np.zeros(2, dtype=np.int64)
    for row in range(len(rows)):
        if labels[row] == a or labels[row] == b:
            side, place = int(labels[row] == b), along(rows, row, centers[a], axis)
            places[side, counts[side], 0] = place
            counts[side] += 1
            means[side, 0] += (place - means[side, 0]) / counts[side]
    if min(counts[0], counts[1]) < _FEWEST_HELD_OUT:
        return 0.0
    return valley_between(means[0], places[0][: counts[0]], means[1], places[1][: counts[1]])[0]


@kernel
def _rejoin(pieces: MicroClusters, rows: Floats, labels: Ints) -> None:
    """Join pieces, the cheapest pair first (Ward, 1963), until a valley parts any two."""
    centers, weights, n_pieces = pieces.centers, pieces.weights, len(pieces.weights)
    # A pair's cost is NaN until it is computed, and infinite once the pair is tested.
    costs = np.full((n_pieces, n_pieces), np.nan)
    needed = np.full((n_pieces, n_pieces), _PARTING_DEPTH)
    while True:
        a, b, least = -1, -1, np.inf
        for i in range(n_pieces):
            for j in range(i if weights[i] else 0):
                if weights[j] and np.isnan(costs[i, j]):
                    gap = squared_distance(centers, i, centers, j)
                    costs[i, j] = gap / (1 / weights[i] + 1 / weights[j])
                if weights[j] and costs[i, j] < least:
                    a, b, least = i, j, costs[i, j]
        if a < 0:
            return
        if _depth_between(centers, a, b, rows, labels) >= needed[a, b]:
            costs[a, b], needed[a, b], needed[b, a] = np.inf, MERGE_DEPTH, MERGE_DEPTH
            continue
        absorb(pieces, a, centers, b, weights[b], 0.0)
        weights[b] = 0.0
        for row in range(len(rows)):
            labels[row] = a if labels[row] == b else labels[row]
        for other in range(n_pieces):
            costs[a, other] = costs[other, a] = np.nan
            needed[a, other] = needed[other, a] = min(needed[a, other], needed[b, other])
