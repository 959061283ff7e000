"""`streamkit inspect`."""

import json

import click

from streamkit.cli.stream_options import own_learner_option
from streamkit.errors import ParameterError
lazy from streamkit.models import summary
lazy from streamkit.models.fleet import Fleet
lazy from streamkit.models.model import Model, load_model


@click.command()
@click.argument("model")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, with all digits.")
@click.option(
    "--clusters", type=int, metavar="K", help="Show K clusters in place of those that were found."
)
@click.option("--key", help="Show the model of this key, of one that was learned with --by.")
@own_learner_option
def command(model: str, as_json: bool, clusters: int | None, key: str | None) -> None:
    """Print a saved model's clusters, with their centres in the file's own units."""
    found = load_model(model)
    found = found if isinstance(found, Model) else Model.around(found)
    if key is not None:
        if not isinstance(found, Fleet):
            raise ParameterError(f"{model} was learned without --by, so it has no keys")
        found = found[key]
    found = found if clusters is None else found.recut(clusters)
    click.echo(
        json.dumps(summary.as_data(found), default=str) if as_json else summary.as_text(found)
    )
