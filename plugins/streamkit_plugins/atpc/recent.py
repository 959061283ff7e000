"""The latest rows, on which ATPC tests its clusters."""

import numpy as np

from streamkit import Floats, Ints, State


class RecentRows(State):
    """The latest rows and their weights, in a ring."""

    def __init__(self, capacity: int, n_features: int) -> None:
        self.rows: Floats = np.zeros((capacity, n_features))
        self.weights: Floats = np.zeros(capacity)
        self.n_seen = 0

    def __len__(self) -> int:
        return min(self.n_seen, len(self.rows))

    def add(self, X: Floats, w: Floats) -> None:
        capacity = len(self.rows)
        start = max(len(X) - capacity, 0)
        self.n_seen += start
        while start < len(X):
            place = self.n_seen % capacity
            count = min(len(X) - start, capacity - place)
            self.rows[place : place + count] = X[start : start + count]
            self.weights[place : place + count] = w[start : start + count]
            start, self.n_seen = start + count, self.n_seen + count

    def grow(self, capacity: int) -> None:
        """Have room for at least this many rows."""
        if capacity > len(self.rows):
            oldest_first = self._newest_first()[::-1]
            rows, weights = self.rows[oldest_first], self.weights[oldest_first]
            RecentRows.__init__(self, capacity, rows.shape[1])
            self.add(rows, weights)

    def _newest_first(self) -> Ints:
        return (self.n_seen - 1 - np.arange(len(self))) % len(self.rows)

    def merge(self, other: "RecentRows") -> None:
        """Take the rows of both by turns, as if the two streams had run side by side."""
        ages = np.concatenate([np.arange(len(self)), np.arange(len(other))])
        ours, theirs = self._newest_first(), other._newest_first()
        oldest_first = np.argsort(-ages, kind="stable")
        rows = np.concatenate([self.rows[ours], other.rows[theirs]])
        weights = np.concatenate([self.weights[ours], other.weights[theirs]])
        self.n_seen = 0
        self.add(rows[oldest_first], weights[oldest_first])
