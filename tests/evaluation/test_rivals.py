"""scikit-learn's estimators and MOA's own learners."""

import numpy as np
import pytest
from sklearn import cluster, ensemble, metrics, neighbors

import streamkit
from streamkit.moa_bridge import java
from tests.running.sensors import cli


def rbf(n_rows):
    rows = next(streamkit.make_stream("rbf").chunks(n_rows))
    return rows.points, rows.labels


def test_partial_fit_scores_as_a_plain_loop_does():
    rows, labels = rbf(600)
    model, expected = cluster.Birch(threshold=0.05, n_clusters=5), []
    for start in (200, 400):
        found = model.partial_fit(rows[start - 200 : start]).predict(rows[start : start + 200])
        expected.append(metrics.adjusted_rand_score(labels[start : start + 200], found))
    text = "sklearn.cluster.Birch:threshold=0.05,n_clusters=classes"
    result = streamkit.evaluate(text, "rbf", "ari", limit=600, window=200)
    assert list(result.runs[0].windows["ari"]) == pytest.approx(expected)


def test_a_batch_method_answers_by_the_nearest_row_of_the_window_before():
    rows, labels = rbf(400)
    found = cluster.HDBSCAN(copy=True).fit_predict(rows[:200])
    found = neighbors.KNeighborsClassifier(1).fit(rows[:200], found).predict(rows[200:])
    result = streamkit.evaluate(
        [cluster.HDBSCAN(copy=True), "kmeans"], "rbf", limit=400, window=200
    )
    assert result.runs[0].mean["ari"] == pytest.approx(
        metrics.adjusted_rand_score(labels[200:], found)
    )
    assert "fitted anew on each window" in result.to_markdown()


def test_an_outlier_detector_gets_the_seed_and_scores_the_next_window():
    rows, labels = rbf(400)
    model = ensemble.IsolationForest(n_estimators=10, random_state=3).fit(rows[:200])
    text = "sklearn.ensemble.IsolationForest:n_estimators=10"
    mean = streamkit.evaluate(text, "rbf:seed=1", limit=400, window=200, seed=3).mean
    assert mean["alerts"] == np.mean(model.predict(rows[200:]) == -1)
    scores = -model.score_samples(rows[200:])
    assert mean["roc-auc"] == pytest.approx(metrics.roc_auc_score(labels[200:] == -1, scores))


def test_moa_says_what_it_needs(monkeypatch):
    def absent(name):
        raise java.metadata.PackageNotFoundError(name)

    monkeypatch.setattr(java.metadata, "distribution", absent)
    with pytest.raises(streamkit.ParameterError, match="extra `moa`"):
        java._start.__wrapped__()


@pytest.mark.usefixtures("data")  # Where the data sets are, Java and CapyMOA are too.
class TestMoa:
    @pytest.mark.parametrize(
        "text",
        [
            "clustream.WithKmeans:n_clusters=5,reach=inf",
            "clustree.ClusTree:n_clusters=5,reach=inf",
            "denstream.WithDBSCAN:epsilon=0.03,reach=3",
        ],
    )
    def test_its_clusterers_find_the_clusters_and_never_see_a_label(self, text):
        chunk = next(streamkit.make_stream("rbf:noise=0,dims=3").chunks(3_000))
        true, wrong = (
            streamkit.evaluate(
                f"moa.clusterers.{text}", list(zip(chunk.points, y, strict=True))
            ).mean
            for y in (chunk.labels, chunk.labels[::-1])
        )
        assert true["ari"] > 0.7
        assert true["silhouette"] == wrong["silhouette"]

    def test_without_java_it_says_so(self, monkeypatch):
        def absent(*_, **__):
            raise java.jpype.JVMNotFoundException

        monkeypatch.setattr(java.jpype, "isJVMStarted", bool)
        monkeypatch.setattr(java.jpype, "startJVM", absent)
        with pytest.raises(streamkit.ParameterError, match="need Java"):
            java._start.__wrapped__()

    def test_its_detectors_rank_noise_high(self):
        result = streamkit.evaluate("moa.classifiers.oneclass.HSTrees", "rbf", limit=2_000)
        assert result.mean["roc-auc"] > 0.8

    @pytest.mark.parametrize(
        ("text", "message"),
        [
            ("clusterers.denstream.WithDBSCAN:epsilonn=1", "epsilon"),
            ("clusterers.denstream.WithDBSCAN:epsilon=7", "cannot be 7"),
            ("clusterers.clustree.ClusTree", "give it n_clusters"),
            ("clusterers.Nothing", "MOA has no class"),
            ("classifiers.trees.HoeffdingTree", "neither"),
        ],
    )
    def test_a_wrong_request_is_named(self, text, message):
        options = "--learner", f"moa.{text}", "--stream", "rbf", "--limit", 2_000
        assert message in cli("evaluate", *options, status=2).stderr


def test_show_takes_the_number_of_classes_and_names_a_failure():
    figure = streamkit.show("kmeans:n_clusters=classes", "shapes", limit=500)
    assert "6 clusters" in figure.axes[0].get_title()
    with pytest.raises(streamkit.StreamkitError, match="threshold"):
        streamkit.show("sklearn.cluster.Birch:threshold=-1", "rbf", limit=500)
