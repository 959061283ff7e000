"""The unit in which each numeric column is measured, so that no column decides by its size."""

from collections.abc import Sequence
from typing import Annotated, Literal, get_args

import numpy as np

from streamkit.arrays import Bools, Floats, Ints
from streamkit.preprocessing.column import Column
from streamkit.preprocessing.spread import along_widest, spreads
from streamkit.preprocessing.totals import Totals
from streamkit.state.form import Shape, Sizes
from streamkit.state.parameters import Range
from streamkit.state.state import State

type Method = Literal["auto", "minmax", "standard", "none"]

_ALIKE = 4.0
"""Columns whose spreads lie within this ratio are taken to share a unit, and are left alone."""
_SLACK = 1.25
"""An estimate must be off by this ratio before the model is moved."""
_LEVEL_HEIGHT = 0.35
"""At this share of a spread, a nominal column varies about as much as a numeric one."""
_FAINT_HEIGHT = 0.001
"""Too little to part a cluster, while a detector that has its own scale still sees the level."""
_LATE_ROWS, _FIRST_WEIGHT = 500, 1 / 16
_MOST_WATCHED = 200
_SMALLEST = 1e-100


def _differ(first: Floats | float, second: Floats | float) -> Bools:
    return np.asarray(np.maximum(first, second) > _SLACK * np.minimum(first, second))


def _rounded(values: Floats, spread: Floats) -> Floats:
    """To about a sixteenth of the spread, so that a saved model does not hold the values."""
    step = np.exp2(np.floor(np.log2(np.maximum(spread, _SMALLEST) / 16)))
    return np.asarray(np.where(spread > 0, np.round(values / step) * step, values))


