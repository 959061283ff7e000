"""Running the passes of a grid, here or on workers."""

import contextlib
import logging
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future, as_completed
from typing import TypeAlias

from streamkit.errors import StreamkitError
from streamkit.evaluation.passes import Pass
from streamkit.evaluation.result.run import Run
from streamkit.parallel import open_executor, wind_down, with_notices

Outcome: TypeAlias = Future[tuple[list[Run], list[str]]]

_logger = logging.getLogger("streamkit")


class Schedule:
    """Carries out passes, and leaves their runs in them. Ctrl-C leaves what is done so far."""

    def __init__(self, jobs: int, scheduler: str | None, on_rows: Callable[[int], object]) -> None:
        self._jobs, self._scheduler, self._on_rows = jobs, scheduler, on_rows

    def carry_out(self, here: list[Pass], anywhere: list[Pass]) -> None:
        with _each_notice_once():
            with open_executor(self._jobs, self._scheduler) as executor:
                lost = self._on_executor(executor, anywhere, meanwhile=here)
            for each in lost:
                self._run_apart(each)

    def _on_executor(
        self, executor: Executor, passes: list[Pass], meanwhile: list[Pass]
    ) -> list[Pass]:
        """Returns the passes that were lost because a local worker died."""
        waiting: dict[Outcome, Pass] = {executor.submit(with_notices, x): x for x in passes}
        lost = []
        try:
            for each in meanwhile:
                each(self._on_rows)
            for future in as_completed(list(waiting)):
                if not self._collect(future, each := waiting.pop(future)):
                    lost.append(each)
        except KeyboardInterrupt:
            wind_down(executor, waiting)
            for future, each in waiting.items():
                if future.done() and not future.cancelled() and not future.exception():
                    self._collect(future, each)
            raise
        return lost

    def _collect(self, future: Outcome, source: Pass) -> bool:
        try:
            source.runs, notices = future.result()
        except BrokenExecutor:
            return False
        except Exception as error:
            gone = StreamkitError("the scheduler went away or cancelled the run")
            for run in source.runs:
                run.fail(gone if isinstance(error, CancelledError) else error)
            return True
        for notice in notices:
            _logger.info(notice)
        self._on_rows(sum(run.points for run in source.runs))
        return True

    def _run_apart(self, lost: Pass) -> None:
        """A dead process takes its whole pool along, so each run now gets a pool of its own."""
        for index, single in enumerate(lost.singly()):
            with open_executor(jobs=2) as executor:
                if self._on_executor(executor, [single], meanwhile=[]):
                    single.runs[0].fail(StreamkitError("its process crashed or was killed"))
            lost.runs[index] = single.runs[0]


@contextlib.contextmanager
def _each_notice_once() -> Iterator[None]:
    """Every pass over a file would repeat what its reader has to say."""
    given: set[str] = set()

    def is_new(record: logging.LogRecord) -> bool:
        new = record.getMessage() not in given
        given.add(record.getMessage())
        return new

    _logger.addFilter(is_new)
    try:
        yield
    finally:
        _logger.removeFilter(is_new)
