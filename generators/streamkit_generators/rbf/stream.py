"""The `rbf` stream."""

import itertools
from collections.abc import Iterator

import numpy as np

from streamkit import (
    NOISE,
    Chunk,
    Clustering,
    Event,
    ParameterError,
)
from streamkit_generators.rbf.parameters import RBFParameters
from streamkit_generators.rbf.scene import Scene
from streamkit_generators.rbf.shapes import scatter_like_moa, scatter_normally
from streamkit_generators.rbf.trail import Trail

_SHAPES = {"moa": scatter_like_moa, "gaussian": scatter_normally}
_CLUSTERS, _ROWS = range(2)


class RandomRBFEvents(RBFParameters):
    """Clusters that drift through the unit cube amid noise, and may merge, split, appear or die.

    It has the options, defaults and distributions of MOA's RandomRBFGeneratorEvents, and no end.
    A row's label is the id of its cluster, or -1 for noise. Ids are never reused.

    Examples
    --------
    >>> from streamkit_generators import RandomRBFEvents
    >>> stream = RandomRBFEvents(dims=3, birth_death=True, event_interval=2_000)
    >>> next(stream.chunks(500)).points.shape
    (500, 3)
    >>> stream.true_events(3_000)
    [Event(position=2000, kind='birth', before=(), after=(5,))]
    >>> stream.true_clusters(3_000)
    <Clustering with the ids [0, 1, 2, 3, 4, 5]>

    References
    ----------
    Kranen et al. (2010). Clustering performance on evolving data streams: assessing algorithms
    and evaluation measures within MOA. ICDM Workshops.
    """

    default_limit = 50_000

    def __post_init__(self) -> None:
        if self.radius + self.radius_range > 0.5:
            raise self._refusal("radius + radius_range must be <= 0.5, or a cluster cannot fit")
        if self.has_events and self.n_clusters_range == 0:
            raise self._refusal("events need n_clusters_range >= 1")
        if self.has_events and self.merge_split and self.pace is None:
            raise self._refusal("merge_split needs clusters that move, so pace cannot be none")
        # Drawn once, so that all passes and the true clusters agree when there is no seed.
        self._own_seed = int(np.random.default_rng().integers(2**63))

    def _refusal(self, reason: str) -> ParameterError:
        return ParameterError(f"{type(self).__name__}: {reason}")

    @property
    def n_features(self) -> int:  # type: ignore[override]
        return self.dims

    def _generator(self, purpose: int, *seeds: int | None) -> np.random.Generator:
        seed = next(seed for seed in (*seeds, self._own_seed) if seed is not None)
        return np.random.Generator(np.random.SFC64([seed, purpose]))

    def _scene(self) -> Scene:
        return Scene(self, self._generator(_CLUSTERS, self.model_seed, self.seed))

    def blocks(self) -> Iterator[Chunk]:
        scene, rng = self._scene(), self._generator(_ROWS, self.seed)
        trail = None if self.noise_in_clusters else Trail(self.dims, self.horizon)
        # Whole thousands suit the usual chunks, and these sizes stay in the processor's cache.
        size = 1_000 * min(max(40 // self.dims, 1), 10)
        for span in scene.spans():
            for start in span[::size]:
                yield self._draw(range(start, min(start + size, span.stop)), scene, trail, rng)

    def _draw(
        self, rows: range, scene: Scene, trail: Trail | None, rng: np.random.Generator
    ) -> Chunk:
        balls = np.searchsorted(np.cumsum(scene.weights[:-1]), rng.random(len(rows)))
        points = scene.balls.locate(balls, np.arange(rows.start, rows.stop))
        radii, labels = scene.balls.radii[balls], scene.ids[balls]
        if trail:
            trail.extend(points, radii)
        _SHAPES[self.shape](points, radii, rng)
        noise = np.flatnonzero(rng.random(len(rows)) < self.noise)
        points[noise], labels[noise] = rng.random((len(noise), self.dims)), NOISE
        if trail:
            trail.evict(points, noise, rng)
        return Chunk(points, labels)

    def true_events(self, n_rows: int) -> list[Event]:
        scene = self._scene()
        spans = itertools.takewhile(lambda span: span.start < n_rows, scene.spans())
        return list(dict.fromkeys(scene.last_event for _ in spans if scene.last_event))

    def true_clusters(self, position: int) -> Clustering:
        """The clusters after `position` rows. Their weights are shares, and sum to 1."""
        if position < 0:
            raise self._refusal(f"position must be an integer >= 0; got {position!r}")
        scene = self._scene()
        next(span for span in scene.spans() if position < span.stop)
        return scene.clusters(position)
