"""Learners together with the columns and the scale of the file that they learned."""

import contextlib
import copy
import logging
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
import pyarrow as pa
lazy import narwhals.stable.v2 as nw

from streamkit import saving
from streamkit.arrays import Floats, Ints
from streamkit.blocks.blur import GROUP
from streamkit.contracts.clusterer import Clusterer
from streamkit.contracts.detector import Detector
from streamkit.contracts.learner import Learner
from streamkit.contracts.series import SeriesDetector
from streamkit.errors import InputError, ParameterError
from streamkit.files import vectors
from streamkit.files.cells import Cells, Origin
from streamkit.files.tables import from_table, table_of
from streamkit.models.progress import Progress
from streamkit.output.paths import lock_of, locked
from streamkit.preprocessing import merging, records
from streamkit.preprocessing.block import Block
from streamkit.preprocessing.clock import Clock
from streamkit.preprocessing.encoder import Encoder
from streamkit.preprocessing.layout import Feature, Layout
from streamkit.preprocessing.report import listing
from streamkit.preprocessing.schema import Schema
from streamkit.preprocessing.steps import Change, last_restart
from streamkit.rows import frames
from streamkit.rows.chunk import Chunk
from streamkit.state.state import State


class Visit(NamedTuple):
    """The rows of a block that go to one model, their places among its good rows, and their key."""

    model: Model
    values: Floats
    places: Ints
    key: str | None = None


