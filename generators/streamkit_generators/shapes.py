"""A drifting stream whose clusters are no spheres."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Annotated

import numpy as np

from streamkit import NOISE, Chunk, Event, Floats, Ints, Range, Seed, Stream

_BLOCK_ROWS = 1_000
_RINGS, _MOONS, _BANDS = range(3)


class MovingShapes(Stream):
    """Rings, moons and bands that move and turn, amid noise. Clusters leave and return.

    They come in pairs that no spheres can tell apart: a ring within a ring, two moons that hook
    into each other, and two long bands side by side. The pairs circle the middle of the unit
    square, and each turns around its own centre. A cluster keeps its label while it is away.

    Examples
    --------
    >>> [(each.kind, each.position) for each in MovingShapes().true_events(12_000)]
    [('death', 5000), ('birth', 10000)]
    """

    n_clusters: Annotated[int, Range(1, 24), "How many clusters there are, with those away."] = 6
    noise: Annotated[float, Range(0, below=1), "The share of rows that are uniform noise."] = 0.05
    thickness: Annotated[
        float,
        Range(0, 1),
        "The standard deviation across a shape, as a share of its pair's radius.",
    ] = 0.035
    period: Annotated[int | None, Range(100), "Rows in one full turn; none to stand still."] = (
        200_000
    )
    event_interval: Annotated[
        int | None, Range(100), "Rows until a cluster leaves, and until it returns; none for never."
    ] = 5_000
    seed: Seed = 1

    default_limit = 50_000

    def __post_init__(self) -> None:
        self._entropy = np.random.SeedSequence(self.seed).entropy

    def blocks(self) -> Iterator[Chunk]:
        rng = np.random.default_rng(self._entropy)
        n_pairs = (self.n_clusters + 1) // 2
        tilts, spins = rng.random(n_pairs), rng.choice([-2, -1, 1, 2], n_pairs)
        # The largest circles that fit around the middle without touching.
        sine = np.sin(np.pi / n_pairs)
        room = 0.5 * sine / (1 + sine) if n_pairs > 1 else 0.5
        for start in itertools.count(0, _BLOCK_ROWS):
            positions = start + np.arange(_BLOCK_ROWS)
            labels, turns = self._labels(positions, rng), positions / (self.period or np.inf)
            pairs = labels // 2
            own = _outline(pairs % 3, labels % 2, rng.random(_BLOCK_ROWS))
            own += self.thickness * (rng.normal(size=(_BLOCK_ROWS, 2)) @ [1, 1j])
            own *= 0.8 * room * np.exp(2j * np.pi * (tilts[pairs] + spins[pairs] * turns))
            own += (0.5 - room) * np.exp(2j * np.pi * (pairs / n_pairs + turns))
            points = 0.5 + np.column_stack([own.real, own.imag])
            is_noise = rng.random(_BLOCK_ROWS) < self.noise
            points[is_noise] = rng.random((is_noise.sum(), 2))
            yield Chunk(points, np.where(is_noise, NOISE, labels))

    def true_events(self, n_rows: int) -> Sequence[Event]:
        events: list[Event] = []
        step = self._interval
        for position in range(step, n_rows, step) if step else ():
            away = (int(self._away(np.array(position // step))),)
            is_leaving = position // step % 2
            events.append(
                Event(position, "death", away, ())
                if is_leaving
                else Event(position, "birth", (), events[-1].before)
            )
        return events

    @property
    def _interval(self) -> int:
        return (self.event_interval or 0) * (self.n_clusters > 1)

    def _away(self, phases: Ints) -> Ints:
        """In every second phase one cluster is away, and they take turns."""
        order = np.random.default_rng(self._entropy).permutation(self.n_clusters)
        return np.where(phases % 2, order[phases // 2 % self.n_clusters], self.n_clusters)

    def _labels(self, positions: Ints, rng: np.random.Generator) -> Ints:
        away = self._away(positions // self._interval if self._interval else 0 * positions)
        labels = rng.integers(self.n_clusters - (away < self.n_clusters))
        return np.asarray(labels + (labels >= away))


def _outline(kinds: Ints, sides: Ints, along: Floats) -> np.ndarray:
    """Points on the middle line of each shape, as complex numbers within the unit circle."""
    sign = 1 - 2 * sides
    ring = np.where(sides, 0.45, 1.0) * np.exp(2j * np.pi * along)
    moon = sign * (0.65 * np.exp(1j * np.pi * along) - 0.325 - 0.13j)
    band = 1.9 * (along - 0.5) + 0.25j * sign
    return np.select([kinds == _RINGS, kinds == _MOONS, kinds == _BANDS], [ring, moon, band])
