"""The one line that a river user changes, timed in a pipeline; and saving, beside pickle."""

import os
import pickle
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from river import anomaly, base, cluster, preprocessing
from sklearn.metrics import adjusted_rand_score, roc_auc_score

import streamkit
from benchmarks.harness import Table, data_folder, dicts, moa_stream, rate, rows_of, seconds, times
from streamkit import registry
from streamkit_plugins import ATPC, Gaussian

N_ROWS = 10_000
FRAME_ROWS = 1_000


class _Idle(base.Clusterer):
    """A last step that does nothing, which shows what the pipeline itself allows."""

    def learn_one(self, x: Any) -> None:
        pass

    def predict_one(self, x: Any) -> int:
        return 0


def _row_by_row(model: Any, method: str, rows: list[dict[str, float]]) -> list[Any]:
    model = model.clone()
    ask, learn, answers = getattr(model, method), model.learn_one, []
    for x in rows:
        answers.append(ask(x))
        learn(x)
    return answers


def _timed(models: list[Any], method: str, rows: list[dict[str, float]]) -> list[float]:
    jobs = [lambda model=model: _row_by_row(model, method, rows) for model in models]
    return seconds(*jobs, rounds=2)


def _by_frames(model: Any, frame: pd.DataFrame) -> None:
    model = model.clone()
    for start in range(0, len(frame), FRAME_ROWS):
        part = frame.iloc[start : start + FRAME_ROWS]
        model.predict_many(part)
        model.learn_many(part)


def _mean_ari(labels: np.ndarray, found: list[int]) -> float:
    windows = [slice(start, start + 1_000) for start in range(1_000, len(labels), 1_000)]
    return float(np.mean([adjusted_rand_score(labels[rows], found[rows]) for rows in windows]))


def clustering() -> Table:
    scaler = preprocessing.StandardScaler()
    peer, ours = scaler.clone() | cluster.KMeans(n_clusters=5, seed=1), scaler.clone() | ATPC()
    lines = []
    for name in ("d2", "d5", "d20"):
        chunk = moa_stream(name)[:N_ROWS]
        rows, frame = dicts(chunk.points), pd.DataFrame(chunk.points)
        scores = [
            _mean_ari(chunk.labels, _row_by_row(m, "predict_one", rows)) for m in (peer, ours)
        ]
        models = [scaler.clone() | _Idle(), peer, ours, streamkit.Preprocessor() | ATPC()]
        floor, theirs, mine, own = _timed(models, "predict_one", rows)
        (framed,) = seconds(lambda frame=frame: _by_frames(ours, frame))
        rates = [rate(N_ROWS / time) for time in (floor, theirs, mine, framed)]
        lines.append(
            [name, *rates[:3], times(theirs / mine), times(theirs / own), rates[3], *scores]
        )
    return Table(
        "In a river pipeline: KMeans to ATPC",
        "`StandardScaler() | cluster.KMeans(n_clusters=5)`, which is told the true count, against "
        f"`StandardScaler() | ATPC()`, on {N_ROWS:,} rows of MOA's streams. Rows a second for "
        "`predict_one` and `learn_one`; Idle is the pipeline with a last step that does nothing. "
        "The second ratio is for `streamkit.Preprocessor()` in place of the scaler. "
        f"Frames are pandas frames of {FRAME_ROWS:,} rows, which KMeans does not take. ARI "
        "is the mean over windows of 1,000 rows after the first.",
        [
            "Stream",
            "Idle",
            "KMeans",
            "ATPC",
            "Ratio",
            "With `Preprocessor`",
            "ATPC, frames",
            "KMeans ARI",
            "ATPC ARI",
        ],
        lines,
    )


def detection() -> Table:
    models = [preprocessing.MinMaxScaler() | anomaly.HalfSpaceTrees(seed=1), Gaussian()]
    lines = []
    for name in ("shuttle", "satellite"):
        data = np.load(data_folder() / f"anomaly/{name}.npz")
        rows, truth = dicts(data["X"][:N_ROWS].astype(float)), data["y"][:N_ROWS].ravel()
        scores = [roc_auc_score(truth, _row_by_row(model, "score_one", rows)) for model in models]
        theirs, mine = _timed(models, "score_one", rows)
        rates = [rate(len(rows) / time) for time in (theirs, mine)]
        lines.append([name, *rates, times(theirs / mine), *scores])
    return Table(
        "In river: HalfSpaceTrees to Gaussian",
        "`MinMaxScaler() | anomaly.HalfSpaceTrees()` against `Gaussian()`. Each is used as its "
        "documentation advises: the trees need features from 0 to 1, and `Gaussian` needs no "
        f"scaler. Up to {N_ROWS:,} rows in file order, each scored and then learned. Rows a "
        "second, and ROC AUC.",
        ["Data", "Trees", "Gaussian", "Ratio", "Trees AUC", "Gaussian AUC"],
        lines,
    )


def _dump(learner: Any, path: Path) -> None:
    with path.open("wb") as file:
        pickle.dump(learner, file)
        file.flush()
        os.fsync(file.fileno())


def _saving_line(name: str, folder: Path) -> list[object]:
    learner, ours, theirs = streamkit.make_learner(name), folder / "sk", folder / "pickle"
    learner.learn_many(rows_of("rbf:dims=20", 10_000))
    taken = seconds(
        lambda: streamkit.save(learner, ours),
        lambda: _dump(learner, theirs),
        lambda: streamkit.load(ours),
        lambda: pickle.loads(theirs.read_bytes()),
    )
    return [name, round(ours.stat().st_size / 1e3), *(f"{1e3 * time:.1f}" for time in taken)]


def saving() -> Table:
    with tempfile.TemporaryDirectory() as folder:
        lines = [_saving_line(name, Path(folder)) for name in registry.installed("learner")]
    return Table(
        "Saving and loading",
        "Each learner after 10,000 rows of `rbf:dims=20`, in milliseconds. Both ways sync the file "
        "to the disk. pickle is faster, but runs whatever a file says and is tied to one release.",
        ["Learner", "kB", "save", "pickle.dump", "load", "pickle.loads"],
        lines,
    )


def tables():
    yield clustering()


def details():
    yield detection()
    yield saving()
