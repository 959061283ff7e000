"""ATPC with its defaults: speed through each interface."""

import itertools
import pickle
import tracemalloc

import numpy as np
import pandas as pd

import streamkit
from benchmarks import gaussians, moa
from benchmarks.harness import (
    Table,
    dicts,
    rate,
    rows_of,
    seconds,
    times,
)
from benchmarks.real import real_sets
from streamkit_plugins import ATPC

SPEED_STREAMS = ("rbf:dims=2,seed=7", "rbf:dims=20,seed=7", "kdd")


def _learn(chunks):
    model = ATPC()
    for chunk in chunks:
        model.learn_many(chunk)
    return model.centers


def _many_row(name, points):
    import betulars

    model = ATPC()
    model.learn_many(points[:50_000])
    ours, peer, predicting = seconds(
        lambda: _learn([points]),
        lambda: betulars.Betula(points, maxleaves=100),
        lambda: model.predict_many(points),
        rounds=5,
    )
    rates = [rate(len(points) / time) for time in (ours, peer, predicting)]
    return [name, f"{len(points):,}", *rates[:2], times(peer / ours), rates[2]]


def speed_many():
    rows = []
    for stream in SPEED_STREAMS:
        points = rows_of(stream, 1_000_000).points
        rows += [_many_row(f"`{stream}`", points[:count]) for count in (len(points), 10_000)]
    for k, dims in ((2, 1), (10, 5), (50, 20), (200, 10), (10, 100), (5, 1_000)):
        n_rows = 500_000 if dims < 100 else 10_000_000 // dims * 4
        points = gaussians.generate(gaussians.Recipe(k, dims, 0.05, 7), n_rows, drift=0.02).points
        rows.append(_many_row(f"{k} Gaussians, d = {dims:,}", points))
    return Table(
        "`learn_many` and `predict_many`",
        "Rows a second on an array in memory. ATPC's time includes its final clusters; that of "
        "betulars (`maxleaves=100`), the fastest peer found, is for micro-clusters alone. ATPC "
        "spends most on its first few thousand rows, and on rows that change the set of clusters.",
        ["Stream", "Rows", "ATPC", "betulars", "Times as fast", "`predict_many`"],
        rows,
    )


def speed_clustree():
    rows = []
    for stream in SPEED_STREAMS:
        points = rows_of(stream, 200_000).points
        ours = len(points) / seconds(lambda points=points: _learn([points]))[0]
        theirs = moa.learn_rate("clustree.ClusTree", points)
        rows.append([f"`{stream}`", rate(ours), rate(theirs), times(ours / theirs)])
    return Table(
        "`learn_many` beside MOA",
        "Rows a second on the same 200,000 rows. MOA's ClusTree runs natively in a warm JVM.",
        ["Stream", "ATPC", "MOA ClusTree", "Times as fast"],
        rows,
    )


def _resampled(kind, name, share):
    """100,000 rows: those of a real set at random, each moved by a share of the deviation."""
    rows, rng = next(X for each, X, _ in real_sets(kind) if each == name), np.random.default_rng(7)
    return rng.normal(rows[rng.integers(len(rows), size=100_000)], share * rows.std(axis=0))


def speed_batch_peers():
    import numba
    from evoc import EVoC
    from fast_hdbscan import HDBSCAN

    numba.set_num_threads(1)
    texts = _resampled("texts", "stackoverflow", 0.3).astype(np.float32)
    shapes = _resampled("shapes", "chameleon_t7_10k", 0.01)
    rows = []
    for name, points, peer in (
        ("Embeddings, d = 384", texts, EVoC(random_state=0)),
        ("Shapes, d = 2", shapes, HDBSCAN(min_cluster_size=15)),
    ):

        def label(points=points):
            model = ATPC()
            model.learn_many(points)
            return model.predict_many(points)

        peer.fit(points[:5_000])  # It compiles.
        ours = seconds(label, rounds=2)[0]
        theirs = seconds(lambda points=points, peer=peer: peer.fit_predict(points), rounds=1)[0]
        cells = f"{ours:.2f}", type(peer).__name__, f"{theirs:.1f}", times(theirs / ours)
        rows.append([name, *cells])
    return Table(
        "Labelling 100,000 rows, beside batch methods",
        "Seconds on one thread to learn all rows and label them. The rows are drawn from "
        "`stackoverflow` and `chameleon_t7_10k`, with a little noise so that none repeats. HDBSCAN "
        "is that of `fast-hdbscan`.",
        ["Rows", "ATPC", "Peer", "Its time", "Times as fast"],
        rows,
    )


