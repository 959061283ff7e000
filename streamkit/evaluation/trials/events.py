"""How alarms line up with true incidents, as an on-call engineer would count them."""

import math
from typing import SupportsFloat

import numpy as np

from streamkit.arrays import Bools
from streamkit.contracts.alerts import QUIET_ROWS

SLACK_ROWS = 5
"""An alarm may begin this many rows before or after its incident."""


class Spans:
    """The first and the last row of each group of marked rows that lie close together."""

    def __init__(self) -> None:
        self.starts: list[int] = []
        self.ends: list[int] = []

    def add(self, marks: Bools, position: int) -> None:
        rows = np.flatnonzero(marks) + position
        if len(rows):
            is_new = np.diff(rows, prepend=self.ends[-1] if self.ends else -math.inf) > QUIET_ROWS
            ends = rows[np.append(is_new[1:], True)].tolist()
            self.ends[len(self.ends) - (not is_new[0]) :] = ends
            self.starts += rows[is_new].tolist()


def event_figures(alarms: Spans, incidents: Spans, n_normal_rows: float) -> dict[str, float]:
    """An alarm that begins in an incident catches it, and any other is a false page."""
    first = np.searchsorted(alarms.starts, np.subtract(incidents.starts, SLACK_ROWS))
    last = np.searchsorted(alarms.starts, np.add(incidents.ends, SLACK_ROWS), "right")
    n_caught, n_false = np.count_nonzero(last > first), len(alarms.starts) - (last - first).sum()
    return {
        "event-precision": ratio(n_caught, n_caught + n_false),
        "event-recall": ratio(n_caught, len(incidents.starts)),
        "event-f1": ratio(2 * n_caught, len(incidents.starts) + n_caught + n_false),
        "false-pages": ratio(1_000 * n_false, n_normal_rows),
    }


def ratio(part: SupportsFloat, whole: SupportsFloat) -> float:
    return float(part) / float(whole) if whole else math.nan
