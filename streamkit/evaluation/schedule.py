"""Running the passes of a grid, here or on workers."""

import contextlib
import logging
from collections.abc import Callable, Iterator

from streamkit.errors import InputError
from streamkit.evaluation.passes import Pass
from streamkit.evaluation.result.run import Run
from streamkit.workers.pool import Crashes, Workers

_logger = logging.getLogger("streamkit")


def run_passes(
    local: list[Pass],
    remote: list[Pass],
    jobs: int,
    scheduler: str | None,
    on_rows: Callable[[int], object],
    on_pass: Callable[[Pass], object],
) -> None:
    """Leave each pass's runs in it, and tell `on_pass`. Ctrl-C leaves what is done so far."""

    def if_lost(lost: Pass, error: InputError) -> list[Run]:
        if isinstance(error, Crashes) and len(lost.runs) > 1:
            with Workers(jobs, scheduler) as others:  # One learner must not spoil the rest.
                return [run for (run,) in others.results(lost.singly(), if_lost)]
        if isinstance(error, Crashes):
            error = InputError("its process crashed or was killed")
        for run in lost.runs:
            run.fail(error)
        return lost.runs

    with _each_notice_once(), Workers(jobs, scheduler) as workers:
        try:
            for each, runs in zip(remote, workers.results(remote, if_lost), strict=True):
                each.runs = runs
                on_pass(each)
                on_rows(sum(run.points for run in runs))
        except KeyboardInterrupt:
            for each, runs in workers.wind_down():
                each.runs = runs
                on_pass(each)
            raise
        for each in local:
            each(on_rows)
            on_pass(each)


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
