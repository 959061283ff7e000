"""A model for each key, and answers that can be acted on."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from prometheus_client.parser import text_string_to_metric_families
from river import preprocessing

import streamkit
from streamkit.saving import shelf
from streamkit_plugins import Gaussian, KMeans
from tests.running.sensors import answers, cli

LEARNERS = ("--learner", "novelty", "--learner", "gaussian", "--learner", "kmeans:n_clusters=2")


def fleet(n_hosts=3, n_minutes=400):
    rng, count = np.random.default_rng(0), n_hosts * n_minutes
    host = np.tile(np.arange(n_hosts), n_minutes)
    return pd.DataFrame(
        {
            "time": pd.date_range("2024", periods=n_minutes, freq="min").repeat(n_hosts),
            "host": np.char.add("h", host.astype(str)),
            "cpu": rng.normal(20 * host, 1 + host).round(3),
            "bytes": rng.normal(1e6, 10.0 ** (host % 5)).round(1),
            "mode": np.array([*"abcd"])[rng.integers(2, size=count) + host % 3],
        }
    )


def run(frame, *options, status=0):
    frame.to_csv("a.csv", index=False)
    return cli("run", "--stream", "a.csv", *options, status=status)


def incidents(frame, *options):
    run(frame, "--learner", "gaussian", "--incidents", "i.csv", *options)
    found = pd.read_csv("i.csv")
    return found[found.kind != "anomaly"]


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("room", [shelf.MOST_BYTES, 1])
def test_each_key_gets_the_answers_of_its_rows_alone(room, monkeypatch):
    monkeypatch.setattr(shelf, "MOST_BYTES", room)
    frame = fleet()
    frame.loc[frame.host == "h1", "bytes"] = np.nan
    frame.loc[::17, "cpu"] = np.nan
    for limit in (10, 500, 2_000):
        run(
            frame,
            *LEARNERS,
            "--by",
            "host",
            "--checkpoint",
            "m.sk",
            "--output",
            "o.csv",
            "--limit",
            limit,
        )
    found = pd.read_csv("o.csv").drop(columns="row")
    for host, own in frame.groupby("host"):
        alone = answers(run(own.drop(columns="host"), *LEARNERS)).drop(columns="row")
        together = found[found.host == host].drop(columns="host").reset_index(drop=True)
        pd.testing.assert_frame_equal(
            together.fillna(np.nan), alone, check_dtype=False, rtol=0, atol=0
        )


def test_past_the_cap_the_key_that_is_idle_longest_is_dropped():
    frame = pd.DataFrame({"k": [*"abacdab"], "v": np.arange(7.0) ** 2})
    result = run(frame, "--learner", "kmeans", "--by", "k", "--max-keys", 3, "--checkpoint", "m.sk")
    model = streamkit.load("m.sk")
    assert {key: model[key].n_rows for key in model.keys} == {"d": 1, "a": 3, "b": 1}
    assert "Dropped the model of b" in result.stderr


def test_fit_gives_the_same_fleet_for_any_number_of_workers():
    (frame := fleet()).to_csv("a.csv", index=False)
    one, two = (streamkit.fit(["gaussian", "kmeans"], "a.csv", by="host", jobs=n) for n in (1, 2))
    assert one.score_many(frame).equals(two.score_many(frame))
    assert one.predict_many(frame).equals(two.predict_many(frame))
    row = frame.iloc[2].to_dict()
    assert one.score_one(row) == pytest.approx(one.score_many(frame)[2])
    assert one.score_one(row) < one["h2"].threshold < one.score_one(row | {"host": "h0"})
    assert np.isnan(one.score_one(row | {"host": "new"}))


def test_fleets_merge_and_serve_without_learning():
    frame = fleet()
    for name, hosts in (("a", ["h0", "h1"]), ("b", ["h1", "h2"])):
        frame[frame.host.isin(hosts)].to_csv(f"{name}.csv", index=False)
        cli(
            "fit",
            "--learner",
            "gaussian",
            "--by",
            "host",
            "--stream",
            f"{name}.csv",
            "--output",
            f"{name}.sk",
        )
    cli("merge", "a.sk", "b.sk", "--output", "m.sk")
    keys = json.loads(cli("inspect", "m.sk", "--json").stdout)["keys"]
    assert sorted(each["key"] for each in keys) == ["h0", "h1", "h2"]
    assert "Rows learned: 800" in cli("inspect", "m.sk", "--key", "h1").stdout
    assert "'h1'" in cli("inspect", "m.sk", "--key", "h11", status=2).stderr
    frame.loc[0, "host"] = "new"
    found = answers(run(frame, "--checkpoint", "m.sk", "--no-learn"))
    assert found.status.tolist()[:2] == ["warm-up", "ok"]
    np.testing.assert_allclose(found.score[1:], streamkit.load("m.sk").score_many(frame)[1:])
    assert (
        "lacks the column of keys"
        in run(frame.drop(columns="host"), "--checkpoint", "m.sk", status=1).stderr
    )


def test_evaluate_pools_the_keys():
    frame = fleet().assign(label=0)
    frame.loc[[900, 1_000], ["cpu", "label"]] = 40, 1  # Usual for another host.
    alerts = answers(run(frame, "--learner", "gaussian", "--by", "host")).anomaly
    mean = streamkit.evaluate("gaussian", frame, by="host", warm_up=0).mean
    assert (mean["alerts"], mean["event-recall"]) == (pytest.approx(alerts.mean()), 1)
    modes = frame.assign(label=frame["mode"], cpu=frame.cpu + 99 * frame["mode"].map(ord), bytes=1)
    mean = streamkit.evaluate("kmeans:n_clusters=2,batch_size=10", modes, by="host").mean
    assert (mean["ari"], mean["ari-joined"]) == (1, 1)


def test_per_key_equals_a_dict_of_pipelines():
    pattern = preprocessing.StandardScaler() | KMeans(2)
    model, plain = streamkit.PerKey(pattern, "host"), {}
    for x in fleet()[["host", "cpu", "bytes"]].to_dict("records"):
        row = {name: x[name] for name in ("cpu", "bytes")}
        own = plain.setdefault(x["host"], pattern.clone())
        assert model.predict_one(x) == own.predict_one(row)
        model.learn_one(x)
        own.learn_one(row)
    capped = streamkit.PerKey(Gaussian(), "k", max_keys=2)
    for key in "abac":
        capped.learn_one({"k": key, "v": 1.0})
    assert list(capped.models) == ["a", "c"]


def test_each_row_has_a_status_and_its_kept_columns():
    frame = fleet(1).astype(object).assign(status="=up")
    frame.loc[300, "cpu"], frame.loc[301, ["cpu", "bytes"]], frame.loc[302, "cpu"] = None, None, "x"
    options = ["--learner", "gaussian", "--on-error", "skip", "--ignore", "host,mode,status"]
    found = answers(run(frame, *options, "--keep", "status,HOST", "--show-threshold"))
    assert (
        " ".join(found.columns)
        == "row time input_status host score anomaly features threshold status"
    )
    assert found.status[[99, 100, 300, 301, 302]].tolist() == [
        "warm-up",
        "ok",
        "gaps",
        "empty",
        "skipped",
    ]
    assert found.score.isna().to_numpy().nonzero()[0].tolist() == [301, 302]
    assert found.anomaly.dropna().eq((found.score > found.threshold).drop(302)).all()
    assert set(found.input_status) == {"'=up"}


def test_an_output_goes_on_under_its_own_header():
    options = ["--learner", "gaussian", "--checkpoint", "m.sk", "--output", "o.csv"]
    run(fleet(1)[:50], *options)
    assert "lack mode" in run(fleet(1), *options, "--keep", "mode").stderr
    assert pd.read_csv("o.csv").shape == (400, 6)


def test_dead_and_stuck_sensors_and_silent_keys_open_incidents():
    frame = fleet(3, 600).assign(errors=0.0)
    minute = frame.index // 3
    frame.loc[(frame.host == "h0") & minute.isin(range(200, 250)), "cpu"] = np.nan
    frame.loc[(frame.host == "h1") & minute.isin(range(300, 400)), "bytes"] = 1e6
    frame = frame[~((frame.host == "h2") & minute.isin(range(450, 500)))]
    found = incidents(frame, "--by", "host")
    closed = found[found.status == "closed"].fillna({"features": ""})
    assert closed[["host", "kind", "features"]].to_numpy().tolist() == [
        ["h0", "dead", "cpu"],
        ["h1", "stuck", "bytes"],
        ["h2", "silent", ""],
    ]
    minutes = [
        (pd.to_datetime(closed[name]) - frame.time[0]) // pd.Timedelta("1min")
        for name in ("start", "end")
    ]
    assert [each.tolist() for each in minutes] == [[200, 301, 449], [250, 400, 500]]
    whole = Path("i.csv").read_text()
    for limit in (620, 950, 1_360, 1_400, 2_000):
        incidents(frame, "--by", "host", "--checkpoint", "m.sk", "--limit", limit)
    assert Path("i.csv").read_text() == whole


@pytest.mark.parametrize("change", ["sorted", "wrong time", "no times"])
def test_healthy_keys_are_not_silent(change):
    frame = fleet(20, 100)
    frame.loc[1_000, "time"] += pd.Timedelta(days=999 * (change == "wrong time"))
    frame = frame.sort_values(["host", "time"]) if change == "sorted" else frame
    assert incidents(frame.drop(columns=["time"] * (change == "no times")), "--by", "host").empty


@pytest.mark.parametrize("by", [(), ("--by", "host")])
def test_a_checkpoint_is_tuned_without_starting_again(by):
    frame, options = fleet(1, 4_000), ["--checkpoint", "m.sk", "--show-threshold", *by]
    run(frame[:2_000], "--learner", "gaussian", *options)
    assert (
        0.02
        < answers(
            run(frame[:3_000], "--learner", "gaussian:false_alarm_rate=0.05", *options)
        ).anomaly.mean()
        < 0.1
    )
    assert set(answers(run(frame[:3_100], "--threshold", 2.5, *options)).threshold) == {2.5}
    result = run(frame[:3_200], "--learner", "gaussian", *options)
    assert (set(answers(result).threshold), "fixed at 2.5" in result.stderr) == ({2.5}, True)
    assert 0.02 < answers(run(frame, "--threshold", "auto", *options)).anomaly.mean() < 0.1


def test_labelled_incidents_choose_a_threshold():
    frame = fleet(2, 3_000)
    frame.loc[[2_000, 4_001], "cpu"] += 20
    run(frame, "--learner", "gaussian:false_alarm_rate=0.01", "--by", "host", "--output", "o.csv")
    labels = frame.loc[[2_000, 4_001]].rename(columns={"time": "Start"})
    labels.assign(End=labels.Start)[["host", "Start", "End"]].to_csv("l.csv", index=False, sep=";")
    result = cli("threshold", "o.csv", "l.csv")
    assert "event F1 1.00" in result.stderr.splitlines()[-1]
    found = answers(
        run(frame, "--learner", "gaussian", "--by", "host", "--threshold", result.stdout.strip())
    )
    assert found.anomaly.to_numpy().nonzero()[0].tolist() == [2_000, 4_001]
    Path("l.csv").write_text("start,end\n2024-01-01,soon\n")
    assert "line 2, column 'end'" in cli("threshold", "o.csv", "l.csv", status=1).stderr


def test_inspect_describes_dormant_clusters_and_events_carry_centres():
    rng = np.random.default_rng(0)
    kind = np.where(
        np.arange(30_000) < 5_000, rng.integers(3, size=30_000), rng.integers(2, size=30_000)
    )
    frame = pd.DataFrame(
        {"cpu": rng.normal(10 + 40 * (kind == 2)), "disk": rng.normal(5e3 + 4e3 * (kind == 1), 100)}
    )
    found = answers(run(frame, "--learner", "atpc", "--checkpoint", "m.sk", "--events", "e.jsonl"))
    (learner,) = json.loads(cli("inspect", "m.sk", "--json").stdout)["learners"]
    gone = max(learner["dormant"], key=lambda each: each["share"])
    rows = found.row[32:][found.cluster[32:] == gone["id"]]
    assert (gone["first_seen"], gone["last_seen"]) == (rows.min(), rows.max())
    assert gone["share"] == pytest.approx(len(rows) / 29_968)
    assert gone["stands_out"][0] == {
        "feature": "cpu",
        "value": pytest.approx(50, abs=0.2),
        "others": pytest.approx(10, abs=0.2),
    }
    assert f"{gone['id']} (dormant)" in cli("inspect", "m.sk").stdout
    death = json.loads(Path("e.jsonl").read_text().splitlines()[-1])
    assert (death["kind"], death["center"]) == (
        "death",
        pytest.approx({"cpu": 50, "disk": 5e3}, rel=0.02),
    )


def test_metrics_are_in_the_format_of_prometheus():
    frame = fleet().astype(object)
    frame.loc[50, "cpu"], frame.loc[1_199, "cpu"] = "x", 1e4
    options = ["--by", "host", "--on-error", "skip", "--incidents", "i.csv", "--metrics", "m.prom"]
    run(frame, "--learner", "gaussian", "--checkpoint", "m.sk", *options)
    families = text_string_to_metric_families(Path("m.prom").read_text())
    found = {
        each.name.removeprefix("streamkit_"): each.value
        for family in families
        for each in family.samples
    }
    statuses = pd.read_csv("i.csv").status
    assert (found["rows_total"], found["bad_rows_total"], found["keys"]) == (1_200, 1, 3)
    assert found["open_incidents"] == (statuses == "open").sum() - (statuses == "closed").sum() > 0
    assert 0 <= found["checkpoint_age_seconds"] < 60


COUNTING = """
import sys, numba.core.dispatcher as numba
from streamkit.cli import main
from streamkit.running import runner
compile, warm_up = numba.Dispatcher.compile, runner.warm_up
def counted(self, signature):
    if late and signature not in self.overloads:
        print("late", self.py_func.__name__, signature, file=sys.stderr)
    return compile(self, signature)
