"""DenStream's answer: clusters of any shape, made of micro-clusters."""

import numpy as np

from streamkit import Bools, Clustering, Floats, Ints
from streamkit.blocks.micro import MicroClusters
from streamkit.blocks.pooling import pooled
from streamkit_plugins.summaries import radii


class Shapes(Clustering):
    """Clusters that are unions of spheres, one around each of their micro-clusters.

    `centers`, `radii` and `weights` describe each union as a whole. In `micro`, each sphere has
    the id of its cluster.
    """

    micro: Clustering

    def __init__(self, members: MicroClusters, member_ids: Ints, radius: float) -> None:
        ids, groups = np.unique(member_ids, return_inverse=True)
        whole = pooled(members, groups, len(ids))
        extents = radii(members._replace(variances=np.maximum(members.variances, radius**2)))
        micro = Clustering(members.centers, extents, members.weights, member_ids)
        super().__init__(whole.centers, radii(whole), whole.weights, ids, micro)

    def assign(self, X: Floats) -> Ints:
        return self.micro.assign(X)

    def assign_row(self, row: Floats) -> int:
        return self.micro.assign_row(row)

    def covers(self, X: Floats) -> Bools:
        rows, members = np.nonzero(self.micro.covers(X))
        covered = np.zeros((len(X), len(self)), dtype=np.bool_)
        covered[rows, np.searchsorted(self.ids, self.micro.ids[members])] = True
        return covered
