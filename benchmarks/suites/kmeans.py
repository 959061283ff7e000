"""Mini-batch k-means beside scikit-learn and river."""

from functools import partial

import numpy as np
from river import cluster
from sklearn.cluster import KMeans as BatchKMeans
from sklearn.cluster import MiniBatchKMeans
from sklearn.datasets import load_digits, make_blobs
from sklearn.metrics import adjusted_rand_score

from benchmarks.harness import (
    MOA_STREAMS,
    Table,
    data_folder,
    dicts,
    moa_stream,
    rate,
    rows_of,
    seconds,
    times,
)
from streamkit import Chunk, make_learner
from streamkit.blocks.nearest import nearest_centers

SEEDS = range(11, 14)


def _prequential_ari(learn, predict, rows: Chunk) -> float:
    scores = []
    for start in range(0, len(rows), 1_000):
        window = rows[start : start + 1_000]
        if start:
            scores.append(adjusted_rand_score(window.labels, predict(window.points)))
        learn(window.points)
    return float(np.mean(scores))


def quality() -> Table:
    streams, rows = [moa_stream(name) for name in MOA_STREAMS], []
    for name in ("kmeans", "fcm", "MiniBatchKMeans"):
        scores = np.empty((len(SEEDS), len(streams)))
        for row, column in np.ndindex(scores.shape):
            if name == "MiniBatchKMeans":
                model = MiniBatchKMeans(5, random_state=SEEDS[row])
                methods = model.partial_fit, model.predict
            else:
                model = make_learner(name, seed=SEEDS[row])
                methods = model.learn_many, model.predict_many
            scores[row, column] = _prequential_ari(*methods, streams[column])
        rows.append([name, *scores.mean(axis=0)])
    return Table(
        "k-means: drifting streams",
        "Prequential ARI with defaults and k = 5, windows of 1,000, mean of three seeds. Noise is "
        "a class that none of these can name, which caps ARI near 0.86. Where clusters touch, the "
        "cost of k-means can be lowest with a centre on the noise, which lowers its ARI.",
        ["Learner", *MOA_STREAMS],
        rows,
    )


def _blobs(n_rows: int, n_features: int, k: int, spread: float = 1.0) -> np.ndarray:
    return make_blobs(n_rows, n_features, centers=k, cluster_std=spread, random_state=7)[0]


def still_cost() -> Table:
    rng = np.random.default_rng(7)
    path = data_folder() / "streams/noaa_weather.csv.gz"
    weather = np.loadtxt(path, delimiter=",", skiprows=1)[:, :-1].copy()
    cases = [
        ("5 blobs, d = 2", _blobs(30_000, 2, 5), 5),
        ("12 overlapping blobs, d = 4", _blobs(30_000, 4, 12, 3), 12),
        ("100 blobs, d = 20", _blobs(30_000, 20, 100), 100),
        ("uniform, d = 3", rng.random((30_000, 3)), 8),
        ("log-normal, d = 5", rng.lognormal(size=(30_000, 5)), 5),
        ("digits", load_digits().data, 10),
        ("NOAA weather", weather, 5),
        ("NOAA weather, less two faulty rows", weather[weather[:, 2] < 2_000], 5),
    ]
    rows = []
    for name, points, k in cases:
        best, costs = BatchKMeans(k, n_init=10, random_state=0).fit(points).inertia_, []
        for seed in SEEDS:
            models = [
                make_learner("kmeans", n_clusters=k, seed=seed, horizon=h) for h in ("auto", None)
            ]
            for model in models:
                model.learn_many(points)
                model.flush()
            centers = [model.answer.centers for model in models] + [models[0].solve(points).centers]
            costs.append([nearest_centers(points, found)[1].sum() for found in centers])
        rows.append([name, k, *(f"{cost / best - 1:+.1%}" for cost in np.mean(costs, axis=0))])
    return Table(
        "k-means: still data",
        "Cost on all rows above that of scikit-learn's `KMeans` with ten starts, mean of three "
        "seeds. Two rows of the weather have five times the usual air "
        "pressure: batch k-means spends a centre on them, and one pass ignores them on purpose.",
        ["Data", "k", "One pass", "One pass, `horizon=None`", "`solve`"],
        rows,
    )


def _feed(make, method: str, points: np.ndarray) -> None:
    learn = getattr(make(), method)
    for start in range(0, len(points), 1_024):
        learn(points[start : start + 1_024])


def _mini_batch(k: int) -> MiniBatchKMeans:
    # Given a number as its seed, it would spend a quarter of each call on a new generator.
    return MiniBatchKMeans(k, random_state=np.random.RandomState(0))


def speed_row(name: str, data: str, points: np.ndarray, k: int) -> list[object]:
    ours, theirs = seconds(
        partial(_feed, partial(make_learner, name, n_clusters=k), "learn_many", points),
        partial(_feed, partial(_mini_batch, k), "partial_fit", points),
    )
    return [
        data,
        k,
        rate(len(points) / ours),
        rate(len(points) / theirs),
        times(theirs / ours),
    ]


def speed_cases() -> dict[str, np.ndarray]:
    return {
        "MOA d2, 50,000 rows": moa_stream("d2").points,
        "MOA d20, 50,000 rows": moa_stream("d20").points,
        "5 blobs, d = 10, 200,000 rows": _blobs(200_000, 10, 5),
        "KDD, 100,000 rows": rows_of("kdd", 100_000).points,
    }


def speed() -> Table:
    cases = speed_cases().items()
    return Table(
        "k-means: speed",
        "Rows a second through `learn_many` and `partial_fit` of a new model, in chunks of 1,024.",
        ["Data", "k", "`kmeans`", "MiniBatchKMeans", "Ratio"],
        [speed_row("kmeans", data, points, k) for data, points in cases for k in (5, 100)],
    )


def _predict_and_learn(make, rows: list[dict[str, float]]) -> None:
    model = make()
    for row in rows:
        model.predict_one(row)
        model.learn_one(row)


def speed_by_row() -> Table:
    makers = [partial(make_learner, "kmeans"), partial(make_learner, "fcm"), cluster.KMeans]
    rows = []
    for name in ("d2", "d20"):
        stream = dicts(moa_stream(name).points[:20_000])
        taken = seconds(*(partial(_predict_and_learn, make, stream) for make in makers))
        rows.append([name, *(rate(len(stream) / time) for time in taken)])
    return Table(
        "k-means: speed, row by row",
        "Rows a second through `predict_one` and `learn_one`, k = 5.",
        ["Data", "`kmeans`", "`fcm`", "river KMeans"],
        rows,
    )


def tables():
    yield quality()


def details():
    yield still_cost()
    yield speed()
    yield speed_by_row()
