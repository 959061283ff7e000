"""Each step of ATPC, against a plain reference or on a case with a known answer."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.stats import power_divergence

from streamkit.blocks.micro import MicroClusters
from streamkit_plugins.atpc import hierarchy, noise, online, placing, valley
from streamkit_plugins.atpc.cover import Cover, Links
from streamkit_plugins.atpc.lineage import Lineage
from streamkit_plugins.atpc.memory import Memory
from streamkit_plugins.atpc.ranking import rank
from streamkit_plugins.atpc.sample import thinned
from streamkit_plugins.atpc.schedule import Schedule
from streamkit_plugins.atpc.watch import Watch, follow, is_silent_after

seeds = st.integers(0, 1_000)


def placed(rows, count=120):
    rng = np.random.default_rng(0)
    return placing.place(rows, placing.spread_seeds(rows, count, rng), rng)


def cover_of(centers, groups, vigilance=1.0):
    centers, ones = np.array(centers, float), np.ones(len(groups))
    micro = MicroClusters(centers, ones.copy(), ones / 10)
    return Cover(micro, vigilance * ones, np.array(groups), Links.none())


@given(seeds, st.integers(1, 300), st.integers(1, 40), st.integers(1, 9))
def test_the_ranking_equals_sorted_distances(seed, n_rows, n_centers, n_features):
    rng = np.random.default_rng(seed)
    rows, centers = rng.normal(size=(n_rows, n_features)), rng.normal(size=(n_centers, n_features))
    ranking, exact = rank(rows, centers, 5), cdist(rows, centers, "sqeuclidean")
    for found in (ranking.distances, np.take_along_axis(exact, ranking.centers, axis=1)):
        np.testing.assert_allclose(found, np.sort(exact)[:, :5], rtol=1e-3, atol=1e-5)


def test_a_row_is_measured_against_the_mean_of_the_others():
    rows = np.random.default_rng(0).normal(size=(6, 3))
    ranking = rank(rows, rows.mean(axis=0, keepdims=True), 1, np.zeros(6, int))
    others = (rows.sum(axis=0) - rows) / 5
    np.testing.assert_allclose(ranking.distances[:, 0], ((rows - others) ** 2).sum(1), rtol=1e-4)


def test_copies_count_once_unless_they_stand_out():
    rng = np.random.default_rng(0)
    rows = rng.normal(1e6, 5, size=(200, 4))
    sample = thinned(np.tile(rows, (10, 1)), rows[:0], rng)
    np.testing.assert_allclose(
        sample.origin + sample.scale * sample.rows[sample.places[:200]], rows
    )
    assert len(sample.rows) == 200
    assert len(thinned(np.vstack([rows, rows[[0] * 5_000]]), rows[:0], rng).rows) == 199 + 64


def test_a_lone_row_moves_no_centre():
    rows = np.vstack([np.random.default_rng(0).normal(size=(1_000, 2)), [[1e6, 0]]])
    centers, ranking = placed(rows)
    assert np.abs(centers).max() < 5
    assert np.median(ranking.distances[:, 0]) < 0.05


@given(seeds)
def test_medians_by_group(seed):
    rng = np.random.default_rng(seed)
    groups, values = rng.permutation(np.arange(41) % 6), rng.exponential(size=41)
    plain = [np.quantile(values[groups == group], 0.5, method="lower") for group in range(6)]
    np.testing.assert_allclose(noise.medians_by(groups, values, 7), [*plain, 0], rtol=1e-6)


@pytest.mark.parametrize("n_features", [2, 20])
@pytest.mark.parametrize("n_noise", [0, 600])
def test_the_noise_cut_takes_the_background_and_nothing_else(n_features, n_noise):
    rng = np.random.default_rng(0)
    background = rng.uniform(-20, 20, (n_noise, n_features))
    rows = np.vstack([rng.normal(size=(3_000, n_features)), background])
    centers, ranking = placed(rows, 300)
    spreads, nearest = noise.spreads_of(centers, ranking), ranking.centers[:, 0]
    is_dense, vigilance = noise.cut_noise(rows, centers, ranking, spreads, False, rng)
    is_taken = is_dense[nearest] & (ranking.distances[:, 0] <= vigilance * spreads[nearest])
    assert is_taken[:3_000].mean() > 0.98
    assert is_taken[3_000:].sum() <= 0.2 * n_noise


@given(seeds)
def test_links_are_the_sums_of_inverse_ranks(seed):
    rng = np.random.default_rng(seed)
    ranking, plain = rank(rng.normal(size=(50, 2)), rng.normal(size=(8, 2)), 4), np.zeros((8, 8))
    for nearest, *others in ranking.centers:
        plain[nearest, others] += [1, 1 / 2, 1 / 3]
    plain[0] = plain[:, 0] = 0
    links = hierarchy.count_links(ranking, np.append(0, np.full(7, np.inf)))
    np.testing.assert_allclose(links, plain + plain.T)


@given(seeds, st.integers(1, 11))
def test_the_order_of_joins_is_that_of_paris(seed, n_joins):
    rng = np.random.default_rng(seed)
    links = np.triu(rng.exponential(size=(12, 12)), 1)
    links += links.T
    plain = [[item] for item in range(12)]
    for _ in range(n_joins):
        a, b = max(
            itertools.combinations(plain, 2),
            key=lambda pair: (
                links[np.ix_(*pair)].sum() / links[pair[0]].sum() / links[pair[1]].sum()
            ),
        )
        plain = [group for group in plain if group not in (a, b)] + [a + b]
    centers = rng.normal(size=(12, 2))
    geometry = hierarchy._geometry(centers[:0], centers, rank(centers[:0], centers, 1), links)
    test, volumes = hierarchy._test(0), links.sum(axis=1)
    groups = hierarchy.agglomerate(links.copy(), 0 * links, volumes, 1.0, n_joins, geometry, test)
    assert {tuple(np.flatnonzero(groups == g)) for g in groups} == {tuple(sorted(g)) for g in plain}


def test_polishing_moves_a_misplaced_micro_cluster():
    links = np.kron(np.eye(2), np.ones((4, 4))) - np.eye(8)
    groups = np.array([0, 0, 0, 1, 1, 1, 1, 1])
    hierarchy.polish(links, links.sum(axis=1), groups, 2)
    assert groups.tolist() == [0, 0, 0, 0, 1, 1, 1, 1]


@given(st.integers(0, 50), st.integers(60, 500), st.floats(1, 3))
def test_the_significance_is_the_root_of_a_g_test(low, peak, width):
    expected = (low + peak) * np.array([width, 1]) / (width + 1)
    g = power_divergence([low, peak], expected, lambda_="log-likelihood").statistic
    assert valley.significance(float(low), width, float(peak), 1.0) == pytest.approx(g**0.5)
    assert valley.significance(float(peak), 1.0, float(low), width) == 0


def groups_of(rows):
    centers, ranking = placed(rows, 300)
    spreads, before = noise.spreads_of(centers, ranking), np.full(len(centers), -1)
    return hierarchy.join_to_valleys(rows, centers, ranking, spreads, before)[0][
        ranking.centers[:, 0]
    ]


@pytest.mark.parametrize(("gap", "n_groups"), [(0, 1), (2, 1), (5, 2)])
def test_two_gaussians_part_where_their_density_has_a_valley(gap, n_groups):
    rows = np.random.default_rng(0).normal(size=(4_000, 3))
    rows[::2, 0] += gap
    assert len(set(groups_of(rows))) == n_groups


def test_a_bend_is_no_valley():
    rng = np.random.default_rng(0)
    angles, radii = rng.uniform(0, 2 * np.pi, 6_000), rng.uniform(0.9, 1.1, 6_000)
    assert (
        len(set(groups_of(np.column_stack([radii * np.cos(angles), radii * np.sin(angles)])))) == 1
    )


@given(seeds, st.integers(1, 6))
def test_the_vigilance_test_equals_one_row_at_a_time(seed, n_features):
    rng = np.random.default_rng(seed)
    rows, weights = rng.normal(size=(80, n_features)), rng.uniform(0.5, 2, 80)
    cover = cover_of(rows[:4], [0, 1, 1, 0], vigilance=0.7 * n_features**0.5)
    distances = cdist(rows, cover.micro.centers)
    nearest, passes = distances.argmin(axis=1), distances.min(axis=1) <= cover.vigilance[0]
    batch, refused = online.join(cover, rows, weights, rows[:2])
    assert refused.tolist() == np.flatnonzero(~passes).tolist()
    np.testing.assert_allclose(cover.micro.weights, 1 + np.bincount(nearest, weights * passes))
    for group in (0, 1):
        taken = passes & (cover.groups[nearest] == group)
        mean = np.average(rows[taken], axis=0, weights=weights[taken])
        variance = np.average(((rows[taken] - mean) ** 2).sum(axis=1), weights=weights[taken])
        np.testing.assert_allclose(batch.centers[group], mean, atol=1e-12)
        assert (batch.weights[group], batch.variances[group]) == pytest.approx(
            (taken.sum(), variance)
        )


def test_a_stray_grows_heavy_on_a_lump_and_not_on_noise():
    rng = np.random.default_rng(0)
    rows, refused = rng.uniform(0, 100, (200, 3)), np.arange(200)
    assert online.join_strays(MicroClusters.empty(16, 3), rows, refused, 3.0) == 0
    rows[::3] = rng.normal(50, 0.5, (67, 3))
    assert online.join_strays(MicroClusters.empty(16, 3), rows, refused, 3.0) > 5


@pytest.mark.parametrize(("offset", "step"), [(0.01, 0), (1.0, 1_000 / 1_030)])
def test_a_cluster_is_followed_only_beyond_chance(offset, step):
    watch, steps = Watch.of(cover_of([[0]], [0]), np.array([1e3]), 1e3, 0), np.zeros((1, 1))
    batch = MicroClusters(np.array([[offset]]), np.array([1e3]), np.array([0.1]))
    follow(watch, 0, batch, 12.0, steps)
    assert steps[0, 0] == pytest.approx(step)


@pytest.mark.parametrize(("since", "is_dead"), [(0, True), (1_500, False)])
def test_a_silent_cluster_is_dead_only_if_its_company_goes_on(since, is_dead):
    watch = Watch.of(cover_of([[0], [9]], [0, 1]), np.array([500.0, 500.0]), 1e3, 1_000)
    watch.since[1] = since
    assert is_silent_after(watch, 0, 0.0, 500, 1_500)
    assert not is_silent_after(watch, 1, 500.0, 500, 1_500)
    assert watch.dead().tolist() == [is_dead, False]


def test_ids_pass_through_each_kind_of_change():
    lineage, cover = Lineage(1), Cover.empty(1)
    for centers, groups, changes in [
        ([[0], [1], [9]], [0, 0, 1], [("birth", [], [0]), ("birth", [], [1])]),
        ([[9], [0], [1], [0]], [0, 1, 2, 1], [("split", [0], [0, 2])]),
        ([[0], [1]], [0, 0], [("death", [1], []), ("merge", [0, 2], [0])]),
        ([[0], [9], [20]], [0, 1, 2], [("birth", [], [1]), ("birth", [], [3])]),
    ]:
        old, cover = cover, cover_of(centers, groups)
        assert lineage.assign_ids(old, old, cover, room=64).changes == changes


def test_anchors_outlast_the_sample_until_they_are_forgotten():
    memory, rng = Memory(1, 25_000, seed=0), np.random.default_rng(0)
    memory.sample.add(np.zeros((1_000, 1)), np.ones(1_000))
    memory.anchor(memory.rows(), np.zeros(1_000, int), rng)
    assert len(memory.rows().points) == 1_000
    memory.sample.add(np.ones((200_000, 1)), np.ones(200_000))
    assert np.count_nonzero(memory.rows().points == 0) == pytest.approx(64, abs=20)
    memory.forget_before(1_000)
    assert memory.rows().points.all()


def test_after_many_alarms_a_review_needs_more_misfits_for_a_while():
    schedule = Schedule()
    for position in range(500_000, 520_000, 2_000):
        schedule.misfits = 1e6
        schedule.reviewed(position, 8_000, np.inf)
    schedule.misfits = 500.0
    assert not schedule.is_due(position + 1_000, is_flushed=False)
    assert schedule.is_due(position + 1_000, is_flushed=True)
    assert schedule.is_due(position + 100_000, is_flushed=False)
