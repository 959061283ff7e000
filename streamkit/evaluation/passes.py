"""One pass over a stream, which hands the same rows to several learners."""

import contextlib
import dataclasses
import itertools
import logging
import math
import warnings
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from river.datasets.base import Dataset
from threadpoolctl import threadpool_limits

from streamkit.arrays import NOISE
from streamkit.contracts.clusterer import Clusterer
from streamkit.contracts.detector import Detector
from streamkit.contracts.series import SeriesDetector
from streamkit.contracts.stream import Stream
from streamkit.errors import InputError
from streamkit.evaluation.adapters.learners import DetectorAdapter, adapt, caveat_of
from streamkit.evaluation.recipes import LearnerRecipe, StreamRecipe
from streamkit.evaluation.result.run import Candidate, Run
from streamkit.evaluation.result.settings import jsonable, settings_of
from streamkit.evaluation.result.summary import LEFT_OUT_MARGIN
from streamkit.evaluation.trials.clustering import ClusteringTrial
from streamkit.evaluation.trials.detection import DETECTOR_MEASURES, DetectionTrial
from streamkit.evaluation.trials.protocol import DEFAULT_WINDOW, Measures, Protocol, ProtocolName
from streamkit.evaluation.trials.trial import Trial
from streamkit.evaluation.tuning import is_search_space
from streamkit.models.model import Model
from streamkit.preprocessing.choices import names_column
from streamkit.preprocessing.clock import Clock
from streamkit.preprocessing.encoder import Encoder
from streamkit.preprocessing.steps import cut_anew
from streamkit.registry import Kind, make_measure, parse
from streamkit.rows.chunk import Chunk
from streamkit.streams.pairs import PairStream
from streamkit.streams.table import TableStream
from streamkit.workers.executors import stop_requested

WINDOWS_OF_SHORT_STREAM = 5


class Tuning(NamedTuple):
    budget: int
    tuning_share: float
    tune_by: str | None


