"""The rules by which a clusterer is scored."""

import dataclasses
import functools
import math
from collections.abc import Callable, Mapping
from typing import Any, Literal

import numpy as np

from streamkit.arrays import Floats
from streamkit.contracts.clustering import Clustering
from streamkit.contracts.measure import Window
from streamkit.errors import InputError
from streamkit.evaluation.adapters.learners import View
from streamkit.registry import make_measure
from streamkit.rows.chunk import Chunk

type ProtocolName = Literal["prequential", "moa"]
type Measures = Mapping[str, Callable[[Window, Clustering], float]]

DEFAULT_WINDOW = 1_000
OLDEST_WEIGHT = 0.01

_WITH_LABELS = {
    "prequential": ("cmm", "purity", "silhouette"),
    "moa": ("moa-cmm", "moa-purity", "moa-silhouette"),
}
_WITHOUT_LABELS = {
    "prequential": ("silhouette", "davies-bouldin", "ssq"),
    "moa": ("moa-silhouette", "ssq"),
}


@functools.lru_cache(maxsize=2)
def age_weights(protocol: ProtocolName, n_rows: int, window: int) -> Floats:
    """1 for the newest row, and less for each older one."""
    age = np.arange(n_rows)[::-1] / window
    # MOA's batch task takes the rate in base e and applies it in base 2.
    return np.power(OLDEST_WEIGHT, age * math.log(2) if protocol == "moa" else age)


@dataclasses.dataclass
class Protocol:
    """One pass's order of scoring and learning, its window size, and the measures asked for."""

    name: ProtocolName
    window: int
    asked: Measures
    _latest: tuple[Chunk, Window] | None = dataclasses.field(default=None, init=False)

    def measures(self, labelled: bool) -> dict[str, Any]:
        """Those asked for or else the usual ones, and ARI whenever there are labels."""
        usual = (_WITH_LABELS if labelled else _WITHOUT_LABELS)[self.name]
        chosen = dict(self.asked) or {name: make_measure(name) for name in usual}
        if labelled:
            return chosen | {"ari": chosen.get("ari") or make_measure("ari")}
        for name, measure in chosen.items():
            if getattr(measure, "needs_labels", False):
                raise InputError(
                    f"{name} needs labels, and the stream has none; "
                    "for a file or a frame, name their column with --label (label= in Python)"
                )
        return chosen

    def window_of(self, chunk: Chunk, view: View) -> Window:
        """Learners that see a chunk alike get one object, so measures can share their work."""
        if self._latest and self._latest[0] is chunk:
            points = self._latest[1].points
            if points is view.points or np.array_equal(points, view.points):
                return self._latest[1]
        labels = None if chunk.labels is None else chunk.labels[view.usable]
        weights = age_weights(self.name, len(chunk), self.window)[view.usable]
        self._latest = chunk, Window(view.points, labels, weights)
        return self._latest[1]
