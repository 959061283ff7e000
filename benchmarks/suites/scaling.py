"""`fit` over many files: speed-up, memory, the cost of merging, and what it does to quality."""

import copy
import os
import pickle
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.metrics import adjusted_rand_score

import streamkit
from benchmarks.harness import Table, rate, seconds, times
from benchmarks.parts import CASES, LEARNERS, labelled, write_parts

PART_ROWS = 1_000_000
DIMS = 10

_COORDINATOR = """
import re, sys, streamkit
streamkit.fit("atpc", sys.argv[1], jobs=2)
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def _copies(folder: Path, n_parts: int, n_rows: int) -> str:
    """The glob of so many files. They are hard links to one, to spare the disk."""
    pattern = write_parts(folder, labelled("alike", n_rows, 7, DIMS)[0], 1)
    for index in range(1, n_parts):
        os.link(folder / "part-0.parquet", folder / f"part-{index}.parquet")
    return pattern


def speed_up(n_parts: int = 80) -> Table:
    with tempfile.TemporaryDirectory() as folder:
        stream = _copies(Path(folder), n_parts, PART_ROWS)
        streamkit.fit("atpc", [f"{folder}/part-{index}.parquet" for index in (0, 1)])
        command = [sys.executable, "-m", "streamkit", "fit", "--learner", "atpc"]
        command += ["--stream", stream, "--output", f"{folder}/model.sk", "--jobs"]
        one, two = seconds(
            *(
                lambda jobs=jobs: subprocess.run([*command, jobs], check=True, capture_output=True)
                for jobs in "12"
            ),
            rounds=1,
        )
    n_rows = n_parts * PART_ROWS
    return Table(
        "Two workers against one",
        f"The whole process of `streamkit fit --learner atpc` on {n_parts} Parquet files of "
        f"{PART_ROWS:,} rows and {DIMS} columns, compiled already; one run each.",
        ["Jobs", "Seconds", "Rows a second", "Times one"],
        [
            [1, f"{one:.1f}", rate(n_rows / one), ""],
            [2, f"{two:.1f}", rate(n_rows / two), times(one / two)],
        ],
    )


def memory() -> Table:
    rows = []
    for n_parts, n_rows in [(20, 10_000), (20, 500_000), (400, 10_000)]:
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, "-c", _COORDINATOR, _copies(Path(folder), n_parts, n_rows)]
            kibibytes = int(subprocess.run(command, check=True, capture_output=True).stdout)
        rows.append([n_parts, f"{n_parts * n_rows:,}", round(kibibytes / 1024)])
    return Table(
        "The coordinator's memory",
        "The peak resident size of the process that calls `fit` with `atpc` and two workers.",
        ["Files", "Rows", "MiB"],
        rows,
    )


def _costs(learner: str, small: Path, large: Path) -> list[object]:
    """The coordinator unpacks and merges each part's model in turn; workers do all the rest."""
    streamkit.fit(learner, small)
    start = time.process_time()  # A worker has no second thread to read ahead.
    model = streamkit.fit(learner, large)
    per_row = (time.process_time() - start) / model.n_rows
    sent, merged = pickle.dumps(model), copy.deepcopy(model)
    (merge,) = seconds(lambda: merged.merge(pickle.loads(sent)), rounds=5)
    gains = [100 * part / (part + 100 * merge) for part in (per_row * 1e6, per_row * 1e8)]
    sizes = [f"{len(sent) / 1e3:,.0f}", f"{merge * 1e3:.1f}", rate(1 / per_row)]
    return [learner.partition(":")[0], *sizes, *(f"{gain:.0f}" for gain in gains)]


def sketches() -> Table:
    with tempfile.TemporaryDirectory() as folder:
        small, large = (
            Path(_copies(Path(folder, str(n_rows)), 1, n_rows).replace("*", "0"))
            for n_rows in (5_000, 300_000)
        )
        rows = [_costs(each, small, large) for each in [*LEARNERS, "jlsmkc", "gaussian"]]
    return Table(
        "The size of a sketch, the cost of a merge, and an estimate for 100 workers",
        f"Measured on a file of 300,000 rows and {DIMS} columns: the model that a worker sends, "
        "the time to unpack and merge it, and one core's rate, reading included. The last two "
        "columns are **estimates, not measurements**: how many times as fast as one worker 100 "
        "would be with a file each, as `100 T / (T + 100 M)` for a file's time T and a merge's "
        "time M. They leave out start-up, the network and the limits of shared storage.",
        [
            "Learner",
            "Sketch, kB",
            "Merge, ms",
            "Rows a second",
            "Estimate, files of 1M rows",
            "Estimate, files of 100M rows",
        ],
        rows,
    )


def quality(seed: int = 11) -> Table:
    rows = []
    for case in CASES:
        table, labels = labelled(case, 48_000, seed)
        asked = np.arange(0, len(table), 8)
        with tempfile.TemporaryDirectory() as folder:
            streams = [write_parts(Path(folder, str(n)), table, n) for n in (1, 4, 24)]
            for learner in LEARNERS:
                found = [streamkit.fit(learner, x).predict_many(table.take(asked)) for x in streams]
                one, *merged = (adjusted_rand_score(labels[asked], np.asarray(x)) for x in found)
                rows.append([case, learner.partition(":")[0], one, *merged])
    return Table(
        "Merged against single",
        "ARI on 48,000 rows of six Gaussian clusters, learned from one file and from the same "
        "rows cut into parts. Except with `alike`, the rows are sorted by cluster, so the parts "
        "hold different ones.",
        ["Parts", "Learner", "One file", "4 files", "24 files"],
        rows,
    )


def tables():
    yield speed_up()


def details():
    yield sketches()
    yield memory()
    yield quality()
