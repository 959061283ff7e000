"""Slow, obvious references, from whole distance matrices."""

import itertools

import numpy as np
from scipy.spatial.distance import cdist

from streamkit_evaluators.cmm.enclosing_ball import enclosing_ball


class Truth:
    def __init__(self, points, labels, stale):
        self.distance = cdist(points, points)
        classes = [label for label in dict.fromkeys(labels.tolist()) if label != -1]
        self.members = [np.flatnonzero(labels == label) for label in classes]
        spheres = [enclosing_ball(points[rows]) for rows in self.members]
        self.covers = [cdist([c], points)[0] <= r * 1.00001 for c, r in spheres]
        self.moments = [self.measured(rows, 0, 0) for rows in self.members]
        while len(self.members) > 1:
            pairs = list(itertools.combinations(range(len(self.members)), 2))
            strengths = [min(self.link(i, j), self.link(j, i)) for i, j in pairs]
            if max(strengths) <= 0.5:
                break
            i, j = pairs[np.argmax(strengths)]
            self.members[i] = np.append(self.members[i], self.members.pop(j))
            self.covers[i] = self.covers[i] | self.covers.pop(j)
            del self.moments[j]
            start = self.moments[i] if stale else (0, 0)
            self.moments[i] = self.measured(self.members[i], *start)

    def knh(self, row, members):
        nearest = sorted(self.distance[row, members[members != row]].tolist())[:2]
        return sum(nearest) / len(nearest) if nearest else None

    def measured(self, members, mean, deviation):
        values = np.array([self.knh(row, members) or 0 for row in members])
        mean = (mean + values.sum()) / len(values)
        variance = (deviation + (values**2).sum()) / len(values) - mean * mean
        return mean, np.sqrt(variance) if variance > 0 else 1e-25

    def con(self, row, group):
        distance, reach = self.knh(row, self.members[group]), sum(self.moments[group])
        return 0 if distance is None else 1 if distance < reach else reach / distance

    def link(self, source, target):
        best = sorted(self.con(row, target) for row in self.members[source])[-2:]
        return sum(best) / len(best)

    def group_for(self, inside):
        found = np.array([inside[rows].sum() for rows in self.members])
        if np.count_nonzero(found) < 2:
            return int(found.argmax()) if found.any() else None
        surplus = [
            np.maximum(found - [covers[rows].sum() for rows in self.members], 0).sum()
            for covers in self.covers
        ]
        return min(range(len(found)), key=lambda h: (surplus[h], 0 if surplus[h] else -found[h]))


def cmm(window, clustering, inside, stale):
    truth = Truth(window.points, window.labels, stale)
    if not stale and len(set(window.labels) - {-1}) > 1 == sum(map(bool, map(len, truth.members))):
        return np.nan
    group_of = {row: group for group, rows in enumerate(truth.members) for row in rows}
    mapping = [truth.group_for(column) for column in inside.T]
    lost = most = 0
    for row, weight in enumerate(window.weights):
        own = group_of.get(row)
        connectivity = 1 if own is None else truth.con(row, own)
        costs = [0]
        for group in (mapping[cluster] for cluster in np.flatnonzero(inside[row])):
            if group is None:
                costs.append(1)
            elif group != own:
                con = truth.con(row, group)
                excused = truth.covers[group][row] or (con == 1 and own is not None)
                costs.append(1e-5 if excused else connectivity * (1 - con))
        if own is not None and not inside[row].any():
            apart = cdist(window.points[[row]], clustering.centers)[0]
            spheres = zip(apart, clustering.radii, mapping, strict=True)
            miss = min([(d - r) / (d + r) for d, r, group in spheres if group == own], default=1)
            costs.append(connectivity * (1 - np.exp(-miss)))
        lost, most = lost + weight * max(costs), most + weight * connectivity
    return 1 - lost / most if most else np.nan


def moa_silhouette(points, inside):
    distance, widths = cdist(points, points), []
    for row in np.flatnonzero(inside.any(axis=1)):
        others = inside & (np.arange(len(points)) != row)[:, None]
        mean = {i: distance[row, rows].mean() for i, rows in enumerate(others.T) if rows.any()}
        a = mean.pop(min((i for i in mean if inside[row, i]), key=mean.get, default=None), None)
        b = min(mean.values(), default=None)
        if a is None or b is None:
            widths.append((b is None) - (a is None))
        else:
            widths.append((b - a) / max(a, b) if a or b else np.nan)
    return (np.mean(widths) + 1) / 2 if widths else 0.5
