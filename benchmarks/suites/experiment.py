"""ATPC against tuned rivals: examples/experiment.toml. It also draws the manual's two pictures."""

from pathlib import Path

import streamkit
from benchmarks.harness import Table

ROOT = Path(__file__).parents[2]


def tables():
    result = streamkit.evaluate(config=ROOT / "examples/experiment.toml")
    if result.failures:
        raise RuntimeError("\n".join(result.failure_messages()))
    report = streamkit.Report(result, "ari")
    report.plot_ranks("ari", ROOT / "docs/images/ranks.png")
    report.plot_speed("ari", ROOT / "docs/images/speed.png")
    table, *notes = report.to_markdown().partition("\n| ARI, p")[0].strip().split("\n\n")
    header, _, *rows = (line.strip("| ").split(" | ") for line in table.splitlines())
    method = (
        "The prequential ARI of `examples/experiment.toml`: up to 10,000 rows of each stream, "
        "scaled from 0 to 1, and three seeds. `ATPC` has its defaults, which were chosen on data "
        "that includes the RBF, Segments, Chameleon and KDD sets. CluStream, ClusTree and Birch "
        "are told the number of classes, and tuning may tell `ATPC tuned`. HDBSCAN sees only a "
        "window of 500 rows or fewer."
    )
    yield Table("Tuned rivals on twelve streams", " ".join([method, *notes]), header, rows)
