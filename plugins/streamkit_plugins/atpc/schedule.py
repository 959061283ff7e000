"""When the next review is held."""

import math
from typing import Annotated, NamedTuple

from streamkit import Count, Range, State, inner_kernel
from streamkit_plugins.atpc import constants


class Budget(NamedTuple):
    """At the position `last`, `n_rows` were reviewed, and `spent` more shortly before."""

    last: int
    n_rows: int
    spent: float
    patience: float
    kept_rows: int


@inner_kernel
def spent_by(budget: Budget, position: int) -> float:
    return budget.spent * math.exp((budget.last - position) / budget.kept_rows / 4)


@inner_kernel
def is_exhausted(budget: Budget, position: int, misfits: float) -> bool:
    """Whether so many misfits are worth a review.

    They must be a share of the rows reviewed lately. Once those are over twice the sample, the
    share grows with their square, so that a restless stream cannot spend all its time on reviews.
    """
    cost = budget.n_rows + spent_by(budget, position)
    return misfits >= max(budget.patience * cost * max(cost / budget.kept_rows / 2, 1.0) ** 2, 2.0)


class Schedule(State):
    """A review is held at the position `due`, or as soon as the `misfits` exhaust the budget.

    Misfits are a cumulative sum (CUSUM) of the rows that the clusters explain badly, beyond chance.
    """

    class Form:
        last: Count
        n_rows: Count
        spent: Annotated[float, Range(0)]
        due: Count
        misfits: Annotated[float, Range(0)]

    def __init__(self) -> None:
        self.last = self.n_rows = self.due = 0
        self.spent = self.misfits = 0.0

    @property
    def budget(self) -> Budget:
        return Budget(self.last, self.n_rows, self.spent, constants.PATIENCE, constants.KEPT_ROWS)

    @property
    def is_busy(self) -> bool:
        return self.spent > 2 * constants.KEPT_ROWS

    def is_due(self, position: int, is_flushed: bool) -> bool:
        """A flush may be the end of the stream, so a twentieth of new evidence is then enough."""
        is_stale = is_flushed and 20 * (position - self.last) > min(position, constants.KEPT_ROWS)
        return is_stale or position >= self.due or is_exhausted(self.budget, position, self.misfits)

    def reviewed(self, position: int, n_rows: int, longest: float) -> None:
        """Note a review of `n_rows` rows. The next is at most `longest` rows away."""
        was_called = is_exhausted(self.budget, position, self.misfits)
        self.spent = spent_by(self.budget, position) + n_rows * was_called
        # Once the sample is full, a later review has no more evidence than this one.
        interval = constants.GROWTH * position * max(position / constants.KEPT_ROWS, 1)
        interval = min(interval, constants.QUIET * max(n_rows, 100), longest)
        self.last, self.n_rows, self.misfits = position, n_rows, 0.0
        self.due = position + int(interval)
