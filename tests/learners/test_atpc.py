import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import streamkit
from benchmarks import gaussians
from streamkit.blocks.micro import MicroClusters
from streamkit_plugins import ATPC
from streamkit_plugins.atpc.clusters import Clusters
from streamkit_plugins.atpc.online import join_owned
from tests.contracts.learners import blobs

THREE = ((0, 0), (10, 0), (0, 10))


def taught(rows, **settings):
    model = ATPC(**settings)
    model.learn_many(rows)
    model.flush()
    return model


def literal_reference(rows, threshold):
    """The paper's online rule, keeping every row."""
    groups = []
    for row in rows:
        nearest = min(groups, key=lambda g: np.linalg.norm(np.mean(g, axis=0) - row), default=None)
        if nearest and 2 * np.sqrt(np.var([*nearest, row], axis=0).sum()) <= threshold:
            nearest.append(row)
        else:
            groups.append([row])
    return groups


def literal(threshold, **settings):
    paper = {"n_clusters": 3, "horizon": None, "noise_cut": 0.45, "batch_size": 1}
    return {"threshold": threshold} | paper | settings


@given(st.integers(0, 1_000), st.integers(1, 4), st.floats(0.1, 3), st.sampled_from([1, 16]))
def test_the_literal_rule_equals_a_plain_reference(seed, n_features, threshold, batch_size):
    rows = np.random.default_rng(seed).normal(size=(60, n_features))
    groups = literal_reference(rows, threshold)
    micro = taught(rows, **literal(threshold, batch_size=batch_size)).query().micro
    assert micro.weights.tolist() == [len(group) for group in groups]
    np.testing.assert_allclose(micro.centers, [np.mean(group, axis=0) for group in groups])
    radii = [np.sqrt(np.var(group, axis=0).sum()) for group in groups]
    np.testing.assert_allclose(micro.radii, radii, atol=1e-12)


def test_the_literal_offline_step_is_k_means_on_the_heaviest_55_percent():
    answer = taught(blobs(1_000)[0], **literal(0.5)).query()
    kept = np.argsort(answer.micro.weights, kind="stable")[int(0.45 * len(answer.micro)) :]
    oracle = KMeans(3, n_init=5, random_state=0)
    oracle.fit(answer.micro.centers[kept], sample_weight=answer.micro.weights[kept])
    np.testing.assert_allclose(
        sorted(answer.centers.tolist()), sorted(oracle.cluster_centers_.tolist())
    )


@given(st.integers(0, 1_000), st.integers(1, 6))
def test_the_batched_vigilance_test_equals_one_row_at_a_time(seed, n_features):
    rng = np.random.default_rng(seed)
    rows, weights = rng.normal(size=(80, n_features)), rng.uniform(0.5, 2, 80)
    centers = rng.normal(size=(3, n_features))
    cluster = Clusters.of_rows(rows, weights, 0)
    cluster.radii[0] = 2 * np.sqrt(cluster.variances[0])
    vigilance = 1.5 * np.sqrt(cluster.variances[0])
    members, outside = [[(center, 1.0)] for center in centers], []
    for index, (row, weight) in enumerate(zip(rows, weights, strict=True)):
        distances = np.linalg.norm(centers - row, axis=1)
        if distances.min() <= vigilance:
            members[distances.argmin()].append((row, weight))
        else:
            outside.append(index)

    micro = MicroClusters(centers.copy(), np.ones(3), np.zeros(3))
    assert join_owned(micro, np.zeros(3, dtype=int), cluster, rows, weights, 4).tolist() == outside
    for slot, group in enumerate(members):
        points, masses = map(np.array, zip(*group, strict=True))
        mean = np.average(points, axis=0, weights=masses)
        np.testing.assert_allclose(micro.centers[slot], mean, atol=1e-12)
        variance = np.average(((points - mean) ** 2).sum(axis=1), weights=masses)
        assert micro.variances[slot] == pytest.approx(variance, abs=1e-12)


@pytest.mark.parametrize(
    "settings", [{}, {"horizon": None}, {"n_clusters": 4}, {"threshold": 0.1}, {"batch_size": 50}]
)
def test_one_call_equals_batch_after_batch_through_events(settings):
    stream = "rbf:merge_split=true,birth_death=true,event_interval=1500,pace=100"
    rows = next(streamkit.make_stream(stream).chunks(30_000)).points
    whole, pieces = taught(rows, **settings), ATPC(**settings)
    for piece in np.array_split(rows, 811):
        pieces.learn_many(piece)
    assert whole.centers == pieces.centers
    assert whole.events == pieces.events


@pytest.mark.parametrize("n_features", [1, 2, 10, 100])
@pytest.mark.parametrize("horizon", [500, None])
def test_one_blob_is_one_cluster_with_its_tails(n_features, horizon):
    rows = np.random.default_rng(n_features).normal(size=(11_000, n_features))
    model = taught(rows[:10_000], horizon=horizon)
    assert len(model.centers) == 1
    assert np.mean(model.predict_many(rows[10_000:]) == -1) < 0.01


