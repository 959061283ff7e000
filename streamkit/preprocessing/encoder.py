"""Which columns are features, and at what scale, as the rows go by."""

import collections
from collections.abc import Iterator
from typing import Any

import numpy as np

from streamkit.arrays import Floats
from streamkit.blocks.blur import blurred, groups_of, secret_generator
from streamkit.contracts.detector import Detector
from streamkit.contracts.learner import Learner
from streamkit.preprocessing.column import Column
from streamkit.preprocessing.groups import crossing
from streamkit.preprocessing.layout import Feature, Layout
from streamkit.preprocessing.levels import MAX_LEVELS, Levels
from streamkit.preprocessing.sample import SAMPLE_ROWS, Sample
from streamkit.preprocessing.scale import Method, Scale
from streamkit.preprocessing.schema import Schema
from streamkit.preprocessing.steps import Change, Step
from streamkit.preprocessing.voting import is_counter, is_unix_time
from streamkit.state.state import State

SETTLING_ROWS = 32
"""Up to this row learners start again at each review, which is exact where moving is not."""

_REVIEW_ROWS = 4_000
_FEWEST_TEXTS = 8


def next_review(position: int) -> int:
    """The row count at which the columns are next judged: 1, 2, 4, ..., then in steps.

    The steps grow, since the sample of a long stream changes slowly.
    """
    if position < 2 * SAMPLE_ROWS:
        return 1 << position.bit_length()
    step = _REVIEW_ROWS << (position // (32 * _REVIEW_ROWS)).bit_length()
    return position + step - position % step


class Encoder(State):
    """Turns a schema's values into features. No row's features depend on a later row.

    Attributes
    ----------
    counters
        The numeric columns that are left out because they only count rows or time.
    """

    state_version = 2
    _layout: Layout | None = None
    _outline: object = None

    class Form:
        schema: Schema
        scale: Scale
        sample: Sample
        counters: list[str]

        @staticmethod
        def its_parts_have_no_more_slots_than_its_columns(encoder: Encoder) -> bool:
            widths = encoder.sample.rows.shape[1], len(encoder.scale.factors)
            return max(widths) <= encoder.schema.n_slots

    def __init__(self, schema: Schema, method: Method) -> None:
        self.schema = schema
        self.scale = Scale(method)
        self.sample = Sample()
        self.counters: list[str] = []

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    @property
    def layout(self) -> Layout:
        """The features as of the latest step."""
        return self._layout or self.renew_layout()

    def fix(self, layout: Layout) -> None:
        """Use these features, for a model that learns no more."""
        self._layout = layout
        self.scale.widen(self.schema.n_slots)
        self.scale.totals.add_extremes(np.zeros((1, self.schema.n_slots)))

    def renew_layout(self) -> Layout:
        self.scale.widen(self.schema.n_slots)
        time = self.schema.columns.get(self.time_column or "")
        nominal = list(self.schema.having("nominal"))
        outline = list(self._features()), nominal, time.slot if time else None
        if self._layout is None or outline != self._outline:
            self._layout, self._outline = Layout(*outline), outline
        return self._layout

    @property
    def date_column(self) -> str | None:
        """The column of times, as far as it is known without reading them."""
        return self.schema.chosen("time") or next(iter(self.schema.having("date")), None)

    @property
    def time_column(self) -> str | None:
        """That of the schema's clock, or else a counter of Unix time."""
        if (clock := self.schema.clock) is None:
            return None
        lows = {
            name: self.scale.totals.low[self.schema.columns[name].slot] for name in self.counters
        }
        return clock.column or next((name for name in lows if is_unix_time(lows[name])), None)

    def numeric(self) -> dict[str, Column]:
        """The numeric columns that have had a value, and are no counters."""
        self.scale.widen(self.schema.n_slots)
        is_empty = np.isnan(self.scale.totals.low).tolist()
        numbers = self.schema.having("number").items()
        return {
            name: column
            for name, column in numbers
            if not all(is_empty[column.slots]) and name not in self.counters
        }

    def _features(self) -> Iterator[Feature]:
        factors, offsets = self.scale.factors.tolist(), self.scale.offsets.tolist()
        low, high = self.scale.totals.low.tolist(), self.scale.totals.high.tolist()
        is_scaled = self.scale.method != "none"
        for name, column in self.numeric().items():
            names = [f"{name}.{index}" for index in range(column.width)] or [name]
            for slot, feature in enumerate(names, column.slot):
                constant = low[slot] if low[slot] == high[slot] and is_scaled else None
                yield Feature(feature, name, slot, factors[slot], offsets[slot], None, constant)
        for name, column in self.schema.having("nominal").items():
            height = self.scale.height(name)
            for code, level in enumerate(column.levels.names):
                if level is not None:
                    yield Feature(f"{name}={level}", name, column.slot, height, code=code)

    def rows_until_review(self) -> int:
        return next_review(self.sample.n_seen) - self.sample.n_seen

    def steps(self, values: Floats) -> Iterator[Step]:
        """Learn the rows, cut wherever the features or their scale change."""
        before, numbers = self.layout, list(self.schema.having("number").values())
        slots = np.array([slot for each in numbers for slot in range(each.slot, each.slots.stop)])
        slots, after = slots.astype(np.int64), self.renew_layout()  # There may be new levels.
        while len(values):
            ahead, is_settled = values[: self.rows_until_review()], self.is_settled
            if not (count := self.scale.count_usual(ahead, slots)):
                self.scale.stretch(ahead[0], numbers, self.sample.n_seen)
                count, after = 1 + self.scale.count_usual(ahead[1:], slots), self.renew_layout()
            rows, values = after.without_blanks(ahead[:count]), values[count:]
            is_due = len(rows) == self.rows_until_review()
            self.scale.add(ahead[:count])
            self.sample.widen(rows.shape[1])
            self.sample.add(np.ascontiguousarray(rows), np.ones(len(rows)))
            yield Step(Change(before, after), ahead[:count], is_settled)
            before = after
            if is_due:
                yield Step(self._review_with_change(), ahead[:0], self.is_settled)
                before = after = self.layout

    def learn(self, values: Floats) -> None:
        """`steps`, for a caller that has no learner to move."""
        collections.deque(self.steps(values), maxlen=0)

    @property
    def is_settled(self) -> bool:
        return self.sample.n_seen >= SETTLING_ROWS

    def has_only_scale_to_learn(self, layout: Layout) -> bool:
        """Whether each column that may give features does so in the layout, as a varying number."""
        columns = self.schema.having("number", "text", "nominal").keys() - self.counters
        return (
            self.sample.n_seen > SAMPLE_ROWS
            and columns == set(layout.numeric)
            and all(each.constant is None for each in layout.features.values())
        )

    def _review_with_change(self) -> Change:
        before, n_seen = self.layout, self.sample.n_seen
        after = self.review()
        if n_seen > SETTLING_ROWS and after.slots.keys() <= before.slots.keys():
            return Change(before, after)
        past = after.for_learners(self.sampled())
        # To a detector, a column that is taken up late would seem to have been constant.
        kinds = (Learner,) if n_seen <= SETTLING_ROWS else (Detector,) * (n_seen <= SAMPLE_ROWS)
        return Change(before, after, past, kinds)

    def sampled(self) -> Floats:
        self.sample.widen(self.schema.n_slots)
        return self.sample.rows

    def review(self) -> Layout:
        """Judge the columns and their scale by the rows so far."""
        rows, is_young = self.sampled(), self.sample.n_seen <= SETTLING_ROWS
        for name, column in self.schema.having("text", "nominal").items():
            self._judge_text(name, column, np.floor(rows[:, column.slot]), is_young)
        if self.sample.n_seen <= SAMPLE_ROWS:
            self._find_counters(rows)
        return self.rescale()

    def rescale(self) -> Layout:
        rows, columns = self.sampled(), list(self.numeric().values())
        numbers = self.scale.review(rows, columns, self.sample.n_seen > SETTLING_ROWS)
        nominal = self.schema.having("nominal").items()
        if codes := {name: np.floor(rows[:, column.slot]) for name, column in nominal}:
            self.scale.faint = crossing(numbers, codes, self.scale.faint)
        return self.renew_layout()

    def _judge_text(self, name: str, column: Column, codes: Floats, is_young: bool) -> None:
        """Text is nominal once half of it repeats."""
        codes = codes[~np.isnan(codes)]
        n_distinct, is_told = len(np.unique(codes)), is_young or len(codes) >= _FEWEST_TEXTS
        is_meant = self.schema.is_wanted(name) or column.levels.is_declared
        # The sample lacks blank rows, which may be most of the very first.
        is_same = is_young and len(column.levels.names) == 1 < column.levels.n_cells
        # Notes may repeat at first. It takes clear evidence to drop features that are learned.
        stays = (
            column.role == "nominal" and not is_young and n_distinct <= max(0.75 * len(codes), 8)
        )
        if is_meant or is_same or stays or (is_told and 0 < 2 * n_distinct <= len(codes)):
            column.role = "nominal"
        elif codes.max(initial=0) >= max(MAX_LEVELS, SAMPLE_ROWS // 2):
            column.role, column.levels = "free text", Levels()
        else:
            column.role = "text"

    def _find_counters(self, rows: Floats) -> None:
        self.counters = []
        numeric = self.numeric()
        # The test for one column is slow beside that for all, which most fail.
        falls, rises = (
            np.count_nonzero(sign * np.diff(rows, axis=0) > 0, axis=0) for sign in (-1, 1)
        )
        may_count = 3 * np.minimum(falls, rises) < np.maximum(falls, rises) * 2
        counters = [
            name
            for name, column in numeric.items()
            if may_count[column.slot]
            and not (column.width or self.schema.is_wanted(name))
            and is_counter(name, rows[:, column.slot])
        ]
        if len(counters) < len(numeric) or self.schema.having("nominal"):
            self.counters = counters

    def forget_rows(self) -> None:
        """Keep a made-up sample, from which the scale can still be estimated."""
        rows, layout = self.sampled(), self.layout
        made_up = np.full(rows.shape, np.nan)
        for column in self.schema.columns.values():
            column.first_place = "An earlier input"
            column.levels = column.levels if column.role == "nominal" else Levels()
        if len(rows) and layout.names:
            groups = groups_of(_without_gaps(layout.encode(rows).points))
            choices = secret_generator(rows).integers(groups.shape[1], size=rows.shape)
            for column in self.schema.having("nominal").values():
                members = groups[np.arange(len(rows)), choices[:, column.slot]]
                made_up[:, column.slot] = rows[members, column.slot]
            slots = [each.slot for each in layout.features.values() if each.code is None]
            numbers = blurred(_without_gaps(rows[:, slots]), groups)
            made_up[:, slots] = np.where(np.isnan(rows[:, slots]), np.nan, numbers)
        self.sample.transform(lambda _: made_up)
        for name in self.counters:
            self.schema.columns[name].role = "identifier"
        self.scale.forget_rows()


def _without_gaps(rows: Floats) -> Floats:
    ordered, counts = np.sort(rows, axis=0), np.count_nonzero(~np.isnan(rows), axis=0)
    medians = ordered[np.maximum(counts - 1, 0) // 2, np.arange(rows.shape[1])]
    return np.where(np.isnan(rows), np.nan_to_num(medians), rows)
