"""Whatever happens to the files and to the command, each input row gets exactly one answer."""

import errno
import gzip
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import streamkit
from streamkit.output.paths import locked
from streamkit.running.runner import Runner
from streamkit.running.sink import Sink
from tests.running.sensors import answers, blobs, cli

LEARNER = ["--learner", "gaussian"]
FILES = ["--checkpoint", "m.sk", "--output", "out.csv"]
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(stream, *options, **keywords):
    return cli("run", *LEARNER, "--stream", stream, *FILES, *options, **keywords)


def n_answers():
    return len(pd.read_csv("out.csv"))


class Killed(BaseException):
    pass


class Log:
    """A program that writes a log, byte by byte, and rotates it."""

    def __init__(self, folder, header, line):
        self.path, self.header, self.line = folder / "app.log", header, line
        self.n_rows, self.n_rotated, self.unwritten, self.clock = 0, 0, "", 0
        self.write(header)

    def write(self, text):
        with self.path.open("a") as file:
            file.write(text)
        self.clock += 1
        os.utime(self.path, (2e9 + self.clock,) * 2)

    def append(self, n_rows, n_held_back=0):
        numbers = range(self.n_rows, self.n_rows + n_rows)
        text = self.unwritten + "".join(
            self.line(n, n * 7_919 % 1_009 / 8 + 0.125) for n in numbers
        )
        self.n_rows, cut = self.n_rows + n_rows, len(text) - n_held_back
        self.write(text[:cut])
        self.unwritten = text[cut:]

    def rotate(self, name):
        self.append(0)
        self.n_rotated += 1
        self.path.rename(self.path.with_name(name.format(self.n_rotated)))
        self.write(self.header)

    def pack(self):
        for path in self.path.parent.glob("app*"):
            if path != self.path and path.suffix != ".gz":
                Path(f"{path}.gz").write_bytes(gzip.compress(path.read_bytes()))
                path.unlink()


FORMATS = [
    ("key,volts\n", lambda n, value: f"k{n},{value}\n"),
    ("", lambda n, value: f'{{"key": "k{n}", "volts": {value}}}\n'),
]
ACTIONS = st.one_of(
    st.tuples(st.just("append"), st.integers(1, 60), st.integers(0, 9)),
    st.tuples(st.just("rotate"), st.sampled_from(["app-{}.log", "app.log.{}"])),
    st.tuples(st.just("pack")),
    st.tuples(st.just("run")),
    st.tuples(st.just("stop"), st.integers(1, 150)),
    st.tuples(
        st.just("kill"), st.sampled_from([Sink.write, Runner._write_checkpoint]), st.integers(1, 4)
    ),
)


def killed_at(method, n_calls):
    """The process ends after that many calls, as by kill -9."""
    calls = []

    def mortal(*arguments):
        method(*arguments)
        calls.append(None)
        if len(calls) == n_calls:
            raise Killed

    return mock.patch.object({"write": Sink}.get(method.__name__, Runner), method.__name__, mortal)


@settings(max_examples=60)
@given(st.sampled_from(FORMATS), st.lists(ACTIONS, min_size=3, max_size=14))
def test_appending_rotating_packing_stopping_and_restarting(format, actions):
    with tempfile.TemporaryDirectory() as folder:
        log, output, saved = Log(Path(folder), *format), Path(folder, "o.csv"), Path(folder, "m.sk")
        command = ["run", *LEARNER, "--stream", f"{folder}/app*", "--id", "key"]
        command += ["--checkpoint", saved, "--output", output, "--checkpoint-every", 0]
        log.append(1)
        for action, *arguments in actions:
            if action == "kill":
                try:
                    with killed_at(*arguments):
                        cli(*command)
                except Killed:
                    pass
            elif action in ("run", "stop"):
                cli(*command, *(["--limit", *arguments] if arguments else []))
            else:
                getattr(log, action)(*arguments)
        log.append(0)
        cli(*command)
        found = pd.read_csv(output)
        assert sorted(found.key) == sorted(f"k{n}" for n in range(log.n_rows))
        assert streamkit.load(saved).n_rows == log.n_rows


def test_a_half_written_number_is_answered_but_not_learned():
    text = blobs(200)[0].to_csv(index=False)
    Path("a.csv").write_text(text[:-12])
    for _ in range(2):
        assert "the next run reads it again" in run("a.csv").stderr
        assert (n_answers(), streamkit.load("m.sk").n_rows) == (200, 199)
    Path("a.csv").write_text(text)
    run("a.csv")
    assert Path("out.csv").read_text() == cli("run", *LEARNER, "--stream", "a.csv").stdout


def test_files_without_a_last_line_end_lose_no_answer():
    for day in (1, 2, 1, 3, 2):
        Path(f"{day}.csv").write_text(blobs(40, seed=day)[0].to_csv(index=False).strip())
        run(f"{day}.csv")
    assert pd.read_csv("out.csv").row.tolist() == list(range(1, 121))


def test_a_half_written_line_in_an_older_file_does_not_block_the_next_run():
    first, second = (blobs(40, seed=seed)[0].to_csv(index=False) for seed in (1, 2))
    Path("a.csv").write_text(first[:-3])
    Path("b.csv").write_text(second)
    run("[ab].csv")
    Path("a.csv").write_text(first + "0.5,7\n")
    run("[ab].csv")
    assert n_answers() == 82


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_files_that_begin_and_end_alike_are_told_apart(suffix):
    for day, n_rows in ((1, 1_000), (2, 1_200)):
        frame = pd.DataFrame(
            np.random.default_rng(day).integers(9, size=(n_rows, 2)), columns=["a", "b"]
        )
        frame.iloc[:300] = frame.iloc[900:] = 0
        getattr(frame, f"to_{suffix[1:]}")(f"day{suffix}", index=False)
        run(f"day{suffix}")
    assert n_answers() == 2_200


