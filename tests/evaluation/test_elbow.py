import json

import numpy as np
import pytest
from click.testing import CliRunner
from sklearn.cluster import KMeans

from streamkit import Chunk, InputError, ParameterError, Stream
from streamkit.cli import main
from streamkit.evaluation.elbow import Elbow, _Coreset, elbow


class Rows(Stream):
    def __init__(self, points):
        self.points = points

    def blocks(self):
        yield Chunk(self.points)


def blobs(n_rows, k=4):
    rng = np.random.default_rng(0)
    return rng.normal(12 * np.eye(k)[rng.integers(k, size=n_rows)])


def run(*arguments, **options):
    return CliRunner().invoke(main, ["elbow", *map(str, arguments)], **options)


def test_costs_equal_scikit_learns():
    rows = blobs(600)
    curve = elbow(Rows(rows), max_k=6)
    expected = [KMeans(k, n_init=10, random_state=0).fit(rows).inertia_ / 600 for k in range(1, 7)]
    np.testing.assert_allclose(list(curve.costs.values()), expected, rtol=0.01)
    assert (curve.k, curve.n_rows) == (4, 600)


def test_a_long_sorted_stream_keeps_its_small_cluster_in_bounded_memory():
    rows = np.vstack([np.full((2_000, 2), 500.0), blobs(200_000, 2)])
    rows[2_000:] = rows[2_000:][rows[2_000:, 0].argsort()]
    curve = elbow(Rows(rows), max_k=4)
    assert curve.costs[1] == pytest.approx(rows.var(axis=0).sum(), rel=0.03)
    assert curve.costs[3] == pytest.approx(2, rel=0.03)
    coreset = _Coreset()
    coreset.learn_many(rows)
    assert len(coreset.points) <= 40_000


@pytest.mark.parametrize(
    ("n_far", "spread", "k", "n_strays"), [(40, 100, 4, 40), (8, 0, 4, 8), (20, 1, 5, 0)]
)
def test_far_rows_count_only_where_they_make_a_cluster(n_far, spread, k, n_strays):
    rows = blobs(2_000)
    rows[:n_far] = np.random.default_rng(1).normal(60, spread, (n_far, 4))
    curve = elbow(rows)
    assert (curve.k, curve.n_strays) == (k, n_strays)


def test_a_slight_dip_is_no_elbow():
    assert Elbow({1: 1.0, 2: 0.99, 3: 0.98, 4: 0.98}, n_rows=100).k is None


def test_a_huge_row_and_unknown_values_do_not_move_the_elbow():
    rows = blobs(2_000)
    rows[7], rows[100::50, 1] = 1e90, np.nan
    assert elbow(Rows(rows), max_k=7).k == 4


def test_one_cloud_has_no_elbow():
    assert elbow(Rows(np.random.default_rng(0).normal(size=(1_000, 3)))).k is None


@pytest.mark.parametrize("n_distinct", [1, 3])
def test_the_curve_ends_where_each_distinct_row_has_a_centre(n_distinct):
    curve = elbow(Rows(np.tile(np.eye(n_distinct) / 10, (9, 1))))
    assert curve.k == max(curve.costs) == n_distinct


def test_refusals():
    with pytest.raises(InputError, match="no rows"):
        elbow(Rows(np.empty((0, 2))))
    with pytest.raises(ParameterError, match="max_k must be an integer >= 2 and <= 100"):
        elbow("rbf", max_k=1)


def test_the_command_prints_and_plots(tmp_path):
    source, picture = tmp_path / "$a_$.csv", tmp_path / "elbow.svg"
    np.savetxt(source, blobs(500), delimiter=",")
    result = run("--stream", source, "--plot", picture, "--max-k", 7)
    assert result.stdout.endswith("The elbow is at k = 4.\n")
    assert "elbow: k = 4" in picture.read_text()
    answer = json.loads(run("--stream", source, "--json", "--limit", 300).stdout)
    assert (answer["points"], answer["elbow"], len(answer["costs"])) == (300, 4, 10)


def test_a_bad_picture_path_is_refused_first(tmp_path):
    result = run("--stream", "rbf", "--plot", tmp_path / "elbow.txt")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "must end in .png" in result.stderr
