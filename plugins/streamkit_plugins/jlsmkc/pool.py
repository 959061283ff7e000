"""The twelve kernels of Du et al., "Robust Multiple Kernel K-means using L21-norm" (2015)."""

import math
from typing import Annotated, NamedTuple

import numpy as np

from streamkit import Floats, Range, Shape, inner_kernel, kernel
from streamkit_plugins.jlsmkc.matrices import Singles, product, row_products
from streamkit_plugins.jlsmkc.screening import inliers, squared_norms

WIDTHS = (0.01, 0.05, 0.1, 1, 10, 50, 100)
KERNELS = (
    *(f"gaussian t={width}" for width in WIDTHS),
    "linear",
    *(f"polynomial a={a} b={b}" for a in (0, 1) for b in (2, 4)),
)
EQUAL_WEIGHTS = np.full(len(KERNELS), 1 / len(KERNELS))

_RATES = np.array([-0.5 / width**2 for width in WIDTHS], dtype=np.float32)
_LEAST_EXPONENT = -30.0  # Products of smaller values are denormal, and slow.
_FARTHEST = 1e30
_BLOCK_CELLS = 25_000  # The twelve kernels of a block stay in the processor's cache.
_TINY = 1e-300


class KernelPool(NamedTuple):
    """Normalised kernels between any rows and a fixed set of points.

    The points are kept around their `center`, so that distances stay exact far from the origin.
    `terms` holds what `_terms` gives for them. `unit` is the 1 of the polynomial kernels.
    """

    center: Annotated[Floats, Shape("features")]
    points: Annotated[Floats, Shape("n_points", "features")]
    terms: Annotated[Floats, Shape(4, "n_points")]
    squared_diameter: Annotated[float, Range(above=0)]
    unit: float

    @classmethod
    def around(cls, points: Floats, unit: float | None) -> tuple[KernelPool, Floats]:
        """The pool, and the products of its centred points. No unit means one that suits them."""
        usual = inliers(points)
        center = points.mean(axis=0, where=usual[:, np.newaxis])
        if unit is None:
            unit = math.sqrt(squared_norms(points)[usual].mean())
        centered = points - center
        products = row_products(centered)
        norms = products.diagonal()
        farthest = (norms - 2 * products).max(axis=1, where=usual, initial=-np.inf) + norms
        squared_diameter = max(float(farthest[usual].max()), _TINY)
        return cls(center, centered, _terms(points, center, unit), squared_diameter, unit), products

    def kernels(self, rows: Floats, products: Floats) -> Singles:
        """An array of kernels by rows by points, given the products of the centred ones."""
        values = np.empty((len(KERNELS), *products.shape), dtype=np.float32)
        terms = _terms(rows, self.center, self.unit)
        _fill(products, terms, self.terms, self.squared_diameter, self.unit, values)
        np.exp(values[: len(WIDTHS)], out=values[: len(WIDTHS)])
        return values

    def mixed(self, rows: Floats, weights: Floats, products: Floats | None = None) -> Singles:
        """The weighted sum of the kernels, rows by points."""
        if products is None:
            products = product(rows - self.center, self.points.T)
        mixed = np.empty(products.shape, dtype=np.float32)
        size = max(_BLOCK_CELLS // len(self.points), 1)
        for start in range(0, len(rows), size):
            block = slice(start, start + size)
            mixed[block] = mix(weights, self.kernels(rows[block], products[block]))
        return mixed


def mix(weights: Floats, kernels: Singles) -> Singles:
    """The weighted sum of the kernels."""
    mixed = product(weights.astype(np.float32)[np.newaxis], kernels.reshape(len(kernels), -1))
    return mixed.reshape(kernels.shape[1:])


@kernel
def _terms(rows: Floats, center: Floats, unit: float) -> Floats:
    """Four lines, which turn the product of two centred rows into their kernels.

    The centred row's squared length; its share in a product of the rows as they came; and 1 over
    the row's length, without and with the unit.
    """
    terms = np.empty((4, len(rows)))
    for row in range(len(rows)):
        centered = share = length = 0.0
        for j in range(len(center)):
            centered += (rows[row, j] - center[j]) ** 2
            share += (rows[row, j] - center[j] / 2) * center[j]
            length += rows[row, j] ** 2
        terms[0, row], terms[1, row] = centered, share
        terms[2, row] = 1 / math.sqrt(length) if length else 0.0
        terms[3, row] = 1 / math.sqrt(max(length + unit * unit, _TINY))
    return terms


@inner_kernel
def _square(values: Singles, out: Singles) -> None:
    for i in range(len(values)):
        out[i] = values[i] * values[i]


@kernel
def _fill(
    products: Floats, own: Floats, theirs: Floats, diameter: float, unit: float, out: Singles
) -> None:
    """The exponents of the Gaussian kernels, and the values of the others."""
    first, n_points = len(WIDTHS), products.shape[1]
    distances, least = np.empty(n_points, dtype=np.float32), np.float32(_LEAST_EXPONENT)
    for row in range(len(products)):
        norm, share, plain, affine = own[0, row], own[1, row], own[2, row], own[3, row]
        dots, cosines, shifted = products[row], out[first, row], out[first + 3, row]
        for i in range(n_points):
            distance = (norm + theirs[0, i] - 2 * dots[i]) / diameter
            distances[i] = min(max(distance, 0.0), _FARTHEST)
        for i in range(n_points):
            dot = dots[i] + share + theirs[1, i]
            cosines[i] = min(max(dot * plain * theirs[2, i], -1.0), 1.0)
            shifted[i] = min(max((dot + unit * unit) * affine * theirs[3, i], -1.0), 1.0)
        for width in range(first):
            rate, exponents = _RATES[width], out[width, row]
            for i in range(n_points):
                exponents[i] = max(rate * distances[i], least)
        _square(cosines, out[first + 1, row])
        _square(shifted, shifted)
        _square(out[first + 1, row], out[first + 2, row])
        _square(shifted, out[first + 4, row])
