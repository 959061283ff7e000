"""DenStream's radius and link, read from the neighbourhoods of a few recent rows."""

import math
import statistics

import numpy as np

from streamkit import Floats
from streamkit_plugins.denstream.neighbours import neighbours

_PROBES, _NEIGHBOURS = 80, 9
_LEAST_VARIED_SHARE = 0.25
_COVERED_SHARE = 0.85
# A neighbourhood is noise if it is this many times as wide as the median one, and has this share
# of the width that it would have if all rows were scattered evenly.
_WIDE, _SCATTERED = 2.4, 0.4
# A band is a plane from close by, but its micro-clusters form a line. Neighbours among one
# row in this many show that.
_WIDER_VIEW = 5
_LINK_MARGIN, _SHORTEST_LINK = 1.55, 1.65


def fitting_link(dimension: float) -> float:
    """Cubes that touch are sqrt(12 / dimension) radii apart. Micro-clusters are less regular."""
    return max(_LINK_MARGIN * math.sqrt(12 / dimension), _SHORTEST_LINK)


def _dimension(gaps: Floats) -> float:
    """In d dimensions, half as many neighbours lie within 2 ** (-1 / d) of the distance."""
    shrinkage = statistics.median((gaps[:, gaps.shape[1] // 2] / gaps[:, -1]).tolist())
    return -2 / math.log2(min(max(shrinkage, 0.25), 0.99))


def _fitting_radius(radii: Floats, if_scattered: float, dimension: float) -> float:
    radii = np.sort(radii)
    not_noise = radii[radii <= max(_WIDE * radii[len(radii) // 2], _SCATTERED * if_scattered)]
    # Along a line, one chance gap breaks a chain, so micro-clusters must hold more rows there.
    return float(not_noise[int(_COVERED_SHARE * len(not_noise))] * (1.03 + dimension**-3))


def fitting_scale(rows: Floats) -> tuple[float, float] | None:
    """A radius that gives most rows a micro-cluster, and the link that chains these together.

    There is none if nearly all rows are repeats.
    """
    size = min(max(3, len(rows) // 6), _NEIGHBOURS)
    if len(rows) < size:
        return None
    rows = np.random.default_rng(0).permutation(rows)
    probes = rows[:_PROBES]
    nearest, gaps = neighbours(probes, rows, size)
    varied = gaps[:, -1] > 0
    if varied.mean() < _LEAST_VARIED_SHARE:
        return None
    dimension = _dimension(gaps[varied])
    radii = np.sqrt(rows[nearest[varied]].var(axis=1, ddof=1).sum(axis=1))
    extent = statistics.median(np.linalg.norm(np.diff(probes, axis=0), axis=1).tolist())
    radius = _fitting_radius(radii, extent * (size / len(rows)) ** (1 / dimension), dimension)
    wider_gaps = neighbours(probes[varied], rows[: max(len(rows) // _WIDER_VIEW, _PROBES)], size)[1]
    return radius, fitting_link(min(dimension, _dimension(wider_gaps)))
