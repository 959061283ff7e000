"""Every cluster that rows were given, dormant ones too: how many, when, and what they were like."""

import collections
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from streamkit.arrays import NOISE, Floats, Ints
from streamkit.preprocessing.layout import Feature
from streamkit.state.parameters import Count
from streamkit.state.state import State

MOST_CLUSTERS = 1_000


class Sighting(State):
    """One cluster. `sums` and `counts` are by feature, in the file's units."""

    def __init__(self, first: Any) -> None:
        self.first = self.last = first
        self.n_rows = 0
        self.sums: dict[Any, float] = collections.Counter()  # type: ignore[assignment]
        self.counts: dict[Any, int] = collections.Counter()

    @property
    def center(self) -> dict[Any, float]:
        return {name: self.sums[name] / count for name, count in self.counts.items() if count}


class History(State):
    """The answers of one clusterer, by id. The cluster that was seen longest ago comes first."""

    class Form:
        n_rows: Count
        clusters: dict[int, Sighting]

    def __init__(self) -> None:
        self.n_rows = 0
        self.clusters: dict[int, Sighting] = {}

    def add(
        self, ids: Ints, points: Floats, features: Sequence[Feature], name: Callable[[int], Any]
    ) -> None:
        """`points` are as the learner got them, and `name` gives a row's time or number."""
        self.n_rows += len(ids)
        order = ids.argsort(kind="stable")
        starts = np.flatnonzero(np.diff(ids[order], prepend=NOISE - 1))
        stops = np.append(starts[1:], len(ids))
        is_known = ~np.isnan(points := points[order])
        counts = np.add.reduceat(is_known, starts, dtype=np.int64)
        factors, offsets = (
            np.array([(each.factor, each.offset) for each in features]).reshape(-1, 2).T
        )
        sums = (np.add.reduceat(np.where(is_known, points, 0), starts) - offsets * counts) / factors
        names = [each.name for each in features]
        for group in order[stops - 1].argsort().tolist():
            first, last = int(order[starts[group]]), int(order[stops[group] - 1])
            if (cluster := int(ids[first])) != NOISE:
                earlier = self.clusters.pop(cluster, None)
                seen = self.clusters[cluster] = earlier or Sighting(name(first))
                seen.last, seen.n_rows = name(last), seen.n_rows + int(stops[group] - starts[group])
                seen.sums.update(dict(zip(names, sums[group].tolist(), strict=True)))
                seen.counts.update(dict(zip(names, counts[group].tolist(), strict=True)))
        while len(self.clusters) > MOST_CLUSTERS:
            del self.clusters[next(iter(self.clusters))]
