"""Learners together with the columns and the scale of the file that they learned."""

import contextlib
import copy
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
import pyarrow as pa

from streamkit import saving
from streamkit.contracts.clusterer import Clusterer
from streamkit.contracts.detector import Detector
from streamkit.contracts.learner import Learner
from streamkit.contracts.sketch import State
from streamkit.errors import InputError, ParameterError
from streamkit.files import merging, vectors
from streamkit.files.cells import Cells, Origin
from streamkit.files.encoder import Encoder
from streamkit.files.layout import Feature, Layout
from streamkit.files.parquet import from_table
from streamkit.files.records import features_of
from streamkit.files.schema import Schema
from streamkit.rows import frames
from streamkit.rows.chunk import Chunk
from streamkit.running.progress import Progress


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
        def it_has_a_learner(model: "Model") -> bool:
            return bool(model.learners)

        @staticmethod
        def each_slot_has_one_column(model: "Model") -> bool:
            schema = model.encoder.schema
            # A column that changes its kind moves to new slots, and leaves a gap.
            spans = sorted((each.slot, each.slots.stop) for each in schema.columns.values())
            edges = [0, *(edge for span in spans for edge in span)]
            return edges == sorted(edges) and edges[-1] == schema.n_slots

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

    @classmethod
    def around(cls, learner: Learner[Any]) -> "Model":
        """For asking a bare learner: its features are columns, which are not scaled."""
        encoder, features = Encoder(Schema({}, None), scaled=False), []
        for name in learner.features:
            encoder.numeric[str(name)] = None
            slot = encoder.schema.add(str(name), "number").slot
            features.append(Feature(name, str(name), slot, 1.0))
        encoder.layout = Layout(features)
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
        features = sorted(self.encoder.layout.features.values(), key=lambda each: each.slot)
        return {
            cluster: {
                each.name: center[each.name] / each.factor
                for each in features
                if each.name in center
            }
            for cluster, center in clusterer.centers.items()
        }

    def recut(self, n_clusters: int) -> "Model":
        """A copy whose first clusterer has `n_clusters` clusters, without learning again."""
        if not any(isinstance(learner, Clusterer) for learner in self.learners):
            raise ParameterError("this model has no clusterer")
        # The memo puts the recut clusterer in the place of the old one, which is not copied again.
        return copy.deepcopy(self, {id(self.clusterer): self.clusterer.recut(n_clusters)})

    @property
    def threshold(self) -> float:
        return self.detector.threshold

    def predict_one(self, x: Mapping[str, Any]) -> int:
        return self.clusterer.predict_one(self.transform_one(x))

    def score_one(self, x: Mapping[str, Any]) -> float:
        """NaN for a row with no value to judge it by, where 0 would look healthy."""
        detector, row = self.detector, self.transform_one(x)
        return detector.score_one(row) if row else math.nan

    def predict_many(self, X: Any) -> Any:
        """X is a data frame, or a matrix of `columns`."""
        return frames.series_like(X, self.clusterer.predict_many(self.transform_many(X)), "cluster")

    def score_many(self, X: Any) -> Any:
        rows = self.transform_many(X)
        scores = np.where(np.isnan(rows.points).all(axis=1), np.nan, self.detector.score_many(rows))
        return frames.series_like(X, scores, "score")

    def transform_one(self, x: Mapping[str, Any]) -> dict[Any, float]:
        """A row of the file as the learners see it. Other keys are passed over."""
        return features_of(x, self.encoder)

    def transform_many(self, X: Any) -> Chunk:
        """Rows of the file as the learners see them."""
        cells = self.matched(from_table(self._table(X), Origin("X"), 0))
        self.check_columns(cells)
        (rows,) = copy.copy(self.encoder.schema).read(cells, skip=False, learn=False)
        return self.encoder.layout.for_learners(rows.values)

    def _table(self, X: Any) -> pa.Table:
        if not isinstance(X, np.ndarray | list | tuple):
            import narwhals.stable.v2 as nw

            frame = nw.from_native(X, eager_only=True)
            wanted = {*self.columns, *(name.partition(".")[0] for name in self.columns)}
            return frame[:, [name for name in frame.columns if name in wanted]].to_arrow()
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

    @contextlib.contextmanager
    def following(self) -> Iterator[None]:
        """Afterwards, move the learners along with whatever happened to the encoder."""
        before = self.encoder.layout.features
        yield
        after = self.encoder.layout.features
        ratios = {
            name: after[name].factor / before[name].factor for name in before if name in after
        }
        changes = {name: (ratio, 0.0) for name, ratio in ratios.items() if ratio != 1}
        # A new level was absent from all past rows, whereas a new column's past is unknown.
        columns = {feature.column for feature in before.values()}
        levels = [name for name in after if name not in before and after[name].column in columns]
        dropped = [name for name in before if name not in after]
        for learner in self.learners:
            if changes:
                learner.rescale(changes)
            if levels:
                learner.add_features(levels)
            if dropped:
                learner.drop_features(dropped)

    def start_again(self, kind: type = Learner) -> None:
        """Replace the learners of a kind with new ones that have learned just the sample."""
        rows = self.encoder.layout.for_learners(self.encoder.sample.rows)
        for index, learner in enumerate(self.learners):
            if isinstance(learner, kind):
                self.learners[index] = type(learner)(**learner.settings)
                self.learners[index].learn_many(rows)

    def check_merge(self, other: "Model") -> None:
        """Raise `ParameterError` unless the learners pair up and can merge."""
        if len(self.learners) != len(other.learners):
            raise ParameterError(f"cannot merge {self} with {other}: their learners differ")
        for ours, theirs in zip(self.learners, other.learners, strict=True):
            ours.check_merge(theirs)

    def merge(self, other: "Model") -> None:
        """Absorb a model of other rows. Columns and levels are matched by name, at one scale."""
        self.check_merge(other)
        encoder = merging.merged(self.encoder, other.encoder)
        parts = copy.deepcopy(self), copy.deepcopy(other)
        for part in parts:
            with part.following():
                part.encoder = encoder
        for ours, theirs in zip(parts[0].learners, parts[1].learners, strict=True):
            ours.merge(theirs)
        self.learners, self.encoder, self.progress = parts[0].learners, encoder, Progress()


def load_model(path: str | Path) -> Model | Learner[Any]:
    found = saving.load(path)
    if not isinstance(found, Model | Learner):
        raise InputError(f"{path} holds a {type(found).__name__}, which is no model or learner")
    return found
