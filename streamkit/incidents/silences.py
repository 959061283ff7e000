"""Keys that have stopped sending rows, while others go on."""

import copy
import math
from collections.abc import Callable, Sequence
from typing import Annotated, Any

import numpy as np

from streamkit.arrays import Floats, Ints
from streamkit.compiled import kernel
from streamkit.incidents.incident import Incident
from streamkit.state.form import Shape
from streamkit.state.parameters import Count
from streamkit.state.state import State

TIMES_GAP = 10
"""A key is silent after this many times the longest gap that it has had lately."""
LEAST_GAPS = 10

_FADING = 0.99
# For each key: the time of its latest row, its long gap, how many gaps it has had, the number of
# its latest incident, and whether that is open.
_LAST, _GAP, _N_GAPS, _NUMBER, _OPEN = range(5)


@kernel
def _open_if_due(
    tallies: Floats, key: int, clock: Floats, found: list[tuple[int, int, int, int]], latest: int
) -> None:
    tally = tallies[key]
    deadline = tally[_LAST] + TIMES_GAP * tally[_GAP]
    if not tally[_OPEN] and tally[_N_GAPS] >= LEAST_GAPS and len(clock) and clock[-1] > deadline:
        row = len(clock) - 1
        while row and clock[row - 1] > deadline:
            row -= 1
        tally[_OPEN], tally[_NUMBER] = 1, tally[_NUMBER] + 1
        found.append((row, key, int(tally[_NUMBER]), latest))


@kernel
def _follow(
    codes: Ints, clock: Floats, tallies: Floats, latest: Ints
) -> list[tuple[int, int, int, int]]:
    """The row, key and number of each incident that opens or closes, and the key's row before.

    That is -1 if it was in an earlier block, and -2 marks a closing.
    """
    found = [(0, 0, 0, 0)][:0]
    for row, key in enumerate(codes):
        _open_if_due(tallies, key, clock[:row], found, latest[key])
        tally = tallies[key]
        if tally[_OPEN]:
            found.append((row, key, int(tally[_NUMBER]), -2))
        elif clock[row] > tally[_LAST]:
            tally[_GAP] = max(_FADING * tally[_GAP], clock[row] - tally[_LAST])
            tally[_N_GAPS] += 1
        tally[_LAST], tally[_OPEN], latest[key] = clock[row], 0, row
    for key in range(len(tallies)):
        _open_if_due(tallies, key, clock, found, latest[key])
    return found


class Silences(State):
    """Watches the keys of one partition, by the stream's own clock: its times, or its row count."""

    class Form:
        places: dict[str, Count]
        tallies: Annotated[Floats, Shape("keys", 5)]
        names: list[Any]
        now: float
        previous: float

        @staticmethod
        def each_key_has_a_tally(silences: Silences) -> bool:
            count = len(silences.tallies)
            return len(silences.names) == count > max(silences.places.values(), default=-1)

    def __init__(self) -> None:
        self.places: dict[str, int] = {}
        self.tallies: Floats = np.empty((0, 5))
        self.names: list[Any] = []
        """The time or number of each key's latest row."""
        self.now = self.previous = math.nan

    def forget(self, key: str) -> None:
        if (place := self.places.pop(key, None)) is not None:
            self.tallies[place] = math.nan, 0, 0, 0, 0

    def add(
        self,
        keys: Sequence[tuple[str, Ints]],
        times: Floats | None,
        names: Callable[[Ints], list[Any]],
    ) -> list[tuple[int, str, Incident]]:
        """`keys` has the rows of each. Returns each incident as it opened or closed, by row."""
        codes = np.empty(sum(len(rows) for _, rows in keys), np.int64)
        self._make_room([key for key, _ in keys if key not in self.places])
        for key, rows in keys:
            codes[rows] = self.places[key]
        latest = np.full(len(self.tallies), -1)
        found = _follow(codes, self._clock(times, len(codes)), self.tallies, latest)
        by_place, changes = {place: key for key, place in self.places.items()} if found else {}, []
        for row, place, number, before in found:
            if before >= 0:
                (self.names[place],) = names(np.array([before]))
            incident = Incident(number, self.names[place], None, math.nan, [], "silent")
            end = names(np.array([row]))[0] if before == -2 else None
            changes.append((row, by_place[place], copy.replace(incident, end=end)))
        seen = np.flatnonzero(latest >= 0)
        for place, name in zip(seen.tolist(), names(latest[seen]), strict=True):
            self.names[place] = name
        return changes

    def _make_room(self, new: Sequence[str]) -> None:
        if new:
            free = sorted({*range(len(self.places) + len(new))} - {*self.places.values()})
            self.places |= dict(zip(new, free, strict=False))
            more = max(len(self.places) - len(self.names), 0)
            self.tallies = np.vstack([self.tallies, np.tile([math.nan, 0, 0, 0, 0], (more, 1))])
            self.names += [None] * more

    def _clock(self, times: Floats | None, n_rows: int) -> Floats:
        """It moves on only when two rows in a row agree, so one wrong time cannot silence all."""
        if times is None:
            times = np.nan_to_num(self.previous) + 1 + np.arange(n_rows, dtype=np.float64)
        agreed = np.minimum(times, np.append(self.previous, times[:-1]))
        clock = np.fmax.accumulate(np.append(self.now, agreed))[1:]
        self.now, self.previous = float(clock[-1]), float(times[-1])
        return clock
