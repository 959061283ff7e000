"""Each measure over time: a line for each learner, a band over seeds, and the true events."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure
lazy from matplotlib.ticker import EngFormatter
lazy from matplotlib.transforms import ScaledTranslation

from streamkit.arrays import Floats
from streamkit.contracts.event import Event
from streamkit.evaluation.result.run import Run
from streamkit.evaluation.result.summary import DESCRIPTIVE, Line, by_stream, title, wrap_name
from streamkit.plots.figure import GREY, add_legend, literal, new_figure, series_style

MAX_POINTS = 120
"""Beyond this, neighbouring windows are averaged: more would print as a smear."""
MAX_EVENT_ROWS = 5
MAX_BANDS = 3
"""More bands over seeds would blend into one."""

_EVENT_MARKERS = {"birth": "^", "death": "v", "merge": "o", "split": "x"}


def _figures(runs: Sequence[Run]) -> list[str]:
    names = dict.fromkeys(name for run in runs for name in run.windows)
    measures = [name for name in names if name not in (*DESCRIPTIVE, "position", "rows")]
    # Precision and the gaps in ROC AUC can only be read beside the share of anomalies.
    measures += ["anomalies"] * ("anomalies" in names)
    return measures or ["alerts" if "alerts" in names else "clusters"]


def _curves(runs: Sequence[Run], figure: str) -> tuple[Floats, np.ma.MaskedArray]:
    """Positions, and a row of values for each seed, masked where undefined."""
    positions = np.unique(np.concatenate([run.windows["position"] for run in runs]))
    step = -(-len(positions) // MAX_POINTS)
    values = np.full((len(runs), -(-len(positions) // step) * step), np.nan)
    for row, run in zip(values, runs, strict=True):
        row[np.searchsorted(positions, run.windows["position"])] = run.windows[figure]
    ends = np.minimum(np.arange(step, values.shape[1] + 1, step), len(positions)) - 1
    return positions[ends], np.ma.masked_invalid(values).reshape(len(runs), -1, step).mean(axis=2)


def _draw_line(
    axes: Axes, runs: Sequence[Run], figure: str, style: dict[str, Any], banded: bool
) -> Any:
    positions, values = _curves(runs, figure)
    mean = values.mean(axis=0).filled(np.nan)
    # A value between two gaps has no line to show it.
    gaps = np.isnan(np.r_[np.nan, mean, np.nan])
    alone = gaps[:-2] & gaps[2:]
    axes.plot(positions[alone], mean[alone], ".", color=style["color"], markersize=3)
    if banded and len(runs) > 1:
        low, high = values.min(axis=0).filled(np.nan), values.max(axis=0).filled(np.nan)
        axes.fill_between(positions, low, high, color=style["color"], alpha=0.14, linewidth=0)
    return axes.plot(positions, mean, linewidth=1.3, **style)[0]


def _mark_events(axes: Axes, runs: Sequence[Run]) -> dict[str, Any]:
    """Above the panel, a row of markers for each of the first seeds, or one if they agree."""
    legend = {}
    for row, events in enumerate(_event_rows(runs)):
        lift = ScaledTranslation(0, (4 + 5 * row) / 72, axes.figure.dpi_scale_trans)
        above = axes.get_xaxis_transform() + lift
        style: dict[str, Any] = {"color": "#555555", "ms": 3.5, "clip_on": False}
        for kind, marker in _EVENT_MARKERS.items():
            if where := [event.position for event in events if event.kind == kind]:
                (handle,) = axes.plot(where, [1] * len(where), marker, transform=above, **style)
                legend[f"true {kind}"] = handle
    return legend


def _event_rows(runs: Sequence[Run]) -> list[tuple[Event, ...]]:
    return list(dict.fromkeys(tuple(run.events) for run in runs if run.events))[:MAX_EVENT_ROWS]


def _draw_panel(
    axes: Axes, lines: Sequence[Line], figure: str, styles: Mapping[str, dict[str, Any]]
) -> dict[str, Any]:
    """One figure on one stream, with a vertical line where all seeds have an event."""
    legend = {}
    for line in lines:
        if runs := [run for run in line.runs if run.n_windows and figure in run.windows]:
            legend[line.learner] = _draw_line(
                axes, runs, figure, styles[line.learner], len(styles) <= MAX_BANDS
            )
    if runs := [run for line in lines for run in line.runs]:
        for position in set.intersection(*({x.position for x in run.events} for run in runs)):
            axes.axvline(position, color=GREY, linewidth=0.5, zorder=1)
        axes.set_xlim(min(run.unscored for run in runs), max(run.points for run in runs))
    _stop_at_one(axes)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    return legend


def _stop_at_one(axes: Axes) -> None:
    """A perfect, level score would get an axis that runs on to 1.05."""
    if axes.dataLim.y1 <= 1 < axes.get_ylim()[1]:
        bottom = axes.get_ylim()[0]
        axes.set_ylim(bottom, 1 + 0.05 * (1 - bottom))


def draw_scores(summary: Sequence[Line]) -> Figure:
    """A row of panels for each measure, and a column for each stream."""
    streams, lines = by_stream(summary), [line for line in summary if not line.failed]
    figures = _figures([run for line in lines for run in line.runs])
    names = dict.fromkeys(line.learner for line in lines)
    styles = {name: series_style(index) | {"marker": "None"} for index, name in enumerate(names)}
    width, height = max(7.0 / len(streams), 3.2), max(3.2 / len(figures), 1.7)
    picture, panels = new_figure(len(figures), len(streams), (width, height))
    learners: dict[str, Any] = {}
    events: dict[str, Any] = {}
    for index, stream in enumerate(streams):
        own, column = [x for x in lines if x.stream == stream], panels[index :: len(streams)]
        for axes, figure in zip(column, figures, strict=True):
            learners |= _draw_panel(axes, own, figure, styles)
            axes.tick_params(labelbottom=axes is column[-1])
            axes.set_ylabel("" if index else literal(title(figure)))
        runs = own[0].runs if own else []
        events |= _mark_events(column[0], runs)
        heading = literal("\n".join(wrap_name(stream, int(width * 11))))
        column[0].set_title(heading, fontsize=10, pad=6 + 5 * len(_event_rows(runs)))
        column[-1].set_xlabel("rows")
    picture.align_ylabels()
    if learners:
        add_legend(picture, learners | events)
    return picture
