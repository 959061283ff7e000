"""Signals and pipes, with real processes."""

import contextlib
import signal
import subprocess
import sys
import time

import pytest

import streamkit
from tests.running.sensors import LEARNERS, blobs, cli

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")


@contextlib.contextmanager
def started(*arguments):
    command = [sys.executable, "-m", "streamkit", "run", *LEARNERS, *map(str, arguments)]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, bufsize=0, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_slow_pipe_is_answered_row_by_row_and_a_signal_saves(tmp_path, number):
    header, *lines = blobs(200)[0].to_csv(index=False).encode().splitlines(keepends=True)
    arguments = ["--stream", "-", "--checkpoint", tmp_path / "m.sk"]
    unbroken = cli("run", *LEARNERS, "--stream", "-", input=b"".join([header, *lines])).stdout_bytes
    with started(*arguments) as process:
        process.stdin.write(header + lines[0])
        written = process.stdout.readline() + process.stdout.readline()
        for line in lines[1:40]:
            process.stdin.write(line)
            written += process.stdout.readline()
        process.stdin.write(lines[40][:25])
        process.send_signal(number)
        assert process.wait(180) == 128 + number
        assert b"Traceback" not in process.stderr.read()
    rest = cli("run", *arguments, input=b"".join([header, *lines[40:]])).stdout_bytes
    assert written + rest.partition(b"\n")[2] == unbroken


def test_kills_lose_and_double_no_row(tmp_path):
    for part in range(30):
        blobs(1_500, seed=part)[0].to_csv(tmp_path / f"part{part}.csv", index=False)
    source, output = ["--stream", tmp_path / "part*.csv"], tmp_path / "out.csv"
    unbroken = cli("run", *LEARNERS, *source).stdout
    arguments = [*source, "--output", output, "--checkpoint", tmp_path / "m.sk"]
    for share, interval in ((0.0, 0), (0.3, 0), (0.5, 60), (0.7, 0)):
        with started(*arguments, "--checkpoint-every", interval) as process:
            size = share * len(unbroken)
            wait_for(lambda size=size: output.exists() and output.stat().st_size > size)
            process.kill()
    assert 0 < streamkit.load(tmp_path / "m.sk").n_rows < 45_000
    cli("run", *arguments)
    assert output.read_text() == unbroken


def test_a_silent_pipe_is_checkpointed_and_a_kill_loses_no_answer(tmp_path):
    header, *lines = blobs(30)[0].to_csv(index=False).encode().splitlines(keepends=True)
    path, output = tmp_path / "m.sk", tmp_path / "out.csv"
    arguments = ["--stream", "-", "--checkpoint", path, "--output", output]
    with started(*arguments, "--checkpoint-every", 0.3) as process:
        process.stdin.write(b"".join([header, *lines[:5]]))
        wait_for(path.exists)
        process.stdin.write(b"".join(lines[5:10]))
        wait_for(lambda: streamkit.load(path).n_rows == 10)
    with output.open("ab") as file:
        file.write(b"11,0,0,0,,ok\n12,0,")
    cli("run", *arguments, input=header + lines[12])
    assert [line.count(",") for line in output.read_text().splitlines()] == [5] * 13


def test_a_closed_pipe_ends_the_run_quietly():
    with started("--stream", "rbf", "--limit", 10**9) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.wait(180) == 0
        assert b"Error" not in process.stderr.read()
