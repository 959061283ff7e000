"""Against a real `dask scheduler` and two `dask worker` processes, all on loopback."""

import contextlib
import json
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from distributed import Client

import streamkit
from streamkit.workers import executors as parallel
from streamkit.workers.pool import Workers
from tests.running.sensors import cli
from tests.scaling.fitting import fit, mortal, saved

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@contextlib.contextmanager
def dask(folder, *arguments):
    command = [sys.executable, "-m", "dask", *map(str, arguments), *LOOPBACK]
    with (folder / "log").open("a") as log:
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


@contextlib.contextmanager
def start_cluster(folder, n_workers):
    contact, one_thread = folder / "scheduler.json", ["--nthreads", 1, "--no-nanny"]
    with contextlib.ExitStack() as stack:
        start = ["scheduler", "--port", 0, "--scheduler-file", contact]
        processes = [stack.enter_context(dask(folder, *start))]
        deadline = time.monotonic() + 120
        while not (contact.exists() and contact.read_text().endswith("}")):
            assert time.monotonic() < deadline, (folder / "log").read_text()
            time.sleep(0.05)
        address = json.loads(contact.read_text())["address"]
        for _ in range(n_workers):
            join = ["worker", address, *one_thread, "--local-directory", folder]
            processes.append(stack.enter_context(dask(folder, *join)))
        with Client(address, set_as_default=False) as client:
            if n_workers:
                client.wait_for_workers(n_workers, timeout=120)
        yield address, *processes


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with start_cluster(tmp_path_factory.mktemp("cluster"), 2) as started:
        yield started


def test_a_cluster_gives_the_model_and_the_notices_of_one_process(cluster, parts):
    assert saved(parts, "--scheduler", cluster[0]) == saved(parts)
    assert fit(parts, "--scheduler", cluster[0]).stderr == fit(parts).stderr


@pytest.mark.parametrize("stream", ["parts/part-0.parquet", "rbf"])
def test_one_part_is_learned_on_the_cluster_too(cluster, parts, stream):
    options = [stream, "--limit", 1_200]
    assert saved(*options, "--scheduler", cluster[0]) == saved(*options)


def test_a_grid_has_the_same_scores_on_a_cluster(cluster, parts):
    def scores(*options):
        grid = ["--learner", "atpc", "--learner", "kmeans", "--seeds", 2, "--limit", 3_000]
        streams = ["--stream", "rbf", "--stream", parts, "--measure", "ssq"]
        runs = json.loads(cli("evaluate", *grid, *streams, "--json", *options).stdout)["runs"]
        return [(run["learner"], run["stream"], run["seed"], run["mean"]) for run in runs]

    assert len(here := scores()) == 8
    assert scores("--scheduler", cluster[0]) == here


def test_an_unreadable_part_is_named(cluster, parts):
    Path("parts/part-7.parquet").write_bytes(b"PAR1 and no more")
    error = fit(parts, "--scheduler", cluster[0], status=1).stderr
    assert "part-7.parquet is not readable as Parquet" in error


def test_a_result_counts_though_its_worker_dies_while_it_travels(cluster, monkeypatch):
    async def gather_and_lose(client, futures, gather=Client._gather):
        results = await gather(client, futures)
        futures[0]._state.lose()  # What the scheduler's report of the death does.
        return results

    monkeypatch.setattr(Client, "_gather", gather_and_lose)
    with Workers(1, cluster[0]) as workers:
        assert list(workers.results([lambda: "done"])) == ["done"]


def test_a_killed_worker_changes_no_result(cluster, parts):
    address, _, *workers = cluster
    expected = saved(parts, learners=[mortal()])
    Path("lives/one").touch()
    assert saved(parts, "--scheduler", address, learners=[mortal()]) == expected
    assert sorted(worker.poll() is None for worker in workers) == [False, True]


def test_losing_all_workers_is_an_error_and_no_endless_wait(cluster, parts, monkeypatch):
    monkeypatch.setattr(parallel, "FIRST_WORKER_SECONDS", 0.2)
    Path("lives/one").touch()
    Path("lives/two").touch()
    error = fit(parts, "--scheduler", cluster[0], learners=[mortal()], status=1).stderr
    assert "has no workers" in error


def test_a_grid_that_loses_its_only_worker_ends_too(tmp_path, parts, monkeypatch):
    monkeypatch.setattr(parallel, "FIRST_WORKER_SECONDS", 0.2)
    Path("lives/one").touch()
    with start_cluster(tmp_path, 1) as (address, *_):
        grid = ["--learner", mortal(), "--stream", "rbf", "--seeds", 3, "--scheduler", address]
        assert "has no workers" in cli("evaluate", *grid, status=1).stderr


def test_a_scheduler_that_dies_is_named(tmp_path, monkeypatch):
    with start_cluster(tmp_path, 1) as (address, scheduler, _):
        monkeypatch.setattr(parallel, "CONNECT_SECONDS", 2)
        with Workers(1, address) as workers:
            threading.Timer(0.3, scheduler.kill).start()
            with pytest.raises(streamkit.InputError, match=f"{address} went away"):
                list(workers.results([lambda: time.sleep(60)]))


def test_an_unreachable_scheduler_is_named(parts, monkeypatch):
    monkeypatch.setattr(parallel, "CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        error = fit(parts, "--scheduler", address, status=1).stderr
    assert f"no Dask scheduler answers at {address}" in error
