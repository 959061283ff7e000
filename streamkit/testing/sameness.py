"""The promises that two ways to the same rows give the same model."""

import copy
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
from streamkit.contracts.series import SeriesDetector
from streamkit.saving import load, save
from streamkit.testing.check import Check, require
from streamkit.testing.subject import Subject, difference, held_by


def require_same(subject: Subject, learner: Any, other: Any, circumstance: str) -> None:
    part = difference(subject.answers(learner), subject.answers(other))
    require(part is None, f"the {part} differ {circumstance}")


@Check
def check_chunking(subject: Subject) -> None:
    """Chunking does not matter."""
    rows = subject.rows(subject.n_rows + 17)
    weights = subject.rng.integers(1, 4, len(rows)).astype(np.float64)
    one_by_one = subject.new()
    for x, w in zip(subject.dicts(rows), weights.tolist(), strict=True):
        one_by_one.learn_one(x, w=w)
    for size in (len(rows), 1_000, 37):
        chunked = subject.new()
        for start in range(0, len(rows), size):
            chunk = subject.named(rows[start : start + size])
            chunked.learn_many(chunk, w=weights[start : start + size].copy())
            unchanged = np.array_equal(chunk.points, rows[start : start + size])
            require(unchanged, "learn_many changed the caller's array")
            chunk.points[:] = 0.0  # A caller may reuse its buffer.
        require_same(subject, one_by_one, chunked, f"between learn_one and chunks of {size:,} rows")


@Check
def check_asking(subject: Subject) -> None:
    """Asking changes nothing, and an answer is there at any time."""
    rows, asked = subject.rows(), subject.new()
    blank = NOISE if subject.is_clusterer else 0.0
    cold = [subject.ask_one(asked, subject.dicts(rows[:1])[0]), *subject.ask(asked, rows[:2])]
    require(cold == [blank] * 3, f"with nothing learned the answer is {cold[0]}, not {blank}")
    for start, stop in itertools.pairwise(
        [0, 1, 2, 3, 5, 9, 40, *range(300, len(rows), 300), None]
    ):
        subject.taught(rows[start:stop], asked)
        _require_valid(subject, asked, subject.probe[:20], f"after row {stop or len(rows):,}")
    require_same(subject, asked, subject.taught(rows), "between a model that was asked and one not")
    for learned, what in ((rows[[0] * 500], "identical rows"), (rows[:500, :1], "one feature")):
        probe = subject.probe[:20, : learned.shape[1]]
        _require_valid(subject, subject.taught(learned), probe, f"after learning {what}")


def _require_valid(subject: Subject, learner: Any, rows: Floats, when: str) -> None:
    answer, many = learner.query(), subject.ask(learner, rows)
    if subject.is_clusterer:
        require(np.isin(many, [NOISE, *answer.ids]).all(), f"a row's cluster is no id {when}")
        finite = np.isfinite(answer.centers).all() and not np.isnan(answer.radii).any()
        require(finite, f"a centre or a radius is not a number {when}")
    else:
        require(np.isfinite(many).all(), f"a score is not finite {when}")
        for name, ask in (
            ("contributions", learner.explain_many),
            ("expected", learner.expect_many),
        ):
            shape, wanted = ask(subject.named(rows)).shape, (len(rows), len(learner.features))
            require(shape == wanted, f"{name} has the shape {shape}, and not {wanted} as X has")
    if isinstance(learner, SeriesDetector):  # Each row is the context of the next.
        learner = copy.deepcopy(learner)
        learner.flush()
        many, singly = subject.ask(learner, rows), []
        for row in rows[:, np.newaxis]:
            singly.append(subject.ask_one(learner, subject.dicts(row)[0]))
            learner.pass_over(subject.named(row))
    else:
        singly = [subject.ask_one(learner, x) for x in subject.dicts(rows)]
    require(np.allclose(singly, many), f"rows get other answers singly than together {when}")


@Check
def check_seed(subject: Subject) -> str | None:
    """The same seed gives the same result in any process, whatever the order of a dict's keys."""
    rows = subject.rows()
    first, reordered = subject.taught(rows), subject.new()
    require_same(subject, first, subject.taught(rows), "between two runs")
    for x in subject.dicts(rows):
        reordered.learn_one(dict(reversed(x.items())))
    require_same(subject, first, reordered, "when the keys come in another order")
    if (elsewhere := _answers_in_another_process(subject, rows)) is None:
        return "in this process only: no other can import the class"
    part = difference(subject.answers(first), elsewhere)
    require(part is None, f"the {part} differ in another process (is a set or hash() in use?)")
    return None


_OTHER_PROCESS = """
import pathlib, pickle, sys
file = pathlib.Path(sys.argv[1])
try:
    subject, rows = pickle.loads(file.read_bytes())
except (ImportError, AttributeError):
    answers = None
else:
    answers = subject.answers(subject.taught(rows))
file.write_bytes(pickle.dumps(answers))
"""


def _answers_in_another_process(subject: Subject, rows: Floats) -> Any:
    try:
        job = pickle.dumps((subject, rows))
    except pickle.PicklingError, AttributeError:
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
def check_saving(subject: Subject) -> None:
    """A pickled or saved model continues exactly, and `keeps_rows = False` is true."""
    _require_forgetting(subject)
    for position in (0, 3, subject.n_rows + 17):
        rows = subject.rows(position + subject.n_rows)
        unbroken = subject.taught(rows[:position])
        subject.answers(unbroken)
        with tempfile.TemporaryDirectory() as folder:
            save(unbroken, Path(folder, "model.sk"))
            copies = {"saved": load(Path(folder, "model.sk"))}
        # pickle cannot name a class that is defined inside a function.
        if "<locals>" not in subject.cls.__qualname__:
            copies["pickled"] = pickle.loads(pickle.dumps(unbroken))
        subject.taught(rows[position:], unbroken)
        for how, resumed in copies.items():
            subject.taught(rows[position:], resumed)
            require_same(subject, unbroken, resumed, f"for a model {how} after {position:,} rows")


def _require_forgetting(subject: Subject) -> None:
    learner = subject.taught(rows := subject.rows())
    learner.forget_rows()
    if not learner.keeps_rows:
        arrays = (each for each in held_by(learner) if isinstance(each, np.ndarray | float))
        is_kept = any(np.isin(rows[:, 0], each).any() for each in arrays)
        require(not is_kept, "keeps_rows is False, but an input row is left after forget_rows")
