"""Figures that a poor learner could win are undefined, or earn no mark."""

import math
import time

import numpy as np
import pytest
from river import cluster

import streamkit
from streamkit.evaluation.snapshots import take_snapshots
from tests.evaluation.toys import Latest, Rows, blobs
from tests.running.sensors import cli


class Dice(streamkit.Clustering):
    def assign(self, X):
        return np.random.default_rng(0).choice(self.ids, len(X))


class Random(Latest):
    def query(self):
        return Dice([[0, 0], [1, 1], [2, 2]])


def test_cmm_is_undefined_where_all_classes_merge_and_unmarked_where_most_do():
    rng = np.random.default_rng(0)
    points, labels = rng.normal(size=(3_000, 2)), rng.integers(6, size=3_000)
    assert math.isnan(streamkit.evaluate(Random(), Rows(points, labels)).mean["cmm"])
    points[labels == 0] += 50
    text = streamkit.evaluate([Random(), Latest()], Rows(points, labels)).to_text(width=300)
    assert "None is marked best in CMM" in text
    assert "*" not in next(line for line in text.splitlines() if line.startswith("CMM"))


class Halves(streamkit.Clustering):
    def assign(self, X):
        return (X[:, 0] > 0).astype(int)


@pytest.mark.parametrize("kind", [Halves, streamkit.Clustering, streamkit.Partition])
def test_clusters_without_radii_have_their_own_shape_under_moas_protocol(kind):
    points = np.array([[-1.0, 0], [1, 0], [-5, 3]])
    covered = kind([[-1, 0], [1, 0]]).covers(points)
    assert covered.tolist() == [[True, False], [False, True], [True, False]]


def test_work_that_is_put_off_until_prediction_counts():
    class Lazy(cluster.KMeans):
        def predict_one(self, x):
            until = time.thread_time() + 1e-3
            while time.thread_time() < until:
                pass
            return 0

        def learn_one(self, x):
            pass

    (run,) = streamkit.evaluate(Lazy(), "rbf", "ssq", limit=200, window=50).runs
    assert run.rows_per_second <= 1_000


def test_a_check_that_compares_with_chance_is_not_judged():
    result = cli("check", "kmeans:n_clusters=3,batch_size=100", "--only", "units")
    assert result.stdout.startswith("ok")
    assert streamkit.testing.check_units(Lump()).startswith("not judged")


class Lump(streamkit.Clusterer):
    def init(self, n_features):
        self.n_features = n_features

    def update(self, X, w):
        pass

    def query(self):
        return streamkit.Clustering(np.zeros((1, self.n_features)))


def test_a_picture_has_the_last_rows_of_a_whole_window():
    points, labels = blobs(800)
    (last,) = take_snapshots(Latest(), Rows(points, labels), window=500, limit=None, most=1)
    np.testing.assert_array_equal(last.points, points[-500:])


def test_a_detectors_measure_needs_labels():
    with pytest.raises(streamkit.InputError, match="roc-auc needs labels"):
        streamkit.evaluate("gaussian", np.random.default_rng(0).random((500, 2)), "roc-auc")
