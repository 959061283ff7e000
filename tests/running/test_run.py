import csv
import io
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

import streamkit
from tests.files.reading import Trickle
from tests.running.sensors import LEARNERS, answers, blobs, cli, sensors

FRAME = sensors(600)
TEXT = FRAME.to_csv(index=False)


def run(*arguments, **keywords):
    return cli("run", *LEARNERS, *arguments, **keywords)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    (path := tmp_path_factory.mktemp("run") / "all.csv").write_text(TEXT)
    return run("--stream", path, "--id", "host").stdout


def test_each_row_is_answered_and_then_learned():
    frame, _ = blobs(450)
    frame.loc[400, "volts"] = 9.0
    found = answers(run("--stream", "-", "--scale", "none", input=frame.to_csv(index=False)))
    clusterer, detector = map(streamkit.make_learner, LEARNERS[1::2])
    for x, row in zip(frame.to_dict("records"), found.itertuples(), strict=True):
        assert row.cluster == clusterer.predict_one(x)
        assert row.score == pytest.approx(detector.score_one(x))
        assert row.anomaly == (detector.score_one(x) > detector.threshold)
        clusterer.learn_one(x)
        detector.learn_one(x)
    assert found.loc[400, ["row", "anomaly", "features"]].tolist() == [401, 1, "volts"]


@pytest.mark.parametrize("learner", ["atpc", "kmeans:n_clusters=3"])
@pytest.mark.parametrize("spike", [0, 5, 700])
def test_neither_units_nor_a_spike_nor_a_nominal_column_decide(learner, spike):
    frame, groups = blobs(3_000)
    frame["site"] = np.random.default_rng(5).choice(list("abc"), len(frame))
    frame.loc[spike, "volts"] = 1e9
    text = frame.to_csv(index=False)
    found = answers(cli("run", "--learner", learner, "--stream", "-", input=text))
    found, groups = found.cluster[1_500:], groups[1_500:]
    assert adjusted_rand_score(groups, found) > 0.97


def test_where_most_columns_are_nominal_a_row_needs_no_number():
    groups = np.random.default_rng(0).integers(3, size=2_000)
    frame = pd.DataFrame({name: np.array(list("abc"))[groups] for name in ("site", "kind")})
    frame["refund"] = np.where(np.arange(2_000) % 10, np.nan, groups)
    assert adjusted_rand_score(groups[1_000:], clusters_of(frame)) > 0.95


@pytest.mark.parametrize("dead", [slice(3, 90), slice(250, 700), slice(600, 900)])
def test_rows_with_no_number_leave_no_trace_but_a_count(tmp_path, dead):
    frame = blobs(900)[0].assign(site=list("abc") * 300)
    frame.loc[[1, 200], "volts"] = frame.iloc[dead, :2] = np.nan
    gone, (path, saved) = frame.index[dead], (tmp_path / "a.csv", tmp_path / "m.sk")
    frame.to_csv(path, index=False)
    result = run("--stream", path)
    found = answers(result).drop(columns="row")
    alive = answers(run("--stream", "-", input=frame.drop(gone).to_csv(index=False)))
    assert found.drop(gone).to_csv(index=False) == alive.drop(columns="row").to_csv(index=False)
    assert set(found.cluster[gone]) == {-1}
    assert "gaps in 2 rows: volts (2)." in result.stderr
    fitted = cli("fit", *LEARNERS, "--stream", path, "--output", saved)
    applied = cli("run", "--no-learn", "--checkpoint", saved, "--stream", path)
    assert streamkit.load(saved).detector.n_rows == len(alive)
    for each in (result, fitted, applied):
        assert f"{len(gone)} rows with no number in any of volts, bytes" in each.stderr


@pytest.mark.parametrize("limit", ["1000", "1,000", "1_000", "1e3", "0.1E+4"])
def test_a_limit_as_people_type_it(limit):
    assert len(answers(cli("generate", "--stream", "rbf", "--limit", limit))) == 1_000


