"""Detectors whose score for a row depends on its time, and on the rows just before it."""

import abc
import math
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

import numpy as np

from streamkit.arrays import Floats
from streamkit.contracts.detector import Detector, NothingLearned, Scorer
from streamkit.rows.frames import is_sparse
from streamkit.rows.times import seconds_of, to_seconds
from streamkit.rows.values import is_complete, to_weights
from streamkit.state.feature_map import FeatureMap
from streamkit.state.form import Shape

_FLOAT = np.dtype(np.float64)


class SeriesScorer(Scorer):
    """The answer of a `SeriesDetector`.

    X holds consecutive rows, and t their times in seconds, or NaN. The first `n_lags` rows are only
    context, so each result has that many rows fewer than X.
    """

    @abc.abstractmethod
    def score(self, X: Floats, t: Floats) -> Floats:  # type: ignore[override]
        """A finite score for each row after the context; high means anomalous."""

    def score_last(self, X: Floats, t: Floats) -> float:
        """`score` for one row after its context. Override it where an array out costs too much."""
        return float(self.score(X, t)[0])

    def contributions(self, X: Floats, t: Floats) -> Floats:  # type: ignore[override]
        return np.zeros((len(self.score(X, t)), X.shape[1]))

    def expected(self, X: Floats, t: Floats) -> Floats:  # type: ignore[override]
        return np.full((len(self.score(X, t)), X.shape[1]), np.nan)


