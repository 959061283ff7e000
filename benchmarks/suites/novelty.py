"""Alerts on real metrics, and the speed of the novelty detector beside Random Cut Forest."""

import krcf
import numpy as np
from river import anomaly, preprocessing

from benchmarks.harness import Table, data_folder, dicts, rate, seconds, times
from benchmarks.suites.gaussian import row_by_row, score_then_learn
from streamkit import make_learner
from streamkit.evaluation.trials.events import Spans, event_figures
from streamkit_plugins import Novelty

COLLECTIONS = ("nab", "skab", "asd", "smd")


def collection(name):
    return [dict(np.load(path)) for path in sorted(data_folder().glob(f"real/series/{name}/*.npz"))]


def _ours(text):
    return lambda points: score_then_learn(make_learner(text), points)[1]


def _trees(points):
    guard = anomaly.QuantileFilter(anomaly.HalfSpaceTrees(seed=1), 0.999, False)
    model, alerts = preprocessing.MinMaxScaler() | guard, []
    for x in dicts(points):
        alerts.append(guard.classify(model.score_one(x)))
        model.learn_one(x)
    return np.array(alerts)


def _figures(alerts_of, series):
    """The series are counted as one, far apart."""
    alarms, incidents, n_normal = Spans(), Spans(), 0
    for index, each in enumerate(series):
        start, truth = int(each["start"]), each["y"] > 0
        alarms.add(alerts_of(each["X"].astype(float))[start:], index * 10**6)
        incidents.add(truth[start:], index * 10**6)
        n_normal += np.count_nonzero(~truth[start:])
    figures = event_figures(alarms, incidents, n_normal)
    return figures["event-f1"], figures["false-pages"]


def quality():
    detectors = {
        "`novelty`": [_ours(f"novelty:seed={seed}") for seed in (11, 12, 13)],
        "`gaussian`": [_ours("gaussian")],
        "river's HalfSpaceTrees, above their 99.9% quantile": [_trees],
    }
    collections, rows = list(map(collection, COLLECTIONS)), []
    for name, runs in detectors.items():
        found = np.mean([[_figures(run, each) for each in collections] for run in runs], axis=0)
        cells = [f"{f1:.2f} ({pages:.2f})" for f1, pages in found]
        rows.append([name, *cells, f"{found[:, 0].mean():.2f}"])
    method = (
        "Event F1 of each detector's own alerts, and in brackets the false pages in 1,000 normal "
        "rows. There are 24, 17, 6 and 4 series, given without their times. `novelty` is the mean "
        "of three seeds. Its constants were chosen on these series, so nothing is held out."
    )
    header = ["Detector", *map(str.upper, COLLECTIONS), "Mean F1"]
    return Table("Novelty: incidents in real metrics", method, header, rows)


def _forest(points):
    forest = krcf.RandomCutForest({"dimensions": points.shape[1], "shingle_size": 4})
    for row in points.tolist():
        forest.score(row)
        forest.update(row)


def _speed_row(name):
    points = max((each["X"] for each in collection(name)), key=len)[:10_000].astype(float)
    rows = dicts(points)
    peer, one, many = seconds(
        lambda: _forest(points[:2_000]),
        lambda: row_by_row(Novelty(), rows),
        lambda: score_then_learn(Novelty(), points),
    )
    theirs = min(len(points), 2_000) / peer
    ours = [
        f"{rate(len(points) / each)}, {times(len(points) / each / theirs)}" for each in (one, many)
    ]
    return [f"{name.upper()}, d = {points.shape[1]}", rate(theirs), *ours]


def speed():
    method = (
        "Rows a second, each scored and then learned, and the ratio to `krcf`, a Random Cut Forest "
        "in Rust, with shingles of four rows and otherwise its defaults."
    )
    header = ["Series", "`krcf`", "`_one`", "`_many`, in segments"]
    return Table("Novelty: speed", method, header, list(map(_speed_row, COLLECTIONS)))


def tables():
    return [quality(), speed()]
