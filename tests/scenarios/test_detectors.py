"""Faults that users of other anomaly detectors have met."""

import numpy as np
import pytest
from river import anomaly
from sklearn.covariance import EmpiricalCovariance
from sklearn.metrics import roc_auc_score

from tests.scenarios.learners import DETECTORS, ROW_DETECTORS, dicts, make, taught

every_detector = pytest.mark.parametrize("name", DETECTORS)
row_detectors = pytest.mark.parametrize("name", ROW_DETECTORS)


def blob(n_rows):
    return np.random.default_rng(0).normal(5, 1, (n_rows, 3))


@pytest.mark.parametrize("anomalies", [slice(1_000, None, 50), slice(2_000, 2_060)])
@row_detectors
def test_scattered_anomalies_and_a_burst_rank_as_by_a_batch_reference(name, anomalies):
    rows, truth = blob(4_000), np.zeros(4_000, dtype=bool)
    rows[anomalies] += 2.5
    truth[anomalies] = True
    detector, scores = make(name), np.empty(len(rows))
    for segment in detector.segments(len(rows)):
        scores[segment] = detector.score_many(rows[segment])
        detector.learn_many(rows[segment])
    reference = EmpiricalCovariance().fit(rows[~truth]).mahalanobis(rows)
    assert roc_auc_score(truth, scores) > roc_auc_score(truth, reference) - 0.01
    assert np.corrcoef(scores[500:], np.sqrt(reference[500:]))[0, 1] > 0.98


@every_detector
def test_a_quantile_filter_is_quiet_during_the_warm_up(name):
    model, scores, alerts = anomaly.QuantileFilter(make(name), q=0.99), [], []
    for x in dicts(blob(2_000)):
        scores.append(model.score_one(x))
        alerts.append(model.classify(scores[-1]))
        model.learn_one(x)
    warm_up = np.flatnonzero(scores)[0]
    assert warm_up >= 20
    assert not any(alerts[:warm_up])
    assert np.mean(alerts[500:]) < 0.03


@every_detector
def test_after_identical_rows_the_repeat_is_normal_and_a_distant_row_is_not(name):
    detector = taught(name, np.full((500, 2), 3.0))
    repeat, distant = detector.score_many(np.array([[3.0, 3.0], [30.0, 3.0]]))
    assert repeat <= detector.threshold < distant < np.inf


@row_detectors
def test_scores_rise_with_the_distance_from_the_centre(name):
    steps = np.array([0, 1, 2, 5, 100, 1e6])
    scores = taught(name, blob(1_000)).score_many(5 + np.outer(steps, [1, -1, 1]))
    assert scores[0] >= 0
    assert (np.diff(scores) > 0).all()


@row_detectors
def test_a_weight_of_three_counts_as_three_copies(name):
    rows = blob(2_000)
    counts = np.where(rows[:, 0] > 5, 3, 1)
    weighted = make(name, horizon=None, robust=False)
    weighted.learn_many(rows, w=counts)
    weighted.flush()
    copied = taught(name, rows.repeat(counts, axis=0), horizon=None, robust=False)
    np.testing.assert_allclose(weighted.score_many(rows), copied.score_many(rows), rtol=1e-3)
