"""A file, a glob or a pipe as a stream."""

import codecs
import dataclasses
import logging
import pickle
import sys
import tempfile
from collections.abc import Hashable, Iterable, Iterator
from typing import Annotated, Any, Literal

import numpy as np

from streamkit.arrays import Bools, Floats, Ints
from streamkit.contracts.stream import Stream
from streamkit.errors import InputError, ParameterError
from streamkit.files import report
from streamkit.files.cells import Cells
from streamkit.files.choices import entries
from streamkit.files.encoder import Encoder
from streamkit.files.labels import Labels
from streamkit.files.opening import Pause, one_ahead, read_cells
from streamkit.files.sample import widened
from streamkit.files.schema import Schema
from streamkit.files.sources import expand, is_live
from streamkit.rows.chunk import Chunk
from streamkit.terminal import printable

DECIMAL_MARKS = {"auto": None, "point": ".", "comma": ","}
BLOCK_ROWS = 10_000

_BLOCK_CELLS = 10_000_000


class FileStream(Stream):
    """CSV, TSV, ARFF, JSON Lines, Parquet or .npy, gzipped or not, read in bounded memory.

    Nominal columns are encoded and all are scaled, as docs/files.md describes. The scale comes
    from the first 10,000 rows, and for a column that is constant there, from where it varies.
    """

    path: Annotated[str, "A path, a glob, or - for standard input."]
    label: Annotated[Any, "The column of true labels: a name, or a position from 1."] = None
    id: Annotated[Any, "The column that names each row."] = None
    columns: Annotated[Any, "The only columns to use: a list, or names between commas."] = None
    ignore: Annotated[Any, "The columns to leave out."] = None
    scale: Annotated[Literal["auto", "none"] | None, "Whether to bring units together."] = "auto"
    on_error: Annotated[Literal["stop", "skip"], "What a bad row does."] = "stop"
    header: Annotated[Literal["auto", "yes", "no"], "Whether a CSV has a header."] = "auto"
    decimal: Annotated[Literal["auto", "point", "comma"], "The decimal mark."] = "auto"
    encoding: Annotated[str, "The encoding of a text file."] = "utf-8"

    def __post_init__(self) -> None:
        try:
            codecs.getincrementaldecoder(self.encoding)
            "a".encode(self.encoding)
        except LookupError:
            raise ParameterError(f"unknown encoding {self.encoding!r}") from None
        self.paths = expand(self.path)
        self._labels = Labels()
        self._told: dict[str, str] = {}
        self._opened = False

    def new_encoder(self) -> Encoder:
        schema = Schema(entries(self.settings), DECIMAL_MARKS[self.decimal])
        return Encoder(schema, scaled=self.scale == "auto")

    def read(
        self, path: str, schema: Schema, ahead: bool, pause: Pause = lambda: None
    ) -> Iterator[Cells]:
        """The cells of one of `paths`. A file may be read `ahead`; a silent pipe calls `pause`."""
        tables = read_cells(path, self.encoding, self.header, schema, pause)
        return one_ahead(tables) if ahead and not is_live(path) else tables

    def blocks(self) -> Iterator[Chunk]:
        encoder = self.new_encoder()
        constants: dict[str, float] = {}
        shifts: dict[Hashable, float] = {}
        for block, labels in self._judged_blocks(encoder):
            # The reader cannot move a model, so a constant stays put when it gets its unit.
            for name in constants.keys() & encoder.scale.factors.keys():
                shifts[name] = constants[name] * (1 - encoder.scale.factors[name])
            constants = {name: value for name, value in encoder.numeric.items() if value}
            chunk = encoder.layout.encode(block)
            if shifts:
                chunk.points[:] += [shifts.get(name, 0.0) for name in encoder.layout.names]
            yield dataclasses.replace(chunk, labels=labels)

    def uniform_blocks(self, limit: int | None) -> Iterator[Chunk]:
        """The first rows, all with the features of the last. They wait in a temporary file."""
        encoder, left, sizes = self.new_encoder(), limit or sys.maxsize, []
        with tempfile.TemporaryFile() as spool:
            for block, labels in self._judged_blocks(encoder):
                pickle.dump((block, labels), spool, pickle.HIGHEST_PROTOCOL)
                sizes.append(min(len(block), left))
                if not (left := left - sizes[-1]):
                    break
            spool.seek(0)
            for size in sizes:
                block, labels = pickle.load(spool)
                chunk = encoder.layout.encode(widened(block, encoder.schema.n_slots))
                yield dataclasses.replace(chunk, labels=labels)[:size]

    def _judged_blocks(self, encoder: Encoder) -> Iterator[tuple[Floats, Ints | None]]:
        """Each block's values and labels, once the encoder is ready for them."""
        if self._opened and is_live(self.paths[0]):
            raise InputError("a pipe can be read only once; save it to a file first")
        repeated, self._opened = self._opened, True
        waiting = [np.empty(0, np.int64)]
        for block in even_blocks(self._values(encoder.schema, waiting), encoder.schema):
            encoder.look_ahead(block, keep_scale=True)
            report.check_usable(encoder, self.path)
            report.announce(encoder, self._told)
            labels, rest = np.split(np.concatenate(waiting), [len(block)])
            waiting[:] = [rest]
            yield block, labels if len(labels) else None
        report.check_usable(encoder, self.path)
        if not repeated:
            report.count_skipped(encoder.schema)

    def _values(self, schema: Schema, labels: list[Ints]) -> Iterator[Floats]:
        """The rows of all files. Their labels are appended to `labels`."""
        for path in self.paths:
            for index, cells in enumerate(self.read(path, schema, ahead=True)):
                if not index:
                    check_part(schema, cells)
                for rows in schema.read(cells, skip=self.on_error == "skip"):
                    if label := schema.chosen("label"):
                        declared = label in cells.origin.levels
                        labels.append(self._labels.encode(rows.column(label), declared))
                    yield rows.values

    def label_name(self, label: int) -> Hashable:
        return self._labels.names[label]

    def is_anomaly(self, labels: Ints) -> Bools:
        return self._labels.is_anomaly(labels)


