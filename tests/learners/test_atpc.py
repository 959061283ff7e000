import json

import numpy as np
import pytest
from sklearn.datasets import make_circles, make_moons
from sklearn.metrics import adjusted_rand_score

import streamkit
from benchmarks import gaussians
from benchmarks.harness import rows_of
from benchmarks.real import final_and_live, real_sets
from streamkit_plugins import ATPC
from tests.contracts.learners import blobs
from tests.running.sensors import cli

THREE = ((0, 0), (10, 0), (0, 10))


def taught(rows, **settings):
    model = ATPC(**settings)
    model.learn_many(rows)
    model.flush()
    return model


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
@pytest.mark.parametrize("horizon", [25_000, None])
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


@pytest.mark.parametrize(("recipe", "least"), [((200, 10, 0.05, 7), 0.7), ((200, 5, 0, 12), 0.9)])
def test_hundreds_of_unequal_clusters_are_found_and_kept_apart(recipe, least):
    """In the first, the clusters drift out of the noise, which is then not recognised."""
    chunk = gaussians.generate(gaussians.Recipe(*recipe), n_rows=500_000, drift=0.02)
    model = taught(chunk.points[:-2_000])
    assert 180 <= len(model.centers) <= 205
    assert adjusted_rand_score(chunk.labels[-2_000:], model.predict_many(chunk[-2_000:])) > least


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
    assert sorted(events) == [("birth", (), (id_at(model, 20, 20),)), ("death", (dying,), ())]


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


@pytest.mark.parametrize("settings", [{}, {"horizon": None}, {"n_clusters": 12}])
def test_a_sorted_file_is_remembered_whole(settings):
    rows, labels = blobs(60_000, centers=np.random.default_rng(0).uniform(0, 100, (12, 4)))
    model = taught(rows[np.argsort(labels, kind="stable")], **settings)
    assert adjusted_rand_score(labels, model.predict_many(rows)) > 0.97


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


def test_ids_survive_a_new_feature_that_differs_by_cluster():
    rows, labels = blobs(20_000)
    model = taught(rows[:10_000])
    before = model.predict_many(rows[-500:])
    wider = np.column_stack([rows, 5.0 * labels])[10_000:]
    model.learn_many(streamkit.Chunk(wider, features=(0, 1, 2)))
    assert np.mean(model.predict_many(wider[-500:]) == before) > 0.99


def test_a_short_part_outlasts_a_merge_with_a_long_one():
    ours = taught(blobs(5_000, centers=THREE[:1])[0])
    ours.merge(taught(blobs(150_000, centers=THREE[1:])[0]))
    before = ours.predict_many(THREE).tolist()
    ours.learn_many(blobs(499, centers=THREE[1:])[0])
    ours.flush()
    assert ours.predict_many(THREE).tolist() == before
    assert -1 not in before


def test_models_with_partly_other_features_merge():
    rows = blobs(3_000, centers=[(0, 0), (20, 20), (40, 40)])[0]
    ours, theirs = (
        taught(streamkit.Chunk(rows, features=names)) for names in (("a", "b"), ("b", "z"))
    )
    ids = set(ours.centers)
    ours.merge(theirs)
    assert set(ours.centers) >= ids
    assert len(ids) == 3


def test_there_are_no_more_clusters_than_different_rows():
    assert len(taught(np.arange(3_000)[:, None] % 2, n_clusters=3).centers) == 2


def test_the_least_weights_leave_a_model_that_can_be_saved(tmp_path):
    model = ATPC(batch_size=1)
    model.learn_many(np.ones((20, 2)), w=np.full(20, 1e-310))
    streamkit.save(model, tmp_path / "model.sk")
    assert streamkit.load(tmp_path / "model.sk").centers == model.centers


def test_a_merge_keeps_the_receivers_ids_and_adds_the_rest():
    ours = taught(blobs(3_000, centers=THREE[:2])[0], horizon=None)
    ids = id_at(ours, 0, 0), id_at(ours, 10, 0)
    ours.merge(taught(blobs(9_000, seed=1, centers=THREE[1:])[0], horizon=None))
    assert (id_at(ours, 0, 0), id_at(ours, 10, 0)) == ids
    assert set(ours.centers) == {*ids, id_at(ours, 0, 10)}
    assert ours.query().weights.sum() == pytest.approx(12_000, rel=0.02)


@pytest.mark.parametrize(
    "shapes",
    [
        make_moons(3_000, noise=0.06, random_state=0),
        make_circles(3_000, noise=0.04, factor=0.5, random_state=0),
    ],
)
def test_clusters_of_any_shape_are_assigned_and_covered(shapes):
    rows, labels = shapes
    answer = taught(rows).query()
    assigned, covered = answer.assign(rows), answer.covers(rows)
    assert adjusted_rand_score(labels, assigned) > 0.98
    assert np.mean(covered == (assigned[:, None] == answer.ids)) > 0.98
    assert answer.assign(rows.mean(axis=0, keepdims=True)).tolist() == [-1]


