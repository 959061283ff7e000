"""Columns that have stopped giving values, or have stopped changing."""

import copy
import math
from collections.abc import Callable, Mapping
from typing import Annotated, Any

import numpy as np

from streamkit.arrays import Floats, Ints
from streamkit.compiled import kernel
from streamkit.incidents.incident import Blame, Incident
from streamkit.state.form import Shape
from streamkit.state.parameters import Count
from streamkit.state.state import State

KINDS = "dead", "stuck"
LEAST_RUNS = 10, 30
"""A run of unknown values, or of one value, must have this many rows."""
TIMES_LONGEST = 4
"""It must also be this many times the longest that raised no incident."""

# For each kind and slot: the present run, the longest harmless one, the rows that were fine and
# that were not, and whether an incident is open.
_RUN, _LONGEST, _FINE, _FAULTY, _OPEN = range(5)


@kernel
def _follow(
    values: Floats, slots: Ints, last: Floats, tallies: Ints
) -> list[tuple[int, int, int, int]]:
    """The row, kind and slot of each run that begins or raises an incident, or whose incident ends.

    The last number is 0, 1 or 2 for those three. Of the beginnings, only each latest one matters.
    """
    found = [(0, 0, 0, 0)][:0]
    for slot in slots:
        for row in range(len(values)):
            value = values[row, slot]
            for kind in range(1 if np.isnan(value) else 2):
                tally = tallies[kind, slot]
                if value == last[slot] if kind else np.isnan(value):
                    tally[_RUN] += 1
                    is_usually_fine = tally[_FINE] >= max(tally[_FAULTY], LEAST_RUNS[kind])
                    least = max(LEAST_RUNS[kind], TIMES_LONGEST * tally[_LONGEST])
                    if tally[_RUN] == 1:
                        found.append((row, kind, slot, 0))
                    elif is_usually_fine and tally[_RUN] == least:
                        tally[_OPEN] = 1
                        found.append((row, kind, slot, 1))
                    continue
                if tally[_OPEN]:
                    found.append((row, kind, slot, 2))
                elif tally[_RUN]:
                    if len(found) and found[-1][1:] == (kind, slot, 0):
                        found.pop()
                    tally[_FAULTY] += tally[_RUN]
                    tally[_LONGEST] = max(tally[_LONGEST], tally[_RUN] * (tally[_FINE] > 0))
                tally[_RUN], tally[_OPEN], tally[_FINE] = 0, 0, tally[_FINE] + 1
            last[slot] = last[slot] if np.isnan(value) else value
    return found


class Sensors(State):
    """Watches each numeric column of one model, if it usually has values, and usually changes."""

    class Form:
        last: Annotated[Floats, Shape("slots")]
        tallies: Annotated[Ints, Shape(2, "slots", 5)]
        pending: dict[tuple[int, int], Incident]
        n_incidents: Count

    def __init__(self) -> None:
        self.last: Floats = np.empty(0)
        self.tallies: Ints = np.zeros((2, 0, 5), np.int64)
        self.pending: dict[tuple[int, int], Incident] = {}
        """By kind and slot, the latest run, which has a number once it is an incident."""
        self.n_incidents = 0

    def add(
        self, values: Floats, columns: Mapping[int, str], name: Callable[[int], Any]
    ) -> list[tuple[int, Incident]]:
        """Each incident as it opened or closed, and its row. It ends with the first sound row."""
        if more := values.shape[1] - len(self.last):
            self.last = np.append(self.last, np.full(more, np.nan))
            self.tallies = np.pad(self.tallies, [(0, 0), (0, more), (0, 0)])
        changes, slots = [], np.array(list(columns), np.int64)
        for row, kind, slot, step in sorted(
            _follow(np.ascontiguousarray(values), slots, self.last, self.tallies)
        ):
            if step == 0:
                blame = Blame(columns[slot], float(values[row, slot]), math.nan)
                self.pending[kind, slot] = Incident(
                    0, name(row), None, math.nan, [blame], KINDS[kind]
                )
                continue
            incident = self.pending[kind, slot]
            if step == 1:
                incident.number = self.n_incidents = self.n_incidents + 1
            changes.append((row, copy.replace(incident, end=name(row) if step == 2 else None)))
        return changes
