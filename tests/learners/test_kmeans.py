import math

import numpy as np
import pytest
from scipy.io import loadmat
from sklearn import cluster
from sklearn.metrics import pairwise_distances_argmin_min

from streamkit.blocks.kmeans import refine
from streamkit_plugins import KMeans
from streamkit_plugins.common.swaps import swapped


def test_one_step_of_the_course(data):
    rows = loadmat(data / "anomaly/ex7data2.mat")["X"]
    found = KMeans(3).solve(rows, start=[(3, 3), (6, 2), (8, 5)], max_iterations=1)
    expected = [(2.428301, 3.157924), (5.813503, 2.633656), (7.119387, 3.616684)]
    np.testing.assert_allclose(found.centers, expected, atol=1e-6)


def test_a_batch_moves_each_centre_to_the_mean_of_its_past_and_its_rows():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(4_000, 3)) + 6 * rng.integers(2, size=(4_000, 1))
    weights = rng.uniform(0.5, 2, 4_000)
    model = KMeans(2)
    model.learn_many(rows[:3_000], w=weights[:3_000])
    before, rows, weights = model.answer, rows[3_000:], weights[3_000:]
    shares = weights * (before.assign(rows) == before.ids[:, np.newaxis])
    past = before.weights * math.exp(-1_000 / 2_500)
    total = past + shares.sum(axis=1)
    model.learn_many(rows, w=weights)
    np.testing.assert_allclose(model.answer.weights, total)
    np.testing.assert_allclose(
        model.answer.centers, (past[:, None] * before.centers + shares @ rows) / total[:, None]
    )


@pytest.mark.parametrize("shift", [0, -23_000, 1e9])
def test_distortion_is_the_mean_squared_distance(shift):
    model = KMeans(1, horizon=None)
    assert math.isnan(model.distortion)
    model.learn_many(np.tile([[0, 0], [0, 2], [2, 0], [2, 2]], (1_000, 1)) + shift)
    assert model.distortion == pytest.approx(2)


@pytest.mark.parametrize(
    ("n_features", "k", "spread"), [(2, 5, 1), (5, 8, 4), (10, 30, 1), (10, 150, 0.5)]
)
def test_still_data_costs_what_batch_kmeans_does(n_features, k, spread):
    rng = np.random.default_rng(k)
    means = rng.uniform(-10, 10, (k, n_features))
    rows = rng.normal(means[rng.integers(k, size=max(12_000, 200 * k))], spread)
    model = KMeans(k)
    model.learn_many(rows)
    best = cluster.KMeans(k, n_init=3, random_state=0).fit(rows).inertia_
    assert (pairwise_distances_argmin_min(rows, model.answer.centers)[1] ** 2).sum() < 1.02 * best
    assert model.solve(rows).cost * len(rows) < 1.002 * best


def test_a_spare_centre_goes_to_clusters_that_part_slowly():
    rng = np.random.default_rng(0)
    gap, kinds = np.linspace(0, 3, 30_000), rng.integers(3, size=30_000)
    model = KMeans(3)
    model.learn_many(rng.normal(np.choose(kinds, [-gap, gap, 50]), 0.5)[:, np.newaxis])
    np.testing.assert_allclose(np.sort(model.answer.centers.ravel()), [-2.8, 2.8, 50], atol=0.2)


@pytest.mark.parametrize(("horizon", "least", "most"), [("auto", 0, 0.5), (2_500, 0.9, 1.1)])
def test_only_the_automatic_horizon_keeps_up_with_a_moving_cluster(horizon, least, most):
    way = np.linspace(0, 8, 20_000)  # A mean of the last 2,500 rows lags by 1.
    model = KMeans(1, horizon)
    model.learn_many(np.random.default_rng(0).normal(way, 1.5)[:, np.newaxis])
    assert least < way[-1] - model.centers[0][0] < most


def test_spells_of_similar_rows_are_no_move():
    rng = np.random.default_rng(0)
    rows = rng.normal(rng.normal(size=(200, 2)).repeat(100, axis=0))
    automatic, fixed = KMeans(1), KMeans(1, horizon=2_500)
    for model in (automatic, fixed):
        model.learn_many(rows)
    np.testing.assert_allclose(automatic.answer.centers, fixed.answer.centers, atol=0.1)


def test_noise_in_one_half_does_not_hide_two_clusters_in_the_other():
    rng = np.random.default_rng(0)
    gap, kinds = np.linspace(-1, 5, 30_000).clip(0, 2), rng.integers(4, size=30_000)
    rows = rng.normal(0, 0.2, (30_000, 2))
    rows[:, 0] += np.choose(kinds, [-gap, gap, 30, 60])
    rows[(kinds < 2) & (rng.random(30_000) < 0.01), 1] += 12
    model = KMeans(4)
    model.learn_many(rows)
    np.testing.assert_allclose(np.sort(model.answer.centers[:, 0]), [-2, 2, 30, 60], atol=0.2)


def test_swaps_mend_a_start_that_lloyd_cannot():
    rng = np.random.default_rng(0)
    means = 20.0 * np.arange(8)[:, np.newaxis]
    rows, weights = rng.normal(means.repeat(50, axis=0)), np.ones(400)
    start = np.array([[-1.0], [0], [1], [20], [50], [80], [110], [140]])
    stuck = refine(rows, weights, start, 300)
    assert stuck.cost > 40
    mended = swapped(rows, weights, stuck)
    np.testing.assert_allclose(np.sort(mended.centers, axis=0), means, atol=0.5)
