"""From a self-representation to labels."""

import math

import numpy as np
from scipy.linalg import eigh, qr

from streamkit import Floats, Ints
from streamkit.blocks.kmeans import MAX_ITERATIONS, refine
from streamkit_plugins.jlsmkc.matrices import Singles

_TINY = 1e-30
# k-means gets fewer starts where there are many clusters, as each costs rows x clusters squared.
_MOST_STARTS, _CLUSTERS_IN_ALL_STARTS = 10, 400


def affinity(coefficients: Singles, neighbors: int | None) -> Singles:
    """|S| made symmetric, after each column is cut to its largest entries and scaled to 1."""
    columns = np.abs(coefficients.T, order="C")
    np.fill_diagonal(columns, 0)
    if neighbors is not None:
        if neighbors < len(columns):
            columns *= columns >= np.partition(columns, -neighbors)[:, -neighbors, None]
        columns /= np.maximum(columns.max(axis=1, keepdims=True), _TINY)
    return np.asarray((columns + columns.T) / 2)


def spectral_labels(links: Singles, weights: Floats, n_clusters: int) -> Ints:
    """Labels from 0 up, with no random draw. A point counts as `weights` copies of itself."""
    shares = weights / weights.max()
    scale = np.sqrt(shares / np.maximum(np.einsum("ij,j->i", links, shares), _TINY))
    normalised = np.multiply(links, scale * scale[:, None], dtype=np.float32)
    leading = (len(links) - n_clusters, len(links) - 1)
    embedding = eigh(normalised.T, subset_by_index=leading, overwrite_a=True, check_finite=False)[1]
    points = np.ascontiguousarray(embedding, dtype=np.float64)
    points /= np.maximum(np.linalg.norm(points, axis=1, keepdims=True), _TINY)
    n_starts = min(_MOST_STARTS, math.ceil(_CLUSTERS_IN_ALL_STARTS / n_clusters))
    firsts = np.linspace(0, len(points) - 1, n_starts).astype(int)
    runs = (refine(points, weights, _pivots(points, first), MAX_ITERATIONS) for first in firsts)
    labels = min(runs, key=lambda run: run.cost).labels
    return np.unique(labels, return_inverse=True)[1].astype(np.int64)


def _pivots(points: Floats, first: int) -> Floats:
    """As many points as columns, far from parallel, by a pivoted QR that starts at `first`."""
    # All points have length 1, so rounding would otherwise choose the first pivot.
    favoured = points.copy()
    favoured[first] *= 2
    order = qr(favoured.T, mode="r", pivoting=True, overwrite_a=True, check_finite=False)[1]
    return np.asarray(points[order[: points.shape[1]]])
