import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_digits

from streamkit import InputError, ParameterError
from streamkit_plugins import JLSMKC
from streamkit_plugins.jlsmkc.matrices import product, row_products
from streamkit_plugins.jlsmkc.pool import KernelPool
from tests.learners import jlsmkc_reference as reference
from tests.learners.jlsmkc_reference import accuracy, random_subspaces, rows_near


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def blobs(rng, n_rows):
    truth = rng.integers(3, size=n_rows)
    return np.array([[0, 0], [10, 0], [0, 10]])[truth] + rng.normal(0, 0.5, (n_rows, 2)), truth


def learned(X, w=None, **settings):
    model = JLSMKC(**settings)
    model.learn_many(X, w=w)
    model.flush()
    return model


@given(
    st.tuples(st.integers(1, 4), st.integers(0, 4), st.integers(0, 4)),
    st.sampled_from(["CC", "CF", "FC", "FF"]),
    st.sampled_from([np.float32, np.float64]),
)
def test_products_equal_numpys(sizes, orders, precision):
    values = np.random.default_rng(0).random((2, 4, 4)).astype(precision)
    left = values[0, : sizes[0], : sizes[1]].copy(orders[0])
    right = values[1, : sizes[1], : sizes[2]].copy(orders[1])
    np.testing.assert_allclose(product(left, right), left @ right, rtol=1e-5, strict=True)
    if left.size:
        np.testing.assert_allclose(row_products(left), left @ left.T, rtol=1e-5)


def test_the_pool_holds_the_twelve_kernels(rng):
    X = rng.normal(1, 2, (60, 4))
    pool, products = KernelPool.around(X, unit=1.0)
    np.testing.assert_allclose(pool.kernels(X, products), reference.kernel_pool(X), atol=1e-5)


@pytest.mark.parametrize("prices", [{}, {"sparsity": 1.0, "noise": 0.1, "consensus": 1.0}])
def test_admm_follows_the_formulas(rng, prices):
    X = rows_near(random_subspaces(rng), rng, 80)[0]
    S, E, weights, residuals = reference.admm(X, **prices)
    found = JLSMKC(unit=1, **prices).solve(X)
    np.testing.assert_allclose(found.coefficients, S, atol=2e-4)
    np.testing.assert_allclose(found.noise, np.linalg.norm(E, axis=0), atol=1e-3)
    np.testing.assert_allclose(found.kernel_weights, weights, rtol=1e-3)
    np.testing.assert_allclose(found.residuals, residuals, atol=1e-3)


def test_one_step_is_the_first_iterate(rng):
    X = rng.normal(size=(50, 6))
    K = reference.kernel_pool(X).mean(axis=0)
    found = JLSMKC(solver="one-step", unit=1).solve(X)
    expected = np.linalg.solve(K @ K + 2 * np.eye(50), K @ K)
    np.testing.assert_allclose(found.coefficients, expected, atol=1e-5)


@pytest.mark.parametrize(("name", "least"), [("yale", 0.582), ("jaffe", 0.965), ("orl", 0.71)])
def test_faces(data, name, least):
    file = np.load(data / f"subspace/{name}.npz")
    truth = file["y"].ravel()
    assert accuracy(truth, JLSMKC(len(set(truth))).solve(file["X"]).labels) >= least


def test_a_batch_too_large_is_refused_with_the_size_that_fits():
    with pytest.raises(InputError, match=r"100,000 rows need .* \d,\d\d\d rows fit .* learn_many"):
        JLSMKC().solve(np.zeros((100_000, 2)))


