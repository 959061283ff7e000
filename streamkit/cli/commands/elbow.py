"""`streamkit elbow`."""

import json
from typing import Any

import click

import streamkit
from streamkit.cli.progress import row_progress
from streamkit.cli.stream_options import limit_option, stream_options
from streamkit.files.sources import name_of
from streamkit.output.paths import check_apart
from streamkit.plots.figure import check_picture_path
from streamkit.terminal import aligned, printable
lazy from streamkit.evaluation.elbow import Elbow, elbow

_BAR_WIDTH = 40


@click.command("elbow")
@stream_options()
@click.option(
    "--max-k",
    type=click.IntRange(2, 100),
    default=10,
    show_default=True,
    metavar="K",
    help="Try 1 to K clusters.",
)
@limit_option
@click.option(
    "--seed", type=int, default=1, show_default=True, help="Fixes the sample and k-means++."
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object and no table.")
@click.option("--plot", metavar="FILE", help="Draw the curve, as .png, .svg or .pdf.")
def command(
    stream: str, file_options: dict[str, Any], as_json: bool, plot: str | None, **settings: Any
) -> None:
    """Show the cost of k-means against k, to choose n_clusters."""
    plots = [] if plot is None else [check_picture_path(plot)]
    check_apart(plots, [stream])

    source = streamkit.make_stream(stream, **file_options)
    with row_progress(settings["limit"] or source.default_limit) as progress:
        curve = elbow(source, progress=progress, **settings)
    heading = f"{printable(name_of(stream))}: {curve.n_rows:,} row{'s' * (curve.n_rows > 1)}"
    click.echo(_as_json(curve, stream) if as_json else f"{heading}\n\n{_as_table(curve)}")
    for path in plots:
        curve.plot(path, heading)


def _as_json(curve: Elbow, stream: str) -> str:
    costs = [{"k": k, "cost": cost} for k, cost in curve.costs.items()]
    counts = {"points": curve.n_rows, "strays": curve.n_strays}
    return json.dumps({"stream": stream, **counts, "elbow": curve.k, "costs": costs})


def _as_table(curve: Elbow) -> str:
    rows = [["k", "cost", ""]]
    for k, cost in curve.costs.items():
        rows.append([str(k), f"{cost:.4g}", "#" * round(_BAR_WIDTH * cost / (curve.costs[1] or 1))])
    verdict = "No clear elbow." if curve.k is None else f"The elbow is at k = {curve.k}."
    return "\n".join([*aligned(rows, right=(0, 1)), "", verdict])
