"""The unit in which each numeric column is measured, so that no column decides by its size."""

from collections.abc import Mapping

import numpy as np

from streamkit.arrays import Bools, Floats, Ints
from streamkit.contracts.sketch import State
from streamkit.files.groups import gap

_TRIMMED = 0.02
_GROSS = 5.0
"""A value is gross if it lies outside the middle 80% by this many times their range."""
_APART = 0.75
"""Gross values stand apart if they are this share of all that lie one such range outside."""
_ALIKE = 4.0
"""Columns whose spreads lie within this ratio are taken to share a unit, and are left alone."""
_SLACK = 1.25
"""An estimate must be off by this ratio before the model is moved."""
_LEVEL_HEIGHT = 0.35
"""At this share of a spread, a nominal column varies about as much as a numeric one."""
_FAINT_HEIGHT = 0.001
"""Too little to part a cluster, while a detector that has its own scale still sees the level."""
_SMALLEST = 1e-100
_CACHED_VALUES = 50_000
_MOST_VECTORS = 1_024
_TURNS = 12


def along_widest(vectors: Floats) -> Floats:
    """Where each vector lies in the direction in which they vary most: one column for them all.

    Summed over its dimensions, a vector's spread would let any one column outweigh its groups.
    """
    known, vectors = ~np.isnan(vectors).all(axis=1), np.nan_to_num(vectors)
    some = vectors[np.flatnonzero(known)[:: 1 + known.sum() // (_MOST_VECTORS + 1)]]
    some = some - np.median(some, axis=0) if len(some) else some
    # At one length each, a few gross rows cannot set the direction.
    some /= np.linalg.norm(some, axis=1, keepdims=True).clip(_SMALLEST)
    direction = np.random.default_rng(0).standard_normal(vectors.shape[1:])
    for _ in range(_TURNS):
        direction = some @ direction @ some
        direction /= np.linalg.norm(direction) or 1.0
    return np.where(known, vectors @ direction, np.nan)


def spreads(rows: Floats) -> list[float]:
    """Each column's range without gross values and the outer 2% at each end; 0 for a constant.

    A mostly constant column has no such range, and gets the typical size of its departures.
    """
    if not len(rows):
        return [0.0] * rows.shape[1]
    groups = np.array_split(rows.T, 1 + rows.size // _CACHED_VALUES)
    return [spread for group in groups for spread in _spreads(np.sort(group)).tolist()]


def _spreads(ordered: Floats) -> Floats:
    """Each row of `ordered` holds a column's values, sorted, with the unknown ones last."""
    _drop_gross(ordered)
    count = _count(~np.isnan(ordered))
    tail = np.maximum((_TRIMMED * count).astype(np.int64), count >= 4)
    spread = _at(ordered, count - 1 - tail) - _at(ordered, tail)
    departures = np.abs(ordered - _at(ordered, (count - 1) // 2))
    is_narrow = 2 * _count(departures > spread) > _count(departures > 0)
    for index in np.flatnonzero(is_narrow):
        sizes = np.sort(departures[index, departures[index] > 0])
        spread[index] = sizes[(len(sizes) - 1) // 2]
    varies = _at(ordered, count - 1) - ordered[:, :1] >= _SMALLEST
    return np.where(varies, np.maximum(spread, _SMALLEST), 0.0).ravel()


def _drop_gross(ordered: Floats) -> None:
    """Forget gross values that stand apart and would squash groups, unlike a long tail."""
    count = _count(~np.isnan(ordered))
    low, high = _at(ordered, count // 10), _at(ordered, count - 1 - count // 10)
    outside = np.maximum(low - ordered, ordered - high)
    is_gross = (outside > _GROSS * (high - low)) & (high > low)
    for index in np.flatnonzero(is_gross.any(axis=1)):
        column, gross = ordered[index], is_gross[index]
        n_outside = np.count_nonzero(outside[index] > high[index] - low[index])
        if gross.sum() > _APART * n_outside and not np.isnan(gap(column[~gross])):
            column[gross] = np.nan
            column.sort()


def _count(cells: Bools) -> Ints:
    counts: Ints = cells.sum(axis=1, keepdims=True)
    return counts


def _at(ordered: Floats, positions: Ints) -> Floats:
    return np.take_along_axis(ordered, positions, axis=1)


def _differ(first: float, second: float) -> bool:
    return max(first, second) > _SLACK * min(first, second)


class Scale(State):
    """A value reaches the learners as `value * factors[column]`, and a level as `height`."""

    def __init__(self, enabled: bool) -> None:
        self.enabled = enabled
        self.factors: dict[str, float] = {}
        self.size = 1.0
        """What a column's spread comes to after scaling."""
        self.shared = False
        self.faint: list[str] = []
        """The nominal columns that are kept from parting clusters."""

    def height(self, name: str) -> float:
        share = _FAINT_HEIGHT if name in self.faint else _LEVEL_HEIGHT
        return share * self.size if self.enabled else 1.0

    def start(self, name: str, first_spread: float) -> None:
        """Give a column that has begun to vary its first unit."""
        fits = self.shared and self.size / _ALIKE <= first_spread <= self.size * _SLACK
        self.factors[name] = 1.0 if fits else self.size / first_spread

    def review(self, estimates: Mapping[str, float]) -> None:
        """Follow new estimates for the columns that vary."""
        if not estimates:
            return
        widest = max(estimates.values())
        shared = widest <= min(estimates.values()) * _ALIKE * (_SLACK if self.shared else 1)
        switched, self.shared, before = shared != self.shared, shared, self.size
        if switched or (shared and _differ(self.size, widest)):
            self.size = widest if shared else 1.0
        for name in self.factors.keys() - estimates.keys():
            self.factors[name] *= self.size / before
        for name, estimate in estimates.items():
            wanted = 1.0 if shared else 1 / estimate
            if shared or switched or _differ(self.factors.get(name, np.inf), wanted):
                self.factors[name] = wanted
