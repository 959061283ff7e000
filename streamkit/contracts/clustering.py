"""A clusterer's answer: a set of clusters, and the rule that puts a row in one."""

import functools
from typing import Any

import numpy as np

from streamkit.arrays import NOISE, Bools, Floats, Ints
from streamkit.blocks.nearest import (
    as_spheres,
    covering_sphere,
    distances_between,
    nearest_covering,
)
from streamkit.errors import InputError
from streamkit.state.state import State


class Clustering(State):
    """Clusters as spheres. A row belongs to the nearest centre whose sphere covers it, or to none.

    Other shapes subclass it and override `assign`. All arguments are copied.

    Parameters
    ----------
    centers
        One row for each cluster.
    radii
        One for each cluster, or one for all.
    weights
        How many rows each cluster stands for; 1 by default.
    ids
        The lasting name of each cluster; 0, 1, 2, ... by default.
    micro
        The micro-clusters behind the clusters, if there are any.
    """

    def __init__(
        self,
        centers: Any,
        radii: Any = np.inf,
        weights: Any = 1.0,
        ids: Any = None,
        micro: Clustering | None = None,
    ) -> None:
        self.centers: Floats = np.array(centers, dtype=np.float64, order="C")
        if self.centers.shape == (0,):
            self.centers = self.centers.reshape(0, 0)
        if self.centers.ndim != 2:
            raise InputError(f"centers must have a row for each cluster; got {self.centers.shape}")
        count = len(self.centers)
        self.radii: Floats = np.full(count, radii, dtype=np.float64)
        self.weights: Floats = np.full(count, weights, dtype=np.float64)
        self.ids: Ints = np.full(count, np.arange(count) if ids is None else ids, dtype=np.int64)
        self.micro = micro

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} with the ids {self.ids.tolist()}>"

    @property
    def is_round(self) -> bool:
        """Whether the spheres are the clusters, and do not merely describe them."""
        return type(self).assign is Clustering.assign

    @property
    def _reach(self) -> Floats:
        return self.radii

    @property
    def _ids_and_noise(self) -> Ints:
        """The ids by index, of which -1 is the last."""
        return np.concatenate([self.ids, [NOISE]])

    @functools.cached_property
    def _shortcut(self) -> tuple[int, Floats, list[int]]:
        """The width of a row that may skip `assign`, the spheres, and the ids with -1 last."""
        width = self.centers.shape[1] if self.is_round and len(self) else -1
        return width, as_spheres(self.centers, self._reach), self._ids_and_noise.tolist()

    def checked(self, X: Any) -> Floats:
        """X as a matrix that a kernel may compare with the centres."""
        rows = np.require(X, np.float64, ("C", "W"))
        if rows.ndim != 2 or (len(self) and rows.shape[1] != self.centers.shape[1]):
            raise InputError(f"X must have {self.centers.shape[1]} columns; got {rows.shape}")
        return rows

    def assign(self, X: Floats) -> Ints:
        """The id of each row's cluster, or -1."""
        indices = nearest_covering(self.checked(X), self.centers, self._reach)
        return self._ids_and_noise.take(indices)

    def assign_row(self, row: Floats) -> int:
        """`assign` for one row, without the cost of arrays in and out."""
        width, spheres, ids = self._shortcut
        if len(row) == width:
            return ids[covering_sphere(row, spheres)]
        return int(self.assign(row[np.newaxis])[0])

    def covers(self, X: Floats) -> Bools:
        """For each row and cluster, whether the row lies in it. Spheres may overlap, as in MOA."""
        rows = self.checked(X)
        if not self.is_round or np.isinf(self.radii).any():
            return np.asarray(np.equal.outer(self.assign(rows), self.ids))
        return distances_between(rows, self.centers) <= self.radii


class Partition(Clustering):
    """Clusters that leave no row out: each belongs to the nearest centre, as in k-means.

    The radii only describe the clusters, for plots and for MOA's measures.
    """

    @property
    def _reach(self) -> Floats:
        return np.full(len(self), np.inf)
