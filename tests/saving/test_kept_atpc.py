"""ATPC's files of format 1. Release 0.1.0 wrote them and `expected.json`; never make them again."""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest

import streamkit
from tests.running.sensors import answers, cli
from tests.saving.make_kept_file import FOLDER

with zipfile.ZipFile(ARCHIVE := FOLDER / "format-1-atpc.zip") as file:
    EXPECTED = json.loads(file.read("expected.json"))
BARE = [name for name in EXPECTED if name != "checkpoint"]


@pytest.fixture
def folder(tmp_path):
    with zipfile.ZipFile(ARCHIVE) as file:
        file.extractall(tmp_path)
    return tmp_path


def events_of(learner):
    return json.loads(json.dumps(learner.events))


def assert_as_it_was(learner, expected):
    clusters = learner.query()
    assert learner.n_rows == expected["learner_rows"]
    assert events_of(learner) == expected["events"]
    assert clusters.ids.tolist() == expected["ids"]
    for name in ("centers", "radii", "weights"):
        np.testing.assert_allclose(getattr(clusters, name).ravel(), np.ravel(expected[name]))


@pytest.mark.parametrize("name", BARE)
def test_a_learner_opens_as_it_was(folder, name):
    learner, expected = streamkit.load(folder / f"{name}.sk"), EXPECTED[name]
    streamkit.save(learner, folder / "again.sk")
    for opened in (learner, streamkit.load(folder / "again.sk")):
        assert_as_it_was(opened, expected)
        assert opened.predict_many(np.array(expected["probes"])).tolist() == expected["answers"]
        opened.flush()
        assert opened.n_rows == expected["n_rows"] + expected["waiting"]


@pytest.mark.parametrize("name", BARE)
def test_a_learner_learns_on_under_its_ids(folder, name):
    learner, expected = streamkit.load(folder / f"{name}.sk"), EXPECTED[name]
    blobs, rng = np.array(expected["blobs"]), np.random.default_rng(2)
    before = learner.predict_many(blobs).tolist()
    learner.learn_many(rng.normal(blobs[rng.integers(3, size=3_000)], 0.5))
    learner.flush()
    after = learner.predict_many(blobs).tolist()
    assert learner.n_rows == expected["n_rows"] + expected["waiting"] + 3_000
    assert events_of(learner)[: len(expected["events"])] == expected["events"]
    assert len(set(after) - {streamkit.NOISE}) == (learner.n_clusters or 3)
    if expected["ids"]:
        assert after == before


def test_the_id_of_a_dead_cluster_does_not_return(folder):
    learner, expected = streamkit.load(folder / "defaults.sk"), EXPECTED["defaults"]
    blobs, rng = np.array([*expected["blobs"], [0, 10]]), np.random.default_rng(2)
    learner.learn_many(rng.normal(blobs[rng.integers(4, size=3_000)], 0.5))
    used = [cluster for *_, after in expected["events"] for cluster in after]
    assert learner.predict_many(blobs)[-1] > max(used)


def test_a_checkpoint_opens_as_it_was(folder):
    model, expected = streamkit.load(folder / "checkpoint.sk"), EXPECTED["checkpoint"]
    probes = pd.DataFrame(expected["probes"])
    assert_as_it_was(model.clusterer, expected)
    assert model.n_rows == expected["n_rows"]
    assert model.predict_many(probes).tolist() == expected["answers"]
    np.testing.assert_allclose(model.score_many(probes), expected["scores"], rtol=1e-6)
    for cluster, center in expected["named_centers"].items():
        assert model.centers[int(cluster)] == pytest.approx(center)


def test_the_command_that_wrote_a_checkpoint_goes_on_from_it(folder):
    """It has learned 1,617 of the file's 3,617 rows."""
    path, expected = folder / "checkpoint.sk", EXPECTED["checkpoint"]
    learners = ["--learner", "atpc", "--learner", "gaussian"]
    found = answers(cli("run", *learners, "--stream", folder / "sensors.csv", "--checkpoint", path))
    model = streamkit.load(path)
    assert (len(found), model.n_rows) == (2_000, 3_617)
    assert sorted(model.centers) == sorted(expected["ids"])
    same = model.predict_many(pd.DataFrame(expected["probes"])) == expected["answers"]
    assert same.mean() > 0.95
