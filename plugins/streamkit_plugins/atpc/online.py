"""The online phase: the vigilance test, batch after batch, until a review is called for."""

import math
from typing import NamedTuple

import numpy as np

from streamkit import Floats, Ints, inlined, inner_kernel, kernel
from streamkit.blocks.micro import MicroClusters, absorb
from streamkit.blocks.nearest import nearest_center, nearest_centers, squared_distance
from streamkit_plugins.atpc.cover import Cover
from streamkit_plugins.atpc.schedule import Budget, is_exhausted
from streamkit_plugins.atpc.watch import (
    SILENT,
    Watch,
    are_close,
    follow,
    is_silent_after,
    surprise,
)

N_STRAYS = 16


class Settings(NamedTuple):
    """What holds between reviews. Of each batch, the last `n_tested` rows are tested."""

    batch_size: int
    n_tested: int
    budget: Budget
    fading: float
    noise_share: float
    stray_vigilance: float
    change: float
    jump: float
    steady: float
    closeness: float


@inlined
def join(cover: Cover, X: Floats, w: Floats, origins: Floats) -> tuple[MicroClusters, Ints]:
    """Each row adds its weight to the nearest micro-cluster, if it passes the vigilance test.

    Returns the count, mean and variance of the rows that each group takes, and the rows refused.
    `origins` lie near the means, so that the sums stay exact.
    """
    means, weights = np.zeros(origins.shape), np.zeros(len(origins))
    counts, variances = np.zeros(len(origins)), np.zeros(len(origins))
    refused, n_refused = np.arange(len(X)), 0
    if not len(origins):
        return MicroClusters(means, counts, variances), refused
    nearest, distances = nearest_centers(X, cover.micro.centers)
    for row in range(len(X)):
        slot, weight, square = nearest[row], w[row], 0.0
        if distances[row] > cover.vigilance[slot] ** 2:
            refused[n_refused], n_refused = row, n_refused + 1
            continue
        group = cover.groups[slot]
        for j in range(X.shape[1]):
            step = X[row, j] - origins[group, j]
            means[group, j] += weight * step
            square += step * step
        cover.micro.weights[slot] += weight
        weights[group] += weight
        counts[group] += 1
        variances[group] += weight * square
    for group in range(len(origins)):
        weight = weights[group] if counts[group] else 1.0
        variances[group] /= weight
        for j in range(X.shape[1]):
            variances[group] -= (means[group, j] / weight) ** 2
            means[group, j] = origins[group, j] + means[group, j] / weight
    return MicroClusters(means, counts, variances), refused[:n_refused]


@inner_kernel
def join_strays(strays: MicroClusters, X: Floats, refused: Ints, vigilance: float) -> float:
    """Each refused row joins a stray micro-cluster, or starts one in place of the lightest.

    Returns how many rows the heaviest stray gains in a batch beyond what noise would give it.
    """
    weights, heaviest, total = strays.weights, 0.0, 0.0
    for row in refused:
        slot, distance = nearest_center(X, row, strays.centers, len(weights))
        if distance > vigilance**2:
            for other in range(len(weights)):
                if weights[other] < weights[slot]:
                    slot = other
            weights[slot] = 0.0
        absorb(strays, slot, X, row, 1.0, 0.0)
    for slot in range(len(weights)):
        heaviest, total = max(heaviest, weights[slot]), total + weights[slot]
        weights[slot] *= 3 / 4
    return max(heaviest - SILENT - 4 * (total - heaviest) / len(weights), 0.0) / 4


@inlined
def _has_met_another(watch: Watch, cluster: int, closeness: float) -> bool:
    for other in range(len(watch.shares)):
        is_close = are_close(watch.lately, cluster, other, closeness)
        if is_close and not are_close(watch.reviewed, cluster, other, closeness):
            return True
    return False


@inner_kernel
def _watch(
    watch: Watch,
    batch: MicroClusters,
    n_rows: int,
    position: int,
    settings: Settings,
    steps: Floats,
) -> float:
    """Follow the clusters through one batch, and return how many of its rows call for a review."""
    misfits, is_steady = 0.0, surprise(watch, batch.weights) < settings.steady
    # Clusters take turns to be compared with all others, so that the work stays linear.
    turn, n_turns = position // settings.batch_size, len(steps) // 8 + 1
    for cluster, count in enumerate(batch.weights):
        is_regular = not watch.has_paused[cluster]
        if is_silent_after(watch, cluster, count, n_rows, position):
            if is_steady and is_regular and watch.seen[cluster] >= settings.budget.last:
                misfits += watch.shares[cluster] * n_rows
        elif count:
            gap = squared_distance(batch.centers, cluster, watch.lately.centers, cluster)
            limit = (settings.jump**2 + settings.change / count) * watch.reviewed.variances[cluster]
            # When the mix changes, or one cluster is all there is, a jump may be a new cluster.
            has_changed = gap > limit
            if is_steady and not (has_changed and count > (1 - settings.steady) * n_rows):
                has_changed = follow(watch, cluster, batch, settings.change, steps)
                if watch.changes[cluster] and (cluster + turn) % n_turns == 0:
                    has_changed |= _has_met_another(watch, cluster, settings.closeness)
            misfits += count / 2 * (has_changed and is_regular)
    return misfits


@kernel
def advance(
    cover: Cover,
    watch: Watch,
    strays: MicroClusters,
    settings: Settings,
    X: Floats,
    w: Floats,
    position: int,
    misfits: float,
) -> tuple[int, float]:
    """Absorb batches until X ends or the misfits exhaust the budget; return both counts."""
    stop, (centers, weights, _) = 0, cover.micro
    while stop < len(X) and not (stop and is_exhausted(settings.budget, position + stop, misfits)):
        size = min(settings.batch_size, len(X) - stop)
        stop, n_rows = stop + size, min(size, settings.n_tested)
        rows, stride, fading = X[stop - n_rows : stop], size / n_rows, settings.fading**size
        for slot in range(len(weights)):
            weights[slot] = max(weights[slot] * fading, 1e-100) / stride
        batch, refused = join(cover, rows, w[stop - n_rows : stop], watch.lately.centers)
        usual = settings.noise_share * n_rows
        surplus = len(refused) - usual - 2 * math.sqrt(usual + n_rows / 500)
        misfits = max(misfits + stride * surplus, 0.0)
        misfits += stride * join_strays(strays, rows, refused, settings.stray_vigilance)
        steps = np.zeros(watch.shifts.shape)
        if settings.fading < 1:
            misfits += stride * _watch(watch, batch, n_rows, position + stop, settings, steps)
        for slot, group in enumerate(cover.groups):
            weights[slot] *= stride
            for j in range(X.shape[1]):
                centers[slot, j] += steps[group, j]
    return stop, misfits
