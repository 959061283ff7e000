import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

from streamkit_plugins import DenStream
from streamkit_plugins.denstream.neighbours import neighbours


def learned(X, **settings):
    model = DenStream(**settings)
    model.learn_many(X)
    model.flush()
    return model


def plain_denstream(X, radius, potential_weight):
    """Each micro-cluster as the matrix of its rows."""
    groups = []
    for row in X:
        for potential in (True, False):
            kind = [i for i, g in enumerate(groups) if (len(g) >= potential_weight) == potential]
            if kind:
                nearest = min(kind, key=lambda i: np.linalg.norm(groups[i].mean(axis=0) - row))
                grown = np.vstack([groups[nearest], row])
                if grown.var(axis=0).sum() <= radius**2:
                    groups[nearest] = grown
                    break
        else:
            groups.append(row[None])
    return groups


@given(st.integers(0, 1000), st.integers(1, 3), st.floats(0.1, 0.5))
def test_clusters_are_those_of_the_plain_algorithm(seed, dims, radius):
    X = np.random.default_rng(seed).laplace(size=(150, dims))
    model = learned(X, radius=radius, min_weight=6, link=3, horizon=None)
    groups = [group for group in plain_denstream(X, radius, 3) if len(group) >= 3]
    centers = np.reshape([group.mean(axis=0) for group in groups], (-1, dims))
    _, labels = connected_components(cdist(centers, centers) <= 3 * radius)
    kept = np.isin(labels, labels[[len(group) >= 6 for group in groups]])
    np.testing.assert_allclose(model.answer.micro.centers, centers[kept], atol=1e-12)
    assert adjusted_rand_score(labels[kept], model.answer.micro.ids) == 1


@pytest.mark.parametrize("horizon", [1000, None])
@pytest.mark.parametrize("order", ["random", "along", "from both ends"])
def test_a_long_thin_band_is_one_cluster(order, horizon):
    X = np.random.default_rng(1).random((2000, 2)) * [100, 1]
    keys = {"random": np.arange(len(X)), "along": X[:, 0], "from both ends": -abs(X[:, 0] - 50)}
    model = learned(X[np.argsort(keys[order])], horizon=horizon)
    assert len(model.answer) == 1
    assert (model.predict_many(X) >= 0).mean() > 0.95


@given(st.integers(0, 1000), st.integers(1, 9), st.sampled_from([1.0, np.inf]))
def test_neighbours_are_those_of_a_full_sort(seed, dims, within):
    probes, points = np.split(np.random.default_rng(seed).random((50, dims)), [11])
    distances = cdist(probes, points, "sqeuclidean")
    nearest, gaps = neighbours(probes, points, 5, within)
    np.testing.assert_allclose(gaps, np.sort(distances)[:, :5].clip(max=within))
    np.testing.assert_array_equal(nearest, np.where(gaps < within, distances.argsort()[:, :5], -1))


