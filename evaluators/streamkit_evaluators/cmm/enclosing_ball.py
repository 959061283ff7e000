"""The smallest ball around a set of points, exact in any dimension.

The centre is a weighted mean of a few points on the surface, the support. Each step adds the
farthest point to it, and moves the weights towards those of the ball through the whole support,
dropping any point whose weight reaches zero on the way.
"""

import numpy as np

from streamkit import Floats
from streamkit_evaluators.distances import squared_norms

# Both are squared lengths, for points scaled into the unit ball.
_ON_THE_SURFACE = 1e-11
# A point in the support's own plane gets this height, and so pushes another out.
_LEAST_HEIGHT = 1e-14
_STEPS_PER_FEATURE = 100


def _circumcenter(support: Floats) -> list[float]:
    """The weights, which sum to 1, of the centre that is equally far from all the points."""
    if len(support) == 2:
        return [0.5, 0.5]
    edges = support[1:] - support[0]
    products = edges @ edges.T
    products.flat[:: len(edges) + 1] += _LEAST_HEIGHT
    shares = np.linalg.solve(products, products.diagonal() / 2).tolist()
    return [1 - sum(shares), *shares]


def _settled(points: Floats, weights: dict[int, float]) -> dict[int, float]:
    """Move the weights of these rows to a circumcentre's, dropping each that would go below 0."""
    while min(goal := _circumcenter(points.take(list(weights), axis=0))) < 0:
        moves = list(zip(weights, weights.values(), goal, strict=True))
        share, gone = min((old / (old - new), row) for row, old, new in moves if new < 0)
        weights = {row: old + share * (new - old) for row, old, new in moves if row != gone}
    return dict(zip(weights, goal, strict=True))


def _center(points: Floats) -> Floats:
    norms = squared_norms(points) / 2
    newest = int(norms.argmax())
    weights = {newest: 1.0}
    center: Floats = points[newest]
    for _ in range(_STEPS_PER_FEATURE * points.shape[1]):
        remoteness = norms - points @ center  # Half the squared distance, less a constant.
        farthest = int(remoteness.argmax())
        if farthest in weights or remoteness[farthest] <= remoteness[newest] + _ON_THE_SURFACE / 2:
            break
        weights, newest = _settled(points, weights | {farthest: 0.0}), farthest
        center = np.dot(list(weights.values()), points.take(list(weights), axis=0))
    return center


def enclosing_ball(points: Floats) -> tuple[Floats, float]:
    """The centre and radius of the smallest ball that holds one or more points."""
    offsets = points - points[0]
    scale = np.sqrt(squared_norms(offsets).max()) or 1.0
    center = points[0] + scale * _center(offsets / scale)
    return center, float(np.sqrt(squared_norms(points - center).max()))
