"""Streams of raw columns, which pass through the preprocessor on their way to a learner."""

import abc
import copy
import dataclasses
import functools
import pickle
import sys
import tempfile
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
import pyarrow as pa

from streamkit.arrays import Bools, Floats, Ints
from streamkit.contracts.event import Event
from streamkit.contracts.stream import Stream
from streamkit.errors import InputError, ParameterError
from streamkit.files.cells import Cells, Origin, most_rows, numbered
from streamkit.files.opening import Pause
from streamkit.files.tables import from_table, table_of
from streamkit.preprocessing import keys, options, report
from streamkit.preprocessing.block import Block
from streamkit.preprocessing.choices import names_column
from streamkit.preprocessing.encoder import Encoder
from streamkit.preprocessing.layout import Layout
from streamkit.preprocessing.sample import SAMPLE_ROWS, widened
from streamkit.preprocessing.schema import ParsedRows, Schema
from streamkit.preprocessing.steps import Prepared
from streamkit.rows.chunk import Chunk
from streamkit.streams.labels import Labels

BLOCK_ROWS = 10_000

_BLOCK_CELLS = 10_000_000

type Labelled = tuple[Floats, Ints | None]


class Input(NamedTuple):
    """One file, pipe, frame or generator. Each call of `read` starts from its first row."""

    name: str
    read: Callable[[], Iterator[Cells]]
    is_file: bool = False