@pytest.mark.parametrize("limit", ["0", "-5", "1.000", "1,5", "1.55e1", "many"])
def test_a_limit_that_is_no_count(limit):
    assert "such as 10000" in run("--stream", "rbf", "--limit", limit, status=2).stderr


def test_a_glob_without_quotes_gets_a_hint():
    assert "in quotes" in run("--stream", "a.csv", "b.csv", status=2).stderr


def test_the_advice_on_a_wrong_encoding_loses_no_row():
    message = run("--stream", "-", input="v,site\n1,Köln\n".encode("cp1252"), status=1).stderr
    assert "--encoding cp1252" in message
    assert "skip" not in message


def clusters_of(frame):
    result = cli("run", "--learner", "atpc", "--stream", "-", input=frame.to_csv(index=False))
    return answers(result).cluster[1_000:]


def test_levels_part_what_the_numbers_do_not():
    frame, groups = blobs(2_000)
    site = np.array(list("abc"))[groups]
    overlapping = frame.assign(bytes=frame["bytes"] - 1e5 * (groups == 2), site=site)
    assert adjusted_rand_score(groups[1_000:], clusters_of(overlapping)) > 0.95


def test_random_levels_count_only_where_the_numbers_form_no_groups():
    rng, frame = np.random.default_rng(3), blobs(1_000)[0]
    site, noise = rng.choice(list("abc"), 1_000), pd.DataFrame({"v": rng.normal(size=1_000)})
    for rows, is_faint in ((frame, True), (noise, False)):
        text = rows.assign(site=site).to_csv(index=False)
        assert ("in several groups of rows" in run("--stream", "-", input=text).stderr) == is_faint


@pytest.mark.parametrize("loyalty", [0.5, 0.9])
def test_levels_that_only_lean_to_a_group_do_not_part_it(loyalty):
    (frame, groups), rng = blobs(2_000), np.random.default_rng(3)
    levels = np.where(rng.random(2_000) < loyalty, groups, rng.integers(3, size=2_000))
    found = clusters_of(frame.assign(site=np.array(list("abc"))[levels]))
    assert adjusted_rand_score(groups[1_000:], found) > 0.95


def test_many_gross_values_do_not_squash_their_column():
    frame, groups = blobs(2_000)
    gross = np.arange(2_000) % 20 == 7
    frame.loc[gross, "volts"] = np.random.default_rng(3).uniform(10, 1_000, gross.sum())
    usual = ~gross[1_000:]
    assert adjusted_rand_score(groups[1_000:][usual], clusters_of(frame)[usual]) > 0.95


def test_a_nominal_column_that_is_taken_up_late_raises_no_flood_but_a_new_level_an_alert():
    frame = blobs(700)[0].assign(host=[f"h{row % 17}" for row in range(700)])
    frame.loc[650, "host"] = "new"
    found = answers(run("--stream", "-", input=frame.to_csv(index=False)))
    assert found.anomaly.sum() <= 5
    assert found.features[650] == "host"


def test_lists_of_columns_add_up():
    arguments = ["--ignore", "a", "--ignore", "b", "--stream", "-"]
    assert "Ignored: a, b" in run(*arguments, input="a,b,c\n1,2,3\n").stderr


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("--learner kmeans --id a --id b", 2, "--id takes one value"),
        ("--learner kmeans --output o.csv --format jsonl", 2, "does not fit"),
        ("--learner gaussian --events e.csv", 2, "needs a clusterer"),
        ("--no-learn --checkpoint m.sk", 1, "m.sk: no such file"),
    ],
)
def test_options_that_cannot_be_met_are_refused(tmp_path, monkeypatch, arguments, status, message):
    monkeypatch.chdir(tmp_path)
    result = cli("run", "--stream", "-", *arguments.split(), input="a,b\n1,2\n", status=status)
    assert message in result.stderr
    assert not list(tmp_path.iterdir())


