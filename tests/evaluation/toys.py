"""Small learners and streams whose right results can be worked out by hand."""

import os
import time

import numpy as np

from streamkit import Chunk, Clusterer, Clustering, Detector, Measure, Scorer, Stream

CENTERS = np.array([[0.0, 0.0], [10.0, 0.0], [0.0, 10.0]])


def blobs(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    labels = rng.integers(3, size=n_rows)
    return CENTERS[labels] + rng.normal(0, 0.5, (n_rows, 2)), labels


def pairs(points, labels=None):
    targets = [None] * len(points) if labels is None else labels.tolist()
    return [({"a": a, "b": b}, y) for (a, b), y in zip(points.tolist(), targets, strict=True)]


class Rows(Stream):
    def __init__(self, points, labels=None, features=None):
        self.points, self.labels, self.features = points, labels, features

    def blocks(self):
        yield Chunk(self.points, self.labels, self.features)


class Dries(Stream):
    def blocks(self):
        yield Chunk(*blobs(300))
        raise KeyError("dry")


class EachRow(Measure):
    def __call__(self, window, clustering):
        return window.assigned(clustering)


class Misspelt(Measure):
    def __call__(self, window, clustering):
        return window.rows


class Latest(Clusterer):
    """Spheres around the last three rows, so that any error in timing changes the scores."""

    radius: float = 6.0
    batch_size: int = 50
    seed: int = 1

    def init(self, n_features):
        self.kept = np.empty((0, n_features))

    def update(self, X, w):
        self.kept = np.concatenate([self.kept, X])[-3:]

    def query(self):
        return Clustering(self.kept, self.radius)


class Breaks(Latest):
    def update(self, X, w):
        if self.n_rows > 150:
            raise RuntimeError("worn out")
        super().update(X, w)


class Crashes(Latest):
    def update(self, X, w):
        os._exit(9)


class Chatters(Latest):
    def init(self, n_features):
        print("starting")
        super().init(n_features)


class Interrupts(Latest):
    def update(self, X, w):
        if self.n_rows > 350:
            raise KeyboardInterrupt
        super().update(X, w)


class Signals(Latest):
    """Slow, and makes a file once some windows are done."""

    path: str = ""

    def update(self, X, w):
        if self.n_rows > 500:
            open(self.path, "a").close()
            time.sleep(0.01)
        super().update(X, w)


class Distance(Scorer):
    threshold = 7.0

    def __init__(self, center):
        self.center = center

    def score(self, X):
        return np.linalg.norm(X - self.center, axis=1)


class FromLatest(Detector):
    batch_size: int = 30

    def init(self, n_features):
        self.center = np.zeros(n_features)

    def update(self, X, w):
        self.center = X[-1].copy()

    def query(self):
        return Distance(self.center)
