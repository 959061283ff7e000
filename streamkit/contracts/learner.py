"""The learner: a sketch that takes dicts, frames and arrays, in the manner of river."""

import abc
import copy
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from river import base

from streamkit.arrays import Floats
from streamkit.contracts import merging
from streamkit.contracts.operations import fix_parameters, wrap_operations
from streamkit.contracts.sketch import Sketch
from streamkit.errors import ParameterError
from streamkit.rows.batch import next_update
from streamkit.rows.donors import Donors
from streamkit.rows.frames import dense_blocks, is_sparse
from streamkit.rows.intake import Intake
from streamkit.rows.scaled import ScaledRow, Units, conversion
from streamkit.rows.values import count_unknown, is_complete, to_weights
from streamkit.state.feature_map import FeatureMap
from streamkit.state.parameters import Configurable, Count, parameters_of
from streamkit.state.state import State


class Learner[Answer](Configurable, Sketch[Answer], base.Estimator):
    """What `Clusterer` and `Detector` share. Subclass one of those.

    Attributes
    ----------
    n_rows
        The rows absorbed so far. Inside `update`, it includes the batch at hand.
    n_incomplete
        How many of them had an unknown value.
    """

    batch_size = 250
    _answer_type: ClassVar[type] = object
    caveat: ClassVar[str] = ""
    """What every table must say after the learner's name, such as that it is a variant."""
    fixed_spread: ClassVar[float | None] = None
    """For a method with a fixed radius, the standard deviation of the clusters that suit it."""
    depends_on_origin: ClassVar[bool] = False
    """True for an algorithm whose result, by definition, changes when all rows are shifted."""

    keeps_rows: ClassVar[bool] = True
    """False if nothing of a single input row is left after `forget_rows`. It is not inherited."""

    class Form:
        n_rows: Count
        n_incomplete: Count
        _intake: Intake
        _room: Count
        _answer: State | None

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls.keeps_rows = vars(cls).get("keeps_rows", True)  # A subclass may keep rows of its own.
        wrap_operations(cls)
        if "Form" in vars(cls) and parameters_of(cls):
            fix_parameters(cls)

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        # Here and not in __init__, so that an author's constructor need not call ours.
        learner = super().__new__(cls)
        learner._set_up()
        return learner

    def _set_up(self) -> None:
        self.n_rows = 0
        self.n_incomplete = 0
        self._intake = Intake()
        self._room = 1
        self._answer: Answer | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_answer": None}

    def clone(
        self, new_params: dict[str, Any] | None = None, include_attributes: bool = False
    ) -> Self:
        if not include_attributes:
            return super().clone(new_params, include_attributes)
        clone = copy.deepcopy(self)
        for name, value in super().clone(new_params).settings.items():
            setattr(clone, name, value)
        return clone

    @property
    def features(self) -> tuple[Hashable, ...]:
        """The names of the sketch's columns, which are also those of `query()`."""
        return self._intake.columns.names

    @features.setter
    def features(self, _: object) -> None:
        raise self._name_is_taken("features")

    def _name_is_taken(self, name: str) -> ParameterError:
        return ParameterError(
            f"{type(self).__name__}: `{name}` belongs to the base class and cannot be set; "
            f"keep yours under another name, such as `own_{name}`"
        )

    @property
    def answer(self) -> Answer:
        """The sketch's summary, `query()`, computed once after each update."""
        if self._answer is None:
            self._answer = self.query()
        return self._answer

    @abc.abstractmethod
    def _empty_answer(self) -> Answer:
        """The answer while nothing is learned."""

    def learn_one(self, x: Mapping[Any, Any], *, w: float = 1.0, t: object = None) -> None:
        """Learn a row that counts `w` times. Time is counted in rows: river's `t` is unused."""
        if type(x) is ScaledRow and x.units is not self._intake.units:
            self._convert_to(x.units)
        batch = self._intake.batch
        values = batch.columns.plain_values(x)
        if values is None or w != 1.0:
            w = 1.0 if w == 1.0 else to_weights(w, 1)[0]
            known = self._intake.known_values(x)
            if not known or w == 0:
                return
            self._intake.admit(list(known))
            batch.values += batch.columns.values_of(x, known).data
        else:
            batch.values += batch.columns.pack(*values)
        batch.weights.append(w)
        self._room -= 1
        if not self._room:
            self.flush()

    def learn_many(self, X: Any, *, w: Any = None) -> None:
        """Learn the rows of a matrix or a data frame, with the same result as `learn_one`."""
        if is_sparse(X):
            weights = to_weights(1 if w is None else w, X.shape[0])
            for block in dense_blocks(X):
                self.learn_many(block, w=weights[: len(block)])
                weights = weights[len(block) :]
            return
        intake, start, size = self._intake, 0, self.batch_size
        rows, weights, complete = intake.rows_to_learn(X, w)
        while len(rows) - start >= self._room:
            stop = start + self._room
            if complete and not intake.batch and self._room == size and intake.is_settled:
                # Whole batches with nothing to fill in go straight to the sketch.
                stop += (len(rows) - stop) // size * size
                self.update_batches(rows[start:stop], weights[start:stop])
                intake.donors.add(rows[start:stop], weights[start:stop])
                self._answer = None
            else:
                intake.batch.extend(rows[start:stop], weights[start:stop])
            self.flush()
            start = stop
        intake.batch.extend(rows[start:], weights[start:])
        self._room -= len(rows) - start

    def flush(self) -> None:
        """Absorb the rows that wait for their batch to fill."""
        if self._intake.batch:
            self._absorb(*self._intake.take())
        self._room = next_update(self.n_rows, self.batch_size) - self.n_rows

    def segments(self, n_rows: int) -> Iterator[slice]:
        """Cut the next rows where the model will change. Learn each slice before taking the next.

        Answering a slice and then learning it equals answering and learning row by row.
        """
        start = 0
        while start < n_rows:
            stop = min(start + self._room, n_rows)
            yield slice(start, stop)
            start = stop

    def to_matrix(self, X: Any) -> Floats:
        """X as the sketch would see it: checked, in the order of `features`, and filled in.

        A row with no known value stays NaN.
        """
        return self._intake.rows_to_answer(X)[0]

    def row_of(self, x: Mapping[Hashable, Any]) -> Floats | None:
        """One row as `to_matrix` would give it, or None if the model knows none of its values.

        The next call in the same thread may overwrite the array.
        """
        columns = self._intake.columns
        if (values := columns.plain_values(x)) is None:
            return self._intake.row_to_answer(x)
        buffer, row = columns.scratch.views
        columns.pack_into(buffer, 0, *values)
        return row

    def answer_rows(self, X: Any, ask: Callable[[Floats], Any], blank: float) -> Any:
        """`ask(to_matrix(X))`, with `blank` for the rows of which the model knows no value."""
        if is_sparse(X):
            return np.concatenate([self.answer_rows(part, ask, blank) for part in dense_blocks(X)])
        rows, complete = self._intake.rows_to_answer(X)
        if complete:
            return ask(rows)
        usable = count_unknown(rows) == 0
        some = np.asarray(ask(rows[usable]))
        answers = np.full((len(rows), *some.shape[1:]), blank, dtype=some.dtype)
        answers[usable] = some
        return answers

    def update_batches(self, X: Floats, w: Floats) -> None:
        """Absorb whole batches of the caller's own array: `update` on a copy of each.

        A learner whose loop over batches is compiled overrides this, and advances `n_rows`.
        """
        for start in range(0, len(X), self.batch_size):
            batch = slice(start, start + self.batch_size)
            self.update(X[batch].copy(), w[batch].copy())

    def remap(self, mapping: FeatureMap) -> None:
        """Move the sketch to new coordinates, when a feature appears or is rescaled. Optional.

        Without it, the sketch starts again from a sample of the rows that it has learned.
        """
        donors, n_rows = self._intake.donors, self.n_rows
        self.init(len(self.features))
        self.update(donors.rows, np.ones(len(donors.rows)))
        self.n_rows, self._intake.donors = n_rows, donors

    def rescale(self, changes: Mapping[Hashable, tuple[float, float]]) -> None:
        """From now on, each named feature arrives as `factor * x + offset`: follow it."""
        self._follow(self._intake.rescale(changes))

    def add_features(self, names: Sequence[Hashable], were_zero: bool = True) -> None:
        """Declare features. Those that are new were 0 in all earlier rows, or else unknown."""
        intake = self._intake
        if new := [name for name in names if name not in intake.batch.columns.index]:
            (intake.admit_zeros if were_zero else intake.admit)(new)

    def drop_features(self, names: Collection[Hashable]) -> None:
        """Forget these features."""
        self._follow(self._intake.drop(names))

    def forget_rows(self) -> None:
        self.flush()
        super().forget_rows()
        self._answer = None

    def check_merge(self, other: Learner[Any]) -> None:
        """Raise `ParameterError` unless `merge(other)` can work."""
        merging.check(self, other, follows_features=type(self).remap is not Learner.remap)

    def _before_update(self, X: Floats) -> None:
        """This and the next two let a base class keep state of its own in step with the sketch."""

    def _answered(self, answer: Answer) -> None:
        pass

    def _merged(self, other: Self) -> None:
        pass

    def _begin(self, n_features: int) -> None:
        if n_features != len(self.features):
            self._set_up()
            self._intake.admit(range(n_features), named=False)
            self._intake.columns = self._intake.batch.columns
        self.n_rows, self._answer, self._intake.donors = 0, None, Donors(n_features)

    def _absorb(self, rows: Floats, weights: Floats) -> None:
        intake = self._intake
        if not intake.has_adopted_all:
            self._adopt(rows, intake.batch.columns.names)
            rows = intake.columns.arrange(rows, intake.batch.columns.names)
        if not is_complete(rows):
            self.n_incomplete += int(np.count_nonzero(count_unknown(rows)))
            rows = intake.donors.filled(rows)
        intake.donors.add(rows, weights)
        self.update(rows, weights)

    def _adopt(self, rows: Floats, names: Sequence[Hashable], at_once: bool = False) -> None:
        is_first = not self.features
        self._follow(self._intake.adopt(rows, names, at_once))
        if not self.features:
            self._intake.adopt(rows, names, at_once=True)
        if is_first:
            self.init(len(self.features))

    def _convert_to(self, units: Units) -> None:
        """Follow a `Preprocessor` that has changed its scale or left out a column."""
        before, self._intake.units = self._intake.units, units
        if changes := conversion(before, units):
            self.rescale(changes)
        if dropped := before.keys() - units.keys():
            self.drop_features(dropped)

    def _follow(self, mapping: FeatureMap | None) -> None:
        if mapping is not None and self.n_rows:
            self.remap(mapping)
            self._answer = None
