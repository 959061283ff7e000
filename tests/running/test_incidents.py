import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import streamkit
from tests.learners.test_novelty import traffic
from tests.running.sensors import answers, cli

TIMES, LOAD = traffic(7)
IS_DOWN = (TIMES >= "2024-02-12 08:00") & (TIMES <= "2024-02-12 19:00")
FRAME = pd.DataFrame(
    {
        "when": TIMES,
        "load": np.where(IS_DOWN, 100, LOAD).round(1),
        "disk": np.random.default_rng(0).normal(5e9, 1e5, len(TIMES)).round() + 1e3 * LOAD.round(),
        "label": IS_DOWN * 1,
    }
)
RUN = ("run", "--learner", "novelty", "--stream", "a.csv")


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("a.csv", index=False)


def test_an_incident_is_written_when_it_opens_and_closes():
    cli(*RUN, "--incidents", "i.jsonl", "--min-duration", "6h")
    lines = [json.loads(line) for line in Path("i.jsonl").read_text().splitlines()]
    opened, closed = lines[-2:]
    assert (opened["status"], opened["end"], closed["status"]) == ("open", None, "closed")
    assert "2024-02-12 08" <= closed["start"] <= "2024-02-12 11"
    assert "2024-02-12 19" <= closed["end"] <= "2024-02-13"
    assert (closed["features"][0], closed["values"][0]) == ("load", 100)
    assert closed["expected"][0] > 500


@pytest.mark.parametrize(
    ("name", "spelling", "options"),
    [
        ("when", "%Y-%m-%dT%H:%M:%S+02:00", ()),
        ("when", "%d.%m.%Y %H:%M", ()),
        ("when", "%d/%m/%Y %H:%M", ()),
        ("when", "%m/%d/%Y %I:%M %p", ()),
        ("when", "%b %d, %Y %H:%M", ("--id", "when")),
        ("timestamp", 1_000, ()),
        ("n", 1, ("--time", "N")),
    ],
)
def test_any_spelling_of_the_times_gives_the_same_scores(name, spelling, options):
    clean = answers(cli(*RUN)).score
    seconds = (TIMES - pd.Timestamp(0)) // pd.Timedelta("1s")
    times = TIMES.strftime(spelling) if isinstance(spelling, str) else seconds * spelling
    FRAME.drop(columns="when").assign(**{name: times}).to_csv("a.csv", index=False)
    np.testing.assert_allclose(answers(cli(*RUN, *options)).score, clean, rtol=1e-6)


def test_a_run_that_stops_in_an_incident_goes_on_with_it():
    cli(*RUN, "--incidents", "whole.csv", "--output", "all.csv")
    for limit in (500, 1_022, 2_000):
        options = ["--checkpoint", "m.sk", "--limit", limit]
        cli(*RUN, "--incidents", "parts.csv", "--output", "some.csv", *options)
    assert Path("parts.csv").read_text() == Path("whole.csv").read_text()
    assert Path("some.csv").read_text() == Path("all.csv").read_text()


def test_a_frozen_model_follows_the_series_and_its_clock():
    FRAME[:1_000].to_csv("a.csv", index=False)
    cli(*RUN, "--checkpoint", "m.sk")
    FRAME[1_000:].to_csv("a.csv", index=False)
    found = answers(cli(*RUN, "--checkpoint", "m.sk", "--no-learn"))
    assert found.anomaly[IS_DOWN[1_000:]][2:].all()
    model = streamkit.load("m.sk")
    model.detector.flush()
    np.testing.assert_allclose(model.score_many(FRAME[1_000:]), found.score, rtol=1e-6)
    row = FRAME.astype({"when": str}).iloc[1_000].to_dict()
    assert model.score_one(row) == pytest.approx(found.score[0])


def test_evaluate_counts_events_and_draws_them():
    result = streamkit.evaluate("novelty", "a.csv", warm_up=0)
    assert result.mean["event-recall"] == 1
    assert result.mean["alerts"] == pytest.approx(answers(cli(*RUN)).anomaly.mean())
    drawn = result.plot_series("a.png").axes[1].lines[0].get_ydata()
    np.testing.assert_allclose(drawn[::2], FRAME.load)


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        (("--time", "load"), 0, "Left out as dates or times: when, load"),
        (("--time", "wen"), 2, "'when'"),
        (("--min-duration", "5"), 2, "is for --incidents"),
        (("--incidents", "i.csv", "--min-duration", "long"), 2, "count of rows"),
        (("--incidents", "i.csv", "--min-duration", "5m", "--ignore", "when"), 1, "--time"),
        (("--incidents", "-"), 2, "a file of its own"),
    ],
)
def test_wrong_options_are_named(options, status, words):
    assert words in cli(*RUN, *options, status=status).stderr


def test_a_cell_that_is_no_time_is_a_bad_row():
    Path("a.csv").write_text("at,v\n2024-01-01 00:00,1\nlater,2\n")
    assert (
        "line 3, column 'at': 'later' is not a time" in cli(*RUN, "--time", "at", status=1).stderr
    )


def _hosts(n_rows=3_000):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(n_rows, 2)), columns=["cpu", "load"])
    return frame.assign(
        host=np.resize(["a", "b"], n_rows), state=rng.choice(["on", "idle"], n_rows)
    )


@pytest.mark.parametrize("learner", ["gaussian", "novelty"])
def test_an_incident_names_a_new_level(learner, tmp_path):
    frame = _hosts().drop(columns="host")
    frame.loc[2_000:2_019, "state"] = "degraded"
    frame.to_csv(path := tmp_path / "a.csv", index=False)
    cli("run", "--learner", learner, "--stream", path, "--incidents", tmp_path / "i.csv")
    found = pd.read_csv(tmp_path / "i.csv", dtype=str).query("start == '2001'").iloc[-1]
    assert (found.features, found["values"]) == ("state=degraded", "1.0")
    assert 2_020 <= int(found.end) <= 2_023  # For `novelty` a row is part of the next three.
    assert float(found.expected) == pytest.approx(0, abs=1e-6)


def test_a_run_without_incidents_spoils_no_later_ones(tmp_path):
    frame = _hosts()
    frame.loc[[2_500, *range(2_800, 2_820)], "cpu"] = 30
    frame.to_csv(path := tmp_path / "a.csv", index=False)
    job = ["run", "--learner", "gaussian", "--by", "host", "--stream", path]
    cli(*job, "--incidents", tmp_path / "whole.csv", "--min-duration", 3)
    job += ["--checkpoint", tmp_path / "m.sk"]
    cli(*job, "--incidents", tmp_path / "parts.csv", "--min-duration", 3, "--limit", 1_000)
    cli(*job, "--limit", 2_000)
    cli(*job, "--incidents", tmp_path / "parts.csv")
    whole, parts = (pd.read_csv(tmp_path / f"{name}.csv") for name in ("whole", "parts"))
    assert {2_501, 2_801, 2_802} & set(whole.start) == {2_801, 2_802}
    assert parts.equals(whole.query("not 1_000 < row <= 2_000").reset_index(drop=True))
