"""Whether rows are one group or two: whether their density dips along a line through them.

Depths are in standard errors of the difference between two counts.
"""

import math

import numpy as np

from streamkit import Floats, Ints, inner_kernel, kernel
from streamkit.blocks.nearest import squared_distance
from streamkit_plugins.atpc.clusters import summarise

SPLIT_DEPTH, BIRTH_DEPTH, MERGE_DEPTH = 3.2, 3.0, 1.0
"""The gaps between these keep ids from flickering."""

_PAIR_BINS = 12
# However many rows show it, a dip by less than this share keeps no clusters apart.
_SLIGHTEST_DIP = 0.1
_AXIS_BINS = 128
# In standard deviations. Rows beyond count in the end bins, where a tail must not make a peak.
_AXIS_REACH = 6.0
_POWER_ITERATIONS = 2
_LINE_SHARE = 0.85
# Widths in bins, each with a handicap: among many narrow windows, chance finds a deeper dip.
_WINDOWS = ((8, 0.0), (4, 0.4), (2, 0.7))
_ROUNDED_HANDICAP = 1.5


@inner_kernel
def _depth(peak: float, valley: float) -> float:
    return (peak - valley) / math.sqrt(max(peak + valley, 1.0))


@inner_kernel
def along(rows: Floats, i: int, origin: Floats, axis: Floats) -> float:
    total = 0.0
    for j in range(len(axis)):
        total += (rows[i, j] - origin[j]) * axis[j]
    return total


@kernel
def valley_between(a: Floats, rows_a: Floats, b: Floats, rows_b: Floats) -> tuple[float, float]:
    """The depth of the deepest dip between two centres, and of that halfway. A hump is below 0."""
    axis, length = np.empty(len(a)), 0.0
    for j in range(len(a)):
        axis[j] = b[j] - a[j]
        length += axis[j] ** 2
    # Each count covers four bins, a third of the way. The centres are at bins 2 and 14.
    counts = np.zeros(_PAIR_BINS + 5)
    for rows in (rows_a, rows_b):
        for i in range(len(rows)):
            place = along(rows, i, a, axis) / length * _PAIR_BINS + 2
            if 0 <= place < _PAIR_BINS + 4:
                counts[int(place) + 1] += 1
    for edge in range(1, len(counts)):
        counts[edge] += counts[edge - 1]
    at_a, at_b, halfway = counts[4], counts[-1] - counts[-5], counts[10] - counts[6]
    lowest = min(counts[8] - counts[4], halfway, counts[12] - counts[8])
    # A hollow cluster, whose rows lie around its centre, is no reason to swallow a solid one.
    is_hollow = 10 * at_a < len(rows_a) or 10 * at_b < len(rows_b)
    peak = max(at_a, at_b) if is_hollow and 10 * lowest < max(at_a, at_b) else min(at_a, at_b)
    return _depth((1 - _SLIGHTEST_DIP) * peak, lowest), _depth(peak, halfway)


@kernel
def _principal_places(rows: Floats, center: Floats) -> Floats:
    """Each row's place along what is roughly their longest axis; NaN if they have none."""
    farthest, most = 0, 0.0
    for i in range(0, len(rows), len(rows) // 16 + 1):
        distance = squared_distance(rows, i, center, 0)
        if distance > most:
            farthest, most = i, distance
    origin, axis, places = center[0], np.empty(rows.shape[1]), np.empty(len(rows))
    for j in range(len(axis)):
        axis[j] = rows[farthest, j] - origin[j]
    for iteration in range(_POWER_ITERATIONS + 1):
        length = 0.0
        for j in range(len(axis)):
            length = math.hypot(length, axis[j])
        for j in range(len(axis)):
            axis[j] /= length
        for i in range(len(rows)):
            places[i] = along(rows, i, origin, axis)
        if iteration < _POWER_ITERATIONS:
            for j in range(len(axis)):
                axis[j] = 0.0
            for i in range(len(rows)):
                for j in range(len(axis)):
                    axis[j] += places[i] * (rows[i, j] - origin[j])
    return places


@kernel
def is_line(rows: Floats) -> bool:
    """Whether most of the rows' spread lies along one direction."""
    center, variance, _, _ = summarise(rows, np.ones(len(rows)))
    along = 0.0
    for place in _principal_places(rows, center):
        along += place**2 / len(rows)
    return bool(along > _LINE_SHARE * variance)


@inner_kernel
def _deepest(counts: Ints, width: int, later_peaks: Ints) -> tuple[float, int]:
    """The deepest dip between two peaks, in windows of `width` bins, and its middle bin."""
    n_windows, peak = len(counts) - width, 0
    for start in range(n_windows - 1, -1, -1):
        peak = max(peak, counts[start + width] - counts[start])
        later_peaks[start] = peak
    best, middle, peak = 0.0, 0, 0
    for start in range(width, n_windows - width):
        peak = max(peak, counts[start] - counts[start - width])
        lower_peak, valley = (
            min(peak, later_peaks[start + width]),
            counts[start + width] - counts[start],
        )
        if lower_peak - valley > best and _depth(float(lower_peak), float(valley)) > best:
            best, middle = _depth(float(lower_peak), float(valley)), start + width // 2
    return best, middle


@kernel
def valley_within(rows: Floats, center: Floats) -> tuple[float, Floats]:
    """The depth of the deepest dip along the rows' longest axis, and each row's side of it."""
    places = _principal_places(rows, center)
    mean, variance = 0.0, 0.0
    for place in places:
        mean += place / len(places)
    for place in places:
        variance += (place - mean) ** 2 / len(places)
    if not variance > 0:
        return 0.0, np.empty(0)
    per_unit = _AXIS_BINS / (2 * _AXIS_REACH * math.sqrt(variance))
    counts, latest, repeats = np.zeros(_AXIS_BINS + 1, np.int64), np.zeros(256), 0
    for i in range(len(places)):
        places[i] = (places[i] - mean) * per_unit + _AXIS_BINS / 2
        index = int(min(max(places[i], 0.0), _AXIS_BINS - 1))
        counts[index + 1] += 1
        bucket = int(places[i] * 977) & 255
        repeats += latest[bucket] == places[i]
        latest[bucket] = places[i]
    for edge in range(1, len(counts)):
        counts[edge] += counts[edge - 1]
    scratch = np.empty(_AXIS_BINS, dtype=np.int64)
    # Narrow windows would find the gaps between the values of a rounded feature, and even wide
    # ones hold now more of those values and now fewer.
    is_rounded = 8 * repeats >= len(rows)
    depth, middle = 0.0, 0
    for width, handicap in _WINDOWS:
        found_depth, found_middle = _deepest(counts, width, scratch)
        found_depth -= _ROUNDED_HANDICAP if is_rounded else handicap
        if found_depth > depth:
            depth, middle = found_depth, found_middle
        if is_rounded:
            break
    for i in range(len(places)):
        places[i] -= middle
    return depth, places
