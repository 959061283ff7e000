"""The look that all pictures share, and how they are saved."""

import os
from pathlib import Path

lazy import matplotlib
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from streamkit.output.paths import check_output_path, replacing

PICTURE_SUFFIXES = (".png", ".svg", ".pdf")
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
"""Okabe and Ito's palette for colour-blind readers, without its faint yellow."""
GREY = "#999999"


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


def save_figure(figure: Figure, path: str | os.PathLike[str]) -> None:
    """Write PNG, SVG or PDF, as the name says."""
    target = check_picture_path(path)
    # Publishers refuse the Type 3 fonts that matplotlib embeds by default.
    with matplotlib.rc_context({"pdf.fonttype": 42}), replacing(target) as file:
        figure.savefig(file, format=target.suffix[1:].lower(), dpi=150)
