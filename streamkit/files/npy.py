"""NumPy's .npy: a matrix whose rows are one column of vectors."""

import dataclasses
import os
import tokenize
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.lib import format as npy

from streamkit.errors import InputError
from streamkit.files.cells import Cells, Origin, check_count, most_rows, numbered
from streamkit.files.vectors import from_matrix


def read_npy(file: Any, origin: Origin, name: str) -> Iterator[Cells]:
    origin = dataclasses.replace(origin, counts="row")
    try:
        is_first = npy.read_magic(file) == (1, 0)
        header = npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0
        shape, by_column, dtype = header(file)
    except (ValueError, SyntaxError, tokenize.TokenError) as error:
        raise InputError(f"{origin.name} is not readable as .npy: {error!s:.200}") from None
    if len(shape) != 2 or shape[0] < 0 or shape[1] < 1 or dtype.kind not in "biuf":
        raise InputError(
            f"{origin.name} holds an array of {dtype} with the shape {shape}; "
            "save a matrix of numbers, with a row for each vector"
        )
    (n_rows, width), start = shape, file.tell()
    check_count(width, origin.name)
    n_values = (file.seek(0, os.SEEK_END) - start) // dtype.itemsize
    if n_values > n_rows * width:
        raise InputError(f"{origin.name} goes on after its matrix; save one array in each file")
    if n_values < n_rows * width:
        row, column = divmod(n_values, n_rows)[::-1] if by_column else divmod(n_values, width)
        place = f"{origin.place(row + 1)} of {n_rows:,}, column '{name}.{column}'"
        raise InputError(f"{place}: the file is cut short")
    for first in range(0, n_rows, step := most_rows(width)):
        # One map for the whole file would keep all its pages in this process's memory.
        matrix = np.memmap(file, dtype, "r", start, shape, "F" if by_column else "C")
        vectors = from_matrix(matrix[first : first + step])
        yield numbered(origin, {name: vectors}, first + 1, len(vectors))
