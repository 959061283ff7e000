"""`streamkit inspect`."""

import json

import click

from streamkit.cli.stream_options import own_learner_option
lazy from streamkit.models import summary
lazy from streamkit.models.model import Model, load_model


@click.command()
@click.argument("model")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, with all digits.")
@click.option(
    "--clusters", type=int, metavar="K", help="Show K clusters in place of those that were found."
)
@own_learner_option
def command(model: str, as_json: bool, clusters: int | None) -> None:
    """Print a saved model's clusters, with their centres in the file's own units."""
    found = load_model(model)
    found = found if isinstance(found, Model) else Model.around(found)
    found = found if clusters is None else found.recut(clusters)
    if as_json:
        click.echo(json.dumps(summary.as_data(found), default=str))
    else:
        click.echo(summary.as_text(found))
