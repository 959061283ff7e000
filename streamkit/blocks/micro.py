"""Micro-clusters: the weight, centre and spread of groups of close rows."""

from typing import Annotated, NamedTuple

import numpy as np

from streamkit.arrays import Floats
from streamkit.blocks.blur import GROUP, blurred, secret_generator
from streamkit.compiled import inner_kernel
from streamkit.state.feature_map import FeatureMap
from streamkit.state.form import Shape
from streamkit.state.parameters import Range


class MicroClusters(NamedTuple):
    """A fixed number of slots; one with weight 0 is free.

    `variances` holds the mean squared distance from the centre. Unlike raw sums of squares, it
    stays exact far from the origin, and fading multiplies only the weights.
    """

    centers: Annotated[Floats, Shape("slots", "features"), Range()]
    weights: Annotated[Floats, Shape("slots"), Range(0)]
    variances: Annotated[Floats, Shape("slots")]

    @classmethod
    def empty(cls, n_slots: int, n_features: int) -> MicroClusters:
        return cls(np.zeros((n_slots, n_features)), np.zeros(n_slots), np.zeros(n_slots))

    def remapped(self, mapping: FeatureMap) -> MicroClusters:
        """The same micro-clusters in new coordinates, taken to be round."""
        variances = self.variances * mapping.stretch**2
        return MicroClusters(mapping.points(self.centers), self.weights, variances)

    def forget_rows(self) -> None:
        """Move each centre that is a single row: by the usual radius, or among its like."""
        centers, is_used = self.centers, self.weights > 0
        is_row = is_used & (self.variances <= 0) & (self.weights < GROUP)
        is_stale = ~is_used & centers.any(axis=1)
        if len(variances := self.variances[is_used & (self.variances > 0)]):
            ranges = np.ptp(centers[is_used], axis=0)
            spread = np.sqrt(np.median(variances)) * ranges / (np.linalg.norm(ranges) or 1.0)
            centers[is_row] = secret_generator(centers).normal(centers[is_row], spread)
        else:
            centers[is_row] = blurred(centers[is_used])[is_row[is_used]]
        centers[is_stale] = centers[is_used].mean(axis=0) if is_used.any() else 0.0


@inner_kernel
def pooled_variance(
    weight: float, variance: float, other_weight: float, other_variance: float, gap: float
) -> float:
    """The variance of two groups together, whose centres are a squared distance `gap` apart."""
    share = other_weight / (weight + other_weight)
    return (1 - share) * (variance + share * gap) + share * other_variance


@inner_kernel
def absorb(
    micro: MicroClusters, slot: int, points: Floats, row: int, weight: float, variance: float
) -> None:
    """Add a group centred on `points[row]` to a slot. A single row has variance 0."""
    centers, held = micro.centers, micro.weights[slot]
    share, gap = weight / (held + weight), 0.0
    if held > 0:
        for j in range(points.shape[1]):
            step = points[row, j] - centers[slot, j]
            gap += step * step
            centers[slot, j] += share * step
    else:
        for j in range(points.shape[1]):
            centers[slot, j] = points[row, j]
    micro.variances[slot] = pooled_variance(held, micro.variances[slot], weight, variance, gap)
    micro.weights[slot] = held + weight
