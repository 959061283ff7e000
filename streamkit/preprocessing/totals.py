"""The count, mean, variance and extremes of each slot's known values."""

from typing import Annotated, NamedTuple

import numpy as np

from streamkit.arrays import Floats
from streamkit.state.form import Shape

PerSlot = Annotated[Floats, Shape("slots")]


class Totals(NamedTuple):
    """`sums` and `squares` are taken around the `origin`, so that they stay exact far from 0."""

    low: PerSlot
    high: PerSlot
    count: PerSlot  # type: ignore[assignment]
    origin: PerSlot
    sums: PerSlot
    squares: PerSlot

    @classmethod
    def empty(cls, n_slots: int) -> Totals:
        return cls(*(np.full(n_slots, start) for start in (np.nan, np.nan, 0.0, 0.0, 0.0, 0.0)))

    def add_extremes(self, values: Floats) -> None:
        np.fmin(self.low, np.fmin.reduce(values), out=self.low)
        np.fmax(self.high, np.fmax.reduce(values), out=self.high)

    def add_moments(self, values: Floats) -> None:
        is_known = ~np.isnan(values)
        firsts = np.nan_to_num(values[is_known.argmax(axis=0), np.arange(values.shape[1])])
        np.copyto(self.origin, firsts, where=self.count == 0)
        self.count[:] += np.count_nonzero(is_known, axis=0)
        offsets = np.where(is_known, values - self.origin, 0.0)
        for total, terms in ((self.sums, offsets), (self.squares, offsets**2)):
            # Row after row, so that the rounding does not depend on how they were cut.
            total[:] = np.vstack([total, terms]).cumsum(axis=0)[-1]

    @property
    def mean(self) -> Floats:
        return self.origin + self.sums / np.maximum(self.count, 1)

    @property
    def variance(self) -> Floats:
        count = np.maximum(self.count, 1)
        return np.asarray(np.maximum(self.squares / count - (self.sums / count) ** 2, 0.0))

    def drop_start(self, start: Totals) -> None:
        """Forget the moments that it had at an earlier time, when it was `start`."""
        for name in ("count", "sums", "squares"):
            getattr(self, name)[: len(start.low)] -= getattr(start, name)

    def merged(self, other: Totals) -> Totals:
        count, gap = self.count + other.count, other.mean - self.mean
        share = other.count / np.maximum(count, 1)
        squares = self.count * (self.variance + share * gap**2) + other.count * other.variance
        low, high = np.fmin(self.low, other.low), np.fmax(self.high, other.high)
        return Totals(low, high, count, self.mean + share * gap, np.zeros(len(count)), squares)
