"""Finished runs on disk, so that an experiment repeats only what is missing or has changed."""

import functools
import hashlib
import inspect
import json
import os
import sys
from pathlib import Path
from typing import Any

from streamkit import registry
from streamkit.evaluation.passes import GridSettings, Pass
from streamkit.evaluation.recipes import LearnerRecipe, StreamRecipe
from streamkit.evaluation.result.records import record_of, run_of, versions
from streamkit.evaluation.result.run import Run
from streamkit.evaluation.result.settings import jsonable
from streamkit.output.paths import write_text


class KeptRuns:
    """A file for each run, named by a digest of all that decides its figures.

    Only text says all about a learner or a stream, so the runs of objects are not kept.
    """

    def __init__(self, folder: str | os.PathLike[str] | None) -> None:
        self._folder = Path(folder).expanduser() if folder else None
        if self._folder:
            self._folder.mkdir(exist_ok=True)
        self._digest_of, self._versions = functools.cache(_digest_of), functools.cache(versions)
        self._paths: dict[tuple[str, str, int], Path | None] = {}
        self.loaded: list[Run] = []

    def load(
        self, stream: StreamRecipe, learner: LearnerRecipe, seed: int, settings: GridSettings
    ) -> bool:
        """Add the run to `loaded` if it was kept, and say whether it was."""
        path = self._path(stream, learner, seed, settings)
        self._paths[stream.name, learner.name, seed] = path
        if path is None or not path.exists():
            return False
        run = run_of(json.loads(path.read_bytes()), path)
        run.learner, run.stream = learner.name, stream.name
        self.loaded.append(run)
        return True

    def keep(self, done: Pass) -> None:
        for run in done.runs:
            path = self._paths[run.stream, run.learner, run.seed]
            if path and run.is_whole and not run.error:
                write_text(path, json.dumps(record_of(run)))

    def _path(
        self, stream: StreamRecipe, learner: LearnerRecipe, seed: int, settings: GridSettings
    ) -> Path | None:
        given = learner.given, stream.given, *settings.asked.values()
        if not (self._folder and stream.repeats and all(isinstance(each, str) for each in given)):
            return None
        source = stream.build(seed)
        things = [registry.find("learner", registry.split(learner.given)[0]), type(source)]
        things += map(type, settings.measures.values())
        files = [*getattr(source, "paths", ()), *(path for x in things for path in _code_of(x))]
        facts = [
            learner.given,
            None if registry.names_file(stream.given) else stream.given,
            stream.file_options,
            seed,
            settings.record(),
            settings.asked,
            self._versions(),
            [self._digest_of(path) for path in files],
        ]
        digest = hashlib.sha256(json.dumps(jsonable(facts)).encode()).hexdigest()
        return self._folder / f"{digest}.json"


def _code_of(cls: Any) -> list[Path]:
    """The file of a class, and if it is in a package the files beside it."""
    path = Path(inspect.getfile(sys.modules[cls.__module__]))
    return sorted(path.parent.glob("*.py")) if "." in cls.__module__ else [path]


def _digest_of(path: str | Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
