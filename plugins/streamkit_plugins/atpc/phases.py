"""The two phases, batch after batch, in a compiled loop that stops when a review is called for."""

from typing import NamedTuple

import numpy as np

from streamkit import Floats, Ints, inner_kernel, kernel
from streamkit.blocks.micro import MicroClusters
from streamkit_plugins.atpc.clusters import (
    STRAY,
    Clusters,
    gap_between,
    has_spread,
    separation,
    too_close,
)
from streamkit_plugins.atpc.offline import regroup
from streamkit_plugins.atpc.online import MOST_STRAYS, join_owned, join_strays

CALM, DRIFT, FLOOD, UPHEAVAL = range(4)
"""What calls for a review: nothing; clusters that spread or meet; many rows in no cluster while a
review is not yet paid for; a cluster that comes or goes."""

# In rows: a stray that may be the beginning of a cluster, and a surplus that cannot wait.
_HEAVY_STRAY = 8
_FLOOD_ROWS = 150
# The share of refused rows may exceed the usual by this much before a surplus builds up.
_NOISE_MARGIN = 0.15
# Noise alone makes the heaviest stray up to this many times as heavy as the others.
_NOISE_PEAK = 5
# A cluster that has fallen to this share of its weight may have died.
_DWINDLED = 0.05
# The two halves of one round cluster have about this separation.
_HALVES = 0.75
# Clusters take turns to be compared with all others, so that the work stays linear in their number.
_COMPARED_PER_BATCH = 16


class Settings(NamedTuple):
    """What holds from one review to the next.

    `threshold` is 0 where it follows the data. `quota`, the micro-clusters that a cluster may own,
    is 0 where no clusters are followed. Alarms count from the position `watch_from` on. From
    `recheck_from` on, two clusters that look like halves of one raise an alarm too.
    """

    batch_size: int
    fading: float
    threshold: float
    quota: int
    resolution: float
    noise_share: float
    watch_from: int
    recheck_from: int


@inner_kernel
def _alarm_of(clusters: Clusters, settings: Settings, position: int, row_weight: float) -> int:
    alarm, variances, resolution = CALM, clusters.variances, settings.resolution
    for cluster in range(len(variances)):
        if clusters.weights[cluster] < _DWINDLED * clusters.reviewed_weights[cluster]:
            return UPHEAVAL
        if has_spread(clusters, cluster, resolution, row_weight):
            alarm = DRIFT
    n_features, n_turns = clusters.centers.shape[1], len(variances) // _COMPARED_PER_BATCH + 1
    for b in range(position // settings.batch_size % n_turns, len(variances), n_turns):
        for a in range(b):
            gap = gap_between(clusters, a, b)
            are_halves = separation(gap, n_features, variances[a], variances[b]) < _HALVES
            if are_halves and position >= settings.recheck_from:
                return UPHEAVAL
            if too_close(gap, n_features, variances[a], variances[b], resolution):
                alarm = DRIFT
    return alarm


@inner_kernel
def _has_heavy_stray(weights: Floats, owners: Ints, row_weight: float) -> bool:
    """Whether the heaviest stray clearly outweighs what noise would give one."""
    heaviest, total, count = 0.0, 0.0, 0
    for slot in range(len(owners)):
        weight = weights[slot] if owners[slot] == STRAY else 0.0
        heaviest, total, count = max(heaviest, weight), total + weight, count + (weight > 0)
    usual = (total - heaviest) / max(count - 1, 1)
    return heaviest >= _HEAVY_STRAY * row_weight + _NOISE_PEAK * usual


@inner_kernel
def _slots_in_use(weights: Floats, at_most: int) -> int:
    """Slots fill from the front, so the work can leave out those after the last in use."""
    while at_most and not weights[at_most - 1]:
        at_most -= 1
    return at_most


@kernel
def advance(
    all_micro: MicroClusters,
    all_owners: Ints,
    clusters: Clusters,
    settings: Settings,
    X: Floats,
    w: Floats,
    position: int,
    stray_vigilance: float,
    surplus: float,
) -> tuple[int, int, float, float, float]:
    """Absorb batches, which follow `position` rows, until X ends or the clusters seem to change.

    `surplus` counts the refused rows beyond the usual noise. Returns the rows absorbed, the alarm,
    the new vigilance and surplus, and the weight of one row.
    """
    stop, alarm, row_weight = 0, CALM, 1.0
    n_used, most_new = len(all_owners), settings.batch_size if settings.threshold else MOST_STRAYS
    while stop < len(X) and not alarm:
        start, stop = stop, min(stop + settings.batch_size, len(X))
        rows, weights = X[start:stop], w[start:stop]
        row_weight = weights[0]
        for weight in weights:
            row_weight = min(row_weight, weight)
        n_used = min(_slots_in_use(all_micro.weights, n_used) + most_new, len(all_owners))
        centers, masses, variances = all_micro
        micro = MicroClusters(centers[:n_used], masses[:n_used], variances[:n_used])
        owners = all_owners[:n_used]
        for slot in range(n_used):
            masses[slot] *= settings.fading

        if settings.threshold:
            refused = np.arange(len(rows))
        else:
            refused = join_owned(micro, owners, clusters, rows, weights, settings.quota)
            usual = (settings.noise_share + _NOISE_MARGIN) * len(rows)
            surplus = max(surplus + len(refused) - usual, 0.0)
        stray_vigilance = join_strays(
            micro, owners, rows, weights, refused, settings.threshold, stray_vigilance
        )
        if settings.quota:
            regroup(micro, owners, clusters, settings.quota, row_weight)
            if position + stop < settings.watch_from:
                alarm = FLOOD if surplus >= _FLOOD_ROWS else CALM
            elif surplus >= _FLOOD_ROWS or _has_heavy_stray(micro.weights, owners, row_weight):
                alarm = UPHEAVAL
            else:
                alarm = _alarm_of(clusters, settings, position + stop, row_weight)
    return stop, alarm, stray_vigilance, surplus, row_weight
