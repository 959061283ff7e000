"""`streamkit describe`: what a learner, stream or measure is, and its parameters."""

import inspect
from collections.abc import Iterator
from typing import Any

import click

from streamkit import registry
from streamkit.errors import ParameterError, unknown
from streamkit.registry.loading import WrongKind
from streamkit.registry.summaries import docstring
from streamkit.state.parameters import Parameter, idea_of, parameters_of


@click.command()
@click.argument("name")
def command(name: str) -> None:
    """Show the parameters of a learner, stream or measure.

    NAME is one from `streamkit list`, an import path, or my_file.py:MyLearner.
    """
    text, (name, options) = name, registry.split(name)
    for kind, cls in _classes(name):
        if options:
            _check_options(kind, text)
        claims = registry.installed(kind).get(name.lower())
        origin = f" from {claims[0].distribution}" if claims else ""
        click.secho(f"{name}: a {kind}{origin} (class {cls.__name__})", bold=True)
        idea = idea_of(inspect.cleandoc(docstring(cls))) or "It has no docstring."
        click.echo(f"\n{idea}\n")
        for fact in _facts(kind, cls):
            click.echo(fact)
        parameters = parameters_of(cls).values()
        click.secho("Parameters" if parameters else "It has no parameters.", bold=bool(parameters))
        for parameter in parameters:
            click.echo(f"  {parameter.name}{_default(parameter)}")
            if parameter.about:
                click.echo(click.wrap_text(parameter.about, 100, " " * 6, " " * 6))


def _check_options(kind: registry.Kind, text: str) -> None:
    """Without building the class, whose required parameters the user may be here to look up."""
    cls, written = registry.parse(kind, text)
    for parameter in parameters_of(cls).values():
        if parameter.name in written:
            parameter.check(written[parameter.name], cls.__name__)


def _classes(name: str) -> Iterator[tuple[registry.Kind, type[Any]]]:
    """A name may be that of a learner and of a stream as well."""
    if kinds := [kind for kind in registry.KINDS if name.lower() in registry.installed(kind)]:
        yield from ((kind, registry.find(kind, name)) for kind in kinds)
        return
    if "." not in name:
        names = (known for kind in registry.KINDS for known in registry.installed(kind))
        raise unknown("name", name, names)
    for kind in registry.KINDS:
        try:
            yield kind, registry.find(kind, name)
        except WrongKind:
            continue
        return
    raise ParameterError(f"{name} is neither a learner, a stream nor a measure")


def _facts(kind: registry.Kind, cls: Any) -> Iterator[str]:
    if kind == "measure":
        direction = "higher" if cls.bigger_is_better else "lower"
        labels = "needs" if cls.needs_labels else "does not need"
        low, high = cls.range
        yield f"Range: {low:g} to {high:g}; {direction} is better. It {labels} labels.\n"
    elif hasattr(cls, "can_merge"):
        job = "Clusterer" if hasattr(cls, "predict_one") else "Anomaly detector"
        yield f"{job}. Its models {'can' if cls.can_merge() else 'cannot'} be merged.\n"


def _default(parameter: Parameter) -> str:
    if parameter.default is inspect.Parameter.empty:
        return " (required)"
    keyword = parameter.default is None or isinstance(parameter.default, bool)
    return f"={str(parameter.default).lower() if keyword else parameter.default}"
