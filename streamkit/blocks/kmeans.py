"""Weighted k-means: greedy k-means++ (Arthur and Vassilvitskii, 2007), then Lloyd's iterations.

Points are a contiguous float64 matrix. Weights are not negative, and at least one is positive.
"""

import math
from typing import NamedTuple

import numpy as np

from streamkit.arrays import Floats, Ints
from streamkit.blocks.nearest import nearest_centers
from streamkit.compiled import inner_kernel, kernel

MAX_ITERATIONS = 300
BLOCK = 256
"""How many points to give `distances_across` at a time, so that they stay in the cache."""

# Lloyd's iterations end when one saves less than this share of the cost.
_TOLERANCE = 1e-4


class Solution(NamedTuple):
    """Centres, the index of each point's nearest, and the weight that each centre holds.

    `cost` is the weighted mean of the squared distances from points to their centres.
    """

    centers: Floats
    labels: Ints
    weights: Floats
    cost: float


@inner_kernel
def _draw(weights: Floats, gaps: Floats, target: float) -> int:
    """The point at which the running sum of weight times gap passes `target`."""
    found = 0
    for point in range(len(weights)):
        odds = weights[point] * gaps[point]
        if odds > 0:
            found, target = point, target - odds
            if target < 0:
                break
    return found


@inner_kernel
def distances_across(
    by_feature: Floats, start: int, count: int, centers: Floats, out: Floats
) -> None:
    """Squared distances to `count` points from `start` on, in a row of `out` for each centre.

    The points are the columns of `by_feature`. Four features at a time serve all centres.
    """
    for center in range(len(centers)):
        for i in range(count):
            out[center, i] = 0.0
    in_fours = len(by_feature) // 4 * 4
    for j in range(0, in_fours, 4):
        a, b = by_feature[j][start:], by_feature[j + 1][start:]
        c, d = by_feature[j + 2][start:], by_feature[j + 3][start:]
        for center in range(len(centers)):
            at, sums = centers[center], out[center]
            p, q, r, s = at[j], at[j + 1], at[j + 2], at[j + 3]
            for i in range(count):
                sums[i] += (a[i] - p) ** 2 + (b[i] - q) ** 2 + (c[i] - r) ** 2 + (d[i] - s) ** 2
    for j in range(in_fours, len(by_feature)):
        a = by_feature[j][start:]
        for center in range(len(centers)):
            p, sums = centers[center, j], out[center]
            for i in range(count):
                sums[i] += (a[i] - p) ** 2


@inner_kernel
def _shorten(gaps: Floats, weights: Floats, distances: Floats, out: Floats) -> float:
    """Cap each gap at its distance from a new centre, and return their weighted sum."""
    cost = 0.0
    for i in range(len(out)):
        out[i] = min(distances[i], gaps[i])
        cost += weights[i] * out[i]
    return cost


@kernel
def seed_from_draws(points: Floats, weights: Floats, draws: Floats) -> Floats:
    """`seed_centers` for other kernels, with the random numbers of `seeding_draws`.

    A gap is a point's squared distance from the centres so far. Each next centre is the best of a
    few candidates, which are drawn in proportion to weight times gap.
    """
    (n_points, n_features), (k, n_trials) = points.shape, draws.shape
    by_feature, centers = np.empty((n_features, n_points)), np.empty((k, n_features))
    gaps, tried_gaps = np.empty(n_points), np.empty((n_trials, n_points))
    candidates, costs = np.empty((n_trials, n_features)), np.empty(n_trials)
    distances, cost, found = np.empty((n_trials, BLOCK)), 0.0, 0
    for point in range(n_points):
        gaps[point] = 1.0  # The first centre is drawn by weight alone.
        cost += weights[point]
        for j in range(n_features):
            by_feature[j, point] = points[point, j]
    while found < k and cost > 0:
        trials = n_trials if found else 1
        for trial in range(trials):
            drawn, costs[trial] = _draw(weights, gaps, draws[found, trial] * cost), 0.0
            for j in range(n_features):
                candidates[trial, j] = points[drawn, j]
        for point in range(0 if found else n_points):
            gaps[point] = np.inf
        for start in range(0, n_points, BLOCK):
            count = min(BLOCK, n_points - start)
            distances_across(by_feature, start, count, candidates[:trials], distances)
            for trial in range(trials):
                out = tried_gaps[trial][start : start + count]
                costs[trial] += _shorten(gaps[start:], weights[start:], distances[trial], out)
        best = 0
        for trial in range(trials):
            best = trial if costs[trial] < costs[best] else best
        for point in range(n_points):
            gaps[point] = tried_gaps[best, point]
        for j in range(n_features):
            centers[found, j] = candidates[best, j]
        found, cost = found + 1, costs[best]
    return centers[:found]


def seeding_draws(k: int, rng: np.random.Generator) -> Floats:
    """The random numbers that one seeding of k centres uses."""
    return rng.random((k, 2 + int(math.log(k))))


def seed_centers(points: Floats, weights: Floats, k: int, rng: np.random.Generator) -> Floats:
    """k distinct points that lie well apart, or all distinct points if there are fewer."""
    return seed_from_draws(points, weights, seeding_draws(k, rng))


@kernel
def _move_to_means(points: Floats, weights: Floats, labels: Ints, centers: Floats) -> None:
    """Sums run from one member of each cluster, so that they stay exact far from the origin."""
    sums, held = np.zeros(centers.shape), np.zeros(len(centers))
    for point in range(len(points)):
        center, weight = labels[point], weights[point]
        if weight > 0 and held[center] == 0:
            for j in range(points.shape[1]):
                centers[center, j] = points[point, j]
        held[center] += weight
        for j in range(points.shape[1]):
            sums[center, j] += weight * (points[point, j] - centers[center, j])
    for center in range(len(centers)):
        if held[center] > 0:
            for j in range(points.shape[1]):
                centers[center, j] += sums[center, j] / held[center]


@kernel
def refine(points: Floats, weights: Floats, centers: Floats, max_iterations: int) -> Solution:
    """Lloyd's iterations from a copy of `centers`, in their order. One with no point stays put."""
    centers, before, iteration = centers.copy(), np.inf, 0
    while True:
        labels, distances = nearest_centers(points, centers)
        held, cost, total = np.zeros(len(centers)), 0.0, 0.0
        for point in range(len(points)):
            held[labels[point]] += weights[point]
            cost += weights[point] * distances[point]
            total += weights[point]
        if iteration == max_iterations or cost >= before * (1 - _TOLERANCE):
            return Solution(centers, labels, held, cost / total)
        _move_to_means(points, weights, labels, centers)
        before, iteration = cost, iteration + 1


def kmeans(
    points: Floats,
    weights: Floats,
    k: int,
    rng: np.random.Generator,
    restarts: int = 1,
    max_iterations: int = MAX_ITERATIONS,
) -> Solution:
    """The cheapest of `restarts` runs. Fewer than k distinct points give fewer than k clusters."""
    seeds = (seed_centers(points, weights, k, rng) for _ in range(restarts))
    runs = (refine(points, weights, centers, max_iterations) for centers in seeds)
    best = min(runs, key=lambda run: run.cost)
    if best.weights.all():
        return best
    return refine(points, weights, best.centers[best.weights > 0], 0)


def add_center(points: Floats, weights: Floats, centers: Floats, max_iterations: int) -> Solution:
    """`refine` with one more centre, at the costliest point. It costs no more than `centers`."""
    costliest = (weights * nearest_centers(points, centers)[1]).argmax()
    return refine(points, weights, np.vstack([centers, points[costliest]]), max_iterations)
