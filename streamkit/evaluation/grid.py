"""`evaluate`: learners, times streams, times seeds."""

import dataclasses
import itertools
import logging
import os
import re
from collections.abc import Callable, Mapping
from typing import Any

from streamkit.contracts.measure import MAX_WINDOW
from streamkit.errors import ParameterError, StreamkitError, unknown
from streamkit.evaluation.adapters.learners import DetectorAdapter, adapt
from streamkit.evaluation.experiment import read_experiment
from streamkit.evaluation.kept_runs import KeptRuns
from streamkit.evaluation.passes import GridSettings, Pass, Tuning
from streamkit.evaluation.recipes import (
    LearnerRecipe,
    StreamRecipe,
    file_option_names,
    named,
    stream_recipes,
)
from streamkit.evaluation.result import Result
from streamkit.evaluation.result.summary import DESCRIPTIVE
from streamkit.evaluation.schedule import run_passes
from streamkit.evaluation.trials.detection import DETECTOR_MEASURES
from streamkit.evaluation.trials.protocol import Measures, ProtocolName
from streamkit.preprocessing.choices import names_column
from streamkit.registry import installed, make_measure, refuse_other_kinds
from streamkit.state.parameters import Parameter, Range
from streamkit.workers.executors import JOBS

_SETTINGS = {
    each.name: each
    for each in (
        Parameter("protocol", "prequential", choices=("prequential", "moa")),
        Parameter("window", None, (int, type(None)), range=Range(2, MAX_WINDOW)),
        Parameter("limit", None, (int, type(None)), range=Range(1, 10**18)),
        Parameter("seed", 1, (int,), range=Range(0, 2**32 - 1)),
        Parameter("seeds", 1, (int,), range=Range(1, 10_000)),
        Parameter("shuffle", False, (bool,)),
        Parameter("warm_up", None, (int, type(None)), range=Range(0)),
        Parameter("budget", 16, (int,), range=Range(2, 10_000)),
        Parameter("tuning_share", 0.3, (float,), range=Range(above=0, below=1)),
        Parameter("tune_by", None, (str, type(None))),
    )
}
_ALWAYS_REPORTED = ("rows", "position", "ari-joined", *DESCRIPTIVE)

