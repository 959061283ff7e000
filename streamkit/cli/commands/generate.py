"""`streamkit generate`."""

from typing import Any

import click

import streamkit
from streamkit.cli.stream_options import limit_option, stream_options
from streamkit.output.paths import check_apart, check_output_path, naming, replacing
from streamkit.registry import names_file
from streamkit.terminal import safe_output
lazy from streamkit.output.export import write_arff, write_csv


@click.command("generate")
@stream_options(scale="none")
@click.option("--output", metavar="FILE", help="A .csv or .arff file.  [default: standard output]")
@click.option(
    "--format",
    "file_format",
    type=click.Choice(["csv", "arff"], case_sensitive=False),
    help="The format of standard output.  [default: csv]",
)
@limit_option
@click.option("--seed", type=int, help="The seed of a stream that is random.")
def command(
    stream: str,
    file_options: dict[str, Any],
    output: str | None,
    file_format: str | None,
    limit: int | None,
    seed: int | None,
) -> None:
    """Write a stream as CSV, or as ARFF for MOA."""
    writers = {"csv": write_csv, "arff": write_arff}
    if names_file(stream):
        file_options.setdefault("scale", "none")
    seeding = {} if seed is None else {"seed": seed}
    source = streamkit.make_stream(stream, **file_options, **seeding)
    limit = limit or source.default_limit
    if output is None or output == "-":
        with naming("standard output"):
            writers[file_format or "csv"](source, safe_output(), limit)
        return
    target = check_output_path(
        output, [f".{name}" for name in writers if file_format in (None, name)]
    )
    check_apart([target], [stream])
    with replacing(target) as file:
        writers[target.suffix.lower().removeprefix(".")](source, file, limit)