def _row_by_row(make, rows, predict):
    def job():
        model = make()
        for x in rows:
            if predict:
                model.predict_one(x)
            model.learn_one(x)

    return job


def speed_one():
    from river import cluster

    table = []
    for stream in SPEED_STREAMS:
        rows = dicts(rows_of(stream, 500_000).points)
        sample = rows[:: len(rows) // 25_000]
        for predict in (False, True):
            ours, theirs = seconds(
                _row_by_row(ATPC, rows, predict),
                _row_by_row(lambda: cluster.KMeans(5, seed=1), sample, predict),
                rounds=2,
            )
            ours, theirs = len(rows) / ours, len(sample) / theirs
            calls = "`predict_one` + `learn_one`" if predict else "`learn_one`"
            table.append([f"`{stream}`", calls, rate(ours), rate(theirs), times(ours / theirs)])
    return Table(
        "Row by row",
        "Rows a second with dicts: 500,000 for ATPC, and 25,000 spread over the same rows for "
        "river's `KMeans(5)`, whose cost per row is constant.",
        ["Stream", "Calls", "ATPC", "river KMeans", "Times as fast"],
        table,
    )


def speed_inputs():
    points = rows_of(SPEED_STREAMS[1], 200_000).points
    gaps = np.where(np.random.default_rng(0).random(points.shape) < 0.01, np.nan, points)
    frame = pd.DataFrame(points)
    inputs = {
        "One array": [points],
        "float32": [points.astype(np.float32)],
        "Column-major": [np.asfortranarray(points)],
        "Chunks of 1,000": np.split(points, 200),
        "Chunks of 10": np.split(points[:50_000], 5_000),
        "Chunks of 1": np.split(points[:20_000], 20_000),
        "One pandas frame": [frame],
        "pandas frames of 1,000": [frame[i : i + 1_000] for i in range(0, 200_000, 1_000)],
        "1% of the values unknown": [gaps],
    }
    return Table(
        "Other inputs",
        f"`learn_many` on `{SPEED_STREAMS[1]}`.",
        ["Input", "Rows a second"],
        [
            [name, rate(sum(map(len, chunks)) / seconds(lambda chunks=chunks: _learn(chunks))[0])]
            for name, chunks in inputs.items()
        ],
    )


def growth():
    model, rows, spent = ATPC(), [], 0.0
    chunks = streamkit.make_stream("rbf:dims=5,seed=7").chunks(100_000)
    for stop in (10**6, 10**7, 10**8):
        for chunk in itertools.islice(chunks, (stop - model.n_rows) // 100_000 - 1):
            spent += seconds(lambda chunk=chunk: model.learn_many(chunk), rounds=1)[0]
        last = next(chunks)
        tracemalloc.start()
        model.learn_many(last)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        size = len(pickle.dumps(model))
        rows.append(
            [f"{stop:,}", rate(stop / spent), f"{size / 1e3:.0f} kB", f"{peak / 1e6:.1f} MB"]
        )
    return Table(
        "Long streams",
        "One model on `rbf:dims=5` in chunks of 100,000. The size is that of its pickle, and the "
        "peak is what learning the last chunk allocated.",
        ["Rows so far", "Rows a second", "Model", "Peak"],
        rows,
    )


def tables():
    yield speed_many()
    yield speed_batch_peers()
    yield speed_clustree()
    yield speed_one()


def details():
    yield speed_inputs()
    yield growth()
