"""The options that commands share: `--stream`, how a file is read, and others."""

import functools
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import click

from streamkit import registry
from streamkit.errors import ParameterError

Callback = Callable[..., Any]

_SOURCES = "A name such as rbf:dims=5, a path, a quoted glob, kafka://..., or - for standard input."
_FILE_OPTIONS: dict[str, dict[str, Any]] = {
    "label": {"metavar": "COLUMN", "help": "The column of true labels. It is never learned."},
    "id": {"metavar": "COLUMN", "help": "The column that names each row. It is never learned."},
    "by": {"metavar": "COLUMN", "help": "Give each value of this column a model of its own."},
    "time": {"metavar": "COLUMN", "help": "The column of times, by default the first with dates."},
    "columns": {"metavar": "A,B,...", "help": "Use these columns and no others."},
    "ignore": {"metavar": "A,B,...", "help": "Leave these columns out."},
    "scale": {
        "type": click.Choice(["auto", "minmax", "standard", "none"]),
        "help": "Bring columns in different units to one scale.",
    },
    "on_error": {
        "type": click.Choice(["stop", "skip"]),
        "help": "Stop at a bad row, or count it and go on.",
    },
    "header": {
        "type": click.Choice(["auto", "yes", "no"]),
        "help": "Whether a CSV's first row names its columns.",
    },
    "decimal": {
        "type": click.Choice(["auto", "point", "comma"]),
        "help": "The decimal mark, where 1,234 or 1.234 could be read both ways.",
    },
    "encoding": {"metavar": "NAME", "help": "Such as cp1252 or utf-16."},
    "kafka_config": {"metavar": "FILE", "help": "Kafka's client settings, as lines of name=value."},
}
_DEFAULTS = {
    "on_error": "stop, but skip on Kafka",
    "header": "auto",
    "decimal": "auto",
    "encoding": "utf-8",
}
# Not 10.000 or 1,5, which mean different numbers in different countries.
_COUNT = re.compile(r"\d[\d_]{0,30}|\d{1,3}(,\d{3})+|\d+(\.\d+)?[eE]\+?\d\d?")


def _row_count(text: str) -> int:
    count = Decimal(text.replace(",", "")) if _COUNT.fullmatch(text) else 0
    if count < 1 or count != int(count):
        raise ValueError(f"{text!r} is no count of rows from 1 up, such as 10000, 10,000 or 1e4")
    return int(count)


limit_option = click.option(
    "--limit",
    type=_row_count,
    metavar="ROWS",
    help="Stop after this many rows.  [default: all, or 50,000 of an endless stream]",
)
shuffle_option = click.option(
    "--shuffle", is_flag=True, default=None, help="Give a file's rows an order by the seed."
)


def _import_learners(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> None:
    for text in texts:
        registry.parse("learner", text)


own_learner_option = click.option(
    "--learner",
    multiple=True,
    expose_value=False,
    callback=_import_learners,
    metavar="FILE.py:CLASS",
    help="A learner in the saved model that is no installed plugin.",
)


def _refuse_extra(_: click.Context, __: click.Parameter, extra: tuple[str, ...]) -> None:
    """The shell turns a glob without quotes into one value and extra arguments."""
    if extra:
        raise ParameterError(
            f"unexpected {extra[0]!r}; put a glob, or a value with spaces, in quotes: "
            "--stream 'part*.csv'"
        )


def _one_value(name: str, values: tuple[str, ...]) -> str:
    """Lists of columns add up, whereas of two other values one would be passed over unseen."""
    if name in ("columns", "ignore"):
        return ",".join(values)
    if len(set(values)) > 1:
        raise ParameterError(f"{_flag(name)} takes one value; got {' and '.join(values)}")
    return values[0]


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def stream_options(
    multiple: bool = False, scale: str = "auto", required: bool = True
) -> Callable[[Callback], Callback]:
    """Give a command `stream`, and in `file_options` those of the file options that were given.

    `scale` is what the command does without `--scale`, for its help.
    """
    defaults = {**_DEFAULTS, "scale": scale}

    def decorate(callback: Callback) -> Callback:
        @functools.wraps(callback)
        def gathering(**arguments: Any) -> Any:
            typed = {name: arguments.pop(name) for name in _FILE_OPTIONS}
            given = {name: _one_value(name, values) for name, values in typed.items() if values}
            return callback(file_options=given, **arguments)

        for name, settings in reversed(_FILE_OPTIONS.items()):
            default = f"  [default: {defaults[name]}]" if name in defaults else ""
            settings = {**settings, "help": settings["help"] + default}
            click.option(_flag(name), multiple=True, **settings)(gathering)
        extra = click.argument(
            "extra", nargs=-1, metavar="", expose_value=False, callback=_refuse_extra
        )
        help = _SOURCES + " Repeat it for more." * multiple
        option = click.option(
            "--stream", required=required, multiple=multiple, metavar="SOURCE", help=help
        )
        return option(extra(gathering))

    return decorate
