"""Weighted fuzzy c-means (Bezdek, 1981).

It minimises J, the sum over points and centres of mass x squared distance, where the mass is
weight x membership ** m. Kernels take the points by feature, so that they lie across the SIMD
lanes. A pull has a row for each centre: mass x offset by feature, the mass, and its part of J.
"""

import math
from typing import NamedTuple

import numpy as np

from streamkit import Floats, Ints, inner_kernel, kernel
from streamkit.blocks.kmeans import BLOCK, distances_across
from streamkit.blocks.micro import MicroClusters

# The iterations end when no membership changes by this much.
_TOLERANCE = 1e-4
# Added to squared distances, so that a point on a centre belongs to it.
_TINY = 1e-300
# A batch feeds a centre if it gives it this share of an average row's mass.
_FED = 0.01
_MASS, _COST = -2, -1

_ROOT_OF_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))
_LOG2_SERIES = np.array([2 / math.log(2) / odd for odd in range(17, 0, -2)])
_EXP2_SERIES = np.array([math.log(2) ** n / math.factorial(n) for n in range(11, -1, -1)])


@inner_kernel
def _power(base: float, exponent: float) -> float:
    """`base ** exponent` to 12 digits for results from 1e-200 to 1, and no less than that.

    The library's takes one value at a time, and would be most of the work. This one vectorises.
    """
    bits = np.float64(base).view(np.int64)
    octave = (bits - _ROOT_OF_HALF) >> 52
    mantissa = np.int64(bits - (octave << 52)).view(np.float64)
    ratio, series = (mantissa - 1) / (mantissa + 1), 0.0
    for term in range(len(_LOG2_SERIES)):
        series = series * (ratio * ratio) + _LOG2_SERIES[term]
    logarithm = max(exponent * (np.int32(octave) + ratio * series), -665.0)
    whole, series = np.rint(logarithm), 0.0
    for term in range(len(_EXP2_SERIES)):
        series = series * (logarithm - whole) + _EXP2_SERIES[term]
    return series * np.int64((np.int32(whole) + 1023) << 52).view(np.float64)


@inner_kernel
def _raise(bases: Floats, exponent: float, out: Floats) -> None:
    if exponent == 1:
        for i in range(len(out)):
            out[i] = bases[i]
    else:
        for i in range(len(out)):
            out[i] = _power(bases[i], exponent)


@kernel
def _share(
    by_feature: Floats, start: int, centers: Floats, m: float, gaps: Floats, shares: Floats
) -> tuple[Floats, Floats]:
    """Fill in a block's least squared distances and its memberships.

    With closeness c, the least squared distance over a centre's, u = c ** (1 / (m - 1)) / S.
    The results are c and S ** (1 - m), whose product with u is u ** m.
    """
    count = len(gaps)
    closeness, totals, scales = np.empty((len(centers), count)), np.zeros(count), np.empty(count)
    distances_across(by_feature, start, count, centers, closeness)
    for center in range(len(centers)):
        close = closeness[center]
        for i in range(count):
            gaps[i] = min(gaps[i], close[i]) if center else close[i]
    for center in range(len(centers)):
        close, share = closeness[center], shares[center][:count]
        for i in range(count):
            close[i] = (gaps[i] + _TINY) / (close[i] + _TINY)
        _raise(close, 1 / (m - 1), share)
        for i in range(count):
            totals[i] += share[i]
    for i in range(count):
        totals[i] = 1 / totals[i]
    for center in range(len(centers)):
        for i in range(count):
            shares[center, i] *= totals[i]
    _raise(totals, m - 1, scales)
    return closeness, scales


@inner_kernel
def _add_offsets(
    by_feature: Floats, start: int, centers: Floats, masses: Floats, pull: Floats
) -> None:
    """Add a block's mass x offset to the pull. Four features at a time serve all centres."""
    last = len(by_feature) - 1
    for j in range(0, last + 1, 4):
        second, third, fourth = min(j + 1, last), min(j + 2, last), min(j + 3, last)
        a, b = by_feature[j][start:], by_feature[second][start:]
        c, d = by_feature[third][start:], by_feature[fourth][start:]
        for center in range(len(centers)):
            at, mass, sums = centers[center], masses[center], pull[center]
            p, q, r, s = sums[j], sums[second], sums[third], sums[fourth]
            at_a, at_b, at_c, at_d = at[j], at[second], at[third], at[fourth]
            for i in range(len(mass)):
                p += mass[i] * (a[i] - at_a)
                q += mass[i] * (b[i] - at_b)
                r += mass[i] * (c[i] - at_c)
                s += mass[i] * (d[i] - at_d)
            sums[j], sums[second], sums[third], sums[fourth] = p, q, r, s


