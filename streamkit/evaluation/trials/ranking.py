"""ROC AUC and average precision over any number of rows, in bounded memory."""

import math

import numpy as np

from streamkit.arrays import Bools, Floats

EXACT_SCORES = 65_536
_LARGEST_SCORE = 1e300


class ScoreCounts:
    """How many anomalies and normal rows had each score.

    Up to 65,536 distinct scores it is exact. Beyond, neighbouring scores that hold a tiny share
    of both classes are pooled, which does not depend on the scale of the scores.
    """

    def __init__(self) -> None:
        self._scores: Floats = np.empty(0)
        self._anomalies: Floats = np.empty(0)
        self._normals: Floats = np.empty(0)
        self._waiting: list[tuple[Floats, Floats, Floats]] = []
        self._n_waiting = 0

    def add(self, scores: Floats, anomalous: Bools) -> None:
        ones = anomalous.astype(np.float64)
        self._waiting.append((scores, ones, 1 - ones))
        self._n_waiting += len(scores)
        if self._n_waiting >= EXACT_SCORES:
            self._tally()
            if len(self._scores) > EXACT_SCORES:
                self._pool()

    def _tally(self) -> None:
        parts = [(self._scores, self._anomalies, self._normals), *self._waiting]
        scores, anomalies, normals = map(np.concatenate, zip(*parts, strict=True))
        self._scores, index = np.unique(scores, return_inverse=True)
        self._anomalies, self._normals = _sums(index, anomalies), _sums(index, normals)
        self._waiting, self._n_waiting = [], 0

    def _pool(self) -> None:
        share = sum(counts / max(counts.sum(), 1) for counts in (self._anomalies, self._normals))
        edges = (np.cumsum(np.r_[0, share]) * EXACT_SCORES / 8).astype(np.int64)
        # A score that straddles an edge stays alone, so that heavy ties remain exact.
        pool = np.unique(edges[:-1] + edges[1:], return_inverse=True)[1]
        rows = self._anomalies + self._normals
        scores = self._scores.clip(-_LARGEST_SCORE, _LARGEST_SCORE)
        self._scores = _sums(pool, scores * (rows / _sums(pool, rows)[pool]))
        self._anomalies, self._normals = _sums(pool, self._anomalies), _sums(pool, self._normals)

    def figures(self) -> dict[str, float]:
        """Both are undefined until there are rows of both classes."""
        self._tally()
        anomalies, normals = self._anomalies[::-1], self._normals[::-1]
        if not (anomalies.any() and normals.any()):
            return {"roc-auc": math.nan, "average-precision": math.nan}
        found, false = np.cumsum(anomalies), np.cumsum(normals)
        return {
            "roc-auc": float(np.sum(normals * (found - anomalies / 2)) / (found[-1] * false[-1])),
            "average-precision": float(np.sum(anomalies * found / (found + false)) / found[-1]),
        }


def _sums(index: np.ndarray, values: Floats) -> Floats:
    return np.asarray(np.bincount(index, values), dtype=np.float64)
