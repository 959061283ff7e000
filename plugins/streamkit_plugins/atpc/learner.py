"""ATPC's parameters, and when each of its phases runs."""

import math
from typing import Annotated, Self

import numpy as np

from streamkit import (
    BatchSize,
    Clusterer,
    Clustering,
    FeatureMap,
    Floats,
    Horizon,
    ParameterError,
    Range,
    Seed,
)
from streamkit.blocks.pooling import selected
from streamkit_plugins.atpc.clusters import STRAY
from streamkit_plugins.atpc.fixed_count import FixedCount, Regrouped, heaviest, refine_grain
from streamkit_plugins.atpc.phases import CALM, DRIFT, FLOOD, UPHEAVAL
from streamkit_plugins.atpc.review import Review
from streamkit_plugins.atpc.schedule import Schedule
from streamkit_plugins.atpc.tracker import Tracker

_MICRO_PER_CLUSTER = 4
# In rows: how often k-means with a fixed k tries a fresh start.
_FINAL_INTERVAL = 1_000


class ATPC(Clusterer):
    """Adaptive two-phase clustering: finds the clusters, their number and the noise by itself.

    Online, a row joins the nearest micro-cluster if it passes a vigilance test, and else starts a
    new one. Offline, micro-clusters that lie in no cluster are cut as noise, and a k-means step
    moves the clusters to the others. A review on the latest rows founds, splits, merges and ends
    clusters, and records that in `events`.

    Memory is `max_micro_clusters` centres and 2,000 rows for every 50 clusters, and a sample of
    2,000 more with a horizon above 2,000.

    Li Zhijie, Liao Xuhong, Liu Jiwang and Jiang Hua (2021) give the two phases. Their literal
    rule is `ATPC(threshold=T, n_clusters=k, horizon=None, noise_cut=0.45, batch_size=1)`.

    >>> rng = np.random.default_rng(0)
    >>> blobs = np.array([[0, 0], [10, 0], [0, 10]])
    >>> model = ATPC()
    >>> model.learn_many(rng.normal(blobs[rng.integers(3, size=1_000)], 0.5))
    >>> len(model.centers), model.predict_one({0: 30.0, 1: 30.0})
    (3, -1)
    """

    n_clusters: Annotated[
        int | None, Range(1, 1_000), "The number of clusters; none to find it."
    ] = None
    threshold: Annotated[
        float | None,
        Range(above=0, high=1e100),
        "T, the largest diameter of a micro-cluster; none to follow the data's scale.",
    ] = None
    noise_cut: Annotated[
        float | None,
        Range(0, below=1),
        "The share of micro-clusters, the lightest, dropped as noise; none to find the noise.",
    ] = None
    horizon: Horizon = 500
    max_micro_clusters: Annotated[
        int, Range(64, 20_000), "The cap on micro-clusters. Half as many clusters can be found."
    ] = 512
    batch_size: BatchSize = 500
    seed: Seed = 1

    def __post_init__(self) -> None:
        if self.n_clusters and 2 * self.n_clusters > self.max_micro_clusters:
            raise ParameterError(
                f"ATPC: max_micro_clusters must be at least twice n_clusters, so "
                f">= {2 * self.n_clusters}; got {self.max_micro_clusters}"
            )

    def init(self, n_features: int) -> None:
        self._rng = np.random.default_rng(self.seed)
        per_cluster = max(_MICRO_PER_CLUSTER, 2 * (self.n_clusters or 0))
        if self.threshold is not None:
            is_literal = self.n_clusters is not None and self.noise_cut is not None
            per_cluster = 0 if is_literal else self.max_micro_clusters
        sample_seed = int(self._rng.integers(2**32))
        self._tracker = Tracker(
            n_features, self.max_micro_clusters, per_cluster, self.horizon, sample_seed
        )
        is_fixed = self.n_clusters is not None or self.noise_cut is not None
        self._final = FixedCount(n_features) if is_fixed else None
        self._schedule = Schedule()

    def update(self, X: Floats, w: Floats) -> None:
        position, watch = self.n_rows - len(X), self._schedule.watch
        _, alarm = self._tracker.advance(X, w, position, len(X), self.threshold, watch)
        is_due = alarm != CALM or self.n_rows >= self._schedule.due
        if is_due:
            self._review(alarm)
        if is_due or len(X) > 1 or self.n_rows % _FINAL_INTERVAL == 0:
            self._fit_final(restart=is_due or self.n_rows % _FINAL_INTERVAL < len(X))

    def update_batches(self, X: Floats, w: Floats) -> None:
        if self._final is not None:
            super().update_batches(X, w)
            return
        schedule, size = self._schedule, self.batch_size
        while len(X):
            until_due = max(math.ceil((schedule.due - self.n_rows) / size), 1) * size
            n_rows, alarm = self._tracker.advance(
                X[:until_due], w, self.n_rows, size, self.threshold, schedule.watch
            )
            self.n_rows += n_rows
            X, w = X[n_rows:], w[n_rows:]
            if alarm != CALM or self.n_rows >= schedule.due:
                self._review(alarm)

    def _review(self, alarm: int) -> None:
        tracker, schedule, position = self._tracker, self._schedule, self.n_rows
        thorough = alarm == UPHEAVAL or position >= schedule.due
        review = Review(tracker, position, thorough, schedule.is_early)
        if thorough and tracker.per_cluster:
            review.thoroughly(position - schedule.last_thorough, schedule.has_time(position))
        elif alarm == FLOOD:
            review.after_flood()
        elif alarm == DRIFT:
            review.after_drift()
        n_changes = len(review.events) + review.is_unsettled
        schedule.reviewed(position, n_changes, thorough, tracker.crowding)
        self._report_found(review)

    def _report_found(self, review: Review) -> None:
        if self._final is None:
            for event in review.events:
                self.report(*event)

    def _fit_final(self, restart: bool) -> None:
        if (final := self._final) is None:
            return
        tracker, before = self._tracker, set(final.ids.tolist())
        k = self.n_clusters or len(tracker.clusters.ids)
        if self.threshold is None:
            refine_grain(tracker, 2 * k, self._rng)
        if self.noise_cut is None:
            slots = np.flatnonzero(tracker.owners != STRAY)
        else:
            slots = heaviest(tracker.micro.weights, self.noise_cut)
        final.fit(selected(tracker.micro, slots), k, self._rng, restart)
        after = set(final.ids.tolist())
        for cluster in sorted(before - after):
            self.report("death", before=[cluster])
        for cluster in sorted(after - before):
            self.report("birth", after=[cluster])

    def query(self) -> Clustering:
        centers, weights, variances = self._tracker.micro
        live = weights.nonzero()[0]
        micro = Clustering(centers[live], np.sqrt(variances[live]), weights[live])
        clusters, final = self._tracker.clusters, self._final
        if final is not None and self.noise_cut is not None:
            return Clustering(final.centers, final.radii, final.weights, final.ids, micro)
        found = Clustering(clusters.centers, clusters.radii, clusters.weights, clusters.ids, micro)
        return found if final is None else Regrouped(final, found)

    def remap(self, mapping: FeatureMap) -> None:
        self._tracker.remap(mapping)
        if self._final is not None:
            self._final.remap(mapping)

    def merge(self, other: Self) -> None:
        """Pool the micro-clusters. Clusters that both know keep this model's ids."""
        tracker, position = self._tracker, self.n_rows + other.n_rows
        first_foreign_id = tracker.identities.next_id
        tracker.merge(other._tracker, position)
        if tracker.per_cluster:
            review = Review(tracker, position, thorough=True, is_early=True)
            review.after_pooling(first_foreign_id)
            self._report_found(review)
        self._fit_final(restart=True)
