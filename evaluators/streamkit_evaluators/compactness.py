"""Measures of how close the assigned rows lie to the centres of their clusters."""

import math

import numpy as np

from streamkit import Clustering, Floats, Measure, Window
from streamkit_evaluators.distances import means, squares_to_centers, tiles
from streamkit_evaluators.membership import Membership


class SSQ(Measure):
    """The sum of squared distances from each assigned row to the centre of its cluster.

    A cluster with no stated centre has the mean of its rows. Undefined when no row is assigned.
    """

    range = (0.0, math.inf)
    bigger_is_better = False
    skips_unassigned = True

    def __call__(self, window: Window, clustering: Clustering) -> float:
        rows, clusters, _ = membership = Membership.assigned(window, clustering)
        if not len(rows):
            return math.nan
        centers, _ = membership.spheres(clustering, window.points.shape[1])
        if np.isnan(centers).any():
            centers = np.where(np.isnan(centers), means(window.points, rows, clusters), centers)
        return float(squares_to_centers(window.points, rows, clusters, centers).sum())


def _worst_ratios(centers: Floats, scatter: Floats, some: slice) -> Floats:
    """For some clusters, the largest ratio of their and another's scatter to the gap between."""
    ours, theirs = np.indices((some.stop - some.start, len(centers))).reshape(2, -1)
    apart = np.sqrt(squares_to_centers(centers, ours + some.start, theirs, centers))
    # As in scikit-learn, clusters with the same mean are not compared.
    apart[apart == 0] = np.inf
    ratios: Floats = (scatter[some, None] + scatter) / apart.reshape(-1, len(centers))
    return np.asarray(ratios.max(axis=1))


class DaviesBouldin(Measure):
    """The mean, over clusters, of scatter against distance to the most similar other cluster.

    Taken on the assigned rows and their means. Undefined for fewer than two clusters, and when
    each row is a cluster of its own.

    Davies and Bouldin, "A cluster separation measure", IEEE TPAMI, 1979.
    """

    range = (0.0, math.inf)
    bigger_is_better = False
    skips_unassigned = True

    def __call__(self, window: Window, clustering: Clustering) -> float:
        rows, clusters, ids = Membership.assigned(window, clustering)
        if not 1 < len(ids) < len(rows):
            return math.nan
        centers = means(window.points, rows, clusters)
        distances = np.sqrt(squares_to_centers(window.points, rows, clusters, centers))
        scatter = np.bincount(clusters, distances) / np.bincount(clusters)
        worst = [_worst_ratios(centers, scatter, some) for some in tiles(len(ids), size=16)]
        return float(np.concatenate(worst).mean())
