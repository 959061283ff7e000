"""A change of a model's coordinates: features added, reordered or rescaled."""

import dataclasses

import numpy as np

from streamkit.arrays import Floats, Ints


@dataclasses.dataclass(frozen=True)
class FeatureMap:
    """New feature j is old feature `source[j]` times `factor[j]`, plus `offset[j]`.

    A feature that the model has not seen has factor 0, its typical value as offset, and its
    variance so far in `added_variance`, which is 0 for the others.
    """

    source: Ints
    factor: Floats
    offset: Floats
    added_variance: Floats

    def points(self, points: Floats) -> Floats:
        """Points or centres, features on the last axis, in the new coordinates."""
        moved = points.take(self.source, axis=-1) * self.factor
        return np.ascontiguousarray(np.add(moved, self.offset, out=moved))

    def variances(self, variances: Floats) -> Floats:
        """Per-feature variances, features on the last axis, in the new coordinates."""
        mapped = variances[..., self.source] * self.factor**2 + self.added_variance
        return np.ascontiguousarray(mapped)

    @property
    def stretch(self) -> float:
        """What a distance is multiplied by, on average over directions."""
        return float(np.sqrt(np.mean(self.factor[self.factor != 0] ** 2)))