def even_blocks(parts: Iterable[Floats], schema: Schema) -> Iterator[Floats]:
    """Rows in blocks of one size, however they came. A bad row raises after those before it."""
    waiting: list[Floats] = []

    def joined() -> Floats:
        return np.concatenate([widened(part, schema.n_slots) for part in waiting])

    n_waiting = 0
    try:
        for part in parts:
            waiting.append(part)
            n_waiting += len(part)
            if n_waiting >= (size := min(BLOCK_ROWS, _BLOCK_CELLS // max(1, schema.n_slots))):
                rows, n_waiting = joined(), n_waiting % size
                whole = len(rows) - n_waiting
                waiting = [rows[whole:]]
                yield from np.split(rows[:whole], whole // size)
    except InputError:
        if n_waiting:
            yield joined()
        raise
    if n_waiting:
        yield joined()


def check_part(schema: Schema, cells: Cells) -> None:
    """Refuse a further file whose columns are others, and tell of one where they differ."""
    logger, origin = logging.getLogger("streamkit"), cells.origin
    if origin.headerless and not schema.columns:
        is_settled = "label" in schema.choices or origin.label
        hint = "" if is_settled else " All may be learned; if one holds labels, give --label."
        logger.info(
            f"{origin.name} has no header: its columns are c1 to c{len(cells.columns)}.{hint}"
        )
    if schema.n_read and schema.columns and cells.columns:
        if schema.columns.keys().isdisjoint(cells.columns):
            raise InputError(f"{origin.name} has none of the columns of the rows before it")
        lacking = [name for name in schema.columns if name not in cells.columns]
        if lacking and not origin.open_ended:
            logger.info(f"{origin.name} lacks {printable(', '.join(lacking)):.200}.")
