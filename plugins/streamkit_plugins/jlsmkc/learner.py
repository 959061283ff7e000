"""The streaming form, and the batch method that it runs on its landmarks."""

import math
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np

from streamkit import (
    NOISE,
    BatchSize,
    ClusterCount,
    Clusterer,
    Clustering,
    Count,
    FeatureMap,
    Floats,
    Horizon,
    InputError,
    Ints,
    ParameterError,
    Partition,
    Range,
    Seed,
    Sizes,
    whole_array,
)
from streamkit.blocks.identity import Identities
from streamkit.blocks.kmeans import kmeans
from streamkit.blocks.nearest import nearest_centers
from streamkit.blocks.reservoir import Reservoir
from streamkit_plugins.common.summaries import report_changes
from streamkit_plugins.jlsmkc import admm
from streamkit_plugins.jlsmkc.matrices import Singles, product, ridge_inverse
from streamkit_plugins.jlsmkc.pool import EQUAL_WEIGHTS, KernelPool
from streamkit_plugins.jlsmkc.screening import has_changed, have_neighbors, inliers
from streamkit_plugins.jlsmkc.spectral import affinity, spectral_labels
from streamkit_plugins.jlsmkc.voting import LandmarkClustering, Landmarks, Representer

MAX_LANDMARKS = 5_000

_ROWS_PER_CLUSTER, _LEAST_ROWS = 5, 11
# A check is due when this share of the sample is new. Where a long horizon makes that take more
# rows than `_LONG_WAIT` samples hold, the smaller share is enough.
_CHECK_SHARE, _LATE_CHECK_SHARE, _LONG_WAIT = 0.25, 0.05, 2
# A refit takes time in proportion to the cube of the sample, so a large, full one waits longer.
_COSTLY_SAMPLE, _COSTLY_CHECK_SHARE = 1_000, 0.5
# While no check finds a change, the landmarks serve until this share of the sample is newer.
_STALE_SHARE = 0.95
_PEAK_BYTES_PER_PAIR = {"admm": 170, "one-step": 40}


class Subspaces(NamedTuple):
    """The result of the batch method.

    Column j of `coefficients` (S) writes row j as a combination of the others, and `noise[j]` is
    the length of what that leaves (column j of E). `kernel_weights` follows `KERNELS`. Each
    iteration has a line of `residuals`: the largest entry of K - KS - E, S - J and S - A.
    """

    labels: Ints
    coefficients: Singles
    noise: Floats
    kernel_weights: Floats
    residuals: Floats


def _check_memory(n_rows: int, gigabytes_per_pair: float, max_gigabytes: float) -> None:
    if (needed := n_rows**2 * gigabytes_per_pair) > max_gigabytes:
        fitting = int(math.sqrt(max(max_gigabytes, 0) / gigabytes_per_pair))
        raise InputError(
            f"{n_rows:,} rows need {needed:,.1f} GB, and {fitting:,} rows fit in max_gigabytes="
            f"{max_gigabytes:g}. The streaming form, learn_many and then predict_many, takes any "
            "number of rows"
        )


