import math
import weakref

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.optimize import nnls
from scipy.spatial.distance import cdist

from streamkit import Clustering, InputError, Partition, Window, make_measure
from streamkit_evaluators.cmm import groups
from streamkit_evaluators.cmm.classes import Classes
from streamkit_evaluators.cmm.enclosing_ball import enclosing_ball
from streamkit_evaluators.cmm.neighbours import three_nearest
from tests.measures import naive
from tests.measures.windows import Labelled, blobs, small_cases


@settings(max_examples=80)
@given(small_cases, st.sampled_from([0, groups._FEW_PAIRS]))
def test_equals_the_reference(case, few_pairs):
    window, clustering = case
    assigned = clustering.assign(window.points)[:, None] == clustering.ids
    plain = naive.cmm(window, clustering, assigned, stale=False)
    moas = naive.cmm(window, clustering, clustering.covers(window.points), stale=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(groups, "_FEW_PAIRS", few_pairs)
        scores = [make_measure(name)(window, clustering) for name in ("cmm", "moa-cmm")]
    expected = [plain, 1 if math.isnan(moas) else moas]
    assert scores == pytest.approx(expected, abs=1e-7, nan_ok=True)


@pytest.mark.parametrize(("n_rows", "dims"), [(2, 3), (600, 1), (600, 30), (1500, 3)])
@pytest.mark.parametrize("far", [0, 1e9, 1e90])
def test_neighbours_are_exact(n_rows, dims, far):
    points = np.random.default_rng(0).random((n_rows, dims)).round(2)
    points[::3] += far
    padded = np.hstack([cdist(points, points), np.full((n_rows, 1), np.inf)])
    np.testing.assert_allclose(three_nearest(points, points), np.sort(padded)[:, :3], rtol=1e-12)


SHAPES = {
    "gaussian": lambda points: points,
    "grid": np.round,
    "corners": np.sign,
    "surface": lambda points: points / np.linalg.norm(points, axis=1, keepdims=True),
    "line": lambda points: points[:, :1] * np.arange(1, points.shape[1] + 1),
    "nearly flat": lambda points: points * 1e-3 ** np.minimum(np.arange(points.shape[1]), 4),
    "near twins": lambda points: np.sign(points) + 1e-8 * points,
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("n_rows", "dims"), [(3, 1), (3, 2), (300, 2), (200, 5), (150, 30), (60, 1000)]
)
def test_a_ball_is_smallest_since_its_centre_is_a_mean_of_rows_on_its_surface(shape, n_rows, dims):
    for seed in range(5):
        points = SHAPES[shape](np.random.default_rng(seed).normal(size=(n_rows, dims)))
        points = points - points[-1]
        center, radius = enclosing_ball(points)
        distances = cdist([center], points)[0]
        assert distances.max() == pytest.approx(radius, rel=1e-12)
        surface = (points[distances >= radius * (1 - 1e-9)] - center) / (radius or 1)
        _, misfit = nnls(np.vstack([surface.T, np.ones(len(surface))]), np.eye(dims + 1)[-1])
        assert misfit < 1e-7


def test_a_missed_row_costs_in_full_when_its_cluster_is_no_sphere():
    window = Window(np.zeros((4, 2)), [0, 0, 0, 0])
    with_sphere = Labelled([0, 0, 0, -1])
    vars(with_sphere).update(vars(Clustering([[0.0, 0.0]], np.inf)))
    for clustering in (Labelled([0, 0, 0, -1]), with_sphere):
        assert make_measure("cmm")(window, clustering) == pytest.approx(1 - (1 - 1 / math.e) / 4)


def test_plain_cmm_takes_the_learners_word_and_not_its_spheres():
    window = Window([[0], [1], [2], [100], [101], [102]], [0, 0, 0, 1, 1, 1])
    clustering = Partition([[1], [101]], radii=0)
    assert make_measure("cmm")(window, clustering) == 1
    assert make_measure("moa-cmm")(window, clustering) < 0.7


def test_the_noise_part_is_undefined_without_noise():
    window, clustering = blobs()
    assert math.isnan(
        make_measure("cmm-noise")(Window(window.points, window.truth + 1), clustering)
    )


def test_a_column_of_ids_as_labels_is_refused():
    window = Window(np.zeros((3000, 1)), np.arange(3000))
    with pytest.raises(InputError, match="at most 2,000 classes"):
        make_measure("cmm")(window, Clustering([[0]]))


def test_one_window_serves_many_clusterings_and_is_then_released():
    def window():
        return blobs(n_classes=9)[0]

    shared = window()
    for seed in range(3):
        for measure in (make_measure("cmm"), make_measure("moa-cmm")):
            clustering = blobs(seed)[1]
            assert measure(shared, clustering) == pytest.approx(measure(window(), clustering))
    points = weakref.ref(shared.points)
    del shared
    assert points() is None


def test_neighbours_are_exact_where_a_tree_finds_only_the_near_ones():
    random = np.random.default_rng(0)
    points = random.random((1500, 2)) @ random.random((2, 20))
    queries = np.vstack([points, random.random((100, 20))])
    expected = np.sort(cdist(queries, points))[:, :3]
    np.testing.assert_allclose(three_nearest(queries, points), expected, rtol=1e-12)


@given(small_cases)
def test_no_two_classes_are_nearer_than_their_gap(case):
    window, _ = case
    assume((window.truth != -1).any())
    classes = Classes(window)
    members = [window.points[classes.of_row == label] for label in range(classes.count)]
    assert (classes.gaps() <= [[cdist(a, b).min() + 1e-12 for a in members] for b in members]).all()
