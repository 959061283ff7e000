"""New clusters, from rows that no cluster claims."""

import math
from collections.abc import Iterator

import numpy as np

from streamkit import Ints
from streamkit_plugins.atpc import changes
from streamkit_plugins.atpc.clusters import Clusters
from streamkit_plugins.atpc.evidence import Evidence
from streamkit_plugins.atpc.pieces import hidden_groups
from streamkit_plugins.atpc.valley import is_line

_STRAY_SEEDS = 3
# Along a line, chance sets fewer rows than this apart from the rest.
_FEWEST_ON_A_LINE = 15


def found_clusters(evidence: Evidence, deeply: bool) -> Iterator[Clusters]:
    """Add clusters to the tracker while the unclaimed rows hold any, and yield each.

    `deeply` also finds those that lie too near each other to have empty shells.
    """
    tracker, n_unclaimed = evidence.tracker, math.inf
    while len(tracker.clusters.ids) < tracker.max_clusters:
        before, n_unclaimed = n_unclaimed, len(evidence.unclaimed)
        if not 0 < n_unclaimed < before:
            return
        newborn = _from_seeds(evidence) or (_from_pieces(evidence) if deeply else None)
        if newborn is None:
            return
        newborn.ids[:] = tracker.identities.fresh(1)
        # The rows of the strays within are among those that the new cluster was made of.
        strays = tracker.strays()
        gaps = np.linalg.norm(tracker.micro.centers[strays] - newborn.centers, axis=1)
        tracker.micro.weights[strays[gaps <= newborn.radii]] = 0.0
        evidence.add(newborn)
        yield newborn


def _from_seeds(evidence: Evidence) -> Clusters | None:
    """Try the heaviest strays, which are dropped if nothing comes of them, and a few rows."""
    tracker, unclaimed = evidence.tracker, evidence.unclaimed
    slots = tracker.strays()[:_STRAY_SEEDS]
    some_rows = unclaimed[:: len(unclaimed) // evidence.patience + 1]
    seeds = np.concatenate([tracker.micro.centers[slots], some_rows])
    seed, size_refused = -1, 0
    while True:
        seed, places, radius = changes.next_group(
            evidence.kept, tracker.clusters, unclaimed, seeds, seed + 1
        )
        tracker.micro.weights[slots[: seed if seed >= 0 else None]] = 0.0
        if seed < 0:
            return None
        if len(places) != size_refused:  # Else it is the same group, from another seed.
            size_refused = len(places)
            if newborn := _cluster_of(evidence, places, radius):
                return newborn


def _from_pieces(evidence: Evidence) -> Clusters | None:
    kept, clusters, unclaimed = evidence.kept, evidence.tracker.clusters, evidence.unclaimed
    for members in hidden_groups(unclaimed, evidence.position):
        rows = unclaimed[members]
        seed, places, radius = changes.next_group(kept, clusters, rows, rows.mean(axis=0)[None], 0)
        if seed >= 0 and (newborn := _cluster_of(evidence, members[places], radius)):
            return newborn
    return None


def _cluster_of(evidence: Evidence, places: Ints, radius: float) -> Clusters | None:
    """What the innermost group among these unclaimed rows makes, if it stands apart."""
    tracker, kept, unclaimed = evidence.tracker, evidence.kept, evidence.unclaimed
    while len((core := evidence.core(unclaimed[places], radius))[0]):
        places, radius = places[core[0]], core[1]
    if len(places) < _FEWEST_ON_A_LINE and is_line(unclaimed[places]):
        return None
    group = evidence.group(kept.starts[-2] + places, radius)
    is_apart = changes.stands_apart(kept, tracker.clusters, group, tracker.resolution)
    return group if is_apart else None