@pytest.mark.parametrize(
    "recipe",
    [(50, 20, 0.3, 1), (20, 100, 0.05, 2), (10, 5, 0.15, 3), (1, 50, 0.3, 4), (3, 2, 0.3, 6)],
)
def test_clusters_and_noise_are_found_as_well_as_by_a_refit_that_knows_k(recipe):
    chunk = gaussians.generate(gaussians.Recipe(*recipe), n_rows=6_000)
    ours = taught(chunk.points[:5_000]).predict_many(chunk.points[5_000:])
    (refit,) = gaussians.refit_predictions(chunk.points[4_000:], k=recipe[0])
    truth = chunk.labels[5_000:]
    assert adjusted_rand_score(truth, ours) >= max(adjusted_rand_score(truth, refit) - 0.01, 0.8)


@pytest.mark.parametrize("recipe", [(200, 10, 0.05, 7), (200, 5, 0, 12)])
def test_hundreds_of_unequal_clusters_are_found_and_kept_apart(recipe):
    chunk = gaussians.generate(gaussians.Recipe(*recipe), n_rows=500_000, drift=0.02)
    model = taught(chunk.points[:-2_000])
    assert 180 <= len(model.centers) <= 205
    assert adjusted_rand_score(chunk.labels[-2_000:], model.predict_many(chunk[-2_000:])) > 0.9


def test_a_crowd_of_clusters_is_the_same_however_the_rows_are_cut():
    rows = gaussians.generate(gaussians.Recipe(120, 5, 0.05, 3), n_rows=30_000).points
    whole, pieces = taught(rows), ATPC()
    for piece in np.array_split(rows, 97):
        pieces.learn_many(piece)
    assert len(whole.centers) > 100
    assert whole.centers == pieces.centers


def test_ids_in_a_grid_of_clusters_do_not_flicker():
    grid = 8 * np.stack(np.divmod(np.arange(100), 10), axis=1)
    model = taught(blobs(60_000, centers=grid)[0])
    assert len(model.centers) == 100
    assert [event for event in model.events if event.position > 10_000] == []


def test_blobs_that_are_wider_than_their_distance_are_told_apart():
    rows, labels = blobs(6_000, centers=8 * np.eye(100)[:4], spread=1)
    assert adjusted_rand_score(labels, taught(rows).predict_many(rows)) > 0.99


@pytest.mark.parametrize(("k", "n_features", "gap"), [(30, 30, 9), (3, 200, 8), (10, 50, 7)])
def test_blobs_that_no_single_axis_or_shell_parts_are_found(k, n_features, gap):
    rows, labels = blobs(5_000, centers=gap / 2**0.5 * np.eye(n_features)[:k], spread=1)
    assert adjusted_rand_score(labels, taught(rows).predict_many(rows)) > 0.97


@pytest.mark.parametrize("shape", ["uniform", "lognormal", "exponential"])
@pytest.mark.parametrize("n_features", [3, 30, 300])
def test_one_group_of_any_shape_does_not_fall_into_pieces(shape, n_features):
    rows = getattr(np.random.default_rng(0), shape)(size=(5_000, n_features))
    labels = taught(rows).predict_many(rows)
    labels = labels[labels != -1]  # The far tail of a skewed group is noise, or a small cluster.
    assert np.mean(labels == np.median(labels)) > 0.95


@pytest.mark.parametrize("seed", range(4))
def test_long_clusters_side_by_side_claim_their_tails(seed):
    rng = np.random.default_rng(seed)
    levels = rng.integers(3, size=6_000)
    rows = np.column_stack([rng.normal(size=6_000), 2 * np.eye(3)[levels]])
    assert adjusted_rand_score(levels, taught(rows).predict_many(rows)) > 0.98


def test_beside_one_huge_value_other_rows_are_not_taken_for_repeats():
    rows = blobs(500)[0]
    rows[0, 1] = 1e90
    assert len(taught(rows).centers) == 3


@pytest.mark.parametrize("n_features", [3, 60])
def test_neither_a_file_read_many_times_nor_held_values_make_each_row_a_cluster(n_features):
    rows, labels = blobs(1_000, centers=10 * np.eye(n_features)[:3])
    for stream in (np.tile(rows[:150], (60, 1)), rows.repeat(10, axis=0)):
        assert adjusted_rand_score(labels, taught(stream).predict_many(rows)) > 0.98


@pytest.mark.parametrize("factor", [0.2, 0.01])
def test_clusters_are_found_again_after_all_rows_shrink(factor):
    rows, labels = blobs(15_000, centers=10 * np.eye(10)[:4], spread=1)
    model = taught(np.vstack([rows, factor * rows]))
    assert adjusted_rand_score(labels, model.predict_many(factor * rows)) > 0.99


