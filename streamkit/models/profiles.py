"""What sets each cluster apart from the rest, in the file's own units."""

from typing import Any

import numpy as np

from streamkit.contracts.clusterer import Clusterer
from streamkit.models.history import History
from streamkit.models.model import Model

MOST_TRAITS = 3
_LEAST_DEVIATION = 0.5
"""A trait lies this many standard deviations of all rows from the other clusters' mean."""


def profiles(model: Model, clusterer: Clusterer) -> list[dict[str, Any]]:
    """The present clusters, and the dormant ones that rows were given, by id."""
    history = model.progress.histories.get(model.learners.index(clusterer), History())
    present, seen = model.centers_of(clusterer), history.clusters
    weights = dict(zip(present, clusterer.answer.weights.tolist(), strict=True))
    if seen:
        shares = {
            each: seen[each].n_rows / history.n_rows if each in seen else 0.0
            for each in {*present, *seen}
        }
    else:
        shares = {each: weight / (sum(weights.values()) or 1) for each, weight in weights.items()}
    centers = {cluster: each.center for cluster, each in seen.items()} | present
    spreads = _spreads(model)
    table = np.array(
        [[center.get(name, np.nan) for name in spreads] for center in centers.values()]
    )
    traits = (
        _traits(table, np.array([shares[each] for each in centers]), spreads) if centers else []
    )
    found = [
        {
            "id": cluster,
            "dormant": cluster not in present,
            "weight": weights.get(cluster, 0.0),
            "share": shares[cluster],
            "first_seen": seen[cluster].first if cluster in seen else None,
            "last_seen": seen[cluster].last if cluster in seen else None,
            "stands_out": own,
            "center": center,
        }
        for (cluster, center), own in zip(centers.items(), traits, strict=True)
    ]
    return sorted(found, key=lambda each: each["id"])


def _spreads(model: Model) -> dict[Any, float]:
    """Each feature's standard deviation, or NaN without a sample. Vectors are left out."""
    layout, rows = model.encoder.layout, model.encoder.sampled()
    points = np.ma.masked_invalid(layout.encode(rows).points)
    spreads = (
        points.std(axis=0).filled(np.nan).tolist() if len(rows) else [np.nan] * len(layout.names)
    )
    vectors = model.encoder.schema.hints.widths
    pairs = zip(layout.features.values(), spreads, strict=True)
    return {each.name: spread / each.factor for each, spread in pairs if each.column not in vectors}


def _traits(centers: Any, shares: Any, spreads: dict[Any, float]) -> list[list[dict[str, Any]]]:
    weights = (shares[:, np.newaxis] + 1e-9) * ~np.isnan(centers)
    parts = weights * np.nan_to_num(centers)
    with np.errstate(all="ignore"):
        others = (parts.sum(axis=0) - parts) / (weights.sum(axis=0) - weights)
        units = np.fmax(
            list(spreads.values()), np.ma.masked_invalid(centers).std(axis=0).filled(0) / 2
        )
        deviations = np.nan_to_num(np.abs(centers - others) / units, posinf=0)
    names = list(spreads)
    return [
        [
            {"feature": names[j], "value": float(own[j]), "others": float(rest[j])}
            for j in np.argsort(-far, kind="stable")[:MOST_TRAITS].tolist()
            if far[j] >= _LEAST_DEVIATION
        ]
        for own, rest, far in zip(centers, others, deviations, strict=True)
    ]
