"""The true clusters of a stream, and the events that change them."""

import math
import sys
from collections.abc import Iterator

import numpy as np

from streamkit import Clustering, Event
from streamkit_generators.rbf.drift import TRAVEL_PER_PACE, Balls
from streamkit_generators.rbf.parameters import RBFParameters

_MERGING_OVERLAP = 0.7
_DISTANCE_SLACK = 0.001


class Scene:
    """One pass over a stream's clusters. It draws no rows, so it can run far ahead cheaply."""

    def __init__(self, stream: RBFParameters, rng: np.random.Generator) -> None:
        self._stream, self._rng = stream, rng
        self._row = self._n_born = 0
        self.balls = Balls(stream.dims, stream.pace, stream.pace_range, rng)
        self.ids = np.empty(0, dtype=np.int64)
        self.weights = np.empty(0)
        self.last_event: Event | None = None
        self._place(stream.n_clusters)

    def clusters(self, row: int) -> Clustering:
        return Clustering(self.balls.centers(row), self.balls.radii, self.weights, self.ids)

    def spans(self) -> Iterator[range]:
        """Stretches of rows without events. While one is held, the scene stands for its rows."""
        stream = self._stream
        if not stream.has_events:
            yield range(sys.maxsize)
            return
        grows = True
        while True:
            merges_or_splits = stream.merge_split and (
                not stream.birth_death or self._rng.random() < 0.5
            )
            if merges_or_splits and not grows:
                yield from self._merge()
            else:
                yield self._span_until(self._row + stream.event_interval)
                # Turns and events share a generator: take the turns now, drawn rows or not.
                self.balls.centers(self._row)
                grow = self._split if merges_or_splits else self._birth
                self.last_event = grow() if grows else self._death()
            grows = self._grows_next()

    def _grows_next(self) -> bool:
        middle, spread = self._stream.n_clusters, self._stream.n_clusters_range
        if len(self.ids) <= max(middle - spread, 1):
            return True
        return len(self.ids) < middle + spread and self._rng.random() < 0.5

    def _span_until(self, row: int) -> range:
        span, self._row = range(self._row, row), row
        return span

    def _place(self, count: int) -> None:
        stream, rng = self._stream, self._rng
        least = max(stream.radius - stream.radius_range, 0)
        radii = rng.uniform(least, stream.radius + stream.radius_range, (count, 1))
        centers = rng.uniform(radii, 1 - radii, (count, stream.dims))
        self.balls.add(centers, radii.ravel(), self._row)
        self._enrol(rng.uniform(-1, 1, count).tolist())

    def _enrol(self, deviations: list[float]) -> None:
        """Give ids and weights to the newest balls."""
        weights = (1 + self._stream.weight_range * np.array(deviations)) / self._stream.n_clusters
        self.ids = np.append(self.ids, self._n_born + np.arange(len(weights)))
        self._n_born += len(weights)
        self.weights = np.append(self.weights, weights)
        self.weights /= self.weights.sum()

    def _remove(self, ball: int) -> None:
        self.balls.remove(ball)
        self.ids = np.delete(self.ids, ball)
        self.weights = np.delete(self.weights, ball)
        self.weights /= self.weights.sum()

    def _pick(self) -> int:
        return int(self._rng.integers(len(self.ids)))

    def _birth(self) -> Event:
        self._place(1)
        return Event(self._row, "birth", (), (int(self.ids[-1]),))

    def _death(self) -> Event:
        ball = self._pick()
        dead = int(self.ids[ball])
        self._remove(ball)
        return Event(self._row, "death", (dead,), ())

    def _split(self) -> Event:
        ball = self._pick()
        center = self.balls.centers(self._row)[[ball]]
        self.balls.add(center, np.array([self._stream.radius]), self._row)
        self._enrol([self._rng.random()])
        parent, child = self.ids[[ball, -1]].tolist()
        return Event(self._row, "split", (parent,), (parent, child))

    def _merge(self) -> Iterator[range]:
        """Wait for a pair that would meet when the event is due, then for the meeting."""
        pace, due = self._stream.pace or 1, self._row + self._stream.event_interval
        closing = 2 * TRAVEL_PER_PACE  # Both balls travel.
        # No pair is further apart than the cube's diagonal.
        paces_left = min((due - self._row) // pace, int(math.sqrt(self._stream.dims) / closing) + 1)
        while True:
            yield self._span_until(max(self._row, due - (paces_left + 1) * pace + 1))
            if pair := self._pair_at(closing * paces_left):
                break
            paces_left -= 1
        radii = self.balls.radii[pair]
        distance = radii.sum() - 2 * _MERGING_OVERLAP * radii.min()
        yield self._span_until(self.balls.converge(pair, distance, self._row))
        older, younger = pair
        before = tuple(self.ids[pair].tolist())
        self.balls.release(younger, radii.max(), self._row)
        self.weights[younger] += self.weights[older]
        self._remove(older)
        self.last_event = Event(self._row, "merge", before, before[1:])

    def _pair_at(self, distance: float) -> list[int]:
        """The two balls nearest to that distance apart; none if all are closer together."""
        centers = self.balls.centers(self._row)
        products = centers @ centers.T
        younger, older = np.tril_indices(len(centers), -1)
        squares = products[younger, younger] + products[older, older] - 2 * products[younger, older]
        excess = np.sqrt(np.abs(squares)) - distance
        far_enough = np.flatnonzero(excess > -_DISTANCE_SLACK)
        if not len(far_enough):
            return []
        best = far_enough[0] + np.abs(excess[far_enough[0] :]).argmin()
        return [int(older[best]), int(younger[best])]
