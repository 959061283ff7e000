"""The one place that knows the older states of streamkit's own classes.

A migration takes a record, with all that it holds still as it was saved, and returns a record of
a later version or of another class. It uses no class of today, so it never has to change.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from streamkit.errors import InputError
from streamkit.preprocessing.levels import key_of
from streamkit.saving.record import Record

FORMAT_1_VERSION = 1
"""Format 1 wrote no versions, and all its objects have this one."""


def _atpc_state(path: str, **fields: Any) -> Record:
    return Record.new(f"streamkit_plugins.atpc.{path}", fields, 1)


def _atpc_tuple(path: str, **fields: Any) -> Record:
    return Record.new(f"streamkit_plugins.atpc.{path}", fields, None)


def _micro_clusters(centers: Any, weights: Any, variances: Any) -> Record:
    fields = {"centers": centers, "weights": weights, "variances": variances}
    return Record.new("streamkit.blocks.micro.MicroClusters", fields, None)


def _spheres(clusters: Record) -> Record:
    names = "centers", "radii", "weights", "ids"
    return _atpc_tuple("saved_answer.Spheres", **{name: clusters[name].copy() for name in names})


def _cover(micro: Record, vigilance: Any, groups: Any) -> Record:
    links = _atpc_tuple("cover.Links", pairs=np.empty((2, 0), np.int64), strengths=np.empty(0))
    return _atpc_tuple("cover.Cover", micro=micro, vigilance=vigilance, groups=groups, links=links)


def _atpc_1_memory(old: Record, n_features: int) -> Record:
    """The rows that were kept, at the front of a larger sample."""
    tracker, size = old["_tracker"], min(8_192, max(2**22 // n_features, 1_000))
    recent, sample, horizon = tracker["recent"], tracker["sample"], old["horizon"]
    span = 2**62 if horizon is None else max(horizon // 4, size)
    if horizon is None and sample is not None:
        n_seen, held = sample["n_seen"], sample["slots"][: sample["n_seen"]]
    else:
        ring = np.column_stack([recent["rows"], recent["weights"]])
        held = ring[np.arange(max(recent["n_seen"] - len(ring), 0), recent["n_seen"]) % len(ring)]
        n_seen = min(len(held), size)
    held = held[-size:]
    slots, arrivals = np.zeros((size, n_features + 1)), np.full(size, -1)
    slots[: len(held)], arrivals[: len(held)] = held, np.arange(n_seen - len(held), n_seen)
    slots[:, -1] *= min(n_seen, size) / max(len(held), 1)  # They also weigh for the empty slots.
    fields = {"slots": slots, "arrivals": arrivals, "span": span, "key": tracker["seed"]}
    reservoir = Record.new("streamkit.blocks.reservoir.Reservoir", fields | {"n_seen": n_seen}, 1)
    none = {"points": slots[:0, 1:].copy(), "weights": np.empty(0), "arrivals": arrivals[:0].copy()}
    return _atpc_state(
        "memory.Memory",
        sample=reservoir,
        anchors=_atpc_tuple("memory.Rows", **none),
        guessed_until=0,
    )


def _atpc_1_tracker(old: Record) -> Record:
    """Its centres and micro-clusters pass the ids on, and its answer stands until a review."""
    tracker, final = old["_tracker"], old["_final"]
    micro, owners, found = tracker["micro"], tracker["owners"], tracker["clusters"]
    if not np.all((owners >= -1) & (owners < len(found["ids"]))):
        raise InputError("a micro-cluster of its ATPC belongs to no cluster")
    shown, n_features = final or found, micro["centers"].shape[1]
    k = len(shown["ids"])
    slots = np.flatnonzero((owners >= 0) & (micro["weights"] > 0) & (k > 0))
    points = micro["centers"][slots]
    nearest = [((shown["centers"] - point) ** 2).sum(axis=1).argmin() for point in points]
    groups = np.array([*range(k), *nearest], np.int64)
    spheres = _micro_clusters(
        np.concatenate([shown["centers"], points]),
        np.append(np.full(k, 1e-9), micro["weights"][slots]),
        np.append(np.zeros(k), micro["variances"][slots]),
    )
    vigilance = np.append(shown["radii"], found["radii"][owners[slots]])
    none = _micro_clusters(np.empty((0, n_features)), np.empty(0), np.empty(0))
    lineage = _atpc_state(
        "lineage.Lineage",
        identities=(final or tracker)["identities"],
        ids=shown["ids"],
        totals=shown["weights"],
        credits=np.zeros(k, np.int64),
        dormant=_cover(none, np.empty(0), np.empty(0, np.int64)),
    )
    bounds = _spheres(found) if final and old["noise_cut"] is None else None
    return _atpc_state(
        "tracker.Tracker",
        rng=old["_rng"],
        memory=_atpc_1_memory(old, n_features),
        lineage=lineage,
        cover=_cover(spheres, vigilance, groups),
        watch=None,
        strays=_micro_clusters(np.zeros((16, n_features)), np.zeros(16), np.zeros(16)),
        schedule=_atpc_state("schedule.Schedule", last=0, n_rows=0, due=0, spent=0.0, misfits=0.0),
        middle=0.0,
        noise_share=0.0,
        is_drifting=False,
        saved_answer=_atpc_tuple(
            "saved_answer.SavedAnswer", clusters=_spheres(shown), bounds=bounds
        ),
    )


def _atpc_1(old: Record) -> Record:
    """ATPC of state version 1, whose clusters were spheres."""
    gone = "_rng", "_tracker", "_final", "_schedule"
    fields = {name: value for name, value in old.fields.items() if name not in gone}
    if "_tracker" in old.fields and old["_tracker"]["per_cluster"]:
        fields["_phases"] = _atpc_1_tracker(old)
    elif "_tracker" in old.fields:
        fields["_phases"] = _atpc_state(
            "paper.PaperRule",
            rng=old["_rng"],
            micro=old["_tracker"]["micro"],
            clusters=_spheres(old["_final"]),
            identities=old["_final"]["identities"],
            position=old["n_rows"],
        )
    return Record(old.cls, fields, 2)


def _gaussian_1(old: Record) -> Record:
    """Its history of 4,000 rows gives the shared alert rule its first peaks."""
    fields = {name: value for name, value in old.fields.items() if name != "history"}
    if "history" in old.fields:
        n_rows, history = old["n_rows"], old["history"]
        count = min(n_rows - n_rows // 3, history.shape[1])
        scores, fields["outlyingness"] = history[:, np.arange(n_rows - count, n_rows) % 4_000]
        if old["robust"]:
            scores = np.minimum(scores, 100) + 10 * np.log10(np.maximum(scores / 100, 1))
        found = scores[count % 30 :].reshape(-1, 30).max(axis=1)
        peaks, sizes = np.zeros(266), np.zeros(266, np.int64)
        peaks[: len(found)], sizes[: len(found)] = found, 30
        rule = {"peaks": peaks, "sizes": sizes, "n_peaks": len(found), "block": np.empty(0)}
        rule |= {"held": np.sort(found), "n_held_rows": 30 * len(found), "n_scores": n_rows}
        rule |= {"opened": -300, "alerted": -300}
        fields["_alert_rule"] = Record.new("streamkit.contracts.alerts.AlertRule", rule, 1)
    return Record(old.cls, fields, 2)


def _jlsmkc_1(old: Record) -> Record:
    checked = {"checked_at": old["fitted_at"]} if "fitted_at" in old.fields else {}
    return Record(old.cls, old.fields | checked, 2)


def _reservoir(path: str, rows: Any, size: int, n_seen: int) -> Record:
    """One that holds these rows, which were spread evenly over the stream."""
    slots = np.column_stack([rows, np.ones(len(rows))])
    arrivals = np.arange(len(rows)) * n_seen // max(len(rows), 1)
    fields = {"slots": slots, "arrivals": arrivals, "size": size, "span": 2**62, "key": 0}
    return Record.new(path, fields | {"n_seen": n_seen}, 2)


def _reservoir_1(old: Record) -> Record:
    """It had all its slots from the start."""
    held = {name: old[name][: old["n_seen"]] for name in ("slots", "arrivals")}
    return Record(old.cls, old.fields | held | {"size": len(old["slots"])}, 2)


def _donors_1(old: Record) -> Record:
    sample = _reservoir(
        "streamkit.blocks.reservoir.Reservoir", old["spaced"][:128], 128, old["n_seen"]
    )
    return Record(old.cls, {"latest": old["latest"], "sample": sample}, 2)


def _sample_1(old: Record) -> Record:
    return _reservoir("streamkit.preprocessing.sample.Sample", old["rows"], 1_024, old["n_seen"])


def _intake_1(old: Record) -> Record:
    """An absent key was always unknown, so all its features are dense."""
    presence = Record.new("streamkit.rows.presence.Presence", {"counts": {}, "sparse": {}}, 1)
    return Record(old.cls, old.fields | {"presence": presence, "zero_so_far": {}}, 2)


def _intake_2(old: Record) -> Record:
    return Record(old.cls, old.fields | {"units": {}}, 3)


def _preprocessing(path: str, version: int | None, **fields: Any) -> Record:
    return Record.new(f"streamkit.preprocessing.{path}", fields, version)


def _column_1(old: Record, is_nominal: bool, n_read: int) -> Record:
    keys: list[int] = []
    for name in old["levels"]:  # A merged model may have two spellings of one word.
        keys.append(-len(keys) if (key := key_of(name, old["declared"])) in keys else key)
    levels = _preprocessing(
        "levels.Levels",
        1,
        _keys=np.array(keys, np.int64),
        names=old["levels"],
        is_declared=old["declared"],
        arrivals=[],
        n_cells=n_read,
    )
    role = "nominal" if old["role"] == "text" and (is_nominal or old["declared"]) else old["role"]
    fields = {"slot": old["slot"], "role": role, "width": 0, "levels": levels, "unit": None}
    return Record(old.cls, fields | {"first_place": old["first_place"]}, 2)


def _encoder_1(old: Record) -> Record:
    """Its factors were by name, and it knew no extremes but those of its sample."""
    schema, scale, sample = old["schema"], old["scale"], old["sample"]["rows"]
    if not 0 <= (n_slots := schema["n_slots"]) <= 2 * len(schema["columns"]):
        raise InputError("its columns do not fill their slots")
    low, high, factors = np.full(n_slots, np.nan), np.full(n_slots, np.nan), np.ones(n_slots)
    floors, ceilings = np.full(n_slots, np.inf), np.full(n_slots, -np.inf)
    for name, constant in old["numeric"].items():
        slot = schema["columns"][name]["slot"]
        known = [value for value in sample[:, slot : slot + 1].ravel() if not np.isnan(value)]
        known = [constant] if constant is not None else known or [0.0]
        low[slot], high[slot], factors[slot] = min(known), max(known), scale["factors"].get(name, 1)
        is_watched = constant is not None and scale["enabled"]
        floors[slot], ceilings[slot] = (constant, constant) if is_watched else (-np.inf, np.inf)
    moments = {name: np.zeros(n_slots) for name in ("count", "origin", "sums", "squares")}
    scale = _preprocessing(
        "scale.Scale",
        2,
        method="auto" if scale["enabled"] else "none",
        factors=factors,
        offsets=np.zeros(n_slots),
        weights=np.ones(n_slots),
        floors=floors,
        ceilings=ceilings,
        totals=_preprocessing("totals.Totals", None, low=low, high=high, **moments),
        size=scale["size"],
        is_shared=scale["shared"],
        faint=scale["faint"],
    )
    columns = {
        name: _column_1(column, name in old["nominal"], schema["n_read"])
        for name, column in schema["columns"].items()
    }
    mark = {"mark": schema["decimal"], "is_certain": schema["decimal"] is not None}
    decimal = _preprocessing(
        "decimal_mark.DecimalMark", 1, **mark, is_given=False, delimiter=None, forms={}
    )
    schema = Record(schema.cls, schema.fields | {"columns": columns, "decimal": decimal}, 2)
    kept = {"sample": old["sample"], "counters": old["counters"]}
    return _preprocessing("encoder.Encoder", 2, schema=schema, scale=scale, **kept)


def _progress_1(old: Record) -> Record:
    """It knew each input by its path, and by its first and its last row."""
    inputs = [
        Record.new(
            "streamkit.models.progress.Read",
            {"path": path, "n_rows": read["n_rows"], "first": 0, "digest": ""}
            | {"is_varied": False, "ends": (read["first_row"], read["last_row"])},
            None,
        )
        for path, read in old["inputs"].items()
    ]
    fields = {"inputs": inputs, "outputs": old["outputs"], "provisional": None, "sensors": None}
    fields |= {name: {} for name in ("incidents", "histories", "silences", "open", "offsets")}
    return Record(old.cls, fields, 2)


def _progress_2(old: Record) -> Record:
    return Record(old.cls, old.fields | {"min_duration": None}, 3)


MIGRATIONS: dict[tuple[str, int | None], Callable[[Record], Record]] = {
    ("streamkit-ml:atpc", 1): _atpc_1,
    ("streamkit-ml:gaussian", 1): _gaussian_1,
    ("streamkit-ml:jlsmkc", 1): _jlsmkc_1,
    ("streamkit.Reservoir", 1): _reservoir_1,
    ("streamkit.Donors", 1): _donors_1,
    ("streamkit.Sample", 1): _sample_1,
    ("streamkit.Intake", 1): _intake_1,
    ("streamkit.Intake", 2): _intake_2,
    ("streamkit.Encoder", 1): _encoder_1,
    ("streamkit.Progress", 1): _progress_1,
    ("streamkit.Progress", 2): _progress_2,
}
"""By the name and the version of the record that each takes."""


def migrated(record: Record) -> Record:
    """The record after all migrations that apply to it in turn."""
    while migration := MIGRATIONS.get((record.name, record.version)):
        record = migration(record)
    return record
