"""Every learner through every interface, beside its nearest peer, on shapes of all kinds."""

import functools
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from river import anomaly, cluster, preprocessing

import streamkit
from benchmarks import gaussians, moa
from benchmarks.harness import Table, dicts, rate, times

LEARNERS = ("atpc", "kmeans", "fcm", "clustream", "clustree", "denstream", "jlsmkc", "gaussian")
BASELINES = ("clustream", "clustree", "denstream")
# In seconds: a job that has rows left after this long is judged by those that it has done.
PATIENCE = 0.4


def points_of(n_clusters=10, dims=10, n_rows=200_000):
    """Rows from 0 to 1, which the trees need, with 5% noise and a little drift."""
    recipe = gaussians.Recipe(n_clusters, dims, 0.05, seed=2027)
    points = gaussians.generate(recipe, n_rows, drift=0.02).points
    return (points - points.min()) / np.ptp(points)


def with_gaps(points):
    return np.where(np.random.default_rng(0).random(points.shape) < 0.02, np.nan, points)


def make(name, n_clusters):
    """The learner with its defaults, told the number of clusters if it cannot find that."""
    needs_count = getattr(streamkit.make_learner(name), "n_clusters", None)
    return streamkit.make_learner(f"{name}:n_clusters={n_clusters}" if needs_count else name)


def pace(start_job, pieces):
    """Rows a second for a new job that is fed the pieces; the better of two rounds."""
    best = 0.0
    for _ in range(2):
        feed, n_rows, start = start_job(), 0, time.perf_counter()
        for piece in pieces:
            feed(piece)
            n_rows += len(piece)
            if (spent := time.perf_counter() - start) > PATIENCE:
                break
        best = max(best, n_rows / spent)
    return best


def cut(rows, size):
    return [rows[start : start + size] for start in range(0, min(len(rows), 20_000 * size), size)]


def many_cases():
    """The name, number of clusters, rows and chunk size of each case."""
    usual = points_of()
    yield "10 features, 10 clusters", 10, usual, 10_000
    yield "2,000 rows in all", 10, usual[:2_000], 2_000
    yield "1 feature, 2 clusters", 2, points_of(2, 1), 10_000
    yield "100 features", 10, points_of(dims=100, n_rows=100_000), 2_000
    yield "1,000 features", 10, points_of(dims=1_000, n_rows=20_000), 1_000
    yield "200 clusters", 200, points_of(200), 2_000
    yield "Runs of 5,000 identical rows", 10, usual[:40].repeat(5_000, axis=0), 10_000
    yield "2% of values unknown", 10, with_gaps(usual), 10_000
    yield "float32", 10, usual.astype(np.float32), 10_000
    yield "Column-major", 10, np.asfortranarray(usual), 10_000
    yield "pandas frames of 1,000", 10, pd.DataFrame(usual).add_prefix("x"), 1_000
    yield "Chunks of 1", 10, usual, 1
    yield "Chunks of 32", 10, usual, 32
    yield "One chunk of 1,000,000", 10, points_of(n_rows=1_000_000), 1_000_000


def many_peers(n_clusters, rows, chunks):
    """Rows a second for each peer that takes such input."""
    import betulars
    from sklearn.cluster import MiniBatchKMeans

    points = np.ascontiguousarray(rows, dtype=np.float64)
    if np.isnan(points).any():
        return {}

    def mini_batch():
        return MiniBatchKMeans(n_clusters, random_state=np.random.RandomState(1)).partial_fit

    peers = {"ClusTree": moa.learn_rate("clustree.ClusTree", points[:50_000], budget=PATIENCE)}
    if len(chunks[0]) >= n_clusters:
        peers["MiniBatchKMeans"] = pace(mini_batch, chunks)
    if len(chunks[0]) >= 1_000:
        peers["betulars"] = pace(
            lambda: functools.partial(betulars.Betula, maxleaves=100), [points]
        )
    return peers


def learn_many(gaps):
    nearest = {"atpc": "betulars", "kmeans": "MiniBatchKMeans", "fcm": "MiniBatchKMeans"}
    nearest |= dict.fromkeys(BASELINES, "ClusTree")
    names, table = ("betulars", "MiniBatchKMeans", "ClusTree"), []
    for case, n_clusters, rows, size in many_cases():
        chunks, ours = cut(rows, size), {}
        for name in LEARNERS:
            # One pass of jlsmkc over a million rows takes a minute, and cannot be cut short.
            pieces = [chunk[:20_000] for chunk in chunks] if name == "jlsmkc" else chunks
            ours[name] = pace(lambda n=name, k=n_clusters: make(n, k).learn_many, pieces)
        peers = many_peers(n_clusters, rows, chunks)
        gaps += compared(ours, peers, nearest, "`learn_many`", case)
        table.append([case, *cells(ours, LEARNERS), *cells(peers, names)])
    return Table(
        "Every learner: `learn_many`",
        "Rows a second for a new model, on up to 200,000 rows of drifting Gaussians with 5% noise: "
        "10 features, 10 clusters and chunks of 1,000 to 10,000 unless said. Learners that need "
        f"the number of clusters are told it. A job is cut short after {PATIENCE} s. betulars "
        "takes only one whole array, ClusTree is MOA's in a warm JVM, and neither makes final "
        "clusters. A peer's cell is empty where it does not take such input.",
        ["Input", *LEARNERS, *names],
        table,
    )


