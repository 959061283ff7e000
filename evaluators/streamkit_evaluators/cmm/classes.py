"""The classes in a window, and the balls that hold them."""

import numpy as np

from streamkit import NOISE, Bools, Clustering, Floats, InputError, Ints, Window
from streamkit_evaluators.cmm.enclosing_ball import enclosing_ball
from streamkit_evaluators.distances import means, squared_norms, squares_to_centers
from streamkit_evaluators.membership import numbered

MAX_CLASSES = 2_000
MAX_ROWS_TIMES_CLASSES = 50_000_000
# MOA widens each truth sphere by this share, so that rounding leaves no row outside.
_MARGIN = 1e-5


def _by_first_appearance(labels: Ints) -> Ints:
    names, codes = numbered(labels)
    firsts = np.full(len(names), len(labels))
    np.minimum.at(firsts, codes, np.arange(len(labels)))
    firsts[names == NOISE] = len(labels)
    return np.where(names == NOISE, NOISE, firsts.argsort().argsort())[codes]


class Classes:
    """The classes, numbered in order of first appearance. Noise is none of them.

    Each has a rough ball around its mean, which rules out most work for classes far apart.
    """

    def __init__(self, window: Window) -> None:
        self.points = window.points
        self.of_row = _by_first_appearance(window.truth)
        self.count = int(self.of_row.max()) + 1
        limit = min(MAX_CLASSES, MAX_ROWS_TIMES_CLASSES // len(window))
        if self.count > limit:
            raise InputError(
                f"CMM takes at most {limit:,} classes in a window of {len(window):,} rows; got "
                f"{self.count:,}. Check the label column, or use a smaller window"
            )
        rows = np.flatnonzero(self.of_row != NOISE)
        classes = self.of_row[rows]
        self._means = means(self.points, rows, classes)
        squares = np.zeros(self.count)
        np.maximum.at(squares, classes, squares_to_centers(self.points, rows, classes, self._means))
        self._radii = (1 + _MARGIN) * np.sqrt(squares)

    def _members(self, label: int) -> Floats:
        return self.points.compress(self.of_row == label, axis=0)

    def gaps(self) -> Floats:
        """For each pair of classes, a lower bound on the distance between their rows.

        It is the empty stretch between them on the line through their means.
        """
        squares, extents = np.empty((2, self.count, self.count))
        for label, mean in enumerate(self._means):
            ways = self._means - mean
            squares[label] = squared_norms(ways)
            extents[label] = (ways @ (self._members(label) - mean).T).max(axis=1)
        apart = np.sqrt(squares)
        extents = extents / np.where(apart, apart, 1) + _MARGIN * self._radii[:, None]
        gaps: Floats = apart - extents - extents.T
        return gaps

    def intruders(self) -> Bools:
        """For each row and each other class, whether the class's smallest ball holds the row."""
        # The smallest ball reaches at most √2 times as far as any other ball around the same rows.
        inside = Clustering(self._means, np.sqrt(2) * self._radii).covers(self.points)
        labelled = np.flatnonzero(self.of_row != NOISE)
        inside[labelled, self.of_row[labelled]] = False
        for label in range(self.count):
            if len(rows := inside[:, label].nonzero()[0]):
                center, radius = enclosing_ball(self._members(label))
                distances = np.sqrt(squared_norms(self.points.take(rows, axis=0) - center))
                inside[rows, label] = distances <= (1 + _MARGIN) * radius
        return inside
