import collections
import concurrent.futures
import decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import streamkit
from tests.contracts.learners import Recorder, blobs


def test_batches_double_and_then_have_the_batch_size():
    learner = Recorder()
    learner.learn_many(np.zeros((47, 2)))
    assert [len(X) for X, _ in learner.batches] == [1, 1, 2, 4, 2, 10, 10, 10]


def test_flush_does_not_shift_later_batches():
    learner = Recorder()
    learner.learn_many(np.zeros((23, 1)))
    learner.flush()
    learner.learn_many(np.zeros((17, 1)))
    assert [len(X) for X, _ in learner.batches][-3:] == [3, 7, 10]


@given(st.lists(st.integers(0, 60), max_size=6), st.integers(0, 100))
def test_chunks_and_dicts_give_the_same_batches_with_gaps_late_features_and_weights(cuts, seed):
    rng = np.random.default_rng(seed)
    rows, weights = rng.normal(size=(60, 3)), rng.integers(3, size=60)
    rows[rng.random(rows.shape) < 0.2] = np.nan
    rows[:25, 1] = np.nan
    by_row, by_chunk = Recorder(), Recorder()
    for row, weight in zip(rows, weights, strict=True):
        by_row.learn_one({name: x for name, x in zip("cab", row, strict=True) if x == x}, w=weight)
    for part in np.split(np.arange(60), sorted(cuts)):
        by_chunk.learn_many(pd.DataFrame(rows[part], columns=list("cab")), w=weights[part])
    assert by_row.features == by_chunk.features == ("a", "b", "c")
    np.testing.assert_array_equal(by_row.rows, by_chunk.rows)
    np.testing.assert_array_equal(by_row.weights, by_chunk.weights)


def test_a_sketch_may_keep_the_rows_that_it_is_given():
    learner, rows = Recorder(), np.ones((50, 2))
    learner.learn_many(rows)
    rows[:] = 7
    assert (learner.rows == 1).all()


def test_an_unknown_value_comes_from_the_rows_own_blob():
    learner = Recorder()
    learner.learn_many(blobs(2_000, centers=((100, 100), (120, 140)))[0])
    filled = learner.to_matrix([[120, None], [np.nan, 100]])
    np.testing.assert_allclose(filled, [[120, 140], [100, 100]], atol=1.5)


def test_an_unknown_value_comes_from_a_blob_that_ended_long_ago():
    rows, labels = blobs(5_000, centers=((100, 100), (120, 140)))
    learner = Recorder()
    learner.learn_many(rows[np.argsort(labels)])
    assert learner.row_of({0: 100})[1] == pytest.approx(100, abs=1.5)


def test_gaps_are_filled_from_the_rows_learned_since_the_last_question():
    learner = Recorder()
    for level in (5, 70):
        learner.learn_many([[level + step / 100, level] for step in range(100)])
        learner.flush()
        assert learner.row_of({0: level})[1] == level
    learner.rescale({1: (2, 0)})
    assert learner.row_of({0: 70})[1] == 140


def test_one_odd_row_is_not_copied_into_a_gap():
    learner = Recorder()
    learner.learn_many([[0, 1e9], *([step, 5] for step in range(1, 10))])
    assert learner.row_of({0: 0})[1] == 5


def test_a_row_with_no_known_value_is_noise_and_is_not_learned():
    learner = Recorder()
    learner.learn_many([[1.0, 2.0], [np.nan, np.nan]])
    learner.learn_one({})
    learner.flush()
    assert learner.n_rows == 1
    assert learner.predict_one({0: None}) == -1
    assert learner.predict_many([[np.nan, np.nan], [1, 2]]).tolist() == [-1, 0]


def test_a_defaultdict_does_not_invent_zeros():
    learner = Recorder()
    learner.learn_one({"a": 5, "b": 5})
    row = collections.defaultdict(float, a=5, c=5)
    assert learner.row_of(row).tolist() == [5, 5]
    assert "b" not in row


@pytest.mark.parametrize("value", [np.inf, -1e101, 10**400, "1.5", b"1", [1], 1j])
def test_a_bad_value_is_named_and_nothing_is_learned(value):
    learner = Recorder()
    learner.learn_one({"a": 1, "b": 1})
    with pytest.raises(streamkit.InputError, match="'b'"):
        learner.learn_one({"a": 1, "b": value, "c": 1})
    cells = np.array([[1, 1], [1, None]], dtype=object)
    cells[1, 1] = value
    with pytest.raises(streamkit.InputError, match="'b'"):
        learner.learn_many(cells)
    learner.flush()
    assert (learner.n_rows, learner.features) == (1, ("a", "b"))


def test_huge_values_that_cancel_are_still_refused():
    learner = Recorder()
    learner.learn_one({"a": 1, "b": 1})
    with pytest.raises(streamkit.InputError):
        learner.learn_one({"a": 1e200, "b": -1e200})


