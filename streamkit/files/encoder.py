"""Which columns are features, and at what scale, as the rows go by."""

import functools
import math
from collections.abc import Collection, Iterable, Iterator
from typing import Any

import numpy as np

from streamkit.arrays import Floats
from streamkit.contracts.sketch import State
from streamkit.files.groups import crossing
from streamkit.files.layout import Feature, Layout
from streamkit.files.sample import SAMPLE_ROWS, Sample
from streamkit.files.scale import Scale, along_widest, spreads
from streamkit.files.schema import OTHER, Column, Schema
from streamkit.files.voting import is_time_name

SETTLING_ROWS = 32
"""After so many rows, a column that is a feature stays one."""

_REVIEW_ROWS = 4_000
_MOST_WATCHED = 200
_FEWEST_TEXTS = 8
_FEWEST_COUNTS = 20


def next_review(position: int) -> int:
    """The row count at which the columns are next judged: 2, 4, 8, ..., then in steps.

    The steps grow, since the sample of a long stream changes slowly.
    """
    if position < 2 * SAMPLE_ROWS:
        return max(2, 1 << position.bit_length())
    step = _REVIEW_ROWS << (position // (32 * _REVIEW_ROWS)).bit_length()
    return position + step - position % step


class Encoder(State):
    """Turns a schema's rows into features.

    Attributes
    ----------
    numeric
        The numeric columns that have had a value. One that has not varied yet has that value here.
    nominal
        For each nominal column, how many of its levels are features.
    counters
        The numeric columns that are left out because they only count the rows.
    """

    def __init__(self, schema: Schema, scaled: bool) -> None:
        self.schema = schema
        self.scale = Scale(scaled)
        self.sample = Sample()
        self.numeric: dict[str, float | None] = {}
        self.nominal: dict[str, int] = {}
        self.counters: list[str] = []

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "layout"}

    @functools.cached_property
    def layout(self) -> Layout:
        return Layout(self._features())

    def changed(self) -> None:
        """Have `layout` worked out again."""
        vars(self).pop("layout", None)

    def _features(self) -> Iterator[Feature]:
        for name, column in self._columns("number"):
            if name in self.numeric and name not in self.counters:
                factor = self.scale.factors.get(name, 1.0)
                names = [f"{name}.{index}" for index in range(column.width)] or [name]
                for slot, feature in enumerate(names, column.slot):
                    yield Feature(feature, name, slot, factor)
        for name, column in self._columns("text"):
            for code, level in enumerate(column.levels[: self.nominal.get(name, 0)]):
                yield Feature(f"{name}={level}", name, column.slot, self.scale.height(name), code)

    def _columns(self, role: str) -> list[tuple[str, Column]]:
        return [(name, each) for name, each in self.schema.columns.items() if each.role == role]

    def _slots(self, names: Iterable[str]) -> list[int]:
        return [self.schema.columns[name].slot for name in names]

    def _numbers(self, rows: Floats, names: Collection[str]) -> Floats:
        """One column for each name, by which its spread is judged."""
        numbers = rows[:, self._slots(names)]
        for index, name in enumerate(names):
            if (column := self.schema.columns[name]).width:
                numbers[:, index] = along_widest(rows[:, column.slots])
        return numbers

    def _expected(self, constants: bool) -> Iterator[tuple[int, float, float]]:
        """The slots to watch, each with the least and the most that would change no feature."""
        for name, column in self._columns("number"):
            if name not in self.numeric:
                for slot in range(column.slot, column.slots.stop):
                    yield slot, np.inf, -np.inf
            elif constants and (constant := self.numeric[name]) is not None:
                yield column.slot, constant, constant
        for name, column in self._columns("text"):
            if name in self.nominal or column.declared:
                yield column.slot, OTHER, self.nominal.get(name, 0) - 1

    def first_news(self, values: Floats, thorough: bool = False) -> int:
        """The first row that `notice` has to see before it is encoded; else the number of rows."""
        # In a wide, sparse table each row changes some constant. Those wait for the next review.
        constants = self.scale.enabled and (thorough or len(self.numeric) <= _MOST_WATCHED)
        slots, least, most = np.array(list(self._expected(constants))).reshape(-1, 3).T
        watched = values[:, slots.astype(np.int64)]
        news = ((watched < least) | (watched > most)).any(axis=1)
        return int(news.argmax()) if news.any() else len(values)

    def notice(self, values: Floats) -> None:
        """Make room for what is new in these rows: a first value, a first change, a level."""
        least, most = np.fmin.reduce(values).tolist(), np.fmax.reduce(values).tolist()
        changed = {}
        for name, column in self._columns("number"):
            if column.width:
                if name not in self.numeric and not np.isnan(least[column.slots]).all():
                    self.numeric[name], changed[name] = None, math.nan
            elif not math.isnan(low := least[column.slot]):
                constant = self.numeric.setdefault(name, low)
                if constant is not None and not low == constant == most[column.slot]:
                    self.numeric[name], changed[name] = None, constant
        # The very first rows get their units from `rescale`.
        if changed and self.scale.enabled and self.sample.n_seen:
            rows = np.vstack([self._numbers(values, changed), list(changed.values())])
            for name, spread in zip(changed, spreads(rows), strict=True):
                if spread and name not in self.scale.factors:
                    self.scale.start(name, spread)
        for name, column in self._columns("text"):
            if (name in self.nominal or column.declared) and most[column.slot] >= 0:
                count = len(column.levels) if column.declared and name not in self.nominal else 0
                self.nominal[name] = max(self.nominal.get(name, count), int(most[column.slot]) + 1)
        self.changed()

    def _judge(self, rows: Floats, first: bool, fewest: int = _FEWEST_TEXTS) -> None:
        """Tell nominal columns from free text, and in the `first` rows counters from numbers.

        Text needs `fewest` values before it can be nominal.
        """
        for name, column in self._columns("text"):
            if name not in self.nominal:
                self._judge_text(name, column, rows[:, column.slot], fewest)
        if first or self.sample.n_seen <= SAMPLE_ROWS:
            rising = np.all(np.diff(rows[:_FEWEST_COUNTS], axis=0) > 0, axis=0)
            self.counters = [
                name
                for name, slot in zip(self.numeric, self._slots(self.numeric), strict=True)
                if (first or name in self.counters)
                and rising[slot]
                and self._is_counter(name, rows)
            ]
            if len(self.counters) == len(self.numeric) and not self.nominal:
                self.counters = []
        self.changed()

    def _judge_text(self, name: str, column: Column, codes: Floats, fewest: int) -> None:
        known, listed = np.count_nonzero(~np.isnan(codes)), codes[codes >= 0]
        repeats = len(listed) - len(np.unique(listed))
        if len(listed) and (self._is_chosen(name) or (known >= fewest and 2 * repeats >= known)):
            self.nominal[name] = int(listed.max()) + 1
        elif len(listed) < known:
            column.role, column.levels = "free text", []

    def _is_counter(self, name: str, rows: Floats) -> bool:
        slot = self.schema.columns[name].slot
        steps = np.diff(rows[:, slot])
        is_meant = self._is_chosen(name) or self.schema.columns[name].width
        if len(rows) < _FEWEST_COUNTS or not np.all(steps > 0) or is_meant:
            return False
        is_even = np.mean(steps == np.median(steps)) >= 0.9
        return is_time_name(name) or bool(not np.any(rows[:, slot] % 1) and (is_even or slot == 0))

    def _is_chosen(self, name: str) -> bool:
        return name in self.schema.choices.get("columns", [])

    def rescale(self, rows: Floats) -> None:
        """Estimate the scale again from these rows."""
        if not self.scale.enabled:
            return
        used = [name for name in self.numeric if name not in self.counters]
        found = spreads(numbers := self._numbers(rows, used))
        self.scale.review({name: size for name, size in zip(used, found, strict=True) if size})
        if self.nominal:
            numbers = numbers[:, np.flatnonzero(found)]
            codes = dict(zip(self.nominal, rows.T[self._slots(self.nominal)], strict=True))
            self.scale.faint = crossing(numbers, codes, self.scale.faint)
        self.changed()

    def review(self) -> None:
        """Judge the columns and their scale by the rows so far."""
        self._judge(self.sample.rows, first=self.sample.n_seen == SETTLING_ROWS)
        self.rescale(self.sample.rows)

    def look_ahead(self, block: Floats, keep_scale: bool) -> None:
        """Prepare for a whole block of rows, when none of them waits for an answer.

        A caller that cannot move its learners must `keep_scale` as the first block set it.
        """
        first = not self.sample.n_seen
        self._notice_any(block)
        if first:
            self._judge(block, first, fewest=1)
        # Blank rows would crowd out those from which the scale is estimated again.
        self.sample.add(block if keep_scale else self.layout.without_blanks(block))
        if not first:
            self._judge(self.sample.rows, first)
        self._notice_any(block)  # The levels of a column that has just become nominal.
        if first or not keep_scale:
            self.rescale(block if first else self.sample.rows)

    def _notice_any(self, block: Floats) -> None:
        if self.first_news(block, thorough=True) < len(block):
            self.notice(block)
