"""`streamkit evaluate`."""

import contextlib
import shutil
import sys
from pathlib import Path
from typing import Any

import click

from streamkit.cli.progress import row_progress
from streamkit.cli.stream_options import limit_option, stream_options
from streamkit.errors import ParameterError, StreamkitError
from streamkit.output.paths import check_apart, check_output_path, replacing
from streamkit.plots.figure import check_picture_path
from streamkit.registry import short_name
lazy from streamkit.evaluation.grid import Grid
lazy from streamkit.evaluation.result import Result

INTERRUPTED = 130
_SUMMARIES = {".csv": "to_csv", ".md": "to_markdown", ".tex": "to_latex", ".json": "to_json"}


@click.command()
@click.option(
    "--learner",
    required=True,
    multiple=True,
    metavar="NAME",
    help="Such as atpc:horizon=500, river.cluster.DBSTREAM or my_file.py:MyLearner. "
    "Repeat it for more. SHORT=NAME calls it SHORT in tables and plots; so too for a stream.",
)
@stream_options(multiple=True)
@click.option(
    "--measure",
    multiple=True,
    metavar="NAME",
    help="Repeat it for more.  [default: cmm, purity, silhouette; for a detector roc-auc, "
    "average-precision, precision, recall, f1, the same by event, and false-pages]",
)
@click.option(
    "--protocol",
    type=click.Choice(["prequential", "moa"]),
    default="prequential",
    show_default=True,
    help="Score each window before it is learned, or after it as MOA does.",
)
@click.option("--window", type=int, help="Rows in a window.  [default: 1000]")
@limit_option
@click.option("--seed", default=1, show_default=True, help="The first seed.")
@click.option("--seeds", default=1, show_default=True, help="How many seeds to run.")
@click.option("--jobs", default=1, show_default=True, help="How many processes to use.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object and no table.")
@click.option("--output", metavar="FILE", help="Write a CSV row for each window.")
@click.option(
    "--summary",
    multiple=True,
    metavar="FILE",
    help="Write the table as .csv, .md, .tex or .json. Repeat it for more.",
)
@click.option("--plot", metavar="FILE", help="Draw each measure over time, as .png, .svg or .pdf.")
@click.option(
    "--plot-series",
    metavar="FILE",
    help="Draw the first stream with the detectors' scores, their alerts and the true incidents.",
)
def command(
    learner: tuple[str, ...],
    stream: tuple[str, ...],
    measure: tuple[str, ...],
    jobs: int,
    scheduler: str | None,
    as_json: bool,
    output: str | None,
    summary: tuple[str, ...],
    plot: str | None,
    plot_series: str | None,
    **settings: Any,
) -> None:
    """Score learners on streams, and compare them."""
    windows = [] if output is None else [check_output_path(output, [".csv"])]
    summaries = [check_output_path(path, _SUMMARIES) for path in summary]
    plots = [] if plot is None else [check_picture_path(plot)]
    series = [] if plot_series is None else [check_picture_path(plot_series)]
    check_apart([*windows, *summaries, *plots, *series], [short_name(text)[1] for text in stream])

    # What a learner prints must not end up in the JSON.
    with contextlib.redirect_stdout(sys.stderr):
        grid = Grid(learner, stream, measure, **settings)
        with row_progress(grid.expected_rows) as on_rows:
            result = grid.run(jobs, scheduler, on_rows)
    _stop_if_all_failed(result)
    try:
        _save(result, windows, summaries, plots)
        for path in series:
            result.plot_series(path)
    finally:
        width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 80
        click.echo(result.to_json() if as_json else result.to_text(width))
    for message in result.failure_messages():
        click.echo(f"Error: {message}", err=True)
    if result.interrupted:
        click.echo("Interrupted: the figures cover the rows so far.", err=True)
    if result.interrupted or result.failures:
        sys.exit(INTERRUPTED if result.interrupted else 1)


def _stop_if_all_failed(result: Result) -> None:
    """With nothing to show, files from an earlier run are left as they are."""
    if not result.runs:
        click.echo("Interrupted before the first window.", err=True)
        sys.exit(INTERRUPTED)
    if len(result.failures) == len(result.runs):
        first = result.runs[0]
        if isinstance(first.cause, ParameterError):
            raise first.cause
        one_cause = len({run.error for run in result.runs}) == 1
        in_measure = first.culprit and first.culprit[0] == "measure"  # It may not name itself.
        if one_cause and not in_measure and isinstance(first.cause, StreamkitError | OSError):
            raise first.cause
        raise StreamkitError("\nError: ".join(result.failure_messages()))


def _save(result: Result, windows: list[Path], summaries: list[Path], plots: list[Path]) -> None:
    texts = {path: result.to_csv(per="window") for path in windows}
    texts |= {path: getattr(result, _SUMMARIES[path.suffix.lower()])() for path in summaries}
    for path, text in texts.items():
        with replacing(path) as file:
            file.write(text.encode(errors="backslashreplace"))
    for path in plots:
        result.plot(path)
