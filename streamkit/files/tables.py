"""Typed tables as cells: those of Parquet, data frames, and Python's own values."""

import contextlib
import dataclasses
import json
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
lazy import narwhals.stable.v2 as nw

from streamkit.errors import InputError
from streamkit.files.cells import Array, Cells, Origin, arrays_of, check_names, numbered
from streamkit.files.values import as_text, is_numeric_type
from streamkit.files.vectors import is_vector_type

_TYPES = {
    str: pa.string(),
    bool: pa.bool_(),
    numbers.Integral: pa.int64(),
    numbers.Real: pa.float64(),
    list | np.ndarray: pa.list_(pa.float64()),
}


def array_of(values: Sequence[Any]) -> Array:
    """The values in the first type that holds them all, or else as text."""
    kinds = set(map(type, values)) - {type(None)}
    for kind, arrow_type in _TYPES.items():
        if all(issubclass(each, kind) for each in kinds):
            # A whole number may be too long for the type, or a vector may hold text.
            with contextlib.suppress(OverflowError, UnicodeError, pa.ArrowException):
                return pa.array(values, arrow_type)
    return pa.array(map(_as_text, values), pa.string())


def _as_text(value: Any) -> str | None:
    if isinstance(value, bool | list):
        return json.dumps(value, default=str)
    return None if value is None else str(value)


def table_of(frame: Any) -> pa.Table:
    """A data frame of any library. The index of pandas is no column."""
    try:
        columns = list(nw.from_native(frame, eager_only=True).iter_columns())
    except TypeError:
        raise InputError(f"X must be a data frame; got {type(frame).__name__}") from None
    except nw.exceptions.DuplicateError as error:
        raise InputError(str(error)) from None
    arrays = []
    for column in columns:
        try:
            arrays.append(column.to_arrow())
        except pa.ArrowException, OverflowError, TypeError:  # Objects of mixed types.
            cells = zip(column.to_list(), column.is_null().to_list(), strict=True)
            arrays.append(array_of([None if is_null else cell for cell, is_null in cells]))
    return pa.table(arrays, [str(column.name) for column in columns])


def from_table(table: pa.Table, origin: Origin, first: int) -> Cells:
    """Cells whose columns are numbers, vectors or text. A struct's fields are columns too."""
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    check_names(table.column_names, origin.name)
    columns, roles = dict(zip(table.column_names, arrays_of(table), strict=True)), {}
    for name, column in columns.items():
        if not (is_numeric_type(kind := column.type) or is_vector_type(kind)):
            columns[name] = as_text(column)
            if pa.types.is_temporal(kind) and not pa.types.is_duration(kind):
                roles[name] = "date"
            elif pa.types.is_nested(kind):
                roles[name] = "list"
    origin = dataclasses.replace(origin, counts="row", roles={**origin.roles, **roles})
    return numbered(origin, columns, first, len(table))
