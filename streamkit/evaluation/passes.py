"""One pass over a stream, which hands the same rows to several learners."""

import contextlib
import dataclasses
import itertools
import logging
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from river.datasets.base import Dataset
from threadpoolctl import threadpool_limits

from streamkit.contracts.clusterer import Clusterer
from streamkit.contracts.detector import Detector
from streamkit.contracts.series import SeriesDetector
from streamkit.contracts.stream import Stream
from streamkit.errors import InputError
from streamkit.evaluation.adapters.learners import DetectorAdapter, adapt
from streamkit.evaluation.recipes import LearnerRecipe, StreamRecipe
from streamkit.evaluation.result.run import Run
from streamkit.evaluation.result.settings import plain, settings_of
from streamkit.evaluation.trials.clustering import ClusteringTrial
from streamkit.evaluation.trials.detection import DetectionTrial
from streamkit.evaluation.trials.protocol import DEFAULT_WINDOW, Measures, Protocol, ProtocolName
from streamkit.evaluation.trials.trial import Trial
from streamkit.models.model import Model
from streamkit.preprocessing.clock import Clock
from streamkit.preprocessing.encoder import Encoder
from streamkit.preprocessing.steps import cut_anew
from streamkit.registry import Kind
from streamkit.rows.chunk import Chunk
from streamkit.streams.pairs import PairStream
from streamkit.streams.table import TableStream
from streamkit.workers.executors import stop_requested

WINDOWS_OF_SHORT_STREAM = 5


@dataclasses.dataclass(frozen=True)
class GridSettings:
    """What all runs of a grid have in common. None stands for the default."""

    protocol: ProtocolName
    window: int | None
    limit: int | None
    measures: Measures
    detector_measures: Sequence[str]

    def record(self) -> dict[str, Any]:
        """As arguments of `evaluate`."""
        names = [*self.measures, *self.detector_measures] or None
        return {
            "protocol": self.protocol,
            "window": self.window,
            "limit": self.limit,
            "measures": names,
        }


