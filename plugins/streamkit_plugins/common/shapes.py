"""Clusters of any shape, made of micro-clusters."""

import numpy as np

from streamkit import Bools, Clustering, Floats, Ints


class Shapes(Clustering):
    """Clusters that are unions of spheres. In `micro`, each sphere has the id of its cluster.

    `centers`, `radii` and `weights` describe each union as a whole.
    """

    micro: Clustering

    def assign(self, X: Floats) -> Ints:
        return self.micro.assign(X)

    def assign_row(self, row: Floats) -> int:
        return self.micro.assign_row(row)

    def covers(self, X: Floats) -> Bools:
        rows, members = np.nonzero(self.micro.covers(X))
        order = self.ids.argsort()
        covered = np.zeros((len(X), len(self)), dtype=np.bool_)
        covered[rows, order[self.ids.searchsorted(self.micro.ids[members], sorter=order)]] = True
        return covered
