"""Clusters that are given by labelled landmarks."""

from typing import Annotated, NamedTuple

import numpy as np

from streamkit import Clustering, Floats, Ints, Range, Shape, Sizes, kernel
from streamkit.blocks.pooling import pooled
from streamkit_plugins.common.summaries import as_groups
from streamkit_plugins.jlsmkc.matrices import Singles, product
from streamkit_plugins.jlsmkc.pool import KERNELS, KernelPool

_VOTERS = 5
_BLOCK_ROWS = 1_024


@kernel
def _vote(coefficients: Singles, labels: Ints, weights: Floats) -> Ints:
    """In each row, the largest few entries vote for their columns' labels, by magnitude."""
    winners = np.empty(len(coefficients), dtype=np.int64)
    sizes, voters = np.empty(_VOTERS), np.zeros(_VOTERS, dtype=np.int64)
    for row in range(len(coefficients)):
        for place in range(_VOTERS):
            sizes[place], voters[place] = 0.0, 0
        for column in range(len(labels)):
            size, place = abs(coefficients[row, column]), _VOTERS - 1
            if size > sizes[place]:
                while place and size > sizes[place - 1]:
                    sizes[place], voters[place] = sizes[place - 1], voters[place - 1]
                    place -= 1
                sizes[place], voters[place] = size, column
        most = -1.0
        for candidate in voters:
            votes = 0.0
            for place in range(_VOTERS):
                if labels[voters[place]] == labels[candidate]:
                    votes += sizes[place] * weights[voters[place]]
            if votes > most:
                most, winners[row] = votes, labels[candidate]
    return winners


class Representer(NamedTuple):
    """Writes any row as a combination of the landmarks: its kernel values times `projection`."""

    pool: Annotated[KernelPool, Sizes(n_points="n_points")]
    kernel_weights: Annotated[Floats, Shape(len(KERNELS))]
    projection: Annotated[Singles, Shape("n_points", "n_points")]

    def coefficients(self, rows: Floats) -> Singles:
        return product(self.pool.mixed(rows, self.kernel_weights), self.projection)


class Landmarks(NamedTuple):
    """The rows that were last clustered, their weights, and the id of each one's cluster."""

    points: Annotated[Floats, Shape("n_points", "features"), Range()]
    weights: Annotated[Floats, Shape("n_points"), Range(0)]
    ids: Annotated[Ints, Shape("n_points"), Range(0)]

    def spheres(self) -> tuple[Floats, Floats, Floats, Ints]:
        """Each cluster's mean, twice its RMS radius, its weight and its id."""
        ids, labels = np.unique(self.ids, return_inverse=True)
        centers, totals, variances = pooled(as_groups(self.points, self.weights), labels, len(ids))
        return centers, 2 * np.sqrt(variances), totals, ids


class LandmarkClustering(Clustering):
    """A row belongs where the landmarks that best represent it do. Spheres only describe."""

    def __init__(self, landmarks: Landmarks, representer: Representer) -> None:
        super().__init__(*landmarks.spheres())
        self.landmarks = landmarks
        self.representer = representer

    def assign(self, X: Floats) -> Ints:
        rows, (_, weights, ids) = self.checked(X), self.landmarks
        labels = np.empty(len(rows), dtype=np.int64)
        for start in range(0, len(rows), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            labels[block] = _vote(self.representer.coefficients(rows[block]), ids, weights)
        return labels
