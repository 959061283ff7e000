"""Any stream as cells, so that generated rows take the same way as a file's."""

import copy
import os
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from streamkit.files.cells import Cells, Origin, numbered
from streamkit.files.encoder import Encoder
from streamkit.files.opening import Pause
from streamkit.files.schema import Schema
from streamkit.files.stream import FileStream, check_part
from streamkit.registry import make_stream
from streamkit.running.progress import Progress

_CHUNK_ROWS = 10_000


class Source:
    """The first `limit` rows of a stream, given by its text form and the options of `FileStream`.

    An endless stream has a limit of its own.
    """

    def __init__(self, text: str, limit: int | None = None, **options: Any) -> None:
        self.name = text
        self.options = options
        self.stream = make_stream(text, **options)
        self.limit = self.stream.default_limit if limit is None else limit
        self.skips = options.get("on_error") == "skip"
        self.n_passed_over = 0
        """The rows that were left out because an earlier run had taken them."""

    def of_files(self, paths: Sequence[str], limit: int | None = None) -> "Source":
        """Other files, read with the same options."""
        source, stream = copy.copy(self), copy.copy(self.stream)
        assert isinstance(stream, FileStream)
        stream.paths = list(paths)
        source.name, source.stream, source.limit = paths[0], stream, limit
        return source

    def new_encoder(self) -> Encoder:
        if isinstance(self.stream, FileStream):
            return self.stream.new_encoder()
        return Encoder(Schema({"label": []}, None), scaled=False)

    def tables(
        self, schema: Schema, progress: Progress, ahead: bool, pause: Pause = lambda: None
    ) -> Iterator[tuple[str, Cells]]:
        """The rows that `progress` does not have yet, each with the key of their input."""
        left = self.limit
        for key, tables in self._inputs(schema, ahead, pause):
            n_done, rest = progress.resume(key, tables)
            self.n_passed_over += n_done
            left = None if left is None else max(0, left - n_done)
            for index, cells in enumerate(rest):
                if not index:
                    check_part(schema, cells)
                yield key, cells if left is None else cells[:left]
                if left is not None and (left := left - len(cells)) <= 0:
                    return

    def _inputs(
        self, schema: Schema, ahead: bool, pause: Pause
    ) -> Iterator[tuple[str, Iterator[Cells]]]:
        if isinstance(self.stream, FileStream):
            for path in self.stream.paths:
                yield os.path.realpath(path), self.stream.read(path, schema, ahead, pause)
        else:
            yield repr(self.stream), self._generated()

    def _generated(self) -> Iterator[Cells]:
        origin, first = Origin(self.name, counts="row", open_ended=True), 1
        for chunk in self.stream.chunks(_CHUNK_ROWS):
            names = map(str, chunk.features or ())
            columns = dict(zip(names, map(pa.array, chunk.points.T.copy()), strict=True))
            yield numbered(origin, columns, first, len(chunk))
            first += len(chunk)
