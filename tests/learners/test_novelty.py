import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from river import preprocessing
from scipy.spatial.distance import cdist

import streamkit
from streamkit_plugins import Novelty


def alerts_of(model, values, times=None):
    rows, found = np.reshape(values, (len(values), -1)).astype(float), []
    for part in model.segments(len(rows)):
        t = None if times is None else times[part]
        found.append(model.score_many(rows[part], t) > model.threshold)
        model.learn_many(rows[part], t=t)
    return np.concatenate(found)


def traffic(n_weeks, seed=0):
    times = pd.date_range("2024-01-01", periods=168 * n_weeks, freq="h")
    by_day = np.sin((times.hour.to_numpy() - 6) / 16 * np.pi).clip(0)
    level = 100 + np.where(times.day_of_week < 5, 900, 0) * by_day
    return times, level * np.random.default_rng(seed).normal(1, 0.05, len(times))


def test_the_score_is_the_distance_to_the_nearest_remembered_shingle():
    rows, model = np.random.default_rng(0).normal(size=(3_020, 3)) * [1, 50, 0.1], Novelty()
    model.learn_many(rows[:3_000])
    mean, spread = model.moments.mean, np.sqrt(model.moments.variance)
    for stop in range(3_001, 3_021):
        shingle = rows[stop - 4 : stop]
        widened = np.sqrt(spread**2 + ((shingle - mean) ** 2).max(axis=0) / 3_001)
        memory = (model.shingles / widened).reshape(256, -1)
        expected = cdist([(shingle / widened).ravel()], memory, "cityblock").min()
        x = dict(enumerate(shingle[-1]))
        assert model.score_one(x) == pytest.approx(expected, rel=1e-5)
        assert sum(model.explain_one(x).values()) == pytest.approx(expected, rel=1e-5)
        model.learn_one(x)


@given(seed=st.integers(0, 99), gaps=st.sampled_from([0, 0.1, 0.6]))
def test_rows_get_the_same_scores_singly_and_in_segments(seed, gaps):
    rng, (times, level) = np.random.default_rng(seed), traffic(3, seed)
    rows = np.column_stack([level, rng.normal(size=len(level))])
    rows[10:][rng.random(rows[10:].shape) < gaps] = np.nan
    one, many, singly, together = Novelty(), Novelty(), [], []
    for row, time in zip(rows.tolist(), times, strict=True):
        singly.append(one.score_one(dict(enumerate(row)), time))
        one.learn_one(dict(enumerate(row)), t=time)
    for part in many.segments(len(rows)):
        together.extend(many.score_many(rows[part], times[part]))
        many.learn_many(rows[part], t=times[part])
    np.testing.assert_allclose(singly, together, rtol=1e-6)


def test_a_burst_that_was_seen_is_normal_and_a_new_level_alerts_while_it_lasts():
    rng = np.random.default_rng(0)
    values = rng.normal(size=9_000) + 30 * (np.arange(9_000) % 97 == 0)
    values[8_000:8_250] += 10
    alerts = alerts_of(Novelty(), values)
    assert alerts[:8_000:97][20:].mean() < 0.2
    assert alerts[8_003:8_250].mean() > 0.95


@pytest.mark.parametrize("seed", range(3))
def test_a_monday_at_night_level_is_an_alert_only_by_the_clock(seed):
    times, values = traffic(7, seed)
    monday = (times >= "2024-02-12") & (times < "2024-02-13")
    values[monday] = values[np.roll(monday, -24)]
    model = Novelty()
    assert alerts_of(model, values, times)[monday][9:19].all()
    assert model.periods == {0: "weekly"}
    assert not alerts_of(Novelty(), values)[monday].any()


@pytest.mark.parametrize(("freq", "is_weekly"), [("5min", False), ("h", False), ("h", True)])
def test_a_scheduled_job_becomes_normal_and_its_absence_an_alert(freq, is_weekly):
    times, rng = pd.date_range("2024-01-01", "2024-02-07", freq=freq), np.random.default_rng(0)
    job = (times.hour == 2) & (times.minute < 30) & ((times.day_of_week == 0) | (not is_weekly))
    missed = job & (times.day == 5) & (times.month == 2)
    alerts = alerts_of(Novelty(), rng.normal(20, 2, len(times)) + 50 * (job & ~missed), times)
    assert alerts[job & ~missed & (times >= "2024-01-15")].mean() < 0.05
    assert alerts[missed].all()


def test_noise_proves_no_rhythm():
    times, model = traffic(8)[0], Novelty()
    frame = pd.DataFrame({"noise": np.random.default_rng(0).normal(size=len(times))}, index=times)
    model.learn_many(frame.assign(load=traffic(8)[1]))
    assert model.periods == {"load": "weekly"}


def test_a_pipeline_passes_the_time_on():
    model = preprocessing.MinMaxScaler() | Novelty()
    for time, value in zip(*traffic(5), strict=True):
        model.learn_one({"load": value}, t=time)
    assert model[-1].periods == {"load": "weekly"}


def test_a_wrong_time_is_refused_and_nothing_is_learned():
    model = Novelty()
    with pytest.raises(streamkit.InputError, match="t must be a datetime"):
        model.learn_one({"a": 1.0}, t="soon")
    with pytest.raises(streamkit.InputError, match="one time for each of the 3 rows"):
        model.learn_many(np.ones((3, 1)), t=[1, 2])
    model.flush()
    assert model.n_rows == 0


@pytest.mark.parametrize("seed", range(3))
def test_a_long_fault_on_a_daily_rhythm_is_one_incident(seed):
    times = pd.date_range("2026-03-02", periods=288 * 16, freq="5min")
    rows = np.random.default_rng(seed).normal(size=(len(times), 3))
    rows[:, 0] += 20 * np.sin(np.arange(len(times)) * 2 * np.pi / 288)
    rows[3_600:3_900, 0] += 30
    model = streamkit.Incidents(Novelty())
    model.learn_many(rows, t=times)
    spans = [times.searchsorted([each.start, each.end]).tolist() for each in model.closed]
    (found,) = [span for span in spans if 3_500 < span[0] < 3_900]
    assert found == pytest.approx([3_600, 3_900], abs=10)
