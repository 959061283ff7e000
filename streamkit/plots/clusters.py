"""Rows, micro-clusters and clusters at one moment, or at many as an animation."""

import collections
import dataclasses
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.colors import to_rgb
lazy from matplotlib.figure import Figure
lazy from matplotlib.lines import Line2D
lazy from matplotlib.patches import Circle
lazy from PIL import Image

from streamkit.arrays import NOISE
from streamkit.contracts.clustering import Clustering
from streamkit.output.paths import replacing
from streamkit.plots.figure import COLORS, GREY, literal, new_figure
from streamkit.plots.plane import Plane
from streamkit.plots.snapshots import Snapshot

MAX_NAMED_CLUSTERS = 30
FRAME_MILLISECONDS = 200

_MARKERS = "os^Dv"
# As shares of a panel's sides.
_CORNERS = 0.035 * np.array([[1, 1], [-1, 1], [1, -1], [-1, -1]])
_LABEL_SIZE = np.array([0.06, 0.05])
_LABEL_BOX = {"boxstyle": "round,pad=0.2", "fc": "white", "alpha": 0.9}


def colors_by_id(snapshots: Sequence[Snapshot]) -> dict[int, str]:
    """An id keeps its colour. It gets the one of its number, unless another is less in use."""
    colors: dict[int, str] = {}
    for snapshot in snapshots:
        living = sorted({*snapshot.clustering.ids.tolist(), *snapshot.assigned.tolist()} - {NOISE})
        in_use = collections.Counter(colors[cluster] for cluster in living if cluster in colors)
        for cluster in living:
            if cluster not in colors:
                first = cluster % len(COLORS)
                colors[cluster] = min(COLORS[first:] + COLORS[:first], key=in_use.__getitem__)
                in_use[colors[cluster]] += 1
    return colors


def _draw_rows(axes: Axes, snapshot: Snapshot, plane: Plane, colors: dict[int, str]) -> None:
    xy = plane.project(snapshot.points, snapshot.features)
    if plane.is_line:
        xy[:, 1] = np.linspace(0, 1, len(xy))
    axes.plot(*xy[snapshot.assigned == NOISE].T, "x", color=GREY, markersize=3, mew=0.6)
    by_look = collections.defaultdict(list)
    for row, cluster in enumerate(snapshot.assigned.tolist()):
        if cluster != NOISE:
            by_look[colors[cluster], _MARKERS[cluster % len(_MARKERS)]].append(row)
    for (color, marker), rows in by_look.items():
        axes.plot(*xy[rows].T, marker, color=color, markersize=3.2, alpha=0.6, mew=0)


def _draw_micro_clusters(axes: Axes, micro: Clustering, xy: np.ndarray) -> None:
    """As rings whose area shows their weight: their true outlines would hide the rows."""
    areas = 6 + 110 * micro.weights / (micro.weights.max() or 1.0)
    x, y = xy.T
    axes.scatter(x, y, areas, facecolors="none", edgecolors="#333333", linewidths=0.5, zorder=3)


def _draw_shapes(axes: Axes, micro: Clustering, xy: np.ndarray, colors: dict[int, str]) -> None:
    """Each micro-cluster as a pale disc in its cluster's colour, so that they show its shape."""
    pale = [
        0.8 + 0.2 * np.array(to_rgb(colors.get(cluster, GREY))) for cluster in micro.ids.tolist()
    ]
    axes.scatter(xy[:, 0], xy[:, 1], 170, c=np.array(pale), linewidths=0, zorder=1)


def _draw_clusters(
    axes: Axes, clustering: Clustering, xy: np.ndarray, is_line: bool, colors: dict[int, str]
) -> None:
    # A circle would misstate a cluster that has another shape.
    radii = clustering.radii if clustering.is_round else np.zeros(len(clustering))
    for cluster, (x, y), radius in zip(clustering.ids.tolist(), xy, radii, strict=True):
        color = colors[cluster]
        if 0 < radius < np.inf and is_line:
            axes.axvspan(x - radius, x + radius, color=color, alpha=0.1, linewidth=0)
        elif 0 < radius < np.inf:
            axes.add_artist(Circle((x, y), radius, fill=False, color=color, linewidth=1.2))
    axes.scatter(xy[:, 0], xy[:, 1], 45, marker="+", color="black", linewidths=1, zorder=4)


def _name_clusters(
    axes: Axes, clustering: Clustering, xy: np.ndarray, colors: dict[int, str]
) -> None:
    """The heaviest first, each at a free corner of its centre. One that finds none has no label."""
    taken = np.empty((0, 2))
    for index in np.argsort(-clustering.weights, kind="stable")[:MAX_NAMED_CLUSTERS]:
        for corner in _CORNERS:
            place = axes.transLimits.transform(xy[index]) + corner
            is_free = (abs(taken - place) > _LABEL_SIZE).any(axis=1).all()
            if is_free and (abs(place - 0.5) < 0.5).all():
                cluster, taken = int(clustering.ids[index]), np.vstack([taken, place])
                box = _LABEL_BOX | {"ec": colors[cluster]}
                style: dict[str, Any] = {"size": 8, "bbox": box, "ha": "center", "va": "center"}
                x, y = place
                axes.text(x, y, str(cluster), transform=axes.transAxes, zorder=5, **style)
                break


