"""The promises that two ways to the same rows give the same model."""

import itertools
import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from streamkit.arrays import NOISE, Floats
from streamkit.saving import load, save
from streamkit.testing.check import Check, require
from streamkit.testing.trial import Trial, difference


def require_same(trial: Trial, learner: Any, other: Any, circumstance: str) -> None:
    part = difference(trial.answers(learner), trial.answers(other))
    require(part is None, f"the {part} differ {circumstance}")


@Check
def check_chunking(trial: Trial) -> None:
    """Chunking does not matter."""
    rows = trial.rows(trial.n_rows + 17)
    weights = trial.rng.integers(1, 4, len(rows)).astype(np.float64)
    one_by_one = trial.new()
    for x, w in zip(trial.dicts(rows), weights.tolist(), strict=True):
        one_by_one.learn_one(x, w=w)
    for size in (len(rows), 1_000, 37):
        chunked = trial.new()
        for start in range(0, len(rows), size):
            chunk = trial.named(rows[start : start + size])
            chunked.learn_many(chunk, w=weights[start : start + size].copy())
            unchanged = np.array_equal(chunk.points, rows[start : start + size])
            require(unchanged, "learn_many changed the caller's array")
            chunk.points[:] = 0.0  # A caller may reuse its buffer.
        require_same(trial, one_by_one, chunked, f"between learn_one and chunks of {size:,} rows")


@Check
def check_asking(trial: Trial) -> None:
    """Asking changes nothing, and an answer is there at any time."""
    rows, asked = trial.rows(), trial.new()
    blank = NOISE if trial.is_clusterer else 0.0
    cold = [trial.ask_one(asked, trial.dicts(rows[:1])[0]), *trial.ask(asked, rows[:2])]
    require(cold == [blank] * 3, f"with nothing learned the answer is {cold[0]}, not {blank}")
    for start, stop in itertools.pairwise(
        [0, 1, 2, 3, 5, 9, 40, *range(300, len(rows), 300), None]
    ):
        trial.taught(rows[start:stop], asked)
        _require_valid(trial, asked, trial.probe[:20], f"after row {stop or len(rows):,}")
    require_same(trial, asked, trial.taught(rows), "between a model that was asked and one not")
    for learned, what in ((rows[[0] * 500], "identical rows"), (rows[:500, :1], "one feature")):
        probe = trial.probe[:20, : learned.shape[1]]
        _require_valid(trial, trial.taught(learned), probe, f"after learning {what}")


def _require_valid(trial: Trial, learner: Any, rows: Floats, when: str) -> None:
    answer, many = learner.query(), trial.ask(learner, rows)
    if trial.is_clusterer:
        require(np.isin(many, [NOISE, *answer.ids]).all(), f"a row's cluster is no id {when}")
        finite = np.isfinite(answer.centers).all() and not np.isnan(answer.radii).any()
        require(finite, f"a centre or a radius is not a number {when}")
    else:
        require(np.isfinite(many).all(), f"a score is not finite {when}")
    singly = [trial.ask_one(learner, x) for x in trial.dicts(rows)]
    require(np.allclose(singly, many), f"rows get other answers singly than together {when}")


@Check
def check_seed(trial: Trial) -> str | None:
    """The same seed gives the same result in any process, whatever the order of a dict's keys."""
    rows = trial.rows()
    first, reordered = trial.taught(rows), trial.new()
    require_same(trial, first, trial.taught(rows), "between two runs")
    for x in trial.dicts(rows):
        reordered.learn_one(dict(reversed(x.items())))
    require_same(trial, first, reordered, "when the keys come in another order")
    if (elsewhere := _answers_in_another_process(trial, rows)) is None:
        return "in this process only: no other can import the class"
    part = difference(trial.answers(first), elsewhere)
    require(part is None, f"the {part} differ in another process (is a set or hash() in use?)")
    return None


_OTHER_PROCESS = """
import pathlib, pickle, sys
file = pathlib.Path(sys.argv[1])
try:
    trial, rows = pickle.loads(file.read_bytes())
except (ImportError, AttributeError):
    answers = None
else:
    answers = trial.answers(trial.taught(rows))
file.write_bytes(pickle.dumps(answers))
"""


def _answers_in_another_process(trial: Trial, rows: Floats) -> Any:
    try:
        job = pickle.dumps((trial, rows))
    except (pickle.PicklingError, AttributeError):
        return None
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(sys.path),
        "PYTHONHASHSEED": "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1",
    }
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "job")
        file.write_bytes(job)
        command = [sys.executable, "-c", _OTHER_PROCESS, str(file)]
        run = subprocess.run(command, env=environment, capture_output=True, text=True)
        require(run.returncode == 0, f"it fails in another process: {run.stderr[-500:]}")
        return pickle.loads(file.read_bytes())


@Check
def check_saving(trial: Trial) -> None:
    """A pickled or saved model continues exactly."""
    for position in (0, 3, trial.n_rows + 17):
        rows = trial.rows(position + trial.n_rows)
        unbroken = trial.taught(rows[:position])
        trial.answers(unbroken)
        with tempfile.TemporaryDirectory() as folder:
            save(unbroken, Path(folder, "model.sk"))
            copies = {"saved": load(Path(folder, "model.sk"))}
        # pickle cannot name a class that is defined inside a function.
        if "<locals>" not in trial.cls.__qualname__:
            copies["pickled"] = pickle.loads(pickle.dumps(unbroken))
        trial.taught(rows[position:], unbroken)
        for how, resumed in copies.items():
            trial.taught(rows[position:], resumed)
            require_same(trial, unbroken, resumed, f"for a model {how} after {position:,} rows")