class Scale(State):
    """A number reaches the learners as `value * factors[slot] + offsets[slot]`.

    Attributes
    ----------
    floors, ceilings
        A value beyond these cannot wait for the next review: it is its column's first, or the
        column has hardly varied, and its unit follows its whole range.
    weights
        The share of its unit that a column has so far. One that begins to vary late starts small
        and doubles at each review, since at once it would tear the clusters apart.
    size
        What a column's spread comes to after scaling.
    is_shared
        Whether `auto` takes the columns to share a unit.
    faint
        The nominal columns that are kept from parting clusters.
    """

    state_version = 2

    class Form:
        method: Method
        factors: Annotated[Floats, Shape("slots"), Range(above=0)]
        offsets: Annotated[Floats, Shape("slots"), Range()]
        floors: Annotated[Floats, Shape("slots")]
        ceilings: Annotated[Floats, Shape("slots")]
        weights: Annotated[Floats, Shape("slots"), Range(above=0, high=1)]
        totals: Annotated[Totals, Sizes(slots="slots")]
        size: Annotated[float, Range(above=0)]
        is_shared: bool
        faint: list[str]

        @staticmethod
        def its_method_is_known(scale: Scale) -> bool:
            return scale.method in get_args(Method.__value__)

    def __init__(self, method: Method) -> None:
        self.method = method
        self.factors = self.offsets = self.floors = self.ceilings = self.weights = np.empty(0)
        self.totals = Totals.empty(0)
        self.size, self.is_shared = 1.0, False
        self.faint: list[str] = []

    def widen(self, n_slots: int) -> None:
        if count := n_slots - len(self.factors):
            arrays = self.factors, self.offsets, self.floors, self.ceilings
            self.factors, self.offsets, self.floors, self.ceilings = (
                np.append(array, np.full(count, start))
                for array, start in zip(arrays, (1.0, 0.0, np.inf, -np.inf), strict=True)
            )
            self.weights = np.append(self.weights, np.ones(count))
            self.totals = Totals._make(
                map(np.append, self.totals, Totals.empty(count), strict=True)
            )

    def height(self, name: str) -> float:
        """What stands for 1 in the one-hot features of this nominal column."""
        share = _FAINT_HEIGHT if name in self.faint else _LEVEL_HEIGHT
        return share * self.size if self.method == "auto" else 1.0

    def count_usual(self, values: Floats, slots: Ints) -> int:
        """How many rows, from the first, are within the bounds of these slots."""
        watched = slots[self.floors[slots] > -np.inf]
        some = values[:, watched]
        beyond = ((some < self.floors[watched]) | (some > self.ceilings[watched])).any(axis=1)
        return int(beyond.argmax()) if beyond.any() else len(values)

    def add(self, values: Floats) -> None:
        self.totals.add_extremes(values)
        if self.method == "standard":
            self.totals.add_moments(values)

    def stretch(self, row: Floats, columns: Sequence[Column], n_seen: int) -> None:
        """Make room for a row that is beyond the bounds."""
        before = np.where(np.isnan(self.totals.low), row, self.totals.low)
        if self.method == "auto" and n_seen > _LATE_ROWS:
            self.weights[(before == self.totals.high) & (np.abs(row - before) > 0)] = _FIRST_WEIGHT
        self.totals.add_extremes(row[np.newaxis])
        is_beyond = (row < self.floors) | (row > self.ceilings)
        slots = np.array([each.slot for each in columns if not each.width], np.int64)
        self._watch(slots[is_beyond[slots]], columns)
        ranges = self.totals.high - self.totals.low
        for slot in slots[is_beyond[slots] & (ranges[slots] >= _SMALLEST)].tolist():
            fits = self.is_shared and self.size / _ALIKE <= ranges[slot] <= self.size * _SLACK
            if self.method != "none":
                factor = self.weights[slot] * (1.0 if fits else self.size / ranges[slot])
                self.offsets[slot] += before[slot] * (self.factors[slot] - factor)
                self.factors[slot] = factor

    def _watch(self, slots: Ints, columns: Sequence[Column]) -> None:
        low, high = self.totals.low[slots], self.totals.high[slots]
        # In a wide, sparse table each row would be beyond some bound. Those wait for the review.
        is_watched = self.method != "none" and len(columns) <= _MOST_WATCHED
        margin = (_SLACK - 1) * (high - low) if is_watched else np.inf
        self.floors[slots] = np.where(np.isnan(low), np.inf, low - margin)
        self.ceilings[slots] = np.where(np.isnan(low), -np.inf, high + margin)
        for column in columns:
            if column.width and not np.isnan(self.totals.low[column.slots]).all():
                self.floors[column.slots], self.ceilings[column.slots] = -np.inf, np.inf

    def review(self, rows: Floats, columns: Sequence[Column], is_settled: bool) -> Floats:
        """Estimate the units again. Returns each column that varies, as the sample has it."""
        slots = np.array([each.slot for each in columns], np.int64)
        numbers, (low, high, *_) = rows[:, slots], self.totals
        ranges = (high - low)[slots]
        for index, column in enumerate(columns):
            if column.width and self.method == "auto":
                numbers[:, index] = along = along_widest(rows[:, column.slots])
                ranges[index] = np.fmax.reduce(along, initial=-np.inf) - np.fmin.reduce(
                    along, initial=np.inf
                )
        if self.method != "auto":
            self._set_exactly(columns)
            self.floors[slots], self.ceilings[slots] = -np.inf, np.inf
            self._watch(slots[~(ranges > 0)], columns)
            return numbers[:, :0]
        medians, estimates = spreads(numbers)
        self.floors[slots], self.ceilings[slots] = -np.inf, np.inf
        self._watch(slots[is_young := np.isnan(estimates)], columns)
        estimates = np.where(is_young, ranges, estimates)
        if (varies := estimates >= _SMALLEST).any():
            medians = np.where(np.isnan(medians), low[slots], medians)
            varying = [each for each, ok in zip(columns, varies, strict=True) if ok]
            self._follow(varying, medians[varies], estimates[varies], is_settled)
        return numbers[:, varies]

    def _follow(
        self, columns: Sequence[Column], medians: Floats, estimates: Floats, is_settled: bool
    ) -> None:
        """A column's median stays where it was, for the sake of learners that cannot follow."""
        widest, was_shared = float(estimates.max()), self.is_shared
        self.is_shared = bool(widest <= estimates.min() * _ALIKE * (_SLACK if was_shared else 1))
        if self.is_shared:
            self.size = widest if not was_shared or _differ(self.size, widest) else self.size
        elif not is_settled:
            self.size = 1.0
        slots = [each.slot for each in columns]
        factors, offsets = self.factors[slots], self.offsets[slots]
        self.weights[slots] = np.minimum(2 * self.weights[slots], 1.0)
        wanted = self.weights[slots] * (1.0 if self.is_shared else self.size / estimates)
        is_due = _differ(factors, wanted) | self.is_shared | was_shared | (not is_settled)
        medians = _rounded(medians, estimates)
        offsets = is_settled * (medians * factors + offsets) - medians * wanted
        for index in np.flatnonzero(is_due).tolist():
            column = columns[index]
            self.factors[column.slots] = wanted[index]
            is_bare = column.width or (self.is_shared and wanted[index] == 1)
            self.offsets[column.slots] = 0.0 if is_bare else offsets[index]

    def _set_exactly(self, columns: Sequence[Column]) -> None:
        """From all rows so far. The dimensions of a vector share one factor."""
        totals, is_minmax = self.totals, self.method == "minmax"
        centers = totals.low if is_minmax else totals.mean
        squares = np.nan_to_num(totals.high - totals.low) ** 2 if is_minmax else totals.variance
        for column in columns if self.method != "none" else ():
            own = squares[column.slots]
            spread = float(own.max() if is_minmax else own.mean()) ** 0.5
            self.factors[column.slots] = factor = 1 / spread if spread >= _SMALLEST else 1.0
            self.offsets[column.slots] = -factor * np.nan_to_num(centers[column.slots])

    def forget_rows(self) -> None:
        low, high, *_ = self.totals
        ranges, is_watched = high - low, np.isfinite(self.floors)
        self.totals.origin[:], self.totals.sums[:], self.totals.squares[:] = (
            self.totals.mean,
            0.0,
            self.totals.variance * self.totals.count,
        )
        if self.method != "minmax":  # There the extremes are the model.
            low[:], high[:] = _rounded(low, ranges), _rounded(high, ranges)
        margins = (_SLACK - 1) * (high - low)
        self.floors[is_watched] = (low - margins)[is_watched]
        self.ceilings[is_watched] = (high + margins)[is_watched]
