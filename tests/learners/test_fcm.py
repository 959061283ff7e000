import numpy as np
import pandas as pd
import polars as pl
import pytest
import skfuzzy
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist, pdist
from sklearn.datasets import load_digits, load_iris
from sklearn.metrics.cluster import contingency_matrix
from sklearn.neighbors import LocalOutlierFactor

from streamkit import ParameterError
from streamkit_plugins import FCM
from streamkit_plugins.fcm.batch import choose_fuzzifier
from streamkit_plugins.fcm.density import density_weights
from streamkit_plugins.fcm.genetic import genetic_centers
from streamkit_plugins.fcm.partition import FuzzyPartition

IRIS, SPECIES = load_iris(return_X_y=True)


def accuracy(truth, found):
    table = contingency_matrix(truth, found)
    return table[linear_sum_assignment(-table)].sum() / len(truth)


def plain_memberships(rows, centers, m):
    distances = cdist(rows, centers)
    shares = (distances.min(axis=1, keepdims=True) / distances) ** (2 / (m - 1))
    return shares / shares.sum(axis=1, keepdims=True)


def plain_objective(rows, centers, m):
    return (plain_memberships(rows, centers, m) ** m * cdist(rows, centers, "sqeuclidean")).sum()


@pytest.mark.parametrize("m", [1.2, 2, 3.5])
def test_centres_equal_scikit_fuzzys_from_the_same_start(m):
    rows = np.random.default_rng(0).normal(size=(700, 6))
    start = rows[:4] + 0.1
    ours = FCM(4, fuzzifier=m).solve(rows, start=start, max_iterations=5)
    first = plain_memberships(rows, start, m).T
    centers, memberships, *_ = skfuzzy.cmeans(rows.T, 4, m, 0, ours.n_iterations, init=first)
    np.testing.assert_allclose(ours.centers, centers, atol=1e-9)
    np.testing.assert_allclose(ours.memberships, memberships.T, atol=1e-9)
    assert ours.objective == pytest.approx(plain_objective(rows, centers, m))


@pytest.mark.parametrize("seeding", ["kmeans++", "genetic"])
def test_iris(seeding):
    found = FCM(3, seeding=seeding).solve(IRIS)
    assert (found.fuzzifier, round(found.objective, 4)) == (2, 60.5057)
    np.testing.assert_allclose(min(found.centers.tolist()), [5.004, 3.414, 1.483, 0.254], atol=1e-3)


def test_a_weight_counts_as_copies():
    copies = np.random.default_rng(0).integers(0, 4, len(IRIS))
    weighted = FCM(3).solve(IRIS, copies, start=IRIS[::50], max_iterations=4)
    repeated = FCM(3).solve(IRIS.repeat(copies, axis=0), start=IRIS[::50], max_iterations=4)
    np.testing.assert_allclose(weighted.centers, repeated.centers)


@given(st.floats(1.001, 10), st.sampled_from([1e-90, 1.0, 1e90]), st.integers(1, 9))
def test_memberships_follow_the_formula(m, unit, k):
    rng = np.random.default_rng(k)
    rows, centers = rng.normal(0, unit, (300, 5)), rng.normal(0, unit, (k, 5))
    answer = FuzzyPartition(centers, 1, 1, None, m)
    np.testing.assert_allclose(
        answer.memberships(rows), plain_memberships(rows, centers, m), atol=1e-9
    )
    np.testing.assert_allclose(answer.memberships(centers), np.eye(k), atol=1e-9)


@pytest.mark.parametrize("m", [0.8, 1])
def test_the_fuzzifier_must_be_above_one(m):
    with pytest.raises(ParameterError, match="fuzzifier must be a number > 1"):
        FCM(fuzzifier=m)


def test_the_chosen_fuzzifier_keeps_centres_apart(caplog):
    rows, digits = load_digits(return_X_y=True)
    assert choose_fuzzifier(rows, np.ones(len(rows))) == pytest.approx(1.11, abs=0.01)
    model = FCM(10)
    model.learn_many(np.random.default_rng(0).permutation(rows))
    assert accuracy(digits, model.predict_many(rows)) > 0.65
    assert pdist(model.solve(rows, restarts=1).centers).min() > 10
    assert not caplog.text
    FCM(10, fuzzifier=2).solve(rows, restarts=1)
    assert "centres coincide" in caplog.text


