"""The sample of all rows so far, by which columns and their scale are judged."""

from typing import Annotated

import numpy as np

from streamkit.arrays import Floats
from streamkit.blocks.reservoir import Reservoir
from streamkit.state.form import Shape

SAMPLE_ROWS = 1_024


def widened(values: Floats, width: int) -> Floats:
    """The rows with an unknown value for each slot that they lack."""
    missing = width - values.shape[1]
    return np.pad(values, ((0, 0), (0, missing)), constant_values=np.nan) if missing else values


class Sample(Reservoir):
    """A reservoir of rows that may have unknown values, and gain slots."""

    class Form:
        slots: Annotated[Floats, Shape("held", "width + 1")]

    def __init__(self) -> None:
        super().__init__(SAMPLE_ROWS, 0, horizon=None, seed=0)

    def widen(self, width: int) -> None:
        if width >= self.slots.shape[1]:
            self.transform(lambda rows: widened(rows, width))

    def drop_start(self, n_rows: int) -> None:
        """Forget the stream's first rows."""
        is_later = self.arrivals >= n_rows
        self.slots, self.arrivals = self.slots[is_later], self.arrivals[is_later] - n_rows
        self.n_seen -= n_rows
