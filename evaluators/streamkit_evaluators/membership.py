"""Which rows lie in which clusters, and how that compares with the labels."""

from typing import NamedTuple, Self

import numpy as np

from streamkit import NOISE, Clustering, Floats, Ints, Window


def numbered(labels: Ints) -> tuple[Ints, Ints]:
    """The distinct labels in order, and the position of each row's label among them."""
    if len(labels) and int(labels.max()) - int(low := labels.min()) < len(labels):
        # Counting is several times as fast as sorting.
        shifted = labels - low
        present = np.bincount(shifted) > 0
        return present.nonzero()[0] + low, (present.cumsum() - 1).take(shifted)
    return np.unique(labels, return_inverse=True)


class Membership(NamedTuple):
    """Pairs of a row and a cluster that holds it, by row. A row may be in any number of pairs.

    Only clusters that hold a row count. They are numbered from 0, and `ids` names them.
    """

    rows: Ints
    clusters: Ints
    ids: Ints

    @classmethod
    def assigned(cls, window: Window, clustering: Clustering) -> Self:
        """The learner's own answer."""
        labels = window.assigned(clustering)
        rows = np.flatnonzero(labels != NOISE)
        ids, clusters = numbered(labels[rows])
        return cls(rows, clusters, ids)

    @classmethod
    def covered(cls, window: Window, clustering: Clustering) -> Self:
        """MOA's: a row is in every cluster that covers it."""
        rows, columns = np.nonzero(clustering.covers(window.points))
        occupied, clusters = numbered(columns)
        return cls(np.ascontiguousarray(rows), clusters, clustering.ids[occupied])

    def spheres(self, clustering: Clustering, n_features: int) -> tuple[Floats, Floats]:
        """The centre and radius of each cluster; NaN if the clustering does not describe it."""
        centers = np.full((len(self.ids), n_features), np.nan)
        radii = np.full(len(self.ids), np.nan)
        if clustering.centers.shape[1] == n_features:
            _, ours, theirs = np.intersect1d(self.ids, clustering.ids, return_indices=True)
            centers[ours], radii[ours] = clustering.centers[theirs], clustering.radii[theirs]
        return centers, radii


class Contingency(NamedTuple):
    """The cells above zero of a table that counts rows by cluster and class, and its margins."""

    clusters: Ints
    classes: Ints
    counts: Ints
    cluster_sizes: Ints
    class_sizes: Ints

    @classmethod
    def of(cls, found: Ints, truth: Ints) -> Self:
        """Every distinct label, -1 too, is one cluster or one class."""
        clusters, classes = numbered(found)[1], numbered(truth)[1]
        cluster_sizes, class_sizes = np.bincount(clusters), np.bincount(classes)
        cells, counts = np.unique(clusters * len(class_sizes) + classes, return_counts=True)
        return cls(*np.divmod(cells, len(class_sizes)), counts, cluster_sizes, class_sizes)