@kernel
def sweep(
    by_feature: Floats, weights: Floats, centers: Floats, m: float, memberships: Floats
) -> tuple[Floats, int]:
    """Overwrite the memberships, a row for each centre. Return the pull and how many changed."""
    (n_features, n_points), k, n_changed = by_feature.shape, len(centers), 0
    pull, shares = np.zeros((k, n_features + 2)), np.empty((k, min(BLOCK, n_points)))
    for start in range(0, n_points, BLOCK):
        gaps = np.empty(min(BLOCK, n_points - start))
        closeness, scales = _share(by_feature, start, centers, m, gaps, shares)
        for center in range(k):
            masses, share, weight = closeness[center], shares[center], weights[start:]
            before, mass, cost = memberships[center][start:], 0.0, 0.0
            for i in range(len(gaps)):
                n_changed += abs(share[i] - before[i]) >= _TOLERANCE
                before[i] = share[i]
            for i in range(len(gaps)):
                part = weight[i] * scales[i] * share[i]
                masses[i] *= part
                mass += masses[i]
                cost += part * gaps[i]
            pull[center, _MASS] += mass
            pull[center, _COST] += cost
        _add_offsets(by_feature, start, centers, closeness, pull)
    return pull, n_changed


class FuzzyFit(NamedTuple):
    """Where the iterations ended. The clusters are weighted by mass."""

    clusters: MicroClusters
    memberships: Floats
    objective: float
    n_iterations: int


@kernel
def iterate(by_feature: Floats, weights: Floats, start: Floats, m: float, limit: int) -> FuzzyFit:
    """Alternate memberships and centres until those settle, or the centres moved `limit` times.

    A centre with no mass stays put.
    """
    k, centers, iteration = len(start), start.copy(), 0
    memberships, masses, variances = np.zeros((k, len(weights))), np.empty(k), np.empty(k)
    while True:
        pull, n_changed = sweep(by_feature, weights, centers, m, memberships)
        total = objective = 0.0
        for center in range(k):
            masses[center] = max(pull[center, _MASS], _TINY)
            variances[center] = pull[center, _COST] / masses[center]
            total, objective = total + masses[center], objective + pull[center, _COST]
        if iteration == limit or not n_changed:
            return FuzzyFit(
                MicroClusters(centers, masses, variances), memberships, objective, iteration
            )
        for center in range(k):
            for j in range(centers.shape[1] if masses[center] > 1e-100 * total else 0):
                centers[center, j] += pull[center, j] / masses[center]
        iteration += 1


def transposed(points: Floats) -> Floats:
    return points.T.copy()


@kernel
def advance(
    clusters: MicroClusters,
    fed_at: Ints,
    pull: Floats,
    n_rows: int,
    now: int,
    kept: float,
    limit: float,
) -> bool:
    """Fade the clusters and add a batch's pull, unless its J per mass is `limit` times theirs."""
    centers, masses, variances = clusters
    mass = cost = past_mass = past_cost = 0.0
    for center in range(len(centers)):
        mass, cost = mass + pull[center, _MASS], cost + pull[center, _COST]
        past_mass += masses[center]
        past_cost += masses[center] * variances[center]
    if cost / mass > limit * (past_cost / past_mass):
        return False
    for center in range(len(centers)):
        held = max(masses[center] * kept, _TINY)
        masses[center] = total = held + pull[center, _MASS]
        variance = (held * variances[center] + pull[center, _COST]) / total
        for j in range(centers.shape[1]):
            step = pull[center, j] / total
            centers[center, j] += step
            variance -= step * step
        variances[center] = max(variance, 0.0)
        if pull[center, _MASS] > _FED * mass / n_rows:
            fed_at[center] = now
    return True
