import functools
import itertools
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import streamkit
from streamkit.fitting import parts as fitting
from streamkit.preprocessing import report
from streamkit.preprocessing.sample import Sample
from streamkit.workers import pool as workers_module
from streamkit.workers.pool import TASKS_PER_WORKER, Workers
from streamkit_plugins import KMeans
from tests.running.sensors import answers, blobs, cli, sensors
from tests.scaling.awkward import sleep_and_say
from tests.scaling.fitting import AWKWARD, fit, mortal, saved


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(*frames):
    for index, frame in enumerate(frames):
        frame.to_csv(f"p{index}.csv", index=False)
    return "p*.csv"


def test_processes_and_python_give_the_same_file(parts):
    expected = saved(parts)
    assert saved(parts, "--jobs", 2) == expected
    model = streamkit.fit(["atpc", KMeans(6), "gaussian"], parts)
    streamkit.save(model, "python.sk")
    assert Path("python.sk").read_bytes() == expected


def test_a_killed_process_changes_no_result(parts):
    expected = saved(parts, learners=[mortal()])
    Path("lives/one").touch()
    assert "A worker died" in fit(parts, "--jobs", 2, learners=[mortal()]).stderr
    assert Path("model.sk").read_bytes() == expected


def test_a_part_that_kills_every_process_is_an_error(parts, monkeypatch):
    monkeypatch.setattr(workers_module, "_RESTARTS", 0)
    for life in range(9):
        Path(f"lives/{life}").touch()
    assert "keep crashing" in fit(parts, "--jobs", 2, learners=[mortal()], status=1).stderr


def test_results_come_in_order_and_few_tasks_are_under_way():
    handed_out = itertools.count()
    tasks = (
        functools.partial(sleep_and_say, 0.3 * (word == 3), next(handed_out)) for word in range(40)
    )
    with Workers(2, None) as workers:
        results = workers.results(tasks)
        assert list(itertools.islice(results, 10)) == list(range(10))
        assert next(handed_out) <= 10 + 2 * TASKS_PER_WORKER


def test_every_row_of_uneven_parts_counts():
    frame, cuts = blobs(16_000)[0], [0, 0, 1, 700, 2_000, 14_000, 14_000, 15_990, 16_000]
    stream = write(*(frame[start:stop] for start, stop in itertools.pairwise(cuts)))
    model = streamkit.fit(["kmeans", "gaussian:robust=false"], stream)
    assert model.n_rows == model.clusterer.n_rows == model.encoder.schema.n_read == 16_000
    assert model.clusterer.answer.weights.sum() == pytest.approx(16_000)
    frame.to_csv("whole.csv", index=False)
    whole = streamkit.fit("gaussian:robust=false", "whole.csv")
    np.testing.assert_allclose(model.score_many(frame), whole.score_many(frame), rtol=1e-9)


@given(st.lists(st.integers(0, 1_000), min_size=1, max_size=30))
def test_groups_hold_each_file_once_and_enough_rows(sizes):
    groups = list(fitting._grouped(range(len(sizes)), sizes))
    assert [index for group in groups for index in group] == list(range(len(sizes)))
    assert min(sum(sizes[index] for index in group) for group in groups) >= min(1_000, sum(sizes))


def test_columns_are_judged_as_in_one_file_and_told_once():
    frame = sensors(6_000).assign(code=["a", "b", "7"] * 1_000 + ["7", "8"] * 1_500)
    told = fit(write(frame[:3_000], frame[3_000:][frame.columns[::-1]]), learners=["kmeans"]).stderr
    in_parts = streamkit.load("model.sk")
    frame.to_csv("whole.csv", index=False)
    fit("whole.csv", learners=["kmeans"])
    assert told.splitlines()[:-1] == report.describe(streamkit.load("model.sk").encoder, {})
    assert in_parts.clusterer.features == streamkit.load("model.sk").clusterer.features


def test_a_level_and_a_column_that_come_late_in_one_part():
    frame = blobs(24_000)[0].assign(site=["a"] * 23_000 + ["b"] * 1_000)
    last = frame[12_000:].assign(extra=[None] * 2_000 + [1.5, 2.5] * 5_000)
    model = streamkit.fit("kmeans:n_clusters=1", write(frame[:12_000], last))
    (center,) = model.centers.values()
    assert center["site=b"] == pytest.approx(1 / 24)
    assert center["extra"] == pytest.approx(2, abs=0.5)