@pytest.mark.parametrize("solver", ["admm", "one-step"])
def test_a_batch_that_is_let_in_keeps_to_its_memory(rng, solver):
    model, X = JLSMKC(solver=solver), rng.normal(size=(500, 3))
    model.solve(X[:30])
    tracemalloc.start()
    model.solve(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    with pytest.raises(InputError, match="rows fit"):
        model.solve(X, max_gigabytes=peak / 1e9)


def test_too_few_rows_or_landmarks_are_refused():
    with pytest.raises(InputError, match="5 clusters need as many rows"):
        JLSMKC().solve(np.eye(3))
    with pytest.raises(ParameterError, match="n_landmarks"):
        JLSMKC(n_clusters=30, n_landmarks=40)


@pytest.mark.parametrize("settings", [{}, {"solver": "admm", "n_landmarks": 250}])
def test_one_pass_over_a_union_of_subspaces(rng, settings):
    X, truth = rows_near(random_subspaces(rng), rng, 2_000)
    assert accuracy(truth, learned(X, **settings).predict_many(X)) >= 0.99


def test_one_pass_over_digits(rng):
    X, truth = load_digits(return_X_y=True)
    model = learned(rng.permutation(X), n_clusters=10)
    assert accuracy(truth, model.predict_many(X)) >= 0.80


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-6, 0), (1e6, 0), (1, 1e9)])
def test_blobs_in_any_units(rng, scale, shift):
    X, truth = blobs(rng, 600)
    X = X * scale + shift
    assert accuracy(truth, learned(X, n_clusters=3).predict_many(X)) >= 0.99


def test_huge_rows_do_no_harm(rng):
    X, truth = blobs(rng, 400)
    spoiled = X.copy()
    spoiled[::50] = 1e90
    model = learned(spoiled, n_clusters=3, horizon=None)
    assert accuracy(truth, model.predict_many(X)) >= 0.99
    assert np.abs(model.answer.centers).max() < 11


@pytest.mark.parametrize("value", [0.0, 3.0])
def test_identical_rows_are_one_cluster(value):
    model = learned(np.full((600, 2), value))
    assert list(model.centers.values()) == [{0: value, 1: value}]


def test_scattered_noise_takes_no_cluster(rng):
    truth = rng.integers(5, size=3_000)
    X = rng.random((5, 10))[truth] + rng.normal(0, 0.02, (3_000, 10))
    noisy = np.where(rng.random((3_000, 1)) < 0.1, rng.random(X.shape), X)
    model = learned(noisy[:1_000])
    before = model.predict_many(X)
    model.learn_many(noisy[1_000:])
    assert accuracy(truth, before) >= 0.99
    assert np.mean(model.predict_many(X) == before) >= 0.99


def test_weights_count():
    model = learned(np.array([[0.0], [10.0]]), [99, 1], n_clusters=1)
    assert model.answer.centers[0, 0] == pytest.approx(0.1)


def test_drift_is_followed_and_other_clusters_keep_their_ids(rng):
    bases = random_subspaces(rng)
    X, truth = rows_near(bases, rng, 2_000)
    model = learned(X, horizon=600, n_landmarks=200)
    stayers, size = X[truth >= 2], len(pickle.dumps(model))
    before = model.predict_many(stayers)
    bases[:2] = random_subspaces(rng, 2)
    X, truth = rows_near(bases, rng, 3_000)
    model.learn_many(X)
    assert accuracy(truth, model.predict_many(X)) >= 0.99
    assert np.mean(model.predict_many(stayers) == before) >= 0.99
    assert len(pickle.dumps(model)) < 1.1 * size


def test_parts_that_hold_different_clusters_merge(rng):
    X, truth = rows_near(random_subspaces(rng), rng, 1_500)
    model = learned(X[truth < 2])
    model.merge(learned(X[truth >= 2]))
    assert accuracy(truth, model.predict_many(X)) >= 0.99


def test_ids_survive_a_rescaling(rng):
    X, _ = blobs(rng, 500)
    model = learned(X, n_clusters=3)
    before = model.predict_many(X)
    model.rescale({0: (2.0, 1.0)})
    np.testing.assert_array_equal(model.predict_many(X * [2, 1] + [1, 0]), before)


def test_it_refits_seldom_while_nothing_changes_and_soon_after_a_change():
    rng = np.random.default_rng(0)
    bases, model, fits = random_subspaces(rng), JLSMKC(), set()
    for _ in range(100):
        model.learn_many(rows_near(bases, rng, 200)[0])
        fits.add(model.fitted_at)
    assert len({at for at in fits if at > 1_000}) <= 6  # There were about 30 checks.
    bases[0] = random_subspaces(rng)[0]
    model.learn_many(rows_near(bases, rng, 4_000)[0])
    X, truth = rows_near(bases, rng, 1_000)
    assert accuracy(truth, model.predict_many(X)) > 0.95
