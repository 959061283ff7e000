"""What it means when a row lacks a feature: 0 in sparse data, as in river, and else unknown."""

import math
from collections.abc import Collection, Hashable, Sequence
from typing import Any

import numpy as np

from streamkit.arrays import Floats
from streamkit.state.parameters import Count
from streamkit.state.state import State

ABSENT = math.inf
"""Marks a cell whose key the row did not have. No checked value is infinite."""

_DENSE_SHARE = 2 / 3
_SETTLING_ROWS = 100
_PRIOR_ROWS = 4


class Presence(State):
    """A feature is sparse if over a third of the rows since its first value have lacked it.

    One that has been dense for 100 rows stays so, since a sensor that fails has not become 0.

    Attributes
    ----------
    counts
        For each feature that is not settled as dense, the rows since its first value, and how many
        of them had its key.
    """

    class Form:
        counts: dict[Hashable, tuple[Count, Count]]
        sparse: dict[Hashable, Any]

    def __init__(self) -> None:
        self.counts: dict[Hashable, tuple[int, int]] = {}
        self.sparse: dict[Hashable, None] = {}

    def count(self, rows: Floats, names: Sequence[Hashable], known: Collection[Hashable]) -> None:
        """Judge the features anew. Those that are not `known` yet are counted from a value on."""
        has_value, prior = np.isfinite(rows), 0 if self.sparse else _PRIOR_ROWS
        n_present = np.count_nonzero(~np.isinf(rows), axis=0).tolist()
        for column, name in enumerate(names):
            if name in self.counts:
                before, present = self.counts[name]
                n_rows, present = before + len(rows), present + n_present[column]
            elif name not in known and has_value[:, column].any():
                n_rows = len(rows) - int(has_value[:, column].argmax())
                present = int(np.count_nonzero(~np.isinf(rows[-n_rows:, column])))
            else:
                continue
            self.forget([name])
            if present + prior < _DENSE_SHARE * (n_rows + _PRIOR_ROWS):
                self.sparse[name] = None
            if name in self.sparse or n_rows < _SETTLING_ROWS:
                self.counts[name] = n_rows, present

    def resolved(self, rows: Floats, names: Sequence[Hashable]) -> Floats:
        """The rows with 0 or NaN in place of `ABSENT`."""
        meanings = [0.0 if name in self.sparse else math.nan for name in names]
        return np.where(np.isinf(rows), meanings, rows)

    def forget(self, names: Collection[Hashable]) -> None:
        for name in names:
            self.counts.pop(name, None)
            self.sparse.pop(name, None)

    def merge(self, other: Presence) -> None:
        self.counts, self.sparse = other.counts | self.counts, other.sparse | self.sparse