class JLSMKC(Clusterer):
    """Subspace clustering with twelve kernels, for rows near several planes or curved sheets.

    Each row is written as a sparse, low-rank combination of the others, and rows that use each
    other are clustered together. On a stream this runs on a sample of landmarks, again whenever
    the stream changes, and a row joins the landmarks that represent it. With m landmarks,
    memory is O(m · features + m²). `solve` is the batch method.

    Examples
    --------
    Three planes through the origin, in ten dimensions:

    >>> rng = np.random.default_rng(0)
    >>> planes = [rng.normal(size=(100, 2)) @ basis for basis in rng.normal(size=(3, 2, 10))]
    >>> model = JLSMKC(n_clusters=3)
    >>> model.learn_many(rng.permutation(np.concatenate(planes)))
    >>> [len(set(model.predict_many(rows))) for rows in planes], len(model.centers)
    ([1, 1, 1], 3)

    References
    ----------
    Li, Huang and Ren (2020). Joint low-rank and sparse multiple kernel subspace clustering
    algorithm. The formulas are reconstructions.
    """

    n_clusters: ClusterCount = 5
    horizon: Horizon = 2_000
    n_landmarks: Annotated[
        int | None,
        Range(20, MAX_LANDMARKS),
        "Rows in the sample; none for 60 a cluster, from 400 to 2,000.",
    ] = None
    solver: Annotated[
        Literal["auto", "admm", "one-step"],
        "The full method, or its first iterate, a fast approximation; auto is that on a stream.",
    ] = "auto"
    sparsity: Annotated[float, Range(0, 10**6), "The price of dense links (admm; λ₀)."] = 0.1
    noise: Annotated[float, Range(1e-6, 10**6), "The price of noise (admm; λ₁)."] = 3.0
    consensus: Annotated[
        float, Range(0.01, 10**6), "The pull towards the twelve kernels (admm; λ₂)."
    ] = 100.0
    neighbors: Annotated[int | None, Range(1), "Links kept for each row; none for all."] = 10
    unit: Annotated[
        float | None,
        Range(1e-100, 1e100),
        "The length that counts as 1 in the polynomial kernels; none for that of a typical row.",
    ] = None
    batch_size: BatchSize = 100
    seed: Seed = 1

    state_version = 2
    depends_on_origin = True

    class Form:
        sample: Reservoir
        identities: Identities
        landmarks: Annotated[Landmarks, Sizes(n_points="n_points")]
        representer: Annotated[Representer | None, Sizes(n_points="n_points")]
        fitted_at: Count
        checked_at: Count

        @staticmethod
        def its_sample_has_seen_its_rows(learner: JLSMKC) -> bool:
            return learner.sample.n_seen == learner.n_rows

    def __post_init__(self) -> None:
        if self.n_landmarks is not None and self.n_landmarks < 2 * self.n_clusters:
            raise ParameterError(
                f"JLSMKC: n_landmarks must be at least twice n_clusters, {2 * self.n_clusters}; "
                f"got {self.n_landmarks}"
            )

    def solve(self, X: Any, w: Any = None, max_gigabytes: float = 4.0) -> Subspaces:
        """Cluster all rows at once, in O(rows³) time. The model does not change."""
        points, weights = whole_array(X, w)
        solver = "admm" if self.solver == "auto" else self.solver
        _check_memory(len(points), _PEAK_BYTES_PER_PAIR[solver] / 1e9, max_gigabytes)
        if len(points) < self.n_clusters:
            raise InputError(f"{self.n_clusters} clusters need as many rows; X has {len(points)}")
        if not weights.all():
            raise InputError("w must be above 0 for each row; leave the others out")
        pool, products = KernelPool.around(points, self.unit)
        if solver == "admm":
            found = self._admm(pool, points, products)
        else:
            found = admm.first_step(ridge_inverse(pool.mixed(points, EQUAL_WEIGHTS, products)))
        return Subspaces(self._labels(found, weights), *found)

    def _admm(self, pool: KernelPool, points: Floats, products: Floats) -> admm.Representation:
        return admm.solve(pool.kernels(points, products), self.sparsity, self.noise, self.consensus)

    def _labels(self, found: admm.Representation, weights: Floats) -> Ints:
        links = affinity(found.coefficients, self.neighbors)
        return spectral_labels(links, weights, self.n_clusters)

    def init(self, n_features: int) -> None:
        size = self.n_landmarks or min(max(60 * self.n_clusters, 400), 2_000)
        self.sample = Reservoir(size, n_features, self.horizon, self.seed)
        self.identities = Identities()
        self.landmarks = Landmarks(np.empty((0, n_features)), np.empty(0), np.empty(0, np.int64))
        self.representer: Representer | None = None
        self.fitted_at = self.checked_at = 0

    def update(self, X: Floats, w: Floats) -> None:
        self.sample.add(X, w)
        if self.sample.share_since(self.checked_at) >= self._share_due:
            if self._needs_refit():
                self._refit()
            self.checked_at = self.sample.n_seen

    def _needs_refit(self) -> bool:
        sample = self.sample
        return (
            self.fitted_at < sample.size
            or self.representer is None  # k-means costs less than the test.
            or sample.share_since(self.fitted_at) >= _STALE_SHARE
            or has_changed(sample.rows, sample.arrivals)
        )

    @property
    def _share_due(self) -> float:
        """How much of the sample must be new for a check."""
        size = len(self.sample)
        if self.sample.n_seen - self.checked_at > _LONG_WAIT * size:
            return _LATE_CHECK_SHARE
        return _COSTLY_CHECK_SHARE if _COSTLY_SAMPLE < size <= self.fitted_at else _CHECK_SHARE

    def query(self) -> Clustering:
        points, weights, ids = self.landmarks
        rows_each = min(self.n_rows, self.sample.span) / len(self.sample)
        landmarks = Landmarks(points, weights * rows_each, ids)
        if self.representer is None:
            return Partition(*landmarks.spheres())
        return LandmarkClustering(landmarks, self.representer)

    def merge(self, other: Self) -> None:
        """Pool the landmarks and cluster them again. Ids come from this model."""
        self.sample.merge(other.sample)
        self._refit()

    def remap(self, mapping: FeatureMap) -> None:
        self.sample.remap(mapping)
        self.landmarks = self.landmarks._replace(points=mapping.points(self.landmarks.points))
        if self.representer is not None:
            pool, products = KernelPool.around(self.landmarks.points, self.unit)
            self._represent(pool, self.landmarks.points, products, self.representer.kernel_weights)

    def _refit(self) -> None:
        rows = self.sample.rows
        kept = np.flatnonzero(inliers(rows))
        # Scattered noise would take a cluster of its own, and force two real ones together.
        kept = kept[have_neighbors(rows[kept])]
        points, weights, before = rows[kept], self.sample.weights[kept], self.landmarks.ids
        former = np.full(len(points), NOISE)
        if len(before):
            former = before[nearest_centers(points, self.landmarks.points)[0]]
        labels = self._cluster(points, weights)
        ids = self.identities.by_overlap(former, labels, weights, int(labels.max()) + 1)
        self.landmarks = Landmarks(points, weights, ids[labels])
        self.fitted_at = self.checked_at = self.sample.n_seen
        report_changes(self, before, ids)

    def _cluster(self, points: Floats, weights: Floats) -> Ints:
        enough = min(_ROWS_PER_CLUSTER * self.n_clusters, self.sample.size // 2)
        if len({row.tobytes() for row in points}) < max(enough, _LEAST_ROWS):
            # So few distinct rows cannot represent each other.
            self.representer = None
            rng = np.random.default_rng([self.sample.key, self.sample.n_seen])
            return kmeans(points, weights, self.n_clusters, rng).labels
        pool, products = KernelPool.around(points, self.unit)
        if self.solver == "admm":
            found = self._admm(pool, points, products)
            self._represent(pool, points, products, found.kernel_weights)
        else:
            found = admm.first_step(self._represent(pool, points, products, EQUAL_WEIGHTS))
        return self._labels(found, weights)

    def _represent(
        self, pool: KernelPool, points: Floats, products: Floats, mix: Floats
    ) -> Singles:
        """Set `representer` to (K² + 2I)⁻¹K for this mix of kernels, and return the inverse."""
        kernel = pool.mixed(points, mix, products)
        inverse = ridge_inverse(kernel)
        self.representer = Representer(pool, mix.copy(), product(kernel, inverse))
        return inverse
