"""Learning when no row waits for an answer: as a whole, or file by file with a merge.

The parts first agree on columns, levels and scale, from the first rows of each. Otherwise a part
that holds one cluster would be scaled by that cluster's own spread.
"""

import collections
import contextlib
import copy
import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from streamkit.contracts.learner import Learner
from streamkit.errors import InputError, ParameterError
from streamkit.files import merging, report
from streamkit.files.encoder import Encoder
from streamkit.files.stream import BLOCK_ROWS, even_blocks
from streamkit.parallel import holding_notices
from streamkit.running.model import Model
from streamkit.running.progress import Progress
from streamkit.running.source import Source
from streamkit.running.workers import Workers

SMALLEST_PART = 1_000
"""In fewer rows a learner cannot tell clusters from noise, so a shorter file joins the next."""


def _learning(model: Model, source: Source, ahead: bool) -> Iterator[int]:
    """Learn all rows of the source, and yield the size of each block when it is done."""
    encoder = model.encoder
    parts = (
        rows.values
        for _, cells in source.tables(encoder.schema, Progress(), ahead)
        for rows in encoder.schema.read(cells, source.skips)
    )
    for block in even_blocks(parts, encoder.schema):
        with model.following():
            encoder.look_ahead(block, keep_scale=False)
        chunk = encoder.layout.for_learners(block)
        for learner in model.learners:
            learner.learn_many(chunk)
        yield len(block)
    for learner in model.learners:
        learner.flush()


def learn_here(model: Model, source: Source, on_rows: Callable[[int], object]) -> None:
    """Learn all rows of the source in this process."""
    told: dict[str, str] = {}
    for n_rows in _learning(model, source, ahead=True):
        report.announce(model.encoder, told)
        on_rows(n_rows)
    report.count_skipped(model.encoder.schema)


@dataclasses.dataclass
class Part:
    """The task of learning a source from a given start. With no learner, it only looks."""

    source: Source
    learners: Sequence[Learner[Any]]
    start: Encoder

    def __str__(self) -> str:
        return self.source.name

    def __call__(self) -> Model:
        model = Model([learner.clone() for learner in self.learners], copy.deepcopy(self.start))
        model.encoder.schema.n_skipped = 0
        collections.deque(_learning(model, self.source, ahead=False), maxlen=0)
        model.encoder.schema.n_read -= self.start.schema.n_read
        model.encoder.sample.drop_start(self.start.sample)
        return model


class Look(Part):
    """Reads rows that will be read again, so it says nothing about them."""

    def __call__(self) -> Model:
        with holding_notices():
            return super().__call__()


def learn_in_parts(
    learners: Sequence[Learner[Any]],
    source: Source,
    paths: Sequence[str],
    workers: Workers,
    on_rows: Callable[[int], object],
) -> Model:
    """The files' models, merged in the order of the files."""
    agreed, sizes = _agree(source, paths, workers)
    groups = list(_grouped(paths, sizes))
    if len(groups) == 1:
        return learn_whole(learners, source.of_files(paths), workers)
    told: dict[str, str] = {}
    report.announce(agreed, told)
    merged = Model(learners, _uncounted(agreed))
    parts = (Part(source.of_files(group), learners, agreed) for group in groups)
    for group, model in zip(groups, workers.results(parts), strict=True):
        with _blaming(group[0]):
            merged.merge(model)
        report.announce(merged.encoder, told)
        on_rows(model.encoder.sample.n_seen)
    report.count_skipped(merged.encoder.schema)
    return merged


def learn_whole(learners: Sequence[Learner[Any]], source: Source, workers: Workers) -> Model:
    """One model of all the rows, from one worker."""
    (model,) = workers.results([Part(source, learners, source.new_encoder())])
    report.announce(model.encoder, {})
    report.count_skipped(model.encoder.schema)
    return model


def _agree(source: Source, paths: Sequence[str], workers: Workers) -> tuple[Encoder, list[int]]:
    """An encoder that suits all files, and how many first rows each has shown."""
    # The first block decides what each column is, as it would in one long file.
    (first,) = workers.results([Look(source.of_files(paths, BLOCK_ROWS), [], source.new_encoder())])
    agreed, sizes = first.encoder, []
    looks = (Look(source.of_files([path], SMALLEST_PART), [], first.encoder) for path in paths)
    for path, look in zip(paths, workers.results(looks), strict=True):
        with _blaming(path):
            agreed = merging.merged(agreed, look.encoder)
        sizes.append(look.encoder.schema.n_read)
    return agreed, sizes


def _grouped(paths: Sequence[str], sizes: Sequence[int]) -> Iterator[Sequence[str]]:
    """Runs of files with at least `SMALLEST_PART` rows. A short rest joins the last run."""
    start, n_rows, n_left = 0, 0, sum(sizes)
    for stop, size in enumerate(sizes, 1):
        n_rows, n_left = n_rows + size, n_left - size
        if min(n_rows, n_left) >= SMALLEST_PART:
            yield paths[start:stop]
            start, n_rows = stop, 0
    yield paths[start:]


def _uncounted(encoder: Encoder) -> Encoder:
    """It keeps its sample, which holds the scale steady while the parts are merged."""
    encoder = copy.deepcopy(encoder)
    encoder.sample.n_seen = encoder.schema.n_read = encoder.schema.n_skipped = 0
    return encoder


@contextlib.contextmanager
def _blaming(path: str) -> Iterator[None]:
    try:
        yield
    except ParameterError as error:
        raise InputError(f"{path} does not fit the files before it: {error}") from None
