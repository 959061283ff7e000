"""`evaluate`: learners, times streams, times seeds."""

import dataclasses
import inspect
import itertools
import logging
import re
from collections.abc import Callable, Mapping
from typing import Any

import streamkit.streams
from streamkit.contracts.measure import MAX_WINDOW
from streamkit.errors import ParameterError, StreamkitError, unknown
from streamkit.evaluation.adapters.learners import DetectorAdapter, adapt
from streamkit.evaluation.passes import GridSettings, Pass
from streamkit.evaluation.recipes import LearnerRecipe, named, stream_recipes
from streamkit.evaluation.result import Result
from streamkit.evaluation.result.summary import DESCRIPTIVE
from streamkit.evaluation.schedule import carry_out
from streamkit.evaluation.trials.detection import DETECTOR_MEASURES
from streamkit.evaluation.trials.protocol import Measures, ProtocolName
from streamkit.registry import installed, make_measure, refuse_other_kinds
from streamkit.state.parameters import Parameter, Range, parameters_of
from streamkit.workers.executors import JOBS

PROTOCOL = Parameter("protocol", "prequential", choices=("prequential", "moa"))
WINDOW = Parameter("window", None, (int, type(None)), range=Range(2, MAX_WINDOW))
LIMIT = Parameter("limit", None, (int, type(None)), range=Range(1, 10**18))
SEED = Parameter("seed", 1, (int,), range=Range(0, 2**32 - 1))
SEEDS = Parameter("seeds", 1, (int,), range=Range(1, 10_000))
_ALWAYS_REPORTED = ("rows", "position", "ari-joined", *DESCRIPTIVE)


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during an evaluation. `result` holds the runs as far as they got."""

    def __init__(self, result: Result) -> None:
        super().__init__()
        self.result = result


class Grid:
    """The runs that `evaluate` is asked for, with every name and parameter checked."""

    def __init__(
        self,
        learners: Any,
        streams: Any,
        measures: Any,
        protocol: ProtocolName,
        window: int | None,
        limit: int | None,
        seed: int,
        seeds: int,
        file_options: Mapping[str, Any],
    ) -> None:
        seed = SEED.check(seed, "evaluate")
        self.seeds = range(seed, seed + SEEDS.check(seeds, "evaluate"))
        measures = _named_measures(measures) if measures else {}
        self.settings = GridSettings(
            PROTOCOL.check(protocol, "evaluate"),
            WINDOW.check(window, "evaluate"),
            LIMIT.check(limit, "evaluate"),
            _clustering_measures(measures),
            [name for name in measures if name in DETECTOR_MEASURES],
        )
        self.streams = stream_recipes(streams, file_options)
        self.learners = [LearnerRecipe(*item) for item in named("learner", learners).items()]
        if self.n_runs == 1:
            self.learners = [dataclasses.replace(self.learners[0], only=True)]
            if getattr(self.learners[0].given, "n_rows", 0):
                self.streams = [self.streams[0].in_own_units()]
        self.short_names = {
            kind: {x.name: x.given for x in some if isinstance(x.given, str) and x.given != x.name}
            for kind, some in (("learners", self.learners), ("streams", self.streams))
        }
        self._check_learners(measures)
        for stream in self.streams:
            stream.build(self.seeds[-1])

    @property
    def n_runs(self) -> int:
        return len(self.learners) * len(self.streams) * len(self.seeds)

    @property
    def expected_rows(self) -> int | None:
        """The rows of all runs together, if that is known."""
        sizes = [stream.expected_rows(self.settings.limit) or 0 for stream in self.streams]
        return sum(sizes) * len(self.learners) * len(self.seeds) if all(sizes) else None

    def _check_learners(self, measures: Mapping[str, Any]) -> None:
        detects = [
            isinstance(adapt(learner.build(self.seeds[-1])), DetectorAdapter)
            for learner in self.learners
        ]
        if any(detects) and self.settings.protocol == "moa":
            raise ParameterError("the moa protocol is for clusterers, and not for detectors")
        for name in measures:
            if (name in DETECTOR_MEASURES) not in detects:
                kind = "detectors" if name in DETECTOR_MEASURES else "clusterers"
                raise ParameterError(f"{name} is a measure for {kind}, and no learner is one")

    def _passes(self, n_tasks: float) -> tuple[list[Pass], list[Pass]]:
        """Those that must stay in this process, and those for workers: at least `n_tasks`."""
        here: list[Pass] = []
        anywhere: list[Pass] = []
        for stream in self.streams:
            repeats = stream.repeats
            for seeds in [[seed] for seed in self.seeds] if repeats else [list(self.seeds)]:
                entries = list(itertools.product(self.learners, seeds))
                travels = n_tasks and repeats
                (anywhere if travels else here).append(Pass(stream, entries, self.settings))
        if len(anywhere) < n_tasks:
            anywhere = [single for each in anywhere for single in each.singly()]
        return here, anywhere

    def run(
        self, jobs: int, scheduler: str | None, on_rows: Callable[[int], object] = int
    ) -> Result:
        """Carry out all runs. Neither a failed run nor Ctrl-C raises: the result tells of them."""
        jobs = min(JOBS.check(jobs, "evaluate"), self.n_runs) if scheduler is None else jobs
        # Learners that share a pass share the reading and part of the measuring, so a pass is
        # split only to keep workers busy.
        n_tasks = self.n_runs + 1 if scheduler is not None else 0 if jobs == 1 else 2 * jobs
        if scheduler is not None:
            self.streams = [stream.for_cluster() for stream in self.streams]
        here, anywhere = self._passes(n_tasks)
        interrupted = False
        try:
            carry_out(here, anywhere, jobs, scheduler, on_rows)
        except KeyboardInterrupt:
            interrupted = True
        runs = {(r.stream, r.learner, r.seed): r for each in here + anywhere for r in each.runs}
        order = itertools.product(self.streams, self.learners, self.seeds)
        ordered = [runs[stream.name, learner.name, seed] for stream, learner, seed in order]
        begun = [run for run in ordered if run.points or run.error]
        return Result(begun, self.settings.record() | {"names": self.short_names}, interrupted)


def _named_measures(measures: Any) -> dict[str, Any]:
    """Names that differ only in letter case, such as ARI in a table and `ari`, are one measure."""
    known, by_name = [*installed("measure"), *DETECTOR_MEASURES], {}
    for name, given in named("measure", measures).items():
        is_plain_name = given == name and re.fullmatch(r"[\w-]+", name)
        if (key := name.lower() if is_plain_name else name) in _ALWAYS_REPORTED:
            raise ParameterError(f"{name} is always reported, and cannot be asked for as a measure")
        if is_plain_name and key not in known:
            refuse_other_kinds("measure", name)
            raise unknown("measure", name, known)
        by_name[key] = given
    return by_name


def _clustering_measures(measures: Mapping[str, Any]) -> Measures:
    chosen = {}
    for name, given in measures.items():
        if name not in DETECTOR_MEASURES:
            chosen[name] = make_measure(given) if isinstance(given, str) else given
            if not callable(chosen[name]):
                raise ParameterError(f"a measure is text or a callable; got {given!r:.60}")
    return chosen


def evaluate(
    learner: Any,
    stream: Any,
    measures: Any = None,
    *,
    protocol: ProtocolName = "prequential",
    window: int | None = None,
    limit: int | None = None,
    seed: int = 1,
    seeds: int = 1,
    jobs: int = 1,
    scheduler: str | None = None,
    **file_options: Any,
) -> Result:
    """Score every learner on every stream, on identical rows.

    A run that fails is listed in `Result.failures` and spoils no other. If all fail, the first
    error is raised.

    Parameters
    ----------
    learner
        Text such as `"atpc:horizon=500"`, a learner, or a river model or pipeline; or a list of
        them, or a dict from names to them. An object is left as it is. A single run trains a copy,
        which is `Result.model`, and otherwise each run gets a fresh clone.
    stream
        Text such as `"rbf:dims=5"`, a path, a stream, a data frame, a matrix, a river dataset or
        any iterable of `(x, y)`; or a list or dict of them.
    measures
        Text, measures or functions of `(window, clustering)`, likewise. By default CMM, purity
        and silhouette, or internal measures if there are no labels.
    protocol
        `"prequential"` scores each window before it is learned, and `"moa"` after, as MOA does.
    window
        Rows in a window: 1,000, or at most 200 if the stream has under 1,500.
    limit
        Rows to take from each stream: all, or 50,000 of a generator.
    seed, seeds
        The first seed, and how many to run. They go to each learner and stream whose own seed
        is left at its default.
    jobs, scheduler
        The number of local processes, or the address of a Dask scheduler.
    file_options
        For the streams that are files, such as `label="class"`, which serves data frames too.

    Examples
    --------
    >>> import streamkit
    >>> result = streamkit.evaluate(["kmeans", "atpc"], "rbf:dims=5", limit=5_000, seeds=2)
    >>> [(run.learner, run.seed, run.mean["ari"] > 0.5) for run in result.runs]
    [('kmeans', 1, True), ('kmeans', 2, True), ('atpc', 1, True), ('atpc', 2, True)]
    """
    for name in file_options:
        known = [
            *inspect.signature(evaluate).parameters,
            *parameters_of(streamkit.streams.FileStream),
            "kafka_config",
        ]
        if name not in known:
            raise unknown("argument", name, known)
    grid = Grid(learner, stream, measures, protocol, window, limit, seed, seeds, file_options)
    result = grid.run(jobs, scheduler)
    if result.interrupted:
        raise Interrupted(result)
    if len(result.failures) == len(result.runs):
        raise result.runs[0].cause or StreamkitError(result.failure_messages()[0])
    for message in result.failure_messages():
        logging.getLogger("streamkit").warning(message)
    return result
