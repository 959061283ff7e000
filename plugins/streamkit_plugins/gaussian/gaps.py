"""Telling gross anomalies from the tail of the normal rows, by a gap between them.

A row's *remoteness* is the fourth root of its outlyingness: about its largest standardised value.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamkit import Bools, Floats, kernel
from streamkit.blocks.kmeans import distances_across
from streamkit_plugins.gaussian.kernels import RARE_SHARE

# Single precision is enough to see a gap, and halves the time of roots, sorts and distances.
Singles = NDArray[np.float32]

FARTHEST = 1e6

_LEAST_GROSS, _STRANGEST = 6.0, 1e38
# Chance seldom leaves a gap with this much evidence. It takes ten rows or more beyond the gap.
_CLEAR_GAP = 1.75
_LATEST_ROWS, _WIDE_GAP = 500, 5.0
# A tail is measured between the first two of these shares of the rows, and continued to the third.
_TAIL_START, _TAIL_END, _TAIL_REACH = 0.2, 0.02, 0.001
_LEAST_TAIL = 2.0  # Below this lies the body of a Gaussian, whose slope says nothing of the tail.
_LEAST_DISTANCE = 1e-10
_ROWS_AT_ONCE = 8


def remoteness_of(outlyingness: Floats) -> Singles:
    return np.sqrt(np.sqrt(np.minimum(outlyingness, _STRANGEST).astype(np.float32)))


@kernel
def gap_in(ordered: Singles, least_evidence: float) -> float:
    """A remoteness in the gap that parts rare rows from the rest, or infinity if there is none.

    Measure from the median. Even a Cauchy tail has as many rows between t / 2 and t as beyond t.
    Where there are far fewer, the rows beyond are not the tail of the normal ones.
    """
    n_rows = len(ordered)
    limit, best, low, in_common_mode = np.inf, least_evidence, n_rows // 2, False
    for rank in range(n_rows - int(2 * RARE_SHARE * n_rows), n_rows):
        halfway = (ordered[rank] + ordered[n_rows // 2]) / 2
        while low < rank and ordered[low] < halfway:
            low += 1
        beyond = n_rows - rank
        evidence = (beyond - 2) / 4 - (rank - low)
        in_common_mode = evidence > 0 and (in_common_mode or beyond > RARE_SHARE * n_rows)
        if evidence > best and not in_common_mode and ordered[rank] > _LEAST_GROSS:
            limit, best = halfway if evidence > _CLEAR_GAP else ordered[rank], evidence
    return limit


def _reach_of_tail(ordered: Singles) -> float:
    """Where the tail is heading, as a power law. A long tail is lumpy: gaps below are its own."""
    start, end = (ordered[int((1 - share) * len(ordered))] for share in (_TAIL_START, _TAIL_END))
    steps = math.log(_TAIL_END / _TAIL_REACH) / math.log(_TAIL_START / _TAIL_END)
    return float(end * (end / max(start, _LEAST_TAIL)) ** steps)


def gross_limit(remoteness: Singles) -> float:
    """The remoteness from which the recent rows, oldest first, are gross anomalies."""
    ordered = np.sort(remoteness)
    # While a model recovers from anomalies their scores rise, and only the latest show the gap.
    limit = min(gap_in(ordered, 0.0), gap_in(np.sort(remoteness[-_LATEST_ROWS:]), _WIDE_GAP))
    return limit if limit == math.inf else max(limit, _reach_of_tail(ordered[ordered < limit]))


@kernel
def _loneliness(points: Any, by_feature: Any) -> Singles:
    """The squared distance from each point to the nearest other."""
    gaps = np.empty(len(points), points.dtype)
    distances = np.empty((_ROWS_AT_ONCE, len(points)), points.dtype)
    for first in range(0, len(points), _ROWS_AT_ONCE):
        stop = min(first + _ROWS_AT_ONCE, len(points))
        distances_across(by_feature, 0, stop, points[first:stop], distances)
        for a in range(first, stop):
            from_a, least = distances[a - first], np.float32(np.inf)
            for b in range(a):
                least, gaps[b] = min(least, from_a[b]), min(gaps[b], from_a[b])
            gaps[a] = least
    return gaps


def lonely_rows(rows: Floats) -> Bools | None:
    """The scattered rows, if a gap in loneliness parts them from those in tight modes."""
    points = rows.clip(-FARTHEST, FARTHEST).astype(np.float32)
    distances = np.sqrt(_loneliness(points, points.T.copy()))
    usual = np.sort(distances)[len(points) // 2]
    if usual < _LEAST_DISTANCE:
        return None
    # On this scale, any row that is lonelier than usual may lie beyond a gap.
    remoteness = _LEAST_GROSS * np.sqrt(distances / usual)
    limit = gap_in(np.sort(remoteness), _CLEAR_GAP)
    return remoteness >= limit if limit < math.inf else None
