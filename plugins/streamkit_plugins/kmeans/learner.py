"""Mini-batch k-means that follows drift and moves centres to where they are needed."""

import math
from typing import Annotated, Any, Self

import numpy as np

from streamkit import (
    NOISE,
    BatchSize,
    FeatureMap,
    Floats,
    Index,
    Ints,
    Partition,
    Shape,
    Sizes,
    whole_array,
)
from streamkit.blocks.kmeans import MAX_ITERATIONS, Solution, kmeans, refine, seed_centers
from streamkit.blocks.micro import MicroClusters
from streamkit.blocks.nearest import nearest_centers
from streamkit.blocks.pooling import joined
from streamkit.blocks.remote import remote_rows
from streamkit_plugins.common.centroids import CentroidLearner, check_counts, covering_radii
from streamkit_plugins.common.summaries import as_groups, mean_variance
from streamkit_plugins.common.swaps import swapped
from streamkit_plugins.kmeans.halves import (
    advance,
    halve_anew,
    may_hide_two,
    prune,
    share_out,
    wholes,
)
from streamkit_plugins.kmeans.trading import rebalance

# Slots beyond `n_clusters`, in which a surprising batch tries out new centres.
_SPARE_SLOTS = 8
# A row is outlying beyond this many times the distortion.
_OUTLYING = 4.0
# A cluster is absent from a batch below this share of its usual rows, and then counts this much.
_ABSENT = 0.1
# A trade of centres must pay by this many standard errors, so that chance changes no id, and
# by what this many ordinary rows cost.
_CONFIDENCE, _LEAST_GAIN = 6.0, 10
# In rows for each cluster: the time between reviews, which compare all pairs of clusters; how
# long a half is left alone after its last row; and how long it counts as present.
_REVIEW_ROWS, _PAUSE_ROWS, _PRESENT_ROWS = 40, 5, 20
# A batch must bring this many rows for each cluster to show that one has moved.
_FOLLOWING_ROWS = 16
# Rows from one check for hidden clusters to the next, and how many it looks at.
_HALVING_INTERVAL, _HALVING_ROWS = 3_000, 200
_WARM_UP_ITERATIONS, _MERGE_RESTARTS = 25, 10


