"""The `streamkit` command."""

import atexit
import gc
import importlib
import logging
import os
import pkgutil
import sys
from typing import Any

import click

from streamkit.cli import commands
from streamkit.errors import ParameterError, StreamkitError, unknown
from streamkit.terminal import printable_lines, silence


class _Failure(click.ClickException):
    """One line on standard error. The status is 2 for a wrong command line, else 1."""

    def __init__(self, error: Exception) -> None:
        message = error.format_message() if isinstance(error, click.UsageError) else str(error)
        super().__init__(printable_lines(message))
        is_misuse = isinstance(error, click.UsageError | ParameterError)
        self.exit_code = 2 if is_misuse else 1  # type: ignore[misc]


class _Commands(click.Group):
    def main(self, *args: Any, **kwargs: Any) -> Any:
        """A quoted glob stays whole on Windows too."""
        return super().main(*args, **{"windows_expand_args": False, **kwargs})

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in (names := self.list_commands(ctx)):
            raise _Failure(unknown("command", cmd_name, names))
        command: click.Command = importlib.import_module(f"{commands.__name__}.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly on this one.
        except (StreamkitError, OSError, click.UsageError) as error:
            raise _Failure(error) from None


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        try:
            click.echo(printable_lines(record.getMessage()), err=True)
        except OSError:  # Nobody reads the notices any more, which must not end the work.
            silence(sys.stderr)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="streamkit-ml")
def main() -> None:
    """Cluster data streams, find anomalies in them, and compare the learners that do."""
    # The matrices are small, and --jobs is the way to more cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and little garbage; scanning them is a sixth of a short run.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    logger = logging.getLogger("streamkit")
    logger.handlers = [_Notices()]
    logger.setLevel(logging.INFO)
