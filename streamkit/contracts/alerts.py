"""The alert threshold that all detectors share, from their recent scores and no labels."""

import math
from typing import Annotated

import numpy as np

from streamkit.arrays import Floats, Ints
from streamkit.compiled import inner_kernel, kernel
from streamkit.state.form import Shape
from streamkit.state.parameters import Count, Range
from streamkit.state.state import State

DEFAULT_RATE = 0.001
type FalseAlarmRate = Annotated[
    float, Range(1e-9, 0.25), "How often a normal row may set off an alarm."
]

QUIET_ROWS = 30
"""Alerts that are at most this many rows apart are one alarm."""

_N_PEAKS, _FEWEST_PEAKS = 266, 3
_GOLDEN = (5**0.5 - 1) / 2
# The threshold stands still for this many rows of an alarm, so that a fault cannot raise it.
_LONGEST_HOLD = 300
# Only scores that pass it by this share of its height count for that, or a threshold that is too
# low would keep itself there.
_CLEAR = 0.25
# Peaks beyond a gap are anomalies, and are left out. The gap, a ratio of heights, must be the first
# of these, and the second times as many as they are more common than the rate.
_LEAST_GAP, _GAP_PER_RATE = 2.5, 0.3
# Lower rates are too rare to count, and the tail is continued as a power law.
_LEAST_COUNTED_RATE = 0.0005


@inner_kernel
def _ranked(ordered: Floats, rank: float) -> float:
    """The value with this rank from the top, which need not be whole."""
    place = min(max(len(ordered) - rank, 0.0), len(ordered) - 1.0)
    below = int(place)
    above = min(below + 1, len(ordered) - 1)
    return float(ordered[below] + (place - below) * (ordered[above] - ordered[below]))


@kernel
def _threshold(ordered: Floats, n_rows: int, rate: float) -> float:
    """The level that peaks pass once in 1 / `rate` rows. They are the peaks of `n_rows` rows."""
    base, count = ordered[0], len(ordered)
    for place in range(count - 1, count * 2 // 5, -1):
        times_rate = (len(ordered) - place) / n_rows / min(rate, DEFAULT_RATE)
        gap = max(_LEAST_GAP, _GAP_PER_RATE * times_rate)
        if ordered[place] - base > gap * (ordered[place - 1] - base) > 0:
            count = place
    normal, n_normal = ordered[:count], n_rows * count / len(ordered)
    level = _ranked(normal, max(rate, _LEAST_COUNTED_RATE) * n_normal)
    if rate < _LEAST_COUNTED_RATE:
        lower = _ranked(normal, max(10 * _LEAST_COUNTED_RATE * n_normal, 2.0))
        slope = min(math.log10((level - base) / (lower - base)), 1.0) if lower > base else 1.0
        level = base + (level - base) * (_LEAST_COUNTED_RATE / rate) ** slope
    return level + 1e-9 * abs(level)  # A score that merely repeats is no alert, however it rounds.


class AlertRule(State):
    """Keeps the peak score of each short block of rows, so that a burst counts as one alarm.

    The first `n_peaks` places of the ring `peaks` are in use, and `sizes` has the rows behind each.
    The latest alarm began at the score number `opened`, and had its last alert at `alerted`.
    """

    _known: tuple[float, float] | None = None

    class Form:
        peaks: Annotated[Floats, Shape(_N_PEAKS)]
        sizes: Annotated[Ints, Shape(_N_PEAKS), Range(0)]
        n_peaks: Count
        block: Annotated[Floats, Shape("n_waiting")]
        held: Annotated[Floats, Shape("n_held")]
        n_held_rows: Count
        n_scores: Count
        opened: int
        alerted: int

    def __init__(self) -> None:
        self.peaks, self.sizes = np.zeros(_N_PEAKS), np.zeros(_N_PEAKS, np.int64)
        self.block: Floats = np.empty(0)
        self.held: Floats = np.empty(0)
        """The sorted peaks as of the last time that no alarm was on."""
        self.n_peaks = self.n_held_rows = self.n_scores = 0
        self.opened = self.alerted = -_LONGEST_HOLD

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_known"}

    def threshold(self, rate: float) -> float:
        if self._known is None or self._known[0] != rate:
            is_ready = len(self.held) >= _FEWEST_PEAKS
            level = _threshold(self.held, self.n_held_rows, rate) if is_ready else math.inf
            self._known = rate, level
        return self._known[1]

    def add(self, scores: Floats, rate: float, fades: bool) -> None:
        """Learn the scores that rows had before they were learned.

        The peaks that are kept are the latest, or else a sample of the whole stream.
        """
        level = self.threshold(rate)
        clear = level + _CLEAR * (level - self.held[0]) if len(self.held) else level
        alerts = (scores > clear).nonzero()[0].tolist()
        for position in alerts:
            position += self.n_scores
            if position - self.alerted > QUIET_ROWS:
                self.opened = position
            self.alerted = position
        waiting = np.concatenate([self.block, scores])
        self.n_scores += len(scores)
        size = min(max(int(QUIET_ROWS * DEFAULT_RATE / rate), 1), QUIET_ROWS)
        stop = len(waiting) // size * size
        self.block = waiting[stop:]
        for peak in np.fmax.reduce(waiting[:stop].reshape(-1, size), 1).tolist():
            self._keep(peak, size, fades)
        is_on = self.n_scores - self.alerted <= QUIET_ROWS
        if not (is_on and self.n_scores - self.opened < _LONGEST_HOLD):
            self._renew()

    def discount_first(self, n_rows: int) -> None:
        """Lower the peaks of the first rows to the highest of twice as many that came next."""
        count = int(self.sizes.cumsum().searchsorted(n_rows, side="right"))
        if 0 < 3 * count <= self.n_peaks < _N_PEAKS:
            first = self.peaks[:count]
            np.minimum(first, self.peaks[count : 3 * count].max(), out=first)

    def merge(self, other: AlertRule, ceiling: float = math.inf) -> None:
        """Take in the other's peaks, in proportion to the rows that it has seen.

        Those above the ceiling count as usual ones.
        """
        counts = [min(rule.n_peaks, _N_PEAKS) for rule in (self, other)]
        total = min(sum(counts), _N_PEAKS)
        own = round(total * self.n_peaks / max(self.n_peaks + other.n_peaks, 1))
        own = min(max(own, total - counts[1]), counts[0])
        rng = np.random.default_rng([self.n_scores, other.n_scores])
        ours, theirs = rng.permutation(counts[0])[:own], rng.permutation(counts[1])[: total - own]
        peaks = np.append(self.peaks[ours], other.peaks[theirs])
        self.peaks[:total] = np.where(peaks > ceiling, np.median(peaks) if total else 0, peaks)
        self.sizes[:total] = np.append(self.sizes[ours], other.sizes[theirs])
        self.n_peaks += other.n_peaks
        self.n_scores += other.n_scores
        self._renew()

    def _keep(self, peak: float, size: int, fades: bool) -> None:
        if math.isfinite(peak):
            place = self.n_peaks % _N_PEAKS
            if not fades and self.n_peaks >= _N_PEAKS:
                place = int(self.n_peaks * _GOLDEN % 1 * self.n_peaks)
            if place < _N_PEAKS:
                self.peaks[place], self.sizes[place] = peak, size
            self.n_peaks += 1

    def _renew(self) -> None:
        self.held, self._known = np.sort(self.peaks[: self.n_peaks]), None
        self.n_held_rows = int(self.sizes.sum())