class SeriesDetector(Detector):
    """A detector for time series. Set `n_lags`, and answer with a `SeriesScorer`.

    `score_one(x, t)` scores x as the row that comes after the last one learned, and
    `score_many(X, t)` scores X as the rows that come next, in their order. Neither moves the series
    on; learning does. Before the first row, the series is taken to have stood still.

    Attributes
    ----------
    times
        Inside `update`, the time of each row of the batch in seconds, or NaN.
    """

    n_lags: ClassVar[int] = 1
    """How many rows before it a row's score depends on."""

    class Form:
        times: Annotated[Floats, Shape("n_times")]
        _waiting_times: list[float]
        _lags: Annotated[Floats, Shape("n_lagged", "lag_width")]
        _lag_times: Annotated[Floats, Shape("n_lagged")]

    def _set_up(self) -> None:
        super()._set_up()
        self.times, self._lag_times = np.empty(0), np.empty(0)
        self._lags: Floats = np.empty((0, 0))
        self._waiting_times: list[float] = []
        """Those of the rows that wait for their batch to fill."""

    def learn_one(self, x: Mapping[Any, Any], *, w: float = 1.0, t: object = None) -> None:
        """Learn the next row. Its time is a datetime, ISO text, or seconds since 1970."""
        self._waiting_times.append(math.nan if t is None else to_seconds(t))
        try:
            super().learn_one(x, w=w)
        finally:  # The row may have been refused or left out.
            del self._waiting_times[len(self._intake.batch.weights) :]

    def learn_many(self, X: Any, *, w: Any = None, t: Any = None) -> None:
        """Learn the next rows. Without `t`, a pandas frame's index of times gives theirs."""
        X = X.toarray() if is_sparse(X) else X
        rows = self._intake.read(X)[0]
        is_kept = np.isfinite(rows).any(axis=1) & (to_weights(1 if w is None else w, len(rows)) > 0)
        self._waiting_times += seconds_of(X, t, len(rows))[is_kept].tolist()
        super().learn_many(X, w=w)

    def pass_over(self, X: Any, t: Any = None) -> None:
        """Move the series on past these rows, without learning them."""
        self.flush()
        rows, times, _ = self._usable(X, t)
        if len(rows):
            self._keep_lags(*self._after_lags(rows, times))

    def score_one(self, x: Mapping[Any, Any], t: object = None) -> float:
        answer: Any = self._answer or self.answer
        time, count = math.nan if t is None else to_seconds(t), self.n_lags
        if type(answer) is NothingLearned:
            return super().score_one(x)
        # The usual case needs no more than the end of the batch's buffers.
        columns, batch = self._intake.columns, self._intake.batch
        is_usual = 0 < count <= len(batch.weights) and batch.columns.width == columns.width
        if is_usual and (values := columns.plain_values(x)):
            cells = batch.values[-8 * count * columns.width :] + columns.pack(*values)
            if is_complete(rows := np.ndarray((count + 1, columns.width), _FLOAT, cells)):
                times = np.array([*self._waiting_times[-count:], time])
                score: float = answer.score_last(rows, times)
                return score
        if (row := self.row_of(x)) is None:
            return 0.0
        return float(answer.score_last(*self._in_context(row[np.newaxis], np.array([time]))))

    def _ask(self, question: str, X: Any, t: Any, blank: float) -> Any:
        if isinstance(answer := self.answer, NothingLearned):
            return super()._ask(question, X, t, blank)
        rows, times, is_usable = self._usable(X, t)
        answers = np.full((len(is_usable), *rows.shape[1:] * (question != "score")), blank)
        if len(rows):
            answers[is_usable] = getattr(answer, question)(*self._in_context(rows, times))
        return answers

    def _usable(self, X: Any, t: Any) -> tuple[Floats, Floats, Any]:
        rows = self.to_matrix(X.toarray() if is_sparse(X) else X)
        is_usable = ~np.isnan(rows).all(axis=1)
        return rows[is_usable], seconds_of(X, t, len(rows))[is_usable], is_usable

    def _in_context(self, rows: Floats, times: Floats) -> tuple[Floats, Floats]:
        """The rows after the latest ones, those that wait for their batch to fill included."""
        count = min(len(self._waiting_times), self.n_lags)
        if count:
            waiting = self._intake.latest_waiting(count)
            waiting_times = np.array(self._waiting_times[-count:])
            if not is_complete(waiting):  # A row may have only features that are still to come.
                is_usable = ~np.isnan(waiting[:, 0])
                waiting, waiting_times = waiting[is_usable], waiting_times[is_usable]
            rows, times = np.concatenate([waiting, rows]), np.concatenate([waiting_times, times])
            count = len(waiting)
        rows, times = self._after_lags(rows, times)
        return rows[count:], times[count:]

    def _after_lags(self, rows: Floats, times: Floats) -> tuple[Floats, Floats]:
        if len(self._lags) != self.n_lags or self._lags.shape[1] != rows.shape[1]:
            first = np.append(np.zeros(self.n_lags, np.int64), np.arange(len(rows)))
            return rows[first], times[first]
        return np.concatenate([self._lags, rows]), np.concatenate([self._lag_times, times])

    def _keep_lags(self, rows: Floats, times: Floats) -> None:
        start = len(rows) - self.n_lags
        self._lags, self._lag_times = rows[start:].copy(), times[start:].copy()

    def _before_update(self, X: Floats) -> None:
        # A direct call of `update`, as after a change of features, brings no times.
        self.times = np.full(len(X), np.nan)
        if len(self._waiting_times) >= len(X):
            self.times[:] = self._waiting_times[: len(X)]
            del self._waiting_times[: len(X)]
        rows, times = self._after_lags(X, self.times)
        answer: Any = self.answer
        if not isinstance(answer, NothingLearned):
            self.learn_scores(answer.score(rows, times), self.n_rows)
        self._keep_lags(rows, times)

    def _merged(self, other: Detector) -> None:
        self._alert_rule.merge(other._alert_rule)

    def _follow(self, mapping: FeatureMap | None) -> None:
        if mapping is not None and self._lags.size:
            self._lags = mapping.points(self._lags)
        super()._follow(mapping)

    def remap(self, mapping: FeatureMap) -> None:
        waiting, self._waiting_times = self._waiting_times, []
        super().remap(mapping)
        self._waiting_times = waiting
