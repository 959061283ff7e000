"""Saved results, joined and compared."""

import numpy as np
import pytest
from scipy import stats

import streamkit
from streamkit.evaluation.report.statistics import Comparison, holm
from streamkit.evaluation.result.run import Run
from tests.running.sensors import cli

SMALL = {"limit": 600, "window": 200, "seeds": 2}


def result_of(scores, measure="ari"):
    """From scores by stream, learner and seed."""
    runs = [
        Run(f"L{learner}", f"S{stream}", seed, 10, mean={measure: float(score)}, window=5)
        for (stream, learner, seed), score in np.ndenumerate(scores)
    ]
    for run in runs:
        run.smaller_is_better = ["ssq"]
    return streamkit.Result(runs, {"protocol": "prequential"})


def test_holms_correction_of_a_textbook_case():
    assert holm(np.array([0.01, 0.04, 0.03, 0.005])) == pytest.approx([0.03, 0.06, 0.06, 0.02])


def test_ranks_tests_and_cliques():
    scores = np.random.default_rng(0).normal([5, 5, 0, 0.01], 0.5, (12, 4))
    found = Comparison("abcd", scores)
    assert found.ranks == pytest.approx((1 + np.argsort(np.argsort(-scores))).mean(axis=0))
    assert found.friedman == pytest.approx(stats.friedmanchisquare(*scores.T).pvalue)
    assert found.p_values[0, 2] == pytest.approx(6 * 2 / 2**12)
    assert [set(each) for each in found.cliques()] == [{0, 1}, {2, 3}]


def test_a_failure_ranks_last_and_a_cost_counts_downward():
    assert Comparison("ab", np.array([[np.nan, -5.0]])).ranks.tolist() == [2, 1]
    report = streamkit.Report(result_of([[[1.0], [2.0]]], "ssq"))
    assert report.comparison("ssq").ranks.tolist() == [1, 2]


@pytest.mark.parametrize("seed", range(8))
def test_of_two_learners_both_are_bold_unless_a_paired_t_test_parts_them(seed):
    scores = np.random.default_rng(seed).normal([[0.5], [0.6]], 0.06, (2, 4))
    rows = result_of(scores[np.newaxis]).to_markdown().splitlines()[2:4]
    assert all("**" in row for row in rows) == (stats.ttest_rel(*scores).pvalue > 0.05)


def test_saved_results_are_joined_as_if_run_together(tmp_path):
    streams, paths = ["rbf", "shapes"], [tmp_path / "a.json", tmp_path / "b.json"]
    for path, learner in zip(paths, ["kmeans", "clustree"], strict=True):
        path.write_text(streamkit.evaluate(learner, streams, **SMALL).to_json())
    together = streamkit.evaluate(["kmeans", "clustree"], streams, **SMALL)
    loaded = streamkit.Result.load(*paths)
    assert loaded.to_csv("window") == together.to_csv("window")
    text = cli("report", *paths, "--measure", "ARI").stdout
    assert text.strip() == streamkit.Report(together, "ari").to_text()
    assert "streamkit's variant of ClusTree" in text


@pytest.mark.parametrize(
    ("learner", "changes", "message"),
    [
        ("fcm", {"limit": 800}, "other rows"),
        ("fcm", {"seed": 2}, "different seeds"),
        ("fcm", {"scale": "standard"}, "other rows"),
        ("fcm", {"protocol": "moa"}, "protocols"),
        ("kmeans=kmeans:n_clusters=2", {}, "other parameters"),
    ],
)
def test_results_that_cannot_be_compared_are_refused(tmp_path, learner, changes, message):
    (tmp_path / "a.json").write_text(streamkit.evaluate("kmeans", "rbf", **SMALL).to_json())
    (tmp_path / "b.json").write_text(
        streamkit.evaluate(learner, "rbf", **SMALL | changes).to_json()
    )
    with pytest.raises(streamkit.InputError, match=message):
        streamkit.Result.load(tmp_path / "a.json", tmp_path / "b.json")


@pytest.mark.parametrize("text", ["", "[]", '{"runs": 1}', "a,b"])
def test_another_file_is_refused_by_name(tmp_path, text):
    (tmp_path / "a.json").write_text(text)
    assert "a.json is no result" in cli("report", tmp_path / "a.json", status=1).stderr


def test_a_score_against_a_parameter():
    result = streamkit.evaluate([f"kmeans:n_clusters={k}" for k in (5, 2)], "rbf", limit=600)
    (line,) = streamkit.Report(result).plot_parameter("n_clusters", "ari").axes[0].lines
    assert line.get_xydata().tolist() == [
        [2, result.runs[1].mean["ari"]],
        [5, result.runs[0].mean["ari"]],
    ]


def test_a_long_legend_stays_inside_the_picture():
    learners = {f"{index} {'a very long name ' * 8}": "kmeans" for index in range(5)}
    figure = streamkit.evaluate(learners, "rbf", "ari", **SMALL).plot()
    figure.draw_without_rendering()
    box = figure.legends[0].get_window_extent()
    assert all(figure.bbox.contains(*corner) for corner in box.corners())
    assert not figure.axes[0].collections


def test_wide_latex_tables_are_cut_into_blocks():
    report = streamkit.Report(result_of(np.random.default_rng(0).random((2, 8, 3))))
    assert [report.to_latex("ari", width).count("mean rank") for width in (500, 250)] == [1, 3]


def test_a_report_replaces_only_an_earlier_reports_files(tmp_path):
    streamkit.Report(result_of([[[1.0], [2.0]]], "ssq"), "ssq").save(tmp_path, "svg")
    report = streamkit.Report(result_of([[[1.0]]]), "ari")
    assert {*report.save(tmp_path)} == {*tmp_path.iterdir()}
    (tmp_path / "report.md").write_text("mine")
    with pytest.raises(streamkit.ParameterError, match="no report of streamkit"):
        report.save(tmp_path)
    assert (tmp_path / "report.md").read_text() == "mine"
