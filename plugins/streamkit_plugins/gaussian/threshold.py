"""The alert threshold, from the scores of recent rows and no labels."""

import math

import numpy as np

from streamkit import Bools, Floats
from streamkit_plugins.gaussian.density import Density
from streamkit_plugins.gaussian.gaps import gross_limit, lonely_rows, remoteness_of
from streamkit_plugins.gaussian.kernels import SCORE, STRANGENESS

_LEAST_ROWS, _LEAST_THRESHOLD = 60, 1.0
# A constant feature's first move scores above this, as does each new level of a nominal column.
# However common such scores are, they say nothing of the others.
_FIRST_MOVE = 1e12
# A tail is continued from the score of this rank, with the slope over so many times the rank.
_ANCHOR_RANK, _SLOPE_SPAN = 4.0, 6.0
_ROWS_TO_SHOW_A_TAIL = 1_000
# The threshold stays this factor above the score that so many times the rate of rows exceed.
_MARGIN, _MARGIN_SPAN = 1.05, 30
# Lonely rows that score this many times the threshold of the others are a long tail, not noise.
_LONG_TAIL = 3.0
_NOT_BY_CHANCE = 0.025


def alert_threshold(
    recent: Floats, sample: Floats, sample_is_older: bool, rate: float, density: Density
) -> float:
    """The score that a share `rate` of normal rows exceeds. Gross anomalies are not normal rows."""
    if recent.shape[1] < _LEAST_ROWS:
        return math.inf
    threshold = _exceeded_by(rate, recent[SCORE][are_normal(recent)])
    if sample_is_older:
        threshold = _raised_for_the_past(threshold, density.history_of(sample), rate)
    return min(threshold, _threshold_without_noise(sample, rate, density))


def are_normal(history: Floats) -> Bools:
    """Which rows of a history, oldest first, are neither gross anomalies nor first moves."""
    remoteness, measurable = remoteness_of(history[STRANGENESS]), history[SCORE] < _FIRST_MOVE
    if np.count_nonzero(measurable) <= len(measurable) / 3:
        measurable[:] = True
    return np.asarray(measurable & (remoteness < gross_limit(remoteness[measurable])))


def _raised_for_the_past(threshold: float, sampled: Floats, rate: float) -> float:
    """Recent rows may be unlike the earlier ones, as in a sorted file. Those stay normal."""
    normal = sampled[SCORE][are_normal(sampled)]
    if np.mean(normal > threshold) > 2 * rate + _NOT_BY_CHANCE:
        return max(threshold, _exceeded_by(rate, normal))
    return threshold


def _threshold_without_noise(sample: Floats, rate: float, density: Density) -> float:
    """The threshold of the rows in tight modes if others are scattered around, or else infinity.

    The scores of such noise shade into the normal ones, so a quantile would lie in its tail.
    """
    if np.count_nonzero(sample[1:] != sample[:-1]) < 2 * (len(sample) - 1):
        return math.inf  # Along a single varying feature, every tail is lonely.
    if (noise := lonely_rows(density.whitened(sample))) is None:
        return math.inf
    scores = density.score(sample)
    threshold = _exceeded_by(rate, scores[~noise])
    return threshold if scores.max() < _LONG_TAIL * threshold else math.inf


def _from_top(ordered: Floats, rank: float) -> float:
    """The value that a new one exceeds with a chance of about `rank / (len(ordered) + 1)`."""
    place = max(len(ordered) - rank, 0.0)
    below, above = ordered[int(place) : int(place) + 2].tolist()
    return float(below + place % 1 * (above - below))


def _exceeded_by(rate: float, scores: Floats) -> float:
    """The score that a share `rate` of rows like these exceeds, even if they are too few."""
    rank = rate * (len(scores) + 1)
    # Only the highest scores are read, so only they are sorted.
    unread = max(len(scores) - math.ceil(max(_ANCHOR_RANK * _SLOPE_SPAN, _MARGIN_SPAN * rank)), 0)
    normal = np.partition(scores, unread)
    normal[unread:].sort()
    threshold = _from_top(normal, max(rank, _ANCHOR_RANK))
    if rank < _ANCHOR_RANK:
        # Too few rows to count that far out: continue the tail as a power law.
        lower = _from_top(normal, _ANCHOR_RANK * _SLOPE_SPAN)
        slope = math.log(threshold / lower) / math.log(_SLOPE_SPAN) if lower else 0.0
        # Among few rows the slope is that of the bulk, and would lead past gross anomalies.
        steepest = math.sqrt(min(len(normal) / _ROWS_TO_SHOW_A_TAIL, 1.0))
        threshold *= (_ANCHOR_RANK / rank) ** min(slope, steepest)
    # Where scores crowd at the top, a small move of the model would lift them all over the line.
    crowded = _from_top(normal, min(max(_MARGIN_SPAN * rank, _ANCHOR_RANK), len(normal) / 2))
    return max(threshold, _MARGIN * crowded, _LEAST_THRESHOLD)