_logger = logging.getLogger("streamkit")


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during an evaluation. `result` holds the runs as far as they got."""

    def __init__(self, result: Result) -> None:
        super().__init__()
        self.result = result


class Grid:
    """The runs that `evaluate` is asked for, with every name and parameter checked.

    Messages about a wrong value name the `caller`.
    """

    def __init__(
        self,
        caller: str,
        /,
        learner: Any = None,
        stream: Any = None,
        measures: Any = None,
        keep_runs: str | os.PathLike[str] | None = None,
        **given: Any,
    ) -> None:
        file_options = {name: given.pop(name) for name in file_option_names() if name in given}
        for name in given.keys() - _SETTINGS.keys():
            known = [*_SETTINGS, *file_option_names(), "measures", "keep_runs"]
            raise unknown("argument", name, known)
        if learner is None or stream is None:
            raise ParameterError("give a learner and a stream, or an experiment file as the config")
        chosen = _checked({name: each.default for name, each in _SETTINGS.items()} | given, caller)
        self._caller, self._keep_runs = caller, keep_runs
        self.seeds = range(first := chosen.pop("seed"), first + chosen.pop("seeds"))
        measures = _named_measures(measures) if measures else {}
        chosen["tune_by"] = chosen["tune_by"] and _tuning_measure(chosen["tune_by"])
        self._tuning = Tuning(*map(chosen.pop, Tuning._fields))
        self.settings = GridSettings(
            measures=_clustering_measures(measures),
            detector_measures=[name for name in measures if name in DETECTOR_MEASURES],
            asked=measures,
            tuning=None,
            **chosen,
        )
        self.streams = stream_recipes(stream, file_options)
        self.learners = [LearnerRecipe.of(*item) for item in named("learner", learner).items()]
        if self.n_runs == 1:
            self.learners = [dataclasses.replace(self.learners[0], only=True)]
            if getattr(self.learners[0].given, "n_rows", 0):
                self.streams = [self.streams[0].in_own_units()]
        self.short_names = {
            kind: {x.name: x.given for x in some if isinstance(x.given, str) and x.given != x.name}
            for kind, some in (("learners", self.learners), ("streams", self.streams))
        }
        for each in self.streams:
            self._check_stream(each)
        self._detectors = self._build_learners()
        self._check_kinds(measures)

    @property
    def n_runs(self) -> int:
        return len(self.learners) * len(self.streams) * len(self.seeds)

    @property
    def expected_rows(self) -> int | None:
        """The rows of all runs together, if that is known."""
        sizes = [
            each.expected_rows(self.settings_of_stream(each).limit) or 0 for each in self.streams
        ]
        return sum(sizes) * len(self.learners) * len(self.seeds) if all(sizes) else None

    def settings_of_stream(self, stream: StreamRecipe) -> GridSettings:
        is_tuned = any(stream.own(learner).is_tuned for learner in self.learners)
        tuning = self._tuning if is_tuned else None
        return dataclasses.replace(
            self.settings, tuning=tuning, **_checked(stream.settings, self._caller)
        )

    def _check_stream(self, stream: StreamRecipe) -> None:
        names = [learner.name for learner in self.learners]
        for name in stream.learners.keys() - names:
            raise unknown(f"learner in the stream {stream.name}", name, names)
        settings = self.settings_of_stream(stream)
        built = stream.build(self.seeds[-1], settings.shuffle)
        is_keyed = names_column(getattr(built, "by", None))
        is_surveyed = settings.tuning or any(stream.own(x).needs_classes for x in self.learners)
        if (is_surveyed or settings.shuffle) and is_keyed:
            raise ParameterError("tuning, `classes` and shuffle do not go with --by")
        if is_surveyed and not stream.repeats:
            raise ParameterError(
                f"tuning and `classes` read {stream.name} twice; give it as a file or a list"
            )

    def _build_learners(self) -> set[str]:
        """Build each candidate, so that a wrong value shows early. Returns the detectors' names."""
        learners = {
            (learner.name, learner.given if isinstance(learner.given, str) else None): learner
            for stream in self.streams
            for learner in map(stream.own, self.learners)
        }
        return {
            learner.name
            for learner in learners.values()
            for each in learner.with_classes(2).candidates(self._tuning.budget)
            if isinstance(adapt(each.build(self.seeds[-1])), DetectorAdapter)
        }

    def _check_kinds(self, measures: Mapping[str, Any]) -> None:
        detects = [learner.name in self._detectors for learner in self.learners]
        if any(detects) and self.settings.protocol == "moa":
            raise ParameterError("the moa protocol is for clusterers, and not for detectors")
        for name in measures:
            if (name in DETECTOR_MEASURES) not in detects:
                kind = "detectors" if name in DETECTOR_MEASURES else "clusterers"
                raise ParameterError(f"{name} is a measure for {kind}, and no learner is one")

    def _passes(self, kept: KeptRuns, n_tasks: int) -> tuple[list[Pass], list[Pass]]:
        """Those that must stay in this process, and those for workers: at least `n_tasks`."""
        local: list[Pass] = []
        remote: list[Pass] = []
        for stream in self.streams:
            repeats, settings = stream.repeats, self.settings_of_stream(stream)
            for seeds in [[seed] for seed in self.seeds] if repeats else [list(self.seeds)]:
                entries = itertools.product(map(stream.own, self.learners), seeds)
                if missing := [x for x in entries if not kept.load(stream, *x, settings)]:
                    (remote if n_tasks and repeats else local).append(
                        Pass(stream, missing, settings)
                    )
        if len(remote) < n_tasks:
            remote = [single for each in remote for single in each.singly()]
        return local, remote

    def run(
        self,
        jobs: int,
        scheduler: str | None,
        on_rows: Callable[[int], object] = int,
        is_saved: bool = True,
    ) -> Result:
        """Carry out all runs. Neither a failed run nor Ctrl-C raises: the result tells of them.

        Unless the result `is_saved` as JSON, or its runs are kept, they need no checksum.
        """
        self.settings = dataclasses.replace(
            self.settings, checksum=is_saved or bool(self._keep_runs)
        )
        jobs = min(JOBS.check(jobs, "evaluate"), self.n_runs) if scheduler is None else jobs
        # Learners that share a pass share the reading and part of the measuring, so a pass is
        # split only to keep workers busy.
        n_tasks = self.n_runs + 1 if scheduler is not None else 0 if jobs == 1 else 2 * jobs
        if scheduler is not None:
            self.streams = [stream.for_cluster() for stream in self.streams]
        interrupted, kept = False, KeptRuns(self._keep_runs)
        local, remote = self._passes(kept, n_tasks)
        if loaded := kept.loaded:
            _logger.info(f"{len(loaded):,} of {self.n_runs:,} runs are kept in {self._keep_runs}.")
            on_rows(sum(run.points for run in loaded))
        try:
            run_passes(local, remote, jobs, scheduler, on_rows, kept.keep)
        except KeyboardInterrupt:
            interrupted = True
        fresh = [run for each in local + remote for run in each.runs]
        runs = {(run.stream, run.learner, run.seed): run for run in loaded + fresh}
        order = itertools.product(self.streams, self.learners, self.seeds)
        ordered = [runs[stream.name, learner.name, seed] for stream, learner, seed in order]
        begun = [run for run in ordered if run.points or run.error]
        for run in begun:  # Only the grid knows this of a run whose process died.
            run.is_detector = run.learner in self._detectors
        tuning = self._tuning if any(run.chosen for run in begun) else None
        settings = dataclasses.replace(self.settings, tuning=tuning).record()
        return Result(begun, settings | {"names": self.short_names}, interrupted)


