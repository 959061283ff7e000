"""The paper's literal rule."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import KMeans

import streamkit
from tests.contracts.learners import blobs
from tests.learners.test_atpc import taught


def literal_reference(rows, threshold):
    """The paper's online rule, keeping every row."""
    groups = []
    for row in rows:
        nearest = min(groups, key=lambda g: np.linalg.norm(np.mean(g, axis=0) - row), default=None)
        if nearest and 2 * np.sqrt(np.var([*nearest, row], axis=0).sum()) <= threshold:
            nearest.append(row)
        else:
            groups.append([row])
    return groups


def literal(threshold, **settings):
    paper = {"n_clusters": 3, "horizon": None, "noise_cut": 0.45, "batch_size": 1}
    return {"threshold": threshold} | paper | settings


@given(st.integers(0, 1_000), st.integers(1, 4), st.floats(0.1, 3), st.sampled_from([1, 16]))
def test_the_literal_rule_equals_a_plain_reference(seed, n_features, threshold, batch_size):
    rows = np.random.default_rng(seed).normal(size=(60, n_features))
    groups = literal_reference(rows, threshold)
    micro = taught(rows, **literal(threshold, batch_size=batch_size)).query().micro
    assert micro.weights.tolist() == [len(group) for group in groups]
    np.testing.assert_allclose(micro.centers, [np.mean(group, axis=0) for group in groups])
    radii = [np.sqrt(np.var(group, axis=0).sum()) for group in groups]
    np.testing.assert_allclose(micro.radii, radii, atol=1e-12)


def test_the_literal_offline_step_is_k_means_on_the_heaviest_55_percent():
    answer = taught(blobs(1_000)[0], **literal(0.5)).query()
    kept = np.argsort(answer.micro.weights, kind="stable")[int(0.45 * len(answer.micro)) :]
    oracle = KMeans(3, n_init=5, random_state=0)
    oracle.fit(answer.micro.centers[kept], sample_weight=answer.micro.weights[kept])
    np.testing.assert_allclose(
        sorted(answer.centers.tolist()), sorted(oracle.cluster_centers_.tolist())
    )


def test_it_is_recut_and_merged_by_k_means():
    model = taught(blobs(2_000)[0], **literal(0.5))
    model.merge(taught(blobs(2_000, seed=1)[0], **literal(0.5)))
    assert model.query().micro.weights.sum() == 4_000
    assert (len(model.recut(5).centers), len(model.centers)) == (5, 3)


def test_it_does_not_merge_with_a_recut_of_the_default():
    rows = blobs(1_000)[0]
    recut = taught(rows, **literal(0.5, n_clusters=None, batch_size=500)).recut(3)
    with pytest.raises(streamkit.ParameterError, match="cannot merge the paper's rule"):
        taught(rows, **literal(0.5, batch_size=500)).merge(recut)
