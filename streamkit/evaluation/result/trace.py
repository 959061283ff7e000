"""A series with its scores, alerts and true anomalies, in bounded memory, and its picture."""

import dataclasses
from collections.abc import Hashable, Sequence

import numpy as np
lazy from matplotlib.figure import Figure

from streamkit.arrays import Bools, Floats
from streamkit.plots.figure import COLORS, GREY, literal, new_figure

MOST_FEATURES = 3

_MOST_BINS = 4_000
_ANOMALY, _ALERT, _SCORE, _VALUES = range(4)


@dataclasses.dataclass
class Trace:
    """The least and the greatest of each quantity, in bins of `width` rows that grow as needed."""

    features: Sequence[Hashable]
    width: int = 1
    bins: Floats = dataclasses.field(default_factory=lambda: np.empty(0))
    n_rows: int = 0

    def add(self, anomalies: Bools, alerts: Floats, scores: Floats, values: Floats) -> None:
        rows = np.column_stack([anomalies, alerts, scores, values])
        # The least is kept as the greatest of the negatives.
        rows = np.stack([rows, -rows], axis=1)
        starts = np.append(
            np.arange(len(self.bins)) * self.width, self.n_rows + np.arange(len(rows))
        )
        rows = np.concatenate([self.bins, rows]) if self.n_rows else rows
        self.n_rows += len(scores)
        while self.n_rows > _MOST_BINS * self.width:
            self.width *= 2
        self.bins = np.fmax.reduceat(
            rows, np.flatnonzero(np.diff(starts // self.width, prepend=-1))
        )


def draw_traces(stream: str, traces: dict[str, Trace]) -> Figure:
    """A panel for each of the first features, and one for each learner's scores."""
    first = next(iter(traces.values()))
    figure, panels = new_figure(len(first.features) + len(traces), panel=(9.0, 1.8))
    shown = [(name, first, _VALUES + place) for place, name in enumerate(first.features)]
    shown += [(f"{name}\nscore", trace, _SCORE) for name, trace in traces.items()]
    for axes, (name, trace, column) in zip(panels, shown, strict=True):
        rows = np.arange(len(trace.bins)) * trace.width + 1
        highs, lows = trace.bins[:, 0], -trace.bins[:, 1]
        line = np.column_stack([lows[:, column], highs[:, column]]).ravel()
        axes.plot(rows.repeat(2), line, color=COLORS[0] if column > _SCORE else GREY, linewidth=0.6)
        is_true, upright = (highs[:, _ANOMALY] > 0).tolist(), axes.get_xaxis_transform()
        axes.fill_between(
            rows,
            0,
            1,
            is_true,
            transform=upright,
            color=COLORS[4],
            alpha=0.3,
            label="true incident",
        )
        if column == _SCORE:
            alerts = highs[:, _ALERT] > 0
            axes.plot(rows[alerts], highs[alerts, _SCORE], ".", color=COLORS[1], label="alert")
        axes.set_xlim(0, first.n_rows + 1)
        axes.set_ylabel(literal(name)[-40:], fontsize=9)
        axes.tick_params(labelbottom=axes is panels[-1])
    panels[0].set_title(literal(stream), loc="left")
    panels[-1].set_xlabel("row")
    figure.legend(
        *panels[-1].get_legend_handles_labels(), loc="outside upper right", ncols=2, frameon=False
    )
    return figure