@pytest.mark.parametrize("n_features", [2, 10, 100])
def test_five_groups_of_ten_rows_are_five_clusters(n_features):
    rng, labels = np.random.default_rng(0), np.arange(50) // 10
    rows = rng.normal(100 * np.outer(labels, rng.uniform(0.5, 1, n_features)))
    for order in (np.arange(50), rng.permutation(50)):
        model = taught(rows[order])
        assert len(model.centers) == 5
        assert adjusted_rand_score(labels, model.predict_many(rows)) > 0.9


def test_a_cluster_that_dies_and_returns_gets_its_id_back():
    model = taught(blobs(10_000)[0])
    dormant_id = id_at(model, 0, 10)
    assert events_during(model, blobs(200_000, centers=THREE[:2])[0]) == [
        ("death", (dormant_id,), ())
    ]
    assert id_at(model, 0, 10) == -1
    assert events_during(model, blobs(3_000, seed=1)[0]) == [("birth", (), (dormant_id,))]
    assert id_at(model, 0, 10) == dormant_id


def test_clusters_answer_on_through_a_flood_of_one_row():
    rows, labels = blobs(10_000)
    model = taught(rows)
    before = model.predict_many(THREE).tolist()
    assert events_during(model, np.full((50_000, 2), 30.0)) == [
        ("birth", (), (id_at(model, 30, 30),))
    ]
    assert model.predict_many(THREE).tolist() == before
    assert adjusted_rand_score(labels, model.predict_many(rows)) > 0.95


def test_the_dormant_store_is_bounded():
    model, sizes = ATPC(horizon=250, max_micro_clusters=64), []
    for place in range(40):
        model.learn_many(blobs(2_000, centers=[(100 * place, 0)])[0])
        sizes.append(len(model._phases.lineage.dormant.groups))
    assert max(sizes) == 64


def test_a_trained_model_gives_any_number_of_clusters_and_stays_as_it_is():
    corners = np.array([(0, 0), (6, 0), (50, 0), (56, 0)])
    rows, labels = blobs(4_000, centers=corners)
    model = taught(rows)
    found = model.predict_many(rows)
    assert adjusted_rand_score(labels // 2, model.recut(2).predict_many(rows)) > 0.99
    assert model.recut(4).centers == model.centers
    for n_clusters in (1, 3, 9, 100):
        recut = model.recut(n_clusters)
        assert len(recut.centers) == recut.n_clusters == n_clusters
        np.testing.assert_array_equal(recut.predict_many(rows) == -1, found == -1)
    recut.learn_many(rows)
    assert (len(recut.centers), len(model.centers)) == (100, 4)
    with pytest.raises(streamkit.ParameterError, match="n_clusters must be at most"):
        model.recut(1_000)
    with pytest.raises(streamkit.ParameterError, match="n_clusters must be"):
        model.recut(0)


def test_inspect_gives_any_number_of_clusters(tmp_path):
    for name in ("atpc", "kmeans"):
        streamkit.save(streamkit.fit(name, "rbf", limit=3_000), tmp_path / name)
    printed = json.loads(cli("inspect", tmp_path / "atpc", "--clusters", "8", "--json").stdout)
    assert len(printed["learners"][0]["clusters"]) == 8
    with pytest.raises(streamkit.ParameterError, match="KMeans cannot change its number"):
        streamkit.load(tmp_path / "kmeans").recut(2)


def test_a_threshold_or_a_noise_cut_alone_shapes_the_reviews():
    rows, labels = blobs(3_000)
    coarse, fine = (taught(rows, threshold=size) for size in (1.0, 0.3))
    assert 3 * len(coarse.query().micro) < len(fine.query().micro)
    assert adjusted_rand_score(labels, coarse.predict_many(rows)) > 0.98
    whole, cut = (len(taught(rows, noise_cut=share).query().micro) for share in (0, 0.3))
    assert cut == pytest.approx(0.7 * whole, rel=0.15)


@pytest.mark.parametrize(("kind", "least", "told"), [("tables", 0.47, 0.5), ("shapes", 0.78, 0.82)])
def test_real_data(data, kind, least, told):
    sets = list(real_sets(kind))
    assert np.mean([final_and_live(ATPC(), *each[1:])[0] for each in sets]) > least
    scores = [final_and_live(ATPC(n_clusters=len(set(y) - {-1})), X, y)[0] for _, X, y in sets]
    assert np.mean(scores) > told


def test_ids_last_through_the_floods_of_kdd(data):
    chunk = rows_of(f"kdd:path={data / 'kdd/kddcup.data_10_percent.gz'}", 500_000)
    model, answers = ATPC(), []
    for rows in np.array_split(chunk.points, 500):
        answers.append(model.predict_many(rows))
        model.learn_many(rows)
    assert adjusted_rand_score(chunk.labels, np.concatenate(answers)) > 0.8
