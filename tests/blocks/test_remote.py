import numpy as np
import pytest

from streamkit.blocks.remote import remote, remote_rows


@pytest.mark.parametrize("n_features", [1, 2, 50])
@pytest.mark.parametrize("far", [[], [1e3], [1e3, 1e6, 1e90]])
def test_a_few_far_rows_are_remote(n_features, far):
    rows = np.random.default_rng(0).normal(size=(200, n_features))
    rows[: len(far), 0] = far
    assert np.flatnonzero(remote_rows(rows)).tolist() == list(range(len(far)))


def test_more_than_the_share_are_part_of_the_data():
    rows, weights = np.random.default_rng(0).normal(size=(100, 2)), np.ones(100)
    rows[:60] += 1e6
    weights[:60] = 0.01
    assert remote(rows, weights, 0.02).tolist() == [True] * 60 + [False] * 40
    assert not remote(rows, weights, 0.01).any()


def test_nothing_is_remote_from_identical_rows():
    assert not remote_rows(np.append(np.zeros(99), 5.0)[:, np.newaxis]).any()
