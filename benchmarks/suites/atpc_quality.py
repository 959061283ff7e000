"""ATPC with its defaults: quality and events."""

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

import streamkit
from benchmarks import gaussians
from benchmarks.harness import (
    MOA_STREAMS,
    Table,
    data_folder,
    moa_stream,
    rows_of,
)
from streamkit_plugins import ATPC

WINDOW = 1_000
EVENTS = "dims=5,merge_split=true,birth_death=true,event_interval=4000"
REPORT_SEEDS = range(1_001, 1_011)
LONGEST_DELAY = 10_000


def predictions_of(points, **settings):
    model, predictions = ATPC(**settings), []
    for start in range(0, len(points), WINDOW):
        predictions.append(model.predict_many(points[start : start + WINDOW]))
        model.learn_many(points[start : start + WINDOW])
    return predictions[1:]


def mean_ari(chunk, predictions):
    truths = np.split(chunk.labels, range(WINDOW, len(chunk), WINDOW))[1:]
    return float(np.mean(list(map(adjusted_rand_score, truths, predictions, strict=True))))


def _beside_refit(chunk, k):
    ours, refit = predictions_of(chunk.points), gaussians.refit_predictions(chunk.points, k)
    return mean_ari(chunk, ours), mean_ari(chunk, refit)


def _mean(measure, streams, **options):
    result = streamkit.evaluate("atpc", streams, measures=[measure], **options)
    return float(np.mean([run.mean[measure] for run in result.runs]))


def rbf_quality():
    options = ["dims=2", "dims=5", "dims=10", "dims=20", EVENTS]
    rows = []
    for name, option in zip(MOA_STREAMS, options, strict=True):
        fresh = [f"rbf:{option},seed={seed}" for seed in REPORT_SEEDS]
        cmm = _mean("moa-cmm", fresh[:3], protocol="moa")
        rows.append([name, *_beside_refit(moa_stream(name), 5), _mean("ari", fresh), cmm])
    means = np.mean([row[1:] for row in rows], axis=0).tolist()
    return Table(
        "Quality on RBF streams",
        "Prequential ARI with noise as a class, mean over windows of 1,000 in 50,000 rows. The "
        "refit is scikit-learn's k-means on the last window, told k = 5, with -1 beyond three "
        "median distances. The five files from MOA's generator were in view while ATPC was "
        "designed; the ten seeds of `rbf` were not. `moa-cmm` is under `--protocol moa`, on three "
        "of those seeds.",
        ["Stream", "ATPC, MOA's file", "Refit, MOA's file", "ATPC, fresh seeds", "`moa-cmm`"],
        [*rows, ["**Mean**", *means]],
    )


def gaussian_quality():
    recipes = gaussians.family(80, seed=1_001)
    scores = np.array([_beside_refit(gaussians.generate(r), r.n_clusters) for r in recipes])
    groups = {
        "All": lambda r: True,
        "1 dimension": lambda r: r.dims == 1,
        "2 to 5 dimensions": lambda r: 2 <= r.dims <= 5,
        "10 to 100 dimensions": lambda r: r.dims >= 10,
        "No noise": lambda r: r.noise == 0,
        "30% noise": lambda r: r.noise == 0.3,
        "20 or 50 clusters": lambda r: r.n_clusters >= 20,
    }
    rows = []
    for name, belongs in groups.items():
        ours, refit = scores[list(map(belongs, recipes))].T
        rows.append([name, len(ours), ours.mean(), refit.mean(), int(sum(ours < refit - 0.01))])
    return Table(
        "Quality on drifting Gaussian streams",
        "Prequential ARI on 80 streams of 12,000 rows from `benchmarks/gaussians.py`, drawn with a "
        "seed that played no part in the design: 1 to 50 elongated clusters of unequal weight and "
        "spread, 1 to 100 dimensions, up to 30% noise, odd units. The refit is told the true k.",
        ["Streams", "Count", "ATPC", "Refit", "ATPC loses by over 0.01"],
        rows,
    )


def still_quality():
    rows = []
    for k, dims in ((1, 1), (1, 2), (1, 100), (3, 2), (10, 5), (50, 20)):
        points = gaussians.generate(gaussians.Recipe(k, dims, 0, 1_001), 101_000, drift=0).points
        model = ATPC()
        model.learn_many(points[:100_000])
        noise = np.mean(model.predict_many(points[100_000:]) == streamkit.NOISE)
        late = sum(event.position > 5_000 for event in model.events)
        rows.append([k, dims, len(model.centers), f"{noise:.1%}", late])
    return Table(
        "Clean, still Gaussian clusters",
        "The same family with no drift and no noise, after 100,000 rows.",
        ["Clusters", "Dimensions", "Found", "New rows called noise", "Events after row 5,000"],
        rows,
    )