class Model(State):
    """What `run` and `fit` save. It takes rows, and gives centres, in the file's own units.

    Attributes
    ----------
    learners
        The learners themselves. They work on the features that `transform_many` gives.
    """

    class Form:
        learners: list[Clusterer | Detector]
        encoder: Encoder
        progress: Progress

        @staticmethod
        def it_has_a_learner(model: Model) -> bool:
            return bool(model.learners)

    def __init__(self, learners: Sequence[Learner[Any]], encoder: Encoder) -> None:
        for learner in learners:
            if not isinstance(learner, Clusterer | Detector):
                raise ParameterError(
                    f"{type(learner).__name__} is no streamkit clusterer or detector, so it can "
                    "be evaluated but not run or saved"
                )
        self.learners = list(learners)
        self.encoder = encoder
        self.progress = Progress()
        if any(isinstance(learner, SeriesDetector) for learner in learners):
            encoder.schema.clock = encoder.schema.clock or Clock()

    @classmethod
    def around(cls, learner: Learner[Any]) -> Model:
        """For asking a bare learner: its features are columns, which are not scaled."""
        encoder = Encoder(Schema({}), "none")
        slots = {name: encoder.schema.add(str(name), "number").slot for name in learner.features}
        encoder.fix(Layout(Feature(name, str(name), slot, 1.0) for name, slot in slots.items()))
        return cls([learner], encoder)

    def __repr__(self) -> str:
        names = ", ".join(type(learner).__name__ for learner in self.learners)
        return f"<Model of {names}, {len(self.columns):,} columns and {self.n_rows:,} rows>"

    @property
    def n_rows(self) -> int:
        """How many rows it has learned."""
        return self.encoder.sample.n_seen or self.learners[0].n_rows

    @property
    def columns(self) -> list[str]:
        """The columns that it uses, in the file's order."""
        used = {feature.column for feature in self.encoder.layout.features.values()}
        return [name for name in self.encoder.schema.columns if name in used]

    @property
    def clusterer(self) -> Clusterer:
        return cast(Clusterer, self._first(Clusterer))

    @property
    def detector(self) -> Detector:
        return cast(Detector, self._first(Detector))

    def _first(self, kind: type) -> Learner[Any]:
        for learner in self.learners:
            if isinstance(learner, kind):
                return learner
        raise AttributeError(f"this model has no {kind.__name__.lower()}")

    @property
    def centers(self) -> dict[int, dict[Any, float]]:
        """Each cluster's centre, by id. A nominal column has each `column=level`'s share."""
        return self.centers_of(self.clusterer)

    def centers_of(self, clusterer: Clusterer) -> dict[int, dict[Any, float]]:
        return {cluster: self.in_own_units(center) for cluster, center in clusterer.centers.items()}

    def in_own_units(self, point: Mapping[Any, float]) -> dict[Any, float]:
        """A point that a learner gave, in the file's units and order."""
        features = sorted(self.encoder.layout.features.values(), key=lambda each: each.slot)
        return {
            each.name: (point.get(each.name, 0.0) - each.offset) / each.factor
            for each in features
            if each.name in point or each.code is not None
        }

    def recut(self, n_clusters: int) -> Model:
        """A copy whose first clusterer has `n_clusters` clusters, without learning again."""
        if not any(isinstance(learner, Clusterer) for learner in self.learners):
            raise ParameterError("this model has no clusterer")
        # The memo puts the recut clusterer in the place of the old one, which is not copied again.
        model = copy.deepcopy(self, {id(self.clusterer): self.clusterer.recut(n_clusters)})
        model.progress.histories.clear()  # They are of the other clusters.
        return model

    @property
    def threshold(self) -> float:
        return self.detector.threshold

    def predict_one(self, x: Mapping[str, Any]) -> int:
        return self.clusterer.predict_one(self.transform_one(x))

    def score_one(self, x: Mapping[str, Any]) -> float:
        """NaN for a row with no value to judge it by, where 0 would look healthy."""
        detector, row = self.detector, self.transform_one(x)
        time, clock = x.get(self.encoder.time_column or ""), self.encoder.schema.clock
        if clock and isinstance(time, str):
            time = seconds if math.isfinite(seconds := copy.copy(clock).of_text(time)) else None
        return detector.score_one(row, time) if row else math.nan

    def predict_many(self, X: Any) -> Any:
        """X is a data frame, or a matrix of `columns`."""
        return frames.series_like(X, self.clusterer.predict_many(self.transform_many(X)), "cluster")

    def score_many(self, X: Any) -> Any:
        rows = self.transform_many(X)
        scores = np.where(np.isnan(rows.points).all(axis=1), np.nan, self.detector.score_many(rows))
        return frames.series_like(X, scores, "score")

    def transform_one(self, x: Mapping[str, Any]) -> dict[Any, float]:
        """A row of the file as the learners see it. Other keys are passed over."""
        layout = self.encoder.layout
        if not (type(x) is dict and x.keys() >= layout.slots.keys()):
            x = records.flat(x, self.encoder.schema)
            if x.keys().isdisjoint(
                needed := layout.numeric if layout.needs_numbers else [*layout.slots]
            ):
                raise InputError(f"the row has none of the columns {listing(needed)}")
        cells = records.cells_of(x, self.encoder)
        return {name: v for name, v in records.features_of(cells, self.encoder).items() if v == v}

    def transform_many(self, X: Any) -> Chunk:
        """Rows of the file as the learners see them."""
        cells = self.matched(from_table(self._table(X), Origin("X"), 0))
        self.check_columns(cells)
        rows = self.encoder.schema.peek(cells)
        return self.encoder.layout.for_learners(rows.values, asking=True)

    def _table(self, X: Any) -> pa.Table:
        if not isinstance(X, np.ndarray | list | tuple):
            frame = nw.from_native(X, eager_only=True)
            wanted = {*self.columns, *(name.partition(".")[0] for name in self.columns)}
            wanted.add(self.encoder.time_column or "")
            return table_of(
                frame[:, [name for name in frame.columns if str(name) in wanted]].to_native()
            )
        cells, _ = frames.unpack(X)
        widths = [self.encoder.schema.columns[name].width for name in self.columns]
        if cells.shape[1] != (total := sum(sizes := [max(1, width) for width in widths])):
            raise InputError(
                f"X must have the columns {', '.join(self.columns):.200}: {total:,} values"
            )
        parts = zip(np.hsplit(cells, np.cumsum(sizes)), widths, strict=False)
        arrays = [vectors.from_matrix(part) if width else part[:, 0] for part, width in parts]
        return pa.table(arrays, self.columns)

    def matched(self, cells: Cells) -> Cells:
        """With vectors taken apart where the model has a column for each dimension."""
        known = self.encoder.schema.columns
        return vectors.spread(cells, [name for name in cells.columns if f"{name}.0" in known])

    def check_columns(self, cells: Cells) -> None:
        """Refuse rows that lack a column which the model uses."""
        lacking = [name for name in self.columns if name not in cells.columns]
        if lacking and (len(lacking) == len(self.columns) or not cells.origin.open_ended):
            raise InputError(
                f"the model is for other columns: {cells.origin.name} lacks "
                f"{', '.join(map(repr, lacking)):.200}"
            )

    def learn(self, values: Floats) -> None:
        """Learn rows that its schema has read."""
        steps = list(self.encoder.steps(values))
        for learner in self.learners:
            for step in steps[last_restart(steps, learner) :]:
                step.teach(learner)

    @property
    def rows_at_once(self) -> int:
        """How many rows are worth waiting for, where they come fast."""
        return 1

    def visits(
        self, block: Block, learn: bool, on_drop: Callable[[int, str], object]
    ) -> Iterator[Visit]:
        yield Visit(self, block.values, np.arange(len(block.values)))

    def tune_like(self, other: Model) -> None:
        """Take over the parameters that a trained learner may change, and a fixed threshold."""
        for ours, theirs in zip(self.learners, other.learners, strict=True):
            if isinstance(ours, Detector) and isinstance(theirs, Detector):
                ours.tune(theirs.false_alarm_rate, vars(theirs).get("threshold"))

    def anonymise(self) -> None:
        self.progress = Progress()
        State.forget_rows(self)

    def forget_rows(self) -> None:
        """Keep only summaries. Say so if a learner cannot."""
        self.anonymise()
        tell_of_rows_kept(self.learners)

    def check_merge(self, other: Model) -> None:
        """Raise `ParameterError` unless the learners pair up and can merge."""
        if type(other) is not type(self):
            raise ParameterError(f"cannot merge {self} with {other}: only one has keys")
        if len(self.learners) != len(other.learners):
            raise ParameterError(f"cannot merge {self} with {other}: their learners differ")
        for ours, theirs in zip(self.learners, other.learners, strict=True):
            ours.check_merge(theirs)

    def merge(self, other: Model) -> None:
        """Absorb a model of other rows. Columns and levels are matched by name, at one scale."""
        self.check_merge(other)
        encoder = merging.merged(self.encoder, other.encoder)
        sides = [copy.deepcopy(model.learners) for model in (self, other)]
        for model, learners in zip((self, other), sides, strict=True):
            for learner in learners:
                Change(model.encoder.layout, encoder.layout).apply(learner)
        for ours, theirs in zip(*sides, strict=True):
            ours.merge(theirs)
        self.learners, self.encoder, self.progress = sides[0], encoder, Progress()


def tell_of_rows_kept(learners: Sequence[Learner[Any]]) -> None:
    for learner in learners:
        if keeps_rows(learner):
            logging.getLogger("streamkit").warning(
                f"This {type(learner).__name__} may hold input rows; guard the model as the data."
            )


def keeps_rows(learner: Learner[Any]) -> bool:
    """Whether any is left after `forget_rows`. Too few rows cannot be hidden in a summary."""
    return learner.keeps_rows or 0 < learner.n_rows < GROUP


def save_summary(model: Model | Learner[Any], path: Path) -> None:
    """Save a model that has forgotten its rows, but not over a checkpoint that is in use."""
    learners = model.learners if isinstance(model, Model) else [model]
    with locked(path) if lock_of(path).exists() else contextlib.nullcontext():
        saving.save(model, path, private=any(map(keeps_rows, learners)))


def load_model(path: str | Path) -> Model | Learner[Any]:
    found = saving.load(path)
    if not isinstance(found, Model | Learner):
        raise InputError(f"{path} holds a {type(found).__name__}, which is no model or learner")
    return found
