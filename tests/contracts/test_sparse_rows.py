"""An absent key is 0 in sparse rows, and unknown where the feature is nearly always there."""

import numpy as np
import pytest
from river import feature_extraction, preprocessing
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

import streamkit
from streamkit_plugins import ATPC, KMeans

RNG = np.random.default_rng(0)
TOPICS = RNG.integers(5, size=2_000)
TEXTS = [
    " ".join(f"w{60 * topic + word}" for word in RNG.integers(60, size=30)) for topic in TOPICS
]


@pytest.mark.parametrize("learner", [ATPC, KMeans])
@pytest.mark.parametrize("step", [feature_extraction.TFIDF, feature_extraction.BagOfWords])
def test_texts(step, learner):
    model = step() | learner()
    for text in TEXTS:
        model.learn_one(text)
    assert adjusted_rand_score(TOPICS, list(map(model.predict_one, TEXTS))) > 0.98


def test_evaluate_reads_sparse_pairs():
    pairs = zip(map(feature_extraction.BagOfWords().transform_one, TEXTS), TOPICS, strict=True)
    assert streamkit.evaluate("kmeans", list(pairs), "ari").mean["ari"] > 0.98


def test_levels_without_their_zeros():
    model = preprocessing.OneHotEncoder(drop_zeros=True) | KMeans(5)
    for topic in TOPICS:
        model.learn_one({"k": topic})
    assert adjusted_rand_score(TOPICS, [model.predict_one({"k": topic}) for topic in TOPICS]) == 1


def test_none_and_a_failed_sensor_stay_unknown():
    model = KMeans(1, horizon=None)
    for row in range(3_000):
        x = {"always": 1.0} | ({"sensor": 100.0} if row < 500 and row % 5 else {})
        model.learn_one(
            x | ({"rare": 8.0} if row % 4 == 0 else {}) | {"gappy": None if row % 3 else 5.0}
        )
    expected = {"always": 1, "sensor": 100, "rare": 2, "gappy": 5}
    assert model.centers[0] == pytest.approx(expected, rel=0.02)
    assert model.row_of({"always": 1.0}).tolist() == [1, 5, 0, 100]


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.coo_array])
def test_scipys_matrices_equal_dense_ones(kind, monkeypatch):
    monkeypatch.setattr("streamkit.rows.frames._DENSE_CELLS", 700)
    rows, weights = np.eye(5)[TOPICS] * RNG.normal(9, 1, (2_000, 1)), RNG.random(2_000)
    dense, model = KMeans(), KMeans()
    dense.learn_many(rows, w=weights)
    model.learn_many(kind(rows), w=weights)
    assert model.centers == dense.centers
    np.testing.assert_array_equal(model.predict_many(kind(rows)), dense.predict_many(rows))
    rows[-1, 3] = np.inf
    with pytest.raises(streamkit.InputError, match="feature 3"):
        model.learn_many(kind(rows))
    assert model.n_rows == 2_000
