"""A run as JSON, and back."""

import contextlib
import dataclasses
import math
import platform
from importlib import metadata
from typing import Any

from streamkit.contracts.event import Event
from streamkit.errors import InputError
from streamkit.evaluation.result.run import Candidate, Run
from streamkit.evaluation.result.settings import jsonable

_LIBRARIES = ("streamkit-ml", "river", "numpy", "numba", "scipy", "scikit-learn", "capymoa")
_UNLISTED = ("cause", "model", "trace")
_NUMBERS = ("left_out", "rows_per_second", "model_bytes", "learning_seconds", "measuring_seconds")


def versions() -> dict[str, str]:
    found = {}
    for name in _LIBRARIES:
        with contextlib.suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found | {"python": platform.python_version()}


def record_of(run: Run) -> dict[str, Any]:
    fields = {name: value for name, value in vars(run).items() if name not in _UNLISTED}
    by_window = {name: list(column) for name, column in run.windows.items()}
    return dict(jsonable(fields | {"windows": run.n_windows, "by_window": by_window}))


def run_of(record: Any, source: object) -> Run:
    try:
        fields = {each.name for each in dataclasses.fields(Run)} - {*_UNLISTED}
        # Older files lack these two.
        record = {"is_detector": "alerts" in record["mean"], "n_classes": 0, **record}
        run = Run(**{name: record[name] for name in fields})
        run.learner, run.stream, run.seed = str(run.learner), str(run.stream), int(run.seed)
        vars(run).update({name: _number(record[name]) for name in _NUMBERS})
        run.mean = {name: _number(value) for name, value in run.mean.items()}
        run.windows = {name: [*map(_number, x)] for name, x in record["by_window"].items()}
        run.events = tuple(Event(at, kind, tuple(a), tuple(b)) for at, kind, a, b in run.events)
        run.attempts = [Candidate(dict(values), _number(score)) for values, score in run.attempts]
        run.culprit = record["culprit"] and tuple(record["culprit"])
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(
            f"{source} is no result of this version's `evaluate` ({error!r:.60})"
        ) from None
    return run


def _number(value: Any) -> float:
    return math.nan if value is None else float(value)