@dataclasses.dataclass(frozen=True)
class GridSettings:
    """What all runs of a grid have in common. None stands for the default."""

    protocol: ProtocolName
    window: int | None
    limit: int | None
    measures: Measures
    detector_measures: Sequence[str]
    asked: Mapping[str, Any]
    """The measures as they were given."""
    shuffle: bool
    warm_up: int | None
    tuning: Tuning | None
    """If any learner is tuned on a stream, all are scored on the rest of it."""
    checksum: bool = True
    """Whether to take a checksum of the rows, by which saved results are told to be comparable."""

    def record(self) -> dict[str, Any]:
        """As arguments of `evaluate`."""
        names = [*self.measures, *self.detector_measures] or None
        return {
            "protocol": self.protocol,
            "window": self.window,
            "limit": self.limit,
            "measures": names,
            "shuffle": self.shuffle,
            "warm_up": self.warm_up,
            **(self.tuning._asdict() if self.tuning else {}),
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
        with _recording_errors(*self.runs, culprit=culprit), threadpool_limits(1):
            self.resolve_parameters()
            if not stop_requested():
                self._feed(self._build(), on_rows)
        return self.runs

    def _build(self) -> Stream:
        return self.stream.build(self.entries[0][1], self.settings.shuffle)

    def resolve_parameters(self) -> None:
        """Give each learner the number of classes, and the values that tuning chooses."""
        tuning = self.settings.tuning
        if not (tuning or any(learner.needs_classes for learner, _ in self.entries)):
            return
        n_rows, classes = 0, set[int]()
        for chunk in self._build().windows(10_000, self.stream.limit(self.settings.limit)):
            n_rows += len(chunk)
            classes.update(() if chunk.labels is None else np.unique(chunk.labels).tolist())
        entries = list(self.entries)
        for index, ((learner, seed), run) in enumerate(zip(entries, self.runs, strict=True)):
            run.unscored = int(n_rows * tuning.tuning_share) if tuning else 0
            with _recording_errors(run):
                if learner.needs_classes and not classes - {NOISE}:
                    raise InputError("`classes` needs labels, and the stream has none")
                run.n_classes = len(classes - {NOISE}) * learner.needs_classes
                learner = learner.with_classes(run.n_classes)
                if tuning and learner.is_tuned:
                    learner = self._tuned(learner, run, tuning, bool(classes))
                entries[index] = learner, seed
        self.entries = entries

    def _tuned(
        self, learner: LearnerRecipe, run: Run, tuning: Tuning, labelled: bool
    ) -> LearnerRecipe:
        """The best candidate on the rows that are left unscored."""
        candidates = learner.candidates(tuning.budget)
        detects = isinstance(adapt(candidates[0].build(run.seed)), DetectorAdapter)
        name = "roc-auc" if detects else "ari" if labelled else "silhouette"
        if tuning.tune_by and (tuning.tune_by in DETECTOR_MEASURES) == detects:
            name = tuning.tune_by
        measure = "ari" if name == "ari-joined" else name
        settings = dataclasses.replace(
            self.settings,
            window=min(self.settings.window or DEFAULT_WINDOW, max(run.unscored // 3, 2)),
            limit=max(run.unscored, 1),
            measures={} if detects else {measure: make_measure(measure)},
            detector_measures=[name] * detects,
            warm_up=None,
            tuning=None,
            checksum=False,
        )
        with warnings.catch_warnings(action="ignore"):  # Poor candidates are to be expected.
            tried = Pass(self.stream, [(each, run.seed) for each in candidates], settings)()
        if stop_requested():
            return candidates[0]
        scores = np.array([each.mean.get(name, np.nan) for each in tried])
        if np.isnan(scores).all():
            raise tried[0].cause or InputError(
                f"it cannot be tuned, since {name} is undefined on the first {run.unscored:,} rows"
            )
        names = [key for key, value in learner.options.items() if is_search_space(value)]
        for candidate, score in zip(candidates, scores.tolist(), strict=True):
            values = jsonable(parse("learner", candidate.given)[1])
            run.attempts.append(Candidate({key: values[key] for key in names}, score))
        is_cost = any(name in each.smaller_is_better for each in tried)
        if any(name in each.skips_unassigned for each in tried):
            # Or the one that leaves out most rows would win.
            left_out = np.array([each.left_out for each in tried])
            scores[left_out > left_out[~np.isnan(scores)].min() + LEFT_OUT_MARGIN] = np.nan
        best = int(np.nanargmax(-scores if is_cost else scores))
        run.chosen, run.tuned_by = run.attempts[best].values, name
        return candidates[best]

    def _feed(self, stream: Stream, on_rows: Callable[[int], object]) -> None:
        encoder = stream.new_encoder() if isinstance(stream, TableStream) else None
        entries = [each for each, run in zip(self.entries, self.runs, strict=True) if not run.error]
        if encoder and any(isinstance(each.build(seed), SeriesDetector) for each, seed in entries):
            encoder.schema.clock = Clock()
        size, first, parts = self._windows(stream, encoder)
        protocol = Protocol(self.settings.protocol, size, self.settings.measures)
        trials = list(self._trials(stream, protocol, first.labels is not None))
        for run in self.runs:
            if encoder and encoder.schema.chosen("by"):
                run.model = None
            elif encoder and isinstance(run.model, Clusterer | Detector) and not run.model.n_rows:
                run.model = Model([run.model], encoder)
        checksum, learners = 0, {learner.name: learner for learner, _ in self.entries}
        try:
            for is_new_key, chunk in parts:
                if (chunk.labels is None) != (first.labels is None):
                    raise InputError(f"{self.stream.name} has labels in some rows only")
                if self.settings.checksum:
                    checksum = _checksum(chunk, checksum)
                for trial in _alive(trials):
                    trial.run.checksum = checksum
                    with _recording_errors(trial.run):
                        if is_new_key:
                            trial.start_key(
                                adapt(learners[trial.run.learner].build(trial.run.seed))
                            )
                        trial.step(chunk)
                on_rows(len(chunk) * len(self.runs))
                if stop_requested() or not _alive(trials):
                    break
            else:
                for trial in trials:
                    trial.run.is_whole = True
        finally:
            events = stream.true_events(max(run.points for run in self.runs))
            for trial in _alive(trials):
                with _recording_errors(trial.run):
                    trial.finish()
                trial.run.events = tuple(events)

    def _windows(
        self, stream: Any, encoder: Encoder | None
    ) -> tuple[int, Chunk, Iterator[tuple[bool, Chunk]]]:
        """The window size, the first window, and each with whether it begins a further key."""
        size, limit = self.settings.window or DEFAULT_WINDOW, self.stream.limit(self.settings.limit)
        if encoder and names_column(encoder.schema.chosen("by")):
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
            if run.error:
                continue
            with _recording_errors(run):
                adapter = adapt(learner.build(seed))
                run.caveat, run.learner_class = caveat_of(adapter), type(adapter.model).__name__
                run.window = protocol.window
                run.model = adapter.model if learner.only else None
                run.learner_parameters = jsonable(settings_of(adapter.model))
                run.stream_parameters = jsonable(_settings_of_stream(stream))
                if isinstance(adapter, DetectorAdapter):
                    asked, warm_up = self.settings.detector_measures, self.settings.warm_up
                    run.unscored = max(
                        run.unscored, protocol.window if warm_up is None else warm_up
                    )
                    if asked and not labelled:
                        raise InputError(f"{asked[0]} needs labels, and the stream has none")
                    yield DetectionTrial(run, adapter, stream.is_anomaly, asked)
                else:
                    yield ClusteringTrial(run, adapter, protocol, labelled)


def _usual_window(n_rows: int) -> int:
    if n_rows >= 1.5 * DEFAULT_WINDOW:
        return DEFAULT_WINDOW
    return max(math.ceil(min(n_rows, DEFAULT_WINDOW) / WINDOWS_OF_SHORT_STREAM), 2)


def _settings_of_stream(stream: Stream) -> dict[str, Any]:
    if isinstance(stream, PairStream):
        return settings_of(stream.pairs) if isinstance(stream.pairs, Dataset) else {}
    settings = settings_of(stream)
    if getattr(stream, "shuffle_seed", None) is not None:
        settings["shuffle"] = True
    if isinstance(source := settings.pop("source", None), Stream):
        return _settings_of_stream(source) | {"scale": settings["scale"]}
    return {name: value for name, value in settings.items() if name not in ("frame", "matrix")}


def _checksum(chunk: Chunk, before: int) -> int:
    """In single precision, since the last digits may differ between machines."""
    with np.errstate(over="ignore"):
        before = zlib.crc32(chunk.points.astype(np.float32, order="C").tobytes(), before)
    return before if chunk.labels is None else zlib.crc32(chunk.labels.tobytes(), before)


def _alive(trials: list[Trial]) -> list[Trial]:
    return [trial for trial in trials if trial.run.error is None]


@contextlib.contextmanager
def _recording_errors(*runs: Run, culprit: tuple[Kind, str] | None = None) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        for run in runs:
            if run.error is None:
                run.fail(error, culprit)
