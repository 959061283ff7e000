"""The kept rows as one review sees them."""

import numpy as np

from streamkit import Floats, Ints
from streamkit.blocks.fading import fading
from streamkit_plugins.atpc import changes
from streamkit_plugins.atpc.boundary import ROUNDING
from streamkit_plugins.atpc.clusters import Clusters
from streamkit_plugins.atpc.copies import weights_by_age
from streamkit_plugins.atpc.survey import Survey, survey, with_newborn
from streamkit_plugins.atpc.tracker import KEPT_ROWS, Tracker

# More recent rows than this add little to a test, and older ones blur a cluster that moves.
_ENOUGH_RECENT = 256
# How many rows a search for groups starts from. More at first, when all is still to be found.
_PATIENCE, _EARLY_PATIENCE = 2, 16


class Evidence:
    """The newest `n_rows` of the recent rows or, with `whole_horizon`, the sample if there is one.

    They are sorted by cluster when first needed, and again after `outdate`.
    """

    def __init__(
        self, tracker: Tracker, position: int, n_rows: int, is_early: bool, whole_horizon: bool
    ) -> None:
        self.tracker, self.position = tracker, position
        self.is_early = is_early
        self.patience = (_EARLY_PATIENCE if self.is_early else _PATIENCE) * tracker.crowding
        recent, sample = tracker.recent, tracker.sample
        self.sample = sample if whole_horizon and sample and sample.n_seen > KEPT_ROWS else None
        if self.sample is None:
            ring, weights, head = recent.rows, recent.weights, recent.n_seen % len(recent.rows)
            count, enough = min(n_rows, len(recent)), _ENOUGH_RECENT
        else:
            ring, weights, head = self.sample.rows, self.sample.weights, 0
            count = enough = KEPT_ROWS
        self._source = ring, head, weights_by_age(ring, weights, head, count), enough
        self._survey: Survey | None = None

    @property
    def kept(self) -> Survey:
        if self._survey is None:
            self._survey = survey(*self._source, self.tracker.clusters)
        return self._survey

    @property
    def unclaimed(self) -> Floats:
        return self.kept.rows[self.kept.starts[-2] :]

    def outdate(self) -> None:
        self._survey = None

    def add(self, newborn: Clusters) -> None:
        """Follow a new cluster, which takes only unclaimed rows."""
        self._survey = with_newborn(self.kept, newborn.centers, newborn.radii[0])
        self.tracker.add(newborn)

    def group(self, places: Ints, radius: float = 0.0) -> Clusters:
        """The cluster that these kept rows would make."""
        kept, weights = self.kept, self.kept.weights[places]
        if self.sample is None:
            weights *= fading(self.tracker.memory, 1) ** kept.ages[places]
        else:
            weights *= min(self.sample.n_seen, self.sample.span) / KEPT_ROWS
        group = Clusters.of_rows(kept.rows[places], weights, self.position)
        least = max(self.tracker.resolution, ROUNDING * np.abs(group.centers).max())
        group.radii[0] = max(radius or group.radii[0], least)
        return group

    def core(self, rows: Floats, radius: float) -> tuple[Ints, float]:
        """If the rows are a lump of separate groups, the places and radius of one of those."""
        if radius <= 2 * self.tracker.resolution:  # No room for a group and its shell.
            return np.empty(0, dtype=np.int64), 0.0
        offset = self.position + len(self.tracker.clusters.ids)
        return changes.core_of_lump(rows, self.patience, offset, self.tracker.resolution)
