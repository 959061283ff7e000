"""A progress bar on standard error, when that is a terminal."""

import contextlib
import sys
from collections.abc import Callable, Iterator

lazy from rich import progress
lazy from rich.console import Console


@contextlib.contextmanager
def row_progress(total: int | None) -> Iterator[Callable[[int], object]]:
    """Yields a function to call with each number of rows done. The bar goes when they all are."""
    if not sys.stderr.isatty():
        yield int
        return

    columns = [progress.BarColumn(), progress.TextColumn("{task.completed:,.0f} rows")]
    if total:
        columns += [progress.TaskProgressColumn(), progress.TimeRemainingColumn()]
    console = Console(stderr=True, markup=False, highlight=False)
    with progress.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=total)
        yield lambda n_rows: bar.advance(task, n_rows)
