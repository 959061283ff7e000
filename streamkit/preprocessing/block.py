"""Rows that were read in several parts, and are worked on at once."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from streamkit.arrays import Bools, Floats, Ints
from streamkit.files import values, vectors
from streamkit.files.cells import Array
from streamkit.preprocessing.sample import widened
from streamkit.preprocessing.schema import ParsedRows


class Block:
    """`values` and `column` have the good rows, whose places among all are `kept`."""

    def __init__(self, parts: Sequence[ParsedRows], n_slots: int) -> None:
        self.parts = parts
        matrices = [widened(part.values, n_slots) for part in parts]
        self.values: Floats = matrices[0] if len(parts) == 1 else np.concatenate(matrices)
        self.sizes = [len(part.cells) for part in parts]
        starts = np.cumsum([0, *self.sizes])
        self.kept: Ints = np.concatenate(
            [part.kept + at for part, at in zip(parts, starts, strict=False)]
        )
        self.numbers: Ints = parts[0].n_before + 1 + np.arange(starts[-1])
        """The number of each row in its stream, bad ones too."""
        self._columns: dict[str, Array] = {}

    def column(self, name: str) -> Array:
        if name not in self._columns:
            self._columns[name] = self.whole_column(name).take(self.kept)
        return self._columns[name]

    @property
    def partitions(self) -> Ints:
        """Each row's, or -1 outside Kafka."""
        return np.repeat([part.cells.origin.partition for part in self.parts], self.sizes)

    @property
    def is_skipped(self) -> Bools:
        skipped = np.ones(len(self.numbers), np.bool_)
        skipped[self.kept] = False
        return skipped

    def whole_column(self, name: str) -> Array:
        """The cells of all rows, as text unless all parts have the same plain type."""
        known = [part.cells.columns.get(name) for part in self.parts]
        kinds = {each.type for each in known if each is not None}
        kind = kinds.pop() if len(kinds) == 1 else pa.string()
        kind = pa.string() if vectors.is_vector_type(kind) else kind
        return pa.concat_arrays(
            [
                pa.nulls(size, kind)
                if each is None
                else each
                if each.type == kind
                else values.as_text(each)
                for each, size in zip(known, self.sizes, strict=True)
            ]
        )
