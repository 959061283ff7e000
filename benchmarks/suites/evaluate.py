"""`evaluate` as a whole process, beside MOA's `EvaluateClustering`; and the lesser commands."""

import contextlib
import functools
import os
import subprocess
import sys
import tempfile

from benchmarks import moa
from benchmarks.harness import Table, times

MAIN_JOB = "evaluate --learner atpc --stream rbf"
PAPER_GRID = " ".join(
    ["evaluate"]
    + [f"--learner {name}" for name in ("atpc", "clustream", "denstream", "clustree")]
    + [f"--stream rbf:dims={dims}" for dims in (2, 5, 10, 20)]
)
MOA_LEARNERS = ("clustream.WithKmeans", "denstream.WithDBSCAN", "clustree.ClusTree")

_moa_seconds = functools.cache(moa.evaluate_seconds)

# A child's peak memory starts from that of its parent, so a small process stands between.
_METER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def _process(options: str, **environment: str) -> tuple[float, float]:
    """Wall seconds, and peak resident megabytes."""
    command = [sys.executable, "-c", _METER, sys.executable, "-m", "streamkit"]
    output = subprocess.check_output([*command, *options.split()], env=os.environ | environment)
    seconds, peak = map(float, output.split())
    return seconds, peak / (2**20 if sys.platform == "darwin" else 2**10)


def _best(options: str, **environment: str) -> tuple[float, float]:
    """The better of two runs, so that compiling is left out."""
    return min(_process(options, **environment) for _ in range(2))


def whole_process() -> Table:
    rows = []
    for dims in (2, 20):
        theirs = _moa_seconds("clustree.ClusTree", dims)
        ours = _best(f"{MAIN_JOB}:dims={dims}")[0]
        rows.append([dims, f"{ours:.2f}", f"{theirs:.2f}", times(theirs / ours)])
    return Table(
        "The main job, as a whole process",
        f"Wall seconds of `streamkit {MAIN_JOB}`, compiled already, and of MOA's "
        "`EvaluateClustering` with ClusTree, its fastest learner: 50,000 rows with CMM, purity and "
        "silhouette. streamkit computes ARI as well.",
        ["Dimensions", "streamkit", "MOA", "Times as fast"],
        rows,
    )


def paper_grid() -> Table:
    theirs = sum(_moa_seconds(learner, 2) for learner in MOA_LEARNERS)
    _process(f"{PAPER_GRID} --limit 3000")  # Compiles.
    ours = [_process(f"{PAPER_GRID} --jobs {jobs}")[0] for jobs in (1, 2)]
    return Table(
        "A grid",
        "Wall seconds for ATPC, CluStream, DenStream and ClusTree on `rbf` at d = 2, 5, 10 and 20 "
        "(16 runs), and for MOA's three learners at d = 2 alone (3 runs); 50,000 rows a run, with "
        "CMM, purity and silhouette.",
        ["Jobs", "streamkit, 16 runs", "MOA, 3 runs", "Times as fast"],
        [
            [jobs, f"{seconds:.1f}", f"{theirs:.1f}", times(theirs / seconds)]
            for jobs, seconds in enumerate(ours, 1)
        ],
    )


def first_run() -> Table:
    with tempfile.TemporaryDirectory() as cache:
        first = _process(MAIN_JOB, NUMBA_CACHE_DIR=cache)[0]
        later = _best(MAIN_JOB, NUMBA_CACHE_DIR=cache)[0]
    return Table(
        "The first run",
        f"Wall seconds of `streamkit {MAIN_JOB}` with an empty cache of compiled code, "
        "and then again.",
        ["First", "Later", "Ratio"],
        [[f"{first:.1f}", f"{later:.2f}", f"{first / later:.1f}"]],
    )


def growth() -> Table:
    rows = []
    for learner in ("atpc", "gaussian"):
        job = f"evaluate --learner {learner} --stream rbf --limit"
        short, long = _best(f"{job} 100000"), _process(f"{job} 1000000")
        seconds = [f"{short[0]:.2f}", f"{long[0]:.2f}", f"{long[0] / short[0]:.1f}"]
        rows.append([learner, *seconds, f"{short[1]:.0f}", f"{long[1]:.0f}"])
    return Table(
        "Ten times the rows",
        "Wall seconds and peak memory of `streamkit evaluate` on 100,000 and 1,000,000 rows of "
        "`rbf`, start-up included.",
        ["Learner", "Seconds, 100k", "Seconds, 1M", "Ratio", "MB, 100k", "MB, 1M"],
        rows,
    )


def other_commands() -> Table:
    show = "show --learner atpc --stream rbf"
    commands = [f"{MAIN_JOB} --limit 100000 --window {window}" for window in (100, 10_000, 50_000)]
    commands += [f"{show} --output clusters.png", f"{show} --limit 20000 --output drift.gif"]
    commands += ["elbow --stream rbf", "check kmeans", "describe atpc", "list", "--help"]
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        _process("elbow --stream rbf --limit 100")  # Compiles.
        figures = {command: _process(command) for command in commands}
    return Table(
        "Other windows and commands",
        "One run of each as a whole process.",
        ["`streamkit`", "Seconds", "MB"],
        [[f"`{name}`", f"{time:.2f}", f"{peak:.0f}"] for name, (time, peak) in figures.items()],
    )


def tables():
    yield whole_process()
    yield first_run()


def details():
    yield paper_grid()
    yield growth()
    yield other_commands()
