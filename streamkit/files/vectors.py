"""Columns in which each cell is a list of numbers, such as an embedding."""

import dataclasses
import json
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamkit.arrays import Floats
from streamkit.files import values
from streamkit.files.cells import Array, Cells
from streamkit.rows.values import LARGEST_VALUE

LONG = 16
"""In text, a shorter list is more likely a few readings in units of their own."""


def is_vector_type(kind: pa.DataType) -> bool:
    items = getattr(kind, "value_type", pa.null())
    return pa.types.is_nested(kind) and values.is_numeric_type(items)


def from_matrix(matrix: np.ndarray[Any, Any]) -> Array:
    numbers = np.array(matrix, np.float64, order="C")
    return pa.FixedSizeListArray.from_arrays(numbers.ravel(), matrix.shape[1])


def to_vector(cell: Any) -> Floats:
    """A list, an array or JSON as numbers: none if it is unknown, one infinity if it is no list."""
    try:
        if isinstance(cell, str):
            cell = None if cell.strip() in values.NO_NUMBER else json.loads(cell)
        if isinstance(cell, list) and str in map(type, cell):
            cell = [None if item in values.NO_NUMBER else item for item in cell]
        numbers = np.asarray(cell, np.float64)
    except ValueError, TypeError, OverflowError, RecursionError:
        return np.array([np.inf])
    return numbers if numbers.ndim == 1 else np.full(int(not np.isnan(numbers).all()), np.inf)


def width_of(cells: Array, n_voters: int) -> int:
    """The usual length of a column's first vectors, or 0 if it has none."""
    if is_vector := is_vector_type(cells.type):
        lengths = np.asarray(pc.list_value_length(cells).fill_null(0))
    else:
        texts = values.first_values(cells, n_voters)[1]
        lengths = np.array([len(to_vector(text)) for text in texts], np.int64)
    width = int(np.bincount(lengths[lengths > 0][:n_voters], None, 1).argmax())
    return width if is_vector or width >= LONG else 0


def to_matrix(cells: Array, width: int) -> Floats:
    """A row for each cell: NaN if it is null or empty, and infinity if it has another length."""
    if not is_vector_type(cells.type):
        cells = pa.array(map(to_vector, cells.to_pylist()), pa.list_(pa.float64()))
    lengths = np.asarray(pc.list_value_length(cells).fill_null(0))
    if (fits := lengths == width).all():
        return values.to_numbers(cells.flatten(), ".").reshape(-1, width)
    matrix = np.where(lengths, np.inf, np.nan)[:, None].repeat(width, axis=1)
    matrix[fits] = to_matrix(cells.filter(fits), width)
    return matrix


def fault_of(cell: Any, width: int) -> str:
    """What is wrong with a cell that is known to be bad."""
    if len(numbers := to_vector(cell)) == width:
        index = int(np.nanargmax(np.abs(numbers)))
        return f"dimension {index} is {numbers[index]}, not a number within ±{LARGEST_VALUE:g}"
    found = f"a list of {len(numbers):,}" if len(numbers) > 1 else f"{cell!r:.60}"
    return f"expected a list of {width:,} numbers; got {found}"


def spread(cells: Cells, names: Iterable[str]) -> Cells:
    """With each vector among `names` as the columns name.0, name.1, ..., for a model of those."""
    columns = dict(cells.columns)
    for name in names:
        if is_vector_type(columns[name].type) and (width := width_of(columns[name], len(cells))):
            matrix = to_matrix(columns.pop(name), width)
            columns |= {f"{name}.{index}": pa.array(each) for index, each in enumerate(matrix.T)}
    return dataclasses.replace(cells, columns=columns)
