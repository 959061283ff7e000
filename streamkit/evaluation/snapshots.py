"""What a clusterer has made of a stream at chosen moments, for pictures."""

import math
import os
from collections.abc import Callable
from typing import Any

import numpy as np
lazy from matplotlib.figure import Figure

from streamkit.arrays import Ints
from streamkit.contracts.stream import Stream, joined
from streamkit.errors import InputError, ParameterError, StreamkitError
from streamkit.evaluation.adapters.learners import ClustererAdapter, OwnClusterer, adapt
from streamkit.evaluation.grid import Grid
from streamkit.evaluation.passes import Pass
from streamkit.evaluation.trials.protocol import DEFAULT_WINDOW
from streamkit.output.paths import check_output_path
from streamkit.plots.clusters import draw_moment, save_animation
from streamkit.plots.figure import PICTURE_SUFFIXES, save_figure
from streamkit.plots.snapshots import Snapshot
from streamkit.preprocessing.sample import widened
from streamkit.preprocessing.steps import Prepared
from streamkit.registry.crashes import in_one_line
from streamkit.rows.chunk import Chunk
from streamkit.streams.pairs import DictChunk, PairStream

MAX_DRAWN_ROWS = 5_000
MAX_FRAMES = 100


def show(
    learner: Any,
    stream: Any,
    path: str | os.PathLike[str] | None = None,
    *,
    window: int = 1_000,
    limit: int | None = None,
    seed: int = 1,
    **file_options: Any,
) -> Figure:
    """Train a copy of a clusterer, and draw the latest `window` of rows, beside any true labels.

    The arguments are those of `evaluate`. A `path` saves the picture, or as a `.gif` the way there.

    Examples
    --------
    >>> import streamkit
    >>> figure = streamkit.show("atpc", "shapes", limit=4_000)
    >>> len(figure.axes)
    2
    """
    grid = Grid("show", learner, stream, window=window, limit=limit, seed=seed, **file_options)
    return draw(grid, path)


def draw(
    grid: Grid, path: str | os.PathLike[str] | None, on_rows: Callable[[int], object] = int
) -> Figure:
    if grid.n_runs > 1:
        raise ParameterError("show takes one learner and one stream")
    target = None if path is None else check_output_path(path, [*PICTURE_SUFFIXES, ".gif"])
    (learner,), (source,), (seed,) = grid.learners, grid.streams, grid.seeds
    settings = grid.settings
    animation = target if target and target.suffix.lower() == ".gif" else None
    single = Pass(source, [(learner, seed)], grid.settings_of_stream(source))
    single.resolve_parameters()
    try:
        if cause := single.runs[0].cause:
            raise cause
        snapshots = take_snapshots(
            single.entries[0][0].build(seed),
            source.build(seed, settings.shuffle),
            settings.window or DEFAULT_WINDOW,
            source.limit(settings.limit),
            MAX_FRAMES if animation else 1,
            on_rows,
        )
    except StreamkitError, OSError:
        raise
    except Exception as error:
        raise StreamkitError(f"{learner.name} failed: {in_one_line(error)}") from error
    name = f"{learner.name} on {source.name}"
    if animation:
        save_animation(snapshots, name, animation)
    return save_figure(draw_moment(snapshots[-1], name), None if animation else target)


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
            kept.append(_snapshot(clusterer, latest[-1], position, latest[-1].labels))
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
    labels = [chunk.labels for chunk in latest if chunk.labels is not None]
    truth = np.concatenate(labels)[-window:] if labels else None
    last = _snapshot(clusterer, _last_rows(latest, window), position, truth)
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


def _snapshot(
    clusterer: ClustererAdapter, chunk: Chunk, position: int, truth: Ints | None
) -> Snapshot:
    view = clusterer.view(chunk)
    some = slice(None, None, max(math.ceil(len(view.points) / MAX_DRAWN_ROWS), 1))
    points = view.points[some].copy()
    truth = None if truth is None else truth[view.usable][some]
    return Snapshot(position, view.features, points, view.assigned[some], view.clustering, truth)
