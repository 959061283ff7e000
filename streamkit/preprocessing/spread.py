"""How widely the values of a column lie, judged so that a few gross ones do not count."""

import numpy as np

from streamkit.arrays import Bools, Floats, Ints
from streamkit.preprocessing.groups import gap

_TRIMMED = 0.02
_GROSS = 5.0
"""A value is gross if it lies outside the middle 80% by this many times their range."""
_APART = 0.75
"""Gross values stand apart if they are this share of all that lie one such range outside."""
_FEWEST_DEPARTURES = 8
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


def spreads(rows: Floats) -> tuple[Floats, Floats]:
    """Each column's median, and its range without gross values and the outer 2% at each end.

    A mostly constant column has the range of its other values, or NaN while those are few.
    """
    rows = rows if len(rows) else np.full((1, rows.shape[1]), np.nan)
    groups = np.array_split(rows.T, 1 + rows.size // _CACHED_VALUES)
    medians, found = zip(*(_spreads(np.sort(group)) for group in groups), strict=True)
    return np.concatenate(medians).ravel(), np.concatenate(found).ravel()


def _spreads(ordered: Floats) -> tuple[Floats, Floats]:
    """Each row of `ordered` holds a column's values, sorted, with the unknown ones last."""
    _drop_gross(ordered)
    count = _count(~np.isnan(ordered))
    median = _at(ordered, (count - 1) // 2)
    n_departures = _count(np.abs(ordered - median) >= _SMALLEST)
    for index in np.flatnonzero(2 * n_departures < count):
        column = ordered[index]
        column[np.flatnonzero(column == median[index])[1:]] = np.nan
        column.sort()
    count = _count(~np.isnan(ordered))
    tail = np.maximum((_TRIMMED * count).astype(np.int64), 1) * (count > 2)
    # The constant stays within the range, however few values lie on its other side.
    low, high = _at(ordered, tail), _at(ordered, count - 1 - tail)
    spread = np.maximum(high, median) - np.minimum(low, median)
    return median, np.where(n_departures >= _FEWEST_DEPARTURES, spread, np.nan)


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
