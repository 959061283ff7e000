"""The core of a sample: a Gaussian that a minority of the rows cannot move, however far out."""

import math
import statistics

import numpy as np

from streamkit import Floats, kernel
from streamkit_plugins.gaussian.kernels import scaling_of, sums_of_powers, tolerance, trusted

# Later cores are larger, so that a lean sample seldom hides a mode that is common.
_FIRST_SHARE, _LATER_SHARE = 0.8, 0.9
_FAR_NARROWER = 2.0
_GAUSSIAN = statistics.NormalDist()


@kernel
def _scaling_of_spans(ordered: Floats, count: int, gaussian_span: float, steps: Floats) -> Floats:
    n_features, n_rows = ordered.shape
    medians, variances = np.empty(n_features), np.empty(n_features)
    for j in range(n_features):
        span = np.inf
        for first in range(n_rows - count + 1):
            span = min(span, ordered[j, first + count - 1] - ordered[j, first])
        medians[j], variances[j] = ordered[j, n_rows // 2], (span / gaussian_span) ** 2
    return scaling_of(medians, variances, steps)


def core_scaling(rows: Floats, steps: Floats, starting: bool) -> Floats:
    """Each feature's median, and its spread judged by the shortest span that holds most rows."""
    ordered, share = rows.T.copy(), _FIRST_SHARE if starting else _LATER_SHARE
    ordered.sort()
    gaussian_span = 2 * _GAUSSIAN.inv_cdf((1 + share) / 2)
    return _scaling_of_spans(ordered, math.ceil(share * len(rows)), gaussian_span, steps)


@kernel
def is_narrower(core: Floats, scaling: Floats) -> bool:
    """Whether the core is far narrower than the scaling in some feature."""
    count = 0
    for j in range(core.shape[1]):
        count += core[1, j] > _FAR_NARROWER * scaling[1, j]
    return count > 0


def weights_around(core: Floats, rows: Floats, w: Floats) -> Floats:
    """The rows' weights, lowered for those that are outliers to the core."""
    outlyingness = sums_of_powers((rows - core[0]) * core[1])[1]
    return trusted(w, outlyingness, tolerance(outlyingness, rows.shape[1]))
