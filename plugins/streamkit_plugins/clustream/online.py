"""CluStream's online phase: each row joins a micro-cluster, or makes room for a new one."""

import math
from typing import Annotated, NamedTuple

import numpy as np

from streamkit import Floats, Sizes, inner_kernel, kernel
from streamkit.blocks.kmeans import distances_across
from streamkit.blocks.micro import MicroClusters, absorb

PERIODS = 4
LAST_ARRIVALS = 20


class TimedSummary(NamedTuple):
    """A micro-cluster in each slot, the free slots last.

    `rows` sums all that it has absorbed and `times` their arrival times, as a single feature.
    `periods` has `PERIODS` entries for each slot: what came in each part of the horizon.
    """

    rows: Annotated[MicroClusters, Sizes(slots="slots")]
    times: Annotated[MicroClusters, Sizes(slots="slots", features=1)]
    periods: Annotated[MicroClusters, Sizes(slots=f"{PERIODS} * slots")]


@inner_kernel
def _nearest(
    points: Floats, row: int, by_feature: Floats, n_slots: int, excluded: int, distances: Floats
) -> tuple[int, float]:
    """The nearest slot to a point and its squared distance. `distances` is room to work in."""
    distances_across(by_feature, 0, n_slots, points[row : row + 1], distances)
    found, least = -1, np.inf
    for slot in range(n_slots):
        if distances[0, slot] < least and slot != excluded:
            found, least = slot, distances[0, slot]
    return found, least


@inner_kernel
def _note_move(centers: Floats, slot: int, by_feature: Floats, gaps: Floats) -> None:
    """Copy a centre to its column, for `_nearest`, and forget its gap, for `_closest_pair`."""
    gaps[slot] = 0.0
    for j in range(len(by_feature)):
        by_feature[j, slot] = centers[slot, j]


@inner_kernel
def _closest_pair(
    centers: Floats, by_feature: Floats, n_slots: int, gaps: Floats, distances: Floats
) -> tuple[int, int]:
    """`gaps` has each slot's squared distance to its nearest other, or 0 if it has moved since.

    Of any pair, the one measured later has a gap that is not too large. So the smallest gap,
    once a new measurement confirms it, belongs to the closest pair.
    """
    while True:
        slot, least = 0, np.inf
        for candidate in range(n_slots):
            if gaps[candidate] < least:
                slot, least = candidate, gaps[candidate]
        other, gaps[slot] = _nearest(centers, slot, by_feature, n_slots, slot, distances)
        if gaps[slot] <= least:
            return min(slot, other), max(slot, other)


@inner_kernel
def _stalest(times: MicroClusters, stale_before: float) -> int:
    """The slot with the oldest relevance stamp, if that is before the given time, or else -1.

    The stamp is the mean time of the last arrivals, if arrival times are normally distributed.
    """
    found = -1
    for slot in range(len(times.weights)):
        stamp = times.centers[slot, 0]
        if stamp < stale_before and times.weights[slot] >= 2 * LAST_ARRIVALS:
            tail = LAST_ARRIVALS / (2 * times.weights[slot])
            normal_quantile = 4.91 * ((1 - tail) ** 0.14 - tail**0.14)  # Tukey's approximation
            stamp += normal_quantile * math.sqrt(times.variances[slot])
        if stamp < stale_before:
            found, stale_before = slot, stamp
    return found


@kernel
def _pour(micro: MicroClusters, source: int, target: int, n_slots: int) -> None:
    """Empty a slot's entries into another's, or into nothing if the target is -1."""
    width = len(micro.weights) // n_slots
    for offset in range(width):
        entry = source * width + offset
        weight, variance = micro.weights[entry], micro.variances[entry]
        if target >= 0 and weight > 0:
            absorb(micro, target * width + offset, micro.centers, entry, weight, variance)
        micro.weights[entry] = 0.0


@kernel
def learn(
    summary: TimedSummary,
    X: Floats,
    w: Floats,
    clock: int,
    period: int,
    horizon: float,
    boundary: float,
) -> None:
    """Absorb rows that all fall in one period. `clock` rows came before them."""
    rows, times, periods = summary
    n_slots, used = len(rows.weights), 0
    while used < n_slots and rows.weights[used] > 0:
        used += 1
    gaps, arrivals = np.empty(n_slots), np.empty((len(X), 1))
    by_feature, distances = np.empty((X.shape[1], n_slots)), np.empty((1, n_slots))
    for slot in range(used):
        _note_move(rows.centers, slot, by_feature, gaps)
    for row in range(len(X)):
        arrivals[row, 0] = clock + row
        slot, distance = _nearest(X, row, by_feature, used, -1, distances)
        if used < n_slots:
            if distance > 0:
                slot, used = used, used + 1
        elif distance > boundary**2 * rows.variances[slot]:
            single = rows.variances[slot] == 0 and times.weights[slot] <= 1
            if (
                not single
                or distance > _nearest(rows.centers, slot, by_feature, used, slot, distances)[1]
            ):
                heir, slot = -1, _stalest(times, clock + row - horizon)
                if slot < 0:
                    heir, slot = _closest_pair(rows.centers, by_feature, used, gaps, distances)
                _pour(rows, slot, heir, n_slots)
                _pour(times, slot, heir, n_slots)
                _pour(periods, slot, heir, n_slots)
                if heir >= 0:
                    _note_move(rows.centers, heir, by_feature, gaps)
        absorb(rows, slot, X, row, w[row], 0.0)
        absorb(times, slot, arrivals, row, 1.0, 0.0)
        absorb(periods, slot * PERIODS + period, X, row, w[row], 0.0)
        _note_move(rows.centers, slot, by_feature, gaps)
