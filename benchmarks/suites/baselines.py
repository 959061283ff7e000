"""CluStream, ClusTree and DenStream: quality, speed beside native MOA, shapes and merging."""

import functools

import numpy as np
from river import cluster
from sklearn.metrics import adjusted_rand_score

from benchmarks import gaussians, moa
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

# MOA's class, and the ARI of that class (with weighted k-means++ where it needs a final step).
IN_MOA = {
    "clustream": ("clustream.Clustream", 0.79),
    "denstream": ("denstream.WithDBSCAN", 0.78),
    "clustree": ("clustree.ClusTree", 0.81),
}
CHAMELEON = {
    "t4_8k": "radius=3,min_weight=6,link=3.5,horizon=none",
    "t7_10k": "radius=4,min_weight=6,link=3.4,horizon=none",
}
WINDOW = 1000


def _prequential_ari(name: str, rows: Chunk, n_rows: int) -> float:
    model, scores = make_learner(name), []
    for start in range(0, n_rows, WINDOW):
        window = slice(start, start + WINDOW)
        if start:
            found = model.predict_many(rows.points[window])
            scores.append(adjusted_rand_score(rows.labels[window], found))
        model.learn_many(rows.points[window])
    return float(np.mean(scores))


def _learned(name: str, points: np.ndarray):
    model = make_learner(name)
    model.learn_many(points)
    return model


def quality() -> Table:
    streams, rows = [moa_stream(name) for name in MOA_STREAMS], []
    for name, (_, in_moa) in IN_MOA.items():
        scores = [_prequential_ari(name, stream, 20_000) for stream in streams]
        rows.append([name, *scores, float(np.mean(scores)), f"{in_moa:.2f}"])
    return Table(
        "Baselines: quality",
        "Prequential ARI with defaults, noise as a class, on the first 20,000 rows of five streams "
        "from MOA's generator. MOA's figure was measured once in the same way, on other seeds, "
        "with weighted k-means++ on its micro-clusters for CluStream and ClusTree; that step "
        "leaves no row out as noise, and streamkit's does.",
        ["Learner", *MOA_STREAMS, "Mean", "MOA"],
        rows,
    )


def speed(names: tuple[str, ...] = tuple(IN_MOA)) -> Table:
    streams = {name: moa_stream(name).points for name in ("d2", "d20")}
    streams["kdd"] = rows_of("kdd", 100_000).points
    rows = []
    for name in names:
        for stream, points in streams.items():
            ours = len(points) / seconds(functools.partial(_learned, name, points))[0]
            theirs = moa.learn_rate(IN_MOA[name][0], points)
            rows.append([name, stream, rate(ours), rate(theirs), times(ours / theirs)])
    return Table(
        "Baselines: learning speed",
        "Rows a second with each side's defaults, rows in memory. Ours includes the final step "
        "after every batch, and MOA's has none. MOA's ClusTree is capped by its height, and ours "
        "at about 100 micro-clusters.",
        ["Learner", "Stream", "learn_many", "Native MOA", "Ratio"],
        rows,
    )


def _row_by_row(make, rows: list[dict[str, float]]) -> None:
    model = make()
    for row in rows:
        model.predict_one(row)
        model.learn_one(row)


def speed_by_row() -> Table:
    in_river = {
        "clustream": functools.partial(cluster.CluStream, seed=1),
        "denstream": functools.partial(cluster.DenStream, epsilon=0.05),
    }
    rows = []
    for stream in ("d2", "d20"):
        many = dicts(moa_stream(stream).points[:20_000])
        few = many[:1500]
        for name in IN_MOA:
            job = functools.partial(_row_by_row, functools.partial(make_learner, name), many)
            ours, beside = len(many) / seconds(job)[0], ["none", ""]
            if name in in_river:
                job = functools.partial(_row_by_row, in_river[name], few)
                theirs = len(few) / seconds(job, rounds=1)[0]
                beside = [rate(theirs), times(ours / theirs)]
            rows.append([name, stream, rate(ours), *beside])
    return Table(
        "Baselines: row by row",
        "Rows a second for `predict_one` and then `learn_one`. river is timed on its first 1,500 "
        "rows only, which flatters its DenStream: that does no clustering in the first 1,000.",
        ["Learner", "Stream", "streamkit", "river", "Ratio"],
        rows,
    )


