"""The Gaussian detector: ranking, alerts and speed, beside river's detectors."""

import numpy as np
from river import anomaly, preprocessing
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score

from benchmarks.harness import Table, data_folder, dicts, moa_stream, rate, rows_of, seconds, times
from streamkit_plugins import Gaussian

SETS = ("shuttle", "satellite", "cardio", "mammography", "thyroid", "http", "smtp")
UNSCORED = 256


def score_then_learn(model, points):
    """Each row's score, and whether it was an alert, before the model learned it."""
    scores, alerts = np.empty(len(points)), np.empty(len(points), dtype=bool)
    for part in model.segments(len(points)):
        scores[part] = model.score_many(points[part])
        alerts[part] = scores[part] > model.threshold
        model.learn_many(points[part])
    return scores, alerts


def row_by_row(model, rows):
    scores = []
    for row in rows:
        scores.append(model.score_one(row))
        model.learn_one(row)
    return scores


def shuffled(name, seed):
    file = np.load(data_folder() / f"anomaly/{name}.npz")
    order = np.random.default_rng(seed).permutation(len(file["y"]))[:50_000]
    return file["X"][order], file["y"].ravel()[order]


def ranking():
    def trees(points):
        model = preprocessing.MinMaxScaler() | anomaly.HalfSpaceTrees(seed=1)
        return row_by_row(model, dicts(points))

    rows = []
    for path in sorted(data_folder().glob("real/outliers/*.npz")):
        with np.load(path) as file:
            points, odd = file["X"].astype(float), file["y"][UNSCORED:] > 0
        scores, alerts = score_then_learn(Gaussian(), points)
        diagonal = score_then_learn(Gaussian("diagonal"), points)[0]
        batch = -IsolationForest(random_state=0).fit(points).score_samples(points)
        rivals = scores, diagonal, trees(points), batch
        areas = [roc_auc_score(odd, each[UNSCORED:]) for each in rivals]
        alerts = alerts[UNSCORED:]
        rows.append([path.stem, *areas, alerts[odd].mean(), 100 * alerts[~odd].mean()])
    rows.append(["Mean", *np.mean([row[1:] for row in rows], axis=0)])
    method = (
        f"ROC AUC after the first {UNSCORED} rows, each scored before it is learned; "
        "IsolationForest sees all rows first. The last two columns are the alerts of `gaussian`, "
        "whose defaults were chosen on these sets, so the figures are not held out."
    )
    header = ["Data", "`gaussian`", "Diagonal", "HalfSpaceTrees", "IsolationForest"]
    header += ["Recall", "Normal rows flagged, %"]
    return Table("Gaussian: real anomalies", method, header, rows)


def normal_rows(rng, n_rows, n_features):
    """Streams with no anomalies, by the name of their shape."""
    shape = (n_rows, n_features)
    gaussian, one_hot = rng.normal(size=shape), rng.random((n_rows, 10))
    return {
        "Gaussian": gaussian,
        "log-normal": np.exp(gaussian),
        "Student's t, 3 degrees": rng.standard_t(3, shape),
        "Cauchy": rng.standard_cauchy(shape),
        "five modes": gaussian + rng.normal(0, 10, (5, n_features))[rng.integers(5, size=n_rows)],
        "far modes, 80% and 20%": gaussian + 20 * (rng.random((n_rows, 1)) < 0.2),
        "plus ten rare 0/1 columns": np.c_[gaussian, one_hot < np.geomspace(0.001, 0.05, 10)],
    }


def false_alarms():
    widths, cells = (1, 5, 20, 100), {}
    for width in widths:
        for name, points in normal_rows(np.random.default_rng(100 + width), 40_000, width).items():
            alerts = score_then_learn(Gaussian(), points)[1]
            cells.setdefault(name, []).append(f"{1_000 * alerts.mean():.1f}")
    method = (
        "Alerts per 1,000 rows over 40,000 rows with no anomalies, start included. The aim is 1."
    )
    header = ["Data", *(f"d = {width}" for width in widths)]
    rows = [[name, *values] for name, values in cells.items()]
    return Table("Gaussian: false alarms", method, header, rows)


def floods():
    kdd, start = rows_of("kdd", 150_000), 5_000
    attacks = kdd.labels != kdd.labels[0]  # The file begins with normal traffic.
    scores = {
        "`gaussian`, learning every row": score_then_learn(Gaussian(), kdd.points)[0],
        f"`Gaussian.fit` on the first {start:,} rows, then only scoring": Gaussian.fit(
            kdd.points[:start]
        ).score_many(kdd.points),
    }
    rows = [[name, roc_auc_score(attacks[start:], each[start:])] for name, each in scores.items()]
    method = (
        f"ROC AUC for the attacks in rows {start:,} to {len(attacks):,} of `kdd`, in file order. "
        f"They are {attacks[start:].mean():.0%} of those rows, and come in floods."
    )
    return Table("Gaussian: floods", method, ["Detector", "ROC AUC"], rows)


def in_chunks(model, points, size):
    for start in range(0, len(points), size):
        model.score_many(points[start : start + size])
        model.learn_many(points[start : start + size])


def speed_row(name, points):
    scaled = (points - points.min(axis=0)) / np.maximum(np.ptp(points, axis=0), 1e-12)
    rows = dicts(scaled[:10_000])
    jobs = [
        (3_000, lambda: row_by_row(anomaly.HalfSpaceTrees(seed=1), rows[:3_000])),
        (len(rows), lambda: row_by_row(Gaussian(), rows)),
        (len(points), lambda: in_chunks(Gaussian(), scaled, 1_000)),
        (len(points), lambda: in_chunks(Gaussian(), scaled, 10_000)),
        (len(points), lambda: in_chunks(Gaussian("diagonal"), scaled, 1_000)),
    ]
    taken = seconds(*(job for _, job in jobs))
    peer, *ours = (count / time for (count, _), time in zip(jobs, taken, strict=True))
    pairs = zip(ours, (5, None, None, None), strict=True)
    return [name, rate(peer), *(f"{rate(own)}, {times(own / peer)}" for own, aim in pairs)]


def speed():
    streams = {
        "RBF, d = 2": moa_stream("d2").points,
        "RBF, d = 20": moa_stream("d20").points,
        "KDD, d = 34": rows_of("kdd", 50_000).points,
    }
    method = (
        "Rows a second, scoring and then learning with a new model, and the ratio to river's "
        "HalfSpaceTrees. Features are scaled to [0, 1], which the trees need."
    )
    header = ["Stream", "HalfSpaceTrees", "`_one`", "`_many`, 1,000 rows", "`_many`, 10,000 rows"]
    rows = [speed_row(name, points) for name, points in streams.items()]
    return Table("Gaussian: speed", method, [*header, "Diagonal, 1,000 rows"], rows)


def tables():
    yield ranking()
    yield false_alarms()
    yield floods()
    yield speed()
