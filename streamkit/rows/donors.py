"""The policy for unknown values: each is filled in from the most similar rows learned."""

from collections.abc import Callable
from typing import Annotated, Any

import numpy as np

from streamkit.arrays import Floats
from streamkit.blocks.blur import blurred
from streamkit.compiled import inner_kernel, kernel
from streamkit.rows.values import count_unknown
from streamkit.state.form import Shape
from streamkit.state.parameters import Count, Range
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
    """The latest rows learned, and as many again spread evenly over the whole stream."""

    _filler: Filler | None = None

    class Form:
        latest: Annotated[Floats, Shape("n_latest", "features")]
        spaced: Annotated[Floats, Shape("n_spaced", "features")]
        spacing: Annotated[int, Range(1)]
        n_seen: Count

    def __init__(self, n_features: int) -> None:
        self.latest: Floats = np.empty((0, n_features))
        self.spaced: Floats = np.empty((0, n_features))
        self.spacing = 1
        self.n_seen = 0

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_filler"}

    @property
    def rows(self) -> Floats:
        """Each row once, so that a single odd one cannot carry a vote of three."""
        in_both = len(range(0, self.n_seen, self.spacing))
        in_both -= len(range(0, self.n_seen - len(self.latest), self.spacing))
        return np.concatenate([self.spaced[: max(len(self.spaced) - in_both, 0)], self.latest])

    def filled(self, rows: Floats) -> Floats:
        """The rows with no NaN. While there are no donors, the rows themselves serve."""
        if not self.n_seen:
            return Filler(rows).filled(rows)
        self._filler = self._filler or Filler(self.rows)
        return self._filler.filled(rows)

    def add(self, rows: Floats) -> None:
        self._filler = None
        if len(rows) >= KEPT_ROWS:
            self.latest = rows[-KEPT_ROWS:].copy()
        else:
            self.latest = np.concatenate([self.latest, rows])[-KEPT_ROWS:]
        start, self.n_seen = self.n_seen, self.n_seen + len(rows)
        while self.n_seen > self.spacing * KEPT_ROWS:
            self.spacing *= 2
            self.spaced = self.spaced[::2]
        if len(chosen := rows[-start % self.spacing :: self.spacing]):
            self.spaced = np.concatenate([self.spaced, chosen])

    def transform(self, change: Callable[[Floats], Floats]) -> None:
        self.latest, self.spaced, self._filler = change(self.latest), change(self.spaced), None

    def forget_rows(self) -> None:
        self.transform(blurred)

    def merge(self, other: Donors) -> None:
        self._filler = None
        self.latest = np.concatenate([self.latest[::2], other.latest[::2]])
        self.spaced = np.concatenate([self.spaced[::2], other.spaced[::2]])
