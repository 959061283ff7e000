"""Rows that would mislead the method: the very far, and the scattered."""

import numpy as np

from streamkit import Bools, Floats
from streamkit_plugins.jlsmkc.matrices import row_products

# A row is very far beyond this many times the radius that holds this share of the rows.
_FAR, _BULK = 10.0, 0.95
# A row is lonely if its fifth neighbour is this many times as far as usual; at most this share is.
_COMPANY, _LONELY, _MOST_LONELY = 5, 3.0, 0.12
_ROUNDING = 1e-12


def squared_norms(rows: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", rows, rows))


def ordinary(points: Floats) -> Bools:
    """False for the rare rows that are so far out that they alone would set the kernels' width."""
    squares = squared_norms(points - np.median(points[:: len(points) // 32 + 1], axis=0))
    bulk = np.quantile(squares, _BULK, method="lower")
    return np.asarray(squares <= _FAR**2 * bulk if bulk else squares >= 0)


def in_company(points: Floats) -> Bools:
    """False for the loneliest rows, if they are far lonelier than most: scattered noise."""
    if len(points) * _MOST_LONELY < _COMPANY:
        return np.ones(len(points), dtype=np.bool_)
    products = row_products(points - points[0])
    norms = products.diagonal()
    gaps = np.partition(norms - 2 * products, _COMPANY)[:, _COMPANY] + norms
    typical, high = np.quantile(gaps, [0.5, 1 - _MOST_LONELY])
    if typical <= _ROUNDING * norms.max():
        return np.ones(len(points), dtype=np.bool_)
    return np.asarray(gaps <= max(_LONELY**2 * typical, high))
