"""What ATPC remembers: micro-clusters, the clusters that own them, and rows to test those on."""

import math

import numpy as np

from streamkit import FeatureMap, Floats, Ints, State
from streamkit.blocks.fading import fading
from streamkit.blocks.identity import Identities
from streamkit.blocks.micro import MicroClusters, absorb
from streamkit.blocks.pooling import joined, selected
from streamkit.blocks.reservoir import Reservoir
from streamkit_plugins.atpc.clusters import STRAY, Clusters
from streamkit_plugins.atpc.offline import regroup
from streamkit_plugins.atpc.online import claim_slot
from streamkit_plugins.atpc.phases import Settings, advance
from streamkit_plugins.atpc.recent import RecentRows

KEPT_ROWS = 2_000
HORIZONS_KEPT = 4
_FEWEST_KEPT_ROWS = 100
# The horizon and the kept rows suffice for this many clusters.
_UNCROWDED = 50
# The clusters together own at most as many micro-clusters as this many of them could.
_FULL_QUOTAS = 16


class Tracker(State):
    """Micro-clusters in slots, and for each slot the index of the cluster that owns it.

    A cluster owns at most `per_cluster`. With 0, no clusters are followed and no rows are kept.
    """

    def __init__(
        self, n_features: int, n_slots: int, per_cluster: int, horizon: int | None, seed: int
    ) -> None:
        self.per_cluster, self.horizon, self.seed = per_cluster, horizon, seed
        self.micro = MicroClusters.empty(n_slots, n_features)
        self.owners: Ints = np.full(n_slots, STRAY)
        self.clusters = Clusters.empty(n_features)
        self.identities = Identities()
        self.stray_vigilance = 0.0
        self.resolution = 0.0
        self.row_weight = 1.0
        self.noise_share = 0.0
        self.surplus = 0.0
        self._forget_rows(n_features)

    def _forget_rows(self, n_features: int) -> None:
        self.recent = RecentRows(self.rows_to_keep if self.per_cluster else 1, n_features)
        # The latest rows cannot speak for a much longer memory, so that gets a sample of its own.
        self.sample: Reservoir | None = None
        if (self.horizon or math.inf) > KEPT_ROWS and self.per_cluster:
            self.sample = Reservoir(KEPT_ROWS, n_features, self.horizon, self.seed)

    @property
    def max_clusters(self) -> int:
        return len(self.owners) // 2

    @property
    def crowding(self) -> int:
        """How many times its usual length the memory is, so that each cluster has enough rows."""
        return math.ceil(len(self.clusters.ids) / _UNCROWDED) or 1

    @property
    def memory(self) -> int | None:
        """The horizon in force."""
        return self.horizon and self.horizon * self.crowding

    @property
    def rows_to_keep(self) -> int:
        wanted = max(HORIZONS_KEPT * (self.horizon or KEPT_ROWS), _FEWEST_KEPT_ROWS)
        return min(wanted, KEPT_ROWS) * self.crowding

    @property
    def quota(self) -> int:
        """The micro-clusters that a cluster may own. A quarter of the slots is left for strays."""
        owned = min(len(self.owners) * 3 // 4, _FULL_QUOTAS * self.per_cluster)
        return min(max(owned // (len(self.clusters.ids) or 1), 1), self.per_cluster)

    def advance(
        self,
        X: Floats,
        w: Floats,
        position: int,
        batch_size: int,
        threshold: float | None,
        watch: tuple[int, int],
    ) -> tuple[int, int]:
        """Absorb batches; return how many rows, and the alarm that they raise."""
        decay = fading(self.memory, batch_size)
        settings = Settings(
            batch_size,
            decay,
            threshold or 0.0,
            self.quota,
            self.resolution,
            self.noise_share,
            *watch,
        )
        n_rows, alarm, self.stray_vigilance, self.surplus, self.row_weight = advance(
            self.micro,
            self.owners,
            self.clusters,
            settings,
            X,
            w,
            position,
            self.stray_vigilance,
            self.surplus,
        )
        if self.per_cluster:
            self.recent.grow(self.rows_to_keep)
            self.recent.add(X[:n_rows], w[:n_rows])
            if self.sample is not None:
                self.sample.add(X[:n_rows], w[:n_rows])
        return n_rows, alarm

    def regroup(self) -> None:
        regroup(self.micro, self.owners, self.clusters, self.quota, self.row_weight)

    def strays(self) -> Ints:
        """The slots of the micro-clusters that lie in no cluster, heaviest first."""
        slots: Ints = np.logical_and(self.owners == STRAY, self.micro.weights).nonzero()[0]
        return slots[(-self.micro.weights[slots]).argsort(kind="stable")]

    def add(self, cluster: Clusters) -> None:
        """Follow one more cluster, with one micro-cluster to begin with."""
        slot = claim_slot(self.micro, self.owners, 0)
        weight = cluster.weights[0] or self.row_weight  # Its parent may have faded to nothing.
        absorb(self.micro, slot, cluster.centers, 0, weight, cluster.variances[0])
        self.owners[slot] = len(self.clusters.ids)
        self.clusters = self.clusters.joined(cluster)

    def remove(self, cluster: int, heir: int = STRAY) -> None:
        """Stop following a cluster. Its micro-clusters go to the heir, or with none are dropped."""
        theirs = self.owners == cluster
        self.owners[theirs] = heir
        if heir == STRAY:
            self.micro.weights[theirs] = 0.0
        self.owners[self.owners > cluster] -= 1
        self.clusters = self.clusters.without(cluster)

    def remap(self, mapping: FeatureMap) -> None:
        stretch, added = mapping.stretch, mapping.added_variance.sum()
        self.micro = self.micro.remapped(mapping)
        self.micro.variances[:] += added
        self.clusters = self.clusters._replace(
            centers=mapping.points(self.clusters.centers),
            radii=np.sqrt((self.clusters.radii * stretch) ** 2 + 9 * added),
            variances=self.clusters.variances * stretch**2 + added,
        )
        self.stray_vigilance *= stretch
        self.resolution *= stretch
        if added:
            # Rows with a guess for the new feature would look like clusters of their own.
            self._forget_rows(len(mapping.source))
            return
        self.recent.rows = mapping.points(self.recent.rows)
        if self.sample is not None:
            self.sample.remap(mapping)

    def merge(self, other: "Tracker", position: int) -> None:
        """Pool all that the two remember. A review then finds the clusters that they share."""
        theirs = other.clusters._replace(ids=self.identities.fresh(len(other.clusters.ids)))
        their_owners = np.where(other.owners == STRAY, STRAY, other.owners + len(self.clusters.ids))
        owners = np.concatenate([self.owners, their_owners])
        pooled = joined(self.micro, other.micro)
        heaviest = np.argsort(-pooled.weights, kind="stable")[: len(self.owners)]
        self.micro = selected(pooled, heaviest)
        self.owners, self.clusters = owners[heaviest], self.clusters.joined(theirs)
        self.clusters.last_seen[:] = position
        self.recent.merge(other.recent)
        if self.sample is not None and other.sample is not None:
            self.sample.merge(other.sample)
