"""Fuzzy c-means on a stream."""

from collections.abc import Mapping
from typing import Annotated, Any, Self, cast

import numpy as np

from streamkit import (
    BatchSize,
    Count,
    FeatureMap,
    Floats,
    Ints,
    Range,
    Shape,
    Sizes,
    table_like,
    whole_array,
)
from streamkit.blocks.kmeans import MAX_ITERATIONS, kmeans
from streamkit.blocks.micro import MicroClusters
from streamkit.blocks.nearest import nearest_centers
from streamkit.blocks.pooling import joined, pooled
from streamkit.blocks.remote import remote_rows
from streamkit_plugins.common.centroids import CentroidLearner, check_counts, covering_radii
from streamkit_plugins.common.summaries import as_groups, latest
from streamkit_plugins.fcm import batch
from streamkit_plugins.fcm.cmeans import advance, iterate, sweep, transposed
from streamkit_plugins.fcm.density import Weighting, density_weights
from streamkit_plugins.fcm.partition import FuzzyPartition
from streamkit_plugins.fcm.trials import (
    MANY_CLUSTERS,
    fresh_centers,
    is_clearly_better,
    with_inheritance,
)

# A fresh start is tried after this many windows of rows. Trials out of turn are earned more slowly,
# and this many can be saved up, plus one for each cluster: in a sorted file, each is a surprise.
_WINDOWS_PER_CHECK, _WINDOWS_PER_EXTRA, _EXTRA_TRIALS = 5, 15, 6
# In a trial the past weighs this much against the window: enough to keep the centres that its rows
# can spare, and too little to hold back those that they need. With no horizon it weighs more, and
# most in the first rows, while nothing is old enough to forget.
_PAST, _ENDLESS_PAST, _EARLY_PAST, _EARLY_ROWS = 0.1, 0.5, 2.0, 2_500
# Starts for the first rows and after a surprise, and the iterations for each.
_STARTS, _FIRST_ITERATIONS, _TRIAL_ITERATIONS = 3, 60, 2
_LEAST_WINDOW, _WINDOWS_PER_FUZZIFIER, _MERGE_RESTARTS = 200, 10, 10


