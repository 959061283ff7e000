"""Which rows would mislead the method, and whether the latest ones differ from the rest."""

import numpy as np

from streamkit import Bools, Floats, Ints
from streamkit.blocks.remote import remote
from streamkit_plugins.jlsmkc.matrices import row_products

_REMOTE_SHARE = 0.05
# A row is isolated if its fifth neighbour is this many times as far as usual; up to this share.
_NEIGHBOR, _ISOLATED, _MOST_ISOLATED = 5, 3.0, 0.12
_ROUNDING = 1e-12
# In binomial standard deviations, which are too small here, as many neighbours are mutual.
_SIGNIFICANCE = 3.0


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


def has_changed(points: Floats, arrivals: Ints) -> bool:
    """Schilling's (1986) two-sample test: are a row's neighbours mostly as new or old as it is?"""
    is_new, products = arrivals > np.median(arrivals), row_products(points - points[0])
    gaps = products.diagonal() - 2 * products
    np.fill_diagonal(gaps, np.inf)
    is_alike = is_new[gaps.argpartition(_NEIGHBOR)[:, :_NEIGHBOR]] == is_new[:, np.newaxis]
    return bool((2 * is_alike.mean() - 1) * is_alike.size**0.5 >= _SIGNIFICANCE)
