"""The review: bring the set of clusters, and their radii, in line with the kept rows."""

import math
from collections.abc import Iterable

import numpy as np

from streamkit import EventKind
from streamkit.blocks.fading import fading
from streamkit_plugins.atpc import changes, splits
from streamkit_plugins.atpc.births import found_clusters
from streamkit_plugins.atpc.boundary import fit_radii
from streamkit_plugins.atpc.clusters import (
    PROVING_ROWS,
    Clusters,
    close_pair,
    finest_detail,
    mark_reviewed,
    pool_pair,
)
from streamkit_plugins.atpc.copies import are_distinct
from streamkit_plugins.atpc.evidence import Evidence
from streamkit_plugins.atpc.tracker import HORIZONS_KEPT, KEPT_ROWS, Tracker

# The resolution rises at once. Once the data has shrunk, it fades over this many horizons. Among
# repeated rows it falls only slowly, or a flood of them would break up into its few values.
_RESOLUTION_HORIZONS = 3
_SLOW_DECAY = 0.98
# A cluster born within this many radii of another has split from it.
_PARENT_REACH = 1.25
# A cluster that grows by this factor has claimed rows that the other tests must see as its own.
_LEAP = 1.5


class Review:
    """One review, at one position of the stream. It changes the tracker, and lists `events`.

    `is_unsettled` says that the resolution is still falling, so that another should follow soon.
    """

    def __init__(self, tracker: Tracker, position: int, thorough: bool, is_early: bool) -> None:
        self.events: list[tuple[EventKind, Iterable[int], Iterable[int]]] = []
        self.is_unsettled = False
        self._tracker, self._position = tracker, position
        self._n_rows = (KEPT_ROWS if thorough else KEPT_ROWS // 2) * tracker.crowding
        self._evidence = Evidence(tracker, position, self._n_rows, is_early, whole_horizon=True)
        self._first_foreign_id = math.inf
        self._at_start = tracker.clusters

    def after_flood(self) -> None:
        """Only let clusters grow, and found new ones."""
        self._adapt_resolution(elapsed=0)
        self._fit_radii()
        self._found_clusters(deeply=False)

    def after_drift(self) -> None:
        """Only unite clusters that have met, and split those that have spread."""
        self._unite_close_pairs()
        self._unite_without_valley()
        self._split(splits.halves(self._evidence, every=False))
        mark_reviewed(self._clusters, self._tracker.resolution, self._tracker.row_weight)

    def thoroughly(self, elapsed: int = 0, has_time: bool = True) -> None:
        """Look for every kind of change, `elapsed` rows after the last such review."""
        evidence = self._evidence
        self._adapt_resolution(elapsed)
        self._unite_close_pairs()
        self._fit_radii()
        self._unite_without_valley()
        self._replace(splits.cores_of_lumps(evidence))
        has_split = self._split(splits.halves(evidence, every=True))
        while has_split and evidence.is_early:
            has_split = self._split(splits.halves(evidence, every=False))
        # The costliest tests wait for a review in which the others have found nothing.
        deeply = evidence.is_early or (has_time and not self.events)
        has_split = deeply and self._split(splits.groups_within(evidence))
        while has_split and evidence.is_early:
            has_split = self._split(splits.groups_within(evidence))
        while (cluster := changes.next_background(evidence.kept, self._clusters)) >= 0:
            self._end(cluster)
        self._found_clusters(deeply)
        self._end_unseen()
        mark_reviewed(self._clusters, self._tracker.resolution, self._tracker.row_weight)

    def after_pooling(self, first_foreign_id: int) -> None:
        """Unite the clusters that two merged trackers share, under the ids of the first."""
        self._first_foreign_id = first_foreign_id
        self._unite_close_pairs()
        while len(self._clusters.ids) > self._tracker.max_clusters:
            self._end(int(self._clusters.weights.argmin()))
        self._tracker.regroup()
        self.thoroughly()

    @property
    def _clusters(self) -> Clusters:
        return self._tracker.clusters

    def _adapt_resolution(self, elapsed: int) -> None:
        tracker = self._tracker
        finest = finest_detail(self._clusters, self._position - PROVING_ROWS)
        resolution = _SLOW_DECAY * tracker.resolution
        if resolution > 2 * finest and tracker.memory and are_distinct(self._evidence.kept.rows):
            resolution *= fading(_RESOLUTION_HORIZONS * tracker.memory, elapsed)
            self.is_unsettled = True
        tracker.resolution = max(finest, resolution)

    def _fit_radii(self) -> None:
        before = self._clusters.radii.copy()
        fit_radii(self._evidence.kept, self._clusters, self._position, self._tracker.resolution)
        if (self._clusters.radii > _LEAP * before).any():
            self._evidence.outdate()

    def _end(self, cluster: int) -> None:
        self.events.append(("death", [self._clusters.ids[cluster]], []))
        self._tracker.remove(cluster)
        self._evidence.outdate()

    def _end_unseen(self) -> None:
        clusters, recent = self._clusters, self._tracker.recent
        patience = HORIZONS_KEPT * (self._tracker.memory or math.inf) - len(recent)
        oldest = self._position - max(patience, 0)
        states = zip(clusters.last_seen.tolist(), clusters.weights.tolist(), strict=True)
        for cluster, (last_seen, weight) in reversed(list(enumerate(states))):
            if last_seen < oldest or not weight:
                self._end(cluster)

    def _unite_close_pairs(self) -> None:
        while (pair := close_pair(self._clusters, self._tracker.resolution))[0] >= 0:
            self._unite(*pair)

    def _unite_without_valley(self) -> None:
        evidence = self._evidence
        while (pair := changes.next_merge(evidence.kept, self._clusters, self._position))[0] >= 0:
            self._unite(*pair)

    def _unite(self, a: int, b: int) -> None:
        clusters, foreign = self._clusters, self._first_foreign_id
        pair = sorted((a, b), key=lambda i: (clusters.ids[i] >= foreign, -clusters.weights[i]))
        heir, other = pair
        if clusters.ids[other] < foreign:
            self.events.append(("merge", clusters.ids[pair], [clusters.ids[heir]]))
        pool_pair(clusters, heir, other)
        self._tracker.remove(other, heir)
        self._evidence.outdate()

    def _replace(self, parts: splits.Parts) -> None:
        """Put parts in the place of each of these clusters. The first part keeps its id."""
        clusters = self._clusters
        for cluster in sorted(parts, reverse=True):
            heir = parts[cluster][0]
            heir.ids[0], heir.born[0] = clusters.ids[cluster], clusters.born[cluster]
            self._tracker.remove(cluster)
            for part in parts[cluster]:
                self._tracker.add(part)
            self._evidence.outdate()

    def _split(self, parts: splits.Parts) -> bool:
        """Replace clusters by as many of their parts as there is room for; say whether any."""
        room, made = self._tracker.max_clusters - len(self._clusters.ids), {}
        for cluster, (heir, *others) in parts.items():
            if children := others[:room]:
                room -= len(children)
                parent = self._clusters.ids[cluster]
                ids = self._tracker.identities.fresh(len(children))
                for child, name in zip(children, ids, strict=True):
                    child.ids[0] = name
                made[cluster] = [heir, *children]
                self.events.append(("split", [parent], [parent, *ids]))
        self._replace(made)
        return bool(made)

    def _found_clusters(self, deeply: bool) -> None:
        tracker, recent = self._tracker, self._evidence
        if recent.sample is not None:
            # What is new shows in the recent rows, and what was missed in the sample.
            self._announce(found_clusters(self._evidence, deeply))
            recent = Evidence(
                tracker, self._position, self._n_rows, recent.is_early, whole_horizon=False
            )
        self._announce(found_clusters(recent, deeply))
        weights, first_unclaimed = recent.kept.weights, recent.kept.starts[-2]
        tracker.noise_share = float(weights[first_unclaimed:].sum() / (weights.sum() or 1))
        tracker.surplus = 0.0

    def _announce(self, newborns: Iterable[Clusters]) -> None:
        elders = self._at_start
        for newborn in newborns:
            gaps = np.linalg.norm(elders.centers - newborn.centers, axis=1)
            near = elders.ids[gaps < _PARENT_REACH * elders.radii]
            parents = [parent for parent in near if parent in self._clusters.ids][:1]
            self.events.append(
                ("split" if parents else "birth", parents, [*parents, newborn.ids[0]])
            )
