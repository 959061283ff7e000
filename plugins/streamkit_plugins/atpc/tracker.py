"""ATPC's default: reviews find the clusters, and the online phase follows them in between."""

import math
from typing import Annotated

import numpy as np

from streamkit import NOISE, Bools, Clustering, FeatureMap, Floats, Range, Sizes, State
from streamkit.blocks.fading import fading
from streamkit.blocks.micro import MicroClusters
from streamkit_plugins.atpc import constants, online
from streamkit_plugins.atpc.cover import Cover
from streamkit_plugins.atpc.lineage import Lineage
from streamkit_plugins.atpc.memory import HORIZONS_KEPT, Memory
from streamkit_plugins.atpc.parameters import Parameters, Transition
from streamkit_plugins.atpc.review import Past, review
from streamkit_plugins.atpc.saved_answer import SavedAnswer
from streamkit_plugins.atpc.schedule import Schedule
from streamkit_plugins.atpc.watch import Watch

# Once the sample is full, a batch's vigilance tests compare about this many values, or 128 rows.
_WORK, _LEAST_TESTED = 128_000, 128
_LEAST_SPAN = 100
_SOME_NOISE = 0.04


class Tracker(State):
    """The rows last reviewed had the median position `middle`, and this `noise_share`."""

    class Form:
        rng: np.random.Generator
        memory: Memory
        lineage: Lineage
        cover: Cover
        watch: Annotated[Watch | None, Sizes(clusters="lineage.ids")]
        strays: Annotated[MicroClusters, Sizes(slots=online.N_STRAYS)]
        schedule: Schedule
        middle: Annotated[float, Range(0)]
        noise_share: Annotated[float, Range(0, 1)]
        is_drifting: bool
        saved_answer: SavedAnswer | None

        @staticmethod
        def its_micro_clusters_make_up_its_clusters(tracker: Tracker) -> bool:
            micro, _, groups, links = tracker.cover
            are_whole = set(groups.tolist()) == set(range(len(tracker.lineage.ids)))
            return bool(are_whole and micro.weights.all() and (links.pairs < len(groups)).all())

    def __init__(self, n_features: int, horizon: int | None, seed: int | None) -> None:
        self.rng = np.random.default_rng(seed)
        self.memory = Memory(n_features, horizon, int(self.rng.integers(2**32)))
        self.lineage, self.cover = Lineage(n_features), Cover.empty(n_features)
        self.watch: Watch | None = None
        self.strays = MicroClusters.empty(online.N_STRAYS, n_features)
        self.schedule, self.is_drifting = Schedule(), False
        self.middle = self.noise_share = 0.0
        self.saved_answer: SavedAnswer | None = None

    def answer(self) -> Clustering:
        if self.saved_answer is not None:
            return self.saved_answer.clustering()
        return self.cover.shapes(self.lineage.ids)

    def _watching(self) -> Watch:
        if self.watch is None:
            weights = self.cover.pooled().weights
            self.watch = Watch.of(self.cover, weights, weights.sum(), self.memory.position)
        return self.watch

    def advance(
        self, X: Floats, w: Floats, batch_size: int, parameters: Parameters
    ) -> tuple[int, list[Transition]]:
        """Absorb batches up to the next review, and hold it. Returns the rows used, and changes."""
        schedule, position, watch = self.schedule, self.memory.position, self._watching()
        n_tested = max(_WORK // (self.cover.micro.centers.size or 1), _LEAST_TESTED)
        variances = sorted(watch.reviewed.variances.tolist()) or [0.0]
        settings = online.Settings(
            batch_size,
            n_tested if position >= self.memory.sample.size else batch_size,
            schedule.budget,
            fading(parameters.horizon and min(parameters.horizon, self.memory.sample.span), 1),
            self.noise_share,
            2 * math.sqrt(variances[len(variances) // 2]),
            constants.CHANGE / (4 if self.is_drifting else 1),
            constants.JUMP,
            constants.STEADY,
            constants.CLOSENESS,
        )
        until_due = max(math.ceil((schedule.due - position) / batch_size), 1) * batch_size
        if position < self.memory.sample.size:
            until_due = batch_size  # From there on, fewer rows are tested.
        n_rows, schedule.misfits = online.advance(
            self.cover, watch, self.strays, settings, X[:until_due], w, position, schedule.misfits
        )
        self.memory.sample.add(X[:n_rows], w[:n_rows])
        is_due = schedule.is_due(position + n_rows, is_flushed=n_rows < batch_size)
        return n_rows, self._review(parameters) if is_due else []

    def _forget(self, is_dead: Bools, span: int) -> None:
        """Drop the rows that are too old, those of the dead, and those that drift left behind."""
        watch, position, start = self._watching(), self.memory.position, 0
        if watch.change > constants.DRIFT / 2:
            least = max(constants.LEAST_ROWS_KEPT, constants.ANCHORS * len(is_dead) / 2)
            start = position - int(
                max(constants.DRIFT / watch.change * (position - self.middle), least)
            )
        is_paused = watch.is_silent & ~is_dead
        if self.memory.guessed_until:
            self.memory.forget_guesses()
        self.memory.forget_before(max(position - span, 0 if is_paused.any() else start))
        if is_dead.any() or (start > 0 and is_paused.any()):
            starts = np.where(is_dead, position, start * ~is_paused)
            self.memory.forget_by_group(self.cover, np.append(starts, start))

    def _review(self, parameters: Parameters) -> list[Transition]:
        watch, position, lineage = self._watching(), self.memory.position, self.lineage
        span = max(HORIZONS_KEPT * parameters.horizon, _LEAST_SPAN) if parameters.horizon else 2**62
        is_dead, self.is_drifting = watch.dead(), watch.change > constants.DRIFT
        self._forget(is_dead, span)
        rows, old = self.memory.rows(), self.cover.part((~is_dead[self.cover.groups]).nonzero()[0])
        new, slots = Cover.empty(rows.points.shape[1]), rows.arrivals
        if len(slots):
            landmarks = np.concatenate([self.cover.micro.centers, lineage.dormant.micro.centers])
            is_hurried = self.is_drifting or self.schedule.is_busy
            past = Past(old, landmarks, self.noise_share > _SOME_NOISE, is_hurried)
            new, slots = review(rows.points, rows.weights, past, parameters, self.rng)
        if watch.changes.any():
            new = lineage.held_apart(old, new, watch.lately)
            pace = watch.change / max(position - self.middle, 1)
            new.vigilance[:] += constants.LEAD * pace * np.median(watch.reviewed.variances) ** 0.5
        if parameters.n_clusters:
            new = new.regrouped(parameters.n_clusters, old)
        matching = lineage.assign_ids(self.cover, old, new, parameters.max_micro_clusters)

        clusters = np.append(new.groups, NOISE)[slots]
        self.memory.anchor(rows, clusters, self.rng)
        counts = np.bincount(clusters + 1, minlength=1)[1:].astype(np.float64)
        self.cover, self.watch = new, Watch.of(new, counts, len(clusters), position)
        self.watch.take_over(watch, matching.predecessors, matching.parents)
        self.watch.has_paused[matching.has_returned] = True
        self.middle = float(np.sort(np.append(rows.arrivals, position))[len(clusters) // 2])
        self.noise_share = float(1 - counts.sum() / len(clusters)) if len(clusters) else 0.0
        self.strays.weights[:], self.saved_answer = 0.0, None
        self.schedule.reviewed(position, len(clusters), span)
        return matching.changes

    def recut(self, parameters: Parameters) -> list[Transition]:
        """Group the same micro-clusters into `parameters.n_clusters` clusters."""
        old, self.watch, self.saved_answer, self.schedule.due = self.cover, None, None, 0
        self.cover = old.regrouped(parameters.n_clusters or 1, old)
        return self.lineage.assign_ids(old, old, self.cover, parameters.max_micro_clusters).changes

    def remap(self, mapping: FeatureMap) -> None:
        self.memory.remap(mapping, self.rng)
        self.cover, self.strays = self.cover.remapped(mapping), self.strays.remapped(mapping)
        self.lineage.dormant = self.lineage.dormant.remapped(mapping)
        self.watch, self.saved_answer = self.watch and self.watch.remapped(mapping), None
        if mapping.added_variance.any():
            soon = self.memory.position + constants.LEAST_ROWS_KEPT
            self.schedule.due = min(self.schedule.due, soon)

    def merge(self, other: Tracker, parameters: Parameters) -> list[Transition]:
        """Pool the rows kept, and review them as parts that took place side by side."""
        self.memory.merge(other.memory)
        self.watch = None
        return self._review(parameters._replace(horizon=None))
