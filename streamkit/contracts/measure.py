"""A measure of a clustering, and the window of rows on which it is taken."""

import abc
import math
from typing import Any, ClassVar

import numpy as np

from streamkit.arrays import Floats, Ints
from streamkit.contracts.clustering import Clustering
from streamkit.errors import InputError
from streamkit.state.parameters import Configurable

MAX_WINDOW = 1_000_000


class Window:
    """Consecutive rows, oldest first, with their true labels (-1 for noise) and weights."""

    def __init__(self, points: Any, labels: Any = None, weights: Any = None) -> None:
        if len(points) > MAX_WINDOW:
            raise InputError(f"a window holds at most {MAX_WINDOW:,} rows; got {len(points):,}")
        self.points: Floats = np.require(points, np.float64, ("C", "W"))
        if self.points.ndim != 2 or not np.isfinite(self.points).all():
            raise InputError("points must be a matrix of finite numbers")
        self.labels: Ints | None = None if labels is None else _label_codes(labels)
        self.weights: Floats = (
            np.ones(len(self)) if weights is None else np.array(weights, dtype=np.float64)
        )
        for name, values in (("labels", self.labels), ("weights", self.weights)):
            if values is not None and values.shape != (len(self),):
                raise InputError(f"{name} must have {len(self)} values; got {values.shape}")
        self._assigned: tuple[Clustering, Ints] | None = None

    def __len__(self) -> int:
        return len(self.points)

    @property
    def truth(self) -> Ints:
        """The labels, for a measure that cannot do without them."""
        if self.labels is None:
            raise InputError("this measure needs labels, and the rows have none")
        return self.labels

    def assigned(self, clustering: Clustering, known: Ints | None = None) -> Ints:
        """`clustering.assign(points)`, computed once for all measures, unless it is `known`."""
        if known is not None:
            self._assigned = clustering, known
        if self._assigned is None or self._assigned[0] is not clustering:
            self._assigned = clustering, np.asarray(clustering.assign(self.points), dtype=np.int64)
        return self._assigned[1]


def _label_codes(labels: Any) -> Ints:
    if np.asarray(labels).dtype.kind in "biu":
        return np.array(labels, dtype=np.int64)
    codes: dict[Any, int] = {-1: -1}
    return np.array([codes.setdefault(label, len(codes) - 1) for label in labels], dtype=np.int64)


class Measure(Configurable, abc.ABC):
    """A score of a clustering on a window. Write `__call__`, and state range and direction."""

    range: ClassVar[tuple[float, float]] = (-math.inf, math.inf)
    bigger_is_better: ClassVar[bool] = True
    needs_labels: ClassVar[bool] = False
    skips_unassigned: ClassVar[bool] = False
    """True if leaving rows out of every cluster can improve the score."""

    @abc.abstractmethod
    def __call__(self, window: Window, clustering: Clustering) -> float:
        """The score, or NaN where it is undefined."""

    def flaw(self, window: Window) -> str | None:
        """Why a poor clustering could score well on this window, if it could. Optional."""
        return None
