"""The input of an algorithm that takes all rows at once."""

from typing import Any

import numpy as np

from streamkit.arrays import Floats
from streamkit.errors import InputError
from streamkit.rows.columns import check_width
from streamkit.rows.frames import unpack
from streamkit.rows.values import to_matrix, to_weights


def whole_array(X: Any, w: Any = None) -> tuple[Floats, Floats]:
    """A matrix or frame as the complete matrix that kernels take, and a weight for each row."""
    cells, given = unpack(X)
    check_width(cells.shape[1])
    names = range(cells.shape[1]) if given is None else given
    points, complete = to_matrix(cells, names)
    if not complete:
        row, column = np.argwhere(np.isnan(points))[0]
        raise InputError(
            f"row {row}: feature {names[column]!r} is unknown; "
            "fill it in, or use learn_many, which does"
        )
    weights = np.ones(len(points)) if w is None else to_weights(w, len(points))
    if not (points.size and weights.any()):
        raise InputError("X needs a feature, and a row whose weight is above 0")
    return points, weights
