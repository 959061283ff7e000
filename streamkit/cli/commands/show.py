"""`streamkit show`."""

from typing import Any

import click

from streamkit.cli.progress import row_progress
from streamkit.cli.stream_options import limit_option, stream_options
from streamkit.output.paths import check_apart, check_output_path
from streamkit.plots.figure import PICTURE_SUFFIXES, save_figure
from streamkit.registry import short_name
lazy from streamkit.evaluation.grid import SEED, WINDOW, Grid
lazy from streamkit.evaluation.snapshots import take_snapshots
lazy from streamkit.plots.clusters import draw_moment, save_animation

MAX_FRAMES = 100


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
def command(
    learner: str,
    stream: str,
    file_options: dict[str, Any],
    output: str,
    limit: int | None,
    window: int,
    seed: int,
) -> None:
    """Draw a learner's rows, micro-clusters and clusters."""
    path = check_output_path(output, [*PICTURE_SUFFIXES, ".gif"])
    check_apart([path], [short_name(stream)[1]])

    window, seed = WINDOW.check(window, "show"), SEED.check(seed, "show")
    grid = Grid(learner, stream, None, "prequential", window, limit, seed, 1, file_options)
    model, (source,) = grid.learners[0].build(seed), grid.streams
    animated = path.suffix.lower() == ".gif"
    with row_progress(grid.expected_rows) as on_rows:
        most = MAX_FRAMES if animated else 1
        snapshots = take_snapshots(
            model, source.build(seed), window, source.limit(limit), most, on_rows
        )
    name = f"{grid.learners[0].name} on {source.name}"
    if animated:
        save_animation(snapshots, name, path)
    else:
        save_figure(draw_moment(snapshots[-1], name), path)
