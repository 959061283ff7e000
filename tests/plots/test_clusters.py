import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image
from scipy.spatial.distance import pdist

from streamkit import Clustering
from streamkit.cli import main
from streamkit.evaluation.snapshots import take_snapshots
from streamkit.plots.clusters import colors_by_id, draw_moment
from streamkit.plots.plane import Plane
from streamkit.plots.snapshots import Snapshot
from tests.evaluation.toys import Latest, Rows, blobs


def snapshot(points, ids=()):
    clustering = Clustering(points[: len(ids)], 1.0, ids=list(ids))
    return Snapshot(1, tuple(range(points.shape[1])), points, clustering.assign(points), clustering)


def show(*arguments):
    return CliRunner().invoke(main, ["show", *map(str, arguments)])


def test_flat_data_in_many_dimensions_keeps_its_distances():
    flat = blobs(200)[0]
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(9, 2)))[0]
    moment = snapshot(flat @ rotation.T + 1e6)
    projected = Plane([moment]).project(moment.points, moment.features)
    assert pdist(projected) == pytest.approx(pdist(flat), abs=1e-6)


@pytest.mark.parametrize("extra", [0, 3])
def test_one_huge_value_does_not_shrink_the_picture(extra):
    points = np.pad(blobs(300)[0], [(0, 0), (0, extra)])
    points[7] = 1e90
    plane = Plane([snapshot(points)])
    assert np.all((plane.high - plane.low > 8) & (plane.high - plane.low < 25))


def test_an_id_keeps_its_colour_and_living_clusters_differ():
    points = blobs(20)[0]
    first, second = snapshot(points, [0, 7, 14]), snapshot(points, [7, 14, 21, 28])
    colors = colors_by_id([first, second])
    assert colors_by_id([first]).items() <= colors.items()
    assert len({colors[cluster] for cluster in (7, 14, 21, 28)}) == 4


@pytest.mark.parametrize(
    "points", [np.ones((50, 1)), np.ones((50, 2)), np.ones((1, 5)), blobs(50)[0][:, :1]]
)
def test_every_row_is_drawn_however_plain_the_data(points):
    (axes,) = draw_moment(snapshot(points, [4]), "name").axes
    assert sum(len(line.get_xdata()) for line in axes.lines) == len(points)
    assert [text.get_text() for text in axes.texts] == ["4"]


def test_moments_are_evenly_spaced_and_few():
    moments = take_snapshots(Latest(), Rows(*blobs(2_503)), window=100, limit=None, most=10)
    assert [each.position for each in moments] == [400, 800, 1200, 1600, 2000, 2400, 2503]
    assert len(moments[-1].points) == 100


def test_a_gif_has_a_frame_for_each_window(tmp_path):
    options = ["--stream=rbf:dims=4", "--limit=600", "--window=200", "--output", tmp_path / "a.gif"]
    assert show("--learner=kmeans", *options).exit_code == 0
    with Image.open(tmp_path / "a.gif") as animation:
        assert animation.n_frames == 3


def test_a_river_model_is_drawn_and_a_detector_is_refused(tmp_path):
    options = ["--stream=rbf", "--limit=300", "--output", tmp_path / "a.svg"]
    assert show("--learner=river.cluster.KMeans", *options).exit_code == 0
    assert "after 300 rows" in (tmp_path / "a.svg").read_text()
    assert "for a detector use" in show("--learner=gaussian", *options).stderr
