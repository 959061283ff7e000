"""Faults that users of other stream clusterers have met."""

import itertools
import math

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import streamkit
from streamkit.blocks.micro import MicroClusters, absorb
from tests.scenarios.learners import (
    CLUSTERERS,
    by_position,
    having,
    make,
    needs_count,
    taught,
    three_blobs,
)

SHIFTS = (0, -23_000, 1e9)
CORNERS = np.array(list(itertools.product([0.0, 2.0], repeat=2)))
FIXED_COUNT = by_position(filter(needs_count, CLUSTERERS))
FREE_COUNT = [name for name in CLUSTERERS if not needs_count(name)]


@pytest.mark.parametrize("shift", SHIFTS)
def test_the_rms_radius_of_a_square_is_exact_at_any_shift(shift):
    micro = MicroClusters.empty(1, 2)
    for row in range(4):
        absorb(micro, 0, CORNERS + shift, row, 1.0, 0.0)
    assert math.sqrt(micro.variances[0]) == pytest.approx(math.sqrt(2))


@pytest.mark.parametrize("name", FIXED_COUNT)
def test_the_radius_of_a_cluster_is_the_same_at_any_shift(name):
    radii = [
        taught(name, CORNERS + shift, n_clusters=1, horizon=None).query().radii[0]
        for shift in SHIFTS
    ]
    assert radii == pytest.approx([radii[0]] * 3)
    assert math.sqrt(2) - 1e-6 <= radii[0] <= 3 * math.sqrt(2) + 1e-6


@pytest.mark.parametrize("name", by_position(CLUSTERERS))
def test_blobs_get_the_same_labels_at_any_shift(name):
    rows, truth = three_blobs()
    first, *others = (
        taught(name, rows + shift, n_clusters=3).predict_many(rows + shift) for shift in SHIFTS
    )
    assert adjusted_rand_score(truth, first) > 0.9
    assert min(adjusted_rand_score(first, labels) for labels in others) > 0.99


@pytest.mark.parametrize("order", ["random", "end to end", "ends first"])
@pytest.mark.parametrize("name", FREE_COUNT)
def test_a_long_thin_band_is_one_cluster_in_any_order(name, order):
    rows = np.random.default_rng(0).uniform([-15, -0.5], [15, 0.5], (6_000, 2))
    keys = {
        "random": np.arange(len(rows)),
        "end to end": rows[:, 0],
        "ends first": -abs(rows[:, 0]),
    }
    labels = taught(name, rows[np.argsort(keys[order])], horizon=None).predict_many(rows)
    assert set(labels) - {-1} == {np.median(labels)}
    assert np.mean(labels == -1) < 0.1


@pytest.mark.parametrize("name", FREE_COUNT)
def test_three_lone_points_are_noise(name):
    rows = np.array([[0.0, 0.0], [100.0, 0.0], [0.0, 100.0]])
    learner = taught(name, rows, min_weight=5)
    assert len(learner.query()) == 0
    assert learner.predict_many(rows).tolist() == [-1] * 3


@pytest.mark.parametrize("name", FIXED_COUNT)
def test_weights_move_the_centre(name):
    learner = make(name, n_clusters=1, horizon=None)
    learner.learn_one({"x": 0.0}, w=99)
    learner.learn_one({"x": 10.0}, w=1)
    (center,) = learner.centers.values()
    assert center["x"] == pytest.approx(0.1)


@pytest.mark.parametrize("name", by_position(CLUSTERERS))
def test_a_weight_of_three_counts_as_three_copies(name):
    rows, _ = three_blobs(2_000)
    counts = np.where(rows[:, 1] > rows[:, 0], 3, 1)
    weighted = make(name, n_clusters=3, horizon=None)
    weighted.learn_many(rows, w=counts)
    weighted.flush()
    copied = taught(name, rows.repeat(counts, axis=0), n_clusters=3, horizon=None)
    ours, theirs = (
        np.column_stack([answer.centers, answer.weights])[np.argsort(answer.weights)]
        for answer in (weighted.query(), copied.query())
    )
    # Learners that decide on samples, or leave out noise, agree only nearly.
    np.testing.assert_allclose(ours, theirs, rtol=0.05, atol=0.05)


@pytest.mark.parametrize("name", by_position(CLUSTERERS))
def test_a_row_with_one_feature_puts_no_zero_in_the_other(name):
    rows, _ = three_blobs()
    learner = taught(name, streamkit.Chunk(rows + 100, features=("a", "b")), n_clusters=3)
    assert learner.predict_one({"a": 110.0}) == learner.predict_one({"a": 110.0, "b": 100.0}) != -1
    for _ in range(100):
        learner.learn_one({"a": 110.0})
    learner.flush()
    assert len(learner.centers) >= 3
    for center in learner.centers.values():
        assert center.keys() == {"a", "b"}
        assert min(center.values()) > 98


@pytest.mark.parametrize("name", having("fuzzifier"))
def test_memberships_are_finite_for_every_fuzzifier_that_is_allowed(name):
    for fuzzifier in (0.8, 1):
        with pytest.raises(streamkit.ParameterError, match="fuzzifier must be a number > 1"):
            make(name, fuzzifier=fuzzifier)
    rows, _ = three_blobs()
    answer = taught(name, rows, n_clusters=3, fuzzifier=1.001).query()
    memberships = answer.memberships(np.vstack([answer.centers, rows]))
    np.testing.assert_allclose(memberships.sum(axis=1), 1)
    np.testing.assert_allclose(memberships[:3], np.eye(3), atol=1e-12)