def shapes() -> Table:
    rng, rows = np.random.default_rng(7), []
    for name, settings in CHAMELEON.items():
        path = data_folder() / f"streams/chameleon_{name}.csv.gz"
        table = np.loadtxt(path, dtype=str, delimiter=",", skiprows=1)
        points, labels = table[:, :2].astype(np.float64), table[:, 2]
        orders = [points, *(rng.permutation(points) for _ in range(5))]
        models = [_learned(f"denstream:{settings}", order) for order in orders]
        in_order, *shuffled, untuned = (
            adjusted_rand_score(labels, model.predict_many(points))
            for model in [*models, _learned("denstream", points)]
        )
        rows.append(
            [name, f"`{settings}`", in_order, float(np.mean(shuffled)), min(shuffled), untuned]
        )
    return Table(
        "DenStream: arbitrary shapes",
        "ARI over all rows after one pass, noise as a class. The settings were chosen on each "
        "file in its own order and on other shuffles than these.",
        [
            "Chameleon set",
            "Settings",
            "File order",
            "Mean of 5 shuffles",
            "Worst",
            "With defaults",
        ],
        rows,
    )


def by_default() -> Table:
    def mean_ari(streams: list[Chunk]) -> float:
        return float(np.mean([_prequential_ari("denstream", rows, 6_000) for rows in streams]))

    recipes = gaussians.family(40, seed=2027)
    drifting = [(recipe.dims, gaussians.generate(recipe, 6_000)) for recipe in recipes]
    groups = {
        f"`rbf:dims={dims}`": [rows_of(f"rbf:dims={dims},seed={900 + i}", 6_000) for i in range(6)]
        for dims in (2, 3, 10)
    }
    groups["Gaussians, 1 to 3 features"] = [rows for dims, rows in drifting if dims <= 3]
    groups["Gaussians, 5 to 100 features"] = [rows for dims, rows in drifting if dims > 3]
    return Table(
        "DenStream: defaults on fresh streams",
        "Mean prequential ARI on streams of 6,000 rows, with seeds that played no part in choosing "
        "the defaults. The Gaussians are those of `benchmarks/gaussians.py`: up to 50 drifting "
        "clusters, some of which overlap, and up to 30% noise.",
        ["Streams", "How many", "ARI"],
        [[name, len(streams), mean_ari(streams)] for name, streams in groups.items()],
    )


def _merged(name: str, parts: list[np.ndarray]):
    first, *others = (_learned(name, part) for part in parts)
    for other in others:
        first.merge(other)
    return first


def merging() -> Table:
    rng, rows = np.random.default_rng(7), []
    for dims in (2, 20):
        labels = rng.integers(8, size=20_000)
        corners = 10.0 * np.column_stack([labels % 3, labels // 3])
        points = rng.normal(size=(len(labels), dims)) * 0.7 + np.pad(
            corners, [(0, 0), (0, dims - 2)]
        )
        splits = np.array_split(points, 4), [points[labels // 2 == part] for part in range(4)]
        for name in IN_MOA:
            text = f"{name}:horizon=none" + ("" if name == "denstream" else ",n_clusters=8")
            models = _learned(text, points), *(_merged(text, parts) for parts in splits)
            scores = [adjusted_rand_score(labels, model.predict_many(points)) for model in models]
            rows.append([name, dims, *scores])
    return Table(
        "Baselines: merging",
        "ARI on 20,000 rows from eight Gaussian clusters with `horizon=none`: one learner, and "
        "four merged.",
        ["Learner", "Features", "One learner", "Like parts", "Two clusters a part"],
        rows,
    )


def tables():
    yield quality()


def details():
    yield speed()
    yield speed_by_row()
    yield by_default()
    yield shapes()
    yield merging()
