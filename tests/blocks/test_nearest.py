import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from streamkit.blocks.micro import MicroClusters, absorb
from streamkit.blocks.nearest import nearest_centers


def assert_nearest(rows, centers):
    indices, distances = nearest_centers(rows, centers)
    expected = cdist(rows, centers, "sqeuclidean")
    np.testing.assert_allclose(distances, expected.min(axis=1), rtol=1e-3)
    np.testing.assert_allclose(distances, expected[np.arange(len(rows)), indices], rtol=1e-12)


@given(
    st.integers(0, 70), st.integers(1, 40), st.integers(1, 30), st.sampled_from([1e-60, 1, 1e60])
)
def test_the_nearest_centre_is_found_in_any_unit(n_rows, n_features, n_centers, unit):
    rng = np.random.default_rng(n_rows)
    assert_nearest(*(unit * rng.normal(size=(n, n_features)) for n in (n_rows, n_centers)))


def test_rows_need_not_be_contiguous():
    rows = np.random.default_rng(0).normal(size=(100, 6))
    assert_nearest(rows[::2, ::2], rows[:5, :3].copy())


@pytest.mark.parametrize("far", [1e9, 1e90])
@pytest.mark.parametrize("place", [0, 5])
def test_one_far_centre_does_not_blur_the_others(far, place):
    rng = np.random.default_rng(0)
    centers = rng.normal(size=(9, 3))
    centers[place] = far
    assert_nearest(np.vstack([rng.normal(size=(40, 3)), centers]), centers)


def test_runs_of_one_row():
    rng = np.random.default_rng(0)
    rows = np.repeat(rng.normal(size=(8, 3)), rng.integers(1, 60, 8), axis=0)
    assert_nearest(rows, rng.normal(size=(6, 3)))


@pytest.mark.parametrize("shift", [0, -23_000, 1e9])
def test_a_micro_cluster_is_exact_far_from_the_origin(shift):
    corners, micro = shift + np.array([[0.0, 0], [0, 2], [2, 0], [2, 2]]), MicroClusters.empty(1, 2)
    for row in range(4):
        absorb(micro, 0, corners, row, 1.0, 0.0)
    assert micro.variances[0] == pytest.approx(2, rel=1e-6)
    np.testing.assert_allclose(micro.centers[0] - shift, 1, atol=1e-6)


def test_an_edit_to_a_called_kernel_is_noticed(tmp_path):
    (package := tmp_path / "edited").mkdir()
    (package / "__init__.py").touch()
    source = "from streamkit import kernel\n{}\n@kernel\ndef {}():\n    return {}\n"
    (package / "outer.py").write_text(source.format("from .inner import inner", "outer", "inner()"))
    command = [sys.executable, "-B", "-c", "from edited.outer import outer; print(outer())"]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    for value in (1, 2):
        (package / "inner.py").write_text(source.format("", "inner", value))
        assert int(subprocess.check_output(command, cwd=tmp_path, env=environment)) == value


def test_a_kernel_follows_a_constant_from_its_folder(tmp_path):
    source = "import streamkit\nfrom const import F\n@streamkit.kernel\ndef f():\n    return F\n"
    (tmp_path / "own.py").write_text(source)
    command = [sys.executable, "-B", "-c", "from own import f; print(f())"]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    for value in (2, 30):
        (tmp_path / "const.py").write_text(f"F = {value}\n")
        assert int(subprocess.check_output(command, cwd=tmp_path, env=environment)) == value
