"""A measure that is updated row by row, as a river metric is."""

import collections
import contextlib
import math
from collections.abc import Hashable, Mapping
from typing import Annotated, Any, NamedTuple

import numpy as np
from river.metrics.base import ClusteringMetric

from streamkit.contracts.measure import MAX_WINDOW, Measure, Window
from streamkit.errors import InputError
from streamkit.evaluation.adapters.predictions import Centers, Predictions, completed
from streamkit.evaluation.trials.protocol import age_weights
from streamkit.registry import make_measure
from streamkit.rows.columns import Columns
from streamkit.rows.values import to_float
from streamkit.state.parameters import Configurable, Range

Row = Mapping[Any, Any]


class _Record(NamedTuple):
    x: dict[Hashable, float]
    cluster: int
    label: Hashable


class RollingMeasure(Configurable, ClusteringMetric):
    """A measure of the latest rows, each in the cluster that it was given when it arrived.

    `update` only records the row. `get` does the work, so call it now and then, not for each row.

    >>> purity = RollingMeasure("purity", window_size=3)
    >>> for value, cluster, label in [(0, 0, "b"), (1, 0, "a"), (8, 1, "b"), (9, 1, "a")]:
    ...     purity.update({"x": value}, cluster, y_true=label)
    >>> purity
    Purity: 0.666667
    """

    def __init__(
        self,
        measure: str | Measure = "silhouette",
        window_size: Annotated[int, Range(1, MAX_WINDOW), "How many rows count."] = 1_000,
    ) -> None:
        self.measure = measure
        self.window_size = window_size
        self._measure = make_measure(measure) if isinstance(measure, str) else measure
        self._records: collections.deque[_Record] = collections.deque(maxlen=window_size)
        self._columns = Columns()
        self._centers: Centers = {}
        self._value: float | None = None

    def __repr__(self) -> str:
        return f"{type(self._measure).__name__}: {self.get():{self._fmt}}"

    @property
    def bigger_is_better(self) -> bool:
        return self._measure.bigger_is_better

    @property
    def works_with_weights(self) -> bool:
        return False

    def update(
        self,
        x: Row,
        y_pred: int,
        centers: Centers | None = None,
        w: float = 1.0,
        y_true: Hashable = None,
    ) -> None:
        """Record a row, its cluster (-1 for none) and, if the measure needs it, its label.

        `centers` matters to `ssq`. A row with no known value is left out.
        """
        record = self._record(x, y_pred, w, y_true)
        if record.x:
            self._records.append(record)
            self._centers, self._value = centers or {}, None

    def revert(
        self,
        x: Row,
        y_pred: int,
        centers: Centers | None = None,
        w: float = 1.0,
        y_true: Hashable = None,
    ) -> None:
        """Forget the oldest such row in the window, if there is one."""
        record, self._value = self._record(x, y_pred, w, y_true), None
        with contextlib.suppress(ValueError):
            self._records.remove(record)

    def get(self) -> float:
        """The measure on the window, or NaN where it is undefined."""
        if self._value is None:
            self._value = self._score() if self._records else math.nan
        return self._value

    def _record(self, x: Row, y_pred: int, w: float, y_true: Hashable) -> _Record:
        if w != 1:
            raise InputError(f"RollingMeasure counts each row once, so w must be 1; got {w!r}")
        if not isinstance(y_pred, int | np.integer):
            raise InputError(f"y_pred must be a cluster's integer id, or -1; got {y_pred!r:.60}")
        if y_true is None and self._measure.needs_labels:
            raise InputError(
                f"{type(self._measure).__name__} needs labels, which progressive_val_score does "
                "not pass on: call update(x, y_pred, y_true=label), or use streamkit.evaluate"
            )
        if self._columns.plain_values(x) is None:
            if not hasattr(x, "items"):
                raise InputError(f"x must be a dict of features; got {type(x).__name__}")
            numbers = {name: to_float(value, name) for name, value in x.items()}
            x = {name: value for name, value in numbers.items() if not math.isnan(value)}
            if x.keys() - self._columns.index.keys():
                self._columns = Columns(x)
        return _Record(dict(x), y_pred, y_true)

    def _score(self) -> float:
        rows, clusters, labels = zip(*self._records, strict=True)
        columns = Columns(set().union(*rows))
        values = [
            columns.plain_values(row) or [row.get(name, math.nan) for name in columns.names]
            for row in rows
        ]
        points = completed(np.array(values, dtype=np.float64))
        weights = age_weights("prequential", len(rows), self.window_size)
        window = Window(points, None if None in labels else labels, weights)
        found = np.array(clusters, dtype=np.int64)
        return self._measure(window, Predictions(points, found, self._centers, columns.names))
