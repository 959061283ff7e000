"""Pictures for a paper. Each is as wide as one column of a two-column page, or as two."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure
lazy from matplotlib.ticker import EngFormatter, LogLocator, MaxNLocator, NullFormatter

from streamkit.evaluation.report.statistics import Comparison
from streamkit.evaluation.result.run import Run
from streamkit.evaluation.result.summary import title, wrap_name
from streamkit.plots.figure import COLUMN_INCHES, add_legend, literal, new_figure, series_style

type Points = Mapping[str, Mapping[Any, Sequence[float]]]
"""For each line of a panel, the scores at each value of a parameter."""


def draw_ranks(comparison: Comparison, measure: str) -> Figure:
    """A critical-difference diagram: a bar joins learners that do not differ significantly."""
    order, cliques, count = comparison.order, comparison.cliques(), len(comparison.learners)
    names = ["\n".join(wrap_name(name, 24)) for name in comparison.learners]
    half, step = (count + 1) // 2, 1 + max(name.count("\n") for name in names)
    top = 0.5 * len(cliques) + 1
    depth = top + step * (half - 0.5)
    figure, (axes,) = new_figure(panel=(2 * COLUMN_INCHES, 0.75 + 0.19 * depth))
    axes.set(xlim=(1, max(count, 2)), ylim=(depth, 0), yticks=[])
    axes.grid(False)
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set_visible(True)
    axes.xaxis.set(ticks_position="top", label_position="top")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set_xlabel(literal(f"mean rank by {title(measure)} on {comparison.n_streams} streams"))
    for place, learner in enumerate(order):
        rank, is_left = comparison.ranks[learner], place < half
        edge, y = (1, top + step * place) if is_left else (count, top + step * (count - 1 - place))
        axes.plot([rank, rank, edge], [0, y, y], color="black", linewidth=0.7, clip_on=False)
        axes.annotate(
            literal(f"{names[learner]} ({rank:.2f})"),
            (edge, y),
            (-4 if is_left else 4, 0),
            textcoords="offset points",
            ha="right" if is_left else "left",
            va="center",
            size=9,
        )
    for place, clique in enumerate(cliques):
        ends = comparison.ranks[[clique[0], clique[-1]]]
        axes.plot(ends, [0.5 * place + 0.5] * 2, color="black", linewidth=3, clip_on=False)
    return figure


def draw_speed(points: Mapping[str, tuple[float, float]], measure: str) -> Figure:
    """Each learner at its speed and its score."""
    figure, (axes,) = new_figure(panel=(COLUMN_INCHES, 2.4))
    dots: dict[str, Any] = {"linestyle": "", "markersize": 6}
    handles = {
        learner: axes.plot(*point, **series_style(index) | dots)[0]
        for index, (learner, point) in enumerate(points.items())
    }
    axes.set(xlabel="rows a second", ylabel=literal(title(measure)))
    _by_ratios(axes, EngFormatter(sep=""))
    add_legend(figure, handles)
    return figure


def _by_ratios(axes: Axes, labels: Any) -> None:
    """A logarithmic x axis, with enough plain numbers to read it by."""
    axes.set_xscale("log")
    low, high = axes.get_xlim()
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 150 * low else (1,)))
    axes.xaxis.set_major_formatter(labels)
    axes.xaxis.set_minor_formatter(NullFormatter())


def parameter_points(runs: Sequence[Run], parameter: str, measure: str) -> Points:
    """The candidates of tuning, or else the runs whose learners have the parameter."""
    points: dict[str, dict[Any, list[float]]] = {}
    tuned = [run for run in runs if parameter in run.chosen]
    if tuned:
        scored = [(x.learner, x.stream, *each) for x in tuned for each in x.attempts]
    else:
        scored = [
            (x.learner_class, x.stream, x.learner_parameters, x.mean[measure])
            for x in runs
            if parameter in x.learner_parameters and measure in x.mean
        ]
    is_alone = len({learner for learner, *_ in scored}) == 1
    for learner, stream, values, score in scored:
        line = points.setdefault(stream if is_alone else f"{learner}, {stream}", {})
        line.setdefault(values[parameter], []).append(score)
    return points


def draw_parameters(panels: Mapping[str, Points], measure: str, joined: bool) -> Figure:
    """A panel for each parameter. Points are `joined` if nothing else varies between them."""
    width = COLUMN_INCHES if len(panels) == 1 else 2 * COLUMN_INCHES / len(panels)
    figure, all_axes = new_figure(1, len(panels), (width, 2.4))
    handles = {}
    for axes, (parameter, points) in zip(all_axes, panels.items(), strict=True):
        values = list(dict.fromkeys(value for line in points.values() for value in line))
        numbers = sorted(x for x in values if type(x) in (int, float) and np.isfinite(x))
        if len(numbers) < len(values):
            order = [*numbers, *(value for value in values if value not in numbers)]
            places = {value: place for place, value in enumerate(order)}
            axes.set_xticks(range(len(order)), [literal(str(each).lower()) for each in order])
        else:
            places = {value: value for value in numbers}
        for index, (name, line) in enumerate(points.items()):
            xy = sorted((places[value], np.mean(scores)) for value, scores in line.items())
            style: dict[str, Any] = series_style(index) | ({} if joined else {"linestyle": ""})
            (handles[name],) = axes.plot(*zip(*xy, strict=True), linewidth=1, **style)
        if len(numbers) == len(values) and 0 < 10 * numbers[0] <= numbers[-1]:
            _by_ratios(axes, "{x:g}")
        axes.set_xlabel(literal(parameter))
    all_axes[0].set_ylabel(literal(title(measure)))
    add_legend(figure, handles)
    return figure
