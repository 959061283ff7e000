"""Measures of how well the clusters agree with the classes, over all rows.

The unassigned rows count as one more cluster, and true noise as one more class.
"""

import abc
import math

import numpy as np
lazy from scipy import sparse

from streamkit import Clustering, Ints, Measure, Window
from streamkit.blocks.agreement import adjusted_rand
from streamkit_evaluators.membership import Contingency


class _Agreement(Measure):
    range = (0.0, 1.0)
    needs_labels = True

    def __call__(self, window: Window, clustering: Clustering) -> float:
        table = Contingency.of(window.assigned(clustering), window.truth)
        return self._score(table, len(window)) if len(window) else math.nan

    @abc.abstractmethod
    def _score(self, table: Contingency, n_rows: int) -> float: ...


def _entropy(sizes: Ints) -> float:
    shares = sizes / sizes.sum()
    return float(-shares @ np.log(shares))


class ARI(_Agreement):
    """The adjusted Rand index: agreement on which pairs of rows go together; 0 is chance.

    Hubert and Arabie, "Comparing partitions", Journal of Classification, 1985.
    """

    range = (-0.5, 1.0)

    def _score(self, table: Contingency, n_rows: int) -> float:
        return adjusted_rand(table.counts, table.class_sizes, table.cluster_sizes)


class NMI(_Agreement):
    """The mutual information of clusters and classes, over the mean of their entropies."""

    def _score(self, table: Contingency, n_rows: int) -> float:
        if len(table.counts) == 1:
            return 1.0
        separate = _entropy(table.cluster_sizes) + _entropy(table.class_sizes)
        return min(max(2 * (1 - _entropy(table.counts) / separate), 0.0), 1.0)


class Accuracy(_Agreement):
    """The share of rows that are right under the best one-to-one match of clusters to classes."""

    def _score(self, table: Contingency, n_rows: int) -> float:
        counts = sparse.csr_array((table.counts, (table.clusters, table.classes)))
        # The solver matches every cluster, so each gets a spare class, worth less than any row.
        spare = sparse.eye_array(counts.shape[0]) / (2 * n_rows)
        worth = sparse.hstack([counts, spare], format="csr")
        matched = sparse.csgraph.min_weight_full_bipartite_matching(worth, maximize=True)
        return int(worth[matched].sum()) / n_rows
