"""`streamkit merge`."""

import logging
from typing import Any

import click

from streamkit.cli.stream_options import own_learner_option
from streamkit.errors import InputError, ParameterError
from streamkit.files.sources import check_distinct, expand
from streamkit.output.paths import check_apart, check_model_path
lazy from streamkit.models.model import Model, load_model, save_summary, tell_of_rows_kept


@click.command()
@click.argument("models", nargs=-1, required=True)
@click.option("--output", required=True, metavar="FILE", help="Where the merged model is saved.")
@own_learner_option
def command(models: tuple[str, ...], output: str) -> None:
    """Merge models that were learned apart. The clusters of the first keep their ids."""
    target = check_model_path(output)
    paths = [path for text in models for path in expand(text)]
    check_distinct(paths)
    check_apart([target], models)

    merged: Any = load_model(paths[0])
    for path in paths[1:]:
        other, pair = load_model(path), f"{paths[0]} and {path}"
        if isinstance(merged, Model) != isinstance(other, Model):
            raise InputError(
                f"{pair}: cannot merge a command's model with a bare learner, which has no "
                "columns or scale"
            )
        try:
            merged.merge(other)
        except ParameterError as error:
            raise InputError(f"{pair}: {error}") from None
    merged.forget_rows()
    if not isinstance(merged, Model):
        tell_of_rows_kept([merged])
    save_summary(merged, target)
    count = f"{len(paths):,} model{'s' * (len(paths) > 1)}"
    logging.getLogger("streamkit").info(
        f"Merged {count} of {merged.n_rows:,} rows in all, and saved {output}."
    )
