"""The DenStream learner."""

from typing import Annotated, Self

import numpy as np

from streamkit import (
    NOISE,
    BatchSize,
    Clusterer,
    Clustering,
    FeatureMap,
    Floats,
    Horizon,
    Ints,
    Range,
)
from streamkit.blocks.fading import fading
from streamkit.blocks.identity import Identities
from streamkit.blocks.micro import MicroClusters
from streamkit.blocks.pooling import joined, pooled, selected
from streamkit_plugins.common.shapes import Shapes
from streamkit_plugins.common.summaries import as_groups, latest, radii, report_changes, steps
from streamkit_plugins.denstream.linking import add_fringe, chains, hills
from streamkit_plugins.denstream.online import DensitySummary, insert
from streamkit_plugins.denstream.scale import fitting_link, fitting_scale

_SAMPLE = 1000
# Unless min_weight is given, a core needs a few rows. It also needs a share of all the weight,
# or of the weight of the median row's micro-cluster.
_CORE_ROWS, _CORE_SHARE, _CORE_OF_TYPICAL = 4, 0.005, 0.2


class DenStream(Clusterer):
    """Clusters of any shape and number, as chains of dense, fading micro-clusters.

    A row joins the nearest potential micro-cluster if that stays within `radius`, or else the
    nearest outlier micro-cluster, or else starts one. Chains are cut where the density has a
    valley. A row far from all clusters is noise. Memory is `max_micro_clusters` centres and 1,000
    rows.

    Examples
    --------
    >>> import numpy as np
    >>> from streamkit_plugins import DenStream
    >>> angles = np.random.default_rng(0).uniform(0, 2 * np.pi, 2000)
    >>> rings = np.column_stack([np.cos(angles), np.sin(angles)]) * np.tile([[1], [2]], (1000, 1))
    >>> model = DenStream()
    >>> model.learn_many(rings)
    >>> len(model.centers), model.predict_one({0: 0.0, 1: 0.0})
    (2, -1)

    References
    ----------
    Cao, Ester, Qian and Zhou (2006). Density-based clustering over an evolving data stream with
    noise. SDM.
    """

    radius: Annotated[
        float | None,
        Range(above=0, high=1e100),
        "The largest RMS radius of a micro-cluster (epsilon); none to follow the data.",
    ] = None
    min_weight: Annotated[
        float | None,
        Range(above=0),
        "The weight of a core micro-cluster (mu); none to follow the data.",
    ] = None
    potential: Annotated[
        float,
        Range(above=0, high=1),
        "The share of min_weight at which a micro-cluster is no longer an outlier (beta).",
    ] = 0.5
    link: Annotated[
        float | None,
        Range(above=0, high=100),
        "How many radii apart linked micro-clusters may be; none to follow the data's density.",
    ] = None
    horizon: Annotated[
        Horizon,
        "Rows in which weights fall by a factor of e (lambda = 1.44 / horizon); none for never.",
    ] = 1000
    max_micro_clusters: Annotated[
        int,
        Range(1, 20_000),
        "The most micro-clusters; then the slowest-growing outlier gives way.",
    ] = 2000
    batch_size: BatchSize = 500

    keeps_rows = False

    caveat = "streamkit's variant of DenStream (Cao et al., 2006), not the original."

    class Form:
        summary: DensitySummary
        identities: Identities
        sample: MicroClusters
        radius_in_use: Annotated[float, Range(0)]
        link_in_use: Annotated[float, Range(above=0)]
        mean_row_weight: Annotated[float, Range(0)]

        @staticmethod
        def its_micro_clusters_fit(learner: DenStream) -> bool:
            return len(learner.summary.ids) <= learner.max_micro_clusters

    def init(self, n_features: int) -> None:
        self.summary = DensitySummary.empty(0, n_features)
        self.identities = Identities()
        self.sample = MicroClusters.empty(0, n_features)
        self.radius_in_use, self.link_in_use = self.radius or 0.0, self.link or fitting_link(1)
        self.mean_row_weight = 0.0

    @property
    def _sample_size(self) -> int:
        return min(_SAMPLE, self.horizon or _SAMPLE)

    def update(self, X: Floats, w: Floats) -> None:
        rows, before = as_groups(X, w), self.n_rows - len(X)
        self.mean_row_weight += float(w.mean() - self.mean_row_weight) * len(X) / self.n_rows
        size, old_ids, recent = self._sample_size, self.summary.ids, joined(self.sample, rows)
        self.sample = latest(recent, size)
        # The first rows are learned again at each power of two, and when the sample is full.
        starting = before < size and self.n_rows >= min(size, 1 << before.bit_length())
        if starting or self.n_rows // size > before // size:
            self._follow_scale()
        if starting:
            self._start_again(recent)
        else:
            self._learn(rows)
        self._regroup(old_ids, self._core_weight())

    def _follow_scale(self) -> None:
        if scale := fitting_scale(self.sample.centers):
            self.radius_in_use, self.link_in_use = self.radius or scale[0], self.link or scale[1]

    def _start_again(self, rows: MicroClusters) -> None:
        """The first few rows misjudge the scale, so they are learned again as more come."""
        earlier, self.summary = self.query(), DensitySummary.empty(0, len(self.features))
        self._learn(rows)
        self.summary = self.summary._replace(ids=earlier.assign(self.summary.micro.centers))

    def _learn(self, rows: MicroClusters) -> None:
        now = self.n_rows - len(rows.weights)
        for part, n_rows in steps(len(rows.weights), self.horizon):
            potential_weight = self.potential * self._core_weight()
            if self.horizon or not self.min_weight:
                self.summary = self.summary.pruned(potential_weight, now, self.horizon)
            self.summary.micro.weights[:] *= fading(self.horizon, n_rows)
            now += n_rows
            self._insert(MicroClusters(*(column[part] for column in rows)), potential_weight, now)

    def _insert(self, groups: MicroClusters, potential_weight: float, now: int) -> None:
        used = len(self.summary.ids)
        summary = self.summary.with_room(min(len(groups.weights), self.max_micro_clusters - used))
        insert(summary, used, groups, self.radius_in_use, potential_weight, now)
        self.summary = summary.only(summary.micro.weights > 0)

    @property
    def _least_core_weight(self) -> float:
        return self.min_weight or _CORE_ROWS * self.mean_row_weight

    def _core_weight(self) -> float:
        """Noise piles up in a long horizon, so the weight that counts as dense grows with it."""
        weights = np.sort(self.summary.micro.weights)
        if self.min_weight or not len(weights):
            return self._least_core_weight
        sums = weights.cumsum()
        typical = weights[sums.searchsorted(sums[-1] / 2)]
        dense = min(_CORE_SHARE * sums[-1], _CORE_OF_TYPICAL * typical)
        return max(self._least_core_weight, float(dense))

    def _labels(self, core_weight: float | Floats) -> Ints:
        """The cluster number of each micro-cluster, or -1."""
        micro, radius, link = self.summary.micro, self.radius_in_use, self.link_in_use
        slots = (micro.weights >= self.potential * core_weight).nonzero()[0]
        potential, labels = selected(micro, slots), np.full(len(micro.weights), NOISE)
        if self.link:
            groups = chains(potential, radius, link)
        else:
            # A sum of faded rows is as sure as a count of up to twice as many.
            one_row = self.mean_row_weight * (1 + fading(self.horizon, self.n_rows)) / 2
            potential.weights[:] /= one_row
            groups = hills(potential, self.summary.ids[slots], radius, link)
        has_core = np.bincount(groups, (micro.weights >= core_weight)[slots]) > 0
        labels[slots] = np.where(has_core, has_core.cumsum() - 1, NOISE)[groups]
        if not self.link:
            add_fringe(labels, micro.centers, link * radius)
        return labels

    def _regroup(self, old_ids: Ints, core_weight: float | Floats) -> None:
        labels, weights = self._labels(core_weight), self.summary.micro.weights
        ids = self.identities.by_overlap(self.summary.ids, labels, weights, int(labels.max()) + 1)
        renamed = np.append(ids, NOISE)[labels]
        report_changes(self, old_ids, ids, zip(self.summary.ids, renamed, strict=True))
        self.summary = self.summary._replace(ids=renamed)

    def query(self) -> Shapes:
        members = self.summary.only(self.summary.ids != NOISE)
        (ids, groups), micro = np.unique(members.ids, return_inverse=True), members.micro
        whole, least = pooled(micro, groups, len(ids)), self.radius_in_use**2
        extents = radii(micro._replace(variances=np.maximum(micro.variances, least)))
        spheres = Clustering(micro.centers, extents, micro.weights, members.ids)
        return Shapes(whole.centers, radii(whole), whole.weights, ids, spheres)

    def remap(self, mapping: FeatureMap) -> None:
        self.summary = self.summary._replace(micro=self.summary.micro.remapped(mapping))
        self.sample = self.sample.remapped(mapping)
        self.radius_in_use = self.radius or self.radius_in_use * mapping.stretch

    def merge(self, other: Self) -> None:
        """Learn the other's micro-clusters as heavy rows that arrive now."""
        old_ids, now = self.summary.ids, self.n_rows + other.n_rows
        self._merge_settings(other)
        self.summary.births[:] += other.n_rows
        potential_weight = self.potential * self._core_weight()
        before, theirs = self.summary.micro.weights, other.summary
        self._insert(theirs.only(theirs.ids != NOISE).micro, potential_weight, now)
        weights = self.summary.micro.weights
        grown = weights != np.pad(before, (0, len(weights) - len(before)))
        members = np.flatnonzero(grown | (self.summary.ids != NOISE))
        self._insert(theirs.only(theirs.ids == NOISE).micro, potential_weight, now)
        # The core weight has grown with the total, but what was dense in its own part stays so.
        core_weights = np.full(len(self.summary.ids), self._core_weight())
        core_weights[members] = self._least_core_weight
        self._regroup(old_ids, core_weights)

    def _merge_settings(self, other: Self) -> None:
        share = other.n_rows / (self.n_rows + other.n_rows)
        self.mean_row_weight += share * (other.mean_row_weight - self.mean_row_weight)
        # A part that has seen only repeats has no radius yet.
        ours, theirs = self.radius_in_use, other.radius_in_use
        self.radius_in_use = ours + share * (theirs - ours) if ours and theirs else ours or theirs
        self.link_in_use = max(self.link_in_use, other.link_in_use)
        self.sample = latest(joined(self.sample, other.sample), self._sample_size)
