"""Which new cluster continues which old one, living or dormant."""

from typing import Annotated, NamedTuple

import numpy as np

from streamkit import NOISE, Bools, Floats, Index, Ints, Range, Shape, State
from streamkit.blocks.identity import Identities, pair_up
from streamkit.blocks.micro import MicroClusters
from streamkit_plugins.atpc import constants
from streamkit_plugins.atpc.cover import Cover
from streamkit_plugins.atpc.hierarchy import numbered
from streamkit_plugins.atpc.parameters import Transition
from streamkit_plugins.atpc.watch import are_close


class Matching(NamedTuple):
    """For each new cluster: the old one that it continues, and that it continues or split off from.

    Either is -1 for none. `has_returned` marks those that were dormant.
    """

    predecessors: Ints
    parents: Ints
    has_returned: Bools
    changes: list[Transition]


def overlaps(ours: Cover, n_ours: int, theirs: Cover, n_theirs: int) -> Floats:
    """The share of each of our groups that lies in each of theirs, and last, in none."""
    places = ours.groups * (n_theirs + 1) + theirs.groups_at(ours.micro.centers) % (n_theirs + 1)
    sums = np.bincount(places, ours.micro.weights, n_ours * (n_theirs + 1))
    table = sums.reshape(n_ours, n_theirs + 1)
    return np.asarray(table / np.maximum(table.sum(axis=1, keepdims=True), 1e-300))


def majorities(table: Floats) -> Ints:
    """For each line of `overlaps`, the group that has most of it, or -1."""
    best = table.argmax(axis=1)
    return np.where((best < table.shape[1] - 1) & table.any(axis=1), best, NOISE)


class Lineage(State):
    """The ids of the living clusters, and the spheres of dormant ones, grouped by id.

    `totals` grows with the rows that a cluster has had. `credits` are the reviews for which it may
    still be held apart from a cluster that it passes through.
    """

    class Form:
        identities: Identities
        ids: Annotated[Ints, Shape("clusters"), Index("identities.next_id")]
        totals: Annotated[Floats, Shape("clusters"), Range(0)]
        credits: Annotated[Ints, Shape("clusters")]
        dormant: Cover

    def __init__(self, n_features: int) -> None:
        self.identities = Identities()
        self.ids: Ints = np.empty(0, np.int64)
        self.totals: Floats = np.empty(0)
        self.credits: Ints = np.empty(0, np.int64)
        self.dormant = Cover.empty(n_features)

    def _match(self, old: Cover, new: Cover) -> tuple[Ints, Ints]:
        """For each new group the old one that it continues, and for each old one where it went.

        Of several that went to the same group, the one that has had most rows lives on.
        """
        table = overlaps(old, len(self.ids), new, new.n_groups)
        shares = table[:, :-1]
        is_main = shares == shares.max(axis=1, keepdims=True, initial=0)
        claims = (shares * np.where(is_main, 1 + self.totals[:, np.newaxis], 1)).T
        if not (claims.any(axis=0).all() or claims.any(axis=1).all()):
            # An old cluster that lies in no new one may still hold one, which has moved or shrunk.
            is_lost = ~claims.any(axis=0)
            claims[:, is_lost] = (
                overlaps(new, len(claims), old, len(shares))[:, :-1][:, is_lost] > 0.5
            )
        return pair_up(np.where(claims > 0, -claims, np.inf).copy()), majorities(table)

    def held_apart(self, old: Cover, new: Cover, lately: MicroClusters) -> Cover:
        """Undo the joins of proven clusters that only pass through each other. It costs credit."""
        predecessors, ends = self._match(old, new)
        is_held = np.append((ends >= 0) & (self.credits > 0), False)
        is_held[predecessors] = False
        for cluster in is_held.nonzero()[0].tolist():
            host = int(predecessors[ends[cluster]])
            is_held[cluster] = not are_close(lately, cluster, host, constants.CLOSENESS)
        if not is_held.any():
            return new
        self.credits[is_held[:-1]] -= 2  # `assign_ids` gives one back.
        before = old.groups_at(new.micro.centers)
        leaves = is_held[before] & (ends[before] == new.groups)
        return new._replace(groups=numbered(np.where(leaves, new.n_groups + before, new.groups)))

    def _name_newcomers(self, old: Cover, new: Cover, ids: Ints) -> Ints:
        """Fill in the ids that are -1, and return the old group that each came from, or -1."""
        dormant_ids, places = np.unique(self.dormant.groups, return_inverse=True)
        known, n_old = (
            old.joined(self.dormant._replace(groups=len(self.ids) + places)),
            len(self.ids),
        )
        origins = majorities(overlaps(new, len(ids), known, n_old + len(dormant_ids)))
        for group in np.argsort(-new.pooled().weights, kind="stable"):
            if ids[group] == NOISE:
                dormant_id = (
                    dormant_ids[origins[group] - n_old] if origins[group] >= n_old else NOISE
                )
                ids[group] = self.identities.fresh(1)[0] if dormant_id in ids else dormant_id
        return np.where(origins < n_old, origins, NOISE)

    def assign_ids(self, whole: Cover, old: Cover, new: Cover, room: int) -> Matching:
        """Name the groups of `new`. `old` is the part of the last cover, `whole`, that is not dead.

        The spheres of clusters that end become dormant, and the latest `room` of them are kept.
        """
        (predecessors, ends), first_fresh = self._match(old, new), self.identities.next_id
        if len(old.groups) < len(whole.groups):  # A dead cluster may lie in one that took its rows.
            ends = majorities(overlaps(whole, len(self.ids), new, len(predecessors)))
        ids, parents = np.append(self.ids, NOISE)[predecessors], predecessors
        if (predecessors < 0).any():
            parents = np.where(predecessors < 0, self._name_newcomers(old, new, ids), predecessors)
        before, after = self.ids.tolist(), ids.tolist()
        changes: list[Transition] = []
        for gone, end in zip(before, ends.tolist(), strict=True):
            if gone not in after and end >= 0 and after[end] in before:
                changes.append(("merge", sorted([gone, after[end]]), [after[end]]))
            elif gone not in after:
                changes.append(("death", [gone], []))
        for born, parent in zip(after, parents.tolist(), strict=True):
            if born not in before and parent >= 0 and before[parent] in after:
                changes.append(("split", [before[parent]], sorted([before[parent], born])))
            elif born not in before:
                changes.append(("birth", [], [born]))
        if changes:
            spheres = self.dormant.joined(whole._replace(groups=self.ids[whole.groups]))
            self.dormant = spheres.part(
                np.isin(spheres.groups, ids, invert=True).nonzero()[0][-room:]
            )
        weights = np.bincount(new.groups, new.micro.weights)
        self.ids, self.totals = ids, np.append(self.totals, 0.0)[predecessors] + weights
        self.credits = np.minimum(np.append(self.credits + 1, 0)[predecessors], constants.CREDIT)
        return Matching(predecessors, parents, (predecessors < 0) & (ids < first_fresh), changes)
