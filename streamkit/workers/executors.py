"""Where work runs: here, in local processes or on a Dask cluster, behind one `Executor`."""

import contextlib
import contextvars
import gc
import importlib
import logging
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, wait
from typing import Any

lazy import loky

from streamkit.errors import InputError, ParameterError
from streamkit.state.parameters import Parameter, Range

JOBS = Parameter("jobs", 1, (int,), range=Range(1, 256))
CONNECT_SECONDS = 5
FIRST_WORKER_SECONDS = 60
WIND_DOWN_SECONDS = 5

_logger = logging.getLogger("streamkit")
_stop_event: Any = None
"""In a local worker, the event by which its coordinator asks it to stop."""
_held: contextvars.ContextVar[list[str] | None] = contextvars.ContextVar("held", default=None)
"""Where notices go instead of the log. Each thread of a Dask worker has its own."""


class InProcess(Executor):
    """Runs each task as it is submitted."""

    def submit[Value](
        self, fn: Callable[..., Value], /, *args: Any, **kwargs: Any
    ) -> Future[Value]:
        future: Future[Value] = Future()
        try:
            future.set_result(fn(*args, **kwargs))
        except Exception as error:
            future.set_exception(error)
        return future


class _LocalProcesses(Executor):
    """Through loky, which needs no `__main__` guard and can send classes from a notebook."""

    def __init__(self, jobs: int) -> None:
        self.jobs = jobs
        context = loky.backend.get_context()
        self.stop_event = context.Event()
        # Nothing is sent. The pipe closes when this process ends, however it does.
        self._lifeline = context.Pipe(duplex=False)
        self._pool = loky.ProcessPoolExecutor(
            jobs,
            initializer=_start_worker,
            initargs=(self.stop_event, self._lifeline[0]),
            env={"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"},
        )

    def submit[Value](
        self, fn: Callable[..., Value], /, *args: Any, **kwargs: Any
    ) -> Future[Value]:
        future: Future[Value] = self._pool.submit(fn, *args, **kwargs)
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._pool.shutdown(wait, kill_workers=cancel_futures)


class _Cluster(Executor):
    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address

    def submit[Value](
        self, fn: Callable[..., Value], /, *args: Any, **kwargs: Any
    ) -> Future[Value]:
        # Dask's own executor garbles a result whose worker dies while the result is on its way.
        outcome: Future[Value] = Future()

        async def deliver(task: Any) -> None:
            try:
                outcome.set_result(await task)
            except Exception as error:
                outcome.set_exception(error)

        self._client.loop.add_callback(
            deliver, self._client.submit(fn, *args, pure=False, **kwargs)
        )
        return outcome

    def await_workers(self) -> int:
        """How many tasks can run at once. With no worker, Dask itself would wait for ever."""
        try:
            if not self._client.nthreads():
                _logger.info(f"Waiting for a worker to join {self._address}.")
                self._client.wait_for_workers(1, timeout=FIRST_WORKER_SECONDS)
            return max(1, sum(self._client.nthreads().values()))
        except TimeoutError:
            raise InputError(f"the Dask scheduler at {self._address} has no workers") from None
        except OSError, RuntimeError:
            raise InputError(f"the Dask scheduler at {self._address} went away") from None


def _end_with(lifeline: Any) -> None:
    with contextlib.suppress(EOFError, OSError):
        lifeline.recv()
    os._exit(1)


def _start_worker(stop_event: Any, lifeline: Any) -> None:
    global _stop_event
    _stop_event = stop_event
    threading.Thread(target=_end_with, args=(lifeline,), daemon=True).start()
    # A terminal sends Ctrl-C to every process; the coordinator alone decides what follows.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # All workers import at once, and not each when its first task comes; see also `cli.main`.
    gc.set_threshold(50_000)
    importlib.import_module("streamkit.streams.file")


def check_workers(jobs: int, scheduler: str | None) -> None:
    """Refuse a wrong choice of workers."""
    if JOBS.check(jobs, "workers") != 1 and scheduler is not None:
        raise ParameterError("give jobs or scheduler, not both: a cluster has its own workers")


@contextlib.contextmanager
def open_executor(jobs: int = 1, scheduler: str | None = None) -> Iterator[Executor]:
    """An executor with `jobs` local workers, or those of a Dask scheduler.

    Leaving the block abandons the tasks that have not finished.
    """
    check_workers(jobs, scheduler)
    if scheduler is not None:
        with _connect(scheduler) as client:
            (cluster := _Cluster(client, scheduler)).await_workers()
            yield cluster
        return
    executor = InProcess() if jobs == 1 else _LocalProcesses(jobs)
    try:
        yield executor
    finally:
        executor.shutdown(cancel_futures=True)


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise ParameterError("a scheduler needs Dask: install streamkit-ml[dask]") from None
    if not address.strip():  # Dask would start a cluster of its own.
        raise ParameterError("scheduler must be an address such as tcp://host:8786")
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except ValueError as error:
        raise ParameterError(f"{address!r} is not a scheduler's address: {error}") from None
    except OSError:
        raise InputError(f"no Dask scheduler answers at {address}") from None


def count_workers(executor: Executor) -> int:
    """How many tasks can run at once. If a cluster has lost all workers, it waits for one."""
    if isinstance(executor, _Cluster):
        return executor.await_workers()
    return executor.jobs if isinstance(executor, _LocalProcesses) else 1


def stop_requested() -> bool:
    """For a long task to ask now and then: whether it should return what it has so far."""
    return _stop_event is not None and _stop_event.is_set()


def wind_down(executor: Executor, futures: Iterable[Future[Any]]) -> None:
    """Ask local workers to stop, and give them a moment to answer."""
    if isinstance(executor, _LocalProcesses):
        executor.stop_event.set()
        wait(futures, WIND_DOWN_SECONDS)


def _is_for_the_log(record: logging.LogRecord) -> bool:
    if (held := _held.get()) is not None:
        held.append(record.getMessage())
    return held is None


@contextlib.contextmanager
def holding_notices() -> Iterator[list[str]]:
    """Keep this thread's notices out of the log, in a list."""
    notices: list[str] = []
    _logger.addFilter(_is_for_the_log)
    token = _held.set(notices)
    try:
        yield notices
    finally:
        _held.reset(token)


def with_notices[Value](task: Callable[[], Value]) -> tuple[Value, list[str]]:
    """Run a task in a worker, and keep its notices for the coordinator to pass on."""
    _logger.setLevel(logging.INFO)
    with holding_notices() as notices:
        return task(), notices