def test_nothing_happens_on_still_data():
    model = taught(blobs(300_000)[0])
    assert [event for event in model.events if event.position > 1_000] == []


def test_a_rounded_blob_is_not_cut_into_its_values():
    rows = np.round(3 * np.random.default_rng(0).normal(size=(20_000, 2)))
    assert len(taught(rows).centers) == 1


def test_a_few_gross_anomalies_are_noise_and_a_rare_tight_group_is_not():
    rows = blobs(8_000, centers=10 * np.eye(3))[0]
    rows[::130, 0] = np.random.default_rng(0).uniform(150, 900, len(rows[::130]))
    rows[1::130] = blobs(len(rows[1::130]), centers=[(-30, 0, 0)])[0]
    model = taught(rows)
    assert len(model.centers) == 4
    assert set(model.predict_many(rows[::130])) == {-1}


def id_at(model, x, y):
    return model.predict_one({0: x, 1: y})


def events_during(model, rows):
    start = model.n_rows
    model.learn_many(rows)
    return [event[1:] for event in model.events if event.position > start]


def test_a_birth_and_a_death_are_reported_with_their_ids():
    model = taught(blobs(20_000)[0])
    dying = id_at(model, 10, 0)
    events = events_during(model, blobs(6_000, centers=((0, 0), (20, 20), (0, 10)))[0])
    assert events == [("birth", (), (id_at(model, 20, 20),)), ("death", (dying,), ())]


def test_a_split_and_a_merge_are_reported_with_their_ids():
    model = taught(blobs(20_000)[0])
    parent = id_at(model, 0, 0)
    parting, labels = blobs(30_000, seed=1)
    moves = (labels == 0) & (np.arange(30_000) % 3 == 0)
    parting[moves, 0] -= np.linspace(0, 5, 30_000)[moves]
    events = events_during(model, parting)
    child = id_at(model, -5, 0)
    assert events == [("split", (parent,), (parent, child))]
    assert events_during(model, parting[::-1]) == [("merge", (parent, child), (parent,))]


def test_with_no_horizon_a_sorted_file_is_remembered_whole():
    rows, labels = blobs(60_000, centers=np.random.default_rng(0).uniform(0, 100, (12, 4)))
    model = taught(rows[np.argsort(labels, kind="stable")], horizon=None)
    assert adjusted_rand_score(labels, model.predict_many(rows)) > 0.99


@pytest.mark.parametrize("n_clusters", [1, 2, 7])
@pytest.mark.parametrize("n_features", [2, 40])
def test_n_clusters_fixes_the_count_and_noise_stays_noise(n_clusters, n_features):
    rows = blobs(5_000, centers=10 * np.eye(n_features + 1)[:3, 1:])[0]
    model = taught(rows, n_clusters=n_clusters)
    assert len(model.centers) == len(set(model.predict_many(rows)) - {-1}) == n_clusters
    assert np.mean(model.predict_many(rows) == -1) < 0.01
    assert model.predict_many(rows[:1] + 100).tolist() == [-1]


def test_the_caps_hold_with_more_clusters_than_room():
    rows = blobs(20_000, centers=np.random.default_rng(0).uniform(0, 500, (100, 5)))[0]
    answer = taught(rows, max_micro_clusters=64).query()
    assert len(answer.micro) <= 64
    assert 16 < len(answer) <= 32


def test_ids_survive_a_new_feature_that_differs_by_cluster():
    rows, labels = blobs(20_000)
    model = taught(rows[:10_000])
    before = model.predict_many(rows[-500:])
    wider = np.column_stack([rows, 5.0 * labels])[10_000:]
    model.learn_many(streamkit.Chunk(wider, features=(0, 1, 2)))
    np.testing.assert_array_equal(model.predict_many(wider[-500:]), before)


def test_a_merge_keeps_the_receivers_ids_and_adds_the_rest():
    ours = taught(blobs(3_000, centers=THREE[:2])[0], horizon=None)
    ids = id_at(ours, 0, 0), id_at(ours, 10, 0)
    ours.merge(taught(blobs(9_000, seed=1, centers=THREE[1:])[0], horizon=None))
    assert (id_at(ours, 0, 0), id_at(ours, 10, 0)) == ids
    assert set(ours.centers) == {*ids, id_at(ours, 0, 10)}
    assert ours.query().weights.sum() == pytest.approx(12_000, rel=0.02)


def test_moa_streams(data):
    scores = []
    for path in sorted((data / "rbf").glob("*.csv.gz")):
        stream = streamkit.make_stream(str(path), label="label", scale="none")
        scores.append(streamkit.evaluate("atpc", stream, measures=["ari"]).mean["ari"])
    assert len(scores) == 5
    assert np.mean(scores) >= 0.95