@pytest.mark.parametrize(("dims", "apart"), [(2, 5), (10, 7)])
def test_clusters_that_touch_are_parted_and_stay_so(dims, apart):
    rng = np.random.default_rng(7)
    labels, X = rng.integers(4, size=10_000), rng.normal(size=(10_000, dims))
    X[:, :2] += apart * np.column_stack([labels % 2, labels // 2])
    model = learned(X)
    assert adjusted_rand_score(labels, model.predict_many(X)) > 0.9
    assert [
        event for event in model.events if event.position > 2000 and event.kind == "merge"
    ] == []


@pytest.mark.parametrize("dims", [1, 2, 3, 10, 50])
@pytest.mark.parametrize("draw", ["random", "standard_normal"])
def test_one_even_or_gaussian_cloud_is_not_cut(dims, draw):
    X = getattr(np.random.default_rng(8), draw)((3000, dims))
    found = learned(X).predict_many(X)
    assert np.bincount(found[found >= 0]).max() > 0.93 * len(X)


@pytest.mark.parametrize("dims", [3, 20])
def test_much_noise_does_not_set_the_radius(dims):
    rng = np.random.default_rng(9)
    labels = rng.choice([-1, 0, 1, 2], 4000, p=[0.34, 0.22, 0.22, 0.22])
    X = rng.normal(rng.random((3, dims))[labels], 0.02)
    X[labels < 0] = rng.random((np.sum(labels < 0), dims))
    assert adjusted_rand_score(labels, learned(X).predict_many(X)) > 0.9


def test_with_no_horizon_noise_does_not_pile_up():
    rng = np.random.default_rng(10)
    X = rng.normal(size=(30_000, 10))
    X[::10] *= 100
    assert np.sum(learned(X, horizon=None).summary.ids == -1) < 3000 / 4


@pytest.mark.parametrize("min_weight", [5, None])
def test_three_far_points_are_noise(min_weight):
    X = np.array([[0.0, 0], [100, 0], [0, 100]])
    model = learned(X, min_weight=min_weight)
    assert model.centers == {}
    assert model.predict_many(X).tolist() == [-1] * 3


def test_all_ways_of_asking_follow_the_shape():
    rng = np.random.default_rng(2)
    angles, ring = rng.uniform(0, 2 * np.pi, 3000), rng.integers(2, size=3000)
    X = np.column_stack([np.cos(angles), np.sin(angles)]) * (1 + 2 * ring[:, None])
    answer = learned(X).answer
    probes = np.vstack([X[:300], [[0, 0], [2, 0], [9, 9]]])
    found = answer.assign(probes)
    assert adjusted_rand_score([*ring[:300], -1, -1, -1], found) == 1
    assert [answer.assign_row(row) for row in probes] == found.tolist()
    np.testing.assert_array_equal(answer.covers(probes), found[:, None] == answer.ids)


def test_the_radius_follows_a_change_of_scale_and_outlasts_repeats():
    X = np.random.default_rng(3).normal(size=(3000, 2))
    model = learned(X)
    radius = model.radius_in_use
    model.learn_many(np.ones((5000, 2)))
    assert model.radius_in_use == radius
    model.learn_many(X * 1000)
    assert model.radius_in_use == pytest.approx(1000 * radius)


def test_clusters_that_join_and_part_are_reported():
    rng = np.random.default_rng(4)
    ends = rng.random((6000, 1)) + 2 * rng.integers(2, size=(6000, 1))
    model = learned(ends, radius=0.05)
    both, n_events = tuple(sorted(model.centers)), len(model.events)
    model.learn_many(3 * rng.random((3000, 1)))
    (kept,) = model.centers
    model.learn_many(ends)
    (new,) = model.centers.keys() - {kept}
    assert [event[1:] for event in model.events[n_events:] if kept in event.after] == [
        ("merge", both, (kept,)),
        ("split", (kept,), (kept, new)),
    ]
    assert new not in both


def test_a_full_model_still_finds_a_new_cluster():
    rng = np.random.default_rng(5)
    model = learned(rng.random((2000, 2)) * 1000, radius=0.3, horizon=None, max_micro_clusters=50)
    model.learn_many(rng.normal(size=(1000, 2)) * 0.5)
    assert len(model.summary.ids) == 50
    assert model.predict_one({0: 0.0, 1: 0.0}) >= 0


def test_a_wide_cluster_survives_a_merge_with_many_tight_ones():
    rng = np.random.default_rng(6)
    wide = rng.normal(size=(2000, 10))
    model = learned(wide)
    radius = model.radius_in_use
    for part in range(1, 9):
        model.merge(learned(np.full((2000, 10), 20.0 * part)))
    assert (len(model.answer), model.radius_in_use) == (9, radius)
    assert (model.predict_many(wide) >= 0).mean() > 0.95


@pytest.mark.parametrize(
    ("name", "radius", "link"), [("t4_8k", 3, 3.5), ("t7_10k", 4, 3.4)], ids=["t4", "t7"]
)
def test_the_chameleon_shapes_are_found(data, name, radius, link):
    path = data / f"streams/chameleon_{name}.csv.gz"
    table = np.loadtxt(path, dtype=str, delimiter=",", skiprows=1)
    X = table[:, :2].astype(float)
    model = learned(X, radius=radius, min_weight=6, link=link, horizon=None)
    assert adjusted_rand_score(table[:, 2], model.predict_many(X)) > 0.8