def _checked(settings: Mapping[str, Any], caller: str) -> dict[str, Any]:
    return {name: _SETTINGS[name].check(value, caller) for name, value in settings.items()}


def prepare(config: Any = None, **given: Any) -> tuple[Grid, int, str | None]:
    """The grid of `evaluate`'s arguments, and where to run it. Those that are None are not given.

    They take the place of an experiment file's, except that learners and streams add to its own.
    """
    arguments = {} if config is None else read_experiment(config)
    given = {name: value for name, value in given.items() if value is not None}
    for kind in ("learner", "stream"):
        if kind in arguments and kind in given:
            given[kind] = arguments[kind] | named(kind, given[kind])
    arguments |= given
    jobs, scheduler = arguments.pop("jobs", 1), arguments.pop("scheduler", None)
    return Grid("evaluate", **arguments), jobs, scheduler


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


def _tuning_measure(text: str) -> str:
    """Its name as runs report it, once it is known to be a measure."""
    if text.lower() == "ari-joined":
        return text.lower()
    _clustering_measures(by_name := _named_measures(text))
    return next(iter(by_name))


def _clustering_measures(measures: Mapping[str, Any]) -> Measures:
    chosen = {}
    for name, given in measures.items():
        if name not in DETECTOR_MEASURES:
            chosen[name] = make_measure(given) if isinstance(given, str) else given
            if not callable(chosen[name]):
                raise ParameterError(f"a measure is text or a callable; got {given!r:.60}")
    return chosen


def evaluate(
    learner: Any = None,
    stream: Any = None,
    measures: Any = None,
    *,
    config: str | os.PathLike[str] | None = None,
    protocol: ProtocolName | None = None,
    window: int | None = None,
    limit: int | None = None,
    seed: int | None = None,
    seeds: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    **options: Any,
) -> Result:
    """Score every learner on every stream, on identical rows.

    A run that fails is listed in `Result.failures` and spoils no other. If all fail, the first
    error is raised.

    Parameters
    ----------
    learner
        Text such as `"atpc:horizon=500"`, a learner, a river model or pipeline, or a scikit-learn
        estimator; or a list of them, or a dict from names to them. In text, a list `[1,2]` or a
        range `0.1..1` is tuned. An object is left as it is. A single run trains a copy, which is
        `Result.model`, and otherwise each run gets a fresh clone.
    stream
        Text such as `"rbf:dims=5"`, a path, a stream, a data frame, a matrix, a river dataset or
        any iterable of `(x, y)`; or a list or dict of them.
    measures
        Text, measures or functions of `(window, clustering)`, likewise. By default CMM, purity
        and silhouette, or internal measures if there are no labels.
    config
        An experiment file, which gives the arguments that are left out.
    protocol
        `"prequential"`, the default, scores each window before it is learned, and `"moa"` after.
    window
        Rows in a window: 1,000, or at most 200 if the stream has under 1,500.
    limit
        Rows to take from each stream: all, or 50,000 of a generator.
    seed, seeds
        The first seed, and how many to run. They go to each learner and stream whose own seed
        is left at its default.
    jobs, scheduler
        The number of local processes, or the address of a Dask scheduler.
    options
        `shuffle`, `warm_up`, `budget`, `tuning_share`, `tune_by` and `keep_runs`, as in
        docs/experiments.md; and those for files and data frames, such as `label="class"`.

    Examples
    --------
    >>> import streamkit
    >>> result = streamkit.evaluate(["kmeans", "atpc"], "rbf:dims=5", limit=5_000, seeds=2)
    >>> [(run.learner, run.seed, run.mean["ari"] > 0.5) for run in result.runs]
    [('kmeans', 1, True), ('kmeans', 2, True), ('atpc', 1, True), ('atpc', 2, True)]
    """
    options |= {"protocol": protocol, "window": window, "limit": limit, "seed": seed}
    options |= {"seeds": seeds, "jobs": jobs, "scheduler": scheduler}
    grid, jobs, scheduler = prepare(
        config, learner=learner, stream=stream, measures=measures, **options
    )
    result = grid.run(jobs, scheduler)
    if result.interrupted:
        raise Interrupted(result)
    if len(result.failures) == len(result.runs):
        raise result.runs[0].cause or StreamkitError(result.failure_messages()[0])
    for message in result.failure_messages():
        _logger.warning(message)
    return result
