"""What a clusterer has made of a stream at chosen moments, for pictures."""

from collections.abc import Callable

from streamkit.contracts.stream import Stream, joined
from streamkit.errors import InputError, ParameterError
from streamkit.evaluation.adapters.learners import ClustererAdapter, OwnClusterer, adapt
from streamkit.plots.snapshots import Snapshot
from streamkit.preprocessing.sample import widened
from streamkit.preprocessing.steps import Prepared
from streamkit.rows.chunk import Chunk
from streamkit.streams.pairs import DictChunk, PairStream

MAX_DRAWN_ROWS = 5_000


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
    for chunk in stream.windows(window, limit):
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
    last = _snapshot(clusterer, _last_rows(latest, window), position)
    if not len(last.points):
        raise InputError("the last rows have no numbers to draw")
    return [*kept, last]


def _last_rows(chunks: list[Chunk], count: int) -> Chunk:
    """From the last two windows, with the features of the last."""
    if isinstance(last := chunks[-1], Prepared):
        layout, width = last.steps[-1].change.after, last.steps[-1].values.shape[1]
        steps = (step for chunk in chunks if isinstance(chunk, Prepared) for step in chunk.steps)
        chunks = [layout.for_learners(widened(step.values, width)) for step in steps]
    if isinstance(last, DictChunk):
        rows = [
            (row, None) for chunk in chunks if isinstance(chunk, DictChunk) for row in chunk.rows
        ]
        return next(PairStream(rows[-count:]).chunks(count))
    return joined(chunks)[-count:]


def _snapshot(clusterer: ClustererAdapter, chunk: Chunk, position: int) -> Snapshot:
    view = clusterer.view(chunk)
    some = slice(None, None, max(-(-len(view.points) // MAX_DRAWN_ROWS), 1))
    points = view.points[some].copy()
    return Snapshot(position, view.features, points, view.assigned[some], view.clustering)
