"""What a clusterer has made of a stream at chosen moments, for pictures."""

import dataclasses
from collections.abc import Callable, Hashable

from streamkit.arrays import Floats, Ints
from streamkit.contracts.clustering import Clustering
from streamkit.contracts.stream import Stream
from streamkit.errors import InputError, ParameterError
from streamkit.evaluation.adapters.learners import ClustererAdapter, OwnClusterer, adapt
from streamkit.rows.chunk import Chunk

MAX_DRAWN_ROWS = 5_000


@dataclasses.dataclass(frozen=True)
class Snapshot:
    """After `position` rows: the latest of them, the cluster of each, and the clusters."""

    position: int
    features: tuple[Hashable, ...]
    points: Floats
    assigned: Ints
    clustering: Clustering


def take_snapshots(
    model: object,
    stream: Stream,
    window: int,
    limit: int | None,
    most: int,
    on_rows: Callable[[int], object] = int,
) -> list[Snapshot]:
    """Train the model. Returns up to `most` evenly spaced moments, of which the end is the last."""
    clusterer = adapt(model)
    if not isinstance(clusterer, ClustererAdapter):
        raise ParameterError("show draws clusters; for a detector use evaluate --plot")
    kept: list[Snapshot] = []
    latest: list[Chunk] = []
    position, spacing = 0, window
    for chunk in stream.chunks(window, limit):
        if most > 1 and position and not position % spacing:
            kept.append(_snapshot(clusterer, latest[-1], position))
            if len(kept) >= most:  # The length of a stream need not be known.
                spacing *= 2
                kept = kept[1::2]
        clusterer.learn(chunk)
        position += len(chunk)
        latest = [*latest[-1:], chunk]
        on_rows(len(chunk))
    if not latest:
        raise InputError("the stream has no rows")
    if isinstance(clusterer, OwnClusterer):
        clusterer.model.flush()
    # A last window of a few rows would make a poor picture.
    drawn = latest[-1] if 2 * len(latest[-1]) >= window else latest[0]
    last = _snapshot(clusterer, drawn, position)
    if not len(last.points):
        raise InputError("the last rows have no numbers to draw")
    return [*kept, last]


def _snapshot(clusterer: ClustererAdapter, chunk: Chunk, position: int) -> Snapshot:
    view = clusterer.view(chunk)
    assigned = view.clustering.assign(view.points)
    some = slice(None, None, max(-(-len(view.points) // MAX_DRAWN_ROWS), 1))
    points = view.points[some].copy()
    return Snapshot(position, view.features, points, assigned[some], view.clustering)
