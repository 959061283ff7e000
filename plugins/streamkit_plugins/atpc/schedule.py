"""When reviews take place."""

import math

from streamkit import State

# Early on, reviews are frequent and patient. That ends with one that changes nothing though the
# kept rows are complete, or at the latest after this many rows.
_SETTLED_ROWS, _EARLY_ROWS = 3_000, 8_000

# In rows. The pause is long after a review that changed nothing.
_EARLY_PAUSE, _SHORT_PAUSE, _LONG_PAUSE = 1_000, 2_000, 16_000
_SHORTEST_PAUSE, _RECHECK_PAUSE = 250, 4_000
_QUIET_TURNS = 5

# Rows pay for reviews, so that time per row is capped however wild the stream. A review and each
# of its changes cost this many; a calm stretch saves for a wild one, and debt is limited.
_PRICE = 1_000
_MOST_SAVED, _MOST_OWED = 30_000, 10_000


class Schedule(State):
    """Positions: a thorough review is `due` at the latest, and alarms count from `earliest` on."""

    def __init__(self) -> None:
        self.is_early = True
        self.due = 0
        self.earliest = 0
        self.last_thorough = 0
        self.paid_until = -_MOST_SAVED

    @property
    def watch(self) -> tuple[int, int]:
        """From where alarms count, and from where passing clusters are tested again."""
        return self.earliest, self.last_thorough + _RECHECK_PAUSE

    def has_time(self, position: int) -> bool:
        """Whether the costliest tests are paid for. After long pauses, only now and then."""
        is_quiet = position - self.last_thorough >= _LONG_PAUSE
        if is_quiet and position // _LONG_PAUSE % _QUIET_TURNS:
            return False
        return position - self.paid_until >= _MOST_SAVED - 5 * _PRICE

    def reviewed(self, position: int, n_changes: int, thorough: bool, crowding: int) -> None:
        """Plan the next review. In a crowd, each cluster gets its rows more slowly."""
        if thorough:
            self.last_thorough = position
        self.is_early &= position < (_EARLY_ROWS if n_changes else _SETTLED_ROWS) * crowding
        if self.is_early:
            pause = _EARLY_PAUSE * crowding // (2 if n_changes else 1)
            self.due = position + pause - position % pause
            if position < _EARLY_PAUSE:
                self.due = min(math.ceil(1.125 * position), self.due)
            self.earliest = min(position + _SHORTEST_PAUSE * crowding**2, self.due)
            return
        # A review compares more rows with more clusters.
        price = _PRICE * (crowding**2 + n_changes)
        owed = max(self.paid_until - position, -_MOST_SAVED) + price
        self.paid_until = position + min(owed, _MOST_OWED * crowding)
        self.earliest = max(position + _SHORTEST_PAUSE, self.paid_until)
        if thorough:
            pause = _SHORT_PAUSE * crowding if n_changes else min(_LONG_PAUSE * crowding, position)
            self.due = max(position + pause, self.earliest)
