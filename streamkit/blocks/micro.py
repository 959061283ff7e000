"""Micro-clusters: the weight, centre and spread of groups of close rows."""

from typing import Annotated, NamedTuple

import numpy as np

from streamkit.arrays import Floats
from streamkit.compiled import inner_kernel
from streamkit.contracts.form import Shape
from streamkit.contracts.parameters import Range
from streamkit.rows.feature_map import FeatureMap


class MicroClusters(NamedTuple):
    """A fixed number of slots; one with weight 0 is free.

    `variances` holds the mean squared distance from the centre. Unlike raw sums of squares, it
    stays exact far from the origin, and fading multiplies only the weights.
    """

    centers: Annotated[Floats, Shape("slots", "features"), Range()]
    weights: Annotated[Floats, Shape("slots"), Range(0)]
    variances: Annotated[Floats, Shape("slots")]

    @classmethod
    def empty(cls, n_slots: int, n_features: int) -> "MicroClusters":
        return cls(np.zeros((n_slots, n_features)), np.zeros(n_slots), np.zeros(n_slots))

    def remapped(self, mapping: FeatureMap) -> "MicroClusters":
        """The same micro-clusters in new coordinates, taken to be round."""
        variances = self.variances * mapping.stretch**2
        return MicroClusters(mapping.points(self.centers), self.weights, variances)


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
