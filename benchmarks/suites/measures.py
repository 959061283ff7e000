"""The measures, beside MOA's CMM and scikit-learn's scores."""

import functools
import tracemalloc
from collections.abc import Callable, Iterator

import numpy as np
from river import evaluate, metrics
from sklearn import metrics as sklearn_metrics

from benchmarks import moa
from benchmarks.harness import Table, dicts, moa_stream, rate, rows_of, seconds, times
from streamkit import (
    NOISE,
    Clustering,
    RollingMeasure,
    Window,
    make_learner,
    make_measure,
    registry,
)

Case = tuple[Window, Clustering]


def _scored(points: np.ndarray, labels: np.ndarray) -> Case:
    """A flawed clustering: a sphere for each class, 1.2 times as wide as its median distance."""
    classes = [points[labels == label] for label in np.unique(labels[labels != NOISE])]
    centers = [rows.mean(axis=0) for rows in classes]
    radii = [1.2 * np.median(np.linalg.norm(rows - rows.mean(axis=0), axis=1)) for rows in classes]
    return Window(points, labels), Clustering(centers, radii)


def _blobs(n_rows: int, dims: int, n_classes: int) -> Case:
    random = np.random.default_rng(7)
    labels = random.integers(n_classes, size=n_rows)
    points = random.random((n_classes, dims))[labels] + random.normal(0, 0.05, (n_rows, dims))
    noise = random.random(n_rows) < 0.1
    points[noise], labels[noise] = random.random((noise.sum(), dims)), NOISE
    return _scored(points, labels)


def _kdd(start: int, n_rows: int) -> Case:
    chunk = rows_of("kdd", start + n_rows)
    return _scored(chunk.points[start:], Window(chunk.points, chunk.labels).truth[start:])


def _afresh(name: str, case: Case) -> Callable[[], float]:
    """A call on a new window each time, since a window keeps what CMM has found out about it."""
    measure, (window, clustering) = make_measure(name), case
    return lambda: measure(Window(window.points, window.labels), clustering)


def _milliseconds(*times: float) -> list[str]:
    return [f"{float(f'{1e3 * time:.3g}'):,g}" for time in times]


def _peak_megabytes(job) -> str:
    tracemalloc.start()
    job()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return f"{peak / 1e6:.1f}"


def cmm_beside_moa() -> Table:
    cases = {}
    for name in ("d2", "d5", "d20"):
        chunk = moa_stream(name)
        cases[f"MOA's RBF, {name}"] = _scored(chunk.points[-1000:], chunk.labels[-1000:])
    cases["KDD, from row 39,000"] = _kdd(39_000, 1000)
    cases["200 classes in 2 dimensions"] = _blobs(1000, 2, 200)
    rows = []
    for name, case in cases.items():
        jobs = [_afresh(measure, case) for measure in ("cmm", "moa-cmm")]
        theirs = moa.cmm_seconds(*case, expected=jobs[1]())
        ours = seconds(*jobs, rounds=10)
        rows.append([name, *_milliseconds(*ours, theirs), times(theirs / max(ours))])
    return Table(
        "One CMM call on 1,000 rows",
        "Both sides get the same rows and spheres, build the truth spheres, and must agree on "
        "`moa-cmm` to 1e-9. MOA's JVM is warm, and its call also gives the parts of CMM. The best "
        "call counts; the ratio is that of streamkit's slower measure.",
        ["Window", "`cmm`, ms", "`moa-cmm`, ms", "MOA, ms", "Times as fast"],
        rows,
    )


def _sizes(largest: int) -> Iterator[tuple[str, Case]]:
    shapes = [(100, 2, 5), (1000, 1, 2), (1000, 2, 5), (1000, 20, 5), (1000, 2, 200)]
    shapes += [(1000, 100, 5), (1000, 1000, 5), (10_000, 20, 200), (largest, 2, 5)]
    for n_rows, dims, n_classes in [*shapes, (largest, 20, 5)]:
        yield f"{n_rows:,} by {dims:,}, {n_classes} classes", _blobs(n_rows, dims, n_classes)
    yield f"{largest:,} rows of KDD, from row 50,000", _kdd(50_000, largest)


