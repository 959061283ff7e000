"""Small learners that each break one promise, and the sound ones that they are made from."""

import itertools
from typing import Annotated

import numpy as np

import streamkit


class Leaders(streamkit.Clusterer):
    """A row far from all leaders founds a cluster. "Far" comes from the latest rows' distances."""

    n_leaders: Annotated[int, streamkit.Range(1, 100)] = 8

    def init(self, n_features):
        self.leaders, self.next_id = {}, 0

    def new_id(self):
        self.next_id += 1
        return self.next_id - 1

    def reach(self, X):
        return 0.4 * np.quantile(np.linalg.norm(X[1:] - X[:-1], axis=1), 0.8)

    def update(self, X, w):
        if len(X) < 30:
            return
        reach, free, leaders = self.reach(X), X, {}
        for name, leader in self.leaders.items():
            near = np.linalg.norm(free - leader, axis=1) <= reach
            if near.sum() >= 5:
                leaders[name], free = free[near].mean(axis=0), free[~near]
        self.leaders = leaders
        for _ in range(self.n_leaders - len(leaders)):
            near = np.linalg.norm(free - free[:1], axis=1) <= reach
            if near.sum() >= 5:
                self.leaders[self.new_id()] = free[near].mean(axis=0)
            free = free[~near]

    def query(self):
        return streamkit.Clustering(list(self.leaders.values()), ids=list(self.leaders))


class Distance(streamkit.Scorer):
    def __init__(self, center):
        self.center = center

    def score(self, X):
        return np.linalg.norm(X - self.center, axis=1)


class Center(streamkit.Detector):
    """The distance from the median of the latest rows."""

    def init(self, n_features):
        self.rows = np.empty((0, n_features))

    def update(self, X, w):
        self.rows = np.vstack([self.rows, X])[-400:]

    def query(self):
        return Distance(np.median(self.rows, axis=0))

    def merge(self, other):
        self.rows = np.vstack([self.rows[::2], other.rows[::2]])


class Backwards(Center):
    def query(self):
        answer = super().query()
        answer.score = lambda X: -Distance.score(answer, X)
        return answer


class FlushesEachCall(Center):
    def learn_many(self, X, w=None):
        super().learn_many(X, w=w)
        if w is not None:
            self.flush()


class KeepsCallersArray(Center):
    def update_batches(self, X, w):
        super().update_batches(X, w)
        self.rows = X[-400:] if len(X) >= 400 else self.rows


class LearnsWhenAsked(Center):
    def init(self, n_features):
        super().init(n_features)
        self.n_asked = 0

    def query(self):
        self.n_asked += self.n_rows == 4
        return Distance(np.median(self.rows[self.n_asked :], axis=0))


class DividesByZero(Center):
    def query(self):
        answer, spread = super().query(), np.ptp(self.rows)
        answer.score = np.errstate(all="ignore")(
            lambda X: Distance.score(answer, X) / (spread * (np.ptp(self.rows, axis=0).max() > 0))
        )
        return answer


class Hashes(Center):
    def query(self):
        return Distance(np.quantile(self.rows, 0.4 + hash("text") % 10_000 / 50_000, axis=0))


class FixedReach(Leaders):
    def reach(self, X):
        return 5.0


class RawSquares(Center):
    def query(self):
        answer = super().query()
        center = answer.center
        answer.score = lambda X: (
            (X * X).sum(axis=1) - 2 * (X * center).sum(axis=1) + center @ center
        )
        return answer


class NeverForgets(Leaders):
    def init(self, n_features):
        super().init(n_features)
        self.largest = 0.0

    def reach(self, X):
        self.largest = max(self.largest, np.ptp(X, axis=0).max())
        return 0.3 * self.largest

    def update(self, X, w):
        self.reach(X)
        super().update(X, w)


class DropsInfinity(Center):
    def learn_one(self, x, w=1.0):
        if np.inf not in x.values():
            super().learn_one(x, w=w)


class FillsInZero(Center):
    def learn_one(self, x, w=1.0):
        super().learn_one({name: 0.0 if x[name] is None else x[name] for name in x}, w=w)


class Hoards(Center):
    def init(self, n_features):
        super().init(n_features)
        self.history = []

    def update(self, X, w):
        super().update(X, w)
        self.history.append(X.mean(axis=0))


class SlowsDown(Center):
    def update(self, X, w):
        super().update(X, w)
        sum(range(20 * self.n_rows))


class NumbersByPosition(Leaders):
    def query(self):
        return streamkit.Clustering(list(self.leaders.values()))


class ReusesIds(Leaders):
    def new_id(self):
        return next(name for name in itertools.count() if name not in self.leaders)


class HoldsAFunction(Center):
    def init(self, n_features):
        super().init(n_features)
        self.average = np.median


class SavesTooLittle(Leaders):
    def __getstate__(self):
        return super().__getstate__() | {"leaders": {}}


class ChecksLate(Center):
    step: int = 1

    def query(self):
        return Distance(np.median(self.rows[:: self.step], axis=0))


class NeedsAHorizon(Center):
    horizon: streamkit.Horizon = 400

    def update(self, X, w):
        self.rows = np.vstack([self.rows, X])[-self.horizon :]


class MergeIgnoresOther(Leaders):
    def merge(self, other):
        pass


class MergeKeepsAll(Center):
    def merge(self, other):
        self.rows = np.vstack([self.rows, other.rows])