class FCM(CentroidLearner):
    """Fuzzy c-means: each row belongs to every cluster to some degree.

    Each batch moves the centres to the weighted mean of their fading past and the rows' fuzzy
    shares (Bezdek, 1981), unless a fresh start fits the latest rows clearly better. With
    `seeding="genetic"` and `weighting="density"` it is Liu and Zhang's WG-FCM. Memory is the
    centres and the latest max(200, 10 n_clusters, batch_size) rows.

    Examples
    --------
    >>> model = FCM(n_clusters=2)
    >>> model.learn_many([[0, 0], [10, 0], [0, 1], [10, 1]])
    >>> sorted(round(share, 2) for share in model.predict_proba_one({0: 2.5, 1: 0.5}).values())
    [0.1, 0.9]

    References
    ----------
    Bezdek (1981) gives the objective. Liu Rui and Zhang Ning, "Research on a dynamic weighted fuzzy
    clustering algorithm", give WG-FCM, whose formulas are reconstructions here.
    """

    batch_size: BatchSize = 200
    fuzzifier: Annotated[
        float | None, Range(above=1, high=10), "m: higher is fuzzier; none to choose from the data."
    ] = None
    seeding: Annotated[batch.Seeding, "How the first centres are found; genetic is GA-FCM."] = (
        "kmeans++"
    )
    weighting: Annotated[Weighting | None, "Lowers the weight of rows in sparse regions."] = None

    keeps_rows = False

    class Form:
        clusters: Annotated[MicroClusters, Sizes(slots="ids")]
        fed_at: Annotated[Ints, Shape("ids")]
        recent: MicroClusters
        total_weight: Annotated[float, Range(0)]
        check_at: Count
        paid_until: Count
        m: Annotated[float, Range(above=1)]

    def init(self, n_features: int) -> None:
        super().init(n_features)
        self.clusters = MicroClusters.empty(0, n_features)  # Weighted by the sum of w u ** m.
        self.fed_at: Ints = np.empty(0, dtype=np.int64)
        self.recent = MicroClusters.empty(0, n_features)
        self.total_weight = 0.0
        self.check_at = 0  # The row at which the next trial is due.
        self.paid_until = 0  # The row by which the trials out of turn will have been earned.
        self.m = self.fuzzifier or 2.0

    def update(self, X: Floats, w: Floats) -> None:
        kept, window, before = self._kept(len(X)), self._window, self.n_rows - len(X)
        self.total_weight = self.total_weight * kept + float(w.sum())
        rows = as_groups(X, w.copy())
        n_earlier = before if before < window else window - len(X)
        self.recent = joined(latest(self.recent, n_earlier), rows) if n_earlier > 0 else rows
        doubled = self.n_rows.bit_length() > before.bit_length()
        if before < window and (doubled or not _LEAST_WINDOW < self.n_rows < window):
            self._refit()
            return
        self._step(X, kept)
        if not self.fuzzifier and self.n_rows % (_WINDOWS_PER_FUZZIFIER * window) < len(X):
            self._review_fuzzifier()

    def query(self) -> FuzzyPartition:
        order, (centers, weights, _) = self.ids.argsort(), self._counted()
        radii = covering_radii(self.clusters)
        return FuzzyPartition(centers[order], radii[order], weights[order], self.ids[order], self.m)

    def merge(self, other: Self) -> None:
        """Group the centres of both models by k-means. Weights add up; this model's ids live on."""
        both = joined(self._counted(), other._counted())
        best = kmeans(both.centers, both.weights, self.n_clusters, self.rng, _MERGE_RESTARTS)
        masses = np.bincount(best.labels, joined(self.clusters, other.clusters).weights)
        grouped = pooled(both, best.labels, len(masses))
        self._succeed(grouped._replace(weights=masses.astype(np.float64)))
        self.fed_at += other.n_rows
        self.recent = latest(joined(other.recent, self.recent), self._window)
        self.total_weight += other.total_weight
        self.m = min(self.m, other.m)

    def remap(self, mapping: FeatureMap) -> None:
        self.clusters, self.recent = self.clusters.remapped(mapping), self.recent.remapped(mapping)

    def predict_proba_one(self, x: Mapping[Any, Any]) -> dict[int, float]:
        """The row's membership of each cluster, by id. It is empty where `predict_one` gives -1."""
        row, answer = self.row_of(x), cast(FuzzyPartition, self.answer)
        if row is None:
            return {}
        shares = answer.memberships(row[np.newaxis])[0]
        return dict(zip(answer.ids.tolist(), shares.tolist(), strict=True))

    def predict_proba_many(self, X: Any) -> Any:
        """Memberships, a column for each cluster by rising id: a frame for a frame."""
        answer = cast(FuzzyPartition, self.answer)
        return table_like(X, self.answer_rows(X, answer.memberships, np.nan), answer.ids.tolist())

    def solve(
        self,
        X: Any,
        w: Any = None,
        start: Any = None,
        restarts: int = 10,
        max_iterations: int = MAX_ITERATIONS,
    ) -> batch.FuzzySolution:
        """Batch fuzzy c-means on a whole matrix or frame. It leaves the model as it is.

        This is one run from the centres `start` or from the genetic search, or else the best of
        `restarts` runs from k-means++.
        """
        check_counts(restarts=restarts, max_iterations=max_iterations)
        points, weights = whole_array(X, w)
        weights = self._weighted(points, weights)
        m = self.fuzzifier or batch.choose_fuzzifier(points, weights)
        if start is None:
            rng = np.random.default_rng(self.seed)
            run = batch.search(
                points, weights, self.n_clusters, m, self.seeding, rng, restarts, max_iterations
            )
        else:
            centers = self._start_centers(start, points)
            run = iterate(transposed(points), weights, centers, m, max_iterations)
        batch.warn_of_collapse(run.clusters, m)
        centers = run.clusters.centers
        labels = nearest_centers(points, centers)[0]
        return batch.FuzzySolution(
            centers, labels, run.memberships.T, run.objective, m, run.n_iterations
        )

    def _empty_answer(self) -> FuzzyPartition:
        return FuzzyPartition(np.empty((0, len(self.features))), 0.0, 0.0, None, 2.0)

    @property
    def _window(self) -> int:
        """How many rows it takes to judge a set of centres."""
        return max(_LEAST_WINDOW, 10 * self.n_clusters)

    def _counted(self) -> MicroClusters:
        """The clusters, weighted by the rows that they stand for."""
        masses = self.clusters.weights
        return self.clusters._replace(weights=masses / masses.sum() * self.total_weight)

    def _weighted(self, points: Floats, weights: Floats) -> Floats:
        return weights * density_weights(points, self.weighting) if self.weighting else weights

    def _refit(self) -> None:
        """Start again from all rows so far."""
        points, weights, _ = self.recent
        weights = self._weighted(points, weights * ~remote_rows(points))
        self.m = self.fuzzifier or batch.choose_fuzzifier(points, weights)
        k = self.n_clusters
        limit = min(_FIRST_ITERATIONS, 1_000 // k)  # An iteration's work grows as k squared.
        if k > MANY_CLUSTERS and self.seeding == "kmeans++":
            seeds = fresh_centers(points, weights, k, self.rng, _STARTS)
            run = iterate(transposed(points), weights, seeds, self.m, limit)
        else:
            run = batch.search(points, weights, k, self.m, self.seeding, self.rng, _STARTS, limit)
        self._succeed(run.clusters, np.inf)
        if self.n_rows >= self._window:
            self.recent.weights[weights == 0] = 0
            if self.fuzzifier:
                batch.warn_of_collapse(self.clusters, self.m)

    def _step(self, X: Floats, kept: float) -> None:
        """Add the batch, which ends the window. If it is a surprise, try a fresh start first."""
        points, given, _ = self.recent
        weights, new = self._weighted(points, given), slice(-len(X), None)
        if not self._advance(X, weights[new], kept, self._surprise(len(X))):
            credible = self._credible(self.clusters, nearest_centers(X, self.clusters.centers)[1])
            given[new] *= credible
            weights[new] *= credible
            if credible.any() and self._spend_trial() and self._restart(points, weights, _STARTS):
                return
            self._advance(X, weights[new], kept, np.inf)
        if self.n_rows >= self.check_at:
            self._restart(points, weights, 1)

    def _spend_trial(self) -> bool:
        """Whether a trial out of turn is allowed. Bursts would otherwise cause one each batch."""
        price = _WINDOWS_PER_EXTRA * self._window
        if self.paid_until >= self.n_rows + (_EXTRA_TRIALS + self.n_clusters) * price:
            return False
        self.paid_until = max(self.paid_until, self.n_rows) + price
        return True

    def _review_fuzzifier(self) -> None:
        points, weights, _ = self.recent
        m = batch.choose_fuzzifier(points, weights)
        if not 0.8 < (m - 1) / (self.m - 1) < 1.25:  # Chance alone should move no membership.
            self.m = m

    def _advance(self, X: Floats, w: Floats, kept: float, limit: float) -> bool:
        memberships = np.empty((len(self.ids), len(X)))
        pull, _ = sweep(transposed(X), w, self.clusters.centers, self.m, memberships)
        return advance(self.clusters, self.fed_at, pull, len(X), self.n_rows, kept, limit)

    @property
    def _past_share(self) -> float:
        if self.n_rows < min(self._horizon or _EARLY_ROWS, _EARLY_ROWS):
            return _EARLY_PAST
        return _PAST if self.horizon else _ENDLESS_PAST

    def _restart(self, rows: Floats, row_weights: Floats, n_starts: int) -> bool:
        """Take fresh centres if they are clearly better, or if one of today's is stale."""
        self.check_at = self.n_rows + _WINDOWS_PER_CHECK * self._window
        old, window = self.clusters, as_groups(rows, row_weights)
        shares = old.weights / old.weights.sum()
        alive = self.n_rows - self.fed_at <= self._patience * shares
        if (spare := self._needed_elsewhere(old, self.fed_at, window)) is not None:
            alive[spare] = False
        discount = self._past_share * row_weights.sum()
        past = old._replace(weights=np.minimum(shares, 1 / len(shares)) * alive * discount)
        points, weights, _ = joined(past, window)
        seeds = fresh_centers(points, weights, self.n_clusters, self.rng, n_starts)
        by_feature = transposed(points)
        run = iterate(by_feature, weights, seeds, self.m, _TRIAL_ITERATIONS)
        if alive.all() and len(seeds) <= len(alive):
            today = iterate(by_feature, weights, old.centers, self.m, 0)
            if not is_clearly_better(run, today, rows):
                return False
        self._take_over(with_inheritance(run, self.m, past, old.weights * alive), rows)
        return True

    def _take_over(self, new: MicroClusters, rows: Floats) -> None:
        """Adopt a trial's clusters. One with none of the window's rows stays as idle as it was."""
        fed_at = self.fed_at[nearest_centers(new.centers, self.clusters.centers)[0]]
        fed_at[nearest_centers(rows, new.centers)[0]] = self.n_rows
        self._succeed(new)
        self.fed_at = fed_at
        if self._spend_trial():  # The window may have straddled a change.
            self.check_at = self.n_rows + self._window

    def _succeed(self, new: MicroClusters, least_reach: float = 0.0) -> None:
        """Replace the clusters. An id passes on if either centre lies in the other's sphere."""
        old = self.clusters
        reach = np.maximum.outer(covering_radii(new).clip(least_reach), covering_radii(old))
        self._rename(self.identities.by_distance(self.ids, old.centers, new.centers, reach))
        self.clusters, self.fed_at = new, np.full(len(self.ids), self.n_rows)