@settings(max_examples=6)
@given(st.lists(st.integers(50, 5_000), min_size=1, max_size=4))
def test_chunking_does_not_matter(unbroken, sizes):
    pipe = Trickle(TEXT.encode(), sizes)
    assert run("--stream", "-", "--id", "host", input=pipe).stdout == unbroken


def test_the_format_does_not_matter(unbroken, tmp_path):
    FRAME.to_parquet(tmp_path / "a.parquet")
    assert run("--stream", tmp_path / "a.parquet", "--id", "host").stdout == unbroken
    rows = ({k: v for k, v in row.items() if v == v} for row in FRAME.to_dict("records"))
    pipe = Trickle("\n".join(map(json.dumps, rows)).encode(), [3_000])
    assert run("--stream", "-", "--id", "host", input=pipe).stdout == unbroken


@pytest.mark.parametrize("cut", [1, 7, 32, 333])
def test_piping_the_rest_equals_an_unbroken_run(unbroken, tmp_path, cut):
    files = ["--checkpoint", tmp_path / "m.sk", "--output", tmp_path / "out.csv"]
    for part in (FRAME[:cut], FRAME[cut:]):
        run("--stream", "-", "--id", "host", *files, input=part.to_csv(index=False))
    assert (tmp_path / "out.csv").read_text() == unbroken


def test_a_bad_row_stops_the_run_and_mending_it_finishes_the_job(unbroken, tmp_path):
    path, output = tmp_path / "in.csv", tmp_path / "out.csv"
    path.write_text(TEXT.replace("h300,", "h300,oops"))
    arguments = ["--stream", path, "--id", "host", "--checkpoint", tmp_path / "m.sk"]
    assert (
        "in.csv, line 602, column 'volts'" in run(*arguments, "--output", output, status=1).stderr
    )
    assert len(pd.read_csv(output)) == streamkit.load(tmp_path / "m.sk").n_rows == 300
    path.write_text(TEXT)
    for _ in range(2):
        run(*arguments, "--output", output)
        assert output.read_text() == unbroken


def test_skipping_equals_a_run_without_the_rows(tmp_path):
    dirty = TEXT.replace("h300,", "cut short\nh300,").replace("h9,", "x,y,1,1,s0,none,,5,\nh9,")
    result = run("--stream", "-", "--id", "host", "--on-error", "skip", input=dirty)
    good = [line for line in result.stdout.splitlines() if not line.endswith(",skipped")]
    assert good == run("--stream", "-", "--id", "host", input=TEXT).stdout.splitlines()
    assert "Skipped 2 bad rows" in result.stderr


def test_a_typo_in_a_pipes_first_row_does_not_make_its_column_text(tmp_path):
    text = blobs(100)[0].to_csv(index=False).replace("\n", "\noops,1\n", 1)
    assert "line 2, column 'volts'" in run("--stream", "-", input=text, status=1).stderr
    assert "Numeric: volts, bytes" in run("--stream", "-", "--on-error", "skip", input=text).stderr


def test_a_file_may_grow_move_or_be_replaced_but_not_change(tmp_path):
    frame, path = blobs(300)[0], tmp_path / "a.csv"

    def rows_answered(rows, status=0):
        rows.to_csv(path, index=False)
        result = run("--stream", path, "--checkpoint", tmp_path / "m.sk", status=status)
        return result.stderr if status else answers(result).row.tolist()

    assert rows_answered(frame[:50]) == list(range(1, 51))
    assert rows_answered(frame[:60]) == list(range(51, 61))
    path = path.rename(tmp_path / "b.csv")
    assert rows_answered(frame[:62]) == [61, 62]
    assert "has changed" in rows_answered(frame[:70].drop(index=9), status=1)
    assert rows_answered(frame[100:102]) == [63, 64]


def test_a_rotated_log_is_not_learned_again(tmp_path):
    frame, path = blobs(30)[0], tmp_path / "log.csv"
    arguments = ["--stream", tmp_path / "log.csv*", "--checkpoint", tmp_path / "m.sk"]
    frame[:10].to_csv(path, index=False)
    run(*arguments)
    frame[:12].to_csv(tmp_path / "log.csv.1", index=False)
    frame[12:].to_csv(path, index=False)
    assert len(answers(run(*arguments))) == 20


