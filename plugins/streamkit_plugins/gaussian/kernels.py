"""The compiled loops: scoring rows, and learning them with resistance to anomalies.

A row's *distance* is the length of its standardised vector z. Its *outlyingness* is the sum of z⁴,
which notices one wild feature among hundreds. Learning goes by outlyingness.
"""

import math

import numpy as np

from streamkit import Floats, inner_kernel, kernel

LARGEST = 1e300
"""Sums of powers stop here, so that they stay finite."""
LAST, RISES, STEP, FIRST_STEP = range(4)
"""The lines of `steps`: each feature's last value, how often it rises, and by how much."""
RARE_SHARE = 0.15
"""Anomalies are a smaller share of the recent rows than this. What is more common is normal."""

# The least standard deviation, as a share of the mean and outright. A constant feature has it.
_ROUNDING, _SMALLEST_SCALE = 1e-15, 1e-50
# A feature seldom moves if it rises in under the first share of rows; under the second, never.
_SELDOM, _FORGOTTEN = 0.2, 1e-6
# The most that one batch changes a step, as a factor. The step so tends to the median rise.
_STEP_CHANGE = 1.2
# The tolerance, as a multiple of the outlyingness that only rare rows exceed.
_AROUND_A_MODE, _INSIDE_A_TAIL = 2.5, 0.25


@kernel
def whitened(X: Floats, scaling: Floats, whitener: Floats) -> Floats:
    """`scaling` holds the mean of each feature, and below it 1 over the standard deviation.

    `whitener` is lower triangular and undoes the correlations, or is empty if there are none.
    A library's product would round differently for each number of rows.
    """
    Z = np.empty(X.shape)
    for row in range(len(X)):
        z = Z[row]
        for j in range(len(z)):
            z[j] = (X[row, j] - scaling[0, j]) * scaling[1, j]
        for i in range(len(whitener) - 1, -1, -1):
            value, line = 0.0, whitener[i]
            for j in range(i + 1):
                value += line[j] * z[j]
            z[i] = value
    return Z


@kernel
def sums_of_powers(Z: Floats) -> Floats:
    """The distance of each standardised row, and below it the outlyingness."""
    sums = np.empty((2, len(Z)))
    for row in range(len(Z)):
        squares = fourths = 0.0
        for j in range(Z.shape[1]):
            squares += Z[row, j] ** 2
            fourths += Z[row, j] ** 4
        sums[0, row], sums[1, row] = math.sqrt(min(squares, LARGEST)), min(fourths, LARGEST)
    return sums


@kernel
def distance(row: Floats, scaling: Floats, whitener: Floats) -> float:
    return float(sums_of_powers(whitened(row.reshape(1, -1), scaling, whitener))[0, 0])


@inner_kernel
def _count_above(values: Floats, limit: float) -> int:
    count = 0
    for i in range(len(values)):
        count += values[i] > limit
    return count


@kernel
def tolerance(recent: Floats, n_features: int) -> float:
    """The outlyingness up to which a row has its full weight, from that of the `recent` rows.

    It covers a Gaussian's rows and each mode that is not rare, but not a long tail.
    """
    # Start above a Gaussian's usual outlyingness, gallop up, then bisect to within a fifth.
    low, high = 3.0 * n_features + 10.0 * math.sqrt(n_features), LARGEST
    limit, growth, beyond = low, 1.2, 0
    while high > 1.2 * low:
        above = _count_above(recent, limit)
        if above > RARE_SHARE * len(recent):
            low = limit
        else:
            high, beyond = limit, above
        limit, growth = min(low * growth, math.sqrt(low) * math.sqrt(high)), growth * growth
    # A limit that cuts through a mode would shrink the model, and so cut ever more of it.
    if 2 * _count_above(recent, _AROUND_A_MODE * high) <= beyond:
        return _AROUND_A_MODE * high
    return _INSIDE_A_TAIL * high


@kernel
def trusted(w: Floats, outlyingness: Floats, limit: float) -> Floats:
    """The weights, cut so steeply beyond the limit that a farther row has less pull."""
    weights = np.empty(len(w))
    for row in range(len(w)):
        trust = limit / max(outlyingness[row], limit)
        weights[row] = w[row] * trust * trust if trust > 1e-100 else 0.0
    return weights


@inner_kernel
def _note_rises(before: Floats, after: Floats, count: Floats, latest: Floats) -> None:
    for j in range(len(after)):
        rise, earlier = after[j] - before[j], latest[j]
        count[j] += rise > 0
        # Arithmetic in place of a choice, which would compile to a slow masked store.
        latest[j] = max(rise, 0.0) + earlier * (rise <= 0)


@kernel
def track_steps(X: Floats, steps: Floats, keep: float) -> None:
    """Follow the share of rows in which each feature rises, and the median size of a rise."""
    n_features = X.shape[1]
    count, latest, last = np.zeros(n_features), np.zeros(n_features), steps[LAST]
    _note_rises(last, X[0], count, latest)
    for row in range(1, len(X)):
        _note_rises(X[row - 1], X[row], count, latest)
    for j in range(n_features):
        last[j], step = X[-1, j], steps[STEP, j]
        steps[RISES, j] = keep * steps[RISES, j] + (1 - keep) * count[j] / len(X)
        if not count[j]:
            if steps[RISES, j] < _FORGOTTEN:
                steps[RISES, j] = steps[STEP, j] = steps[FIRST_STEP, j] = 0.0
        elif step:
            steps[STEP, j] = min(max(latest[j], step / _STEP_CHANGE), step * _STEP_CHANGE)
        else:
            # One rise proves nothing, and may be huge: it takes a second to set the step.
            steps[STEP, j], steps[FIRST_STEP, j] = min(latest[j], steps[FIRST_STEP, j]), latest[j]


@kernel
def scaling_of(mean: Floats, variance: Floats, steps: Floats) -> Floats:
    """The `scaling`, with a floor under each standard deviation.

    For a feature that seldom moves, such as a one-hot column, the floor lets its usual step score
    2√ln(1/p) where the variance alone would give √(1/p), which no threshold could bear.
    """
    scaling = np.empty((2, len(mean)))
    for j in range(len(mean)):
        scale = max(math.sqrt(variance[j]), _ROUNDING * abs(mean[j]), _SMALLEST_SCALE)
        if steps[STEP, j] > scale and steps[RISES, j] < _SELDOM:
            scale = max(scale, steps[STEP, j] / math.sqrt(-4 * math.log(steps[RISES, j])))
        scaling[0, j], scaling[1, j] = mean[j], 1 / scale
    return scaling
