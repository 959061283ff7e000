"""A learner's features by name, and the way of each row from the caller to the sketch."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import Annotated, Any

import numpy as np

from streamkit.arrays import Floats
from streamkit.contracts.form import Sizes
from streamkit.contracts.sketch import State
from streamkit.errors import InputError
from streamkit.rows import frames
from streamkit.rows.batch import Batch
from streamkit.rows.columns import Columns, check_width
from streamkit.rows.donors import Donors, Filler
from streamkit.rows.feature_map import FeatureMap
from streamkit.rows.values import count_unknown, is_complete, known_values, to_matrix, to_weights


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
    """

    class Form:
        batch: Batch
        columns: Annotated[Columns, Sizes(width="features")]
        array_names: tuple[Hashable, ...]
        unnamed: bool
        donors: Donors

        @staticmethod
        def its_names_agree(intake: "Intake") -> bool:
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

    @property
    def has_adopted_all(self) -> bool:
        return self.batch.columns.width == self.columns.width

    def admit(self, names: Sequence[Hashable], named: bool = True) -> None:
        if tuple(names) != self.array_names:
            known = self.batch.columns.index
            if new := [name for name in names if name not in known]:
                self.batch.rearrange(Columns([*known, *new]))
                self.array_names += tuple(new)
            self.unnamed = not named and (self.unnamed or not known)

    def adopt(self, rows: Floats, names: Sequence[Hashable]) -> FeatureMap | None:
        """Adopt the features that have a value in these rows, and say how the sketch must move."""
        present = np.flatnonzero(~np.isnan(rows).all(axis=0)).tolist()
        known = {*self.columns.names, *(names[column] for column in present)}
        if len(known) == self.columns.width:
            return None
        columns = Columns(known)
        if not self.columns.width:  # There is no sketch to move yet.
            self.columns = columns
            return None
        return self._move_to(columns, columns.arrange(rows, names))

    def drop(self, names: Collection[Hashable]) -> FeatureMap | None:
        """Forget these features, and say how the sketch must move."""
        self.batch.rearrange(Columns(set(self.batch.columns.names) - set(names)))
        self.array_names = tuple(name for name in self.array_names if name not in names)
        if set(names).isdisjoint(self.columns.names):
            return None
        columns = Columns(set(self.columns.names) - set(names))
        return self._move_to(columns, columns.arrange(self.donors.rows, self.columns.names))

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

    def _move_to(self, after: Columns, sample: Floats) -> FeatureMap:
        """`sample` shows what the new features look like."""
        before, self.columns, filler = self.columns, after, Filler(sample)
        self.donors.transform(lambda rows: filler.filled(after.arrange(rows, before.names)))
        source = before.positions(after.names)
        new = source < 0
        offset, variance = np.zeros(after.width), np.zeros(after.width)
        offset[new] = np.nanmedian(sample[:, new], axis=0)
        variance[new] = np.nanvar(sample[:, new], axis=0)
        return FeatureMap(np.maximum(source, 0), np.where(new, 0.0, 1.0), offset, variance)

    def known_values(self, x: Mapping[Hashable, Any]) -> dict[Hashable, float]:
        """The checked values of one row, without the unknown ones."""
        if not hasattr(x, "items"):
            raise InputError(f"x must be a dict of features; got {type(x).__name__}")
        known = known_values(x)
        self._check_names(x)
        return known

    def rows_to_learn(self, X: Any, w: Any) -> tuple[Floats, Floats, bool]:
        """Checked rows in the batch's columns, their weights, and whether all values are known."""
        rows, complete, names, named = self._read(X)
        weights = np.ones(len(rows)) if w is None else to_weights(w, len(rows))
        if not (complete and names and (w is None or weights.all())):
            useful = (weights > 0) & (count_unknown(rows) < len(names))
            if not useful.all():
                rows, weights = rows[useful], weights[useful]
        if len(rows):
            self.admit(names, named)
        columns = self.batch.columns
        return columns.arrange(rows, names), weights, complete and len(names) == columns.width

    def rows_to_answer(self, X: Any) -> tuple[Floats, bool]:
        """Checked and filled rows in the sketch's columns, and whether all values were known."""
        given, complete, names, _ = self._read(X)
        rows = self.columns.arrange(given, names)
        if (complete and rows is given) or is_complete(rows):
            return rows, True
        blank = count_unknown(rows) == self.columns.width
        if self.donors.n_seen:
            rows = self.donors.filled(rows)
            rows[blank] = np.nan
        return rows, False

    def row_to_answer(self, x: Mapping[Hashable, Any]) -> Floats | None:
        """The same for one row; None if it has no value for any of the sketch's columns."""
        known = self.known_values(x)
        if known.keys().isdisjoint(self.columns.names):
            return None
        row = np.array([self.columns.values_of(known)], dtype=np.float64)
        return (self.donors.filled(row) if self.donors.n_seen else row).ravel()

    def _read(self, X: Any) -> tuple[Floats, bool, Sequence[Hashable], bool]:
        """X's matrix, whether that is complete, its column names, and whether X gave them."""
        cells, given = frames.unpack(X)
        check_width(width := cells.shape[1])
        names = (self.array_names or range(width)) if given is None else given
        if len(names) != width:
            raise InputError(f"X has {width} columns, and the model has {len(names)} features")
        self._check_names(names)
        return *to_matrix(cells, names), names, given is not None

    def _check_names(self, names: Collection[Hashable]) -> None:
        if self.unnamed and names and self.batch.columns.index.keys().isdisjoint(names):
            raise InputError(
                f"feature {next(iter(names))!r} is unknown: this model learned from arrays, so its "
                f"features are named 0 to {len(self.array_names) - 1}"
            )
