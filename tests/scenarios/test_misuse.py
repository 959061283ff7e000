"""Slips of habit and awkward machines end in a result or a clear error, and never in a crash."""

import os
import signal
import subprocess
import sys
import time

import click
import numpy as np
import pytest

import streamkit
from streamkit import registry
from streamkit.cli import main
from tests.running.sensors import blobs

ROWS = np.random.default_rng(0).normal(size=(600, 2))
BUILT_IN = [
    name for name, (plugin, *_) in registry.installed("learner").items() if plugin.is_built_in
]


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_trained_models_parameters_are_fixed(name):
    model = streamkit.make_learner(name)
    model.horizon = 700
    with pytest.raises(streamkit.ParameterError, match="batch_size must be"):
        model.batch_size = 0
    model.learn_many(ROWS)
    key = "n_clusters" if "n_clusters" in model.settings else "horizon"
    for change in (lambda: setattr(model, key, 20), lambda: model.clone({key: 20}, True)):
        with pytest.raises(streamkit.ParameterError, match=f"{key} cannot change"):
            change()
    assert model.clone(include_attributes=True).n_rows == model.n_rows
    assert model.clone({key: 20}).settings == model.settings | {key: 20}


def test_the_rate_of_alerts_may_change():
    model = streamkit.make_learner("gaussian")
    model.learn_many(ROWS)
    before = model.threshold
    model.mutate({"false_alarm_rate": 0.1})
    assert model.threshold < before


def test_a_label_is_not_taken_for_a_weight():
    model = streamkit.make_learner("kmeans")
    for learner in (model, streamkit.ClusterFeatures(model)):
        with pytest.raises(TypeError):
            learner.learn_one({"a": 1.0}, 0)
        with pytest.raises(TypeError):
            learner.learn_many(ROWS, np.zeros(len(ROWS)))


KERNEL = """
import numpy as np, streamkit
@streamkit.kernel
def total(values):
    return values[0] + values[1]
print(total(np.ones(2)))
"""


def python(*arguments, **environment):
    command, environment = [sys.executable, *map(str, arguments)], os.environ | environment
    return subprocess.run(
        command, env=environment, capture_output=True, text=True, check=True
    ).stdout


def test_a_kernel_needs_no_source_file_and_no_sound_cache(tmp_path):
    assert python("-c", KERNEL) == "2.0\n"
    (script := tmp_path / "script.py").write_text(KERNEL)
    for pattern, damage in (("", b""), ("*.nbi", b""), ("*.nbc", b"\x80\x04junk")):
        for path in (tmp_path / "cache").rglob(pattern) if pattern else ():
            path.write_bytes(damage)
        assert python(script, NUMBA_CACHE_DIR=str(tmp_path / "cache")) == "2.0\n"
    assert list((tmp_path / "cache").rglob("*.nbi"))
    (tmp_path / "__pycache__").write_text("a file, so no folder can be made")
    nowhere = dict.fromkeys(("NUMBA_CACHE_DIR", "HOME", "XDG_CACHE_HOME"), str(script))
    assert python(script, **nowhere) == "2.0\n"


def test_it_runs_without_the_compiler():
    learners = [word for name in ("atpc", "kmeans", "gaussian") for word in ("--learner", name)]
    command = ["-m", "streamkit", "run", *learners, "--stream", "rbf", "--limit", 200]
    assert python(*command, NUMBA_DISABLE_JIT="1").count("\n") == 201


def test_a_glob_is_not_expanded_on_windows(monkeypatch):
    monkeypatch.setattr(click.Command, "main", lambda _, **options: options)
    assert main.main() == {"windows_expand_args": False}


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_workers_end_with_a_killed_command(tmp_path):
    for part in range(2):
        blobs(1_500, seed=part)[0].to_csv(tmp_path / f"{part}.csv", index=False)
    (tmp_path / "slow.py").write_text(
        "import pathlib, time, streamkit_plugins\n"
        "class Slow(streamkit_plugins.KMeans):\n"
        "    def update(self, X, w):\n"
        "        pathlib.Path('begun').touch()\n"
        "        time.sleep(600)\n"
    )
    command = [sys.executable, "-m", "streamkit", "fit", "--learner", "slow.py:Slow", "--jobs", "2"]
    command += ["--stream", "*.csv", "--output", "m.sk"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE) as process:
        while not (tmp_path / "begun").exists():
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(signal.SIGKILL)
        process.communicate(timeout=60)  # The pipe closes once its last writer has ended.
