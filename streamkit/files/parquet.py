"""Parquet, and tables that are in memory already."""

import contextlib
import dataclasses
import gzip
import shutil
import tempfile
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from streamkit.errors import InputError
from streamkit.files.cells import Array, Cells, Origin, arrays_of, check_names, most_rows, numbered
from streamkit.files.values import is_numeric_type


def read_parquet(file: Any, origin: Origin) -> Iterator[Cells]:
    import pyarrow.parquet

    with contextlib.ExitStack() as stack:
        if origin.live or isinstance(file, gzip.GzipFile):
            # The table of contents is at the end, so the reader must be able to seek.
            copy = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(file, copy)
            file = copy
        try:
            parquet = pyarrow.parquet.ParquetFile(file, buffer_size=2**16, pre_buffer=False)
            schema, first = parquet.schema_arrow, 1
            check_names(schema.names, origin.name)
            if not parquet.metadata.num_rows:
                yield from_table(schema.empty_table(), origin, first)
            for batch in parquet.iter_batches(most_rows(len(parquet.schema)), use_threads=False):
                yield from_table(pa.table(batch), origin, first)
                first += len(batch)
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{origin.name} is not readable as Parquet: {error}") from None


def from_table(table: pa.Table, origin: Origin, first: int) -> Cells:
    """Cells whose columns are numbers or text. A struct's fields are columns of their own."""
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    check_names(table.column_names, origin.name)
    columns, roles = dict(zip(table.column_names, arrays_of(table), strict=True)), {}
    for name, column in columns.items():
        if name.startswith("__index_level_"):
            roles[name] = "identifier"
        if not is_numeric_type(kind := column.type):
            columns[name] = _as_text(column)
            if pa.types.is_temporal(kind) and not pa.types.is_duration(kind):
                roles[name] = "date"
            elif pa.types.is_nested(kind):
                roles[name] = "list"
    origin = dataclasses.replace(origin, counts="row", roles=roles)
    return numbered(origin, columns, first, len(table))


def _as_text(column: Array) -> Array:
    try:
        return column.cast(pa.string())
    except pa.ArrowException:
        cells = [None if cell is None else str(cell) for cell in column.to_pylist()]
        return pa.array(cells, pa.string())