def rehearsed(*arguments):
    warm_up(*arguments)
    late.append(1)
late, numba.Dispatcher.compile, runner.warm_up = [], counted, rehearsed
main()
"""


def test_nothing_is_compiled_after_the_first_row():
    frame = fleet(2, 9_000)
    frame.loc[5_000:5_100, "cpu"], frame.loc[9_000:9_400, "bytes"] = np.nan, 5e6
    options = "run --learner atpc --learner novelty --learner gaussian --by host --stream -"
    options += " --incidents i.csv --events e.csv"
    command = [sys.executable, "-c", COUNTING, *options.split()]
    done = subprocess.run(
        command, input=frame.to_csv(index=False), capture_output=True, text=True, check=True
    )
    assert [line for line in done.stderr.splitlines() if line.startswith("late")] == []
    assert "Filling in gaps in cpu" in done.stderr


def test_the_incidents_of_a_dropped_key_are_closed():
    frame = fleet(4)
    is_late = frame.index >= 800
    frame = frame[~((frame.host == "h0") & (frame.index > 400)) & ((frame.host != "h3") | is_late)]
    found = incidents(frame, "--by", "host", "--max-keys", 3, "--metrics", "m.prom")
    assert list(zip(found.host, found.kind, found.end.isna(), strict=True)) == [
        ("h0", "silent", True),
        ("h0", "silent", False),
    ]
    n_open = np.where(pd.read_csv("i.csv").end.isna(), 1, -1).sum()
    assert f"streamkit_open_incidents {n_open}.0" in Path("m.prom").read_text()


def test_metrics_replace_no_other_file():
    Path("notes.txt").write_text("mine")
    result = run(fleet(1, 5), "--learner", "gaussian", "--metrics", "notes.txt", status=2)
    assert "holds no metrics" in result.stderr
    assert Path("notes.txt").read_text() == "mine"


def test_tuning_is_kept_though_no_row_is_new():
    for more in [], ["--threshold", 7]:
        run(fleet(1, 50), "--learner", "gaussian", "--checkpoint", "m.sk", *more)
    assert streamkit.load("m.sk").threshold == 7


def test_applying_a_fleet_keeps_the_time_and_tells_of_unknown_keys():
    run(fleet(1, 150), "--learner", "novelty", "--by", "host", "--checkpoint", "m.sk")
    result = run(fleet(2, 5), "--checkpoint", "m.sk", "--no-learn")
    assert "no model, such as 'h1'" in result.stderr
    assert "time" in answers(result).columns


def test_unknown_keys_share_one_model_in_python():
    model = streamkit.PerKey(Gaussian(), by="host")
    for key in float("nan"), float("nan"), None:
        model.learn_one({"host": key, "cpu": 1.0})
    assert list(model.models) == [None]
