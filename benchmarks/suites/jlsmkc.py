"""JLSMKC: the batch method on the seven published sets, and one pass over a stream."""

import pickle
import time
import warnings

import numpy as np
from sklearn.cluster import MiniBatchKMeans, SpectralClustering
from sklearn.datasets import load_digits

from benchmarks.harness import Table, data_folder, rate, seconds, times
from streamkit_plugins import JLSMKC
from tests.learners import jlsmkc_reference as reference
from tests.learners.jlsmkc_reference import accuracy, random_subspaces, rows_near

# The accuracy of RMKKM, as Du et al. (2015) give it.
PUBLISHED = {
    "yale": 52.2,
    "jaffe": 87.1,
    "orl": 55.6,
    "coil20": 66.7,
    "ba": 43.4,
    "tr11": 57.7,
    "tr45": 64.0,
}


def load(name):
    file = np.load(data_folder() / f"subspace/{name}.npz")
    truth = file["y"].ravel()
    return file["X"].astype(np.float64), truth, len(set(truth))


def batch_accuracy():
    scores = {}
    for name, published in PUBLISHED.items():
        X, truth, k = load(name)
        peer = SpectralClustering(k, affinity="nearest_neighbors", random_state=1)
        with warnings.catch_warnings(action="ignore"):
            found = [JLSMKC(k, solver=solver).solve(X).labels for solver in ("admm", "one-step")]
            found.append(peer.fit_predict(X))
        scores[name] = [*(100 * accuracy(truth, labels) for labels in found), published]
    scores["Mean"] = np.mean(list(scores.values()), axis=0)
    method = (
        "Accuracy in percent, with the defaults throughout. The "
        "defaults were chosen on samples of these sets, so the figures are not held out."
    )
    header = ["Data", "ADMM", "One-step", "scikit-learn spectral, 10-NN", "RMKKM, published"]
    rows = [[name, *(f"{score:.1f}" for score in line)] for name, line in scores.items()]
    return Table("JLSMKC: batch accuracy", method, header, rows)


def batch_speed_row(name):
    X, _, k = load(name)
    plain, full, quick = seconds(
        lambda: reference.labels(X, k),
        lambda: JLSMKC(k).solve(X),
        lambda: JLSMKC(k, solver="one-step").solve(X),
        rounds=2 if len(X) < 500 else 1,
    )
    return [f"{name}, {len(X)} rows", plain, full, times(plain / full), quick]


def batch_speed():
    rows = [batch_speed_row(name) for name in ("yale", "orl", "tr45")]
    method = "Seconds from rows to labels. The plain version uses float64 and a full SVD."
    return Table(
        "JLSMKC: batch speed", method, ["Data", "Plain", "ADMM", "Ratio", "One-step"], rows
    )


def one_pass(X, truth, seed):
    order, k = np.random.default_rng(seed).permutation(len(X)), len(set(truth))
    model, peer = JLSMKC(k, seed=seed), MiniBatchKMeans(k, random_state=seed)
    start = time.perf_counter()
    model.learn_many(X[order])
    middle = time.perf_counter()
    found = model.predict_many(X)
    end = time.perf_counter()
    for first in range(0, len(X), 256):
        peer.partial_fit(X[order[first : first + 256]])
    accuracies = 100 * accuracy(truth, found), 100 * accuracy(truth, peer.predict(X))
    return *accuracies, len(X) / (middle - start), len(X) / (end - middle), len(pickle.dumps(model))


def streaming():
    rng = np.random.default_rng(100)
    bases = random_subspaces(rng)
    streams = {
        "Digits": (load_digits(return_X_y=True), 5),
        "COIL20": (load("coil20")[:2], 1),
        "Five subspaces, 10,000 rows": (rows_near(bases, rng, 10_000), 3),
        "The same, 100,000 rows": (rows_near(bases, rng, 100_000), 1),
    }
    rows = []
    for name, (stream, n_runs) in streams.items():
        runs = [one_pass(*stream, seed) for seed in range(100, 100 + n_runs)]
        ours, peer, learning, predicting, size = np.mean(runs, axis=0)
        speeds = rate(learning), rate(predicting)
        rows.append([name, n_runs, f"{ours:.1f}", f"{peer:.1f}", *speeds, f"{size / 1e6:.1f}"])
    method = "Accuracy in percent on all rows after one shuffled pass, and rows a second."
    header = ["Stream", "Runs", "jlsmkc", "MiniBatchKMeans", "Learning", "Predicting", "Model, MB"]
    return Table("JLSMKC: one pass", method, header, rows)


def tables():
    yield batch_accuracy()


def details():
    yield batch_speed()
    yield streaming()
