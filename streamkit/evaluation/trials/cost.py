"""What a learner costs in time and in memory."""

import math
import pickle
import sys
import time
import types
from collections.abc import Callable
from typing import Any

from numba.core import event


class _Loads(event.Listener):  # type: ignore[misc]
    """Counts the times that numba compiled a kernel or loaded one from its cache."""

    count = 0

    def on_start(self, _: Any) -> None:
        _Loads.count += 1

    def on_end(self, _: Any) -> None:
        pass


event.register("numba:compiler_lock", _Loads())


class Stopwatch:
    """Times calls. Its rate is by this thread's processor time, so other runs do not lower it.

    The rate leaves out the first call, in which batches are still tiny, and any that had to
    import, compile or load code: that comes once in a process, and would count against whichever
    learner ran first.
    """

    def __init__(self) -> None:
        self.seconds = 0.0
        self._is_first = True
        self._steady_seconds = 0.0
        self._steady_rows = 0

    def time[Value](self, work: Callable[[], Value], n_rows: int = 0) -> Value:
        loaded = _Loads.count, len(sys.modules)
        start, processor_start = time.perf_counter(), time.thread_time()
        value = work()
        processor_seconds = time.thread_time() - processor_start
        self.seconds += time.perf_counter() - start
        if not self._is_first and loaded == (_Loads.count, len(sys.modules)):
            self._steady_seconds += processor_seconds
            self._steady_rows += n_rows
        self._is_first = False
        return value

    @property
    def rows_per_second(self) -> float:
        """NaN if no call counts."""
        is_known = self._steady_rows and self._steady_seconds
        return self._steady_rows / self._steady_seconds if is_known else math.nan


class _ByteCounter:
    count = 0

    def write(self, data: Any) -> None:
        self.count += memoryview(data).nbytes


class _StatePickler(pickle.Pickler):
    def persistent_id(self, obj: Any) -> int | None:
        """Code is not state, and local classes and lambdas would not pickle."""
        return 0 if isinstance(obj, type | types.FunctionType) else None


def model_bytes(model: Any) -> float:
    """The size of the model's state when pickled, or NaN if it cannot be."""
    counter = _ByteCounter()
    try:
        _StatePickler(counter, protocol=5).dump(model)
    except pickle.PicklingError, TypeError, RecursionError:
        return math.nan
    return float(counter.count)
