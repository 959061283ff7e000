"""A bounded sample of all rows so far, chosen by position alone."""

from typing import Annotated

import numpy as np

from streamkit.arrays import Floats
from streamkit.state.form import Shape
from streamkit.state.parameters import Count, Range
from streamkit.state.state import State

SAMPLE_ROWS = 1_024
_GOLDEN = (5**0.5 - 1) / 2


def widened(values: Floats, width: int) -> Floats:
    """The rows with an unknown value for each slot that they lack."""
    missing = width - values.shape[1]
    return np.pad(values, ((0, 0), (0, missing)), constant_values=np.nan) if missing else values


class Sample(State):
    """Rows in their order. Up to `SAMPLE_ROWS`, it holds them all."""

    class Form:
        rows: Annotated[Floats, Shape("rows", "slots")]
        keys: Annotated[Floats, Shape("rows"), Range(0, 1)]
        share: Annotated[float, Range(above=0, high=1)]
        n_seen: Count

    def __init__(self) -> None:
        self.rows: Floats = np.empty((0, 0))
        self.keys: Floats = np.empty(0)
        self.share = 1.0
        """Each row has a key from 0 to 1, and those below this share are kept."""
        self.n_seen = 0

    def add(self, values: Floats) -> None:
        # Every eighth row would meet only one of eight hosts that take turns. These keys do not.
        turns = (self.n_seen + 1 + np.arange(len(values), dtype=np.float64)) * _GOLDEN
        self.n_seen += len(values)
        self._take(values, turns - np.floor(turns))

    def merge(self, other: Sample, rows: Floats) -> None:
        """Add another sample, whose `rows` are given in this one's slots."""
        # Like positions have like keys, so many parts would lose their rows all at once.
        keys = (other.keys + other.share * self.n_seen * _GOLDEN) % other.share
        self.n_seen += other.n_seen
        self.share = min(self.share, other.share)
        self._take(rows, keys)

    def drop_start(self, start: Sample) -> None:
        """Forget the rows that it held at an earlier time, when it was `start`."""
        count = np.count_nonzero(start.keys < self.share)
        self.rows, self.keys = self.rows[count:], self.keys[count:]
        self.n_seen -= start.n_seen

    def _take(self, values: Floats, keys: Floats) -> None:
        every = np.concatenate([self.keys, keys])
        while np.count_nonzero(every < self.share) > SAMPLE_ROWS:
            self.share /= 2
        ours, theirs = self.keys < self.share, keys < self.share
        width = max(self.rows.shape[1], values.shape[1])
        if theirs.any() or not ours.all() or width > self.rows.shape[1]:
            parts = [widened(rows, width) for rows in (self.rows[ours], values[theirs])]
            self.rows, self.keys = np.concatenate(parts), every[every < self.share]