def test_the_fuzzifier_follows_the_stream():
    rng, model = np.random.default_rng(0), FCM()
    model.learn_many(np.outer(rng.normal(size=1_000), np.ones(40)))
    assert model.answer.fuzzifier == 2
    model.learn_many(rng.normal(size=(2_000, 40)))
    assert model.answer.fuzzifier < 1.1


def test_density_weights_equal_scikit_learns_densities():
    rows = np.random.default_rng(0).standard_t(3, size=(301, 3))
    reference = LocalOutlierFactor(20).fit(rows)
    factors, densities = -reference.negative_outlier_factor_, reference._lrd
    np.testing.assert_allclose(density_weights(rows, "lof"), 1 / np.maximum(1, factors))
    expected = np.minimum(1, densities / np.median(densities)) ** 2
    np.testing.assert_allclose(density_weights(rows, "density"), expected)
    repeated = np.vstack([np.zeros((900, 3)), rows + 20])
    assert np.median(density_weights(repeated, "density")[900:]) > 0.5


@pytest.mark.parametrize("seeding", ["kmeans++", "genetic"])
def test_density_weights_ignore_outliers(seeding):
    outliers = np.random.default_rng(0).uniform(-15, 20, (15, 4))
    model, rows = FCM(3, seeding=seeding, weighting="density"), np.vstack([IRIS, outliers])
    assert accuracy(SPECIES, model.solve(rows).labels[:150]) > 0.91
    model.learn_many(np.random.default_rng(0).permutation(np.tile(rows, (4, 1))))
    assert accuracy(SPECIES, model.predict_many(IRIS)) > 0.85


def test_the_genetic_search_beats_its_founders():
    rows = np.random.default_rng(0).normal(size=(200, 2))
    found = genetic_centers(rows, np.ones(200), 6, 2.0, np.random.default_rng(0))
    draws = np.random.default_rng(0)
    founders = [draws.choice(rows, 6, replace=False, p=np.full(200, 0.005)) for _ in range(30)]
    best = min(plain_objective(rows + 1e-12, centers, 2) for centers in founders)
    assert plain_objective(rows, found, 2) < 0.99 * best


def test_memberships_come_in_kind():
    frame, model = pd.DataFrame(IRIS, columns=list("dcba"), index=range(5, 155)), FCM(3)
    assert model.predict_proba_one({"a": 1.0}) == {}
    assert model.predict_proba_many(frame).shape == (150, 0)
    model.learn_many(frame)
    frame.iloc[1, 0], frame.iloc[2] = np.nan, np.nan
    table = model.predict_proba_many(frame)
    assert table.index.equals(frame.index)
    assert list(table.columns) == sorted(model.centers)
    assert table.iloc[2].isna().all()
    assert table.dropna().idxmax(axis=1).tolist() == model.predict_many(frame).drop(7).tolist()
    assert model.predict_proba_one(frame.iloc[1].to_dict()) == pytest.approx(
        table.iloc[1].to_dict()
    )
    np.testing.assert_array_equal(model.predict_proba_many(frame.to_numpy()), table)
    assert isinstance(model.predict_proba_many(pl.DataFrame(frame.to_dict("list"))), pl.DataFrame)


def test_many_clusters_are_found_within_a_long_first_window():
    rng, model = np.random.default_rng(0), FCM(100)
    means, labels = rng.uniform(-10, 10, (100, 8)), rng.integers(100, size=3_000)
    model.learn_many(rows := rng.normal(means[labels], 0.3))
    assert accuracy(labels, model.predict_many(rows)) > 0.95


@pytest.mark.parametrize(
    ("n_rows", "k", "horizon", "least"),
    [(600, 4, "auto", 0.99), (2_000, 8, "auto", 0.9), (6_000, 40, None, 0.75)],
)
def test_a_file_sorted_by_class_keeps_its_early_classes(n_rows, k, horizon, least):
    for seed in range(5):
        rng, model = np.random.default_rng(seed), FCM(k, horizon)
        labels = np.sort(rng.integers(k, size=n_rows))
        model.learn_many(rows := rng.normal(rng.uniform(-10, 10, (k, min(k, 10)))[labels]))
        assert accuracy(labels, model.predict_many(rows)) > least


def test_many_centres_keep_their_ids_on_still_data_with_no_clusters():
    rows, model = np.random.default_rng(0).random((20_000, 10)), FCM(50)
    model.learn_many(rows[:5_000])
    ids = set(model.centers)
    model.learn_many(rows[5_000:])
    assert set(model.centers) == ids
