"""Experiment files, tuning, shuffling and kept runs."""

import json
import logging
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

import streamkit
from streamkit.evaluation import tuning
from streamkit.evaluation.experiment import read_experiment
from streamkit.evaluation.passes import Pass
from tests.running.sensors import cli

CONFIG = """
measures = ["purity"]
seeds = 2
window = 100

[learners]
few = { learner = "kmeans", n_clusters = "classes" }
kmeans = { n_clusters = 2 }

[streams.three]
stream = "three.csv"
shuffle = true
learners.kmeans.n_clusters = 7

[streams.rbf]
limit = 400
"""


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("paper").mkdir()
    blobs(3).to_csv("paper/three.csv", index=False)
    Path("paper/e.toml").write_text(CONFIG)


def blobs(count, n_rows=600):
    """Sorted by class, with a row number."""
    labels = np.arange(n_rows) * count // n_rows
    rows = np.random.default_rng(0).normal(20 * labels[:, None], 1, (n_rows, 2))
    return pd.DataFrame({"n": range(n_rows), "x": rows[:, 0], "y": rows[:, 1], "class": labels})


def test_each_stream_has_its_own_settings():
    frame = streamkit.evaluate(config="paper/e.toml").to_frame().query("seed == 1")
    assert frame[["stream", "learner", "n_clusters", "points"]].values.tolist() == [
        ["three", "few", 3, 600],
        ["three", "kmeans", 7, 600],
        ["rbf", "few", 5, 400],
        ["rbf", "kmeans", 2, 400],
    ]


def test_only_missing_or_changed_runs_are_done(caplog):
    caplog.set_level(logging.INFO, "streamkit")
    first = streamkit.evaluate(config="paper/e.toml")
    more = streamkit.evaluate("fcm", config="paper/e.toml")
    assert "8 of 12 runs are kept" in caplog.text
    kept = [run for run in more.runs if run.learner != "fcm"]
    assert [x.learning_seconds for x in kept] == [x.learning_seconds for x in first.runs]
    blobs(4).to_csv("paper/three.csv", index=False)
    changed = streamkit.evaluate(config="paper/e.toml")
    assert "4 of 8 runs are kept" in caplog.text
    assert changed.runs[0].learner_parameters["n_clusters"] == 4


def test_learners_share_the_reading_of_a_stream_though_their_runs_are_kept(monkeypatch):
    passes, resolve = [], Pass.resolve_parameters
    monkeypatch.setattr(Pass, "resolve_parameters", lambda each: resolve(each) or passes.append(1))
    assert len(streamkit.evaluate(config="paper/e.toml").runs) == 2 * len(passes)


@pytest.mark.parametrize("option", ["--json", "--summary=a.json", "--report=.", "--keep-runs=k"])
def test_every_saved_run_has_a_checksum(option):
    done = cli("evaluate", "--learner=kmeans", "--stream=rbf", "--limit=300", option)
    texts = [done.stdout, *(path.read_text() for path in Path().rglob("*.json"))]
    assert re.search(r'"checksum": [1-9]', "".join(texts))


