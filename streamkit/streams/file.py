"""A file, a glob or a pipe as a stream."""

import codecs
import copy
import dataclasses
import functools
from collections.abc import Iterator, Sequence
from typing import Annotated, Literal, Self

from streamkit.errors import InputError, ParameterError
from streamkit.files.cells import Cells
from streamkit.files.opening import Pause, one_ahead, read_cells
from streamkit.files.sources import expand, is_live
from streamkit.preprocessing.schema import Schema
from streamkit.streams.table import Input, TableStream


class FileStream(TableStream):
    """CSV, TSV, ARFF, JSON Lines, Excel, Parquet or .npy, gzipped or not, read in bounded memory.

    Nominal columns are encoded and numeric ones are scaled, as docs/files.md describes.
    """

    path: Annotated[str, "A path, a glob, or - for standard input."]
    _: dataclasses.KW_ONLY
    header: Annotated[Literal["auto", "yes", "no"], "Whether a CSV has a header."] = "auto"
    encoding: Annotated[str, "The encoding of a text file."] = "utf-8"

    def __post_init__(self) -> None:
        super().__post_init__()
        try:
            codecs.getincrementaldecoder(self.encoding)
            "a".encode(self.encoding)
        except LookupError:
            raise ParameterError(f"unknown encoding {self.encoding!r}") from None
        self.name, self.paths = self.path, expand(self.path)
        self._pipes_read: set[str] = set()

    @property
    def is_live(self) -> bool:
        return any(map(is_live, self.paths))

    def of_files(self, paths: Sequence[str]) -> Self:
        """Other files, read with the same options."""
        stream = copy.copy(self)
        stream.name, stream.paths = paths[0], list(paths)
        return stream

    def inputs(self, schema: Schema, pause: Pause | None = None) -> Iterator[Input]:
        for path in self.paths:
            yield Input(path, functools.partial(self._read, path, schema, pause), not is_live(path))

    def _read(self, path: str, schema: Schema, pause: Pause | None) -> Iterator[Cells]:
        tables = read_cells(path, self.encoding, self.header, schema.hints, pause or (lambda: None))
        if not is_live(path):
            return one_ahead(tables)
        if path in self._pipes_read:
            raise InputError("a pipe can be read only once; save it to a file first")
        self._pipes_read.add(path)
        return tables
