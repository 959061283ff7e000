"""A clusterer as a step of a river pipeline that feeds later steps."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
from river import base
lazy from scipy.spatial.distance import cdist

from streamkit.arrays import NOISE, Floats
from streamkit.contracts.clusterer import Clusterer
from streamkit.contracts.clustering import Clustering
from streamkit.errors import ParameterError
from streamkit.rows.frames import table_like
lazy from streamkit.registry import make_learner


class ClusterFeatures(base.Transformer):
    """Learns clusters, and turns each row into features that say where it lies among them.

    `cluster_7` is 1 for a row in the cluster with the id 7, and otherwise 0. `cluster_none` is 1
    for a row in no cluster. Ids last, so a feature keeps its meaning until its cluster dies.

    Parameters
    ----------
    clusterer
        Any streamkit clusterer.
    distances
        Whether to add `distance_7`, the row's distance from that cluster's centre, and so on.

    Examples
    --------
    >>> from streamkit import ClusterFeatures, make_learner
    >>> step = ClusterFeatures(make_learner("kmeans:n_clusters=1"), distances=True)
    >>> step.learn_one({"x": 1.0, "y": 1.0})
    >>> step.transform_one({"x": 4.0, "y": 5.0})
    {'cluster_none': 0.0, 'cluster_0': 1.0, 'distance_0': 5.0}
    """

    def __init__(self, clusterer: Clusterer, distances: bool = False) -> None:
        if not isinstance(clusterer, Clusterer):
            raise ParameterError(f"clusterer must be a streamkit.Clusterer; got {clusterer!r}")
        self.clusterer = clusterer
        self.distances = distances
        self._layout: _Layout | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_layout": None}

    @classmethod
    def _unit_test_params(cls) -> Any:
        yield {"clusterer": make_learner("kmeans")}

    def _current_layout(self) -> _Layout:
        answer = self.clusterer.answer
        if self._layout is None or self._layout.answer is not answer:
            self._layout = _Layout(answer)
        return self._layout

    def learn_one(self, x: Mapping[Any, Any], *, w: float = 1.0) -> None:
        self.clusterer.learn_one(x, w=w)

    def learn_many(self, X: Any, *, w: Any = None) -> None:
        self.clusterer.learn_many(X, w=w)

    def transform_one(self, x: Mapping[Any, Any]) -> dict[Hashable, float]:
        """The row's features. A row with no value that the model knows has no distances."""
        layout, row = self._current_layout(), self.clusterer.row_of(x)
        cluster = NOISE if row is None else layout.answer.assign_row(row)
        features = layout.zeros.copy()
        features[layout.memberships[cluster]] = 1.0
        if self.distances and row is not None:
            gaps = layout.answer.centers - row
            distances = np.sqrt(np.einsum("ij,ij->i", gaps, gaps)).tolist()
            features.update(zip(layout.distances, distances, strict=True))
        return features

    def transform_many(self, X: Any) -> Any:
        """The features of each row: a frame for a frame, or a matrix in the same column order."""
        layout = self._current_layout()
        names = [*layout.zeros, *(layout.distances if self.distances else ())]
        values = self.clusterer.answer_rows(X, self._features_of, np.nan)
        unknown = np.isnan(values[:, 0])
        values[unknown, : len(layout.zeros)] = np.equal(list(layout.memberships), NOISE)
        return table_like(X, values, names)

    def _features_of(self, rows: Floats) -> Floats:
        answer = self.clusterer.answer
        members = answer.assign(rows)[:, np.newaxis] == np.append(NOISE, answer.ids)
        if not (self.distances and len(answer)):
            return np.asarray(members, dtype=np.float64)

        return np.hstack([members, cdist(rows, answer.centers)])


class _Layout:
    """The names of the features for one answer, made once and not for each row."""

    def __init__(self, answer: Clustering) -> None:
        ids = answer.ids.tolist()
        self.answer = answer
        self.memberships = {NOISE: "cluster_none"} | {id_: f"cluster_{id_}" for id_ in ids}
        self.zeros: dict[Hashable, float] = dict.fromkeys(self.memberships.values(), 0.0)
        self.distances = [f"distance_{id_}" for id_ in ids]
