"""What several learners do with their micro-clusters and ids."""

from collections.abc import Iterable, Iterator

import numpy as np

from streamkit import NOISE, Clusterer, Floats, Ints
from streamkit.blocks.micro import MicroClusters

# In RMS radii. Whatever the shape and dimension, at least 84% of the rows measured lie this close.
SPHERE = 2.5


def as_groups(rows: Floats, weights: Floats) -> MicroClusters:
    """Each row as a micro-cluster of its own."""
    return MicroClusters(rows, weights, np.zeros(len(rows)))


def latest(groups: MicroClusters, count: int) -> MicroClusters:
    """A view of the last `count`, which is above 0."""
    return MicroClusters(*(part[-count:] for part in groups))


def mean_variance(groups: MicroClusters) -> float:
    """The mean squared distance from a row to the centre of its group."""
    return float(groups.variances @ groups.weights / groups.weights.sum())


def radii(micro: MicroClusters) -> Floats:
    """The radii of spheres that hold nearly all of the rows."""
    return SPHERE * np.sqrt(micro.variances)


def steps(n_rows: int, horizon: int | None) -> Iterator[tuple[slice, int]]:
    """Cut a batch so that no part outlasts the horizon. Each slice comes with its length."""
    size = horizon or n_rows
    for start in range(0, n_rows, size):
        yield slice(start, start + size), min(size, n_rows - start)


def report_changes(
    learner: Clusterer, before: Ints, after: Ints, moves: Iterable[tuple[int, int]] = ()
) -> None:
    """Report the ids that went and came. `moves` has the old and new id of clusters' parts."""
    old, new = set(before.tolist()) - {NOISE}, set(after.tolist())
    if old == new:
        return
    links = sorted({move for move in moves if NOISE not in move})
    for cluster in sorted(old - new):
        if heirs := [heir for origin, heir in links if origin == cluster]:
            learner.report("merge", sorted({cluster, *old.intersection(heirs)}), heirs)
        else:
            learner.report("death", before=[cluster])
    for cluster in sorted(new - old):
        if origins := [origin for origin, heir in links if heir == cluster]:
            learner.report("split", origins, sorted({cluster, *new.intersection(origins)}))
        else:
            learner.report("birth", after=[cluster])
