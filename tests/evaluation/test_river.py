import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from river import cluster, compose, linear_model, preprocessing
from river.datasets import synth
from sklearn import metrics

import streamkit
from tests.evaluation.toys import Latest, Rows, blobs, pairs

POINTS, LABELS = blobs(400)


def figures(learner, stream):
    return streamkit.evaluate(learner, stream, window=100).mean


@pytest.mark.parametrize(
    "build",
    [
        lambda: cluster.DBSTREAM(clustering_threshold=2.0),
        lambda: preprocessing.StandardScaler() | cluster.DBSTREAM(clustering_threshold=0.5),
        lambda: preprocessing.StandardScaler() | Latest(radius=1.0),
    ],
)
def test_a_river_model_gets_the_scores_of_a_plain_loop(build):
    model, found = build(), []
    for start in range(0, 400, 100):
        rows = [x for x, _ in pairs(POINTS[start : start + 100])]
        found += [model.predict_one(x) for x in rows if start]
        for x in rows:
            model.learn_one(x)
    mean = figures(build(), Rows(POINTS, LABELS, ("a", "b")))
    assert mean["ari-joined"] == pytest.approx(metrics.adjusted_rand_score(LABELS[100:], found))
    assert 0 <= mean["cmm"] <= 1


@pytest.mark.parametrize(
    "stream",
    [
        pairs(POINTS, LABELS),
        iter(pairs(POINTS, LABELS)),
        [(x, "abc"[y], {"w": 1}) for x, y in pairs(POINTS, LABELS)],
        zip(POINTS, LABELS, strict=True),
        list(zip(POINTS.tolist(), LABELS, strict=True)),
    ],
)
def test_any_iterable_of_pairs_is_a_stream(stream):
    assert figures(Latest(), stream) == pytest.approx(figures(Latest(), Rows(POINTS, LABELS)))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_frame_is_a_stream_and_a_column_its_labels(frame):
    table = frame({"a": POINTS[:, 0], "steps": POINTS[:, 1], "kind": ["abc"[y] for y in LABELS]})
    result = streamkit.evaluate(Latest(), table, window=100, label="kind")
    assert result.mean == pytest.approx(figures(Latest(), Rows(POINTS, LABELS)))
    with pytest.raises(streamkit.ParameterError, match="did you mean 'kind'"):
        streamkit.evaluate(Latest(), table, label="kinds")


def test_a_matrix_is_a_stream():
    assert figures(Latest(), POINTS) == figures(Latest(), Rows(POINTS))


def test_an_endless_river_dataset_has_a_limit_by_object_and_by_name():
    by_object = streamkit.evaluate(Latest(), synth.SEA(seed=1), "ari", limit=2_000)
    by_name = streamkit.evaluate(Latest(), "river.datasets.synth.SEA", "ari", limit=2_000)
    assert by_object.mean == by_name.mean
    assert streamkit.evaluate(Latest(), synth.SEA(), "ari").runs[0].points == 50_000


def test_text_reaches_a_pipeline_but_is_refused_by_a_bare_learner():
    stream = [({**x, "kind": "abc"[y]}, y) for x, y in pairs(POINTS, LABELS)]
    encoded = compose.Select("kind") | preprocessing.OneHotEncoder() | cluster.DBSTREAM(0.5)
    result = streamkit.evaluate([encoded, Latest()], stream, window=100)
    assert result.runs[0].mean["ari"] == 1.0
    assert "feature 'kind' must be a number" in result.runs[1].error


def test_a_river_model_sees_an_unknown_value_as_absent():
    points = POINTS.copy()
    points[::7, 0] = points[5] = points[105] = np.nan
    assert figures(cluster.DBSTREAM(2.0), Rows(points, LABELS))["purity"] > 0.8


def test_the_steps_of_a_pipeline_get_each_seed():
    pipeline = preprocessing.StandardScaler() | cluster.KMeans()
    runs = streamkit.evaluate(pipeline, Rows(POINTS, LABELS), "ari", seeds=2, window=200).runs
    assert [run.learner_parameters["KMeans"]["seed"] for run in runs] == [1, 2]
    assert runs[0].learner == "StandardScaler | KMeans"


@pytest.mark.parametrize(
    ("learner", "stream", "message"),
    [
        (linear_model.LinearRegression(), "rbf", "neither a clusterer nor an anomaly detector"),
        (Latest, "rbf", r"Latest\(\), and not as a class"),
        (Latest(), 5, "a stream is text, a table or"),
        (Latest(), iter(POINTS), r"must yield \(x, y\)"),
        (Latest(), [({"a": 1.0, "site": "x"}, None)], "'site' must be a number"),
        (Latest(), iter([]), "has no rows"),
        (Latest(), [({"a": 1}, 0), ({"a": 2}, None)], "None in some rows only"),
    ],
)
def test_what_cannot_work_is_refused_with_its_cause(learner, stream, message):
    with pytest.raises(streamkit.StreamkitError, match=message):
        streamkit.evaluate(learner, stream)
