"""`streamkit list`: the installed plugins."""

import click

from streamkit import registry
from streamkit.errors import StreamkitError
from streamkit.registry.summaries import summary
from streamkit.terminal import aligned


@click.command()
@click.argument(
    "kinds",
    nargs=-1,
    type=click.Choice([f"{kind}s" for kind in registry.KINDS], case_sensitive=False),
)
def command(kinds: tuple[str, ...]) -> None:
    """List the learners, streams and measures, and where each comes from."""
    problems: list[str] = []
    for kind in registry.KINDS:
        if kinds and f"{kind}s" not in kinds:
            continue
        rows = []
        for plugin in (plugin for claims in registry.installed(kind).values() for plugin in claims):
            try:
                about, problem = summary(plugin), plugin.clash
            except StreamkitError as error:
                problem = str(error)
            if problem:
                problems.append(problem)
            rows.append((plugin.name, plugin.distribution, "(unusable)" if problem else about))
        click.secho(f"{kind.title()}s", bold=True)
        for line in aligned(rows):
            click.echo(f"  {line}")
    for problem in problems:
        click.echo(f"Warning: {problem}", err=True)