class TableStream(Stream):
    """Columns of any kind. Subclasses say where they come from."""

    _: dataclasses.KW_ONLY
    label: options.Label = None
    id: options.Id = None
    by: Annotated[Any, "The column of keys, each of which gets learners of its own."] = None
    time: Annotated[Any, "The column of times; none for the first that has dates."] = None
    columns: options.Wanted = None
    ignore: options.Ignored = None
    scale: options.Scaling = "auto"
    on_error: Annotated[Literal["stop", "skip"], "What a bad row does."] = "stop"
    decimal: options.Decimal = "auto"

    def __post_init__(self) -> None:
        self.name = type(self).__name__
        self._labels = Labels()
        self._told: dict[str, str] = {}
        self.shuffle_seed: int | None = None

    def shuffled(self, seed: int) -> Self:
        """The same rows in a random order, for which they are all held in memory."""
        stream = copy.copy(self)
        stream.shuffle_seed = seed
        return stream

    @abc.abstractmethod
    def inputs(self, schema: Schema, pause: Pause | None = None) -> Iterator[Input]:
        """Its parts in order. While a pipe is silent, `pause` is called."""

    @property
    def is_live(self) -> bool:
        """Whether rows come as they happen."""
        return False

    def start_at(self, offsets: Mapping[str, int]) -> None:
        """This and the next two are for a stream that keeps its place by offsets."""

    def note_saved(self, offsets: Mapping[str, int]) -> None:
        pass

    def lag(self) -> int:
        return 0

    def new_encoder(self) -> Encoder:
        return options.new_encoder(self.settings)

    def rows(self, schema: Schema, limit: int | None) -> Iterator[ParsedRows]:
        """The good rows among the first `limit`."""
        left = limit or sys.maxsize
        for each in self.inputs(schema):
            for index, cells in enumerate(each.read()):
                if not index:
                    schema.begin(cells)
                yield from schema.read(cells[:left] if left < len(cells) else cells, self.skips)
                if (left := left - len(cells)) <= 0:
                    return

    def gathered(
        self, schema: Schema, limit: int | None, size: Callable[[], int]
    ) -> Iterator[Block]:
        """The same rows, in blocks of at least `size()` but for the last."""
        parts: list[ParsedRows] = []
        for rows in self.rows(schema, limit):
            parts += [rows] * bool(len(rows.cells))
            if sum(len(each.cells) for each in parts) >= size():
                yield Block(parts, schema.n_slots)
                parts = []
        yield from [Block(parts, schema.n_slots)] if parts else ()

    @property
    def skips(self) -> bool:
        return self.on_error == "skip"

    def windows(
        self, size: int, limit: int | None, encoder: Encoder | None = None
    ) -> Iterator[Prepared]:
        """Chunks that carry the steps by which `run` would give their rows to a learner."""
        encoder = encoder or self.new_encoder()
        for values, labels in self._even_blocks(encoder, size, limit):
            yield Prepared.of(values, labels, list(encoder.steps(values)))

    def windows_by_key(
        self, encoder: Encoder, size: Callable[[int], int], limit: int | None
    ) -> Iterator[Iterator[Prepared]]:
        """Each key's windows, one key after another. `size` is given a usual key's row count.

        The rows' values wait in memory.
        """
        schema = encoder.schema
        for block in self.gathered(schema, limit, lambda: sys.maxsize):
            encoder.learn(block.values)
            parts: list[Any] = [self._labels_of(rows, schema) for rows in block.parts]
            labels = None if parts[0] is None else np.concatenate(parts)
            groups = [places for _, places in keys.groups(block.column(str(schema.chosen("by"))))]
            report.check_usable(encoder, self.name)
            report.announce(encoder, self._told)
            report.count_skipped(schema)
            splitter, step = keys.Splitter(schema, block), size(int(np.median([*map(len, groups)])))
            for places in groups:
                own = Encoder(Schema({}), encoder.scale.method)
                yield _windows_of(
                    own, splitter, np.split(places, range(step, len(places), step)), labels
                )

    def blocks(self) -> Iterator[Chunk]:
        """The reader's learner cannot follow a rescale, so each feature keeps its first scale."""
        encoder, layout = self.new_encoder(), Layout(())
        for values, labels in self._even_blocks(encoder, None, None):
            if not encoder.has_only_scale_to_learn(layout):
                encoder.learn(values)
                encoder.scale.weights[:] = 1  # A late column cannot grow into its unit, then.
                layout = encoder.review().in_units_of(layout)
            yield dataclasses.replace(layout.encode(values), labels=labels)

    def uniform_blocks(self, limit: int | None) -> Iterator[Chunk]:
        """The first rows, all with the features of the last. They wait in a temporary file."""
        encoder, n_blocks = self.new_encoder(), 0
        with tempfile.TemporaryFile() as spool:
            for values, labels in self._even_blocks(encoder, None, limit):
                encoder.learn(values)
                encoder.review()
                pickle.dump((values, labels), spool, pickle.HIGHEST_PROTOCOL)
                n_blocks += 1
            spool.seek(0)
            for values, labels in (pickle.load(spool) for _ in range(n_blocks)):
                chunk = encoder.layout.encode(widened(values, encoder.schema.n_slots))
                yield dataclasses.replace(chunk, labels=labels)

    def _even_blocks(
        self, encoder: Encoder, size: int | None, limit: int | None
    ) -> Iterator[Labelled]:
        """Values and labels in blocks of one size. The caller has the encoder learn each."""
        schema, is_repeat = encoder.schema, bool(self._told)
        if names_column(self.by):
            raise ParameterError("only run, fit and evaluate keep keys apart; leave out --by")
        read = self.rows(schema, limit if self.shuffle_seed is None else None)
        labelled: Iterable[Labelled] = ((x.values, self._labels_of(x, schema)) for x in read)
        if self.shuffle_seed is not None:
            labelled = _shuffled(labelled, schema, self.shuffle_seed, limit)
        for block in _evenly(labelled, schema, size):
            yield block
            if encoder.is_settled:
                report.check_usable(encoder, self.name)
                report.announce(encoder, self._told)
        report.check_usable(encoder, self.name)
        report.announce(encoder, self._told)
        if not is_repeat:
            report.count_skipped(schema)

    def _labels_of(self, rows: ParsedRows, schema: Schema) -> Ints | None:
        if (name := schema.chosen("label")) is None:
            return None
        return self._labels.of_cells(rows.column(name), name in rows.cells.origin.levels)

    def label_name(self, label: int) -> Hashable:
        return self._labels.names[label]

    def is_anomaly(self, labels: Ints) -> Bools:
        return self._labels.is_anomaly(labels)


def _windows_of(
    own: Encoder, splitter: keys.Splitter, windows: list[Ints], labels: Ints | None
) -> Iterator[Prepared]:
    for places in windows:
        values = splitter.values_for(own.schema, places)
        yield Prepared.of(
            values, None if labels is None else labels[places], list(own.steps(values))
        )


