"""The rows that ATPC keeps for its reviews."""

from typing import Annotated, NamedTuple

import numpy as np

from streamkit import Bools, Count, FeatureMap, Floats, Ints, Range, Shape, State
from streamkit.blocks.blur import blurred
from streamkit.blocks.reservoir import Reservoir
from streamkit_plugins.atpc import constants
from streamkit_plugins.atpc.cover import Cover

HORIZONS_KEPT = 4
_MOST_VALUES = 2**22


class Rows(NamedTuple):
    """Rows, and their positions in the stream."""

    points: Annotated[Floats, Shape("rows", "features"), Range()]
    weights: Annotated[Floats, Shape("rows"), Range(above=0)]
    arrivals: Annotated[Ints, Shape("rows")]

    def part(self, places: Ints) -> Rows:
        return Rows(self.points.take(places, axis=0), self.weights[places], self.arrivals[places])

    def joined(self, other: Rows) -> Rows:
        return Rows._make(map(np.concatenate, zip(self, other, strict=True)))

    def forget_rows(self) -> None:
        self.points[:] = blurred(self.points)


class Memory(State):
    """A sample of the latest rows, and anchors: a few rows of each cluster, however old.

    With no horizon the sample is one of the whole stream. A forgotten row has weight 0 in it.
    Rows before the position `guessed_until` hold a guess for a feature that came later.
    """

    class Form:
        sample: Reservoir
        anchors: Rows
        guessed_until: Count

    def __init__(self, n_features: int, horizon: int | None, seed: int) -> None:
        size = min(constants.KEPT_ROWS, max(_MOST_VALUES // n_features, constants.LEAST_ROWS_KEPT))
        # Rows stay for a part of the horizon on average, so that few reach the age limit.
        self.sample = Reservoir(size, n_features, horizon and horizon // HORIZONS_KEPT, seed)
        self.anchors = Rows(np.empty((0, n_features)), np.empty(0), np.empty(0, np.int64))
        self.guessed_until = 0

    @property
    def position(self) -> int:
        return self.sample.n_seen

    def _sampled(self) -> tuple[Ints, Rows]:
        slots = (self.sample.slots[:, -1] > 0).nonzero()[0]
        held = self.sample.slots.take(slots, axis=0)
        return slots, Rows(held[:, :-1], held[:, -1], self.sample.arrivals[slots])

    def rows(self) -> Rows:
        """All rows held, each once. Those of the sample also weigh for the ones that it let go."""
        sampled, anchored = self._sampled()[1], self.anchors.arrivals
        sampled.weights[:] *= min(self.position, self.sample.span) / max(len(self.sample), 1)
        ordered = np.sort(sampled.arrivals)
        is_lost = np.append(ordered, -1)[ordered.searchsorted(anchored)] != anchored
        return sampled.joined(self.anchors.part(is_lost.nonzero()[0]))

    def anchor(self, rows: Rows, clusters: Ints, rng: np.random.Generator) -> None:
        """Draw the anchors anew, given the cluster of each row. They never outnumber the sample."""
        sizes = np.bincount(clusters + 1)
        quota = min(constants.ANCHORS, self.sample.size / max(len(sizes), 1))
        is_drawn = rng.random(len(clusters)) * sizes[clusters + 1] < quota
        self.anchors = rows.part((is_drawn & (clusters >= 0)).nonzero()[0])

    def forget_before(self, position: int) -> None:
        self.sample.slots[self.sample.arrivals < position, -1] = 0.0
        self.anchors = self.anchors.part((self.anchors.arrivals >= position).nonzero()[0])

    def forget_guesses(self) -> None:
        """Once there are enough rows without one."""
        if self.position - self.guessed_until >= constants.LEAST_ROWS_KEPT / 2:
            self.forget_before(self.guessed_until)
            self.guessed_until = 0

    def forget_by_group(self, cover: Cover, positions: Ints) -> None:
        """Forget each group's rows before its position. The last position is that of the noise."""

        def are_old(rows: Rows) -> Bools:
            return rows.arrivals < positions[cover.groups_at(np.ascontiguousarray(rows.points))]

        slots, sampled = self._sampled()
        self.sample.slots[slots[are_old(sampled)], -1] = 0.0
        self.anchors = self.anchors.part((~are_old(self.anchors)).nonzero()[0])

    def remap(self, mapping: FeatureMap, rng: np.random.Generator) -> None:
        """A new feature is drawn at random: with one guess, old rows would be clusters apart."""
        self.sample.remap(mapping)
        self.anchors = self.anchors._replace(points=mapping.points(self.anchors.points))
        new = mapping.added_variance.nonzero()[0]
        self.guessed_until = self.position if len(new) else self.guessed_until
        for rows in (self.sample.slots, self.anchors.points):
            rows[:, new] += rng.normal(0, mapping.added_variance[new] ** 0.5, (len(rows), len(new)))

    def merge(self, other: Memory) -> None:
        """Pool the rows, as if the two streams had ended at the same moment."""
        self.sample.arrivals += other.position
        ours = self.anchors._replace(arrivals=self.anchors.arrivals + other.position)
        theirs = other.anchors._replace(arrivals=other.anchors.arrivals + self.position)
        self.anchors, self.guessed_until = ours.joined(theirs), 0
        self.sample.merge(other.sample)
