import socket
import sys

import pytest

import streamkit
from streamkit.evaluation.grid import Interrupted
from streamkit.workers import executors as parallel
from streamkit_generators import RandomRBFEvents
from tests.evaluation.toys import (
    Breaks,
    Crashes,
    FromLatest,
    Interrupts,
    Latest,
    Rows,
    blobs,
    pairs,
)

SMALL = {"measures": "ari", "limit": 600, "window": 100}
LEARNERS = [Latest(radius=0.1), Latest(radius=0.3)]


def scores(result):
    return [(run.stream, run.learner, run.seed, run.mean, run.windows) for run in result.runs]


def test_a_run_in_a_grid_equals_the_same_run_alone():
    grid = streamkit.evaluate(LEARNERS, ["rbf", "rbf:dims=3"], seed=4, seeds=2, **SMALL)
    assert len({run.mean["ari"] for run in grid.runs}) == 8
    for run in grid.runs:
        learner = Latest(radius=run.learner_parameters["radius"])
        assert streamkit.evaluate(learner, run.stream, seed=run.seed, **SMALL).mean == run.mean


def test_seeds_go_to_all_that_do_not_fix_their_own():
    learners = ["kmeans", "kmeans:seed=1", Latest(), Latest(seed=9)]
    streams = ["rbf", "rbf:seed=1", RandomRBFEvents(dims=3), RandomRBFEvents(seed=9)]
    runs = streamkit.evaluate(learners, streams, seed=5, **SMALL).runs
    assert [run.learner_parameters["seed"] for run in runs[:4]] == [5, 1, 5, 9]
    assert [run.stream_parameters["seed"] for run in runs[::4]] == [5, 1, 5, 9]
    assert runs[8].stream == "rbf:dims=3"


def test_a_measure_may_be_named_as_the_table_prints_it():
    result = streamkit.evaluate([Latest(), FromLatest()], "rbf", ["ARI", "ROC-AUC"], limit=600)
    assert [list(run.mean)[:2] for run in result.runs] == [
        ["ari", "clusters"],
        ["roc-auc", "alerts"],
    ]


def test_a_copy_is_trained_and_handed_back():
    model = Latest()
    first, second = (streamkit.evaluate(model, "rbf", jobs=2, **SMALL) for _ in range(2))
    assert (model.n_rows, first.model.n_rows) == (0, 600)
    assert scores(first) == scores(second)
    with pytest.raises(streamkit.ParameterError, match="single run"):
        _ = streamkit.evaluate(model, "rbf", seeds=2, **SMALL).model


@pytest.mark.parametrize("stream", [iter(pairs(*blobs(600))), "rbf:seed=none"])
def test_rows_that_come_only_once_serve_every_learner_and_seed(stream):
    result = streamkit.evaluate([Latest(0.2), Latest(0.2)], stream, seeds=2, jobs=2, **SMALL)
    assert [run.points for run in result.runs] == [600] * 4
    assert all(run.windows == result.runs[0].windows for run in result.runs)


def test_a_failing_learner_spoils_no_other(caplog):
    result = streamkit.evaluate([Breaks(), Latest()], "rbf", **SMALL)
    assert [bool(run.error) for run in result.runs] == [True, False]
    assert result.runs[0].mean == {}
    assert result.runs[1].mean == streamkit.evaluate(Latest(), "rbf", **SMALL).mean
    assert "Breaks failed on rbf" in caplog.text
    with pytest.raises(RuntimeError, match="worn out"):
        streamkit.evaluate(Breaks(), "rbf", **SMALL)


def test_the_number_of_jobs_changes_nothing():
    one, two = (streamkit.evaluate(LEARNERS, "rbf", seeds=3, jobs=n, **SMALL) for n in (1, 2))
    assert scores(one) == scores(two)


def test_a_learner_that_kills_its_process_spoils_no_other():
    crashed, sound = streamkit.evaluate([Crashes(), Latest()], "rbf", jobs=2, **SMALL).runs
    assert "crashed" in crashed.error
    assert (sound.error, sound.points) == (None, 600)


def test_ctrl_c_carries_the_result_so_far():
    with pytest.raises(Interrupted) as caught:
        streamkit.evaluate(Interrupts(), "rbf", seeds=2, **SMALL)
    (run,) = caught.value.result.runs
    assert (run.points, run.n_windows) == (300, 2)
    assert run.mean == streamkit.evaluate(Latest(), "rbf", **SMALL | {"limit": 300}).mean


def test_a_dask_cluster_gives_the_same_result():
    from distributed import LocalCluster

    settings = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    with LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **settings) as cluster:
        address = cluster.scheduler_address
        remote = streamkit.evaluate(LEARNERS, "rbf", seeds=2, scheduler=address, **SMALL)
    assert scores(remote) == scores(streamkit.evaluate(LEARNERS, "rbf", seeds=2, **SMALL))


def test_an_unreachable_scheduler_is_named(monkeypatch):
    monkeypatch.setattr(parallel, "CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(streamkit.InputError, match=f"no Dask scheduler answers at {address}"):
            streamkit.evaluate(LEARNERS, "rbf", scheduler=address)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(streamkit.ParameterError, match=r"streamkit-ml\[dask\]"):
        streamkit.evaluate(LEARNERS, "rbf", scheduler="unused")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"window": 1}, "window must be an integer >= 2"),
        ({"window": 10**9}, "window must be"),
        ({"limit": 0}, "limit must be"),
        ({"seeds": 0}, "seeds must be"),
        ({"jobs": 0}, "jobs must be"),
        ({"protocol": "holdout"}, "prequential, or moa"),
        ({"measures": "purty"}, "did you mean 'purity'"),
        ({"measures": "rocauc"}, "did you mean 'roc-auc'"),
        ({"measures": "ARI-joined"}, "always reported"),
        ({"measures": ["ari", "ari"]}, "given twice"),
        ({"measures": "f1"}, "f1 is a measure for detectors"),
        ({"label": "y"}, "label is for files"),
        ({"limt": 5}, "did you mean 'limit'"),
        ({"jobs": 2, "scheduler": "unused"}, "not both"),
    ],
)
def test_a_wrong_setting_is_refused_before_any_work(arguments, message):
    model = Latest()
    with pytest.raises(streamkit.ParameterError, match=message):
        streamkit.evaluate(model, Rows(*blobs(100)), **arguments)
    assert model.n_rows == 0
