"""The same rows give the same answers, whatever holds them and whichever command reads them."""

import io
import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import preprocessing
from sklearn.metrics import adjusted_rand_score, homogeneity_score

import streamkit
from streamkit_plugins import ATPC
from tests.running.sensors import answers, blobs, cli, sensors

FRAME = sensors(3_000).drop(columns="note")
SCALES = ["auto", "minmax", "standard", "none"]


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("learner", ["atpc:horizon=none", "kmeans:horizon=none"])
def test_run_fit_and_evaluate_train_the_same_model(learner, scale):
    FRAME.to_csv("a.csv", index=False)
    options = ["--learner", learner, "--scale", scale, "--checkpoint", "m.sk", "--stream", "-"]
    told = cli("run", *options, input=FRAME.to_csv(index=False)).stderr
    assert f"Scaling: {scale}" in told
    expected = streamkit.load("m.sk").clusterer
    models = [streamkit.fit(learner, "a.csv", scale=scale).clusterer]
    for stream in ("a.csv", FRAME, pl.from_pandas(FRAME)):
        result = streamkit.evaluate(learner, stream, "ssq", scale=scale, window=700)
        assert result.model.predict_many(FRAME).equals(streamkit.load("m.sk").predict_many(FRAME))
        models.append(result.model.clusterer)
    for model in models:
        assert model.features == expected.features
        np.testing.assert_array_equal(model.query().ids, expected.query().ids)
        # fit moves the centres that are single rows.
        tolerance = 0.02 if model is models[0] else 1e-9
        np.testing.assert_allclose(
            model.query().centers, expected.query().centers, tolerance / 1e4, tolerance
        )


@pytest.mark.parametrize("n_rows", [300, 3_000])
def test_evaluate_counts_the_alerts_of_run(n_rows):
    FRAME[:n_rows].to_csv("a.csv", index=False)
    detector = "gaussian:false_alarm_rate=0.05"
    found = answers(cli("run", "--learner", detector, "--stream", "a.csv"))
    assert (
        streamkit.evaluate(detector, "a.csv", warm_up=0).mean["alerts"] == found.anomaly.mean() > 0
    )


@pytest.mark.parametrize(
    ("scale", "scaler"),
    [("minmax", preprocessing.MinMaxScaler), ("standard", preprocessing.StandardScaler)],
)
def test_scaling_is_scikit_learns(scale, scaler):
    frame = blobs(25_000)[0].assign(flat=7.0)[["bytes", "flat", "volts"]]
    frame.loc[5, "volts"] = np.nan
    frame.to_csv("a.csv", index=False)
    written = cli("generate", "--stream", "a.csv", "--scale", scale).stdout
    np.testing.assert_allclose(
        pd.read_csv(io.StringIO(written)), scaler().fit_transform(frame), atol=1e-9
    )


def test_a_generator_can_be_scaled_too():
    options = ["--learner", "kmeans", "--stream", "rbf", "--limit", 3_000, "--scale", "standard"]
    (run,) = json.loads(cli("evaluate", *options, "--json").stdout)["runs"]
    assert run["stream_parameters"]["scale"] == "standard"
    assert run["mean"]["ari"] > 0.5


@pytest.mark.parametrize("scale", SCALES)
def test_the_transformer_takes_dicts_and_frames_as_run_takes_a_file(scale):
    FRAME.to_csv("a.csv", index=False)
    cli("run", "--learner", "kmeans", "--stream", "a.csv", "--scale", scale, "--checkpoint", "m.sk")
    expected = streamkit.load("m.sk").transform_many(FRAME)
    by_row, by_frame = streamkit.Preprocessor(scale=scale), streamkit.Preprocessor(scale=scale)
    for x in (rows := FRAME.to_dict("records")):
        by_row.learn_one(x)
    for start in range(0, len(FRAME), 700):
        by_frame.learn_many(FRAME[start : start + 700])
    by_row = pickle.loads(pickle.dumps(by_row))
    for found in (pd.DataFrame(map(by_row.transform_one, rows)), by_frame.transform_many(FRAME)):
        assert tuple(found.columns) == expected.features
        np.testing.assert_allclose(found, expected.points, atol=1e-9)
    assert "Left out as row identifiers: n" in by_row.describe()


def test_the_transformer_in_a_pipeline():
    frame, groups = blobs(3_000)
    frame = frame.assign(site=list("abc") * 1_000, when="2024-05-01", volts=frame.volts + 230)
    model = streamkit.Preprocessor() | ATPC()
    for x in frame.to_dict("records"):
        model.learn_one(x)

    assert adjusted_rand_score(groups, model.predict_many(frame)) > 0.99
    with pytest.raises(streamkit.InputError, match="'volts'"):
        model.learn_one(x | {"volts": "high"})


@pytest.mark.parametrize("start", [1_500, 4_000, 7_900])
@pytest.mark.parametrize("unit", [1e-3, 1e5])
def test_clusters_last_when_a_constant_column_begins_to_vary(start, unit):
    frame, groups = blobs(24_000)
    frame["valve"] = 5 + unit * np.random.default_rng(3).normal(size=24_000) * (
        frame.index >= start
    )
    text = frame.to_csv(index=False)
    found = answers(
        cli("run", "--learner", "atpc", "--learner", "gaussian", "--stream", "-", input=text)
    )
    # No two are confused. One may be split while ATPC's sample still holds the constant rows.
    assert homogeneity_score(groups[1_000:], found.cluster[1_000:]) > 0.99
    assert adjusted_rand_score(groups[1_000:], found.cluster[1_000:]) > 0.85
    assert found.features[start] == "valve"


@pytest.mark.parametrize("n_levels", [3, 150, 400])
def test_a_level_that_was_never_seen_raises_an_alert(n_levels):
    hosts = [f"h{n}" for n in np.random.default_rng(0).integers(n_levels, size=6_000)]
    frame = blobs(6_000)[0].assign(host=hosts)
    frame[:5_000].to_csv("a.csv", index=False)
    frame.loc[[5_500, 5_510], "host"] = ["new", "newer"]
    cli("fit", "--learner", "gaussian", "--stream", "a.csv", "--output", "m.sk")
    for options in (["--learner", "gaussian"], ["--no-learn", "--checkpoint", "m.sk"]):
        found = answers(cli("run", *options, "--stream", "-", input=frame.to_csv(index=False)))
        assert found.features[[5_500, 5_510]].tolist() == ["host"] * 2
        assert found.anomaly[3_000:].mean() < 0.01


def test_where_new_levels_are_common_they_raise_no_flood():
    hosts = [f"h{n}" for n in np.random.default_rng(0).zipf(1.5, size=6_000)]
    text = blobs(6_000)[0].assign(host=hosts).to_csv(index=False)
    found = answers(cli("run", "--learner", "gaussian", "--stream", "-", input=text))
    assert found.anomaly[1_000:].mean() < 0.015


def test_a_trained_learner_gets_a_frame_in_its_own_units():
    frame, model = blobs(3_000)[0], ATPC()
    model.learn_many(frame)
    after = streamkit.evaluate(model, frame).model
    assert after.n_rows > model.n_rows
    assert adjusted_rand_score(model.predict_many(frame), after.predict_many(frame)) > 0.99


def test_a_stream_that_is_iterated_keeps_one_scale():
    values = np.random.default_rng(0).normal(size=(30_000, 2)) * [1, 1_000]
    values[10_000:] *= 5
    values[-1] = values[0]
    pd.DataFrame(values, columns=["a", "b"]).to_csv("a.csv", index=False)
    first, *_, last = streamkit.make_stream("a.csv")
    assert first == last
