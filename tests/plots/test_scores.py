import numpy as np
import pytest

import streamkit
from streamkit.evaluation.result.plot import MAX_POINTS
from tests.evaluation.toys import Breaks, FromLatest, Latest

EVENTS = "rbf:birth_death=true,event_interval=300"


def curve(axes):
    return max(axes.lines, key=lambda line: len(line.get_xdata()))


def test_the_line_is_the_mean_and_the_band_the_range_over_seeds():
    result = streamkit.evaluate(Latest(0.2), EVENTS, "ari", limit=1_000, window=100, seeds=3)
    (axes,) = result.plot().axes
    values = np.array([run.windows["ari"] for run in result.runs])
    assert curve(axes).get_ydata() == pytest.approx(values.mean(axis=0))
    band = axes.collections[0].get_paths()[0].vertices[:, 1]
    assert set(band) == {*values.min(axis=0), *values.max(axis=0)}
    marked = {x for line in axes.lines if line.get_marker() in "^v" for x in line.get_xdata()}
    assert marked == {event.position for run in result.runs for event in run.events} != set()


def test_a_long_run_is_averaged():
    result = streamkit.evaluate(Latest(0.2), "rbf", "ari", limit=3_020, window=10)
    line = curve(result.plot().axes[0])
    assert len(line.get_xdata()) <= MAX_POINTS
    assert line.get_xdata()[-1] == 3_020
    assert line.get_ydata()[0] == pytest.approx(np.mean(result.runs[0].windows["ari"][:3]))


@pytest.mark.parametrize(
    ("suffix", "start"), [("png", b"\x89PNG"), ("PDF", b"%PDF"), ("svg", b"<?")]
)
def test_any_mix_of_runs_and_names_is_saved(tmp_path, suffix, start):
    learners = {r"_a $\bad{$": Latest(), "detector": FromLatest(), "broken": Breaks()}
    result = streamkit.evaluate(learners, {"$^$": "rbf"}, "ari", limit=300, window=100)
    figure = result.plot(tmp_path / f"p.{suffix}")
    assert (tmp_path / f"p.{suffix}").read_bytes().startswith(start)
    assert len(figure.legends[0].get_texts()) == 2


def test_a_perfect_score_gets_no_axis_far_above_one():
    result = streamkit.evaluate(Latest(), "rbf", {"ari": lambda *_: 1.0}, limit=500, window=100)
    assert 1 < result.plot().axes[0].get_ylim()[1] < 1.01
