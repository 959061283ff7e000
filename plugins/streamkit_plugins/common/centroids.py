"""What k-means and fuzzy c-means share: k centres with ids, and their care against outliers."""

import numbers
from typing import Annotated, Any, Literal

import numpy as np

from streamkit import (
    BatchSize,
    Bools,
    ClusterCount,
    Clusterer,
    Count,
    Floats,
    Horizon,
    Index,
    InputError,
    Ints,
    ParameterError,
    Range,
    Seed,
    Shape,
    whole_array,
)
from streamkit.blocks.fading import fading
from streamkit.blocks.identity import Identities
from streamkit.blocks.kmeans import add_center, refine
from streamkit.blocks.micro import MicroClusters
from streamkit.blocks.remote import MOST_IGNORED, REMOTE_RADII
from streamkit_plugins.common.summaries import mean_variance, report_changes

# A centre that is the mean of n fading rows adds 1 / 2n to the cost: here 1%.
_AUTO_HORIZON, _AUTO_ROWS_PER_CLUSTER = 2_500, 50
# Remote rows are ignored unless more than a few come within about this many rows.
_REMOTE_HORIZON = 1_000
# A group is stale if no row comes to it while an average cluster gets this many times its weight.
_PATIENCE = 100
# A cluster is absent once it has missed this many rows, and for this share of the horizon.
_MISSED_ROWS, _LEAST_ABSENCE = 10, 0.4
# Its centre moves when saving / remaining cost x horizons of absence passes this.
_NEED = 2.0
# However short the horizon, one batch must not take a weight down to zero.
_LEAST_KEPT = 1e-30


class CentroidLearner(Clusterer):
    """A learner of `n_clusters` centres."""

    n_clusters: ClusterCount = 5
    horizon: Annotated[
        Horizon | Literal["auto"],
        "How many rows the model remembers; none for all, auto for 2,500 or 50 a cluster if more.",
    ] = "auto"
    batch_size: BatchSize = 500
    seed: Seed = 1

    class Form:
        rng: np.random.Generator
        identities: Identities
        ids: Annotated[Ints, Shape("n_ids"), Index("identities.next_id")]
        n_remote: Annotated[float, Range(0)]
        remote_at: Count

    def init(self, n_features: int) -> None:
        self.rng = np.random.default_rng(self.seed)
        self.identities = Identities()
        self.ids: Ints = np.empty(0, dtype=np.int64)
        self.n_remote = 0.0
        self.remote_at = 0

    @property
    def _horizon(self) -> int | None:
        if self.horizon == "auto":
            return max(_AUTO_HORIZON, _AUTO_ROWS_PER_CLUSTER * self.n_clusters)
        return self.horizon

    @property
    def _remembered(self) -> int:
        """About how many rows the model's weight stands for."""
        return min(self.n_rows, max(self._horizon or self.n_rows, self.batch_size))

    @property
    def _patience(self) -> float:
        """Times its share of all weight, the rows that a group can go without one of its own."""
        return float(_PATIENCE * self.n_clusters * self._remembered)

    def _kept(self, n_rows: int) -> float:
        return max(fading(self._horizon, n_rows), _LEAST_KEPT)

    @staticmethod
    def _surprise(n_rows: int) -> float:
        """A batch is a surprise above this multiple of the usual cost. Small ones vary more."""
        return 2 + 20 / n_rows

    def _credible(self, clusters: MicroClusters, gaps: Floats) -> Bools:
        """Which rows to learn, by their squared distances: all but the odd remote one."""
        remote = gaps > (REMOTE_RADII**2 * _overall_variance(clusters) or np.inf)
        self.n_remote *= fading(_REMOTE_HORIZON, self.n_rows - self.remote_at)
        self.n_remote += int(np.count_nonzero(remote))
        self.remote_at = self.n_rows
        return ~remote | (self.n_remote > MOST_IGNORED)

    def _needed_elsewhere(
        self, clusters: MicroClusters, fed_at: Ints, present: MicroClusters
    ) -> int | None:
        """The cluster absent the longest, if the `present` groups need one more centre.

        By cost alone, a far cluster would keep its centre for many horizons after it left.
        """
        horizon, idle = self._horizon, self.n_rows - fed_at
        if not horizon or idle.max() < _LEAST_ABSENCE * horizon:
            return None
        absent = idle * clusters.weights > _MISSED_ROWS * clusters.weights.sum()
        absent &= idle >= _LEAST_ABSENCE * horizon
        points, weights, _ = present
        if not (0 < np.count_nonzero(absent) < len(absent) and weights.any()):
            return None
        longest = int((idle * absent).argmax())
        urgency, spread = idle[longest] / (_NEED * horizon), mean_variance(present)
        today = refine(points, weights, np.delete(clusters.centers, longest, axis=0), 1)
        if urgency * today.cost <= spread:  # Even a perfect centre would not save enough.
            return None
        better = add_center(points, weights, today.centers, 3)
        return longest if urgency * (today.cost - better.cost) > better.cost + spread else None

    def _rename(self, ids: Ints) -> None:
        report_changes(self, self.ids, ids)
        self.ids = ids

    def _start_centers(self, start: Any, points: Floats) -> Floats:
        centers = whole_array(start)[0]
        if centers.shape != (shape := (self.n_clusters, points.shape[1])):
            raise InputError(
                f"start must have the shape (n_clusters, features) = {shape}; got {centers.shape}"
            )
        return centers


def check_counts(**counts: int) -> None:
    """Refuse an argument that is not a positive integer, by its name."""
    for name, count in counts.items():
        if not isinstance(count, numbers.Integral) or count < 1:
            raise ParameterError(f"{name} must be an integer >= 1; got {count!r}")


def _overall_variance(groups: MicroClusters) -> float:
    """The mean squared distance from a row to the mean of all rows."""
    shares, offsets = groups.weights / groups.weights.sum(), groups.centers - groups.centers[0]
    return mean_variance(groups) + float(shares @ ((offsets - shares @ offsets) ** 2).sum(axis=1))


def covering_radii(groups: MicroClusters) -> Floats:
    """Radii that hold about 95% of a round Gaussian group, in any dimension."""
    radii: Floats = np.sqrt(groups.variances) * (1 + groups.centers.shape[1] ** -0.5)
    return radii
