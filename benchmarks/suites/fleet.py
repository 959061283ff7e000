"""`run --by` beside a script that keeps a dict of river's HalfSpaceTrees."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Table, rate, times

SCRIPT = """
import csv, sys
from river import anomaly, preprocessing
models, out = {}, csv.writer(open("answers.csv", "w"))
for row in csv.DictReader(open(sys.argv[1])):
    key, time = row.pop("host"), row.pop("time")
    x = {name: float(text) for name, text in row.items()}
    if key not in models:
        models[key] = preprocessing.MinMaxScaler() | anomaly.HalfSpaceTrees(seed=1)
    out.writerow([key, time, models[key].score_one(x)])
    models[key].learn_one(x)
"""
CASES = (10_000, 100), (100, 10_000)


def _write(path, n_keys, n_minutes):
    rng = np.random.default_rng(7)
    values = rng.normal(rng.uniform(10, 90, (n_keys, 5)), 2, (n_minutes, n_keys, 5))
    frame = pd.DataFrame(values.reshape(-1, 5).round(2), columns=list("abcde"))
    frame["host"] = np.tile([f"host-{key}" for key in range(n_keys)], n_minutes)
    frame["time"] = pd.date_range("2026", periods=n_minutes, freq="min").repeat(n_keys)
    frame.to_csv(path, index=False)


def _cost(folder, *arguments):
    """The seconds and the peak MB of a Python process."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], cwd=folder, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{arguments} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1_000


def tables():
    rows = []
    for n_keys, n_minutes in CASES:
        with tempfile.TemporaryDirectory() as folder:
            _write(Path(folder, "all.csv"), n_keys, n_minutes)
            _write(Path(folder, "some.csv"), n_keys // 20, n_minutes)
            start_up = _cost(folder, "-c", SCRIPT, os.devnull)[0]
            peer = 20 * (_cost(folder, "-c", SCRIPT, "some.csv")[0] - start_up) + start_up
            row = [f"{n_keys:,} keys of {n_minutes:,} rows", rate(n_keys * n_minutes / peer)]
            for name in ("novelty", "gaussian"):
                options = f"--learner {name} --by host --stream all.csv --output a.csv".split()
                taken, memory = _cost(
                    folder, "-m", "streamkit", "run", *options, "--checkpoint", name
                )
                row.append(
                    f"{rate(n_keys * n_minutes / taken)}, {times(peer / taken)}, {memory:.0f} MB"
                )
            rows.append(row)
    method = (
        "Rows a second for the whole process, the ratio to the script, and the peak memory. Each "
        "key has five metrics, and the keys take turns. streamkit writes checkpoints and the "
        "script does not. To spare memory, the script is timed on a twentieth of the keys."
    )
    yield Table(
        "A model for each key", method, ["Input", "Script", "`novelty`", "`gaussian`"], rows
    )
