"""The features that learners get at one moment, and how each is made from a column."""

from collections.abc import Collection, Hashable, Iterable
from typing import NamedTuple

import numpy as np

from streamkit.arrays import Bools, Floats
from streamkit.errors import InputError
from streamkit.preprocessing.levels import NOVEL
from streamkit.rows.chunk import Chunk
from streamkit.rows.columns import Columns
from streamkit.rows.times import in_seconds
from streamkit.rows.values import LARGEST_VALUE

NOVEL_HEIGHT = 10.0
"""A level that is asked about when first seen has this many times the height of every other."""


class Feature(NamedTuple):
    """A number, a vector's dimension, or with a `code` one level of a column, scaled."""

    name: Hashable
    column: str
    slot: int
    factor: float
    offset: float = 0.0
    code: int | None = None
    constant: float | None = None
    """Its only value so far, if it has not varied and so has no unit yet."""


class Layout:
    """Features in the order that learners keep them, so that no row has to be rearranged."""

    def __init__(
        self,
        features: Iterable[Feature],
        nominal: Collection[str] = (),
        time_slot: int | None = None,
    ) -> None:
        self.time_slot = time_slot
        by_name: dict[Hashable, Feature] = {}
        for feature in features:
            if (other := by_name.setdefault(feature.name, feature)).column != feature.column:
                raise InputError(
                    f"the columns {other.column!r} and {feature.column!r} both give a feature "
                    f"named {feature.name!r}; rename one, or see --ignore"
                )
        self.columns, self._nominal = Columns(by_name), list(nominal)
        self.names = self.columns.names
        self.features = {name: by_name[name] for name in self.names}
        ordered = self.features.values()
        self.slots = {feature.column: feature.slot for feature in by_name.values()}
        """The last slot of each column that gives a feature."""
        numbers = [feature for feature in by_name.values() if feature.code is None]
        self.numeric = list(dict.fromkeys(feature.column for feature in numbers))
        self.needs_numbers = len(numbers) >= max(1, len(nominal))
        """Whether a row with no number is blank. Where most columns are nominal, it is not."""
        self.used_slots = list(self.slots.values())
        self.units = {each.name: (each.factor, each.offset) for each in ordered}
        self.numeric_slots = [feature.slot for feature in numbers]
        self._slots = np.array([feature.slot for feature in ordered], dtype=np.int64)
        self._factors = np.array([feature.factor for feature in ordered])
        self._offsets = np.array([feature.offset for feature in ordered])
        self.levels = [feature.name for feature in ordered if feature.code is not None]
        self._levels = np.flatnonzero([feature.code is not None for feature in ordered])
        self._codes = np.array([[each.code] for each in ordered if each.code is not None])

    def encode(self, values: Floats, asking: bool = False) -> Chunk:
        """The features of rows that hold a number or a code in each slot."""
        by_feature = values.T[self._slots]
        if len(self._levels):
            codes = by_feature[self._levels]
            is_own = (codes >= self._codes) & (codes < self._codes + 1)
            levels = np.where(np.isnan(codes), np.nan, is_own)
            if asking:
                levels[codes % 1 == NOVEL] = NOVEL_HEIGHT
            by_feature[self._levels] = levels
        by_feature *= self._factors[:, np.newaxis]
        if self._offsets.any():
            by_feature += self._offsets[:, np.newaxis]
        points = by_feature.clip(-LARGEST_VALUE, LARGEST_VALUE, out=by_feature).T.copy()
        times = None if self.time_slot is None else in_seconds(values[:, self.time_slot])
        return Chunk(points, None, self.names, times=times)

    def with_units_of(self, later: Layout) -> Layout:
        """The same to a learner, but each constant feature has the unit that it gets later."""
        features = dict(self.features)
        for name, old in self.features.items():
            if (
                old.constant is not None
                and (factor := later.features.get(name, old).factor) != old.factor
            ):
                offset = old.offset + old.constant * (old.factor - factor)
                features[name] = old._replace(factor=factor, offset=offset)
        return (
            self
            if features == self.features
            else Layout(features.values(), self._nominal, self.time_slot)
        )

    def in_units_of(self, earlier: Layout) -> Layout:
        """These features, of which those that are known keep their earlier scale."""
        known = earlier.with_units_of(self).features
        features = (
            known.get(name, new)._replace(constant=new.constant)
            for name, new in self.features.items()
        )
        return Layout(features, self._nominal)

    def has_novel_levels(self, values: Floats) -> bool:
        codes = values.T[np.unique(self._slots[self._levels])]
        return bool((np.abs(codes - np.trunc(codes)) == NOVEL).any())

    def are_blank(self, values: Floats) -> Bools:
        """Which rows have no number, though they need one."""
        unknown = np.isnan(values.T)[self.numeric_slots]
        return np.asarray(unknown.all(axis=0) & self.needs_numbers)

    def without_blanks(self, values: Floats) -> Floats:
        return values[~blank] if (blank := self.are_blank(values)).any() else values

    def for_learners(self, values: Floats, asking: bool = False) -> Chunk:
        """`encode`, with blank rows wholly unknown: levels are too little to guess numbers from."""
        chunk = self.encode(values, asking)
        chunk.points[self.are_blank(values)] = np.nan
        return chunk
