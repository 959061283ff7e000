"""`streamkit evaluate`."""

import contextlib
import sys
from typing import Any

import click

from streamkit.cli.commands.report import screen_width, width_option
from streamkit.cli.progress import row_progress
from streamkit.cli.stream_options import limit_option, shuffle_option, stream_options
from streamkit.errors import ParameterError, StreamkitError
from streamkit.output.paths import check_apart, check_output_path, write_text
from streamkit.plots.figure import check_picture_path
lazy from streamkit.evaluation.grid import prepare
lazy from streamkit.evaluation.report import Report
lazy from streamkit.evaluation.report.folder import check_folder
lazy from streamkit.evaluation.result import Result

INTERRUPTED = 130
_SUMMARIES = (".csv", ".md", ".tex", ".json")


@click.command()
@click.option("--config", metavar="FILE", help="An experiment file. Other options add to it.")
@click.option(
    "--learner",
    multiple=True,
    metavar="NAME",
    help="Such as atpc:horizon=500, river.cluster.DBSTREAM or my_file.py:MyLearner. "
    "A list such as [1,2] or a range such as 0.1..1 is tuned. "
    "Repeat it for more. SHORT=NAME calls it SHORT in tables and plots; so too for a stream.",
)
@stream_options(multiple=True, required=False)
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
    help="Score each window before it is learned, or after it as MOA does.  [default: prequential]",
)
@click.option("--window", type=int, help="Rows in a window.  [default: 1000]")
@limit_option
@click.option(
    "--warm-up", type=int, metavar="ROWS", help="A detector's unscored rows.  [default: a window]"
)
@click.option("--seed", type=int, help="The first seed.  [default: 1]")
@click.option("--seeds", type=int, help="How many seeds to run.  [default: 1]")
@shuffle_option
@click.option("--budget", type=int, help="Candidates for each tuned learner.  [default: 16]")
@click.option("--tuning-share", type=float, help="The part that is for tuning.  [default: 0.3]")
@click.option("--tune-by", metavar="MEASURE", help="[default: ari, silhouette or roc-auc]")
@click.option("--keep-runs", metavar="FOLDER", help="Keep finished runs, and do not repeat them.")
@click.option("--jobs", type=int, help="How many processes to use.  [default: 1]")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object and no table.")
@click.option("--output", metavar="FILE", help="Write a CSV row for each window.")
@click.option(
    "--summary",
    multiple=True,
    metavar="FILE",
    help="Write the table as .csv, .md, .tex or .json. Repeat it for more.",
)
@click.option("--report", metavar="FOLDER", help="Write the result, and all of `report`, here.")
@width_option("240, or 500 in a report")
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
    file_options: dict[str, Any],
    report: str | None,
    table_width: float | None,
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
    folder = check_folder(report) if report else None
    if folder and (folder / "result.json").exists() and not (folder / "report.md").exists():
        raise ParameterError(f"cannot write {folder / 'result.json'}: it is from no earlier report")
    settings |= {"learner": learner or None, "stream": stream or None, "measures": measure or None}
    is_saved = as_json or bool(folder) or any(x.suffix.lower() == ".json" for x in summaries)

    # What a learner prints must not end up in the JSON.
    with contextlib.redirect_stdout(sys.stderr):
        grid, jobs, scheduler = prepare(**settings, **file_options)
        check_apart([*windows, *summaries, *plots, *series], [x.given for x in grid.streams])
        with row_progress(grid.expected_rows) as on_rows:
            result = grid.run(jobs, scheduler, on_rows, is_saved)
    _stop_if_all_failed(result)
    comparison = Report(result) if folder and not result.interrupted else None
    try:
        for path in windows:
            write_text(path, result.to_csv(per="window"))
        for path in summaries:
            write_text(path, _summary(result, path.suffix.lower(), table_width))
        if folder and comparison:
            folder.mkdir(exist_ok=True)
            write_text(folder / "result.json", result.to_json())
            comparison.save(folder, width=table_width)
        for path in plots:
            result.plot(path)
        for path in series:
            result.plot_series(path)
    finally:
        shown = comparison or result
        click.echo(result.to_json() if as_json else shown.to_text(screen_width()))
    for message in result.failure_messages():
        click.echo(f"Error: {message}", err=True)
    if result.interrupted:
        unwritten = " No report was written." * bool(folder)
        click.echo(f"Interrupted: the figures cover the rows so far.{unwritten}", err=True)
        sys.exit(INTERRUPTED)
    if result.failures:
        sys.exit(1)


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


def _summary(result: Result, suffix: str, width: float | None) -> str:
    if suffix == ".tex":
        return result.to_latex(width)
    return {".csv": result.to_csv, ".md": result.to_markdown, ".json": result.to_json}[suffix]()
