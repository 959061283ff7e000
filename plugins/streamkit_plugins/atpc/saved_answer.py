"""Answers that are spheres: those of the paper's rule, and of format 1 until its first review."""

from typing import Annotated, NamedTuple

import numpy as np

from streamkit import NOISE, Clustering, Floats, Ints, Partition, Range, Shape


class Spheres(NamedTuple):
    """The arguments of a `Clustering`."""

    centers: Annotated[Floats, Shape("spheres", "features"), Range()]
    radii: Annotated[Floats, Shape("spheres")]
    weights: Annotated[Floats, Shape("spheres")]
    ids: Annotated[Ints, Shape("spheres")]


class _Bounded(Partition):
    """A row belongs to the nearest centre, unless it lies in none of the spheres of `micro`."""

    micro: Clustering

    def assign(self, X: Floats) -> Ints:
        return np.where(self.micro.assign(X) == NOISE, NOISE, super().assign(X))


class SavedAnswer(NamedTuple):
    """The clusters, and the spheres outside which all rows are noise if those are others."""

    clusters: Spheres
    bounds: Spheres | None

    def clustering(self) -> Clustering:
        if self.bounds is None:
            return Clustering(*self.clusters)
        return _Bounded(*self.clusters, Clustering(*self.bounds))
