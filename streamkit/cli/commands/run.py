"""`streamkit run`."""

import contextlib
import os
import sys
from pathlib import Path
from typing import Any

import click

from streamkit.cli.stream_options import limit_option, stream_options
from streamkit.errors import InputError, ParameterError
from streamkit.output.paths import check_apart, check_output_path, check_replaceable, locked
from streamkit.registry import make_table
from streamkit.terminal import silence
lazy from streamkit.incidents.incident import Duration
lazy from streamkit.running.resuming import open_model
lazy from streamkit.running.runner import Runner
lazy from streamkit.running.signals import Stopped
lazy from streamkit.running.sink import OutputClosed

_FORMATS = {".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl"}


def _output(text: str, given: str | None) -> tuple[Path | None, str]:
    if text == "-":
        return None, given or "csv"
    suffix = Path(text).suffix.lower()
    path = check_output_path(text, () if given or suffix in ("", ".txt") else _FORMATS)
    if given and _FORMATS.get(suffix, given) != given:
        raise ParameterError(f"--format {given} does not fit the name {text}")
    return path, given or _FORMATS.get(suffix, "csv")


@click.command()
@click.option(
    "--learner",
    "learners",
    multiple=True,
    metavar="LEARNER",
    help="A clusterer or a detector, such as atpc. Repeat it for more. A checkpoint has its own.",
)
@stream_options()
@limit_option
@click.option(
    "--output", default="-", metavar="FILE", help="A .csv or .jsonl file for the answers."
)
@click.option(
    "--format",
    type=click.Choice(["csv", "jsonl"]),
    help="The format of the answers, where the name of --output does not say.  [default: csv]",
)
@click.option("--events", metavar="FILE", help="A .csv or .jsonl file for the clusters' events.")
@click.option(
    "--incidents",
    metavar="FILE",
    help="A .csv or .jsonl file for incidents as they open and close.",
)
@click.option(
    "--min-duration",
    metavar="ROWS|TIME",
    help="Report only incidents that last this long, such as 5 rows or 10m.",
)
@click.option("--checkpoint", metavar="FILE", help="Keep the model here, and go on from it.")
@click.option(
    "--checkpoint-every",
    type=click.FloatRange(min=0),
    default=5.0,
    show_default=True,
    metavar="SECONDS",
    help="The time between checkpoints.",
)
@click.option(
    "--no-learn", is_flag=True, help="Apply the checkpoint's model and leave it as it is."
)
def command(
    learners: tuple[str, ...],
    stream: str,
    file_options: dict[str, Any],
    limit: int | None,
    output: str,
    format: str | None,
    events: str | None,
    incidents: str | None,
    min_duration: str | None,
    checkpoint: str | None,
    checkpoint_every: float,
    no_learn: bool,
) -> None:
    """Write a cluster and an alert for each row. A row is answered before it is learned."""
    saved = Path(checkpoint).expanduser() if checkpoint else None
    if no_learn and not saved:
        raise ParameterError("--no-learn applies a saved model; name it with --checkpoint")
    if no_learn and saved and not saved.exists():
        raise InputError(f"{saved}: no such file; `fit`, or `run` without --no-learn, writes it")
    if not (learners or (saved and saved.exists())):
        raise ParameterError("give --learner, or a --checkpoint that exists")
    if saved and not no_learn:
        check_replaceable(saved)
    outputs = {"answers": _output(output, format)}
    for role, text in {"events": events, "incidents": incidents}.items():
        if text == "-" and None in [path for path, _ in outputs.values()]:
            raise ParameterError(f"--{role} needs a file of its own")
        outputs |= {role: _output(text, None)} if text else {}
    if min_duration and not incidents:
        raise ParameterError("--min-duration is for --incidents, which is not given")

    paths = [path for path, _ in outputs.values() if path]
    check_apart([*filter(None, [saved]), *paths], [stream])
    with contextlib.ExitStack() as stack:
        # Before the slow imports, so that an overlapping job is refused at once.
        continued = [path for path in paths if saved and (path.is_file() or not path.exists())]
        for path in [saved, *continued] if saved and not no_learn else continued:
            if os.access(path.resolve().parent, os.W_OK):
                stack.enter_context(locked(path))

        least = Duration.of(min_duration or 1)
        table = make_table(stream, **file_options)
        model = open_model(learners, table, file_options, saved, not no_learn)
        runner = Runner(
            model, table, file_options, outputs, saved, checkpoint_every, not no_learn, least
        )
        try:
            runner.run(limit or table.default_limit)
        except Stopped as stopped:
            sys.exit(stopped.status)
        except OutputClosed:
            silence(sys.stdout)
