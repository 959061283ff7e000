"""What kmeans and fcm both promise."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

from streamkit import InputError, ParameterError
from streamkit_plugins import FCM, KMeans

THREE = np.array([[0.0, 0.0], [10.0, 0.0], [0.0, 10.0]])

pytestmark = pytest.mark.parametrize("Learner", [KMeans, FCM])


def blobs(means, n_rows, seed=0):
    rng = np.random.default_rng(seed)
    labels = rng.integers(len(means), size=n_rows)
    return means[labels] + rng.normal(0, 0.5, (n_rows, means.shape[1])), labels


def learned(model, *parts):
    for part in parts:
        model.learn_many(part)
    model.flush()
    return model


def ari(model, means):
    rows, labels = blobs(means, 1_000, seed=99)
    return adjusted_rand_score(labels, model.predict_many(rows))


def test_weights_count(Learner):
    model = Learner(n_clusters=1, horizon=None)
    model.learn_many([[0.0], [10.0]], w=[99, 1])
    assert model.centers[0][0] == pytest.approx(0.1)
    assert model.answer.weights == pytest.approx([100])


@pytest.mark.parametrize("n_features", [1, 2, 30])
def test_spheres_hold_most_of_a_gaussian_cluster(Learner, n_features):
    rows, _ = blobs(np.outer([0, 20, 40], np.ones(n_features)), 4_000)
    answer = learned(Learner(n_clusters=3), rows).answer
    assert 0.92 < answer.covers(rows).any(axis=1).mean() < 0.98


@pytest.mark.parametrize("horizon", [2_500, None])
@pytest.mark.parametrize("position", [0, 5, 150, 3_000])
@pytest.mark.parametrize("k", [1, 3])
def test_one_huge_row_keeps_no_centre(Learner, horizon, position, k):
    rows, _ = blobs(THREE[:k], 4_000)
    rows[position] = 1e90
    answer = learned(Learner(k, horizon), rows).answer
    np.testing.assert_allclose(sorted(answer.centers.round(0).tolist()), sorted(THREE[:k].tolist()))
    assert answer.radii.max() < 2


@pytest.mark.parametrize("horizon", [2_500, None])
def test_a_burst_of_huge_rows_starves(Learner, horizon):
    rows, _ = blobs(THREE, 12_000)
    rows[3_100:3_106] = 1e90
    assert ari(learned(Learner(3, horizon), rows), THREE) > 0.99


@pytest.mark.parametrize("k", [3, 5])
def test_ids_last_on_still_data(Learner, k):
    rows, _ = blobs(THREE, 40_000)
    rows[20_000] = 1e6
    model = learned(Learner(k), rows[:5_000])
    ids = set(model.centers)
    assert set(learned(model, rows[5_000:]).centers) == ids


@pytest.mark.parametrize("place", [(30, 30), (-4, 14)])
def test_a_reseeded_centre_is_a_new_cluster(Learner, place):
    model, moved = learned(Learner(3), blobs(THREE, 4_000)[0]), np.array([*THREE[:2], place])
    before = model.predict_many(THREE)
    after = learned(model, blobs(moved, 2_000)[0]).predict_many(moved)
    assert after[:2].tolist() == before[:2].tolist()
    assert after[2] > before.max()
    assert [(event.kind, event.before + event.after) for event in model.events[-2:]] == [
        ("death", (before[2],)),
        ("birth", (after[2],)),
    ]


@pytest.mark.parametrize("batch_size", [1, 200, 1_000])
def test_a_jump_of_all_clusters_is_followed(Learner, batch_size):
    far = 3 * THREE + 1_000
    model = Learner(3, batch_size=batch_size)
    assert ari(learned(model, blobs(THREE, 2_000)[0], blobs(far, 3_000)[0]), far) > 0.99


@pytest.mark.parametrize("horizon", [2_500, None])
@pytest.mark.parametrize("n_rows", [50, 1_500])
def test_rows_sorted_by_cluster(Learner, horizon, n_rows):
    parts = [blobs(mean[np.newaxis], n_rows)[0] for mean in THREE]
    assert ari(learned(Learner(3, horizon), *parts), THREE) > 0.99


@pytest.mark.parametrize("last", range(130, 180, 10))
def test_a_class_that_has_just_ended_does_not_push_out_the_first(Learner, last):
    means = 10 * np.eye(4)
    parts = [blobs(means[[index]], size)[0] for index, size in enumerate([150, 150, last, 150])]
    assert ari(learned(Learner(4), *parts), means) > 0.99


@pytest.mark.parametrize("horizon", [2_500, None])
@pytest.mark.parametrize(
    "parts", [[[0, 1], [2], [3, 4]], [[0, 1, 2, 3, 4]] * 3, [[0, 1, 2], [2, 3, 4]]]
)
def test_merged_parts_find_all_clusters(Learner, horizon, parts):
    means = np.random.default_rng(1).uniform(-6, 6, (5, 4))
    merged, *others = (
        learned(Learner(horizon=horizon, seed=seed), blobs(means[part], 3_000, seed)[0])
        for seed, part in enumerate(parts)
    )
    ids, weight = set(merged.centers), sum(m.answer.weights.sum() for m in (merged, *others))
    for other in others:
        merged.merge(other)
    assert ari(merged, means) > 0.99
    assert merged.answer.weights.sum() == pytest.approx(weight, rel=1e-2)
    assert set(merged.predict_many(means[parts[0]]).tolist()) <= ids
    assert ari(learned(merged, blobs(means, 2_000)[0]), means) > 0.99


def test_identical_rows_are_one_cluster_until_others_come(Learner):
    model = learned(Learner(3), np.full((5_000, 2), 0.1))
    assert model.centers == {0: {0: 0.1, 1: 0.1}}
    assert ari(learned(model, blobs(THREE, 3_000)[0]), THREE) > 0.99


@given(
    k=st.integers(1, 12),
    horizon=st.sampled_from([10, 300, None]),
    batch_size=st.sampled_from([7, 100, 5_000]),
    runs=st.lists(
        st.tuples(
            st.integers(1, 900),
            st.sampled_from([0.0, 1.0, -1e9, 1e90]),
            st.sampled_from([0.0, 1e-9, 1.0, 1e60]),
            st.sampled_from([1e-30, 1.0, 1e30]),
        ),
        min_size=1,
        max_size=6,
    ),
)
def test_any_stream_gives_a_valid_answer(Learner, k, horizon, batch_size, runs):
    model, rng = Learner(k, horizon, batch_size), np.random.default_rng(0)
    for n_rows, level, spread, weight in runs:
        model.learn_many(rng.normal(level, spread, (n_rows, 2)), w=weight)
        answer = model.answer
        assert 1 <= len(set(answer.ids)) == len(answer) <= k
        assert np.isfinite([*answer.centers.T, answer.radii, answer.weights]).all()


def test_solve_names_what_is_wrong(Learner):
    model, rows = Learner(2), blobs(THREE, 20)[0]
    with pytest.raises(InputError, match=r"row 1: feature 'b' is unknown"):
        model.solve(pd.DataFrame({"a": [1.0, 2.0], "b": [1.0, None]}))
    with pytest.raises(InputError, match="a row whose weight"):
        model.solve(rows[:0])
    with pytest.raises(InputError, match=r"start must have the shape .* \(2, 2\)"):
        model.solve(rows, start=THREE)
    with pytest.raises(ParameterError, match="restarts must be an integer >= 1"):
        model.solve(rows, restarts=0)
    assert len(model.solve(np.ones((9, 2))).centers) == 1
