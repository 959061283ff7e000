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
from streamkit.models.model import Model
from streamkit.preprocessing import merging, report
from streamkit.preprocessing.encoder import Encoder
from streamkit.streams.file import FileStream
from streamkit.streams.table import BLOCK_ROWS, TableStream
from streamkit.workers.executors import holding_notices
from streamkit.workers.pool import Workers

SMALLEST_PART = 1_000
"""In fewer rows a learner cannot tell clusters from noise, so a shorter file joins the next."""


def _learning(model: Model, stream: TableStream, limit: int | None) -> Iterator[int]:
    """Learn the rows, and yield the size of each block when it is done."""
    encoder = model.encoder
    for rows in stream.rows(encoder.schema, limit):
        model.learn(rows.values)
        yield len(rows.values)
    for learner in model.learners:
        learner.flush()


def learn_here(
    model: Model, stream: TableStream, limit: int | None, on_rows: Callable[[int], object]
) -> None:
    """Learn all rows in this process."""
    told: dict[str, str] = {}
    for n_rows in _learning(model, stream, limit):
        if model.encoder.is_settled:
            report.announce(model.encoder, told)
        on_rows(n_rows)
    report.announce(model.encoder, told)
    report.count_skipped(model.encoder.schema)


@dataclasses.dataclass
class Part:
    """The task of learning a source from a given start. With no learner, it only looks."""

    source: TableStream
    learners: Sequence[Learner[Any]]
    start: Encoder
    limit: int | None = None

    def __str__(self) -> str:
        return self.source.name

    def __call__(self) -> Model:
        model = Model([learner.clone() for learner in self.learners], copy.deepcopy(self.start))
        model.encoder.schema.n_skipped = 0
        collections.deque(_learning(model, self.source, self.limit), maxlen=0)
        model.encoder.schema.n_read -= self.start.schema.n_read
        model.encoder.sample.drop_start(self.start.sample.n_seen)
        model.encoder.scale.totals.drop_start(self.start.scale.totals)
        return model


class Look(Part):
    """Reads rows that will be read again, so it says nothing about them."""

    def __call__(self) -> Model:
        with holding_notices():
            return super().__call__()


def learn_in_parts(
    learners: Sequence[Learner[Any]],
    source: FileStream,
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
    merged.encoder.sample.drop_start(agreed.sample.n_seen)
    report.count_skipped(merged.encoder.schema)
    return merged


def learn_whole(
    learners: Sequence[Learner[Any]],
    source: TableStream,
    workers: Workers,
    limit: int | None = None,
) -> Model:
    """One model of all the rows, from one worker."""
    (model,) = workers.results([Part(source, learners, source.new_encoder(), limit)])
    report.announce(model.encoder, {})
    report.count_skipped(model.encoder.schema)
    return model


def _agree(source: FileStream, paths: Sequence[str], workers: Workers) -> tuple[Encoder, list[int]]:
    """An encoder that suits all files, and how many first rows each has shown."""
    # The first block decides what each column is, as it would in one long file.
    (first,) = workers.results([Look(source.of_files(paths), [], source.new_encoder(), BLOCK_ROWS)])
    agreed, sizes = first.encoder, []
    looks = (Look(source.of_files([path]), [], first.encoder, SMALLEST_PART) for path in paths)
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
    encoder.schema.n_read = encoder.schema.n_skipped = 0
    encoder.scale.totals.drop_start(copy.deepcopy(encoder.scale.totals))
    return encoder


@contextlib.contextmanager
def _blaming(path: str) -> Iterator[None]:
    try:
        yield
    except ParameterError as error:
        raise InputError(f"{path} does not fit the files before it: {error}") from None
