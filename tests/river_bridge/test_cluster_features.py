import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from river import evaluate, linear_model, metrics, optim
from sklearn.metrics import pairwise_distances

import streamkit
from streamkit import ClusterFeatures
from tests.scenarios.learners import CLUSTERERS, blobs_around_origin, dicts, make

ROWS, LABELS = blobs_around_origin(2_000)
COLUMNS = dict(zip("abc", ROWS.T, strict=True))
FRAMES = [pd.DataFrame, pl.DataFrame, pa.table]


def classifier():
    return linear_model.LogisticRegression(optim.SGD(0.5))


@pytest.mark.parametrize("name", CLUSTERERS)
def test_a_classifier_learns_from_the_clusters_alone(name):
    model = ClusterFeatures(make(name, n_clusters=3)) | classifier()
    rows = zip(dicts(ROWS), (LABELS == 1).tolist(), strict=True)
    assert evaluate.progressive_val_score(rows, model, metrics.Accuracy()).get() > 0.9


@pytest.mark.parametrize("frame", FRAMES)
def test_it_feeds_a_classifier_in_batches(frame):
    model = ClusterFeatures(make("atpc")) | classifier()
    whole = nw.from_native(frame(COLUMNS | {"y": LABELS == 1}))
    for start in range(0, len(whole), 200):
        batch = whole[start : start + 200]
        model.learn_many(batch.drop("y").to_native(), batch["y"].to_native())
    assert np.mean(np.asarray(model.predict_many(frame(COLUMNS))) == (LABELS == 1)) > 0.95


@pytest.mark.parametrize("frame", FRAMES)
@pytest.mark.parametrize("name", CLUSTERERS)
def test_frames_and_rows_get_the_clusterers_own_answers(name, frame):
    step = ClusterFeatures(make(name), distances=True)
    step.learn_many(frame(COLUMNS))
    many = nw.from_native(step.transform_many(frame(COLUMNS)))
    answer, labels = step.clusterer.query(), step.clusterer.predict_many(ROWS)
    for id_, distances in zip(answer.ids, pairwise_distances(answer.centers, ROWS), strict=True):
        assert np.array_equal(many[f"cluster_{id_}"].to_numpy(), labels == id_)
        np.testing.assert_allclose(many[f"distance_{id_}"].to_numpy(), distances, atol=1e-6)
    assert np.array_equal(many["cluster_none"].to_numpy(), labels == -1)
    for x, features in zip(dicts(ROWS[:20]), many.iter_rows(named=True), strict=False):
        assert step.transform_one(x) == pytest.approx(features)


def test_rows_are_in_no_cluster_while_there_is_none():
    step = ClusterFeatures(make("kmeans"), distances=True)
    assert step.transform_one({"a": 1.0}) == {"cluster_none": 1.0}
    many = step.transform_many(pl.DataFrame({"a": [1.0, 2.0]}))
    assert many.to_dicts() == [{"cluster_none": 1.0}] * 2


def test_a_row_with_no_known_value_has_no_cluster_and_no_distance():
    step = ClusterFeatures(make("kmeans", n_clusters=1), distances=True)
    step.learn_many(np.array([[1.0]]))
    assert step.transform_one({0: None}) == {"cluster_none": 1.0, "cluster_0": 0.0}
    many = step.transform_many(np.array([[np.nan], [3.0]]))
    np.testing.assert_array_equal(many, [[1, 0, np.nan], [0, 1, 2]])


def test_only_a_clusterer_is_taken():
    with pytest.raises(streamkit.ParameterError, match=r"must be a streamkit\.Clusterer"):
        ClusterFeatures(make("gaussian"))
