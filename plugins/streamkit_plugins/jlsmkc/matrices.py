"""Matrix products and ridge systems, all through SciPy's BLAS.

NumPy's `@` has a BLAS of its own. Where the two take turns, their threads fight for the cores,
and everything takes three times as long.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas, lapack

from streamkit import Floats

Singles = NDArray[np.float32]
Matrix = NDArray[Any]

_SINGLE_CONDITION = 1e3


def _transposed(matrix: Matrix) -> tuple[Matrix, bool]:
    """Mᵀ as BLAS takes it with no copy: a column-major array, and whether to transpose that."""
    return (matrix.T, False) if matrix.flags.c_contiguous else (matrix, True)


def product(left: Matrix, right: Matrix) -> Matrix:
    """`left @ right`, for two of the same precision."""
    is_single = left.dtype == np.float32
    gemv, gemm = (blas.sgemv, blas.sgemm) if is_single else (blas.dgemv, blas.dgemm)
    (a, turn_a), (b, turn_b) = _transposed(right), _transposed(left)
    if len(left) == 1 and right.size:  # Far faster, and it refuses an empty matrix.
        return np.asarray(gemv(1.0, a, left[0], trans=turn_a)[np.newaxis])
    return np.asarray(gemm(1.0, a, b, trans_a=turn_a, trans_b=turn_b).T)


def upper_gram(matrix: Matrix, precision: type) -> Matrix:
    """The upper triangle of MᵀM."""
    a, turn = _transposed(matrix)
    return np.asarray(blas.get_blas_funcs("syrk", dtype=precision)(1.0, a, trans=turn))


def _mirrored(upper: Matrix, precision: type) -> Matrix:
    whole: Matrix = np.add(upper.T, upper, dtype=precision)
    np.fill_diagonal(whole, upper.diagonal())
    return whole


def row_products(rows: Floats) -> Floats:
    """`rows @ rows.T`."""
    return _mirrored(upper_gram(rows.T, np.float64), np.float64)


def _ridge_factor(matrix: Singles, ridge: float, precision: type) -> Matrix:
    """The upper Cholesky factor of MᵀM + ridge · I."""
    gram = upper_gram(matrix, precision)
    gram[np.diag_indices_from(gram)] += ridge
    return np.asarray(lapack.get_lapack_funcs("potrf", dtype=precision)(gram, overwrite_a=True)[0])


def ridge_inverse(matrix: Singles) -> Singles:
    """(MᵀM + 2I)⁻¹. The inverting needs float64, and the result does not."""
    factor = _ridge_factor(matrix, 2.0, np.float64)
    return _mirrored(lapack.dpotri(factor, overwrite_c=True)[0], np.float32)


def ridge_solve(matrix: Singles, ridge: float, right: Singles) -> Singles:
    """(MᵀM + ridge · I)⁻¹ R. Only the factoring can need float64, and a bound says when."""
    sizes = np.abs(matrix)
    safe = sizes.sum(axis=0).max() * sizes.sum(axis=1).max() < _SINGLE_CONDITION * ridge
    factor = _ridge_factor(matrix, ridge, np.float32 if safe else np.float64)
    return np.asarray(lapack.spotrs(factor, right, overwrite_b=True)[0])