def row_cases():
    """The name, number of clusters and rows of each case, and whether a scaler comes first."""
    usual = points_of(n_rows=100_000)
    rows = dicts(usual)
    incomplete = [{k: v for k, v in x.items() if not np.isnan(v)} for x in dicts(with_gaps(usual))]
    yield "10 features, 10 clusters", 10, rows, False
    yield "2,000 rows in all", 10, rows[:2_000], False
    yield "1 feature, 2 clusters", 2, dicts(points_of(2, 1)), False
    yield "100 features", 10, dicts(points_of(dims=100, n_rows=20_000)), False
    yield "1,000 features", 10, dicts(points_of(dims=1_000, n_rows=5_000)), False
    yield "200 clusters", 200, dicts(points_of(200, n_rows=100_000)), False
    yield "Runs of 5,000 identical rows", 10, dicts(usual[:20].repeat(5_000, axis=0)), False
    yield "2% of keys absent", 10, incomplete, False
    yield "Behind `StandardScaler`", 10, rows, True


def row_by_row(gaps):
    peers = {
        "KMeans": lambda k: cluster.KMeans(k, seed=1),
        "HalfSpaceTrees": lambda _: anomaly.HalfSpaceTrees(seed=1),
    }
    nearest = dict.fromkeys(set(LEARNERS) - {"jlsmkc"}, "KMeans") | {"gaussian": "HalfSpaceTrees"}
    makers, table = {name: functools.partial(make, name) for name in LEARNERS} | peers, []
    for case, n_clusters, rows, scaled in row_cases():
        rates = {
            name: pace(functools.partial(answering, maker, n_clusters, scaled), cut(rows, 20))
            for name, maker in makers.items()
        }
        gaps += compared(rates, rates, nearest, "`_one`", case)
        table.append([case, *cells(rates, makers)])
    return Table(
        "Every learner: row by row",
        "Rows a second for `predict_one` or `score_one` and then `learn_one`, on the same kind of "
        "rows. The peers are river's fastest clusterer and its usual detector.",
        ["Input", *makers],
        table,
    )


def answering(maker, n_clusters, scaled):
    model = maker(n_clusters)
    question = "score_one" if hasattr(model, "score_one") else "predict_one"
    model = preprocessing.StandardScaler() | model if scaled else model
    ask, learn = getattr(model, question), model.learn_one

    def feed(rows):
        for x in rows:
            ask(x)
            learn(x)

    return feed


def command_line():
    def wall(*arguments):
        start = time.perf_counter()
        command = [sys.executable, "-m", "streamkit", *map(str, arguments)]
        subprocess.run(command, capture_output=True, check=True)
        return time.perf_counter() - start

    table, sizes = [], (2_000, 200_000)
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{n_rows}.csv") for n_rows in sizes]
        for path, n_rows in zip(paths, sizes, strict=True):
            pd.DataFrame(points_of(5, n_rows=n_rows)).add_prefix("x").to_csv(path, index=False)
        for name in LEARNERS:
            jobs = [("run", "--stream", path) for path in paths] + [("evaluate", "--stream", "rbf")]
            wall(*jobs[0], "--learner", name)  # Compiles what is not compiled yet.
            table.append([name, *(f"{wall(*job, '--learner', name):.1f}" for job in jobs)])
    return Table(
        "Every learner: the command line",
        "Wall seconds with defaults, compiled already, on CSV files of 10 columns and 5 clusters.",
        ["Learner", *(f"`run`, {n_rows:,} rows" for n_rows in sizes), "`evaluate --stream rbf`"],
        table,
    )


def cells(rates, names):
    return [rate(rates[name]) if name in rates else "" for name in names]


def compared(ours, peers, nearest, interface, case):
    return [
        (ours[name] / peers[peer], name, interface, case, peer)
        for name, peer in nearest.items()
        if peer in peers
    ]


def widest(gaps):
    met = sum(ratio >= 2 for ratio, *_ in gaps)
    slower = [[*rest, times(ratio)] for ratio, *rest in sorted(gaps) if ratio < 1]
    return Table(
        "Where a peer is faster",
        f"Of the {len(gaps)} pairs of a learner and its nearest peer in the two tables above, "
        f"streamkit is at least twice as fast in {met}. These are all in which it is slower. "
        "`jlsmkc` has no streaming peer. MiniBatchKMeans makes one step for a chunk of any size, "
        "where `kmeans` makes one for each 1,000 rows and `fcm` for each 200. With 200 clusters, "
        "`clustream` and `clustree` keep 4,000 micro-clusters and group them after each batch. "
        "`atpc` spends a few milliseconds on finding its first clusters.",
        ["Learner", "Interface", "Input", "Peer", "Times as fast"],
        slower,
    )


def tables():
    yield learn_many([])
    yield row_by_row([])
    yield command_line()


def details():
    learn_many(gaps := [])
    row_by_row(gaps)
    yield widest(gaps)