def _blobs(k, dims, gap, n_rows=20_000):
    """Unit Gaussians whose centres are typically `gap` from the nearest other."""
    rng = np.random.default_rng([1_001, k, dims])
    centers, labels = rng.normal(size=(k, dims)), rng.integers(k, size=n_rows)
    centers *= gap / np.median(np.sort(cdist(centers, centers))[:, 1])
    return streamkit.Chunk(centers[labels] + rng.normal(size=(n_rows, dims)), labels)


def _hard_streams():
    for k, dims in ((100, 5), (200, 10)):
        recipe = gaussians.Recipe(k, dims, 0.05, 1_001)
        yield f"{k} unequal clusters, d = {dims}", k, gaussians.generate(recipe, 20_000, 0.02)
    for k, dims, gap in ((10, 10, 5), (30, 30, 8), (30, 30, 5), (3, 500, 7), (10, 500, 5)):
        yield f"{k} blobs {gap} deviations apart, d = {dims}", k, _blobs(k, dims, gap)
    usual, places = _blobs(4, 10, 10), np.arange(20_000)
    yield "150 rows, read again and again", 4, usual[places % 150]
    yield "Each row held for 10", 4, usual[places // 10]
    shrunk = usual.points * np.where(places < 10_000, 1, 0.1)[:, None]
    yield "All rows shrink tenfold halfway", 4, streamkit.Chunk(shrunk, usual.labels)
    plane = _blobs(4, 2, 10)
    yield "Rounded to one deviation, d = 2", 4, streamkit.Chunk(plane.points.round(), plane.labels)


def hard_quality():
    return Table(
        "Hard streams",
        "Prequential ARI on 20,000 rows, with fresh seeds of kinds that shaped ATPC. The refit "
        "is told the true k, which is most of the task where clusters overlap.",
        ["Stream", "ATPC", "Refit"],
        [[name, *_beside_refit(chunk, k)] for name, k, chunk in _hard_streams()],
    )


def kdd_quality():
    rows = []
    for name in ("kddcup.data_10_percent.gz", "corrected.gz"):
        chunk = rows_of(f"kdd:path={data_folder() / 'kdd' / name}", 500_000)
        scores = [
            adjusted_rand_score(
                chunk.labels[WINDOW:], np.concatenate(predictions_of(chunk.points, **settings))
            )
            for settings in [*({"seed": seed} for seed in range(1, 11)), {"horizon": None}]
        ]
        seeds = scores[:10]
        rows.append([f"`{name}`", seeds[0], np.mean(seeds), min(seeds), scores[10]])
    return Table(
        "Quality on KDD Cup 1999",
        "ARI over all prequential predictions joined, so an attack that returns must get its old "
        "id. Both files were in view while the handling of pauses and floods was designed. In "
        "`corrected.gz` the largest attack has two forms, and the score depends on whether they "
        "share an id.",
        ["File", "Defaults", "Mean of seeds 1 to 10", "Worst seed", "`horizon=none`"],
        rows,
    )


def events():
    kinds = ("birth", "death", "merge", "split")
    delays = {kind: [] for kind in kinds}
    n_true, n_false = dict.fromkeys(kinds, 0), dict.fromkeys(kinds, 0)
    for seed in REPORT_SEEDS:
        stream, model = streamkit.make_stream(f"rbf:{EVENTS},seed={seed}"), ATPC()
        model.learn_many(next(stream.chunks(100_000)).points)
        found = [event for event in model.events if event.position > WINDOW]
        for true in stream.true_events(100_000):
            n_true[true.kind] += 1
            for event in found:
                delay = event.position - true.position
                if event.kind == true.kind and -2 * WINDOW <= delay <= LONGEST_DELAY:
                    delays[true.kind].append(delay)
                    found.remove(event)
                    break
        for event in found:
            n_false[event.kind] += 1
    return Table(
        "Events",
        f"Ten streams of 100,000 rows of `rbf:{EVENTS}`. A true event is matched by the first "
        "reported one of its kind from 2,000 rows before it to 10,000 after; every other report "
        "after row 1,000 counts as false. Two clusters that merge again before they have parted "
        "cannot be seen.",
        ["Kind", "True", "Found", "Median delay, rows", "False"],
        [[k, n_true[k], len(delays[k]), f"{np.median(delays[k]):,.0f}", n_false[k]] for k in kinds],
    )


def tables():
    yield rbf_quality()
    yield kdd_quality()


def details():
    yield gaussian_quality()
    yield still_quality()
    yield hard_quality()
    yield events()
