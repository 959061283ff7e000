import csv
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from click.testing import CliRunner

from streamkit.cli import main
from tests.evaluation import toys

SMALL = ["--stream", "rbf", "--limit", "600", "--window", "100"]


def toy(name):
    return ["--learner", f"{toys.__file__}:{name}"]


def evaluate(*arguments, **settings):
    return CliRunner().invoke(main, ["evaluate", *map(str, arguments)], **settings)


def table_text(n_rows=600):
    points, labels = toys.blobs(n_rows)
    return "a,b,kind\n" + "".join(
        f"{a},{b},{y}\n" for (a, b), y in zip(points, labels, strict=True)
    )


def test_json_is_alone_on_standard_output():
    done = evaluate(*toy("Chatters"), *SMALL, "--json")
    (run,) = json.loads(done.stdout)["runs"]
    assert (run["stream"], run["seed"], run["points"]) == ("rbf", 1, 600)
    assert {"cmm", "purity", "silhouette", "ari"} <= run["mean"].keys()


def test_outputs_are_written(tmp_path):
    summaries = [f"--summary={tmp_path}/t.{suffix}" for suffix in ("md", "tex", "csv", "json")]
    done = evaluate("--learner", "kmeans", *SMALL, "--output", tmp_path / "w.csv", *summaries)
    rows = list(csv.DictReader((tmp_path / "w.csv").read_text().splitlines()))
    assert [row["position"] for row in rows] == ["200", "300", "400", "500", "600"]
    mean = f"{sum(float(row['cmm']) for row in rows) / 5:.3f}"
    assert mean in done.stdout
    assert mean in (tmp_path / "t.md").read_text()
    assert mean in (tmp_path / "t.tex").read_text()
    assert len(list(tmp_path.iterdir())) == 5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--output nowhere/w.csv", "there is no folder nowhere"),
        ("--plot p.bmp", "must end in .png or .svg or .pdf"),
        ("--output a.csv --summary ./a.csv", "two outputs"),
        ("--stream data.csv --output data.csv", "also an input"),
        ("--stream d*.csv --summary data.csv", "also an input"),
        ("--stream mine=data.csv --output data.csv", "also an input"),
        ("--learner rbf", "rbf is a stream, and only a learner"),
        ("--stream ari", "ari is a measure, and only a stream"),
        ("--measure kmeans", "kmeans is a learner, and only a measure"),
        ("--learner kmaens", "did you mean 'kmeans'"),
        ("--learner gaussian --protocol moa", "for clusterers"),
    ],
)
def test_a_mistake_is_one_line_before_any_work(options, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data.csv").write_text("a\n1\n")
    done = evaluate(*toy("Chatters"), *SMALL, *options.split())
    assert (done.exit_code, len(done.output.splitlines())) == (2, 1)
    assert message in done.stderr
    assert Path("data.csv").read_text() == "a\n1\n"


def test_a_failure_is_reported_beside_the_other_results():
    done = evaluate(*toy("Breaks"), "--learner", "kmeans", *SMALL)
    assert done.exit_code == 1
    assert "failed" in done.stdout
    assert "CMM" in done.stdout
    assert "RuntimeError: worn out" in done.stderr


@pytest.mark.parametrize(
    ("kind", "name", "cause"),
    [
        ("measure", "EachRow", "must return one number; got ndarray"),
        ("measure", "Misspelt", "no attribute 'rows'"),
        ("stream", "Dries", "KeyError: 'dry'"),
    ],
)
def test_a_broken_measure_or_stream_is_blamed_once_and_no_learner(kind, name, cause):
    text = f"{toys.__file__}:{name}"
    done = evaluate("--learner=kmeans", *toy("Latest"), *SMALL, f"--{kind}", text)
    (line,) = done.stderr.splitlines()
    assert line.startswith(f"Error: the {kind} {text} failed")
    assert cause in line


def test_short_names_are_shown_and_recorded_and_a_path_may_hold_their_sign(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("day=1").mkdir()
    Path("day=1/d.csv").write_text(table_text())
    streams = ["--stream=day=*/d.csv", "--stream=D=day=1/d.csv"]
    record = json.loads(evaluate("--learner=k 3=kmeans:n_clusters=3", *streams, "--json").stdout)
    named = [(run["learner"], run["stream"], run["mean"]["clusters"]) for run in record["runs"]]
    assert named == [("k 3", "day=*/d.csv", 3), ("k 3", "D", 3)]
    assert record["names"] == {
        "learners": {"k 3": "kmeans:n_clusters=3"},
        "streams": {"D": "day=1/d.csv"},
    }


def test_a_run_with_no_result_leaves_an_earlier_file(tmp_path):
    (tmp_path / "w.csv").write_text("earlier")
    done = evaluate(*toy("Breaks"), *SMALL, "--output", tmp_path / "w.csv")
    assert (done.exit_code, done.stdout) == (1, "")
    assert (tmp_path / "w.csv").read_text() == "earlier"


def test_standard_input_serves_a_grid_as_a_file_does(tmp_path):
    (tmp_path / "d.csv").write_text(table_text())
    grid = ["--learner=kmeans", *toy("Latest"), "--label=kind", "--seeds=2", "--json"]
    piped = evaluate(*grid, "--stream=-", "--jobs=2", input=table_text())
    saved = evaluate(*grid, "--stream", tmp_path / "d.csv")
    means = [[run["mean"] for run in json.loads(x.stdout)["runs"]] for x in (piped, saved)]
    assert len(means[0]) == 4
    assert means[0] == means[1]


def test_ctrl_c_prints_and_saves_the_result_so_far(tmp_path):
    done = evaluate(*toy("Interrupts"), *SMALL, "--output", tmp_path / "w.csv")
    assert done.exit_code == 130
    assert "300 rows" in done.stdout
    assert len((tmp_path / "w.csv").read_text().splitlines()) == 3


@pytest.mark.skipif(os.name != "posix", reason="sends a signal to a process group")
def test_ctrl_c_collects_what_workers_have_done(tmp_path):
    started = tmp_path / "started"
    options = "--stream rbf --limit 100000000 --window 100 --seeds 2 --jobs 2 --measure ari --json"
    command = [sys.executable, "-m", "streamkit", "evaluate", *toy(f"Signals:path={started}")]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, *options.split()], process_group=0, **pipes) as process:
        while not started.exists() and process.poll() is None:
            time.sleep(0.05)
        os.killpg(process.pid, signal.SIGINT)
        output, errors = process.communicate(timeout=120)
    assert process.returncode == 130
    assert "Traceback" not in errors
    assert max(run["points"] for run in json.loads(output)["runs"]) >= 500
