"""What CluStream, ClusTree and DenStream have in common."""

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from streamkit import ParameterError, Window, make_measure, make_stream
from streamkit_plugins import CluStream, ClusTree, DenStream

every_baseline = pytest.mark.parametrize("kind", [CluStream, ClusTree, DenStream])
with_kmeans = pytest.mark.parametrize("kind", [CluStream, ClusTree])


def blobs(n_rows, k=3, dims=2, seed=0):
    rng = np.random.default_rng(seed)
    labels = rng.integers(k, size=n_rows)
    X = rng.normal(size=(n_rows, dims)) * 0.5
    X[:, :2] += 10 * np.column_stack([labels % 2, labels // 2])
    return X, labels


def learned(kind, X, k=3, w=None, **settings):
    model = kind(**settings) if kind is DenStream else kind(k, **settings)
    model.learn_many(X, w=w)
    model.flush()
    return model


def ari(model, X, labels):
    return adjusted_rand_score(labels, model.predict_many(X))


@pytest.mark.parametrize("shift", [0, -23_000, 1e9])
@pytest.mark.parametrize(
    "make", [lambda: CluStream(1), lambda: ClusTree(1), lambda: DenStream(1.5, min_weight=3)]
)
def test_the_corners_of_a_square_have_the_right_radius(make, shift):
    model = make()
    model.learn_many(np.array([[0.0, 0], [0, 2], [2, 0], [2, 2]]) + shift)
    assert model.answer.centers - shift == pytest.approx(np.ones((1, 2)), abs=0.01)
    if isinstance(model, DenStream):
        assert model.summary.micro.variances == pytest.approx([2])
    else:
        assert model.answer.radii == pytest.approx([2.5 * np.sqrt(2)], rel=1e-3)


@with_kmeans
def test_the_final_step_counts_weights(kind):
    model = learned(kind, np.array([[0.0], [10.0]]), k=1, w=[99, 1], horizon=None)
    assert model.answer.centers[0, 0] == pytest.approx(0.1)


@with_kmeans
def test_the_final_step_finds_what_scikit_learn_finds(kind):
    answer = learned(kind, blobs(3000, k=6)[0], k=6).answer
    oracle = KMeans(6, n_init=5, random_state=0)
    oracle.fit(answer.micro.centers, sample_weight=answer.micro.weights)
    expected = sorted(oracle.cluster_centers_.tolist())
    np.testing.assert_allclose(sorted(answer.centers.tolist()), expected, atol=1e-9)


@with_kmeans
def test_a_sphere_does_not_shrink_to_a_common_value(kind):
    X = np.tile([-1.0, 0, 0, 1, -1, 1, 0, 0, 1, -1], 100)[:, None]
    assert (learned(kind, X, k=1).predict_many(X) >= 0).all()


@with_kmeans
def test_too_few_micro_clusters_are_refused(kind):
    with pytest.raises(
        ParameterError, match=r"max_micro_clusters must be at least n_clusters \(20\)"
    ):
        kind(20, max_micro_clusters=10)


@every_baseline
@pytest.mark.parametrize("dims", [5, 20])
def test_noise_does_not_make_clusters_cover_each_other(kind, dims):
    rows = next(make_stream(f"rbf:dims={dims},seed=31").chunks(5000, limit=5000))
    answer = learned(kind, rows.points, k=5).answer
    assert make_measure("moa-cmm")(Window(rows.points[-1000:], rows.labels[-1000:]), answer) > 0.9


@every_baseline
@pytest.mark.parametrize("dims", [2, 30])
@pytest.mark.parametrize("weight", [1e-6, 1, 1e6])
def test_blobs_are_found_in_any_unit_of_weight(kind, dims, weight):
    X, labels = blobs(3000, dims=dims)
    assert ari(learned(kind, X, w=np.full(len(X), weight)), X, labels) > 0.97


@every_baseline
@pytest.mark.parametrize("horizon", [1000, None])
@pytest.mark.parametrize("position", [0, 1, 700, 2999])
def test_one_huge_row_does_no_harm(kind, horizon, position):
    X, labels = blobs(3000)
    spoilt = X.copy()
    spoilt[position] = 1e90
    assert ari(learned(kind, spoilt, horizon=horizon), X, labels) > 0.97


@every_baseline
def test_runs_of_identical_rows_come_and_go(kind):
    (X, labels), run = blobs(4000), np.full((20_000, 2), 0.1)
    model = learned(kind, run)
    for _ in range(2):
        assert model.predict_many(run[:1]).tolist() == list(model.centers)
        model.learn_many(X)
        assert ari(model, X, labels) > 0.97
        model.learn_many(run)


@every_baseline
def test_a_cluster_that_moves_away_dies_and_the_others_keep_their_ids(kind):
    X, labels = blobs(8000)
    model = learned(kind, X)
    before = model.predict_many(np.array([[0.0, 0], [10, 0], [0, 10]])).tolist()
    model.learn_many(X + np.where(labels[:, None] == 2, [0, 3], 0) * 2)
    after = model.predict_many(np.array([[0.0, 0], [10, 0], [0, 16], [0, 10]])).tolist()
    assert after[:2] == before[:2]
    assert after[2] >= 0
    assert after[3] == -1


@every_baseline
@pytest.mark.parametrize("horizon", [10, 37])
def test_a_horizon_below_the_batch_size_is_kept(kind, horizon):
    X = np.random.default_rng(0).normal(size=(2000, 2))
    X[-150:] += 100
    assert learned(kind, X, k=1, horizon=horizon).answer.centers == pytest.approx(100, abs=2)


@every_baseline
@pytest.mark.parametrize("horizon", [1000, None])
@pytest.mark.parametrize("apart", [False, True])
def test_merged_parts_are_as_good_as_one_learner(kind, horizon, apart):
    X, labels = blobs(8000, k=8)
    parts = labels // 2 if apart else np.arange(len(X)) % 4
    merged, *others = (learned(kind, X[parts == i], k=8, horizon=horizon) for i in range(4))
    for other in others:
        merged.merge(other)
    assert ari(merged, X, labels) > ari(learned(kind, X, k=8, horizon=horizon), X, labels) - 0.02
    if horizon is None:
        assert merged.answer.weights.sum() == pytest.approx(len(X), rel=0.05)
