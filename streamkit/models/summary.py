"""What `streamkit inspect` shows of a model."""

import math
from typing import Any

from streamkit.contracts.clusterer import Clusterer
from streamkit.contracts.detector import Detector
from streamkit.contracts.learner import Learner
from streamkit.models.model import Model
from streamkit.preprocessing import report
from streamkit.terminal import printable

_MOST_ACROSS = 10


def as_data(model: Model) -> dict[str, Any]:
    learners = [_learner_data(model, learner) for learner in model.learners]
    return {
        "rows": model.n_rows,
        "columns": report.uses(model.encoder),
        "scale": model.encoder.scale.method,
        "learners": learners,
    }


def _learner_data(model: Model, learner: Learner[Any]) -> dict[str, Any]:
    data: dict[str, Any] = {"learner": type(learner).__name__, "parameters": learner.settings}
    if isinstance(learner, Detector):
        data["threshold"] = learner.threshold if math.isfinite(learner.threshold) else None
    if isinstance(learner, Clusterer):
        weights, centers = learner.answer.weights.tolist(), model.centers_of(learner)
        data["clusters"] = [
            {"id": cluster, "weight": weight, "center": center}
            for weight, (cluster, center) in zip(weights, centers.items(), strict=True)
        ]
        data["clusters"].sort(key=lambda cluster: cluster["id"])
    return data


def as_text(model: Model) -> str:
    lines = [f"Rows learned: {model.n_rows:,}", *report.describe(model.encoder, {})]
    for data in as_data(model)["learners"]:
        settings = ", ".join(f"{key}={value!r}" for key, value in data["parameters"].items())
        lines += ["", f"{data['learner']}({settings})"]
        if "threshold" in data:
            limit = data["threshold"]
            lines += ["No alerts yet" if limit is None else f"Alerts above a score of {limit:.6g}"]
        else:
            lines += _table(model, data["clusters"]) if data["clusters"] else ["No clusters"]
    return "\n".join(lines)


def _table(model: Model, clusters: list[dict[str, Any]]) -> list[str]:
    """A line for each cluster, or for each column if there are many. Vectors are left out."""
    vectors = model.encoder.schema.hints.widths
    columns = [name for name in model.columns if name not in vectors]
    rows = [["cluster", "weight", *columns]]
    for cluster in clusters:
        cells = _center_cells(model, cluster["center"])
        rows += [[str(cluster["id"]), f"{cluster['weight']:.1f}", *map(cells.__getitem__, columns)]]
    if len(columns) > max(_MOST_ACROSS, len(clusters)):
        rows = list(map(list, zip(*rows, strict=True)))
    rows = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.rjust, row, widths, strict=True)) for row in rows]


def _center_cells(model: Model, center: dict[Any, float]) -> dict[str, str]:
    """A number for a numeric column, and the most frequent level for a nominal one."""
    cells, features = dict.fromkeys(model.columns, "?"), model.encoder.layout.features
    for name, value in sorted(center.items(), key=lambda item: item[1]):
        column, code = features[name].column, features[name].code
        if code is None:
            cells[column] = f"{value:.6g}" if not 1e5 <= abs(value) < 1e15 else f"{value:.1f}"
        else:
            cells[column] = (
                f"{model.encoder.schema.columns[column].levels.names[code]} ({value:.0%})"
            )
    return cells
