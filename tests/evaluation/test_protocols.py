import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

import streamkit
from streamkit.evaluation.trials import clustering
from streamkit.evaluation.trials.cost import Stopwatch
from tests.evaluation.toys import Latest, Rows, blobs


def predictions(points, window, learns_first=False):
    """Row by row, through river's interface."""
    model, found = Latest(), []
    for start in range(0, len(points), window):
        rows = [dict(enumerate(row)) for row in points[start : start + window].tolist()]
        before = [model.predict_one(x) for x in rows]
        for x in rows:
            model.learn_one(x)
        found.append([model.predict_one(x) for x in rows] if learns_first else before)
    return found


@given(st.integers(20, 170), st.integers(200, 500))
def test_each_window_is_scored_by_the_model_that_came_before_it(window, n_rows):
    points, labels = blobs(n_rows)
    (run,) = streamkit.evaluate(Latest(), Rows(points, labels), "ari", window=window).runs
    found = predictions(points, window)[1:]
    truth = np.split(labels, range(window, n_rows, window))[1:]
    scores = list(map(metrics.adjusted_rand_score, truth, found, strict=True))
    joined = np.concatenate(found)
    assert list(run.windows["ari"]) == pytest.approx(scores)
    assert run.windows["position"][-1] == run.points == n_rows
    assert run.mean["ari"] == pytest.approx(np.average(scores, weights=list(map(len, found))))
    assert run.mean["unassigned"] == pytest.approx(np.mean(joined == -1))
    assert run.mean["ari-joined"] == pytest.approx(
        metrics.adjusted_rand_score(labels[window:], joined)
    )


def test_moa_learns_first_and_leaves_out_a_last_part_window():
    points, labels = blobs(450)
    (run,) = streamkit.evaluate(Latest(), Rows(points, labels), protocol="moa", window=100).runs
    found = predictions(points, 100, learns_first=True)[:4]
    expected = map(metrics.adjusted_rand_score, np.split(labels[:400], 4), found, strict=True)
    assert list(run.windows["ari"]) == pytest.approx(list(expected))
    assert list(run.mean)[:3] == ["moa-cmm", "moa-purity", "moa-silhouette"]
    assert run.points == 450


@pytest.mark.parametrize(
    ("protocol", "oldest"), [("prequential", 0.01**0.99), ("moa", 2 ** (-0.99 * math.log(100)))]
)
def test_weights_fall_with_age(protocol, oldest):
    measures = {"old": lambda w, _: w.weights[0], "new": lambda w, _: w.weights[-1]}
    mean = streamkit.evaluate(
        Latest(), Rows(*blobs(300)), measures, protocol=protocol, window=100
    ).mean
    assert (mean["old"], mean["new"]) == pytest.approx((oldest, 1.0))


def test_an_undefined_value_is_left_out_and_counted():
    values = iter([1.0, math.nan, 3.0])
    result = streamkit.evaluate(
        Latest(), Rows(*blobs(400)), {"odd": lambda *_: next(values)}, window=100
    )
    assert result.mean["odd"] == 2.0
    assert "odd is undefined in 1 of 3 windows" in repr(result)


def test_without_labels_internal_measures_work_and_others_say_so():
    stream = Rows(blobs(300)[0])
    mean = streamkit.evaluate(Latest(), stream, window=100).mean
    assert list(mean) == ["silhouette", "davies-bouldin", "ssq", "clusters", "unassigned"]
    with pytest.raises(streamkit.InputError, match="purity needs labels"):
        streamkit.evaluate(Latest(), stream, "purity", window=100)


def test_the_order_of_columns_does_not_matter():
    points, labels = blobs(400)
    straight = streamkit.evaluate(Latest(), Rows(points, labels, ("a", "b")), window=100)
    crossed = streamkit.evaluate(Latest(), Rows(points[:, ::-1], labels, ("b", "a")), window=100)
    assert straight.mean == crossed.mean


def test_gaps_are_filled_and_rows_with_no_value_are_not_scored():
    points, labels = blobs(300)
    points[110:120] = points[130:140, 0] = np.nan
    (run,) = streamkit.evaluate(Latest(), Rows(points, labels), window=100).runs
    assert list(run.windows["rows"]) == [90, 100]


def test_a_stream_within_one_window_is_cut_into_five():
    (run,) = streamkit.evaluate(Latest(), Rows(*blobs(150))).runs
    assert (run.window, run.n_windows) == (30, 4)
    asked = streamkit.evaluate(Latest(), Rows(*blobs(150)), window=1_000)
    assert math.isnan(asked.mean["ari"])
    assert "no window was scored" in repr(asked)


@pytest.mark.parametrize(("limit", "scored"), [(500, 400), (1_001, 801), (1_500, 500)])
def test_a_low_limit_leaves_rows_to_score(limit, scored):
    (run,) = streamkit.evaluate(Latest(), "rbf", "ari", limit=limit).runs
    assert sum(run.windows["rows"]) == scored


def test_joined_ari_survives_huge_counts_and_gives_up_on_endless_labels(monkeypatch):
    counts = clustering.JoinedCounts()
    counts._cells.update({0j: 3 * 10**11, 1j: 10**11, 1 + 0j: 10**11, 1 + 1j: 3 * 10**11})
    assert counts.ari() == pytest.approx(0.25)
    monkeypatch.setattr(clustering, "MAX_JOINED_CELLS", 10)
    counts.add(np.arange(20), np.zeros(20, int))
    assert math.isnan(counts.ari())


def test_the_rate_leaves_out_the_first_call_and_any_that_compiles(monkeypatch):
    import numba

    clock = iter([0, 50, 50, 90, 90, 92])
    monkeypatch.setattr("time.thread_time", lambda: next(clock))
    stopwatch = Stopwatch()
    stopwatch.time(int, 1_000)
    stopwatch.time(numba.njit(lambda: 1), 1_000)
    assert math.isnan(stopwatch.rows_per_second)
    stopwatch.time(int, 10)
    assert stopwatch.rows_per_second == 5


def test_model_size_counts_each_array_once():
    small, large = Latest(), Latest()
    large.ballast = large.again = np.zeros(100_000)
    sizes = [streamkit.evaluate(x, Rows(*blobs(50))).runs[0].model_bytes for x in (small, large)]
    assert sizes[1] - sizes[0] == pytest.approx(800_000, abs=200)


def test_moa_scores_a_window_only_once_all_of_it_is_learned():
    points, labels = blobs(90)
    newest = {"newest": lambda _, clustering: clustering.centers[-1, 0]}
    result = streamkit.evaluate(Latest(), Rows(points, labels), newest, protocol="moa", window=30)
    assert list(result.runs[0].windows["newest"]) == points[29::30, 0].tolist()