def test_a_run_that_was_cut_short_is_not_kept(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("streamkit.evaluation.trials.clustering.JoinedCounts.add", interrupt)
    with pytest.raises(KeyboardInterrupt):
        streamkit.evaluate(config="paper/e.toml")
    assert list(Path("paper/e.runs").iterdir()) == []


def test_shuffling_differs_by_seed_and_leaks_no_row_number():
    stream = streamkit.make_stream("paper/three.csv", scale="none")
    (one,), (two,) = (stream.shuffled(seed).windows(1_000, None) for seed in (1, 2))
    assert one.features == ("x", "y")
    assert one.labels.tolist() != two.labels.tolist()
    assert np.rint(one.points[:, 0] / 20).tolist() == one.labels.tolist()
    assert sorted(one.points[:, 0]) == pytest.approx(sorted(blobs(3).x))


def test_tuning_sees_only_the_first_part_and_all_are_scored_on_the_rest():
    early, late = (
        blobs(2, 300).sample(frac=1, random_state=0),
        blobs(4, 700).sample(frac=1, random_state=0),
    )
    frame = pd.concat([early, late]).drop(columns="n")
    result = streamkit.evaluate(["kmeans:n_clusters=[2,4]", "fcm"], frame, "ari", window=100)
    assert result.runs[0].chosen == {"n_clusters": 2}
    assert [each.values["n_clusters"] for each in result.runs[0].attempts] == [2, 4]
    assert [run.windows["position"][0] for run in result.runs] == [400, 400]
    for text in result.to_text(200), result.to_markdown(), result.to_latex().replace("\\", ""):
        assert "tuned to n_clusters=2" in text


def test_a_cost_is_tuned_downward():
    result = streamkit.evaluate("kmeans:n_clusters=[1,8]", "rbf", limit=2_000, tune_by="ssq")
    assert result.runs[0].chosen == {"n_clusters": 8}


@given(st.integers(1, 50), st.integers(2, 10_000), st.integers(2, 40))
def test_candidates_keep_to_the_budget_and_the_range(low, span, budget):
    options = {"a": f"{low}..{low + span}", "b": "[x,y]", "c": "1"}
    found = tuning.candidates(options, budget)
    assert 2 <= len(found) <= budget
    assert all(low <= int(each["a"]) <= low + span for each in found)
    assert {each["b"] for each in found} == {"x", "y"}


def test_a_detectors_warm_up_is_in_no_figure():
    rng = np.random.default_rng(0)
    rows, labels = rng.normal(size=(900, 2)), rng.integers(2, size=900)
    model, scores = streamkit.make_learner("gaussian"), []
    for part in model.segments(900):
        scores += model.score_many(rows[part]).tolist()
        model.learn_many(rows[part])
    result = streamkit.evaluate("gaussian", list(zip(rows, labels, strict=True)), warm_up=250)
    assert result.mean["roc-auc"] == pytest.approx(
        metrics.roc_auc_score(labels[250:], scores[250:])
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("seeds = 2", "seedz = 2", "seedz"),
        ("seeds = 2", "seeds = ", "line 3"),
        ("seeds = 2", "budget = 0", "budget must be"),
        ("limit = 400", "limt = 400", "limt"),
        ("limit = 400", "limit = -1", "limit must be"),
        ("limit = 400", 'label = "a"', "is for files"),
        ("learners.kmeans.", "learners.means.", "means"),
        ("n_clusters = 2", "n_clusters = [2, 0]", "n_clusters must be"),
        ("n_clusters = 2", 'n_clusters = "9..2"', "must rise"),
        ("three.csv", "$NO_SUCH_FOLDER/a.csv", "not set"),
        ("[learners]", "[others]", "[learners]"),
    ],
)
def test_a_wrong_file_is_refused_before_any_work(old, new, message):
    Path("paper/e.toml").write_text(CONFIG.replace(old, new))
    with pytest.raises(streamkit.StreamkitError) as caught:
        streamkit.evaluate(config="paper/e.toml")
    assert message in str(caught.value)
    assert not Path("paper/e.runs").exists()


def test_one_command_writes_the_tables_the_tests_and_the_pictures():
    tuned = "--learner", "tuned=fcm:n_clusters=2..6", "--budget", 2, "--seeds", 1
    cli("evaluate", "--config", "paper/e.toml", *tuned, "--report", "out")
    names = {path.name for path in Path("out").iterdir()}
    assert names >= {"ari.tex", "ari-tests.tex", "ari-ranks.pdf", "tuning-tuned.pdf", "report.md"}
    assert len(json.loads(Path("out/result.json").read_text())["runs"]) == 6


def test_only_paths_start_from_the_files_folder():
    Path("paper/e.toml").write_text(
        'learners = ["moa.clusterers.A", "B=b.py:B"]\nstreams = ["rbf", "a.csv"]'
    )
    found = read_experiment("paper/e.toml")
    assert [*found["learner"].values()] == ["moa.clusterers.A", "paper/b.py:B"]
    assert [*found["stream"].values()] == ["rbf", "paper/a.csv"]


def test_a_report_does_not_replace_a_result_of_the_users():
    Path("paper/result.json").write_text("mine")
    done = cli("evaluate", "--config", "paper/e.toml", "--report", "paper", status=2)
    assert "from no earlier report" in done.stderr
    assert Path("paper/result.json").read_text() == "mine"


def test_tuning_does_not_reward_leaving_rows_out():
    learner = "denstream:radius=[0.004743,0.02667]"
    (run,) = streamkit.evaluate(learner, "rbf:dims=5", limit=10_000, tune_by="Silhouette").runs
    assert run.attempts[0].score > run.attempts[1].score
    assert run.chosen == {"radius": 0.02667}


def test_labels_differ_by_case_only_where_no_typist_would_vary_it():
    labels = ["hid", "hId", "Setosa", "setosa", "SETOSA"] * 100
    frame = pd.DataFrame({"x": np.random.default_rng(0).normal(size=500), "class": labels})
    result = streamkit.evaluate("kmeans:n_clusters=classes", frame)
    assert result.runs[0].learner_parameters["n_clusters"] == 3
    assert "told that there are 3 classes" in result.to_text(200)


@pytest.mark.parametrize("scale", ["none", "minmax"])
@pytest.mark.parametrize("rows", [[({"x": 1.0}, 0)] * 50, np.ones((50, 1))])
def test_pairs_and_matrices_are_not_taken_for_shuffled(rows, scale):
    with pytest.raises(streamkit.ParameterError, match="shuffle takes files and frames"):
        streamkit.evaluate("kmeans", rows, shuffle=True, scale=scale)
