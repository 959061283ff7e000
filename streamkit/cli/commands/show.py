"""`streamkit show`."""

from pathlib import Path
from typing import Any

import click

from streamkit.cli.progress import row_progress
from streamkit.cli.stream_options import limit_option, shuffle_option, stream_options
from streamkit.output.paths import check_apart
from streamkit.registry import short_name
lazy from streamkit.evaluation.grid import Grid
lazy from streamkit.evaluation.snapshots import draw


@click.command()
@click.option("--learner", required=True, metavar="NAME", help="A clusterer, such as atpc.")
@stream_options()
@click.option(
    "--output",
    "--plot",
    required=True,
    metavar="FILE",
    help="A .png, .svg or .pdf of the last moment, or a .gif of the way there.",
)
@limit_option
@click.option("--window", default=1_000, show_default=True, help="Rows in a picture.")
@click.option("--seed", default=1, show_default=True, help="For the learner and the stream.")
@shuffle_option
def command(
    learner: str,
    stream: str,
    file_options: dict[str, Any],
    output: str,
    shuffle: bool | None,
    **settings: Any,
) -> None:
    """Draw a learner's rows, micro-clusters and clusters, beside any true labels."""
    check_apart([Path(output).expanduser()], [short_name(stream)[1]])
    grid = Grid("show", learner, stream, shuffle=bool(shuffle), **settings, **file_options)
    with row_progress(grid.expected_rows) as on_rows:
        draw(grid, output, on_rows)
