import pickle

import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from river import anomaly, compat, compose, evaluate, metrics, preprocessing
from sklearn.metrics import adjusted_rand_score, roc_auc_score

import streamkit
from streamkit_plugins import Gaussian
from tests.scenarios.learners import (
    CLUSTERERS,
    LEARNERS,
    ROW_DETECTORS,
    answers,
    blobs_around_origin,
    dicts,
    make,
)

ROWS, LABELS = blobs_around_origin(2_100)
COLUMNS = dict(zip("abc", ROWS.T, strict=True)) | {"site": np.array(list("xyz"))[LABELS].tolist()}
RECORDS = pd.DataFrame(COLUMNS).to_dict("records")
FAR = {"a": -30.0, "b": 40.0, "c": 40.0, "site": "x"}


def numbers():
    return compose.Select("a", "b", "c")


FRONTS = {
    "select": numbers,
    "scaler": lambda: numbers() | preprocessing.StandardScaler(),
    "union": lambda: numbers() + (compose.Select("site") | preprocessing.OneHotEncoder()),
}


def assert_learned(model, name, found=None):
    if name not in CLUSTERERS:
        assert model.score_one(FAR) > 2 * max(map(model.score_one, RECORDS[:100]))
    else:
        singly = [model.predict_one(x) for x in RECORDS[:300]]
        assert adjusted_rand_score(LABELS[:300], singly) > 0.9
        assert found is None or found[:300] == singly


@pytest.mark.parametrize("front", FRONTS)
@pytest.mark.parametrize("name", LEARNERS)
def test_behind_transformers_row_by_row(name, front):
    model = FRONTS[front]() | make(name, n_clusters=3)
    for x in RECORDS:
        model.learn_one(x)
    assert_learned(model, name)
    assert len(model[-1].features) == (6 if front == "union" else 3)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("front", FRONTS)
@pytest.mark.parametrize("name", LEARNERS)
def test_behind_transformers_with_frames(name, front, frame):
    model, whole = FRONTS[front]() | make(name, n_clusters=3), nw.from_native(frame(COLUMNS))
    for start in range(0, len(whole), 700):
        model.learn_many(whole[start : start + 700].to_native())
    if name not in CLUSTERERS:
        found = model[-1].score_many(model.transform_many(whole.to_native()))
    else:
        found = model.predict_many(whole.to_native())
    found = nw.from_native(found, series_only=True)
    assert found.implementation == whole.implementation
    assert_learned(model, name, found.to_list())


@pytest.mark.parametrize("name", LEARNERS)
def test_a_pipeline_passes_weights_on(name):
    model = numbers() | make(name)
    model.learn_one(RECORDS[0], w=0)
    model.learn_many(pd.DataFrame(COLUMNS)[:5], w=[1, 1, 0, 1, 1])
    model[-1].flush()
    assert model[-1].n_rows == 4


@pytest.mark.parametrize("name", LEARNERS)
def test_clone_repr_and_pickle(name):
    model = preprocessing.StandardScaler() | make(name, batch_size=50)
    for x in dicts(ROWS[:333]):
        model.learn_one(x)
    clone, resumed = model.clone(), pickle.loads(pickle.dumps(model))
    assert (clone[-1].n_rows, clone[-1].settings) == (0, model[-1].settings)
    assert "batch_size=50" in repr(clone)
    assert type(model[-1]).__name__ in model._repr_html_()
    for x in dicts(ROWS[333:700]):
        model.learn_one(x)
        resumed.learn_one(x)
    assert np.array_equal(answers(model[-1], ROWS / 5), answers(resumed[-1], ROWS / 5))


def with_anomalies():
    rows, truth = ROWS.copy(), np.arange(len(ROWS)) % 100 == 99
    truth[:500] = False
    rows[truth] *= -5
    return list(zip(dicts(rows), truth.tolist(), strict=True))


@pytest.mark.parametrize("wrapper", [anomaly.QuantileFilter, anomaly.ThresholdFilter])
@pytest.mark.parametrize("name", ROW_DETECTORS)
def test_inside_filters_from_the_first_row(name, wrapper):
    guard = wrapper(make(name), 0.98 if wrapper is anomaly.QuantileFilter else 6.0)
    model, alerts = preprocessing.StandardScaler() | guard, {True: [], False: []}
    for x, is_anomaly in with_anomalies():
        alerts[is_anomaly].append(guard.classify(model.score_one(x)))
        model.learn_one(x)
    assert all(alerts[True])
    assert not any(alerts[False][:20])
    assert np.mean(alerts[False]) < 0.05


@pytest.mark.parametrize("name", ROW_DETECTORS)
def test_detectors_in_progressive_val_score(name):
    rows, detector, scores = with_anomalies(), make(name), []
    for x, _ in rows:
        scores.append(detector.score_one(x))
        detector.learn_one(x)
    score = evaluate.progressive_val_score(rows, make(name), metrics.ROCAUC())
    assert score.get() == pytest.approx(roc_auc_score([y for _, y in rows], scores))
    assert score.get() > 0.99


@pytest.mark.parametrize("name", CLUSTERERS)
def test_clusterers_in_progressive_val_score(name):
    rows = [(x, y, {"t": t}) for t, (x, y) in enumerate(zip(dicts(ROWS), LABELS, strict=True))]

    def score(metric):
        return evaluate.progressive_val_score(rows, make(name, n_clusters=3), metric).get()

    assert score(metrics.AdjustedRand()) > 0.7
    assert score(metrics.VBeta()) > 0.7
    assert 0 < score(metrics.Silhouette()) < 0.5
    assert score(streamkit.RollingMeasure("silhouette", window_size=300)) > 0.7


@pytest.mark.parametrize("name", CLUSTERERS)
def test_as_a_scikit_learn_estimator(name):
    estimator = compat.convert_river_to_sklearn(make(name, n_clusters=3)).fit(ROWS)
    assert len(estimator.labels_) == len(ROWS)
    assert adjusted_rand_score(LABELS, estimator.predict(ROWS)) > 0.9


@pytest.mark.parametrize("scale", ["auto", "minmax", "standard"])
def test_a_learner_follows_the_scale_of_the_preprocessor_before_it(scale):
    rng = np.random.default_rng(0)
    rows = rng.normal([50, 3_000], [1, 200], (3_000, 2)) * np.geomspace(0.01, 1, 3_000)[:, None]
    model = streamkit.Preprocessor(scale=scale) | Gaussian(horizon=None, robust=False)
    for a, b in rows:
        model.learn_one({"a": a, "b": b})
    model[-1].flush()
    mean = model[0].transform_one(dict(zip("ab", rows.mean(axis=0), strict=True)))
    assert model[-1].answer.mean.tolist() == pytest.approx([*mean.values()], abs=1e-9)
