"""Parquet, with the columns that the folders of a partitioned table stand for."""

import dataclasses
import itertools
import urllib.parse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
lazy import pyarrow.parquet

from streamkit.errors import InputError
from streamkit.files.cells import Cells, Origin, check_names, most_rows
from streamkit.files.tables import from_table

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def read_parquet(file: Any, origin: Origin) -> Iterator[Cells]:
    try:
        parquet = pyarrow.parquet.ParquetFile(file, buffer_size=2**16, pre_buffer=False)
        schema, first, partitions = parquet.schema_arrow, 1, _partitions(origin.name)
        check_names(schema.names, origin.name)
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        roles = {name: "identifier" for name in index if name in schema.names}
        origin = dataclasses.replace(origin, roles=roles)
        batches = parquet.iter_batches(most_rows(_width(parquet)), use_threads=False)
        for table in map(
            pa.table, batches if parquet.metadata.num_rows else [schema.empty_table()]
        ):
            for name, value in partitions.items():
                if name not in schema.names:
                    table = table.append_column(name, pa.repeat(value, len(table)))
            yield from_table(table, origin, first)
            first += len(table)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{origin.name} is not readable as Parquet: {error}") from None


def _partitions(path: str) -> dict[str, pa.Scalar]:
    """From the folders named `column=value` that lead to the file, as Hive and pandas write."""
    folders = itertools.takewhile(lambda name: "=" in name, reversed(Path(path).parent.parts))
    pairs = [map(urllib.parse.unquote, folder.split("=", 1)) for folder in folders]
    return {
        name: pa.scalar(None if value == _NULL_PARTITION else value, pa.string())
        for name, value in reversed(pairs)
    }


def _width(parquet: Any) -> int:
    """About how many values a row has, with all that its lists hold."""
    lists = [index for index, column in enumerate(parquet.schema) if column.max_repetition_level]
    groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
    sizes = (sum(g.column(i).num_values for i in lists) // max(1, g.num_rows) for g in groups)
    return len(parquet.schema) + int(max(sizes, default=0))
