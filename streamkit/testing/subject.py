"""What the checks share: fresh learners, an easy stream, and ways to judge a model."""

import copy
import gc
import types
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from streamkit.arrays import Floats, Ints
from streamkit.contracts.clusterer import Clusterer
from streamkit.contracts.learner import Learner
from streamkit.contracts.measure import Window
from streamkit.registry import make_measure
from streamkit.rows.chunk import Chunk

GOOD_QUALITY = 0.8
TOLERANCE = 0.1
"""How much quality may drop before a check counts it as harm."""

_DISTANCE, _SPREAD = 10.0, 0.3


class Subject:
    """A learner's settings, and a stream that should be easy for it.

    The stream has as many tight blobs as the learner expects, or three. They lie in different
    directions from the origin, so that they are apart by distance, by angle and by subspace.
    """

    def __init__(self, pattern: Learner[Any]) -> None:
        self.cls, self.settings = type(pattern), pattern.settings
        if self.settings.get("seed", 0) is None:
            self.settings["seed"] = 1
        self.is_clusterer = isinstance(pattern, Clusterer)
        self.measure = "ARI" if self.is_clusterer else "ROC AUC"
        self.chance = 0.0 if self.is_clusterer else 0.5
        wanted = self.settings.get("n_clusters")
        self.expects_count = isinstance(wanted, int)
        self.n_blobs = max(wanted, 1) if isinstance(wanted, int) else 3
        self.n_rows = max(3_000, 4 * pattern.batch_size, 50 * self.n_blobs)
        horizon = self.settings.get("horizon")
        horizon = horizon if isinstance(horizon, int) else 0
        self.patience = max(8 * self.n_rows, min(10 * horizon, 200_000))
        """The rows after which a change must have been followed, or an outlier forgotten."""

        self.spread = self.cls.fixed_spread or _SPREAD
        self.unit = self.spread / _SPREAD
        distance = _DISTANCE * self.unit
        self.rng = np.random.default_rng(0)
        n_features = min(max(self.n_blobs + 1, 4), 32)
        # The last centre is a spare, for a cluster that is born later.
        directions = self.rng.normal(size=(max(self.n_blobs + 1, n_features), n_features))
        self.centers: Floats = distance * _unit(np.linalg.qr(directions).Q)[: self.n_blobs + 1]
        self.names = tuple(f"x{column}" for column in range(n_features))
        self.probe, self.truth = self.labelled(max(300, 5 * self.n_blobs))
        self.anomalies = 2 * distance * _unit(self.rng.normal(size=(30, n_features)))

    @property
    def scale(self) -> str:
        """The stream's scale, in words."""
        return (
            f"{len(self.names)} features, a standard deviation of {self.spread:.3g} in each, and "
            f"centres about {2**0.5 * _DISTANCE * self.unit:.3g} apart"
        )

    def new(self, **changes: Any) -> Any:
        """A learner that has learned nothing."""
        return self.cls(**copy.deepcopy(self.settings) | changes)

    def labelled(self, count: int, blobs: Sequence[int] | None = None) -> tuple[Floats, Ints]:
        labels = self.rng.choice(self.n_blobs if blobs is None else blobs, count)
        return self.rng.normal(self.centers[labels], self.spread), labels

    def rows(self, count: int | None = None, blobs: Sequence[int] | None = None) -> Floats:
        """The next rows of the stream."""
        return self.labelled(count or self.n_rows, blobs)[0]

    def named(self, rows: Floats) -> Chunk:
        return Chunk(rows.copy(), features=self.names[: rows.shape[1]])

    def dicts(self, rows: Floats) -> list[dict[str, Any]]:
        return [dict(zip(self.names, row, strict=False)) for row in rows.tolist()]

    def taught(self, rows: Floats, learner: Any = None) -> Any:
        """The learner, or a new one, after these rows."""
        learner = self.new() if learner is None else learner
        learner.learn_many(self.named(rows))
        return learner

    def ask(self, learner: Any, rows: Floats) -> Any:
        """The cluster or the score of each row."""
        many = learner.predict_many if self.is_clusterer else learner.score_many
        return np.asarray(many(self.named(rows)))

    def ask_one(self, learner: Any, x: dict[str, Any]) -> Any:
        return learner.predict_one(x) if self.is_clusterer else learner.score_one(x)

    def quality(self, learner: Any, factor: float = 1.0, offset: float = 0.0) -> float:
        """ARI or ROC AUC on rows not learned, in the units `factor * x + offset`."""
        probe = self.probe * factor + offset
        if self.is_clusterer:
            window = Window(learner.to_matrix(self.named(probe)), self.truth)
            return float(np.nan_to_num(make_measure("ari")(window, learner.query())))
        normal = self.ask(learner, probe)[:, np.newaxis]
        anomalous = self.ask(learner, self.anomalies * factor + offset)
        return float(np.mean((anomalous > normal) + 0.5 * (anomalous == normal)))

    def answers(self, learner: Any) -> dict[str, Any]:
        """All that a user can see of a model."""
        seen = {"answers": self.ask(learner, np.concatenate([self.probe, self.anomalies]))}
        if not self.is_clusterer:
            return seen | {"thresholds": learner.threshold}
        clusters = vars(learner.query())
        return seen | {part: clusters[part] for part in ("ids", "centers", "radii", "weights")}


def difference(ours: dict[str, Any], theirs: dict[str, Any]) -> str | None:
    """The first part of two models' `answers` that differs by more than rounding."""
    for part, values in ours.items():
        if np.shape(values) != np.shape(theirs[part]) or not np.allclose(
            values, theirs[part], rtol=1e-9, atol=1e-12, equal_nan=True
        ):
            return part
    return None


def held_by(learner: Any) -> Iterator[Any]:
    """All objects that the author's attributes hold. The base class sees to its own."""
    base = {"events", "_intake", "_answer", "_named_centers", "_alert_rule"}
    waiting = [value for name, value in vars(learner).items() if name not in base]
    seen = {id(learner)}
    while waiting:
        value = waiting.pop()
        if not (id(value) in seen or callable(value) or isinstance(value, types.ModuleType)):
            seen.add(id(value))
            yield value
            waiting += gc.get_referents(value)


def _unit(vectors: Any) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
