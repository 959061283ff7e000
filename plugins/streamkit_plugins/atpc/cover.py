"""Spheres around micro-clusters, in groups: the shape of the clusters."""

from typing import Annotated, NamedTuple

import numpy as np

from streamkit import NOISE, Clustering, FeatureMap, Floats, Ints, Range, Shape, Sizes
from streamkit.blocks.micro import MicroClusters
from streamkit.blocks.nearest import nearest_covering
from streamkit.blocks.pooling import joined, pooled, selected
from streamkit_plugins.atpc.hierarchy import regroup
from streamkit_plugins.common.shapes import Shapes


class Links(NamedTuple):
    """The entries of the matrix of links that are not 0."""

    pairs: Annotated[Ints, Shape(2, "links"), Range(0)]
    strengths: Annotated[Floats, Shape("links"), Range(0)]

    @classmethod
    def among(cls, matrix: Floats, slots: Ints) -> Links:
        entries = matrix.take(slots, axis=0).take(slots, axis=1).ravel()
        places = (entries != 0).nonzero()[0]
        return cls(np.array(np.divmod(places, len(slots))), entries[places])

    @classmethod
    def none(cls) -> Links:
        return cls(np.empty((2, 0), np.int64), np.empty(0))


class Cover(NamedTuple):
    """A micro-cluster takes the rows that are within a radius of it, its `vigilance`."""

    micro: Annotated[MicroClusters, Sizes(slots="slots")]
    vigilance: Annotated[Floats, Shape("slots"), Range(0)]
    groups: Annotated[Ints, Shape("slots"), Range(0)]
    links: Links

    @classmethod
    def empty(cls, n_features: int) -> Cover:
        micro = MicroClusters.empty(0, n_features)
        return cls(micro, np.empty(0), np.empty(0, np.int64), Links.none())

    @property
    def n_groups(self) -> int:
        return int(self.groups.max()) + 1 if len(self.groups) else 0

    def groups_at(self, points: Floats) -> Ints:
        """The group of the nearest micro-cluster that covers each point, or -1."""
        nearest = nearest_covering(points, self.micro.centers, self.vigilance)
        return np.append(self.groups, NOISE)[nearest]

    def pooled(self) -> MicroClusters:
        """The weight, centre and variance of each group."""
        return pooled(self.micro, self.groups, self.n_groups)

    def part(self, slots: Ints) -> Cover:
        micro = selected(self.micro, slots)
        return Cover(micro, self.vigilance[slots], self.groups[slots], Links.none())

    def joined(self, other: Cover) -> Cover:
        vigilance = np.append(self.vigilance, other.vigilance)
        groups = np.append(self.groups, other.groups)
        return Cover(joined(self.micro, other.micro), vigilance, groups, Links.none())

    def regrouped(self, n_groups: int, known: Cover) -> Cover:
        """In as many groups as asked, if enough micro-clusters differ."""
        if len(self.groups) < 2:
            return self
        n_groups = min(n_groups, len({center.tobytes() for center in self.micro.centers}))
        links, centers = np.zeros((len(self.groups), len(self.groups))), self.micro.centers
        links[tuple(self.links.pairs)] = self.links.strengths
        groups = regroup(links, centers, self.groups, n_groups, known.groups_at(centers))
        return self._replace(groups=groups)

    def remapped(self, mapping: FeatureMap) -> Cover:
        # A new feature is taken to lie within three standard deviations.
        squares = (self.vigilance * mapping.stretch) ** 2 + 9 * mapping.added_variance.sum()
        return self._replace(micro=self.micro.remapped(mapping), vigilance=np.sqrt(squares))

    def shapes(self, ids: Ints) -> Shapes:
        """The groups as clusters with these ids, each with a radius that holds all its spheres."""
        (centers, weights, _), radii = self.pooled(), np.zeros(len(ids))
        offsets = self.micro.centers - centers[self.groups]
        distances = np.sqrt(np.einsum("ij,ij->i", offsets, offsets))
        np.maximum.at(radii, self.groups, distances + self.vigilance)
        micro = Clustering(self.micro.centers, self.vigilance, self.micro.weights, ids[self.groups])
        return Shapes(centers, radii, weights, ids, micro)
