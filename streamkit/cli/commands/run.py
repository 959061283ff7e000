"""`streamkit run`."""

import contextlib
import os
import sys
from pathlib import Path
from typing import Any

import click

from streamkit.cli.stream_options import limit_option, stream_options
from streamkit.errors import InputError, ParameterError
from streamkit.kafka.client import Address, is_topic
from streamkit.output.paths import check_apart, check_output_path, check_replaceable, locked
from streamkit.registry import make_table
from streamkit.terminal import silence
lazy from streamkit.incidents.incident import Duration
lazy from streamkit.running import resuming
lazy from streamkit.running.metrics import check_metrics_path
lazy from streamkit.running.outputs import Output, Outputs
lazy from streamkit.running.runner import Plan, Runner
lazy from streamkit.running.signals import Stopped
lazy from streamkit.running.sink import OutputClosed, Sink
lazy from streamkit.running.topic_sink import TopicSink
lazy from streamkit.saving import save

_FORMATS = {".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl"}


type Target = tuple[Path | str | None, str]
"""A file, a topic or standard output, and its format."""


def _output(text: str, given: str | None) -> Target:
    if is_topic(text):
        if given == "csv":
            raise ParameterError("the messages of a topic are JSON; leave out --format")
        return text, "jsonl"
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
    "--output",
    default="-",
    metavar="FILE",
    help="A .csv or .jsonl file, or a kafka:// topic, for the answers.",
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
@click.option("--keep", multiple=True, metavar="A,B,...", help="Columns to pass on to the answers.")
@click.option(
    "--threshold", metavar="SCORE", help="Fix the detectors' threshold, or free it with auto."
)
@click.option("--show-threshold", is_flag=True, help="Write the threshold beside each score.")
@click.option(
    "--max-keys",
    type=click.IntRange(min=1),
    metavar="COUNT",
    help="The cap for --by.  [default: 100,000]",
)
@click.option("--metrics", metavar="FILE", help="Keep the run's figures here, for Prometheus.")
def command(
    learners: tuple[str, ...],
    stream: str,
    file_options: dict[str, Any],
    limit: int | None,
    format: str | None,
    min_duration: str | None,
    checkpoint: str | None,
    checkpoint_every: float,
    no_learn: bool,
    keep: tuple[str, ...],
    threshold: str | None,
    show_threshold: bool,
    max_keys: int | None,
    metrics: str | None,
    **places: str | None,
) -> None:
    """Write a cluster and an alert for each row. A row is answered before it is learned."""
    saved = _checkpoint(checkpoint, learners, no_learn)
    if min_duration and not places["incidents"]:
        raise ParameterError("--min-duration is for --incidents, which is not given")
    targets = _targets(places, format)
    paths = [target for target, _ in targets.values() if isinstance(target, Path)]
    watched = check_metrics_path(metrics) if metrics else None
    check_apart([*filter(None, [saved, watched]), *paths], [stream])
    for target, _ in targets.values():
        if (
            is_topic(stream)
            and isinstance(target, str)
            and Address.of(target)[:2] == Address.of(stream)[:2]
        ):
            raise ParameterError(f"cannot write to {Address.of(target)}: it is also the input")
    with contextlib.ExitStack() as stack:
        # Before the slow imports, so that an overlapping job is refused at once.
        continued = [path for path in paths if saved and (path.is_file() or not path.exists())]
        for path in [saved, *continued] if saved and not no_learn else continued:
            if os.access(path.resolve().parent, os.W_OK):
                stack.enter_context(locked(path))

        asked = Duration.of(min_duration) if min_duration else None
        table = make_table(stream, **file_options)
        model = resuming.open_model(learners, table, file_options, saved, not no_learn)
        is_changed = resuming.adjust(model, learners, threshold, max_keys)
        if is_changed and saved and saved.exists() and not no_learn:
            save(model, saved)  # At once, since there may be no new row.
        if places["incidents"]:
            model.progress.min_duration = asked or model.progress.min_duration or Duration()
        marks, settings = model.progress.outputs, file_options.get("kafka_config")
        sinks = {
            role: Output(TopicSink(to, settings) if isinstance(to, str) else Sink(to, marks), kind)
            for role, (to, kind) in targets.items()
        }
        kept = [name.strip() for text in keep for name in text.split(",")]
        plan = Plan(file_options, not no_learn, saved, checkpoint_every, watched)
        runner = Runner(model, table, Outputs(sinks, kept, show_threshold), plan)
        try:
            runner.run(limit or table.default_limit)
        except Stopped as stopped:
            sys.exit(stopped.status)
        except OutputClosed:
            silence(sys.stdout)


def _checkpoint(text: str | None, learners: tuple[str, ...], no_learn: bool) -> Path | None:
    saved = Path(text).expanduser() if text else None
    if no_learn and not saved:
        raise ParameterError("--no-learn applies a saved model; name it with --checkpoint")
    if no_learn and saved and not saved.exists():
        raise InputError(f"{saved}: no such file; `fit`, or `run` without --no-learn, writes it")
    if not (learners or (saved and saved.exists())):
        raise ParameterError("give --learner, or a --checkpoint that exists")
    if saved and not no_learn:
        check_replaceable(saved)
    return saved


def _targets(places: dict[str, str | None], format: str | None) -> dict[str, Target]:
    targets = {"answers": _output(places["output"] or "-", format)}
    for role in ("events", "incidents"):
        if places[role] == "-" and None in [target for target, _ in targets.values()]:
            raise ParameterError(f"--{role} needs a file of its own")
        targets |= {role: _output(text, None)} if (text := places[role]) else {}
    return targets
