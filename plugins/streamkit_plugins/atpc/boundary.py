"""Where a group of rows ends: at the first distance that has a nearly empty shell behind it.

The shell reaches to twice the distance. Only ratios of distances and of counts enter, so the test
needs no scale and no model of the cluster's shape.
"""

import math
from typing import NamedTuple

import numpy as np

from streamkit import Floats, Ints, inner_kernel, kernel
from streamkit.blocks.nearest import covering_center, squared_distance
from streamkit_plugins.atpc.clusters import Clusters
from streamkit_plugins.atpc.survey import Survey, rows_within, span_of

# Log-likelihood ratios against evenly spread rows: to found a cluster, and to keep one.
FOUNDING = 10.0
_LASTING = 3.0

_RADIUS_STEP = 0.5
# In RMS radii. Rows beyond are another cluster's beginning, not this one's tail.
_WIDEST = 5.0
# A tail reaches this many radii. With more, a crowd of clusters would leave no noise in view.
_TAIL = 1.6
ROUNDING = 1e-14
"""The least radius, as a share of the centre, that is sure to hold a row and its repeats."""

_FEWEST_ROWS = 5
_STEPS_PER_DOUBLING = 8
# Nearly all that floats allow, so that beside one huge value the other rows do not look alike.
_MAX_STEPS = 4_000
# A float's bits, shifted by this much, count four steps for each doubling of a squared distance.
_STEP_BITS = 50
_ONE = 1023 << 2


class Boundary(NamedTuple):
    """A distance, the rows within it and in the shell behind it, and the evidence for a group."""

    distance: float
    inside: int
    shell: int
    evidence: float


@inner_kernel
def _evidence(inside: int, shell: int, n_features: int) -> float:
    # Rows often fill fewer dimensions than they have features, so at most three are counted.
    expected, total = 0.5 ** min(n_features, 3), inside + shell
    evidence = inside * math.log(inside / (total * expected))
    return evidence + (shell * math.log(shell / (total * (1 - expected))) if shell else 0.0)


