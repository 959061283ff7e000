import csv
import io
import json
import re
import statistics

import numpy as np
import pytest

import streamkit
from tests.evaluation.toys import CENTERS, Breaks, FromLatest, Latest, Rows, blobs

SMALL = {"limit": 500, "window": 100}
AWKWARD = "=a|b_ <i>&$x$ [red]\\\x1b\n"


@pytest.fixture(scope="module")
def result():
    learners = {"narrow": Latest(0.01), "wide": Latest(0.3), "broken": Breaks()}
    return streamkit.evaluate(learners, ["rbf", "rbf:dims=3"], ["purity", "ssq"], seeds=3, **SMALL)


def test_the_summary_is_the_mean_and_deviation_over_seeds(result):
    values = [run.mean["ari"] for run in result.runs[3:6]]
    row = list(csv.DictReader(io.StringIO(result.to_csv())))[1]
    assert (row["learner"], row["stream"]) == ("wide", "rbf")
    assert float(row["ari"]) == pytest.approx(statistics.mean(values))
    assert float(row["ari_std"]) == pytest.approx(statistics.stdev(values))
    cell = f"{statistics.mean(values):.3f} ±{statistics.stdev(values):.3f}"
    assert f"{cell}*" in repr(result)
    assert f"**{cell}**" in result.to_markdown()
    assert f"<b>{cell}</b>" in result._repr_html_()
    assert rf"\textbf{{{cell}}}".replace(" ±", r"}\,{\tiny$\pm$") in result.to_latex()


def test_the_best_follows_the_direction_of_the_measure():
    def radius(window, clustering):
        return clustering.radii[0]

    def cost(window, clustering):
        return clustering.radii[0]

    cost.bigger_is_better = False
    text = repr(streamkit.evaluate([Latest(1.0), Latest(2.0)], "rbf", [radius, cost], **SMALL))
    rows = {line.split()[0]: line.split()[1:] for line in text.splitlines() if line}
    assert rows["radius"] == ["1.000", "2.000*"]
    assert rows["cost"] == ["1.000*", "2.000"]
    assert rows["clusters"] == ["3.0", "3.0"]


def test_many_learners_of_both_kinds_fit_in_80_columns():
    learners = [Latest(n / 10, batch_size=10 * n, seed=n + 1) for n in range(1, 8)]
    text = repr(streamkit.evaluate([*learners, FromLatest()], "rbf", seeds=2, **SMALL))
    assert max(map(len, text.splitlines())) <= 80
    assert all(f"radius=0.{n}" in text for n in range(1, 8))
    assert "ROC-AUC" in text


@pytest.mark.parametrize("backend", ["pandas", "polars", "pyarrow"])
def test_frames_have_a_row_per_learner_run_or_window(result, backend):
    lengths = [len(result.to_frame(per, backend)) for per in ("learner", "run", "window")]
    assert lengths == [6, 18, 12 * 4]


def test_the_json_is_enough_to_repeat_a_run(result):
    record = json.loads(result.to_json(), parse_constant=pytest.fail)
    run = record["runs"][13]
    again = streamkit.evaluate(
        Latest(**run["learner_parameters"]),
        streamkit.make_stream("rbf", **run["stream_parameters"]),
        record["measures"],
        seed=run["seed"],
        **{key: record[key] for key in ("protocol", "window", "limit")},
    )
    assert again.mean == pytest.approx(run["mean"])
    assert re.fullmatch(
        r"RuntimeError: worn out \(.*toys.py, line \d+\)", record["runs"][6]["error"]
    )
    assert {"streamkit-ml", "numpy", "python"} <= record["versions"].keys()


def test_names_stay_text_in_every_format():
    result = streamkit.evaluate({AWKWARD: Latest()}, "rbf", "ari", **SMALL)
    assert "\x1b" not in repr(result)
    assert list(csv.reader(io.StringIO(result.to_csv())))[1][0] == "'" + AWKWARD
    assert r"=a\|b\_ \<i\>\&\$x\$ \[red\]\\\\\\x1b\\n" in result.to_markdown()
    for part in r"=a\textbar{}b\_ \textless{}i\textgreater{}\&\$x\$", "{[}red{]}":
        assert part in result.to_latex()
    assert "&lt;i&gt;&amp;" in result._repr_html_()


def _marks(result):
    """For each figure, whether each learner's cell is marked best."""
    rows = [line.split() for line in result.to_text().splitlines()]
    return {row[0]: [cell.endswith("*") for cell in row[1:]] for row in rows if row}


class Spheres(Latest):
    """On the first two of the three blobs, or wide enough for all."""

    def query(self):
        return streamkit.Clustering(CENTERS[:2], self.radius)


@pytest.mark.parametrize("labelled", [True, False])
def test_leaving_rows_out_does_not_buy_the_mark(labelled):
    points, labels = blobs(500)
    rows = Rows(points, labels if labelled else None)
    result = streamkit.evaluate({"few": Spheres(3.0), "all": Spheres(99.0)}, rows, window=100)
    few, everything = (run.mean["silhouette"] for run in result.runs)
    assert few > everything
    assert _marks(result)["silhouette"] == [False, False]
    for text in (result.to_text(), result._repr_html_(), result.to_json()):
        assert "few: not marked best in" in text


