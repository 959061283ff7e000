"""ATPC's parameters, and its place among the learners."""

import copy
from typing import Annotated, Any, Self

from streamkit import (
    BatchSize,
    Clusterer,
    Clustering,
    FeatureMap,
    Floats,
    Horizon,
    ParameterError,
    Range,
    Seed,
)
from streamkit_plugins.atpc.paper import PaperRule
from streamkit_plugins.atpc.parameters import Parameters, Transition
from streamkit_plugins.atpc.tracker import Tracker


class ATPC(Clusterer):
    """Adaptive two-phase clustering: finds clusters of any shape, their number and the noise.

    Online, rows go to a reservoir sample, and take a vigilance test: is the row within the radius
    of its nearest micro-cluster? Those that pass move their cluster along, and those that fail
    bring the next review forward. On a long stream only each batch's last rows are tested.

    Offline, a review clusters the sample anew. It places micro-clusters, cuts those that are no
    denser than noise, and joins the others in the order of their links, until only valleys of
    density are left between the groups. Clusters keep their ids through drift and pauses, and their
    births, deaths, merges and splits are in `events`.

    Memory is a sample of 8,192 rows, about 64 more of each cluster, and `max_micro_clusters`
    centres each for the living and the dormant clusters.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> blobs = np.array([[0, 0], [10, 0], [0, 10]])
    >>> model = ATPC()
    >>> model.learn_many(rng.normal(blobs[rng.integers(3, size=1_000)], 0.5))
    >>> len(model.centers), model.predict_one({0: 30.0, 1: 30.0})
    (3, -1)

    References
    ----------
    Li Zhijie, Liao Xuhong, Liu Jiwang and Jiang Hua (2021) give the two phases. Their literal
    rule is `ATPC(threshold=T, n_clusters=k, horizon=None, noise_cut=0.45, batch_size=1)`.
    """

    n_clusters: Annotated[
        int | None,
        Range(1, 1_000),
        "The number of clusters; none to find it. Noise is found either way.",
    ] = None
    threshold: Annotated[
        float | None,
        Range(above=0, high=1e100),
        "T, the largest diameter of a new micro-cluster; none to follow the data's scale.",
    ] = None
    noise_cut: Annotated[
        float | None,
        Range(0, below=1),
        "The share of micro-clusters, the lightest, dropped as noise; none to find the noise.",
    ] = None
    horizon: Annotated[
        Horizon,
        "Rows older than four horizons are dropped; none for all to count alike, with no drift.",
    ] = 25_000
    max_micro_clusters: Annotated[
        int,
        Range(64, 20_000),
        "The cap on micro-clusters, living and dormant each. Allow five for a cluster.",
    ] = 2_048
    batch_size: BatchSize = 500
    seed: Seed = 1

    state_version = 2

    keeps_rows = False

    class Form:
        _phases: Tracker | PaperRule

    def __post_init__(self) -> None:
        if self.n_clusters and 2 * self.n_clusters > self.max_micro_clusters:
            raise ParameterError(
                f"ATPC: max_micro_clusters must be at least twice n_clusters, so "
                f">= {2 * self.n_clusters}; got {self.max_micro_clusters}"
            )

    @property
    def _parameters(self) -> Parameters:
        return Parameters._make(getattr(self, name) for name in Parameters._fields)

    def init(self, n_features: int) -> None:
        self._phases: Any
        if None in (self.n_clusters, self.threshold, self.noise_cut):
            self._phases = Tracker(n_features, self.horizon, self.seed)
        else:
            self._phases = PaperRule(n_features, self.max_micro_clusters, self.seed)

    def _report(self, changes: list[Transition]) -> None:
        for change in changes:
            self.report(*change)

    def update(self, X: Floats, w: Floats) -> None:
        self._report(self._phases.advance(X, w, max(len(X), self.batch_size), self._parameters)[1])

    def update_batches(self, X: Floats, w: Floats) -> None:
        while len(X):
            n_rows, changes = self._phases.advance(X, w, self.batch_size, self._parameters)
            self.n_rows += n_rows
            self._report(changes)
            X, w = X[n_rows:], w[n_rows:]

    def query(self) -> Clustering:
        answer: Clustering = self._phases.answer()
        return answer

    def recut(self, n_clusters: int) -> Self:
        """A copy with `n_clusters` clusters, made from the same micro-clusters and no new rows."""
        settings = type(self)(**self.settings | {"n_clusters": n_clusters}).settings
        model = copy.deepcopy(self)
        vars(model).update(settings)
        if model.n_rows:
            model._report(model._phases.recut(model._parameters))
        if (found := len(model.query())) < n_clusters:
            raise ParameterError(
                f"ATPC: n_clusters must be at most {found}, the number of micro-clusters that the "
                f"model has; got {n_clusters}"
            )
        return model

    def remap(self, mapping: FeatureMap) -> None:
        self._phases.remap(mapping)

    def merge(self, other: Self) -> None:
        """Pool what the two remember. Clusters that both know keep this model's ids."""
        if type(other._phases) is not type(self._phases):
            raise ParameterError("ATPC cannot merge the paper's rule with a recut of the default")
        self._report(self._phases.merge(other._phases, self._parameters))