def silhouette_beside_scikit_learn() -> Table:
    rows = []
    for name, (window, clustering) in _sizes(largest=10_000):
        labels = window.assigned(clustering)
        kept = labels != NOISE
        ours = functools.partial(make_measure("silhouette"), window, clustering)
        theirs = functools.partial(
            sklearn_metrics.silhouette_score, window.points[kept], labels[kept]
        )
        taken = seconds(ours, theirs, rounds=2 if len(window) > 1000 else 7)
        rows.append([name, *_milliseconds(*taken), times(taken[1] / taken[0])])
    return Table(
        "Silhouette",
        "Gaussian classes with 10% noise, as rows by features. scikit-learn gets the assigned rows "
        "and their labels. With many features, both wait for the same float64 matrix product; "
        "in float32 the result would lose digits.",
        ["Window", "streamkit, ms", "scikit-learn, ms", "Times as fast"],
        rows,
    )


def cost_by_size() -> Table:
    rows = []
    for name, case in _sizes(largest=50_000):
        row = [name]
        for measure in ("cmm", "silhouette"):
            job = _afresh(measure, case)
            taken = seconds(job, rounds=1 if len(case[0]) > 1000 else 5)
            row += [*_milliseconds(*taken), _peak_megabytes(job)]
        rows.append(row)
    return Table(
        "CMM and silhouette by size of window",
        "Memory is the most that the call had allocated at one time.",
        ["Window", "`cmm`, ms", "MB", "`silhouette`, ms", "MB"],
        rows,
    )


def every_measure() -> Table:
    chunk, sizes = moa_stream("d5"), (100, 1000, 10_000, 50_000)
    cases = [_scored(chunk.points[-size:], chunk.labels[-size:]) for size in sizes]
    rows = []
    for name in registry.installed("measure"):
        taken = [seconds(_afresh(name, x), rounds=1 if len(x[0]) > 1000 else 5)[0] for x in cases]
        rows.append([f"`{name}`", *_milliseconds(*taken)])
    return Table(
        "Every measure",
        "Milliseconds for one call on the last rows of MOA's RBF stream at d = 5, with the "
        "assignment of rows to clusters. In one run the parts of CMM share most of the work.",
        ["Measure", *(f"{size:,} rows" for size in sizes)],
        rows,
    )


def others_beside_scikit_learn() -> Table:
    rows = []
    for n_rows in (1000, 50_000):
        window, clustering = _blobs(n_rows, 20, 5)
        labels = window.assigned(clustering)
        kept = labels != NOISE
        peers = {
            "ari": (sklearn_metrics.adjusted_rand_score, window.truth, labels),
            "nmi": (sklearn_metrics.normalized_mutual_info_score, window.truth, labels),
            "davies-bouldin": (
                sklearn_metrics.davies_bouldin_score,
                window.points[kept],
                labels[kept],
            ),
        }
        for name, peer in peers.items():
            ours = functools.partial(make_measure(name), window, clustering)
            taken = seconds(ours, functools.partial(*peer), rounds=7)
            rows.append(
                [f"`{name}`", f"{n_rows:,}", *_milliseconds(*taken), times(taken[1] / taken[0])]
            )
    return Table(
        "The other measures that scikit-learn has",
        "Five classes in 20 dimensions.",
        ["Measure", "Rows", "streamkit, ms", "scikit-learn, ms", "Times as fast"],
        rows,
    )


def row_by_row() -> Table:
    rows = []
    for name in ("d2", "d20"):
        samples = [(x, None) for x in dicts(moa_stream(name).points[:20_000])]

        def run(metric, samples=samples):
            evaluate.progressive_val_score(samples, make_learner("kmeans"), metric).get()

        taken = seconds(
            lambda: run(RollingMeasure("silhouette")), lambda: run(metrics.Silhouette())
        )
        rows.append([name, *(rate(len(samples) / time) for time in taken)])
    return Table(
        "Row by row",
        "Rows a second through river's `progressive_val_score` with `kmeans`, read once at the "
        "end. river's `Silhouette` is a different, simpler score.",
        ["MOA's RBF", '`RollingMeasure("silhouette")`', "river's `Silhouette`"],
        rows,
    )


def tables():
    yield cmm_beside_moa()


def details():
    yield silhouette_beside_scikit_learn()
    yield cost_by_size()
    yield every_measure()
    yield others_beside_scikit_learn()
    yield row_by_row()
