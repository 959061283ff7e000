"""A class for each of MOA's learners. None of them ever sees a label."""

import functools
from typing import Any, ClassVar

import numpy as np

from streamkit.arrays import NOISE, Floats, Ints
from streamkit.blocks.kmeans import kmeans
from streamkit.blocks.nearest import nearest_covering
from streamkit.errors import ParameterError
from streamkit.moa_bridge import java
from streamkit.state.parameters import Parameter, Range

_REACH = Parameter("reach", 1.0, (float,), (np.inf,), Range(above=0))
_N_CLUSTERS = Parameter("n_clusters", None, (int, type(None)), range=Range(1))
_OWN = ("seed", "n_clusters", "reach")


class MoaLearner:
    java_name: ClassVar[str]

    def __init__(self, seed: int = 1, **options: Any) -> None:
        self.seed, self._header = seed, None
        self._learner = java.java_class(self.java_name)()
        java.set_options(self._learner, options, self.java_name)
        self._options = options

    def __getstate__(self) -> None:
        raise TypeError("its state is in Java")

    def get_params(self, deep: bool = False) -> dict[str, Any]:
        own = {name: value for name, value in vars(self).items() if name in _OWN}
        return own | self._options

    def _instances(self, X: Floats, with_class: bool) -> Any:
        if self._header is None:
            self._header = java.header(X.shape[1], with_class)
            self._learner.setRandomSeed(self.seed % 2**31)
            self._learner.prepareForUse()
            self._learner.setModelContext(self._header)
        return java.instances(np.pad(X, [(0, 0), (0, int(with_class))]), self._header)


class MoaClusterer(MoaLearner):
    """A row belongs to the nearest sphere that covers it, with the radius times `reach`.

    If the learner has no final step, k-means groups its micro-clusters into `n_clusters` spheres
    that enclose them. MOA itself would start that from the true clusters.
    """

    def __init__(
        self, n_clusters: int | None = None, reach: float = 1.0, seed: int = 1, **options: Any
    ) -> None:
        self.n_clusters = _N_CLUSTERS.check(n_clusters, self.java_name)
        self.reach = _REACH.check(reach, self.java_name)
        super().__init__(seed, **options)
        has_count = "k" in java.option_names(self._learner)
        if n_clusters and has_count:
            java.set_options(self._learner, {"k": n_clusters}, self.java_name)
        self._is_grouped = bool(n_clusters) and not has_count
        self.caveat = "its micro-clusters are grouped by streamkit's k-means." * self._is_grouped

    def partial_fit(self, X: Floats) -> None:
        for instance in self._instances(X, False):
            self._learner.trainOnInstance(instance)

    def predict(self, X: Floats) -> Ints:
        spheres = self._spheres()
        if not spheres:
            return np.full(len(X), NOISE)
        ids = np.array([cluster for cluster, _ in spheres])
        centers = np.array([np.array(each.getCenter()) for _, each in spheres])
        radii = np.array([each.getRadius() for _, each in spheres])
        if self._is_grouped:
            weights = np.array([each.getWeight() for _, each in spheres])
            count, rng = min(self.n_clusters, len(ids)), np.random.default_rng(self.seed)
            groups = kmeans(centers, weights, count, rng, restarts=5)
            reaches = radii + np.linalg.norm(centers - groups.centers[groups.labels], axis=1)
            centers, ids = groups.centers, np.arange(len(groups.centers))
            np.maximum.at(radii := np.zeros(len(ids)), groups.labels, reaches)
        radii = radii * self.reach if np.isfinite(self.reach) else np.full(len(ids), np.inf)
        return np.append(ids, NOISE)[nearest_covering(np.ascontiguousarray(X), centers, radii)]

    def _spheres(self) -> list[tuple[int, Any]]:
        learner = self._learner
        found = (
            learner.getMicroClusteringResult()
            if self._is_grouped
            else learner.getClusteringResult()
        )
        if found is None and learner.implementsMicroClusterer() and not self._is_grouped:
            raise ParameterError(f"{self.java_name} has no final step, so give it n_clusters")
        return [
            (index, part)
            for index, cluster in enumerate(found.getClustering() if found else ())
            for part in getattr(cluster, "getMicroClusters", lambda own=cluster: [own])()
        ]


class MoaDetector(MoaLearner):
    def score_and_learn(self, X: Floats) -> Floats:
        scores = np.zeros(len(X))
        for row, instance in enumerate(self._instances(X, True)):
            if self._learner.trainingHasStarted():
                scores[row] = self._learner.getAnomalyScore(instance)
            self._learner.trainOnInstance(instance)
        return scores


@functools.cache
def moa_class(name: str) -> type[MoaLearner]:
    """For a name such as `moa.clusterers.denstream.WithDBSCAN`."""
    found = java.java_class(name)
    if issubclass(found, java.java_class("moa.clusterers.Clusterer")):
        base: type[MoaLearner] = MoaClusterer
    elif issubclass(found, java.java_class("moa.classifiers.OneClassClassifier")):
        base = MoaDetector
    else:
        raise ParameterError(f"{name} is neither a clusterer nor a one-class classifier of MOA")
    return type(name.rpartition(".")[2], (base,), {"java_name": name})