def _draw_truth(axes: Axes, snapshot: Snapshot, plane: Plane, colors: dict[int, str]) -> None:
    if snapshot.truth is not None:
        _draw_rows(axes, dataclasses.replace(snapshot, assigned=snapshot.truth), plane, colors)
        count = len({*snapshot.truth.tolist()} - {NOISE})
        axes.set_title(
            f"the true labels\n{count} class{'es' * (count != 1)} in these rows", size=10
        )


def _colors_by_label(snapshots: Sequence[Snapshot]) -> dict[int, str]:
    labelled = [each.truth for each in snapshots if each.truth is not None]
    labels = sorted({label for truth in labelled for label in truth.tolist()} - {NOISE})
    return {label: COLORS[index % len(COLORS)] for index, label in enumerate(labels)}


def _draw(axes: Axes, snapshot: Snapshot, plane: Plane, colors: dict[int, str], name: str) -> None:
    def places(clustering: Clustering) -> np.ndarray:
        xy = plane.project(clustering.centers, snapshot.features)
        xy[:, 1] += 0.5 * plane.is_line
        return xy

    clustering = snapshot.clustering
    _draw_rows(axes, snapshot, plane, colors)
    centers, micro = places(clustering), clustering.micro
    if micro and clustering.is_round:
        _draw_micro_clusters(axes, micro, places(micro))
    elif micro:
        _draw_shapes(axes, micro, parts := places(micro), colors)
        # The centre of a ring lies outside it, so a shape is marked at its nearest part.
        for place, cluster in enumerate(clustering.ids):
            if len(own := parts[micro.ids == cluster]):
                centers[place] = own[((own - centers[place]) ** 2).sum(axis=1).argmin()]
    _draw_clusters(axes, clustering, centers, plane.is_line, colors)
    _name_clusters(axes, clustering, centers, colors)
    count = f"{len(clustering)} cluster{'s' * (len(clustering) != 1)}"
    axes.set_title(literal(f"{name}\n{count} after {snapshot.position:,} rows"), size=10, wrap=True)


def _frame(snapshots: Sequence[Snapshot], plane: Plane) -> tuple[Figure, list[Axes]]:
    """A panel for the answer, and one for the truth if that is known."""
    has_truth = snapshots[-1].truth is not None
    figure, panels = new_figure(1, 1 + has_truth, (3.9, 4.9) if has_truth else (5.6, 5.4))
    span = plane.high - plane.low
    margin = 0.06 * np.where(span > 0, span, span.max() or np.abs(plane.low).max() or 1.0)
    (left, bottom), (right, top) = plane.low - margin, plane.high + margin
    for axes in panels:
        axes.set(xlim=(left, right), ylim=(-0.03, 1.03) if plane.is_line else (bottom, top))
        axes.set_xlabel(literal(plane.labels[0]))
        if plane.is_line:
            axes.set_yticks([])
        elif margin.max() < 3 * margin.min():
            axes.set_aspect("equal")
    panels[0].set_ylabel(literal(plane.labels[1]))
    key = {"row in a cluster": ("o", COLORS[0], COLORS[0], 3.2)}
    key["unassigned"] = ("x", GREY, GREY, 4)
    key["centre"] = ("+", "black", "black", 7)
    if any(each.clustering.micro for each in snapshots):
        looks = ("#333333", "none") if snapshots[-1].clustering.is_round else ("none", "#cce3f0")
        key["micro-cluster"] = ("o", *looks, 7)
    handles = [
        Line2D([], [], ls="", marker=marker, mec=edge, mfc=face, ms=size, mew=0.6)
        for marker, edge, face, size in key.values()
    ]
    figure.legend(handles, key, loc="outside lower center", ncols=4, frameon=False, fontsize=9)
    return figure, panels


def draw_moment(snapshot: Snapshot, name: str) -> Figure:
    plane = Plane([snapshot])
    figure, panels = _frame([snapshot], plane)
    _draw(panels[0], snapshot, plane, colors_by_id([snapshot]), name)
    _draw_truth(panels[-1], snapshot, plane, _colors_by_label([snapshot]))
    return figure


def save_animation(snapshots: Sequence[Snapshot], name: str, path: Path) -> None:
    """A GIF that loops, on axes that stand still."""
    plane, colors = Plane(snapshots), colors_by_id(snapshots)
    figure, panels = _frame(snapshots, plane)
    images, true_colors = [], _colors_by_label(snapshots)
    for snapshot in snapshots:
        _draw(panels[0], snapshot, plane, colors, name)
        _draw_truth(panels[-1], snapshot, plane, true_colors)
        pixels = io.BytesIO()
        figure.savefig(pixels, format="rgba", dpi=figure.dpi)
        figure.set_layout_engine("none")
        image = Image.frombytes("RGBA", figure.canvas.get_width_height(), pixels.getvalue())
        images.append(image.convert("RGB").quantize(method=Image.Quantize.FASTOCTREE))
        for axes in panels:
            for artist in [*axes.lines, *axes.collections, *axes.patches, *axes.texts]:
                artist.remove()
    with replacing(path) as file:
        images[0].save(
            file,
            "GIF",
            save_all=True,
            append_images=images[1:],
            duration=FRAME_MILLISECONDS,
            loop=0,
        )
