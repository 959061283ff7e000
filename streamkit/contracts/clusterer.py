"""The base class of clusterers."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, Self

import numpy as np
from river import base

from streamkit.arrays import NOISE
from streamkit.contracts.clustering import Clustering
from streamkit.contracts.event import Event, EventKind
from streamkit.contracts.learner import Learner
from streamkit.errors import ParameterError
from streamkit.rows.frames import series_like

KEPT_EVENTS = 1_000


class Clusterer(Learner[Clustering], base.Clusterer):
    """A river clusterer. Write `init`, `update`, and a `query` that returns a `Clustering`.

    Attributes
    ----------
    events
        The latest 1,000 births, deaths, merges and splits, oldest first.
    """

    _answer_type = Clustering

    class Form:
        events: list[Event]
        _named_centers: tuple[Clustering, Any] | None

    def _set_up(self) -> None:
        super()._set_up()
        self.events: list[Event] = []
        self._named_centers: tuple[Clustering, dict[int, dict[Hashable, float]]] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_named_centers": None}

    def _empty_answer(self) -> Clustering:
        return Clustering(np.empty((0, len(self.features))))

    def report(
        self, kind: EventKind, before: Iterable[int] = (), after: Iterable[int] = ()
    ) -> None:
        """Record, from `update`, that the clusters with the ids `before` became `after`."""
        event = Event(self.n_rows, kind, tuple(map(int, before)), tuple(map(int, after)))
        self.events.append(event)
        del self.events[:-KEPT_EVENTS]

    def recut(self, n_clusters: int) -> Self:
        """A copy that has `n_clusters` clusters, without learning again. Optional."""
        raise ParameterError(
            f"{type(self).__name__} cannot change its number of clusters without learning again"
        )

    def predict_one(self, x: Mapping[Any, Any], t: object = None) -> int:
        """The id of the row's cluster, or -1."""
        row, answer = self.row_of(x), self._answer
        if row is None:
            return NOISE
        return (self.answer if answer is None else answer).assign_row(row)

    def predict_many(self, X: Any) -> Any:
        """The id of each row's cluster, or -1: an array for an array, a series for a frame."""
        return series_like(X, self.answer_rows(X, self.answer.assign, NOISE), "cluster")

    @property
    def centers(self) -> dict[int, dict[Hashable, float]]:
        """The centre of each cluster, by id and feature name."""
        answer = self.answer
        if self._named_centers is None or self._named_centers[0] is not answer:
            rows = (dict(zip(self.features, row, strict=True)) for row in answer.centers.tolist())
            self._named_centers = answer, dict(zip(answer.ids.tolist(), rows, strict=True))
        return self._named_centers[1]

    @centers.setter
    def centers(self, _: object) -> None:
        raise self._name_is_taken("centers")