def test_leaving_true_noise_out_earns_the_mark():
    points, labels = blobs(500)
    rows = Rows(points, np.where(labels == 2, -1, labels))
    result = streamkit.evaluate({"few": Spheres(3.0), "all": Spheres(99.0)}, rows, window=100)
    assert _marks(result)["purity"] == _marks(result)["silhouette"] == [True, False]


def test_a_clusterer_and_a_detector_are_not_rivals():
    assert "*" not in streamkit.evaluate([Latest(), FromLatest()], "rbf", **SMALL).to_text()


class BrokenDetector(FromLatest):
    def update(self, X, w):
        raise RuntimeError("worn out")


@pytest.mark.parametrize(("broken", "beside"), [(Breaks, "CMM"), (BrokenDetector, "ROC-AUC")])
def test_a_failure_stands_beside_learners_of_its_kind(broken, beside, tmp_path):
    result = streamkit.evaluate([broken(), Latest(), FromLatest()], "rbf", **SMALL)
    (tmp_path / "a.json").write_text(result.to_json())
    for each in result, streamkit.Result.load(tmp_path / "a.json"):
        assert re.findall(r"(CMM|ROC-AUC) +failed +0\.", each.to_text()) == [beside]


def test_a_failure_with_no_rival_has_a_table_of_its_own():
    text = streamkit.evaluate([Breaks(), FromLatest()], "rbf", **SMALL).to_text()
    assert re.search(r"Breaks\n +-+\n +failed\n", text)


def test_a_result_that_does_not_name_its_detectors_opens(tmp_path):
    result = streamkit.evaluate([Latest(), FromLatest()], "rbf", **SMALL)
    record = json.loads(result.to_json())
    assert [run.pop("is_detector") for run in record["runs"]] == [False, True]
    (tmp_path / "a.json").write_text(json.dumps(record))
    assert streamkit.Result.load(tmp_path / "a.json").to_text() == result.to_text()


@pytest.mark.parametrize(("n_anomalies", "noted"), [(400, True), (40, False)])
def test_anomalies_that_are_the_majority_are_pointed_out(n_anomalies, noted):
    labels = np.where(np.arange(500) < n_anomalies, -1, 0)
    text = streamkit.evaluate(FromLatest(), Rows(blobs(500)[0], labels)).to_text(width=300)
    assert ("of the rows are labelled as anomalies" in text) == noted


@pytest.mark.parametrize(("run_length", "noted"), [(250, True), (10, False)])
def test_windows_of_one_class_are_pointed_out_and_earn_no_mark(run_length, noted):
    rows = Rows(blobs(500)[0], np.arange(500) // run_length)
    result = streamkit.evaluate([Latest(), Latest(2.0)], rows)
    assert ("compare by ARI-joined" in result.to_text(width=300)) == noted
    assert any(_marks(result)["ARI"]) == any(_marks(result)["purity"]) == (not noted)
    assert any(_marks(result)["ARI-joined"])


class Collapsed(Latest):
    def query(self):
        return streamkit.Clustering([[0, 0], [99, 99]])


def test_every_format_tells_of_a_single_cluster_and_of_the_method():
    learners = {"one": Collapsed(), "three": Latest(0.1)}
    result = streamkit.evaluate(learners, "rbf", "cmm-missed", seeds=2, **SMALL)
    assert result.runs[0].mean["cmm-missed"] == 1
    assert _marks(result)["CMM-missed"][:2] == [False] * 2
    assert "one: uses a single cluster in 8 of 8 windows" in result.to_text()
    for text in (result.to_markdown(), result.to_latex(), result._repr_html_()):
        assert "rbf: 500 rows, prequential, windows of 100, seeds 1 to 2." in text
        assert "is the standard deviation over seeds" in text
        assert "one: uses a single cluster in 8 of 8 windows" in text


def test_a_name_cannot_open_a_markdown_heading_or_list():
    text = streamkit.evaluate(Latest(), {"# a": "rbf", "1. b": "rbf"}, "ari", **SMALL).to_markdown()
    assert "\n\\# a: 500 rows" in text
    assert "\n1\\. b: 500 rows" in text


def test_a_detector_reports_the_measures_that_are_asked_for():
    result = streamkit.evaluate(FromLatest(), "rbf", "roc-auc", **SMALL)
    assert list(result.mean) == ["roc-auc", "alerts", "anomalies"]
    assert json.loads(result.to_json())["measures"] == ["roc-auc"]


def test_latex_spells_out_what_pdflatex_would_refuse_or_join():
    result = streamkit.evaluate({"λ≤2 a--b !`": Latest()}, "rbf", "ari", **SMALL)
    assert r"$\lambda$$\leq$2 a-{}-b !\textasciigrave{}" in result.to_latex()
