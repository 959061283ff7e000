"""What each row costs a clustering."""

import weakref
from typing import NamedTuple

import numpy as np

from streamkit import NOISE, Bools, Clustering, Floats, Ints, Window
from streamkit_evaluators.cmm.classes import Classes
from streamkit_evaluators.cmm.groups import Groups
from streamkit_evaluators.distances import squared_norms
from streamkit_evaluators.membership import Membership

# The cost of an error that the true classes, taken as spheres, would make too.
_TOKEN = 1e-5
_UNMAPPED = -1
# Most of the work depends on the window alone, which all learners and all parts of CMM share.
_ANALYSES = weakref.WeakKeyDictionary[Window, dict[bool, tuple[Groups, Bools]]]()


class Penalties(NamedTuple):
    """For each row: its penalty, the most that could be, and whether a cluster holds it."""

    penalty: Floats
    connectivity: Floats
    clustered: Bools


def _analyse(window: Window, stale: bool) -> tuple[Groups, Bools]:
    """The groups, and for each row and each other group, whether one of its balls holds the row."""
    analyses = _ANALYSES.setdefault(window, {})
    if stale not in analyses:
        classes = Classes(window)
        groups, inside = Groups(classes, stale), classes.intruders()
        for label in np.flatnonzero(groups.of_class != np.arange(classes.count)):
            inside[:, groups.of_class[label]] |= inside[:, label]
        analyses[stale] = groups, inside
    return analyses[stale]


def count_groups(window: Window, stale: bool) -> tuple[int, int]:
    """How many classes the window has, and how many are left after merging."""
    if (window.truth == NOISE).all():
        return 0, 0
    groups = _analyse(window, stale)[0].of_class.tolist()
    return len(groups), len(set(groups))


def _map_clusters(membership: Membership, groups: Groups, intruders: Bools) -> Ints:
    """For each cluster, the group whose own balls best explain the mix of rows in it."""
    count = len(groups.of_class)
    held = groups.of_row[membership.rows]
    cells = (membership.clusters * count + held)[held != NOISE]
    found = np.bincount(cells, minlength=len(membership.ids) * count).reshape(-1, count)
    mapping = np.where(found.any(axis=1), found.argmax(axis=1), _UNMAPPED)
    candidates = np.flatnonzero(groups.of_class == np.arange(count))
    labelled = groups.of_row != NOISE
    expected = np.zeros((count, count), dtype=np.int64)
    for group in candidates:
        inside = intruders[:, group] & labelled | (groups.of_row == group)
        expected[group] = np.bincount(groups.of_row[inside], minlength=count)
    for cluster in np.flatnonzero(np.count_nonzero(found, axis=1) > 1):
        mix = found[cluster]
        present = np.flatnonzero(mix)
        surplus = np.maximum(mix[present] - expected[:, present], 0).sum(axis=1)[candidates]
        mapping[cluster] = candidates[np.where(surplus, -surplus, mix[candidates]).argmax()]
    return mapping


def _misses(points: Floats, groups: Ints, centers: Floats, radii: Floats, mapping: Ints) -> Floats:
    """How far outside its group's spheres each row lies, from 0 on a surface to 1."""
    misses = np.ones(len(points))
    for center, radius, group in zip(centers, radii, mapping, strict=True):
        if len(rows := (groups == group).nonzero()[0]):
            distances = np.sqrt(squared_norms(points[rows] - center))
            # A sphere around a row that its cluster lacks is not that cluster's shape.
            outside = distances > radius
            rows, distances = rows[outside], distances[outside]
            misses[rows] = np.minimum(misses[rows], (distances - radius) / (distances + radius))
    return misses


def _wrongly_held(rows: Ints, group: int, groups: Groups, intruders: Bools) -> Floats:
    """The penalties of rows from outside a group, in clusters that are mapped to it."""
    if group == _UNMAPPED:
        return np.ones(len(rows))
    connectivity = groups.connectivity(rows, group)
    excused = intruders[rows, group] | (connectivity == 1) & (groups.of_row[rows] != NOISE)
    return np.where(excused, _TOKEN, groups.own_connectivity[rows] * (1 - connectivity))


def penalties(
    window: Window, clustering: Clustering, membership: Membership, stale: bool
) -> Penalties:
    """Map each cluster to a group of classes, and charge the rows that are then out of place."""
    clustered = np.zeros(len(window), dtype=np.bool_)
    clustered[membership.rows] = True
    if (window.truth == NOISE).all():
        return Penalties(clustered.astype(np.float64), np.ones(len(window)), clustered)
    groups, intruders = _analyse(window, stale)
    mapping = _map_clusters(membership, groups, intruders)
    penalty = np.zeros(len(window))

    missed = np.flatnonzero(~clustered & (groups.of_row != NOISE))
    centers, radii = membership.spheres(clustering, window.points.shape[1])
    misses = _misses(window.points[missed], groups.of_row[missed], centers, radii, mapping)
    penalty[missed] = groups.own_connectivity[missed] * (1 - np.exp(-misses))

    mapped = mapping[membership.clusters]
    wrong = (mapped != groups.of_row[membership.rows]) | (mapped == _UNMAPPED)
    wrong_rows, mapped = membership.rows[wrong], mapped[wrong]
    for group in set(mapped.tolist()):
        rows = wrong_rows[mapped == group]
        penalty[rows] = np.maximum(penalty[rows], _wrongly_held(rows, group, groups, intruders))
    return Penalties(penalty, groups.own_connectivity, clustered)
