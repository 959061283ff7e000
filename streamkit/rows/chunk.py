"""Consecutive rows of a stream, as arrays."""

import dataclasses
from collections.abc import Hashable, Sequence

from streamkit.arrays import Bools, Floats, Ints


@dataclasses.dataclass(frozen=True)
class Chunk:
    """Rows with their true labels, if any, and the names of their columns. NaN is unknown.

    Every `_many` method takes a chunk. Where the rows were dicts, `absent` may mark the NaNs that
    stand for a key which the row did not have. `times` are in seconds, for detectors of series.
    """

    points: Floats
    labels: Ints | None = None
    features: Sequence[Hashable] | None = None
    absent: Bools | None = None
    times: Floats | None = dataclasses.field(default=None, kw_only=True)

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, rows: slice) -> Chunk:
        labels = None if self.labels is None else self.labels[rows]
        absent = None if self.absent is None else self.absent[rows]
        times = None if self.times is None else self.times[rows]
        return Chunk(self.points[rows], labels, self.features, absent, times=times)