def test_a_copy_is_no_news_but_a_second_idle_day_is():
    blobs(50)[0].to_csv("a1.csv", index=False)
    Path("a2.csv.gz").write_bytes(gzip.compress(Path("a1.csv").read_bytes()))
    for name in ("a3.csv", "a4.csv"):
        Path(name).write_text("volts,bytes\n" + "0,0\n" * 20)
    for _ in range(2):
        run("a*")
        assert n_answers() == 90


@pytest.mark.parametrize(("n_rows", "n_lost"), [(400, 50), (400, 380), (25, 4)])
def test_a_log_that_lost_its_first_rows_is_refused(n_rows, n_lost):
    frame = blobs(500)[0]
    frame[:n_rows].to_csv("a.csv", index=False)
    run("a.csv")
    frame[n_lost:].to_csv("a.csv", index=False)
    assert "has changed" in run("a.csv", status=1).stderr
    assert n_answers() == n_rows


def test_a_resumed_file_keeps_the_decimal_mark_of_its_start():
    Path("a.csv").write_text("a;b\n1,5;2\n")
    run("a.csv", "--scale", "none")
    Path("a.csv").write_text("a;b\n1,5;2\n4.000;2\n")
    run("a.csv")
    assert streamkit.load("m.sk").detector.moments.mean[0] == pytest.approx(4_000, abs=3_000)


@pytest.mark.parametrize("held", ["m.sk", "out.csv"])
def test_an_overlapping_job_is_refused(held):
    with locked(Path(held)):
        assert f"{held} is in use" in run("rbf", "--limit", 10, status=1).stderr
    assert not Path("out.csv").exists()


def test_fit_replaces_only_a_model_that_is_not_in_use():
    Path("other.csv").write_text("precious\n")
    fit = ["fit", *LEARNER, "--stream", "rbf", "--limit", 10, "--output"]
    assert "no saved model" in cli(*fit, "other.csv", status=2).stderr
    cli(*fit, "m.sk")
    assert "no saved model" in cli("merge", "m.sk", "--output", "other.csv", status=2).stderr
    assert Path("other.csv").read_text() == "precious\n"
    with locked(Path("m.sk")):
        assert "in use" in cli(*fit, "m.sk", status=1).stderr
    cli(*fit, "m.sk")


@pytest.mark.parametrize("name", ["f.csv", "f.jsonl"])
def test_a_restarted_pipe_continues_its_output_without_learning(name):
    frame = blobs(300)[0]
    frame.to_csv("a.csv", index=False)
    cli("fit", *LEARNER, "--stream", "a.csv", "--output", "m.sk")
    command = ["run", "--no-learn", "--checkpoint", "m.sk", "--output"]
    for part in (frame[:100], frame[100:]):
        cli(*command, name, "--stream", "-", input=part.to_csv(index=False))
    cli(*command, f"whole-{name}", "--stream", "a.csv")
    assert Path(name).read_text() == Path(f"whole-{name}").read_text()
    cli(*command, "a.csv", "--stream", "-", input=frame.to_csv(index=False), status=1)
    assert len(pd.read_csv("a.csv")) == 300


def test_a_run_to_standard_output_says_where_it_goes_on():
    command = ["run", *LEARNER, "--stream", "rbf", "--checkpoint", "m.sk", "--limit"]
    cli(*command, 100)
    assert "Answers begin at row 101" in (result := cli(*command, 150)).stderr
    assert answers(result).row[0] == 101


@posix
def test_notices_that_nobody_reads_end_nothing():
    blobs(5_000)[0].to_csv("a.csv", index=False)
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "streamkit", "run", *LEARNER, "--stream", "a.csv", *FILES]
    assert subprocess.run(command, stdout=writing, stderr=writing).returncode == 0
    os.close(writing)
    assert n_answers() == 5_000


@pytest.mark.parametrize(
    ("arguments", "name"), [(["run", *FILES], "out.csv"), (["fit", "--output", "m.sk"], "m.sk")]
)
def test_a_full_disk_is_named(arguments, name):
    with mock.patch("os.fsync", side_effect=OSError(errno.ENOSPC, "No space left on device")):
        result = cli(*arguments, *LEARNER, "--stream", "rbf", "--limit", 10, status=1)
    assert f"No space left on device: '{name}'" in result.stderr


@posix
@pytest.mark.parametrize("command", [["run", *LEARNER, "--id", 1], ["generate", "--label", 1]])
def test_a_terminal_gets_escape_codes_as_text(command):
    import pty

    Path("a.csv").write_text("k\x1b[2J,v\x9b1m\n\x1b]0;x\x07,1.5\n")
    screen, terminal = pty.openpty()
    arguments = [sys.executable, "-m", "streamkit", *map(str, command), "--stream", "a.csv"]
    subprocess.run(arguments, stdout=terminal, stderr=terminal, check=True)
    shown = os.read(screen, 10_000).decode()
    assert r"\x1b]0;x\x07" in shown
    assert shown.replace("\r\n", "").isprintable()


def test_a_log_that_was_trimmed_and_then_rotated_is_refused():
    frame = blobs(500)[0]
    frame.to_csv("a.csv", index=False)
    run("a*")
    frame[100:].to_csv("a1.csv.gz", index=False)
    Path("a.csv").unlink()
    assert "has changed" in run("a*", status=1).stderr


def test_a_copy_that_was_made_while_the_log_grew_is_no_news():
    frame = blobs(160)[0]
    frame[:100].to_csv("a.csv", index=False)
    run("a*")
    frame[:150].to_csv("a.csv.1", index=False)
    frame.to_csv("a.csv", index=False)
    for _ in range(2):
        run("a*")
        assert n_answers() == 160