def _shuffled(
    parts: Iterable[Labelled], schema: Schema, seed: int, limit: int | None
) -> Iterator[Labelled]:
    for values, labels in _evenly(parts, schema, sys.maxsize):
        # Once shuffled, a row counter would pass for a feature, and give away a sorted label.
        probe = Encoder(copy.deepcopy(schema), "none")
        probe.learn(values[:SAMPLE_ROWS])
        probe.review()
        for name in probe.counters:
            schema.columns[name].role = "ignored"
        order = np.random.default_rng(seed).permutation(len(values))[:limit]
        yield values[order], None if labels is None else labels[order]


def _evenly(parts: Iterable[Labelled], schema: Schema, size: int | None) -> Iterator[Labelled]:
    """Rows in blocks of one size, however they came. A bad row raises after those before it."""
    waiting: list[Labelled] = []

    def joined(step: int) -> list[Labelled]:
        values = np.concatenate([widened(part, schema.n_slots) for part, _ in waiting])
        known = [labels for _, labels in waiting if labels is not None]
        labels = np.concatenate(known) if known else None
        spans = (slice(start, start + step) for start in range(0, len(values), step))
        return [(values[span], labels if labels is None else labels[span]) for span in spans]

    n_waiting = 0
    try:
        for part in parts:
            waiting.append(part)
            n_waiting += len(part[0])
            if n_waiting >= (
                step := size or min(BLOCK_ROWS, _BLOCK_CELLS // max(1, schema.n_slots))
            ):
                blocks, n_waiting = joined(step), n_waiting % step
                waiting = [blocks.pop()] if n_waiting else []
                yield from blocks
    except InputError:
        yield from joined(n_waiting) if n_waiting else ()
        raise
    yield from joined(n_waiting) if n_waiting else ()


class FrameStream(TableStream):
    """The rows of a data frame, read as those of a Parquet file."""

    frame: Any

    def __post_init__(self) -> None:
        super().__post_init__()
        self.name, self._table = type(self.frame).__name__, table_of(self.frame)

    def inputs(self, schema: Schema, pause: Pause | None = None) -> Iterator[Input]:
        table, step = self._table, most_rows(self._table.num_columns)
        starts = range(0, len(table) or 1, step)
        read = (from_table(table.slice(at, step), Origin(self.name), at + 1) for at in starts)
        yield Input(self.name, read.__iter__)


class FeatureStream(TableStream):
    """Another stream, whose features are all taken as they are, unless they are to be scaled."""

    source: Stream

    def __post_init__(self) -> None:
        super().__post_init__()
        self.name = type(self.source).__name__

    @property
    def default_limit(self) -> int | None:  # type: ignore[override]
        return self.source.default_limit

    def new_encoder(self) -> Encoder:
        return Encoder(Schema({"label": []}), self.scale or "none")

    def inputs(self, schema: Schema, pause: Pause | None = None) -> Iterator[Input]:
        yield Input(repr(self.source), functools.partial(self._cells, schema))

    def _cells(self, schema: Schema) -> Iterator[Cells]:
        origin, first = Origin(self.name, counts="row", open_ended=True), 1
        for chunk in self.source.chunks(BLOCK_ROWS):
            names = list(map(str, chunk.features or ()))
            schema.choices["columns"] = list(dict.fromkeys([*schema.columns, *names]))
            columns = dict(zip(names, map(pa.array, chunk.points.T.copy()), strict=True))
            self._latest_labels = chunk.labels
            yield numbered(origin, columns, first, len(chunk))
            first += len(chunk)

    def _labels_of(self, rows: ParsedRows, schema: Schema) -> Ints | None:
        return None if self._latest_labels is None else self._latest_labels[rows.kept]

    def label_name(self, label: int) -> Hashable:
        return self.source.label_name(label)

    def is_anomaly(self, labels: Ints) -> Bools:
        return self.source.is_anomaly(labels)

    def true_events(self, n_rows: int) -> Sequence[Event]:
        return self.source.true_events(n_rows)
