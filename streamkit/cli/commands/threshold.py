"""`streamkit threshold`."""

import logging

import click

lazy from streamkit.evaluation.thresholds import choose


@click.command()
@click.argument("answers")
@click.argument("incidents")
@click.option("--by", metavar="COLUMN", help="The column of keys.  [default: one that both have]")
@click.option("--field", default="score", show_default=True, help="Such as score_2.")
def command(answers: str, incidents: str, by: str | None, field: str) -> None:
    """Choose a threshold from the answers of a run, and a file of the true incidents.

    Each incident has a start and an end, as times or as row numbers.
    """
    best, own = choose(answers, incidents, by, field)
    for name, choice in (("The run's own alerts", own), (f"Above {best.threshold:.6g}", best)):
        if choice:
            logging.getLogger("streamkit").info(
                f"{name}: {choice.figures['event-recall']:.0%} of the incidents caught, "
                f"{choice.figures['false-pages']:.2f} false pages in 1,000 rows, "
                f"event F1 {choice.figures['event-f1']:.2f}."
            )
    click.echo(f"{best.threshold:.10g}")