def test_repeating_an_older_command_keeps_its_output(tmp_path):
    for day in (1, 2, 1):
        blobs(20, seed=day)[0].to_csv(source := tmp_path / f"{day}.csv", index=False)
        arguments = ["--stream", source, "--checkpoint", tmp_path / "m.sk", "--output"]
        run(*arguments, tmp_path / f"out{day}.csv")
    assert len(pd.read_csv(tmp_path / "out1.csv")) == 20
    (other := tmp_path / "other.csv").write_text("precious\n")
    run(*arguments, other, status=1)
    assert other.read_text() == "precious\n"


def test_a_generated_stream_is_resumed_too(tmp_path):
    arguments = [
        "--stream",
        "rbf",
        "--checkpoint",
        tmp_path / "m.sk",
        "--output",
        tmp_path / "o.csv",
    ]
    for limit in (120, 300):
        run(*arguments, "--limit", limit)
    assert (tmp_path / "o.csv").read_text() == run("--stream", "rbf", "--limit", 300).stdout


@pytest.mark.parametrize(
    ("arguments", "text", "message"),
    [
        (LEARNERS, "volts,amps\n1,2\n", "lacks 'bytes'"),
        (LEARNERS, "volts,bytes,amps\n1,2,3\n", "new column 'amps'"),
        (["--ignore", "volts"], "volts,bytes\n1,2\n", "has learned it"),
        (["--scale", "none"], "volts,bytes\n1,2\n", "--scale none"),
        (["--learner", "kmeans", "--learner", "gaussian"], "volts,bytes\n1,2\n", "n_clusters=3"),
        (["--learner", "atpc"], "volts,bytes\n1,2\n", "holds KMeans, Gaussian"),
    ],
)
def test_a_checkpoint_for_something_else_is_left_alone(tmp_path, arguments, text, message):
    files = ["--stream", "-", "--checkpoint", tmp_path / "m.sk", "--output", tmp_path / "o.csv"]
    run(*files, input=blobs(50)[0].to_csv(index=False))
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert message in cli("run", *arguments, *files, input=text, status=1).stderr
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}


def test_no_input_or_foreign_file_is_overwritten(tmp_path):
    (path := tmp_path / "a.csv").write_text(TEXT)
    run("--stream", path, "--output", path, status=2)
    run("--stream", "rbf", "--checkpoint", path, status=1)
    run("--stream", "-", "--id", "typo", "--output", path, input=TEXT, status=2)
    assert path.read_text() == TEXT


def test_ids_stay_text():
    ids = ["=1+1", 'a "b", c', "007", "-5", "x\ny", "é\\"]
    text = pd.DataFrame({"@who": ids, "v": range(6)}).to_csv(index=False)
    arguments = ["--stream", "-", "--id", "@who"]
    rows = list(csv.reader(io.StringIO(run(*arguments, input=text).stdout)))
    assert [row[0] for row in rows] == ["'@who", "'=1+1", *ids[1:]]
    lines = run(*arguments, "--format", "jsonl", input=text).stdout.splitlines()
    assert [json.loads(line)["@who"] for line in lines] == ids
    first = {"@who": "=1+1", "cluster": -1, "score": 0, "anomaly": False, "features": []}
    assert json.loads(lines[0]) == first | {"status": "warm-up"}


def test_each_cluster_is_announced_in_the_events(tmp_path):
    text, events = blobs(3_000)[0].to_csv(index=False), tmp_path / "events.jsonl"
    found = answers(
        cli("run", "--learner", "atpc", "--stream", "-", "--events", events, input=text)
    )
    born = {}
    for event in map(json.loads, events.read_text().splitlines()):
        born = dict.fromkeys(event["after"], event["row"]) | born
    later = found[(found.row > 32) & (found.cluster >= 0)]
    assert len(born) >= 3
    assert (later.cluster.map(born) < later.row).all()
