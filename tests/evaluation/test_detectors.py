import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from river import anomaly, compose
from sklearn import metrics

import streamkit
from streamkit.evaluation.trials.ranking import EXACT_SCORES, ScoreCounts
from tests.evaluation.toys import FromLatest, Rows, blobs, pairs


def noisy(n_rows=500):
    points, labels = blobs(n_rows)
    return points, labels - 1


def row_by_row(model, points):
    scores = []
    for x, _ in pairs(points):
        scores.append(model.score_one(x))
        model.learn_one(x)
    return np.array(scores)


def reference(anomalous, scores):
    return {
        "roc-auc": metrics.roc_auc_score(anomalous, scores),
        "average-precision": metrics.average_precision_score(anomalous, scores),
    }


@pytest.mark.parametrize(
    "build",
    [
        FromLatest,
        lambda: compose.Select("a", "b") | FromLatest(),
        lambda: anomaly.ThresholdFilter(FromLatest(), 7.0, protect_anomaly_detector=False),
    ],
)
def test_each_row_is_scored_before_it_is_learned(build):
    points, labels = noisy()
    scores, anomalous = row_by_row(FromLatest(), points), labels == -1
    expected = reference(anomalous, scores) | {
        "precision": metrics.precision_score(anomalous, scores > 7),
        "recall": metrics.recall_score(anomalous, scores > 7),
        "f1": metrics.f1_score(anomalous, scores > 7),
        "alerts": np.mean(scores > 7),
        "anomalies": anomalous.mean(),
    }
    result = streamkit.evaluate(build(), Rows(points, labels, ("a", "b")), window=70, warm_up=0)
    assert {name: result.mean[name] for name in expected} == pytest.approx(expected)
    assert result.runs[0].windows["roc-auc"][1] == pytest.approx(
        metrics.roc_auc_score(anomalous[70:140], scores[70:140])
    )


def test_a_river_detector_with_no_threshold_is_ranked_but_raises_no_alerts():
    points, labels = noisy(200)
    settings = {"n_trees": 3, "height": 3, "window_size": 20}
    scores = row_by_row(anomaly.HalfSpaceTrees(**settings, seed=1), points / 10)
    text = "river.anomaly.HalfSpaceTrees:n_trees=3,height=3,window_size=20"
    mean = streamkit.evaluate(text, pairs(points / 10, (labels == -1) * 1), warm_up=0).mean
    assert mean["roc-auc"] == pytest.approx(metrics.roc_auc_score(labels == -1, scores))
    assert math.isnan(mean["f1"])


def test_without_labels_only_alerts_are_reported():
    assert list(streamkit.evaluate(FromLatest(), Rows(noisy()[0])).mean) == ["alerts"]


def test_labels_that_change_their_meaning_are_refused():
    labels = np.r_[np.arange(100) % 2, np.full(100, -1)]
    with pytest.raises(streamkit.InputError, match="began as 0 or 1"):
        streamkit.evaluate(FromLatest(), pairs(blobs(200)[0], labels), window=50)


@given(st.lists(st.tuples(st.integers(-5, 5), st.booleans())))
def test_ranking_equals_scikit_learn_with_ties(rows):
    scores, anomalous = map(np.array, zip(*rows, (0, True), (1, False), strict=True))
    ranking = ScoreCounts()
    ranking.add(scores * 1.0, anomalous)
    assert ranking.figures() == pytest.approx(reference(anomalous, scores))


@pytest.mark.parametrize(
    "shape",
    [lambda s: 1e9 + s * 1e-2, lambda s: np.exp(40 * s), lambda s: np.maximum(s, 0.3)],
    ids=["narrow", "wide", "tied"],
)
def test_ranking_stays_small_and_close_at_any_scale(shape):
    rng = np.random.default_rng(0)
    anomalous = rng.random(400_000) < 0.002
    scores = shape(rng.normal(size=len(anomalous)) + 2.5 * anomalous)
    ranking = ScoreCounts()
    for part in zip(np.split(scores, 400), np.split(anomalous, 400), strict=True):
        ranking.add(*part)
    assert len(ranking._scores) <= EXACT_SCORES
    assert ranking.figures() == pytest.approx(reference(anomalous, scores), abs=2e-4)
