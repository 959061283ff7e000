"""Which values a learner takes, and the errors for those that it does not."""

import math
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from streamkit.arrays import Floats, Ints
from streamkit.compiled import kernel
from streamkit.errors import InputError

LARGEST_VALUE = 1e100
"""Up to here, squared distances and their weighted sums cannot overflow."""
LARGEST_WEIGHT = 1e30


def to_float(value: Any, feature: Hashable) -> float:
    """One value as a float, NaN if it is unknown."""
    if value is None:
        return math.nan
    try:
        number = math.ldexp(value, 0)  # Unlike float(), this refuses text.
    except TypeError:
        raise InputError(f"feature {feature!r} must be a number; got {value!r:.60}") from None
    except OverflowError:
        number = math.inf
    if abs(number) > LARGEST_VALUE:
        raise InputError(
            f"feature {feature!r} must be finite and within ±{LARGEST_VALUE:g}; got {number}"
        )
    return number


def known_values(x: Mapping[Hashable, Any]) -> dict[Hashable, float]:
    """The values of one row without the unknown ones, if `to_float` takes them all."""
    known: dict[Hashable, float] = {}
    try:
        known = {key: value for key, value in x.items() if not (value is None or math.isnan(value))}
        is_suspect = math.hypot(*known.values()) > LARGEST_VALUE
    except TypeError, OverflowError:
        is_suspect = True
    if is_suspect:
        for feature, value in x.items():
            to_float(value, feature)
    return known


@kernel
def _count_unusual(values: Floats) -> int:
    count = 0
    for i in range(len(values)):
        count += not abs(values[i]) <= LARGEST_VALUE
    return count


def is_complete(matrix: Floats) -> bool:
    """Whether every value is known and within the limit."""
    return not _count_unusual(matrix.ravel())


@kernel
def count_unknown(matrix: Floats) -> Ints:
    """The NaNs in each row. NumPy is slow to sum along short rows."""
    counts = np.zeros(len(matrix), dtype=np.int64)
    for row in range(len(matrix)):
        for j in range(matrix.shape[1]):
            counts[row] += np.isnan(matrix[row, j])
    return counts


def to_matrix(cells: np.ndarray[Any, Any], features: Sequence[Hashable]) -> tuple[Floats, bool]:
    """The cells as the one array type that kernels are compiled for, and whether all are known."""
    if cells.dtype.kind not in "biuf":
        rows = [list(map(to_float, row, features, strict=True)) for row in cells.tolist()]
        cells = np.array(rows).reshape(cells.shape)
    matrix = np.ascontiguousarray(cells, dtype=np.float64)
    if not matrix.flags.writeable:
        matrix = matrix.copy()
    if is_complete(matrix):
        return matrix, True
    for row, column in np.argwhere(np.abs(matrix) > LARGEST_VALUE)[:1]:
        try:
            to_float(matrix[row, column], features[column])
        except InputError as error:
            raise InputError(f"row {row}: {error}") from None
    return matrix, False


def to_weights(w: Any, n_rows: int) -> Floats:
    """One weight for each row, from one for all or from a sequence."""
    given = np.asarray(w)
    if given.dtype.kind not in "biuf" or not np.all((given >= 0) & (given <= LARGEST_WEIGHT)):
        raise InputError(f"w must be a number from 0 to {LARGEST_WEIGHT:g}; got {w!r:.60}")
    if given.shape not in ((), (n_rows,)):
        raise InputError(f"w must have one weight for each of {n_rows} rows; got {given.shape}")
    return np.full(n_rows, given, dtype=np.float64)
