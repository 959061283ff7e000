"""A window and its clusters, from a model that only names a cluster for each row."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from streamkit.arrays import NOISE, Floats, Ints
from streamkit.contracts.clustering import Clustering
from streamkit.errors import InputError
from streamkit.rows.donors import KEPT_ROWS, Filler

type Centers = Mapping[int, Mapping[Any, float]]


def completed(points: Floats) -> Floats:
    """The rows, with unknown values filled in from similar ones. No column may be all unknown."""
    if not (unknown := np.isnan(points)).any():
        return points
    spread = np.arange(0, len(points), len(points) // (2 * KEPT_ROWS) + 1)
    knowing = unknown.argmin(axis=0)
    return Filler(points[np.union1d(spread, knowing)]).filled(points)


class Predictions(Clustering):
    """Another library's answers for one window, which are all that is known of its clusters.

    A cluster with no given centre has the mean of its rows, and reaches to the farthest of them.
    """

    def __init__(
        self, points: Floats, labels: Ints, named_centers: Centers, features: Sequence[Hashable]
    ) -> None:
        centers = {
            cluster: [center[name] for name in features]
            for cluster, center in named_centers.items()
            if all(name in center for name in features)
        }
        ids = sorted({*centers, *np.unique(labels).tolist()} - {NOISE})
        members = [points[labels == cluster] for cluster in ids]
        middles = [
            centers.get(i) or rows.mean(axis=0) for i, rows in zip(ids, members, strict=True)
        ]
        radii = [
            np.linalg.norm(rows - middle, axis=1).max(initial=0.0)
            for rows, middle in zip(members, middles, strict=True)
        ]
        matrix = np.reshape(middles, (len(ids), points.shape[1]))
        super().__init__(matrix, radii, list(map(len, members)), ids)
        self._points, self._labels = points, labels

    def assign(self, X: Floats) -> Ints:
        if not np.array_equal(X, self._points):
            raise InputError("this learner's clusters are known for the window's rows only")
        return self._labels
