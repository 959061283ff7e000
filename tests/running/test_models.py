import csv
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

import streamkit
from tests.running.sensors import LEARNERS, answers, blobs, cli, sensors

CENTERS = [[0, 1e6], [0, 1.1e6], [0.1, 1e6]]


def fitted(path, frame, learners=LEARNERS[1::2]):
    frame.to_csv(path, index=False)
    return streamkit.fit(learners, path)


def assert_centers(centers):
    found = sorted([round(each["volts"], 2), round(each["bytes"], -4)] for each in centers)
    assert found == CENTERS


def test_inspect_gives_centres_in_the_files_units_and_all_rows_count(tmp_path):
    text = blobs(25_000)[0].assign(site="a").to_csv(index=False)
    cli("fit", *LEARNERS, "--stream", "-", "--output", tmp_path / "m.sk", input=text)
    kmeans, gaussian = json.loads(cli("inspect", tmp_path / "m.sk", "--json").stdout)["learners"]
    assert_centers(cluster["center"] for cluster in kmeans["clusters"])
    assert sum(cluster["weight"] for cluster in kmeans["clusters"]) == pytest.approx(25_000)
    assert gaussian["parameters"]["horizon"] is None
    assert cli("inspect", tmp_path / "m.sk").stdout.count("a (100%)") == 3


def test_a_given_horizon_is_kept():
    assert streamkit.fit("kmeans:horizon=50", "rbf", limit=9).clusterer.horizon == 50


def test_python_and_the_command_apply_a_model_alike(tmp_path):
    frame = sensors(900)
    streamkit.save(fitted(tmp_path / "a.csv", frame), path := tmp_path / "m.sk")
    before, model = path.read_bytes(), streamkit.load(path)
    frame.loc[5, "site"] = "unseen"
    frame = frame[frame.columns[::-1]].assign(extra=1)
    arguments = ["--no-learn", "--checkpoint", path, "--stream", "-", "--id", "host"]
    found = answers(cli("run", *arguments, input=frame.to_csv(index=False)))
    assert found.host.tolist() == frame.host.tolist()
    assert found.cluster.tolist() == model.predict_many(frame).tolist()
    assert found.cluster.tolist() == model.predict_many(pl.from_pandas(frame)).to_list()
    np.testing.assert_allclose(found.score, model.score_many(frame))
    rows = frame.to_dict("records")[:40]
    assert found.cluster[:40].tolist() == list(map(model.predict_one, rows))
    np.testing.assert_allclose(found.score[:40], list(map(model.score_one, rows)))
    streamkit.save(model, tmp_path / "again.sk")
    assert path.read_bytes() == before == (tmp_path / "again.sk").read_bytes()


@pytest.mark.parametrize("named", [True, False])
def test_a_bare_learner_can_be_inspected_and_applied(tmp_path, named):
    frame, path = blobs(500)[0], tmp_path / "m.sk"
    learner, rows = streamkit.make_learner("kmeans"), frame if named else frame.to_numpy()
    learner.learn_many(rows)
    streamkit.save(learner, path)
    assert "KMeans(" in cli("inspect", path).stdout
    arguments = ["run", "--checkpoint", path, "--stream", "-", "--id", "index"]
    found = answers(cli(*arguments, "--no-learn", input=frame.to_csv()))
    assert found.cluster.tolist() == list(learner.predict_many(rows))
    assert "--no-learn" in cli(*arguments, input=frame.to_csv(), status=1).stderr


def test_nan_is_unknown_also_where_levels_are_declared(tmp_path):
    (path := tmp_path / "a.arff").write_text("@attribute k {p,q}\n@attribute v real\n@data\np,1\n")
    model = streamkit.fit("kmeans", path)
    assert model.transform_one({"k": np.nan, "v": 2}) == {"v": 2}
    with pytest.raises(streamkit.InputError, match="must be a dict"):
        model.predict_one([2])


def test_nested_rows_are_read_as_in_their_file(tmp_path):
    frame = blobs(300)[0]
    rows = [{"site": "a", "m": {"v": v, "in": {"b": b}}} for v, b in frame.to_numpy().tolist()]
    (path := tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    model = streamkit.fit("gaussian", path)
    expected = model.score_many(pd.json_normalize(rows))
    np.testing.assert_allclose(list(map(model.score_one, rows)), expected)
    np.testing.assert_allclose(model.score_many(pd.DataFrame(rows)), expected)
    with pytest.raises(streamkit.InputError, match=r"none of the columns m\.v, m\.in\.b"):
        model.score_one({"site": "a", "v": 9e9})


@pytest.mark.parametrize(("delimiter", "mark"), [(",", "."), (";", ",")])
def test_rows_of_text_are_read_as_in_their_file(tmp_path, delimiter, mark):
    frame, path = blobs(300)[0].assign(site="a"), tmp_path / "a.csv"
    frame.loc[7, "volts"] = frame.loc[8, ["volts", "bytes"]] = np.nan
    text = frame.to_csv(index=False, sep=delimiter, decimal=mark, na_rep="NA")
    path.write_text("\ufeff" + text.replace(delimiter, f"{delimiter} "), encoding="utf-8")
    model = streamkit.fit(LEARNERS[1::2], path)
    rows = list(csv.DictReader(path.read_text("utf-8").splitlines(), delimiter=delimiter))
    np.testing.assert_allclose(scores := list(map(model.score_one, rows)), model.score_many(frame))
    assert np.flatnonzero(np.isnan(scores)).tolist() == [8]
    assert model.predict_one(rows[8]) == model.predict_many(frame)[8] == -1
    with pytest.raises(streamkit.InputError, match="'volts': 'high' is not a number"):
        model.score_one({"volts": "high"})


def test_parts_that_were_scaled_apart_merge(tmp_path):
    frame, groups = blobs(3_000)
    frame["site"] = np.array(["a", "b", "c"])[groups]
    model = fitted(tmp_path / "a.csv", frame[groups == 0])
    model.merge(fitted(tmp_path / "b.csv", frame[groups > 0][frame.columns[::-1]]))
    assert model.n_rows == 3_000
    assert_centers(model.centers.values())
    shares = [[center[f"site={site}"] for site in "abc"] for center in model.centers.values()]
    np.testing.assert_allclose(sorted(shares, reverse=True), np.eye(3), atol=1e-9)
    assert adjusted_rand_score(groups, model.predict_many(frame)) == 1


def test_merging_keeps_the_cap_on_levels(tmp_path):
    first, second = (
        fitted(
            tmp_path / "a.csv", pd.DataFrame({"v": 1.5, "k": [f"{p}{i}" for i in range(80)] * 4})
        )
        for p in "pq"
    )
    first.merge(second)
    assert len(first.clusterer.features) == 101


def test_a_column_of_two_kinds_does_not_merge(tmp_path):
    frame = blobs(50)[0]
    model = fitted(tmp_path / "a.csv", frame.assign(k=1.5))
    with pytest.raises(streamkit.ParameterError, match="'k' is numeric in one model and nominal"):
        model.merge(fitted(tmp_path / "b.csv", frame.assign(k="x")))
    assert model.n_rows == 50