@pytest.mark.parametrize("w", [-1, np.nan, np.inf, "2", [1, 2, 3]])
def test_bad_weights_are_refused(w):
    with pytest.raises(streamkit.InputError, match="w must"):
        Recorder().learn_many(np.ones((2, 2)), w=w)


def test_other_kinds_of_number_are_taken():
    learner = Recorder()
    learner.learn_one({"a": True, "b": decimal.Decimal("2.5"), "c": np.float32(3)})
    assert learner.rows.tolist() == [[1, 2.5, 3]]


@pytest.mark.parametrize(
    "frame", [pl.DataFrame, pa.table, lambda data: pd.DataFrame(data).convert_dtypes()]
)
def test_nulls_of_every_library_are_unknown_and_the_answer_is_in_kind(frame):
    learner = Recorder()
    learner.learn_many(frame({"n": [4, None], "flag": [True, True]}))
    assert learner.rows.tolist() == [[1, 4], [1, 4]]
    X = frame({"flag": [None, True], "n": [4, 4]})
    answer = learner.predict_many(X)
    assert type(answer).__module__.split(".")[0] == type(X).__module__.split(".")[0]
    assert np.asarray(answer).tolist() == [0, 0]


def test_a_frame_with_one_name_twice_is_refused():
    with pytest.raises(streamkit.InputError, match="'a' 2 times"):
        Recorder().learn_many(pd.DataFrame([[1.0, 2.0]], columns=["a", "a"]))


def test_a_pandas_answer_keeps_the_index():
    frame = pd.DataFrame({"a": [1.0, 2.0]}, index=["x", "y"])
    assert Recorder().predict_many(frame).to_dict() == {"x": -1, "y": -1}


def test_an_array_is_read_in_the_order_of_the_frame_that_was_learned():
    learner, frame = Recorder(), pd.DataFrame({"z": [1.0], "a": [2.0]})
    learner.learn_many(frame)
    np.testing.assert_array_equal(learner.to_matrix(frame.to_numpy()), learner.to_matrix(frame))


def test_arrays_and_names_that_cannot_be_matched_are_refused():
    learner = Recorder()
    learner.learn_many(np.ones((3, 2)))
    with pytest.raises(streamkit.InputError, match="named 0 to 1"):
        learner.predict_one({"x": 1, "y": 1})
    with pytest.raises(streamkit.InputError, match="3 columns"):
        learner.learn_many(np.ones((3, 3)))


def test_too_many_features_are_refused():
    with pytest.raises(streamkit.InputError, match="limit of 20,000"):
        Recorder().learn_many(np.ones((1, 20_001)))


def test_rescale_moves_the_sketch_and_the_waiting_rows():
    learner = Recorder()
    learner.learn_many(pd.DataFrame({"a": [1.0] * 3, "b": [1.0] * 3}))
    learner.rescale({"b": (10, 5)})
    learner.flush()
    assert learner.rows.tolist() == [[1, 15]] * 3


def test_features_can_be_added_with_a_past_and_dropped():
    learner = Recorder()
    learner.learn_many(pd.DataFrame({"a": [1.0] * 3, "b": [2.0] * 3}))
    learner.add_features({"c": 0})
    learner.drop_features(["a"])
    learner.learn_one({"b": 2, "c": 1})
    assert learner.features == ("b", "c")
    assert learner.rows.tolist() == [[2, 0], [2, 0], [2, 0], [2, 1]]


def test_merge_matches_features_by_name_counts_every_row_and_leaves_the_other_alone():
    ours, theirs = Recorder(), Recorder()
    ours.learn_many(pd.DataFrame({"a": [1.0] * 3, "b": [2.0] * 3}))
    theirs.learn_many(pd.DataFrame({"c": [3.0] * 3, "b": [4.0] * 3}))
    ours.merge(theirs)
    assert ours.rows.tolist() == [[1, 2, 3]] * 3 + [[1, 4, 3]] * 3
    assert (ours.n_rows, theirs.n_rows, theirs.features) == (6, 2, ("b", "c"))


def test_a_learner_is_a_sketch_that_can_be_driven_directly():
    learner = Recorder()
    assert len(learner.query()) == 0
    learner.init(2)
    learner.update(np.array([[1.0, 2.0]]), np.ones(1))
    assert learner.centers == {0: {0: 1, 1: 2}}
    learner.update(np.array([[3.0, 2.0]]), np.ones(1))
    assert learner.centers == {0: {0: 2, 1: 2}}


def test_a_subclass_that_calls_super_counts_rows_once():
    class Doubling(Recorder):
        def update(self, X, w):
            super().update(2 * X, w)

    learner = Doubling()
    learner.learn_many(np.ones((20, 1)))
    assert (learner.n_rows, learner.rows.sum()) == (20, 40)


def test_threads_do_not_share_a_row():
    learner = Recorder()
    learner.learn_one({"a": 1})
    ours = learner.row_of({"a": 2})
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        theirs = pool.submit(learner.row_of, {"a": 3}).result()
    assert (ours[0], theirs[0]) == (2, 3)
