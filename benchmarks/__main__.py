"""Run the named suites, or all, and rewrite their sections of docs/benchmarks.md."""

import importlib
import os
import pkgutil
import platform
import re
from importlib import metadata
from pathlib import Path

import click

from benchmarks import suites

PAGE = Path(__file__).parent.parent / "docs/benchmarks.md"
SUITES = [module.name for module in pkgutil.iter_modules(suites.__path__)]
LIBRARIES = (
    "numba",
    "numpy",
    "river",
    "scikit-learn",
    "scikit-fuzzy",
    "betulars",
    "capymoa",
    "evoc",
    "fast-hdbscan",
    "krcf",
)


def libraries() -> str:
    versions = ", ".join(f"{name} {metadata.version(name)}" for name in LIBRARIES)
    return f"The libraries are {versions}.\n"


def machine() -> str:
    from llvmlite import binding

    return (
        f"*Measured on {os.cpu_count()} cores ({binding.get_host_cpu_name()}) under "
        f"{platform.system()}, with Python {platform.python_version()}.*\n"
    )


def write_section(name: str, text: str) -> None:
    section = re.compile(rf"(?<=<!-- {name} -->\n).*?(?=<!-- /{name} -->)", re.DOTALL)
    page, count = section.subn(lambda _: text, PAGE.read_text(encoding="utf-8"))
    if not count:
        raise click.ClickException(f"{PAGE} has no section marked <!-- {name} -->")
    PAGE.write_text(page, encoding="utf-8")


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(SUITES))
@click.option("--dry-run", is_flag=True, help="Only print the tables.")
@click.option(
    "--details", is_flag=True, help="Print the further tables, which the page leaves out."
)
def main(names: tuple[str, ...], dry_run: bool, details: bool) -> None:
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
    for name in names or SUITES:
        suite, tables = importlib.import_module(f"{suites.__name__}.{name}"), []
        for table in getattr(suite, "details" if details else "tables", list)():
            click.echo(table)
            tables.append(str(table))
        if tables and not (dry_run or details):
            write_section(name, "\n".join([*tables, machine()]))
            write_section("libraries", libraries())


if __name__ == "__main__":
    main()
