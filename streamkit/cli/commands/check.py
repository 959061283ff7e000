"""`streamkit check`: whether a learner keeps the promises."""

import textwrap
import traceback

import click

from streamkit.errors import StreamkitError, unknown
lazy from streamkit.testing import CHECKS, BrokenPromise
lazy from streamkit.testing.check import NOT_JUDGED


@click.command()
@click.argument("learner")
@click.option(
    "--only",
    multiple=True,
    metavar="CHECK",
    help="Run this check alone, and show the traceback of a crash. Repeat it for more.",
)
def command(learner: str, only: tuple[str, ...]) -> None:
    """Test that a learner keeps the promises of every learner.

    LEARNER is a name such as kmeans:n_clusters=3, or my_file.py:MyLearner.
    """
    checks = {check.name: check for check in CHECKS}
    for name in only:
        if name not in checks:
            raise unknown("check", name, checks)
    failed = []
    for name in only or checks:
        try:
            remark = checks[name](learner)
        except BrokenPromise as broken:
            failed.append(name)
            first, _, details = str(broken).partition("\n")
            if only and broken.__cause__:
                details = "".join(traceback.format_exception(broken.__cause__)) + details
            click.echo(f"{click.style('FAILED', fg='red')}  {name:<10}  {first}")
            click.echo(textwrap.indent(details, " " * 8))
            if name == "quality" and broken.__cause__:
                break  # It crashes on plain rows, so all other checks would say the same.
        else:
            promise = checks[name].promise + (f" ({remark})" if remark else "")
            is_judged = not (remark or "").startswith(NOT_JUDGED)
            verdict = click.style("ok    ", fg="green") if is_judged else "-     "
            click.echo(f"{verdict}  {name:<10}  {promise}")
    if failed:
        raise StreamkitError(f"{learner} failed: {', '.join(failed)}")
