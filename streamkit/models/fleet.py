"""A model for each key of a stream, such as each host."""

import copy
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Annotated, Any

import numpy as np
import pyarrow as pa

from streamkit.arrays import NOISE, Floats, Ints
from streamkit.contracts.learner import Learner
from streamkit.errors import InputError, ParameterError, unknown
from streamkit.files.cells import Cells
from streamkit.files.tables import table_of
from streamkit.models.model import Model, Visit, tell_of_rows_kept
from streamkit.models.progress import Progress
from streamkit.preprocessing import keys
from streamkit.preprocessing.block import Block
from streamkit.preprocessing.choices import names_column
from streamkit.preprocessing.encoder import Encoder
from streamkit.preprocessing.schema import Schema
from streamkit.rows import frames
from streamkit.saving.shelf import Shelf
from streamkit.state.parameters import Count, Range
from streamkit.terminal import printable

MAX_KEYS = 100_000

# A visit to a key has a fixed cost, so rows are gathered until each key has about this many.
_ROWS_PER_VISIT, _MOST_GATHERED_CELLS = 200, 6_000_000
_NAMED_DROPS = 5


class Fleet(Model):
    """What `run` and `fit` save with `--by`. `fleet[key]` is the model of one key.

    Its own learners are only the pattern for a new key's, and its encoder reads the whole stream.

    Attributes
    ----------
    keys
        For each key the number of its latest row in the stream, the key that is idle longest first.
    """

    class Form:
        shelf: Shelf
        keys: dict[str, Count]
        max_keys: Annotated[int, Range(1)]
        n_dropped: Count

        @staticmethod
        def it_has_a_column_of_keys(fleet: Fleet) -> bool:
            return bool(fleet.encoder.schema.chosen("by"))

    def __init__(self, learners: Sequence[Learner[Any]], encoder: Encoder) -> None:
        super().__init__(learners, encoder)
        self.shelf, self.max_keys, self.n_dropped = Shelf(), MAX_KEYS, 0
        self.keys: dict[str, int] = {}

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, for {len(self.keys):,} keys of {self.by!r}>"

    @property
    def by(self) -> str:
        return str(self.encoder.schema.chosen("by"))

    def __getitem__(self, key: object) -> Model:
        if (key := keys.name(key)) not in self.keys:
            raise unknown(self.by, key, self.keys)
        model: Model = self.shelf.get(key)
        model.tune_like(self)
        return model

    @property
    def rows_at_once(self) -> int:
        most = _MOST_GATHERED_CELLS // max(self.encoder.schema.n_slots, 1)
        return min(_ROWS_PER_VISIT * max(len(self.keys), 1_000), most)

    def visits(
        self,
        block: Block,
        learn: bool,
        on_drop: Callable[[int, str], object] = lambda *_: None,
        is_own: Callable[[str], bool] = lambda _: True,
    ) -> Iterator[Visit]:
        """Each key's rows. Without `learn`, a new key gets a model that knows nothing.

        `on_drop` is told of each key that is dropped, with the place of the row that caused it.
        """
        if learn:
            self.encoder.learn(block.values)
        splitter, numbers = keys.Splitter(self.encoder.schema, block), block.numbers[block.kept]
        for rows in self._spans(block) if learn else [np.arange(len(numbers))]:
            latest = {}
            for key, places in keys.groups(block.column(self.by).take(rows)):
                places = rows[places]
                latest[key] = int(numbers[places[-1]])
                if is_own(key):
                    model = self[key] if key in self.keys else self._new_model()
                    own = learn or key not in self.keys
                    yield Visit(
                        model, splitter.values_for(model.encoder.schema, places, own), places, key
                    )
                    if learn or key in self.keys:
                        self.shelf.put(key, model)
            for key in self._note(latest) if learn else ():
                on_drop(int(rows[-1]), key)

    def _spans(self, block: Block) -> Iterator[Ints]:
        """The rows, cut after each one that brings a key past the cap."""
        names, start, new = keys.names(block.column(self.by)), 0, set()
        self.shelf.n_expected = len(self.keys.keys() | names.unique().to_pylist())
        if self.shelf.n_expected > self.max_keys:
            for row, key in enumerate(names.to_pylist()):
                if key not in self.keys:
                    new.add(key)
                    if len(self.keys) + len(new) > self.max_keys:
                        yield np.arange(start, row + 1)
                        start, new = row + 1, set()
        yield from [np.arange(start, len(names))] * (start < len(names))

    def _note(self, latest: Mapping[str, int]) -> list[str]:
        """Keep each key's latest row, and return the keys that were dropped."""
        dropped = []
        for key in sorted(latest, key=latest.__getitem__):
            self.keys.pop(key, None)
            self.keys[key] = latest[key]
        while len(self.keys) > self.max_keys:
            del self.keys[idle := next(iter(self.keys))]
            self.shelf.remove(idle)
            self.progress.forget_key(idle)
            dropped.append(idle)
            self.n_dropped += 1
            if self.n_dropped <= _NAMED_DROPS or self.n_dropped.bit_count() == 1:
                logging.getLogger("streamkit").info(
                    f"Dropped the model of {printable(idle):.60}, which was idle longest: "
                    f"there are over {self.max_keys:,} keys (see --max-keys). "
                    f"That makes {self.n_dropped:,}."
                )
        return dropped

    def _new_model(self) -> Model:
        learners = [type(each)(**each.settings) for each in self.learners]
        model = Model(learners, Encoder(Schema({}), self.encoder.scale.method))
        model.tune_like(self)
        return model

    @property
    def centers(self) -> dict[int, dict[Any, float]]:
        raise AttributeError("each key has its own centres: ask fleet[key].centers")

    @property
    def threshold(self) -> float:
        raise AttributeError("each key has its own threshold: ask fleet[key].threshold")

    def recut(self, n_clusters: int) -> Model:
        raise ParameterError("each key has its own clusters, so name one key")

    def predict_one(self, x: Mapping[str, Any]) -> int:
        """By the model of the row's key, or -1 if there is none."""
        return self[key].predict_one(x) if (key := self._key_of(x)) in self.keys else NOISE

    def score_one(self, x: Mapping[str, Any]) -> float:
        return self[key].score_one(x) if (key := self._key_of(x)) in self.keys else np.nan

    def predict_many(self, X: Any) -> Any:
        return frames.series_like(X, self._ask(X, Model.predict_many, NOISE), "cluster")

    def score_many(self, X: Any) -> Any:
        return frames.series_like(X, self._ask(X, Model.score_many, np.nan), "score")

    def _key_of(self, x: Mapping[str, Any]) -> str:
        if self.by not in x:
            raise InputError(f"the row lacks its key, {self.by!r}")
        return keys.name(x[self.by])

    def _ask(self, X: Any, ask: Callable[[Model, pa.Table], Any], blank: float) -> Floats:
        table = table_of(X)
        self._key_of(dict.fromkeys(table.column_names))
        answers = np.full(len(table), blank)
        for key, places in keys.groups(table[self.by].combine_chunks()):
            if key in self.keys:
                answers[places] = ask(self[key], table.take(places))
        return answers

    def check_columns(self, cells: Cells) -> None:
        if self.by not in cells.columns and not cells.origin.open_ended:
            raise InputError(f"{cells.origin.name} lacks the column of keys, {self.by!r}")
        super().check_columns(cells)

    def forget_rows(self) -> None:
        for key in self.keys:
            (model := self[key]).anonymise()
            self.shelf.put(key, model)
        self.encoder.forget_rows()
        self.progress = Progress()
        tell_of_rows_kept(self.learners)

    def merge(self, other: Model) -> None:
        """Take in the other's keys. The models of a key that both have are merged."""
        if not isinstance(other, Fleet) or other.by != self.by:
            raise ParameterError(f"cannot merge {self} with {other}: their keys differ in kind")
        ours, theirs = (
            {name: each.slot for name, each in side.encoder.schema.columns.items()}
            for side in (self, other)
        )
        if ours != theirs:
            raise ParameterError("cannot merge fleets whose columns differ, or differ in order")
        n_read = self.encoder.schema.n_read
        super().merge(other)
        for key in other.keys:
            model = copy.deepcopy(other[key])
            if key in self.keys:
                (model := self[key]).merge(other[key])
            self.shelf.put(key, model)
        self._note({key: n_read + row for key, row in other.keys.items()})


def new_model(learners: Sequence[Learner[Any]], encoder: Encoder) -> Model:
    """A fleet, if the encoder has a column of keys."""
    return (Fleet if names_column(encoder.schema.chosen("by")) else Model)(learners, encoder)