class KMeans(CentroidLearner):
    """Mini-batch k-means with fading, which re-seeds the centres that are not needed.

    Each batch moves the centres to the weighted mean of their past and their rows. With
    `horizon="auto"`, a cluster that clearly moves takes its
    past along. Each cluster is kept as two halves, and is split when that saves more than
    joining two others costs. Memory is 2 (n_clusters + 8) centres, and at first up to
    max(2,000, 5 n_clusters) rows.

    Examples
    --------
    >>> model = KMeans(n_clusters=2, horizon=None)
    >>> model.learn_many([[0, 0], [10, 10], [0, 1], [10, 11]])
    >>> sorted(model.query().centers.tolist()), model.distortion
    ([[0.0, 0.5], [10.0, 10.5]], 0.25)

    References
    ----------
    Sculley (2010). Web-scale k-means clustering.
    """

    batch_size: BatchSize = 1_000

    keeps_rows = False

    class Form:
        first_rows: MicroClusters | None
        slots: Annotated[Ints, Shape("ids"), Index(f"n_clusters + {_SPARE_SLOTS}")]
        fed_at: Annotated[Ints, Shape(f"2 * n_clusters + {2 * _SPARE_SLOTS}")]
        halves: Annotated[MicroClusters, Sizes(slots="fed_at")]

    def init(self, n_features: int) -> None:
        super().init(n_features)
        self.first_rows: MicroClusters | None = MicroClusters.empty(0, n_features)
        self.slots: Ints = np.empty(0, dtype=np.int64)
        self.halves: MicroClusters
        self.fed_at: Ints
        self._clear(n_features)

    def update(self, X: Floats, w: Floats) -> None:
        self.halves.weights[:] *= self._kept(len(X))
        if self.first_rows is not None:
            self._warm_up(self.first_rows, X, w)
        else:
            self._step(X, w)
        if self.horizon and self.n_rows % _HALVING_INTERVAL < len(X):
            self._check_halves(X, w)
        interval = max(500, min(_REVIEW_ROWS * self.n_clusters, 10 * self._remembered))
        if self.n_rows % interval < len(X):
            self._review()

    def update_batches(self, X: Floats, w: Floats) -> None:
        """`update` neither changes nor keeps its rows, so they need no copy."""
        for start in range(0, len(X), size := self.batch_size):
            self.update(X[start : start + size], w[start : start + size])

    def query(self) -> Partition:
        clusters = self._clusters()
        return Partition(clusters.centers, covering_radii(clusters), clusters.weights, self.ids)

    def merge(self, other: Self) -> None:
        """Cluster the halves of both models anew. Weights add up, and this model's ids live on."""
        owners = np.full(2 * len(self.fed_at), NOISE)
        owners[2 * self.slots] = owners[2 * self.slots + 1] = self.ids
        groups = joined(self.halves, other.halves)
        times = np.concatenate([self.fed_at + other.n_rows, other.fed_at + self.n_rows])
        best = kmeans(groups.centers, groups.weights, self.n_clusters, self.rng, _MERGE_RESTARTS)
        self._regroup(groups, times, owners, best)
        self.first_rows = None

    def remap(self, mapping: FeatureMap) -> None:
        self.halves = self.halves.remapped(mapping)
        if self.first_rows is not None:
            self.first_rows = self.first_rows.remapped(mapping)

    @property
    def distortion(self) -> float:
        """The mean squared distance from a remembered row to its centre; NaN before any row."""
        return mean_variance(self._clusters()) if self.n_rows else math.nan

    def solve(
        self,
        X: Any,
        w: Any = None,
        start: Any = None,
        restarts: int = 10,
        max_iterations: int = MAX_ITERATIONS,
    ) -> Solution:
        """Batch k-means on a whole matrix or frame. It leaves the model as it is.

        This is the cheapest of `restarts` runs from k-means++, with single centres then moved
        while that pays, or one plain run from the centres `start`.
        """
        check_counts(restarts=restarts, max_iterations=max_iterations)
        points, weights = whole_array(X, w)
        if start is not None:
            return refine(points, weights, self._start_centers(start, points), max_iterations)
        rng = np.random.default_rng(self.seed)
        best = kmeans(points, weights, self.n_clusters, rng, restarts, max_iterations)
        better = swapped(points, weights, best)
        return best if better is best else refine(points, weights, better.centers, max_iterations)

    def _clusters(self) -> MicroClusters:
        return wholes(self.halves, self.slots)

    def _clear(self, n_features: int) -> None:
        n_halves = 2 * (self.n_clusters + _SPARE_SLOTS)
        self.halves = MicroClusters.empty(n_halves, n_features)
        self.fed_at = np.zeros(n_halves, dtype=np.int64)

    def _slot_weights(self) -> Floats:
        weights: Floats = self.halves.weights[::2] + self.halves.weights[1::2]
        return weights

    def _warm_up(self, earlier: MicroClusters, X: Floats, w: Floats) -> None:
        """Keep the first rows, and start again from them whenever they have grown much."""
        k, before = self.n_clusters, self.n_rows - len(X)
        earlier.weights[:] *= self._kept(len(X))
        grown = 3 * len(X) >= before or self.n_rows.bit_length() > before.bit_length()
        # 200 rows for each cluster, but fewer where a large k would make the work too long.
        last = self.n_rows >= max(5 * k, min(200 * k, 20_000 // k))
        rows = joined(earlier, as_groups(X, w))
        self.first_rows = None if last else rows
        if grown or last:
            self._refit(rows)
        else:
            self._step(X, w)

    def _refit(self, rows: MicroClusters) -> None:
        """Cluster the first rows from a fresh start, or from today's centres if that is as good."""
        rows = rows._replace(weights=rows.weights * ~remote_rows(rows.centers))
        points, weights, _ = rows
        best = kmeans(points, weights, self.n_clusters, self.rng, 1, _WARM_UP_ITERATIONS)
        owners = np.full(len(points), NOISE)
        if len(self.ids):
            centers = self._clusters().centers
            owners = self.ids[nearest_centers(points, centers)[0]]
            if len(centers) >= len(best.centers):
                kept = refine(points, weights, centers, _WARM_UP_ITERATIONS)
                best = kept if kept.weights.all() and 0.99 * kept.cost <= best.cost else best
        self._regroup(rows, np.arange(self.n_rows - len(points), self.n_rows) + 1, owners, best)

    def _regroup(self, groups: MicroClusters, times: Ints, owners: Ints, best: Solution) -> None:
        """Build the halves from `best`, a clustering of groups that had the ids `owners`."""
        self._clear(groups.centers.shape[1])
        share_out(self.halves, self.fed_at, groups, best.labels, times)
        self.slots = np.arange(count := len(best.centers))
        self._rename(self.identities.by_overlap(owners, best.labels, groups.weights, count))

    def _step(self, X: Floats, w: Floats) -> None:
        follows = self.horizon == "auto" and len(X) >= _FOLLOWING_ROWS * self.n_clusters
        is_learned, nearest, gaps = advance(
            self.halves, self.fed_at, self.slots, X, w, self.n_rows, self._surprise(len(X)), follows
        )
        if not is_learned:
            clusters = self._clusters()
            self._reseed(X, w * self._credible(clusters, gaps), clusters, nearest, gaps)

    def _reseed(
        self, X: Floats, w: Floats, clusters: MicroClusters, nearest: Ints, gaps: Floats
    ) -> None:
        """Give the outlying rows centres of their own, then come down to `n_clusters` again."""
        slots, free = self.slots[nearest], (self._slot_weights() == 0).nonzero()[0]
        outlying = ((gaps > _OUTLYING * mean_variance(clusters)) & (w > 0)).nonzero()[0]
        if len(outlying):
            seeds = seed_centers(rows := X[outlying], w[outlying], _SPARE_SLOTS, self.rng)
            seed, distances = nearest_centers(rows, seeds)
            closer = distances < gaps[outlying]
            slots[outlying[closer]] = free[seed[closer]]
        share_out(self.halves, self.fed_at, as_groups(X, w), slots, np.full(len(X), self.n_rows))
        usual = clusters.weights * (len(X) / clusters.weights.sum())
        present = np.bincount(slots, minlength=len(self.fed_at))[self.slots]
        self._rebalance(self.slots[present + 1 < _ABSENT * usual] if self.horizon else None)

    def _check_halves(self, X: Floats, w: Floats) -> None:
        if (slot := may_hide_two(self.halves, self.slots)) is not None:
            is_member = self.slots[nearest_centers(X, self._clusters().centers)[0]] == slot
            latest = is_member.nonzero()[0][-_HALVING_ROWS:]
            halve_anew(self.halves, self.fed_at, slot, X[latest], w[latest])

    def _review(self) -> None:
        """Drop what is stale, trade centres, and free one whose cluster has left."""
        prune(self.halves, self.fed_at, self.n_rows, self._patience, _PAUSE_ROWS * self.n_clusters)
        self._rebalance()
        fed_at = np.maximum(self.fed_at[::2], self.fed_at[1::2])[self.slots]
        if fed_at.min() < self.n_rows:
            lately = self.n_rows - self.fed_at <= _PRESENT_ROWS * self.n_clusters
            present = self.halves._replace(weights=self.halves.weights * lately)
            if (spare := self._needed_elsewhere(self._clusters(), fed_at, present)) is not None:
                self.halves.weights.reshape(-1, 2)[self.slots[spare]] = 0
                self._rebalance()

    def _rebalance(self, absent: Ints | None = None) -> None:
        discounts = np.ones(self.n_clusters + _SPARE_SLOTS)
        if absent is not None:
            discounts[absent] = _ABSENT
        margin = 1 + _CONFIDENCE * math.sqrt(self.n_clusters / self._remembered)
        least_gain, origins = _LEAST_GAIN / self._remembered, np.full(len(discounts), -1)
        origins[self.slots] = np.arange(len(self.slots))
        if rebalance(
            self.halves, self.fed_at, origins, discounts, self.n_clusters, margin, least_gain
        ):
            self.slots = self._slot_weights().nonzero()[0]
            self._rename(self.identities.inherit(self.ids, origins[self.slots]))
