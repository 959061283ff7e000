"""DenStream's online phase: each row joins a potential or an outlier micro-cluster."""

from typing import Annotated, NamedTuple

import numpy as np

from streamkit import NOISE, Bools, Ints, Range, Shape, Sizes, inner_kernel, kernel
from streamkit.blocks.micro import MicroClusters, absorb, pooled_variance
from streamkit.blocks.nearest import squared_distance
from streamkit.blocks.pooling import joined, selected

# When the radius is lowered, a micro-cluster whose variance is within this factor of the new
# limit may still take rows that do not widen it.
_SLACK = 2.0


class DensitySummary(NamedTuple):
    """Micro-clusters, the row count at which each began, and the id of its cluster or -1."""

    micro: Annotated[MicroClusters, Sizes(slots="slots")]
    births: Annotated[Ints, Shape("slots")]
    ids: Annotated[Ints, Shape("slots"), Range(NOISE)]

    @classmethod
    def empty(cls, n_slots: int, n_features: int) -> DensitySummary:
        births = np.zeros(n_slots, dtype=np.int64)
        return cls(MicroClusters.empty(n_slots, n_features), births, np.full(n_slots, NOISE))

    def only(self, kept: Bools) -> DensitySummary:
        slots = kept.nonzero()[0]
        return DensitySummary(selected(self.micro, slots), self.births[slots], self.ids[slots])

    def pruned(self, potential_weight: float, now: int, horizon: int | None) -> DensitySummary:
        """Without the micro-clusters that, at their rate so far, will never be potential.

        With no horizon, `potential_weight` is taken to grow in step with the stream.
        """
        ages = now - self.births
        share_due = -np.expm1(-ages / horizon) if horizon else ages / max(now, 1)
        return self.only(self.micro.weights > potential_weight * share_due)

    def with_room(self, n_slots: int) -> DensitySummary:
        """A copy with that many free slots at the end."""
        free = DensitySummary.empty(n_slots, self.micro.centers.shape[1])
        births, ids = np.append(self.births, free.births), np.append(self.ids, free.ids)
        return DensitySummary(joined(self.micro, free.micro), births, ids)


@inner_kernel
def _taker(
    micro: MicroClusters,
    used: int,
    groups: MicroClusters,
    row: int,
    limit: float,
    lightest: float,
    too_heavy: float,
) -> int:
    """The nearest micro-cluster in a range of weights, or -1 if its variance would pass `limit`."""
    slot, gap = -1, np.inf
    for candidate in range(used):
        if lightest <= micro.weights[candidate] < too_heavy:
            distance = squared_distance(groups.centers, row, micro.centers, candidate)
            slot, gap = candidate if distance < gap else slot, min(distance, gap)
    # A heavy micro-cluster has room for a stray row, but not for another cluster.
    if slot < 0 or (groups.variances[row] and gap > 4 * limit):
        return -1
    variance = micro.variances[slot]
    widened = pooled_variance(micro.weights[slot], variance, groups.weights[row], 0.0, gap)
    return slot if widened <= limit or widened <= variance <= _SLACK * limit else -1


@inner_kernel
def _slowest_growing(summary: DensitySummary, potential_weight: float, now: int) -> int:
    """Of the outlier micro-clusters, or of all if there is none."""
    found, least = 0, (True, np.inf)
    for slot in range(len(summary.births)):
        weight = summary.micro.weights[slot]
        rank = weight >= potential_weight, weight / (now - summary.births[slot] + 1)
        if rank < least:
            found, least = slot, rank
    return found


@kernel
def insert(
    summary: DensitySummary,
    used: int,
    groups: MicroClusters,
    radius: float,
    potential_weight: float,
    now: int,
) -> None:
    """Absorb groups of rows, each as a row at its centre would be. `used` slots are taken."""
    micro, (X, w, variances) = summary.micro, groups
    for row in range(len(X)):
        slot = _taker(micro, used, groups, row, radius**2, potential_weight, np.inf)
        if slot < 0:
            slot = _taker(micro, used, groups, row, radius**2, 0.0, potential_weight)
        if slot < 0:
            if used < len(micro.weights):
                slot, used = used, used + 1
            else:
                slot = _slowest_growing(summary, potential_weight, now)
            micro.weights[slot], summary.births[slot], summary.ids[slot] = 0.0, now, NOISE
        absorb(micro, slot, X, row, w[row], variances[row])
