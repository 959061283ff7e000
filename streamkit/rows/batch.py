"""The rows that wait for a learner's next update."""

import array
from collections.abc import Sized
from typing import Annotated, Any

import numpy as np

from streamkit.arrays import Floats
from streamkit.rows.columns import Columns
from streamkit.state.form import Shape
from streamkit.state.parameters import Range
from streamkit.state.state import State


def next_update(position: int, batch_size: int) -> int:
    """The row count at which the model next advances: 1, 2, 4, ..., then each `batch_size`."""
    if position < batch_size:
        return min(1 << position.bit_length(), batch_size)
    return position + batch_size - position % batch_size


class Batch(State):
    """A part batch, in flat buffers because appending to them is the cost of `learn_one`."""

    class Form:
        columns: Columns
        rows: Annotated[Floats, Shape("weights", "columns.width")]
        weights: Annotated[Sized, Range(above=0)]

    def __init__(self) -> None:
        self.columns = Columns()
        self.values = bytearray()
        self.weights = array.array("d")

    def __len__(self) -> int:
        return len(self.weights)

    def __getstate__(self) -> dict[str, Any]:
        return {
            "columns": self.columns,
            "rows": self.rows.copy(),
            "weights": np.array(self.weights),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        Batch.__init__(self)
        self.columns = state["columns"]
        self.extend(state["rows"], state["weights"])

    @property
    def rows(self) -> Floats:
        """A view, which keeps `values` from growing while it lives."""
        return np.frombuffer(self.values).reshape(len(self), self.columns.width)

    def extend(self, rows: Floats, weights: Floats) -> None:
        if len(rows):
            self.values += np.ascontiguousarray(rows).data
            self.weights.frombytes(weights.tobytes())

    def take(self) -> tuple[Floats, Floats]:
        """Empty the batch, and return its rows and weights."""
        rows, weights = self.rows, np.array(self.weights)
        self.values, self.weights = bytearray(), array.array("d")
        return rows, weights

    def rearrange(self, columns: Columns) -> None:
        rows, weights = self.take()
        self.extend(columns.arrange(rows, self.columns.names), weights)
        self.columns = columns
