"""The look that all pictures share, and how they are saved."""

import os
import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

lazy import matplotlib
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from streamkit.output.paths import check_output_path, replacing

PICTURE_SUFFIXES = (".png", ".svg", ".pdf")
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
"""Okabe and Ito's palette for colour-blind readers, without its faint yellow."""
GREY = "#999999"
COLUMN_INCHES = 3.4

_DASHES = ("-", (0, (5, 1.5)), (0, (1.5, 1)), (0, (5, 1.5, 1.5, 1.5)))
_MARKERS = "os^DvP<X>*h"


def check_picture_path(path: str | os.PathLike[str]) -> Path:
    """The path, if a picture can be saved there. Call it before the work starts."""
    return check_output_path(path, PICTURE_SUFFIXES)


def literal(text: object) -> str:
    """A user's text, which matplotlib must not read as a formula."""
    return str(text).replace("$", r"\$")


def new_figure(
    n_rows: int = 1, n_columns: int = 1, panel: tuple[float, float] = (6.0, 3.8)
) -> tuple[Figure, list[Axes]]:
    """A figure and its panels, row by row; `panel` is the size of each in inches.

    It leaves pyplot and the caller's matplotlib settings alone, and needs no display.
    """
    figure = Figure(figsize=(panel[0] * n_columns, panel[1] * n_rows), layout="constrained")
    panels = list(figure.subplots(n_rows, n_columns, squeeze=False).flat)
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
        axes.set_prop_cycle(color=COLORS)
        axes.tick_params(labelsize=9)
        axes.grid(color="#EEEEEE")
        axes.set_axisbelow(True)
    return figure, panels


def series_style(index: int) -> dict[str, Any]:
    """Lines that stay apart in grey print too, and beyond the number of colours."""
    return {
        "color": COLORS[index % len(COLORS)],
        "linestyle": _DASHES[index % len(_DASHES)],
        "marker": _MARKERS[index % len(_MARKERS)],
        "markersize": 3.5,
    }


def add_legend(figure: Figure, handles: Mapping[str, Any]) -> None:
    """Below the panels, in as many columns as fit. The figure grows by its height."""
    width, height = figure.get_size_inches()
    labels = [literal(textwrap.fill(name, int(width * 12))) for name in handles]
    style: dict[str, Any] = {"loc": "outside lower center", "frameon": False, "fontsize": 8}
    for n_columns in range(min(len(labels), 8), 0, -1):
        legend = figure.legend(handles.values(), labels, ncols=n_columns, columnspacing=1, **style)
        size = [side / figure.dpi for side in legend.get_window_extent().size]
        if size[0] <= width - 0.1 or n_columns == 1:
            figure.set_size_inches(width, height + size[1])
            return
        legend.remove()


def save_figure(figure: Figure, path: str | os.PathLike[str] | None) -> Figure:
    """Write PNG, SVG or PDF, as the name says, if there is one."""
    if path is not None:
        target = check_picture_path(path)
        # Publishers refuse the Type 3 fonts that matplotlib embeds by default.
        with matplotlib.rc_context({"pdf.fonttype": 42}), replacing(target) as file:
            figure.savefig(file, format=target.suffix[1:].lower(), dpi=150)
    return figure
