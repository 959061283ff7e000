"""Fuzzy c-means on points that are all at hand: the fuzzifier, the starts, and the result."""

import logging
from typing import Literal, NamedTuple

import numpy as np

from streamkit import Floats, Ints
from streamkit.blocks.kmeans import seed_centers
from streamkit.blocks.micro import MicroClusters
from streamkit.blocks.nearest import nearest_centers
from streamkit_plugins.fcm.cmeans import FuzzyFit, iterate, transposed
from streamkit_plugins.fcm.genetic import genetic_centers

type Seeding = Literal["kmeans++", "genetic"]

# Two centres coincide within this share of their clusters' RMS radius.
_COINCIDENT = 0.05


class FuzzySolution(NamedTuple):
    """Centres, each point's nearest and its memberships, J, m, and the iterations taken."""

    centers: Floats
    labels: Ints
    memberships: Floats
    objective: float
    fuzzifier: float
    n_iterations: int


def search(
    points: Floats,
    weights: Floats,
    k: int,
    m: float,
    seeding: Seeding,
    rng: np.random.Generator,
    restarts: int,
    limit: int,
) -> FuzzyFit:
    """The best of `restarts` runs from k-means++, or one run from the genetic search's centres."""
    starts = [seed_centers(points, weights, k, rng)]
    if len(starts[0]) == k:  # Otherwise each distinct point is a centre already.
        if seeding == "genetic":
            starts = [genetic_centers(points, weights, k, m, rng)]
        else:
            starts += [seed_centers(points, weights, k, rng) for _ in range(restarts - 1)]
    by_feature = transposed(points)
    runs = (iterate(by_feature, weights, start, m, limit) for start in starts)
    return min(runs, key=lambda run: run.objective)


def warn_of_collapse(clusters: MicroClusters, m: float) -> None:
    """Log a warning if two centres coincide."""
    centers, _, variances = clusters
    for index in range(1, len(centers)):
        gap = nearest_centers(centers[index : index + 1], centers[:index])[1][0]
        if gap < _COINCIDENT**2 * variances[index]:
            logging.getLogger("streamkit").warning(
                "FCM: centres coincide at fuzzifier=%.3g; lower it, or n_clusters.", m
            )
            return


def choose_fuzzifier(points: Floats, weights: Floats) -> float:
    """2, or less where the centres would collapse on to the mean, as they do in high dimension.

    The mean is a stable solution for m above 1 / (1 - 2 L), L being the largest eigenvalue of the
    scatter of the directions from it. This goes a quarter of the way from 1 to there.
    """
    shares = weights / weights.sum()
    directions = points - shares @ points
    lengths = np.einsum("ij,ij->i", directions, directions)
    directions *= np.sqrt(shares / np.where(lengths > 0, lengths, np.inf))[:, np.newaxis]
    narrow = directions if len(points) > points.shape[1] else directions.T
    scatter = narrow.T @ narrow
    largest = float(np.linalg.eigvalsh(scatter)[-1] / (scatter.trace() or np.nan))
    return 1 + largest / (2 - 4 * largest) if largest < 0.4 else 2.0