@kernel
def _cumulative_counts(distances: Floats) -> tuple[Ints, float]:
    """How many squared distances lie below each step, and the unit of the steps. Step 0 is 0."""
    unit, largest = np.inf, 0.0
    for distance in distances:
        unit, largest = min(unit, distance if distance else np.inf), max(largest, distance)
    unit = max(unit, largest * 0.5 ** (_MAX_STEPS // 4 - 1)) if largest else 1.0
    ratios = np.empty(len(distances) + 1)
    for i in range(len(distances)):
        ratios[i] = distances[i] / unit
    ratios[-1] = max(largest / unit, 1.0)
    bits = ratios.view(np.int64)
    counts = np.zeros((bits[-1] >> _STEP_BITS) - _ONE + 2 + _STEPS_PER_DOUBLING, dtype=np.int64)
    for i in range(len(distances)):
        counts[max((bits[i] >> _STEP_BITS) - _ONE + 1, 0)] += 1
    for step in range(1, len(counts)):
        counts[step] += counts[step - 1]
    return counts, unit


@kernel
def find_boundary(
    center: Floats, own: Floats, others: Floats, fewest: int, farthest: float, needed: float
) -> Boundary:
    """The first boundary around `center[0]` with `fewest` rows inside and enough evidence."""
    distances = np.empty(len(own) + len(others))
    for i in range(len(own)):
        distances[i] = squared_distance(own, i, center, 0)
    for i in range(len(others)):
        distances[len(own) + i] = squared_distance(others, i, center, 0)
    counts, unit = _cumulative_counts(distances)
    best = Boundary(0.0, 0, 0, 0.0)
    for step in range(len(counts) - _STEPS_PER_DOUBLING):
        inside, shell = counts[step], counts[step + _STEPS_PER_DOUBLING] - counts[step]
        if best.inside and shell > best.shell + 2 * math.sqrt(best.shell) + 1:
            break
        # Repeats of one row are a group only where they are most of the rows.
        if inside < fewest or 2 * shell > inside or (not step and 2 * inside <= len(distances)):
            continue
        if not best.inside or shell < best.shell:
            distance = math.sqrt(unit * 2.0 ** (step // 4) * (1 + step % 4 / 4)) if step else 0.0
            if distance > farthest:
                break
            evidence = _evidence(inside, shell, center.shape[1])
            if evidence >= needed:
                best = Boundary(distance, inside, shell, evidence)
        # A cluster's tail thins out across the shell, and noise does not.
        inner_half = counts[step + _STEPS_PER_DOUBLING // 2] - inside
        if best.inside and 2 * inner_half + math.sqrt(shell) / 2 <= shell <= inside / 5:
            break
    return best


@inner_kernel
def radius_for(boundary: Boundary) -> float:
    """The boundary, moved out until it would take in about one more row of the shell."""
    return boundary.distance * math.sqrt(1 + 2 / (1 + boundary.shell))


@kernel
def _without_tails(rows: Floats, tail_of: Ints, cluster: int) -> Floats:
    """The rows that are not within reach of a nearer cluster."""
    others, count = np.empty(rows.shape), 0
    for row in range(len(rows)):
        if tail_of[row] == cluster or tail_of[row] < 0:
            for j in range(rows.shape[1]):
                others[count, j] = rows[row, j]
            count += 1
    return others[:count]


@kernel
def fit_radii(kept: Survey, clusters: Clusters, position: int, resolution: float) -> None:
    """Move each radius towards what the rows show. A cluster that they do not show is not seen."""
    n_clusters, radii = len(clusters.ids), clusters.radii
    # Neighbours would take each other's tails for noise, and so never claim their own.
    reach = np.empty(n_clusters)
    for cluster in range(n_clusters):
        reach[cluster] = _TAIL * radii[cluster]
    all_unclaimed = kept.rows[kept.starts[-2] :]
    tail_of = np.empty(len(all_unclaimed), dtype=np.int64)
    for row in range(len(tail_of)):
        tail_of[row] = covering_center(all_unclaimed, row, clusters.centers, reach)
    for cluster in range(n_clusters):
        span = span_of(kept, cluster)
        own = rows_within(kept, cluster, span)
        unclaimed = _without_tails(rows_within(kept, n_clusters, span), tail_of, cluster)
        center, radius = clusters.centers[cluster : cluster + 1], radii[cluster]
        boundary = find_boundary(center, own, unclaimed, len(own) // 2 + 1, 3 * radius, _LASTING)
        if boundary.inside and len(own):
            clusters.last_seen[cluster] = position
            radius += _RADIUS_STEP * (radius_for(boundary) - radius)
        radius = min(radius, _WIDEST * math.sqrt(clusters.variances[cluster]))
        radii[cluster] = max(radius, resolution)
        for coordinate in center[0]:
            radii[cluster] = max(radii[cluster], ROUNDING * abs(coordinate))


@kernel
def isolate(rows: Floats, start: Floats, most: int) -> tuple[Floats, Boundary]:
    """The centre and boundary of the group of rows around `start[0]`, if they form one.

    The search ends with no group if a first look takes in over `most` rows.
    """
    center, fewest = start.copy(), _FEWEST_ROWS
    # Seen from its rim a group is blurred, so the first look may be less sure.
    for needed in (FOUNDING / 2, FOUNDING):
        boundary = find_boundary(center, rows, rows[:0], fewest, np.inf, needed)
        if not boundary.inside or needed == FOUNDING:
            break
        if boundary.inside > most:
            return center, Boundary(0.0, 0, 0, 0.0)
        shift, count = np.zeros(rows.shape[1]), 0
        for i in range(len(rows)):
            if squared_distance(rows, i, center, 0) <= boundary.distance**2:
                count += 1
                for j in range(len(shift)):
                    shift[j] += rows[i, j] - center[0, j]
        for j in range(len(shift)):
            center[0, j] += shift[j] / max(count, 1)
        fewest = max(fewest, count // 2)
    return center, boundary
