"""Arrays, chunks and data frames of any kind in; answers of the same kind out."""

import functools
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np
lazy import narwhals.stable.v2

from streamkit.errors import InputError
from streamkit.rows.chunk import Chunk
from streamkit.rows.columns import check_width
from streamkit.rows.values import LARGEST_VALUE, to_float

_NOT_FRAMES = (np.ndarray, Chunk, list, tuple)
_DENSE_CELLS = 4_000_000


def is_sparse(X: Any) -> bool:
    """Whether it is a sparse matrix of SciPy, which is slow to import."""
    return type(X).__module__.startswith("scipy.sparse")


def dense_blocks(X: Any) -> Iterator[np.ndarray[Any, Any]]:
    """A sparse matrix's rows, a few at a time. All are checked before the first is given."""
    if X.ndim != 2:
        raise InputError(f"X must have the shape (rows, features); got {X.shape}")
    check_width(X.shape[1])
    cells = X.tocoo()
    for place in np.flatnonzero(np.abs(cells.data) > LARGEST_VALUE)[:1]:
        to_float(cells.data[place], int(cells.col[place]))
    rows, step = X.tocsr(), _DENSE_CELLS // max(X.shape[1], 1)
    return (rows[start : start + step].toarray() for start in range(0, X.shape[0] or 1, step))


@functools.cache
def _narwhals() -> Any:
    return narwhals.stable.v2


def _wrapped(frame: Any) -> Any:
    nw = _narwhals()
    try:
        return nw.from_native(frame, eager_only=True)
    except TypeError:
        kind = type(frame).__name__
        raise InputError(f"X must be a matrix or a data frame; got {kind}") from None
    except nw.exceptions.DuplicateError as error:
        raise InputError(str(error)) from None


def _library_with_index(frame: Any) -> Any:
    """pandas or one of its like, if the frame is theirs; else None."""
    nw = _narwhals()
    if nw.dependencies.is_pandas_dataframe(frame):
        return nw.dependencies.get_pandas()
    is_like = nw.dependencies.is_pandas_like_dataframe(frame)
    return nw.get_native_namespace(_wrapped(frame)) if is_like else None


def _unpack_frame(X: Any) -> tuple[np.ndarray[Any, Any], Sequence[Hashable]]:
    # To wrap a pandas frame costs more than to learn 1,000 of its rows.
    is_direct = _library_with_index(X) and X.columns.is_unique
    frame = X if is_direct else _wrapped(X)
    # polars spreads a column of arrays by itself, or fails on it.
    is_flat = is_direct or not any(kind.is_nested() for kind in frame.schema.values())
    if is_flat and (cells := frame.to_numpy()).dtype.kind in "biuf":
        return cells, frame.columns.tolist() if is_direct else frame.columns
    parts, names = zip(*map(_unpack_column, _wrapped(X).iter_columns()), strict=True)
    return np.column_stack(parts), [name for some in names for name in some]


def _unpack_column(column: Any) -> tuple[np.ndarray[Any, Any], list[Hashable]]:
    """A column of lists gives the features name.0, name.1, ..., as it does in a file."""
    nw, name = _narwhals(), column.name
    if column.dtype.is_numeric() or column.dtype == nw.Boolean:
        return column.cast(nw.Float64).to_numpy(), [name]
    # Each library has its own mark for null.
    known, cells = np.flatnonzero(~column.is_null().to_numpy()), column.to_numpy()
    if not (len(known) and isinstance(cells[known[0]], list | tuple | np.ndarray)):
        return np.where(column.is_null().to_numpy(), np.array(None), cells), [name]
    matrix = np.full((len(cells), width := len(cells[known[0]])), np.nan)
    for row in known:
        try:
            matrix[row] = np.reshape(cells[row], width)
        except ValueError, TypeError:
            raise InputError(f"row {row}: {name!r} must be a list of {width} numbers") from None
    return matrix, [f"{name}.{index}" for index in range(width)]


def unpack(X: Any) -> tuple[np.ndarray[Any, Any], Sequence[Hashable] | None]:
    """The cells of X as a two-dimensional array, and its column names if it has any."""
    if isinstance(X, Chunk):
        return X.points, X.features
    if is_sparse(X):
        return np.concatenate([*dense_blocks(X)]), None
    if not isinstance(X, _NOT_FRAMES):
        return _unpack_frame(X)
    cells = np.asarray(X, dtype=None if isinstance(X, np.ndarray) else object)
    if cells.ndim != 2:
        raise InputError(f"X must have the shape (rows, features); got {cells.shape}")
    if isinstance(X, np.ma.MaskedArray):
        cells = np.where(np.ma.getmaskarray(X), np.nan, cells)
    return cells, None


def series_like(X: Any, values: np.ndarray[Any, Any], name: str) -> Any:
    """One value for each row of X: a series if X is a frame, else the array itself."""
    if isinstance(X, _NOT_FRAMES) or is_sparse(X):
        return values
    if library := _library_with_index(X):
        return library.Series(values, index=X.index, name=name, copy=False)
    return _narwhals().new_series(name, values, backend=_wrapped(X).implementation).to_native()


def table_like(X: Any, values: np.ndarray[Any, Any], names: Sequence[Hashable]) -> Any:
    """Several values for each row of X: a frame if X is one, else the matrix itself."""
    if isinstance(X, _NOT_FRAMES) or is_sparse(X):
        return values
    if library := _library_with_index(X):
        return library.DataFrame(values, index=X.index, columns=list(names))
    columns = dict(zip(map(str, names), values.T, strict=True))
    return _narwhals().from_dict(columns, backend=_wrapped(X).implementation).to_native()