@dataclasses.dataclass
class Pass:
    """The unit of work that a worker takes. It fills in `runs`, one for each of `entries`."""

    stream: StreamRecipe
    entries: Sequence[tuple[LearnerRecipe, int]]
    settings: GridSettings

    def __post_init__(self) -> None:
        self.runs = [Run(learner.name, self.stream.name, seed) for learner, seed in self.entries]

    def singly(self) -> list[Pass]:
        """The same runs, each in a pass of its own."""
        return [dataclasses.replace(self, entries=[entry]) for entry in self.entries]

    def __call__(self, on_rows: Callable[[int], object] = int) -> list[Run]:
        """Errors are recorded in the runs that they spoil. On Ctrl-C, `runs` holds what is done."""
        culprit: tuple[Kind, str] = ("stream", self.stream.name)
        # With more threads, sums would round in another order, and depend on the number of jobs.
        with _blaming(*self.runs, culprit=culprit), threadpool_limits(1):
            self._feed(self.stream.build(self.entries[0][1]), on_rows)
        return self.runs

    def _feed(self, stream: Stream, on_rows: Callable[[int], object]) -> None:
        encoder = stream.new_encoder() if isinstance(stream, TableStream) else None
        if encoder and any(
            isinstance(each.build(seed), SeriesDetector) for each, seed in self.entries
        ):
            encoder.schema.clock = Clock()
        size, first, parts = self._windows(stream, encoder)
        protocol = Protocol(self.settings.protocol, size, self.settings.measures)
        trials = list(self._trials(stream, protocol, first.labels is not None))
        for run in self.runs:
            if encoder and encoder.schema.chosen("by"):
                run.model = None
            elif encoder and isinstance(run.model, Clusterer | Detector) and not run.model.n_rows:
                run.model = Model([run.model], encoder)
        try:
            for is_new_key, chunk in parts:
                if (chunk.labels is None) != (first.labels is None):
                    raise InputError(f"{self.stream.name} has labels in some rows only")
                for trial in _alive(trials):
                    with _blaming(trial.run):
                        if is_new_key:
                            learner, seed = self.entries[[*map(id, self.runs)].index(id(trial.run))]
                            trial.start_key(adapt(learner.build(seed)))
                        trial.step(chunk)
                on_rows(len(chunk) * len(self.runs))
                if stop_requested() or not _alive(trials):
                    break
        finally:
            events = stream.true_events(max(run.points for run in self.runs))
            for trial in _alive(trials):
                with _blaming(trial.run):
                    trial.finish()
                trial.run.events = tuple(events)

    def _windows(
        self, stream: Any, encoder: Encoder | None
    ) -> tuple[int, Chunk, Iterator[tuple[bool, Chunk]]]:
        """The window size, the first window, and each with whether it begins a further key."""
        size, limit = self.settings.window or DEFAULT_WINDOW, self.stream.limit(self.settings.limit)
        if encoder and encoder.schema.chosen("by") not in (None, "none"):
            return self._windows_by_key(stream, encoder, limit)
        chunks = stream.windows(size, limit, encoder) if encoder else stream.windows(size, limit)
        head = list(itertools.islice(chunks, 2))
        if not head:
            raise InputError(f"{self.stream.name} has no rows")
        # The first window is only learned, which would leave few rows or none to score.
        if self.settings.window is None and (n_rows := sum(map(len, head))) < 1.5 * size:
            size = _usual_window(n_rows)
            head = list(cut_anew(head, size))
            logging.getLogger("streamkit").info(
                f"With only {n_rows:,} rows of {self.stream.name}, a window is {size} of them."
            )
        return size, head[0], ((False, chunk) for chunk in itertools.chain(head, chunks))

    def _windows_by_key(
        self, stream: TableStream, encoder: Encoder, limit: int | None
    ) -> tuple[int, Chunk, Iterator[tuple[bool, Chunk]]]:
        sizes = []

        def size(n_rows: int) -> int:
            sizes.append(self.settings.window or _usual_window(n_rows))
            return sizes[0]

        keys = enumerate(stream.windows_by_key(encoder, size, limit))
        parts = ((key > 0 == at, chunk) for key, own in keys for at, chunk in enumerate(own))
        if (first := next(parts, None)) is None:
            raise InputError(f"{self.stream.name} has no rows")
        return sizes[0], first[1], itertools.chain([first], parts)

    def _trials(self, stream: Stream, protocol: Protocol, labelled: bool) -> Iterator[Trial]:
        for (learner, seed), run in zip(self.entries, self.runs, strict=True):
            with _blaming(run):
                adapter = adapt(learner.build(seed))
                run.window = protocol.window
                run.model = adapter.model if learner.only else None
                run.learner_parameters = plain(settings_of(adapter.model))
                run.stream_parameters = plain(_settings_of_stream(stream))
                if isinstance(adapter, DetectorAdapter):
                    asked = self.settings.detector_measures
                    if asked and not labelled:
                        raise InputError(f"{asked[0]} needs labels, and the stream has none")
                    yield DetectionTrial(run, adapter, stream.is_anomaly, asked)
                else:
                    yield ClusteringTrial(run, adapter, protocol, labelled)


def _usual_window(n_rows: int) -> int:
    if n_rows >= 1.5 * DEFAULT_WINDOW:
        return DEFAULT_WINDOW
    return max(-(-min(n_rows, DEFAULT_WINDOW) // WINDOWS_OF_SHORT_STREAM), 2)


def _settings_of_stream(stream: Stream) -> dict[str, Any]:
    if isinstance(stream, PairStream):
        return settings_of(stream.pairs) if isinstance(stream.pairs, Dataset) else {}
    settings = settings_of(stream)
    if isinstance(source := settings.pop("source", None), Stream):
        return _settings_of_stream(source) | {"scale": settings["scale"]}
    return {name: value for name, value in settings.items() if name not in ("frame", "matrix")}


def _alive(trials: list[Trial]) -> list[Trial]:
    return [trial for trial in trials if trial.run.error is None]


@contextlib.contextmanager
def _blaming(*runs: Run, culprit: tuple[Kind, str] | None = None) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        for run in runs:
            if run.error is None:
                run.fail(error, culprit)
