"""The two axes on which rows of any number of features are drawn."""

from collections.abc import Hashable, Sequence

import numpy as np

from streamkit.arrays import Floats
from streamkit.plots.snapshots import Snapshot
from streamkit.rows.columns import Columns

_SAMPLE_ROWS = 2_000


def _bulk(points: Floats) -> tuple[Floats, Floats]:
    """The range of each column, without values so remote that they would shrink all else away."""
    low, high = np.nanpercentile(points, [1, 99], axis=0)
    reach = 3 * np.max(high - low) or np.inf
    least, most = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
    return np.where(least < low - reach, low, least), np.where(most > high + reach, high, most)


class Plane:
    """The features themselves if there are one or two, and else the two principal components.

    One plane serves all snapshots, so what moves in an animation is the data. The projection
    keeps angles, so a sphere becomes a circle of the same radius.
    """

    def __init__(self, snapshots: Sequence[Snapshot]) -> None:
        self._columns = Columns(name for each in snapshots for name in each.features)
        rows = [self._columns.arrange(each.points, each.features) for each in snapshots]
        sample = np.concatenate(
            [part[:: len(part) * len(rows) // _SAMPLE_ROWS + 1] for part in rows]
        )
        sample[:, np.isnan(sample).all(axis=0)] = 0.0
        self._middle: Floats = np.nanmedian(sample, axis=0)
        self.is_line = self._columns.width == 1
        if self._columns.width <= 2:
            self._basis, self._origin = np.eye(self._columns.width, 2), 0 * self._middle
            self.labels = [*map(str, self._columns.names), "latest rows, in order"][:2]
        else:
            self._fit_components(np.nan_to_num(sample - self._middle))
        self.low, self.high = _bulk(
            np.concatenate([self.project(each.points, each.features) for each in snapshots])
        )

    def _fit_components(self, sample: Floats) -> None:
        sample = sample.clip(*_bulk(sample))
        _, spread, directions = np.linalg.svd(sample - sample.mean(axis=0), full_matrices=False)
        self._basis, self._origin = np.zeros((sample.shape[1], 2)), self._middle
        self._basis[:, : len(directions[:2])] = directions[:2].T
        shares = np.r_[spread**2, 0.0] / (np.sum(spread**2) or 1.0)
        self.labels = [
            f"component {n + 1} of {sample.shape[1]} ({shares[n]:.0%} of variance)" for n in (0, 1)
        ]

    def project(self, points: Floats, features: Sequence[Hashable]) -> Floats:
        """Two coordinates for each point. A feature that the points lack is at its median."""
        if not len(points):
            return np.empty((0, 2))
        rows = self._columns.arrange(points, features)
        xy: Floats = (np.where(np.isnan(rows), self._middle, rows) - self._origin) @ self._basis
        return xy
