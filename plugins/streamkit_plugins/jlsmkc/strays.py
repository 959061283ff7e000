"""Rows that would mislead the method: the very far, and the scattered."""

import numpy as np

from streamkit import Bools, Floats
from streamkit.blocks.remote import remote
from streamkit_plugins.jlsmkc.matrices import row_products

_REMOTE_SHARE = 0.05
# A row is isolated if its fifth neighbour is this many times as far as usual; up to this share.
_NEIGHBOR, _ISOLATED, _MOST_ISOLATED = 5, 3.0, 0.12
_ROUNDING = 1e-12


def squared_norms(rows: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", rows, rows))


def inliers(points: Floats) -> Bools:
    """False for the rare rows that are so far out that they alone would set the kernels' width."""
    return ~remote(points, np.ones(len(points)), _REMOTE_SHARE)


def have_neighbors(points: Floats) -> Bools:
    """False for scattered noise: rows that are far more isolated than most."""
    if len(points) * _MOST_ISOLATED < _NEIGHBOR:
        return np.ones(len(points), dtype=np.bool_)
    products = row_products(points - points[0])
    norms = products.diagonal()
    gaps = np.partition(norms - 2 * products, _NEIGHBOR)[:, _NEIGHBOR] + norms
    typical, high = np.quantile(gaps, [0.5, 1 - _MOST_ISOLATED])
    if typical <= _ROUNDING * norms.max():
        return np.ones(len(points), dtype=np.bool_)
    return np.asarray(gaps <= max(_ISOLATED**2 * typical, high))
