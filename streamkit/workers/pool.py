"""Results in the order of their tasks, from workers that may finish in any order, or die."""

import collections
import contextlib
import itertools
import logging
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Future, wait
from typing import Any

from streamkit.errors import InputError
from streamkit.workers.executors import (
    InProcess,
    count_workers,
    open_executor,
    wind_down,
    with_notices,
)

TASKS_PER_WORKER = 4
"""So many are under way or await their turn: one slow task stalls nobody, and memory is bounded."""
_RESTARTS = 3
_PATIENCE_SECONDS = 2

_logger = logging.getLogger("streamkit")


class Crashes(InputError):
    """A task has killed each worker that took it."""


def _raise(task: object, error: InputError) -> Any:
    raise error


class Workers(contextlib.ExitStack):
    """`jobs` local processes or a Dask cluster, for as long as a `with` block lasts.

    A task takes no argument, has no side effect, and is named in errors by its `str`.
    """

    def __init__(self, jobs: int, scheduler: str | None) -> None:
        super().__init__()
        self._jobs, self._scheduler = jobs, scheduler
        self._executor = self.enter_context(open_executor(jobs, scheduler))
        self.count = count_workers(self._executor)
        self._pending: collections.deque[tuple[Any, Future[Any]]] = collections.deque()
        self._lost: InputError | None = None
        """Why the cluster can do no more."""

    def results[Value](
        self,
        tasks: Iterable[Callable[[], Value]],
        if_lost: Callable[[Any, InputError], Value] = _raise,
    ) -> Iterator[Value]:
        """Each task's result, in their order. The first that fails raises its error.

        `if_lost` may give a result for a task that kills its workers, or whose cluster is gone.
        """
        if isinstance(self._executor, InProcess):
            yield from (task() for task in tasks)
            return
        tasks = iter(tasks)
        while True:
            room = max(0, TASKS_PER_WORKER * self.count - len(self._pending))
            self._pending.extend(map(self._submit, itertools.islice(tasks, room)))
            if not self._pending:
                return
            outcome = self._oldest()
            task, _ = self._pending.popleft()
            value, notices = (
                (if_lost(task, outcome), []) if isinstance(outcome, InputError) else outcome
            )
            for notice in notices:
                _logger.info(notice)
            yield value

    def wind_down(self) -> Iterator[tuple[Any, Any]]:
        """After Ctrl-C: each task that is under way and answers in a moment, with its result."""
        wind_down(self._executor, [future for _, future in self._pending])
        for task, future in self._pending:
            if _has_succeeded(future):
                yield task, future.result()[0]

    def _submit(self, task: Any) -> tuple[Any, Future[Any]]:
        try:
            return task, self._executor.submit(with_notices, task)
        except BrokenExecutor as error:
            (failed := Future[Any]()).set_exception(error)
            return task, failed

    def _oldest(self) -> Any:
        """The outcome of the first task under way, or else why it is lost."""
        task, future = self._pending[0]
        for attempts_left in range(_RESTARTS, -1, -1):
            while not wait([future], 0 if self._lost else _PATIENCE_SECONDS).done:
                if self._lost:
                    return self._lost
                try:
                    self.count = count_workers(self._executor)
                except InputError as error:
                    self._lost = error
            try:
                return future.result()
            except BrokenExecutor:
                if attempts_left:
                    future = self._restart(task)
            except CancelledError:
                return InputError(f"the Dask scheduler at {self._scheduler} went away")
            except ImportError as error:
                raise InputError(f"a worker lacks a package: {error}") from error
            except Exception as error:
                # Dask itself runs a dead worker's tasks again, until it gives up with this.
                if type(error).__name__ != "KilledWorker":
                    raise
                break
        return Crashes(f"workers keep crashing or being killed at {task}")

    def _restart(self, suspect: Any) -> Future[Any]:
        """A dead process takes its whole pool along, so the suspect is first tried by itself."""
        _logger.info("A worker died; its work is done again.")
        with open_executor(jobs=2) as executor:
            wait([alone := executor.submit(with_notices, suspect)])
        self.close()
        self._executor = self.enter_context(open_executor(self._jobs))
        self._pending = collections.deque(
            (task, future) if task is suspect or _has_succeeded(future) else self._submit(task)
            for task, future in self._pending
        )
        return alone


def _has_succeeded(future: Future[Any]) -> bool:
    return future.done() and not future.cancelled() and not future.exception()
