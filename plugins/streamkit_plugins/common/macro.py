"""What CluStream and ClusTree share: their parameters, and clusters made of micro-clusters."""

import abc
from typing import Annotated

import numpy as np

from streamkit import (
    BatchSize,
    ClusterCount,
    Clusterer,
    Clustering,
    FeatureMap,
    Horizon,
    Index,
    Ints,
    ParameterError,
    Range,
    Seed,
    Shape,
    Sizes,
)
from streamkit.blocks.identity import Identities
from streamkit.blocks.kmeans import seeding_draws
from streamkit.blocks.micro import MicroClusters
from streamkit.blocks.pooling import selected
from streamkit_plugins.common.grouping import regroup
from streamkit_plugins.common.summaries import SPHERE, radii, report_changes

_RESTARTS_AT_MERGE = 10


class MacroClusterer(Clusterer):
    """A learner that keeps micro-clusters, and groups them into `n_clusters` spheres.

    After each batch, the clusters so far are refined and compete with one fresh run of k-means++.
    """

    n_clusters: ClusterCount = 5
    horizon: Horizon = 1000
    max_micro_clusters: Annotated[
        int | None,
        Range(3, 20_000),
        "The most micro-clusters kept; none for 20 times n_clusters, and at least 100.",
    ] = None
    batch_size: BatchSize = 500
    seed: Seed = 1

    class Form:
        identities: Identities
        ids: Annotated[Ints, Shape("n_ids"), Index("identities.next_id")]
        clusters: Annotated[MicroClusters, Sizes(slots="n_ids")]
        rng: np.random.Generator

        @staticmethod
        def it_has_no_more_than_n_clusters(learner: MacroClusterer) -> bool:
            return len(learner.ids) <= learner.n_clusters

    def __post_init__(self) -> None:
        if self._capacity < self.n_clusters:
            raise ParameterError(
                f"{type(self).__name__}: max_micro_clusters must be at least n_clusters "
                f"({self.n_clusters}); got {self.max_micro_clusters}"
            )

    @property
    def _capacity(self) -> int:
        return self.max_micro_clusters or max(100, 20 * self.n_clusters)

    @abc.abstractmethod
    def _micro_clusters(self) -> MicroClusters:
        """A copy of those that stand for the rows within the horizon, without free slots."""

    def init(self, n_features: int) -> None:
        self.clusters = MicroClusters.empty(0, n_features)
        self.ids = np.empty(0, dtype=np.int64)
        self.identities = Identities()
        self.rng = np.random.default_rng(self.seed)

    def query(self) -> Clustering:
        clusters, micro = self.clusters, self._micro_clusters()
        parts = Clustering(micro.centers, radii(micro), micro.weights)
        return Clustering(clusters.centers, radii(clusters), clusters.weights, self.ids, parts)

    def remap(self, mapping: FeatureMap) -> None:
        self.clusters = self.clusters.remapped(mapping)

    def _regroup(self) -> None:
        micro, before = self._micro_clusters(), self.ids
        found = MicroClusters.empty(self.n_clusters, micro.centers.shape[1])
        draws = seeding_draws(self.n_clusters, self.rng)
        origins = regroup(micro, self.clusters, draws, SPHERE, found)
        if 0 in found.weights.tolist():
            held = found.weights.nonzero()[0]
            found, origins = selected(found, held), origins[held]
        if origins.tolist() != list(range(len(before))):
            self.ids = self.identities.inherit(before, origins)
            report_changes(self, before, self.ids)
        self.clusters = found

    def _regroup_after_merge(self) -> None:
        for _ in range(_RESTARTS_AT_MERGE):
            self._regroup()
