"""The features that learners get at one moment, and how each is made from a column."""

from collections.abc import Hashable, Iterable
from typing import NamedTuple

import numpy as np

from streamkit.arrays import Bools, Floats
from streamkit.errors import InputError
from streamkit.rows.chunk import Chunk
from streamkit.rows.columns import Columns
from streamkit.rows.values import LARGEST_VALUE


class Feature(NamedTuple):
    """A number, a vector's dimension, or with a `code` one level of a column, times `factor`."""

    name: Hashable
    column: str
    slot: int
    factor: float
    code: int | None = None


class Layout:
    """Features in the order that learners keep them, so that no row has to be rearranged."""

    def __init__(self, features: Iterable[Feature]) -> None:
        by_name: dict[Hashable, Feature] = {}
        for feature in features:
            if (other := by_name.setdefault(feature.name, feature)).column != feature.column:
                raise InputError(
                    f"the columns {other.column!r} and {feature.column!r} both give a feature "
                    f"named {feature.name!r}; rename one, or see --ignore"
                )
        self.columns = Columns(by_name)
        self.names = self.columns.names
        self.features = {name: by_name[name] for name in self.names}
        ordered = self.features.values()
        self.slots = {feature.column: feature.slot for feature in by_name.values()}
        """The last slot of each column that gives a feature."""
        numbers = [feature for feature in by_name.values() if feature.code is None]
        self.numeric = list(dict.fromkeys(feature.column for feature in numbers))
        self.needs_numbers = len(numbers) >= max(1, len(self.slots) - len(self.numeric))
        """Whether a row with no number is blank. Where most columns are nominal, it is not."""
        self._numeric_slots = np.array([feature.slot for feature in numbers], dtype=np.int64)
        self._slots = np.array([feature.slot for feature in ordered], dtype=np.int64)
        self._factors = np.array([feature.factor for feature in ordered])
        self._levels = np.flatnonzero([feature.code is not None for feature in ordered])
        self._codes = np.array([[each.code] for each in ordered if each.code is not None])

    def encode(self, values: Floats) -> Chunk:
        """The features of rows that hold a number or a code in each slot."""
        by_feature = values.T[self._slots]
        if len(self._levels):
            codes = by_feature[self._levels]
            by_feature[self._levels] = np.where(np.isnan(codes), np.nan, codes == self._codes)
        points = np.multiply(by_feature.T, self._factors, order="C")
        return Chunk(points.clip(-LARGEST_VALUE, LARGEST_VALUE, out=points), None, self.names)

    def are_blank(self, values: Floats) -> Bools:
        """Which rows have no number, though they need one."""
        unknown = np.isnan(values.T)[self._numeric_slots]
        return np.asarray(unknown.all(axis=0) & self.needs_numbers)

    def without_blanks(self, values: Floats) -> Floats:
        return values[~blank] if (blank := self.are_blank(values)).any() else values

    def for_learners(self, values: Floats) -> Chunk:
        """`encode`, with blank rows wholly unknown: levels are too little to guess numbers from."""
        chunk = self.encode(values)
        chunk.points[self.are_blank(values)] = np.nan
        return chunk
