"""The alert rule and the incidents that every detector gets."""

import datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import streamkit
from benchmarks.suites.gaussian import score_then_learn
from streamkit.evaluation.trials.events import Spans, event_figures
from streamkit_plugins import Gaussian, Novelty


class Value(streamkit.Scorer):
    def score(self, X):
        return X[:, 0] - 1_000  # Scores may be negative.


class Plain(streamkit.Detector):
    def init(self, n_features):
        pass

    def update(self, X, w):
        pass

    def query(self):
        return Value()


class Step(streamkit.SeriesScorer):
    def score(self, X, t):
        return np.abs(np.diff(X, axis=0)).sum(axis=1)


class Jumps(streamkit.SeriesDetector, Plain):
    def query(self):
        return Step()


@pytest.mark.parametrize("rate", [0.0002, 0.001, 0.01, 0.1])
@pytest.mark.parametrize("draw", ["normal", "exponential", "lognormal"])
def test_the_rate_controls_a_third_partys_detector(rate, draw):
    rows = getattr(np.random.default_rng(0), draw)(size=(100_000, 1))
    alerts = score_then_learn(Plain(false_alarm_rate=rate), rows)[1]
    assert 0.4 < alerts[5_000:].mean() / rate < 2


def test_a_tiny_rate_silences_a_bursty_metric():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(30_000, 1)) + rng.exponential(30, (3_000, 1)).repeat(10, axis=0) * (
        rng.random((3_000, 1)) < 0.07
    ).repeat(10, axis=0)
    for detector in (Gaussian, Novelty):
        assert score_then_learn(detector(false_alarm_rate=1e-6), rows)[1][2_000:].sum() <= 10


def test_a_series_scores_each_row_after_the_one_before():
    model, values = Jumps(), np.random.default_rng(0).normal(size=600)
    scores = []
    for value in values:
        scores.append(model.score_one({"a": value}))
        model.learn_one({"a": value})
    np.testing.assert_allclose(scores[1:], np.abs(np.diff(values)))
    assert model.score_many([[values[-1] + 1], [values[-1] + 4]]) == pytest.approx([1, 3])
    model.pass_over([[50.0]])
    assert (model.score_one({"a": 52.0}), model.n_rows) == (2, 600)


def faulty(length, n_rows=6_000):
    rows = np.random.default_rng(0).normal([50, 3], [2, 0.1], (n_rows, 2))
    rows[3_000 : 3_000 + length, 0] += 20
    return rows


@pytest.mark.parametrize("detector", [Gaussian, Novelty])
@pytest.mark.parametrize("length", [20, 300, 1_500])
def test_an_incident_stays_open_while_the_fault_lasts(detector, length):
    model = streamkit.Incidents(detector(), min_duration=15)
    model.learn_many(faulty(length))
    (incident,) = [each for each in model.closed if each.peak > 8]
    assert abs(incident.start - 3_001) <= 30
    assert 0 <= incident.end - (3_000 + length) <= 35
    feature, value, expected = incident.blamed[0]
    assert (feature, value, expected) == (0, pytest.approx(70, abs=7), pytest.approx(50, abs=7))


def test_a_change_for_good_closes_in_the_end():
    model = streamkit.Incidents(Gaussian(), min_duration=100)
    model.learn_many(faulty(5_000, 8_000))
    assert (len(model.closed), model.open) == (1, None)


@pytest.mark.parametrize("detector", [Gaussian, Novelty, Plain])
def test_a_pipeline_finds_the_incidents_of_learn_many(detector, tmp_path):
    rows, whole = faulty(100), streamkit.Incidents(detector())
    whole.learn_many(rows)
    model = streamkit.Preprocessor(scale="none") | streamkit.Incidents(detector())
    for a, b in rows.tolist():
        model.learn_one({"a": a, "b": b})
    streamkit.save(model[-1], tmp_path / "a.sk")
    spans = [
        [(each.start, each.end) for each in m.closed]
        for m in (whole, streamkit.load(tmp_path / "a.sk"))
    ]
    assert spans[0] == spans[1] != []


@pytest.mark.parametrize(("least", "count"), [("10m", 1), (datetime.timedelta(hours=2), 0)])
def test_a_minimum_duration_in_time(least, count):
    model = streamkit.Incidents(Gaussian(), min_duration=least)
    with pytest.raises(streamkit.InputError, match="need theirs as t"):
        model.learn_one({0: 1.0})
    model.learn_many(faulty(20), t=60.0 * np.arange(6_000))
    assert sum(each.peak > 8 for each in model.closed) == count


@given(st.integers(0, 999), st.integers(1, 700))
def test_event_figures_equal_a_plain_count(seed, size):
    def groups(marks):
        rows = np.flatnonzero(marks)
        return np.split(rows, np.flatnonzero(np.diff(rows) > 30) + 1)

    marks, spans = np.random.default_rng(seed).random((2, 3_000)) < 0.02, (Spans(), Spans())
    for start in range(0, 3_000, size):
        for each, line in zip(spans, marks, strict=True):
            each.add(line[start : start + size], start)
    alarms, incidents = map(groups, marks)
    hits = np.array([[i[0] - 5 <= a[0] <= i[-1] + 5 for a in alarms] for i in incidents])
    caught, false = hits.any(axis=1).sum(), (~hits.any(axis=0)).sum()
    figures = event_figures(*spans, 1_000)
    assert figures["event-f1"] == pytest.approx(2 * caught / (len(incidents) + caught + false))
    assert figures["false-pages"] == false
