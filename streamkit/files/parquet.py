"""Parquet, and tables that are in memory already."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from streamkit.errors import InputError
from streamkit.files.cells import Cells, Origin, arrays_of, check_names, most_rows, numbered
from streamkit.files.values import as_text, is_numeric_type
from streamkit.files.vectors import is_vector_type


def read_parquet(file: Any, origin: Origin) -> Iterator[Cells]:
    import pyarrow.parquet

    try:
        parquet = pyarrow.parquet.ParquetFile(file, buffer_size=2**16, pre_buffer=False)
        schema, first = parquet.schema_arrow, 1
        check_names(schema.names, origin.name)
        if not parquet.metadata.num_rows:
            yield from_table(schema.empty_table(), origin, first)
        for batch in parquet.iter_batches(most_rows(_width(parquet)), use_threads=False):
            yield from_table(pa.table(batch), origin, first)
            first += len(batch)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{origin.name} is not readable as Parquet: {error}") from None


def _width(parquet: Any) -> int:
    """About how many values a row has, with all that its lists hold."""
    lists = [index for index, column in enumerate(parquet.schema) if column.max_repetition_level]
    groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
    sizes = (sum(g.column(i).num_values for i in lists) // max(1, g.num_rows) for g in groups)
    return len(parquet.schema) + int(max(sizes, default=0))


def from_table(table: pa.Table, origin: Origin, first: int) -> Cells:
    """Cells whose columns are numbers, vectors or text. A struct's fields are columns too."""
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    check_names(table.column_names, origin.name)
    columns, roles = dict(zip(table.column_names, arrays_of(table), strict=True)), {}
    for name, column in columns.items():
        if name.startswith("__index_level_"):
            roles[name] = "identifier"
        if not (is_numeric_type(kind := column.type) or is_vector_type(kind)):
            columns[name] = as_text(column)
            if pa.types.is_temporal(kind) and not pa.types.is_duration(kind):
                roles[name] = "date"
            elif pa.types.is_nested(kind):
                roles[name] = "list"
    origin = dataclasses.replace(origin, counts="row", roles=roles)
    return numbered(origin, columns, first, len(table))
