"""The groups that a sample's numbers plainly form, which scaling must not hide or cut up."""

from collections.abc import Collection, Mapping

import numpy as np

from streamkit.arrays import Floats

_FEWEST_ROWS = 24
_VALLEY = 3.0
"""Rows lie this many times as densely on both sides of a gap as in it."""
_CHANCE = 5.0
"""The logarithm of a width of k rows varies by 1 / sqrt(k). So many times that is no accident."""
_STRAYS = 0.01
"""The share of rows that may lie across a gap from the rest of their level."""
_SLACK = 1.5
"""A verdict is taken back only on evidence that is this much clearer."""


def crossing(numbers: Floats, codes: Mapping[str, Floats], before: Collection[str]) -> list[str]:
    """The nominal columns whose levels lie on both sides of a gap in some numeric column.

    They would only cut each cluster into one piece a level.
    """
    depth = _VALLEY / _SLACK if before else _VALLEY
    cuts = np.array([gap(column, depth) for column in numbers.T])
    sides = np.array([numbers <= cuts, numbers > cuts], dtype=np.float64)
    found = []
    for name, column in codes.items():
        levels = np.unique(column[column >= 0])[:, None] == column
        strays = (levels @ sides).min(axis=0).sum(axis=0).max(initial=0)
        allowed = max(1, _STRAYS * len(column) / (_SLACK if name in before else 1))
        if len(levels) > 1 and strays > allowed:
            found.append(name)
    return found


def gap(column: Floats, depth: float = _VALLEY) -> float:
    """The middle of the deepest valley between two groups of values, or NaN if there is none."""
    ordered = np.sort(column[~np.isnan(column)])
    if len(ordered) < _FEWEST_ROWS:
        return np.nan
    step = max(6, len(ordered) // 16)
    # The room between rounded values, as between 4 and 5, is no valley.
    widths = np.maximum(ordered[step:] - ordered[:-step], np.median(np.diff(np.unique(ordered))))
    left, right = np.minimum.accumulate(widths), np.minimum.accumulate(widths[::-1])[::-1]
    ratios = widths / np.maximum(left, right)
    start = int(ratios.argmax())
    is_deep = ratios[start] > max(depth, np.exp(_CHANCE / np.sqrt(step)))
    return float(ordered[start] + ordered[start + step]) / 2 if is_deep else np.nan
