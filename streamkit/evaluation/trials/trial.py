"""A run in progress: what those of clusterers and detectors share."""

import abc
import array
import time
from collections.abc import Mapping
from typing import Any

from streamkit.evaluation.result.run import Run
from streamkit.evaluation.trials.cost import Stopwatch, model_bytes
from streamkit.rows.chunk import Chunk


class Trial(abc.ABC):
    """Takes a stream window by window, and fills in a `Run`."""

    def __init__(self, run: Run, adapter: Any) -> None:
        self.run = run
        self.stopwatch = Stopwatch()
        self._adapter = adapter
        self._seconds = 0.0
        self._n_keys, self._key_start = 0, 0
        """How many keys came before this one, and their rows."""

    @abc.abstractmethod
    def _step(self, chunk: Chunk) -> Mapping[str, float] | None:
        """Score and learn one window. Return its `rows` and figures, if it was scored."""

    @abc.abstractmethod
    def _summarise(self) -> None:
        """Set the run's `mean` and `undefined`."""

    @property
    def _n_unscored(self) -> int:
        """How many more rows are only learned."""
        return max(self.run.unscored - (self.run.points - self._key_start), 0)

    def start_key(self, adapter: Any) -> None:
        """Go on with a new learner. Its figures are pooled with those of the keys before."""
        self._adapter = adapter
        self._n_keys, self._key_start = self._n_keys + 1, self.run.points

    def step(self, chunk: Chunk) -> None:
        start, run = time.perf_counter(), self.run
        figures = self._step(chunk)
        run.points += len(chunk)
        if figures is not None:
            # The position goes last: it marks the window as whole, should Ctrl-C land here.
            for name, value in {**figures, "position": run.points}.items():
                run.windows.setdefault(name, array.array("d")).append(value)
        self._seconds += time.perf_counter() - start

    def finish(self) -> None:
        run = self.run
        for column in run.windows.values():
            del column[run.n_windows :]
        run.learning_seconds = self.stopwatch.seconds
        run.measuring_seconds = max(self._seconds - run.learning_seconds, 0.0)
        run.rows_per_second = self.stopwatch.rows_per_second
        run.model_bytes = model_bytes(self._adapter.model)
        self._summarise()