def test_a_bad_row_stops_all_or_is_counted_once():
    frame = blobs(12_000)[0].astype(object)
    frame.loc[[60, 11_999], "volts"] = "oops"
    stream = write(frame[:6_000], frame[6_000:])
    assert "p0.csv, line 62" in fit(stream, learners=["kmeans"], status=1).stderr
    told = fit(stream, "--on-error", "skip", learners=["kmeans"]).stderr
    assert told.count("is not a number") == 2
    assert "Skipped 2 bad rows.\nLearned 11,998 rows" in told


def test_a_foreign_file_is_refused_before_anything_is_learned(monkeypatch):
    monkeypatch.setattr(KMeans, "learn_many", lambda *_: pytest.fail("it has begun to learn"))
    frame = blobs(12_000)[0]
    stream = write(frame, frame, frame.add_prefix("other_"))
    assert "p2.csv has none of the columns" in fit(stream, learners=["kmeans"], status=1).stderr


def test_an_output_that_cannot_be_replaced_is_refused_before_the_work(monkeypatch):
    monkeypatch.setattr(KMeans, "learn_many", lambda *_: pytest.fail("it has begun to learn"))
    os.mkfifo("model.sk")
    result = cli("fit", "--learner", "kmeans", "--stream", "rbf", "--output", "model.sk", status=2)
    assert "not an ordinary file" in result.stderr


def test_a_learner_that_cannot_merge_takes_the_files_in_turn():
    frame, learners = blobs(3_000)[0], [f"{AWKWARD}:Loner"]
    stream = write(frame[:1_500], frame[1_500:])
    assert "Loner cannot merge" in fit(stream, "--jobs", 2, learners=learners, status=2).stderr
    model = streamkit.fit(learners, stream)
    assert model.n_rows == 3_000
    assert model.centers[0] == pytest.approx(frame.iloc[-1].to_dict())


def test_a_limit_counts_rows_across_files(parts):
    assert "One worker" in fit(parts, "--limit", 2_000, "--jobs", 2).stderr
    assert streamkit.load("model.sk").n_rows == 2_000


def test_run_goes_on_from_a_merged_model():
    frame = blobs(4_000)[0]
    fit(write(frame[:1_500], frame[1_500:3_000]), learners=["atpc"])
    more = frame[3_000:].to_csv(index=False)
    found = answers(cli("run", "--checkpoint", "model.sk", "--stream", "-", input=more))
    assert found.cluster.value_counts().iloc[:3].sum() > 950
    assert streamkit.load("model.sk").n_rows == 4_000


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--jobs", 0], "jobs must be"),
        (["--jobs", 2, "--scheduler", "unused"], "not both"),
        (["--stream", "parts/part-1.parquet"], "the same file"),
        (["--stream", "rbf"], "only files"),
        (["--stream", "-", "--jobs", 2], "workers cannot read standard input"),
        (["parts/part-1.parquet"], "in quotes"),
    ],
)
def test_wrong_command_lines(parts, options, message):
    assert message in fit(parts, *options, status=2).stderr


def test_objects_give_their_parameters_and_stay_untrained():
    learners = [KMeans(3), KMeans(3, horizon=77)]
    model = streamkit.fit(learners, [Path(write(blobs(50)[0]).replace("*", "0"))])
    assert [each.horizon for each in model.learners] == [None, 77]
    assert [each.n_rows for each in learners] == [0, 0]
    with pytest.raises(streamkit.ParameterError, match="learn_many"):
        streamkit.fit("kmeans", pd.DataFrame({"a": [1]}))


def test_the_sample_of_thousands_of_tiny_parts_stays_full_and_fair():
    (merged := Sample()).widen(1)
    for value in range(3_000):
        (part := Sample()).widen(1)
        part.add(np.array([[float(value)]]), np.ones(1))
        merged.merge(part)
    assert len(merged.rows) > 500
    assert merged.rows.mean() == pytest.approx(1_500, rel=0.05)
