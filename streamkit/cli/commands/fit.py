"""`streamkit fit`."""

import logging
from pathlib import Path
from typing import Any

import click

import streamkit
from streamkit.cli.progress import row_progress
from streamkit.cli.stream_options import limit_option, stream_options
from streamkit.output.paths import check_apart, check_model_path
lazy from streamkit.models.model import save_summary


@click.command()
@click.option(
    "--learner",
    "learners",
    multiple=True,
    required=True,
    metavar="LEARNER",
    help="A clusterer or a detector, such as atpc. Repeat it for more.",
)
@stream_options(multiple=True)
@limit_option
@click.option("--output", required=True, metavar="FILE", help="Where the model is saved.")
@click.option("--jobs", default=1, show_default=True, help="How many processes share the files.")
@click.option("--scheduler", metavar="ADDRESS", help="Learn on this Dask cluster.")
def command(
    learners: tuple[str, ...],
    stream: tuple[str, ...],
    file_options: dict[str, Any],
    limit: int | None,
    output: str,
    jobs: int,
    scheduler: str | None,
) -> None:
    """Learn a stream and save the model. It remembers all rows, unless given a horizon.

    Several files are learned apart and merged, with the same result for any number of workers.
    """
    check_apart([Path(output).expanduser()], stream)
    path = check_model_path(output)

    with row_progress(None) as on_rows:
        options = {"limit": limit, "jobs": jobs, "scheduler": scheduler, **file_options}
        model = streamkit.fit(learners, stream, on_rows=on_rows, **options)
    save_summary(model, path)
    logging.getLogger("streamkit").info(f"Learned {model.n_rows:,} rows and saved {output}.")
