"""The parts that should take the place of a cluster that is not one group."""

import math
from collections.abc import Iterable, Iterator
from typing import TypeAlias

from streamkit import Ints
from streamkit_plugins.atpc import changes
from streamkit_plugins.atpc.clusters import PROVING_ROWS, Clusters, summarise, too_close
from streamkit_plugins.atpc.evidence import Evidence
from streamkit_plugins.atpc.pieces import hidden_groups

Parts: TypeAlias = dict[int, list[Clusters]]
"""By the index of a cluster, its parts, heaviest first."""

_LUMP_ROWS_PER_PROBE = 256
# A cluster is wide unless the centres of all clusters vary this many times as much as its rows.
_WIDE = 8


def cores_of_lumps(evidence: Evidence) -> Parts:
    """One group from each lump of separate groups. The others are then unclaimed, and get born."""
    kept, clusters, cores = evidence.kept, evidence.tracker.clusters, {}
    for cluster in _suspects(evidence):
        start, stop = kept.starts[cluster : cluster + 2].tolist()
        rows = kept.rows[start:stop][: _LUMP_ROWS_PER_PROBE * evidence.patience]
        places, radius = evidence.core(rows, clusters.radii[cluster])
        if len(places):
            cores[cluster] = [core := evidence.group(start + places, radius)]
            core.weights[0] = clusters.weights[cluster] * len(places) / len(rows)
    return cores


def halves(evidence: Evidence, every: bool) -> Parts:
    """Of each cluster with a valley along its longest axis; unless `every`, if it has spread."""
    tracker, kept, cluster, found = evidence.tracker, evidence.kept, -1, Parts()
    while True:
        cluster, sides = changes.next_split(
            kept, tracker.clusters, cluster + 1, every, tracker.resolution, tracker.row_weight
        )
        if cluster < 0:
            return found
        found |= _parts(evidence, cluster, (side.nonzero()[0] for side in (sides < 0, sides >= 0)))


def groups_within(evidence: Evidence) -> Parts:
    """Of each cluster that is wide beside the others and falls into pieces."""
    kept, clusters, found = evidence.kept, evidence.tracker.clusters, Parts()
    between = summarise(clusters.centers, clusters.weights)[1]
    scattered = (clusters.weights * clusters.variances).argsort()[-1:].tolist()
    for cluster in sorted({*_suspects(evidence), *scattered}):
        variance = clusters.variances[cluster]
        if _WIDE * variance > between and 4 * variance > evidence.tracker.resolution**2:
            rows = kept.rows[kept.starts[cluster] : kept.starts[cluster + 1]]
            found |= _parts(evidence, cluster, hidden_groups(rows, evidence.position))
    return found


def _suspects(evidence: Evidence) -> Iterator[int]:
    """The clusters that get the costly tests: the young ones, and one other by turns."""
    born, position = evidence.tracker.clusters.born.tolist(), evidence.position
    turn = position // PROVING_ROWS % max(len(born), 1)
    for cluster, birth in enumerate(born):
        if evidence.is_early or position - birth <= PROVING_ROWS or cluster == turn:
            yield cluster


def _parts(evidence: Evidence, cluster: int, groups: Iterable[Ints]) -> Parts:
    """What these groups of a cluster's rows make, if two or more are far enough apart."""
    tracker, start, parts = evidence.tracker, evidence.kept.starts[cluster], list[Clusters]()
    made = (evidence.group(start + places) for places in groups)
    for part in sorted(made, key=lambda part: -part.weights[0]):
        if not any(_are_one(part, other, tracker.resolution) for other in parts):
            parts.append(part)
    if len(parts) < 2:
        return {}
    factor = tracker.clusters.weights[cluster] / sum(part.weights[0] for part in parts)
    for part in parts:
        part.weights[0] *= factor
    return {cluster: parts}


def _are_one(a: Clusters, b: Clusters, resolution: float) -> bool:
    gap, n_features = math.dist(a.centers[0], b.centers[0]), a.centers.shape[1]
    return too_close(gap, n_features, a.variances[0], b.variances[0], resolution)
