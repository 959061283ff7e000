"""A fresh start: finding one, judging it against the present centres, and handing it the past."""

import numpy as np

from streamkit import Floats
from streamkit.blocks.kmeans import kmeans
from streamkit.blocks.micro import MicroClusters
from streamkit.blocks.nearest import nearest_centers
from streamkit_plugins.common.centroids import covering_radii
from streamkit_plugins.common.swaps import swapped
from streamkit_plugins.fcm.cmeans import FuzzyFit

MANY_CLUSTERS = 10
"""Above this, one start that is mended by swaps is faster and better than several."""

_LLOYD_STEPS = 2
_LOWER, _FAR_LOWER = 0.85, 0.6
# Fitting the window flatters a fresh start: J falls by up to this times centres / rows.
_FLATTERY = 3


def fresh_centers(
    points: Floats, weights: Floats, k: int, rng: np.random.Generator, n_starts: int
) -> Floats:
    """Centres from a few steps of k-means, which cost far less than fuzzy ones."""
    if k > MANY_CLUSTERS and n_starts > 1:
        return swapped(points, weights, kmeans(points, weights, k, rng, 1, _LLOYD_STEPS)).centers
    return kmeans(points, weights, k, rng, n_starts, _LLOYD_STEPS).centers


def is_clearly_better(run: FuzzyFit, rival: FuzzyFit, points: Floats) -> bool:
    """Whether J is far lower, or lower with the median point nearer to its centre.

    A centre that leaves a cluster for scattered outliers lowers J too, but not the median.
    """
    lower = min(_LOWER, 1 - _FLATTERY * len(run.memberships) / len(points))
    if _FAR_LOWER * rival.objective <= run.objective < lower * rival.objective:
        ours, theirs = (nearest_centers(points, r.clusters.centers)[1] for r in (run, rival))
        return bool(np.median(ours) < np.median(theirs))
    return run.objective < _FAR_LOWER * rival.objective


def with_inheritance(run: FuzzyFit, m: float, past: MicroClusters, masses: Floats) -> MicroClusters:
    """A trial's clusters, with the spread and the true `masses` of the past that they cover.

    The trial saw `past` as its first points, with no spread and at lower weights.
    """
    centers, weights, variances = run.clusters
    squares = run.memberships[:, : len(masses)] ** m @ (past.weights * past.variances)
    heirs, gaps = nearest_centers(past.centers, centers)
    covered = np.sqrt(gaps) <= covering_radii(past)
    inherited = np.bincount(heirs, masses * covered, len(centers))
    return MicroClusters(centers, weights + inherited, variances + squares / weights)
