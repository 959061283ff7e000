"""The policy for unknown values: each is filled in from the most similar rows learned."""

from collections.abc import Callable
from typing import Annotated, Any

import numpy as np

from streamkit.arrays import Floats
from streamkit.blocks.blur import blurred
from streamkit.blocks.reservoir import Reservoir
from streamkit.compiled import inner_kernel, kernel
from streamkit.rows.values import count_unknown
from streamkit.state.form import Shape
from streamkit.state.state import State

KEPT_ROWS = 128


@kernel
def _fill(rows: Floats, donors_by_feature: Floats, spread: Floats) -> None:
    n_features, n_donors = donors_by_feature.shape
    distance = np.empty(n_donors)
    for i, n_unknown in enumerate(count_unknown(rows)):
        if not n_unknown:
            continue
        for donor in range(n_donors):
            distance[donor] = 0.0
        for j in range(n_features):
            value, scale = rows[i, j], 1.0 / spread[j]
            if not np.isnan(value):
                for donor in range(n_donors):
                    gap = abs(donors_by_feature[j, donor] - value) * scale
                    distance[donor] += 1.0 if np.isnan(gap) else gap
        for j in range(n_features):
            if np.isnan(rows[i, j]):
                rows[i, j] = _median_of_three_nearest(donors_by_feature[j], distance)


@inner_kernel
def _median_of_three_nearest(values: Floats, distance: Floats) -> float:
    first = second = third = (np.inf, np.nan)
    for donor in range(len(values)):
        if distance[donor] <= third[0] and not np.isnan(values[donor]):
            third = (distance[donor], values[donor])
            if third[0] <= second[0]:
                second, third = third, second
            if second[0] <= first[0]:
                first, second = second, first
    if np.isnan(third[1]):
        return first[1]
    return max(min(first[1], second[1]), min(max(first[1], second[1]), third[1]))


class Filler:
    """Replaces each NaN by the median of the three nearest donors that know the value.

    Distances use the features that the row has, each in units of its spread among the donors.
    """

    def __init__(self, donors: Floats) -> None:
        self._by_feature = np.ascontiguousarray(donors.T)
        ordered, tail = np.sort(self._by_feature), len(donors) // 10
        spread = ordered[:, -1 - tail] - ordered[:, tail]
        spread = np.where(spread > 0, spread, np.fmax.reduce(ordered, axis=1) - ordered[:, 0])
        self._spread = np.where(spread > 0, spread, np.inf)

    def filled(self, rows: Floats) -> Floats:
        result = rows.copy()
        _fill(result, self._by_feature, self._spread)
        return result


class Donors(State):
    """The latest rows learned, and a sample of as many again from the whole stream."""

    state_version = 2
    _filler: Filler | None = None

    class Form:
        latest: Annotated[Floats, Shape("n_latest", "features")]
        sample: Reservoir

    def __init__(self, n_features: int) -> None:
        self.latest: Floats = np.empty((0, n_features))
        self.sample = Reservoir(KEPT_ROWS, n_features, horizon=None, seed=0)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_filler"}

    @property
    def rows(self) -> Floats:
        """Each row once, so that a single odd one cannot carry a vote of three."""
        is_earlier = self.sample.arrivals < self.sample.n_seen - len(self.latest)
        return np.concatenate([self.sample.rows[is_earlier], self.latest])

    def filled(self, rows: Floats) -> Floats:
        """The rows with no NaN. While there are no donors, the rows themselves serve."""
        if not len(self.latest):
            return Filler(rows).filled(rows)
        self._filler = self._filler or Filler(self.rows)
        return self._filler.filled(rows)

    def add(self, rows: Floats, weights: Floats) -> None:
        self._filler = None
        n_dropped = max(len(self.latest) + len(rows) - KEPT_ROWS, 0)
        self.latest = np.concatenate([self.latest[n_dropped:], rows[-KEPT_ROWS:]])
        self.sample.add(rows, weights)

    def transform(self, change: Callable[[Floats], Floats]) -> None:
        self.latest, self._filler = change(self.latest), None
        self.sample.transform(change)

    def forget_rows(self) -> None:
        self.transform(blurred)

    def merge(self, other: Donors) -> None:
        self.latest, self._filler = np.concatenate([self.latest[::2], other.latest[::2]]), None
        self.sample.merge(other.sample)
