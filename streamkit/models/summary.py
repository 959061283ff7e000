"""What `streamkit inspect` shows of a model."""

import math
from typing import Any

from streamkit.contracts.clusterer import Clusterer
from streamkit.contracts.detector import Detector
from streamkit.contracts.learner import Learner
from streamkit.models.fleet import Fleet
from streamkit.models.model import Model
from streamkit.models.profiles import profiles
from streamkit.preprocessing import report
from streamkit.terminal import aligned

_MOST_ACROSS, _MOST_KEYS = 10, 30


def as_data(model: Model) -> dict[str, Any]:
    if isinstance(model, Fleet):
        return _fleet_data(model)
    learners = [_learner_data(model, learner) for learner in model.learners]
    return {
        "rows": model.n_rows,
        "columns": report.uses(model.encoder),
        "scale": model.encoder.scale.method,
        "learners": learners,
    }


def _identity(learner: Learner[Any]) -> dict[str, Any]:
    return {"learner": type(learner).__name__, "parameters": learner.settings}


def _learner_data(model: Model, learner: Learner[Any]) -> dict[str, Any]:
    data = _identity(learner)
    if isinstance(learner, Detector):
        data["threshold"] = learner.threshold if math.isfinite(learner.threshold) else None
    if isinstance(learner, Clusterer):
        found = profiles(model, learner)
        data["clusters"] = [each for each in found if not each["dormant"]]
        data["dormant"] = [each for each in found if each["dormant"]]
    return data


def as_text(model: Model) -> str:
    if isinstance(model, Fleet):
        return _fleet_text(model)
    lines = [f"Rows learned: {model.n_rows:,}", *report.describe(model.encoder, {})]
    for data in as_data(model)["learners"]:
        lines += ["", _heading(data)]
        if "threshold" in data:
            limit = data["threshold"]
            lines += ["No alerts yet" if limit is None else f"Alerts above a score of {limit:.6g}"]
        else:
            lines += _table(model, data["clusters"]) if data["clusters"] else ["No clusters"]
            lines += _profile_lines(model, [*data["clusters"], *data["dormant"]])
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
    return aligned(rows, right=range(len(rows[0])))


def _profile_lines(model: Model, clusters: list[dict[str, Any]]) -> list[str]:
    """A model from `fit` has given no answers, and so has no times to tell."""
    seen = ["first_seen", "last_seen"] * any(each["first_seen"] for each in clusters)
    rows = [["cluster", "share", *(name.replace("_", " ") for name in seen), "stands out by"]]
    for each in clusters:
        traits = ", ".join(_trait(model, **trait) for trait in each["stands_out"])
        name = f"{each['id']}{' (dormant)' * each['dormant']}"
        rows += [[name, f"{each['share']:.1%}", *(str(each[key] or "") for key in seen), traits]]
    return ["", *aligned(rows)] if clusters else []


def _trait(model: Model, feature: Any, value: float, others: float) -> str:
    if model.encoder.layout.features[feature].code is not None:
        return f"{feature} {value:z.0%} (others {others:z.0%})"
    # Enough digits to tell the two apart.
    digits = 3 + max(int(math.log10(max(abs(value), abs(others)) / abs(value - others))), 0)
    return f"{feature} {value:.{digits}g} (others {others:.{digits}g})"


def _fleet_data(fleet: Fleet) -> dict[str, Any]:
    """What is known of each key without unpacking its model."""
    is_open = fleet.progress.open
    return {
        "rows": fleet.n_rows,
        "by": fleet.by,
        "columns": report.uses(fleet.encoder),
        "learners": [_identity(each) for each in fleet.learners],
        "dropped": fleet.n_dropped,
        "keys": [
            {"key": key, "last_row": row, "open_incidents": len(is_open.get(key, ()))}
            for key, row in fleet.keys.items()
        ],
    }


def _fleet_text(fleet: Fleet) -> str:
    """The keys with open incidents come first, and then those that have been idle longest."""
    data = _fleet_data(fleet)
    keys = sorted(data["keys"], key=lambda each: not each["open_incidents"])
    rows = [[fleet.by, "last row", "open incidents"]]
    rows += [
        [each["key"], f"{each['last_row']:,}", str(each["open_incidents"])]
        for each in keys[:_MOST_KEYS]
    ]
    more = [f"and {len(keys) - _MOST_KEYS:,} more"] * (len(keys) > _MOST_KEYS)
    dropped = f", and {fleet.n_dropped:,} dropped" * bool(fleet.n_dropped)
    return "\n".join(
        [
            f"Rows learned: {fleet.n_rows:,}",
            *report.describe(fleet.encoder, {})[:-1],
            *map(_heading, data["learners"]),
            f"Keys: {len(keys):,}{dropped}. --key shows the model of one.",
            "",
            *aligned(rows),
            *more,
        ]
    )


def _heading(data: dict[str, Any]) -> str:
    settings = ", ".join(f"{key}={value!r}" for key, value in data["parameters"].items())
    return f"{data['learner']}({settings})"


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
