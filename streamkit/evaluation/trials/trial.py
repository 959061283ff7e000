"""A run in progress: what those of clusterers and detectors share."""

import abc
import array
import time
from collections.abc import Mapping

from streamkit.evaluation.result.run import Run
from streamkit.evaluation.trials.cost import Stopwatch, model_bytes
from streamkit.rows.chunk import Chunk


class Trial(abc.ABC):
    """Takes a stream window by window, and fills in a `Run`."""

    def __init__(self, run: Run, model: object) -> None:
        self.run = run
        self.stopwatch = Stopwatch()
        self._model = model
        self._seconds = 0.0

    @abc.abstractmethod
    def _step(self, chunk: Chunk) -> Mapping[str, float] | None:
        """Score and learn one window. Return its `rows` and figures, if it was scored."""

    @abc.abstractmethod
    def _summarise(self) -> None:
        """Set the run's `mean` and `undefined`."""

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
        run.model_bytes = model_bytes(self._model)
        self._summarise()
