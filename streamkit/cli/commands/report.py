"""`streamkit report`."""

import shutil
import sys
from collections.abc import Callable
from typing import Any

import click

from streamkit.errors import ParameterError
lazy from streamkit.evaluation.report import Report
lazy from streamkit.evaluation.report.folder import check_folder
lazy from streamkit.evaluation.result import Result


def screen_width() -> int:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else 80


def width_option(default: str) -> Callable[[Any], Any]:
    return click.option(
        "--table-width",
        type=click.FloatRange(100),
        metavar="POINTS",
        help=f"Columns of a LaTeX table that do not fit go below.  [default: {default}]",
    )


@click.command()
@click.argument("results", nargs=-1, required=True, metavar="RESULT.json...")
@click.option("--measure", multiple=True, metavar="NAME", help="Repeat it.  [default: all]")
@click.option("--output", metavar="FOLDER", help="Write the tables, tests and pictures here.")
@click.option(
    "--format", type=click.Choice(["pdf", "png", "svg"]), default="pdf", show_default=True
)
@click.option("--parameter", multiple=True, metavar="NAME", help="Draw the score against it.")
@width_option("500")
def command(
    results: tuple[str, ...],
    measure: tuple[str, ...],
    output: str | None,
    format: str,
    parameter: tuple[str, ...],
    table_width: float | None,
) -> None:
    """Compare the learners of saved results over all their streams."""
    if parameter and not output:
        raise ParameterError("--parameter draws a picture, so name a folder with --output")
    folder = check_folder(output) if output else None
    report = Report(Result.load(*results), measure)
    if folder:
        report.save(folder, format, table_width, parameter)
    click.echo(report.to_text(screen_width()))
