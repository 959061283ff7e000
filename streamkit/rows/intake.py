"""A learner's features by name, and the way of each row from the caller to the sketch."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import Annotated, Any

import numpy as np

from streamkit.arrays import Floats, Ints
from streamkit.errors import InputError
from streamkit.rows import frames
from streamkit.rows.batch import Batch
from streamkit.rows.chunk import Chunk
from streamkit.rows.columns import Columns, check_width
from streamkit.rows.donors import Donors, Filler
from streamkit.rows.presence import ABSENT, Presence
from streamkit.rows.scaled import Units
from streamkit.rows.values import is_complete, known_values, to_matrix, to_weights
from streamkit.state.feature_map import FeatureMap
from streamkit.state.form import Sizes
from streamkit.state.parameters import Range
from streamkit.state.state import State


class Intake(State):
    """A name is *admitted* to the batch when it is first seen, and *adopted* by the sketch with
    the first batch in which it has a value. So the way that rows are chunked cannot matter.

    Attributes
    ----------
    columns
        The adopted names.
    array_names
        The admitted names in the order in which they came. A bare array is read in this order.
    unnamed
        Whether only bare arrays have been learned.
    zero_so_far
        Admitted names that are known to have been 0 in all rows. They wait for another value.
    units
        Those of the latest `ScaledRow`.
    """

    state_version = 3

    class Form:
        batch: Batch
        columns: Annotated[Columns, Sizes(width="features")]
        array_names: tuple[Hashable, ...]
        unnamed: bool
        donors: Donors
        presence: Presence
        zero_so_far: dict[Hashable, Any]
        units: dict[Hashable, tuple[Annotated[float, Range(above=0)], Annotated[float, Range()]]]

        @staticmethod
        def its_names_agree(intake: Intake) -> bool:
            admitted = intake.batch.columns
            places = sorted(admitted.positions(intake.array_names))
            adopted = intake.columns.index.keys()
            return places == list(range(admitted.width)) and adopted <= admitted.index.keys()

    def __init__(self) -> None:
        self.batch = Batch()
        self.columns = Columns()
        self.array_names: tuple[Hashable, ...] = ()
        self.unnamed = False
        self.donors = Donors(0)
        self.presence = Presence()
        self.zero_so_far: dict[Hashable, None] = {}
        self.units: Units = {}

    @property
    def has_adopted_all(self) -> bool:
        return self.batch.columns.width == self.columns.width

    @property
    def is_settled(self) -> bool:
        """Whether complete rows teach it nothing about the features."""
        return self.has_adopted_all and not self.presence.counts

    def admit(self, names: Sequence[Hashable], named: bool = True) -> None:
        if tuple(names) != self.array_names:
            known = self.batch.columns.index
            if new := [name for name in names if name not in known]:
                self.batch.rearrange(Columns([*known, *new]))
                self.array_names += tuple(new)
            self.unnamed = not named and (self.unnamed or not known)

    def admit_zeros(self, names: Sequence[Hashable]) -> None:
        """Admit new features that were 0 in all earlier rows."""
        self.admit(names)
        self.zero_so_far |= dict.fromkeys(names)
        self.batch.rows[:, self.batch.columns.positions(names)] = 0.0

    def take(self) -> tuple[Floats, Floats]:
        """Empty the batch, and return its rows and weights. Absent keys have become 0 or NaN."""
        (rows, weights), names = self.batch.take(), self.batch.columns.names
        if not self.is_settled:
            self.presence.count(rows, names, self.columns.index.keys() | self.zero_so_far.keys())
        return rows if is_complete(rows) else self.presence.resolved(rows, names), weights

    def adopt(
        self, rows: Floats, names: Sequence[Hashable], at_once: bool = False
    ) -> FeatureMap | None:
        """Adopt the features that have a value in these rows, and say how the sketch must move."""
        is_news = ~np.isnan(rows)
        if self.zero_so_far and not at_once:
            is_news &= (rows != 0) | [name not in self.zero_so_far for name in names]
        new = {names[column] for column in np.flatnonzero(is_news.any(axis=0)).tolist()}
        if not (new := new - self.columns.index.keys()):
            return None
        columns, zeros = Columns([*self.columns.names, *new]), self.zero_so_far
        self.zero_so_far = {name: None for name in zeros if name not in new}
        if not self.columns.width:  # There is no sketch to move yet.
            self.columns = columns
            return None
        sample = columns.arrange(rows, names, np.nan)
        were_zero = [name for name in new if name in zeros or name in self.presence.sparse]
        return self._move_to(columns, sample, columns.positions(were_zero))

    def drop(self, names: Collection[Hashable]) -> FeatureMap | None:
        """Forget these features, and say how the sketch must move."""
        self.batch.rearrange(Columns(set(self.batch.columns.names) - set(names)))
        self.array_names = tuple(name for name in self.array_names if name not in names)
        self.zero_so_far = {name: None for name in self.zero_so_far if name not in names}
        self.presence.forget(names)
        if set(names).isdisjoint(self.columns.names):
            return None
        columns = Columns(set(self.columns.names) - set(names))
        return self._move_to(columns, np.empty((0, columns.width)), columns.positions([]))

    def rescale(self, changes: Mapping[Hashable, tuple[float, float]]) -> FeatureMap:
        """Apply a factor and an offset to each named feature, and say how the sketch must move."""

        def mapping(columns: Columns) -> FeatureMap:
            pairs = [changes.get(name, (1.0, 0.0)) for name in columns.names]
            factor, offset = np.array(pairs, dtype=np.float64).reshape(-1, 2).T
            return FeatureMap(np.arange(columns.width), factor, offset, np.zeros(columns.width))

        rows, weights = self.batch.take()
        self.batch.extend(mapping(self.batch.columns).points(rows), weights)
        self.donors.transform((change := mapping(self.columns)).points)
        return change

    def _move_to(self, after: Columns, sample: Floats, were_zero: Ints) -> FeatureMap:
        """`sample` shows what the new features look like."""
        before, self.columns = self.columns, after
        source, is_guessed = before.positions(after.names), np.zeros(after.width, np.bool_)
        is_guessed[source < 0], is_guessed[were_zero] = True, False
        offset, variance = np.zeros(after.width), np.zeros(after.width)
        if is_guessed.any():
            offset[is_guessed] = np.nanmedian(sample[:, is_guessed], axis=0)
            variance[is_guessed] = np.nanvar(sample[:, is_guessed], axis=0)

        def moved(donors: Floats) -> Floats:
            rows = after.arrange(donors, before.names, 0.0)
            rows[:, is_guessed] = np.nan
            return Filler(sample).filled(rows) if is_guessed.any() else rows

        self.donors.transform(moved)
        return FeatureMap(np.maximum(source, 0), np.where(source < 0, 0.0, 1.0), offset, variance)

    def known_values(self, x: Mapping[Hashable, Any]) -> dict[Hashable, float]:
        """The checked values of one row, without the unknown ones."""
        if not hasattr(x, "items"):
            raise InputError(f"x must be a dict of features; got {type(x).__name__}")
        known = known_values(x)
        self._check_names(x)
        return known

    def rows_to_learn(self, X: Any, w: Any) -> tuple[Floats, Floats, bool]:
        """Checked rows in the batch's columns, their weights, and whether all values are known."""
        rows, complete, names, named = self.read(X)
        self.units = {}  # A frame does not say how it was scaled.
        weights = np.ones(len(rows)) if w is None else to_weights(w, len(rows))
        if not (complete and names and (w is None or weights.all())):
            useful = (weights > 0) & np.isfinite(rows).any(axis=1)
            if not useful.all():
                rows, weights = rows[useful], weights[useful]
        if len(rows):
            self.admit(names, named)
        columns = self.batch.columns
        return columns.arrange(rows, names), weights, complete and len(names) == columns.width

    def rows_to_answer(self, X: Any) -> tuple[Floats, bool]:
        """Checked and filled rows in the sketch's columns, and whether all values were known."""
        given, complete, names, _ = self.read(X)
        rows = self.columns.arrange(given, names)
        return (rows, True) if complete and rows is given else self._completed(rows)

    def _completed(self, rows: Floats) -> tuple[Floats, bool]:
        if is_complete(rows):
            return rows, True
        blank = ~np.isfinite(rows).any(axis=1)
        rows = self.presence.resolved(rows, self.columns.names)
        if len(self.donors.latest):
            rows = self.donors.filled(rows)
        rows[blank] = np.nan
        return rows, False

    def latest_waiting(self, count: int) -> Floats:
        """The last rows of the batch, as `rows_to_answer` gives them."""
        rows = self.batch.rows[-count:].copy()
        if self.has_adopted_all and is_complete(rows):
            return rows
        return self._completed(self.columns.arrange(rows, self.batch.columns.names))[0]

    def row_to_answer(self, x: Mapping[Hashable, Any]) -> Floats | None:
        """The same for one row; None if it has no value for any of the sketch's columns."""
        known = self.known_values(x)
        if known.keys().isdisjoint(self.columns.names):
            return None
        row = self.presence.resolved(self.columns.values_of(x, known)[None], self.columns.names)
        return (self.donors.filled(row) if len(self.donors.latest) else row).ravel()

    def read(self, X: Any) -> tuple[Floats, bool, Sequence[Hashable], bool]:
        """X's matrix, whether that is complete, its column names, and whether X gave them."""
        cells, given = frames.unpack(X)
        check_width(width := cells.shape[1])
        names = (self.array_names or range(width)) if given is None else given
        if len(names) != width:
            raise InputError(f"X has {width} columns, and the model has {len(names)} features")
        self._check_names(names)
        rows, complete = to_matrix(cells, names)
        if isinstance(X, Chunk) and X.absent is not None:
            rows = np.where(X.absent, ABSENT, rows)
        return rows, complete, names, given is not None

    def _check_names(self, names: Collection[Hashable]) -> None:
        if self.unnamed and names and self.batch.columns.index.keys().isdisjoint(names):
            raise InputError(
                f"feature {next(iter(names))!r} is unknown: this model learned from arrays, so its "
                f"features are named 0 to {len(self.array_names) - 1}"
            )
