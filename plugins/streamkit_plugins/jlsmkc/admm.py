"""Self-representation: each point as a combination of the others, in the kernels' space.

Minimise ‖S‖* + λ₀‖S‖₁ + λ₁‖E‖₂,₁ + λ₂ Σ wᵢ‖K - Kᵢ‖² subject to K = KS + E and diag(S) = 0.
J and A are the low-rank and the sparse copy of S, and the Y are the multipliers, divided by μ.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, eigh

from streamkit import Floats
from streamkit_plugins.jlsmkc.matrices import Singles, product, ridge_solve, upper_gram
from streamkit_plugins.jlsmkc.pool import EQUAL_WEIGHTS, mix

_MAX_ITERATIONS = 20
_TOLERANCE = 1e-2
_FIRST_PENALTY, _GROWTH = 0.5, 2.0
_LEAST_DISTANCE = 1e-12


class Representation(NamedTuple):
    """S, the length of each column of E, the kernels' weights, and each iteration's residuals."""

    coefficients: Singles
    noise: Floats
    kernel_weights: Floats
    residuals: Floats


def _shrink_singular_values(matrix: Singles, amount: float) -> Singles:
    """By the eigenvectors of MᵀM, which is several times as fast as a singular decomposition."""
    gram = upper_gram(matrix, np.float32)
    squares, vectors = eigh(gram, lower=False, driver="evd", overwrite_a=True, check_finite=False)
    first = np.searchsorted(squares, amount**2, side="right")
    kept = vectors[:, first:]
    return product(product(matrix, kept) * (1 - amount / np.sqrt(squares[first:])), kept.T)


def _shrink_entries(matrix: Singles, amount: float) -> Singles:
    shrunk: Singles = matrix - matrix.clip(-amount, amount)
    np.fill_diagonal(shrunk, 0)
    return shrunk


def _shrink_columns(matrix: Singles, amount: float) -> Singles:
    lengths = np.sqrt(np.einsum("ij,ij->j", matrix, matrix))
    return np.asarray(matrix * (1 - amount / np.maximum(lengths, amount)))


def _weights_by_closeness(consensus: Singles, kernels: Singles) -> Floats:
    gaps = ((consensus - one).ravel() for one in kernels)
    distances = np.sqrt([blas.sdot(gap, gap) for gap in gaps])
    closeness = 1 / np.maximum(distances, _LEAST_DISTANCE)
    return np.asarray(closeness / closeness.sum())


def solve(kernels: Singles, sparsity: float, noise: float, consensus: float) -> Representation:
    """ADMM, until the three constraints hold to 0.01 in every entry."""
    weights = EQUAL_WEIGHTS
    K = mean = mix(weights, kernels)
    identity = np.eye(len(K), dtype=np.float32)
    J, A, E, Y1, Y2, Y3 = np.zeros((6, *K.shape), dtype=np.float32)
    penalty, residuals = _FIRST_PENALTY, list[list[float]]()
    for _ in range(_MAX_ITERATIONS):
        # Solving for B = I - S spares the right-hand side KᵀK, whose large entries would cancel.
        right = product(K.T, E - Y1) + 2 * identity - J - A + Y2 + Y3
        B = np.ascontiguousarray(ridge_solve(K, 2.0, right))
        S = identity - B
        if residuals:  # The first S has no singular value above 1, so J stays 0.
            J = _shrink_singular_values(S + Y2, 1 / penalty)
        A = _shrink_entries(S + Y3, sparsity / penalty)
        E = _shrink_columns(product(K, B) + Y1, noise / penalty)
        pull = 2 * consensus / penalty
        K = ridge_solve(B.T, pull, (pull * mean + product(E - Y1, B.T)).T).T
        weights = _weights_by_closeness(K, kernels)
        mean = mix(weights, kernels)
        gaps = product(K, B) - E, S - J, S - A
        residuals.append([float(max(gap.max(), -gap.min())) for gap in gaps])
        if max(residuals[-1]) < _TOLERANCE:
            break
        for multiplier, gap in zip((Y1, Y2, Y3), gaps, strict=True):
            multiplier += gap
            multiplier /= _GROWTH
        penalty *= _GROWTH
    lengths = np.linalg.norm(E, axis=0).astype(np.float64)
    return Representation(S, lengths, weights, np.array(residuals))


def first_step(inverse: Singles) -> Representation:
    """The first iterate, S = (K² + 2I)⁻¹K², from that inverse. It learns no weights or noise."""
    coefficients = -2 * inverse
    coefficients[np.diag_indices_from(coefficients)] += 1
    return Representation(
        coefficients, np.zeros(len(inverse)), EQUAL_WEIGHTS.copy(), np.empty((0, 3))
    )
