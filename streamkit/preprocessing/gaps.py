"""Tells the user of the rows that had unknown values."""

import collections
import logging

import numpy as np

from streamkit.arrays import Bools, Floats
from streamkit.preprocessing.layout import Layout
from streamkit.preprocessing.report import listing


class UnknownCounts:
    """Counts the blank rows, and the gaps in the others."""

    def __init__(self) -> None:
        self.n_blank = 0
        self._n_with_gaps = 0
        self._by_column = collections.Counter[str]()
        self._told: set[str | None] = set()

    def add(self, values: Floats, layout: Layout) -> tuple[Bools, Bools] | None:
        """Which rows have gaps, and which are blank, if any do."""
        if not (unknown := np.isnan(values.T)[layout.used_slots]).any():
            return None
        blank = layout.are_blank(values) | unknown.all(axis=0)
        unknown &= ~blank
        self.n_blank += int(blank.sum())
        self._n_with_gaps += int(unknown.any(axis=0).sum())
        self._by_column.update(dict(zip(layout.slots, unknown.sum(1).tolist(), strict=True)))
        return unknown.any(axis=0), blank

    def announce_news(self) -> None:
        """A live stream may never end, so the counts at its end would come too late."""
        if new := [name for name, n in self._by_column.items() if n and name not in self._told]:
            logging.getLogger("streamkit").info(f"Filling in gaps in {listing(new)}.")
        if self.n_blank and None not in self._told:
            logging.getLogger("streamkit").info(
                "Rows with no number are coming in; they are not learned."
            )
            self._told.add(None)
        self._told.update(new)

    def announce(self, layout: Layout) -> None:
        if self._n_with_gaps:
            counts = [f"{name} ({n:,})" for name, n in self._by_column.most_common() if n]
            logging.getLogger("streamkit").info(
                f"Filled in gaps in {_rows(self._n_with_gaps)}: {listing(counts)}."
            )
        count_blank(self.n_blank, layout)


def count_blank(count: int, layout: Layout) -> None:
    if count:
        logging.getLogger("streamkit").info(
            f"Passed over {_rows(count)} with no number in any of {listing(layout.numeric)}. "
            "Such a row is not learned, has cluster -1 and raises no alert."
        )


def _rows(count: int) -> str:
    return f"{count:,} row{'s' * (count > 1)}"
