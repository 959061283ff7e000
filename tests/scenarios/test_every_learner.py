"""Faults that users have met in clusterers and detectors alike."""

import math
import pickle
import subprocess
import sys

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score, roc_auc_score

import streamkit
from streamkit.state.parameters import parameters_of
from tests.scenarios.learners import (
    CLASSES,
    CLUSTERERS,
    LEARNERS,
    answers,
    blobs_around_origin,
    make,
    taught,
)

every_learner = pytest.mark.parametrize("name", LEARNERS)


def affordable(name, n_rows):
    """jlsmkc solves an optimisation for each row, and would take a minute for a million."""
    return n_rows // 20 if name == "jlsmkc" else n_rows


def quality(learner, factor=1.0):
    rows, labels = blobs_around_origin(600, seed=1)
    if isinstance(learner, streamkit.Clusterer):
        return adjusted_rand_score(labels, learner.predict_many(rows * factor))
    rows[:20] *= -3
    return roc_auc_score(np.arange(600) < 20, learner.score_many(rows * factor))


@every_learner
def test_a_weight_of_zero_changes_nothing_and_a_negative_one_is_refused(name):
    rows, _ = blobs_around_origin(1_500)
    padded = make(name)
    padded.learn_many(np.stack([rows, rows + 50], axis=1).reshape(-1, 3), w=[1, 0] * len(rows))
    padded.learn_one({0: 7, 1: 7, 2: 7}, w=0)
    with pytest.raises(ValueError, match="w must be"):
        padded.learn_one({0: 7, 1: 7, 2: 7}, w=-1)
    padded.flush()
    assert np.array_equal(answers(padded, rows), answers(taught(name, rows), rows))


@every_learner
def test_a_jump_of_the_clock_overflows_nothing(name):
    rows, _ = blobs_around_origin(5_000)
    learner = taught(name, -rows[:2_000], n_clusters=3, horizon=500)
    learner.learn_one({0: -10, 1: 0, 2: 0}, t=1e9)
    learner.flush()
    learner.n_rows += 10**9
    learner.learn_many(rows)
    assert quality(learner) > 0.9


@every_learner
def test_there_is_an_answer_after_any_number_of_rows(name):
    rows, _ = blobs_around_origin(100_001)
    learner, n_learned = make(name, n_clusters=3), 0
    assert answers(learner, rows[:2]).tolist() == ([-1, -1] if name in CLUSTERERS else [0, 0])
    for stop in (0, 1, 2, 1_000, affordable(name, 100_000) + 1):
        learner.learn_many(rows[n_learned:stop])
        n_learned, found = stop, answers(learner, rows[:100])
        assert np.isfinite(found).all()
        if name in CLUSTERERS:
            assert set(found) <= {-1, *learner.centers}
            assert np.isfinite(learner.query().centers).all()
    assert quality(learner) > 0.9


@every_learner
def test_one_nan_is_counted_and_does_no_harm(name):
    rows, _ = blobs_around_origin(1_201)
    clean = taught(name, rows, n_clusters=3)
    rows[600, 1] = np.nan
    learner = taught(name, rows, n_clusters=3)
    assert learner.n_incomplete == 1
    assert quality(learner) == pytest.approx(quality(clean), abs=0.02)


@every_learner
def test_the_smallest_values_run_and_those_below_are_refused_at_once(name):
    rows, _ = blobs_around_origin(1_000)
    smallest = {}
    for key, parameter in parameters_of(CLASSES[name]).items():
        if {int, float} & set(parameter.kinds):
            bound = max(parameter.range.low, parameter.range.above)
            assert math.isfinite(bound), f"{key} has no range"
            with pytest.raises(streamkit.ParameterError, match=f"{key} must be .* >=? {bound:,}"):
                CLASSES[name](**{key: bound - 1})
            smallest[key] = bound if bound in parameter.range else bound + 1e-6
    learner = CLASSES[name](**smallest)
    learner.learn_many(rows)
    assert np.isfinite(answers(learner, rows)).all()
    with pytest.raises(streamkit.ParameterError, match="did you mean 'batch_size'"):
        streamkit.make_learner(f"{name}:batchsize=10")


@every_learner
@pytest.mark.parametrize("factor", [0.001, 1, 1_000])
def test_defaults_clearly_beat_chance_at_any_scale(name, factor):
    rows, _ = blobs_around_origin()
    assert quality(taught(name, rows * factor), factor) > (0.5 if name in CLUSTERERS else 0.95)


def test_large_models_go_on_in_a_new_process_as_if_unbroken(tmp_path):
    rows = np.random.default_rng(0).uniform(size=(7_000, 4))
    np.save(tmp_path / "rest.npy", rows[5_017:])
    unbroken = {name: make(name, max_micro_clusters=2_000, horizon=None) for name in LEARNERS}
    for name, learner in unbroken.items():
        learner.learn_many(rows[:5_017])
        streamkit.save(learner, tmp_path / f"{name}.sk")
        learner.learn_many(rows[5_017:])
    micro = [unbroken[name].query().micro for name in CLUSTERERS]
    assert max(len(each) for each in micro if each) > 1_000
    code = """
import pathlib, numpy, streamkit
rows = numpy.load("rest.npy")
for path in pathlib.Path().glob("*.sk"):
    learner = streamkit.load(path)
    learner.learn_many(rows)
    is_clusterer = isinstance(learner, streamkit.Clusterer)
    numpy.save(path.stem, (learner.predict_many if is_clusterer else learner.score_many)(rows))
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    for name, learner in unbroken.items():
        assert np.array_equal(np.load(tmp_path / f"{name}.npy"), answers(learner, rows[5_017:]))


@every_learner
def test_the_size_levels_off_over_a_million_drifting_rows(name):
    n_rows = affordable(name, 1_000_000)
    learner, sizes = make(name), []
    for chunk in streamkit.make_stream("rbf:dims=3,noise=0.05").chunks(n_rows // 100, n_rows):
        answers(learner, chunk)
        learner.learn_many(chunk)
        sizes.append(len(pickle.dumps(learner)))
    events = len(pickle.dumps(getattr(learner, "events", None)))
    assert max(sizes[50:]) <= 1.2 * max(sizes[:20]) + events
    assert max(sizes) < 2_000_000
