"""Fuzzy c-means: its variants' accuracy, and speed beside scikit-fuzzy and scikit-learn."""

from functools import partial

import numpy as np
import pandas as pd
import skfuzzy
from scipy.optimize import linear_sum_assignment
from sklearn.metrics.cluster import contingency_matrix

from benchmarks.harness import Table, data_folder, moa_stream, rate, seconds, times
from benchmarks.suites.kmeans import speed_cases, speed_row
from streamkit import make_learner
from streamkit_plugins import FCM

BATCH = {
    "ten starts": "",
    "GA-FCM": "seeding=genetic",
    "WG-FCM, 1/LOF": "seeding=genetic,weighting=lof",
    "WG-FCM": "seeding=genetic,weighting=density",
    "density, ten starts": "weighting=density",
}
STREAMING = {
    "default": "",
    "`horizon=None`": "horizon=none",
    "density weights": "weighting=density",
    "genetic seeding": "seeding=genetic",
}
CHANGES = ("still", "gradual", "abrupt", "outliers")


def _accuracy(truth: np.ndarray, found: np.ndarray) -> float:
    table = contingency_matrix(truth, found)
    return 100 * table[linear_sum_assignment(-table)].sum() / len(truth)


def _labelled(name: str) -> tuple[np.ndarray, np.ndarray]:
    table = pd.read_csv(data_folder() / f"uci/{name}.csv")
    points = table.iloc[:, :-1].to_numpy(float)
    if name == "wine":
        points = (points - points.mean(axis=0)) / points.std(axis=0)
    return points, pd.factorize(table.iloc[:, -1])[0]


def _batch_accuracy(options: str, points: np.ndarray, labels: np.ndarray, outliers: float) -> float:
    k, scores = labels.max() + 1, []
    m = FCM(k).solve(points, restarts=1).fuzzifier
    middle, span = (points.min(axis=0) + points.max(axis=0)) / 2, np.ptp(points, axis=0)
    for seed in range(20):
        shape = round(outliers * len(points)), points.shape[1]
        extra = middle + span * np.random.default_rng(seed).uniform(-2.5, 2.5, shape)
        model = make_learner(f"fcm:{options}", n_clusters=k, fuzzifier=m, seed=seed)
        scores.append(
            _accuracy(labels, model.solve(np.vstack([points, extra])).labels[: len(points)])
        )
    return float(np.mean(scores))


def batch_accuracy() -> Table:
    sets, rows = [_labelled(name) for name in ("iris", "wine", "vowel_deterding")], []
    for name, options in BATCH.items():
        scores = [_batch_accuracy(options, *data, share) for share in (0, 0.1) for data in sets]
        rows.append([name, *(f"{score:.1f}" for score in scores)])
    return Table(
        "Fuzzy c-means: batch accuracy",
        "Accuracy in % of `solve`, mean of 20 seeds. "
        "Wine is standardised, and m is chosen on the clean data. Outliers are 10% "
        "more rows, uniform in five times the bounding box, and are not scored.",
        ["Variant", "Iris", "Wine", "Vowel", "Iris, outliers", "Wine, outliers", "Vowel, outliers"],
        rows,
    )


def _stream(change: str, seed: int, n_rows: int = 20_480) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(seed)
    (first, last), labels = rng.uniform(-5, 5, (2, 5, 10)), rng.integers(5, size=n_rows)
    time = np.linspace(0, 1, n_rows)[:, np.newaxis]
    way = {"gradual": time, "abrupt": time > 0.5}.get(change, 0)
    points = rng.normal(first[labels] + way * (last - first)[labels])
    if change == "outliers":
        labels[rng.random(n_rows) < 0.1] = -1
        points[labels < 0] = rng.uniform(-40, 40, points[labels < 0].shape)
    return points, labels


def _streaming_accuracy(options: str, change: str, seed: int) -> float:
    (points, labels), model = _stream(change, seed), make_learner(f"fcm:{options}", seed=seed)
    found = np.empty_like(labels)
    for rows in model.segments(len(points)):
        found[rows] = model.predict_many(points[rows])
        model.learn_many(points[rows])
    windows = zip(labels.reshape(-1, 1_024)[10:], found.reshape(-1, 1_024)[10:], strict=True)
    return float(np.mean([_accuracy(truth[truth >= 0], ids[truth >= 0]) for truth, ids in windows]))


def streaming_accuracy() -> Table:
    rows = []
    for name, options in STREAMING.items():
        scores = [
            np.mean([_streaming_accuracy(options, change, seed) for seed in range(100, 110)])
            for change in CHANGES
        ]
        rows.append([name, *(f"{score:.1f}" for score in scores)])
    return Table(
        "Fuzzy c-means: streaming accuracy",
        "Predict, then learn: accuracy in % over the second half of 20,480 rows, matched per "
        "1,024, mean of ten seeds.  "
        "Five unit Gaussians in [-5, 5]^10 stay, move to new places gradually or at the midpoint, "
        "or come with 10% of unscored outliers in [-40, 40]^10.",
        ["Variant", *CHANGES],
        rows,
    )


def batch_speed() -> Table:
    rows = []
    for name, n_rows in (("d2", 20_000), ("d20", 20_000), ("d5", 200)):
        points = moa_stream(name).points[:n_rows]
        for m in (2, 1.3):
            solve = partial(FCM(fuzzifier=m).solve, points, start=points[:5], max_iterations=10)
            count = solve().n_iterations
            ours, theirs = seconds(solve, partial(skfuzzy.cmeans, points.T, 5, m, 0, count))
            rates = [rate(n_rows * count / time) for time in (ours, theirs)]
            rows.append([f"{name}, {n_rows:,} rows", f"{m:g}", *rates, times(theirs / ours)])
    return Table(
        "Fuzzy c-means: batch speed",
        "Rows times iterations a second: five centres, up to ten iterations, checks included.",
        ["Data", "m", "`solve`", "scikit-fuzzy", "Ratio"],
        rows,
    )


def streaming_speed() -> Table:
    return Table(
        "Fuzzy c-means: streaming speed",
        "Rows a second through `learn_many` and `partial_fit` of a new model, in chunks of 1,024.",
        ["Data", "k", "`fcm`", "MiniBatchKMeans", "Ratio"],
        [speed_row("fcm", data, points, 5) for data, points in speed_cases().items()],
    )


def tables():
    yield batch_accuracy()


def details():
    yield streaming_accuracy()
    yield batch_speed()
    yield streaming_speed()
