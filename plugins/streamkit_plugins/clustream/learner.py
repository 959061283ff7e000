"""The CluStream learner."""

import math
from typing import Annotated, Self

import numpy as np

from streamkit import FeatureMap, Floats, Range, Sizes
from streamkit.blocks.kmeans import kmeans
from streamkit.blocks.micro import MicroClusters
from streamkit.blocks.pooling import joined, pooled, selected
from streamkit_plugins.clustream.online import PERIODS, TimedSummary, learn
from streamkit_plugins.common.macro import MacroClusterer


def _recent(summary: TimedSummary) -> MicroClusters:
    """What each slot has absorbed within the horizon."""
    n_slots = len(summary.rows.weights)
    return pooled(summary.periods, np.arange(n_slots * PERIODS) // PERIODS, n_slots)


class CluStream(MacroClusterer):
    """A fixed number of micro-clusters, grouped by k-means over a sliding horizon.

    A row joins the nearest micro-cluster if it lies within its boundary. Otherwise it starts a
    new one, in place of one that has gone stale or of the two closest, which are merged.
    Memory is 5 * `max_micro_clusters` centres.

    Examples
    --------
    >>> from streamkit_plugins import CluStream
    >>> model = CluStream(n_clusters=2)
    >>> for x in [0.0, 1.0, 10.0, 11.0] * 8:
    ...     model.learn_one({"x": x})
    >>> sorted(center["x"] for center in model.centers.values())
    [0.5, 10.5]

    References
    ----------
    Aggarwal, Han, Wang and Yu (2003). A framework for clustering evolving data streams. VLDB.
    """

    boundary: Annotated[
        float, Range(above=0, high=100), "How far a micro-cluster reaches, in RMS radii."
    ] = 2.0

    caveat = "streamkit's variant of CluStream (Aggarwal et al., 2003), not the original."

    keeps_rows = False

    class Form:
        summary: Annotated[TimedSummary, Sizes(slots="_capacity")]

    def init(self, n_features: int) -> None:
        super().init(n_features)
        self.summary = TimedSummary(
            MicroClusters.empty(self._capacity, n_features),
            MicroClusters.empty(self._capacity, 1),
            MicroClusters.empty(self._capacity * PERIODS, n_features),
        )

    @property
    def _period_length(self) -> int:
        return math.ceil(self.horizon / PERIODS) if self.horizon else 2**62

    def _period(self, position: int) -> int:
        """The entry in which the row after `position` others is summed."""
        return position // self._period_length % PERIODS

    def update(self, X: Floats, w: Floats) -> None:
        start, length, horizon = 0, self._period_length, float(self.horizon or math.inf)
        while start < len(X):
            clock = self.n_rows - len(X) + start
            period, part = self._period(clock), slice(start, start + length - clock % length)
            if clock % length == 0:
                self.summary.periods.weights[period::PERIODS] = 0.0
            learn(self.summary, X[part], w[part], clock, period, horizon, self.boundary)
            start = part.stop
        self._regroup()

    def _micro_clusters(self) -> MicroClusters:
        recent = _recent(self.summary)
        return selected(recent, recent.weights.nonzero()[0])

    def remap(self, mapping: FeatureMap) -> None:
        super().remap(mapping)
        rows, times, periods = self.summary
        self.summary = TimedSummary(rows.remapped(mapping), times, periods.remapped(mapping))

    def _ending_at(self, n_rows: int) -> TimedSummary:
        """The summary, as if its last row had been the last of `n_rows`."""
        rows, times, periods = self.summary
        turn = self._period(n_rows - 1) - self._period(self.n_rows - 1)
        entries = np.roll(np.arange(len(periods.weights)).reshape(-1, PERIODS), turn, axis=1)
        times = times._replace(centers=times.centers + (n_rows - self.n_rows))
        return TimedSummary(rows, times, selected(periods, entries.ravel()))

    def merge(self, other: Self) -> None:
        """Pool the micro-clusters as if both parts ended now, and condense them by k-means."""
        n_rows, n_slots = self.n_rows + other.n_rows, self._capacity
        both = TimedSummary(
            *map(joined, self._ending_at(n_rows), other._ending_at(n_rows), strict=True)
        )
        recent = _recent(both)
        for whole_life in (both.rows, both.times):
            whole_life.weights[recent.weights == 0] = 0.0
        # Merging the closest pairs would give up real clusters to keep both parts' noise apart.
        slots = kmeans(recent.centers, recent.weights, n_slots, self.rng).labels
        entries = (slots[:, np.newaxis] * PERIODS + np.arange(PERIODS)).ravel()
        self.summary = TimedSummary(
            pooled(both.rows, slots, n_slots),
            pooled(both.times, slots, n_slots),
            pooled(both.periods, entries, n_slots * PERIODS),
        )
        self._regroup_after_merge()
