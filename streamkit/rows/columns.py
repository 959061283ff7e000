"""Feature names, and the column that each has in a matrix."""

import functools
import math
import operator
import re
import struct
import threading
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from streamkit.arrays import Floats, Ints
from streamkit.errors import InputError
from streamkit.rows.presence import ABSENT
from streamkit.rows.scaled import ScaledRow
from streamkit.rows.values import LARGEST_VALUE
from streamkit.state.state import State

MAX_FEATURES = 20_000
_NUMBER = re.compile(r"([0-9]{1,18})")


def check_width(n_features: int) -> None:
    if n_features > MAX_FEATURES:
        raise InputError(f"{n_features:,} features is more than the limit of {MAX_FEATURES:,}")


@functools.lru_cache(maxsize=MAX_FEATURES, typed=True)
def _natural_order(name: Hashable) -> tuple[list[str | int], str]:
    """Puts x2 before x10, so that numbered features keep their order."""
    parts: list[Any] = _NUMBER.split(str(name))
    parts[1::2] = map(int, parts[1::2])
    return parts, repr(name)


class _Scratch(threading.local):
    """One row's bytes and an array over them. A new array would cost more than most answers."""

    def __init__(self, width: int) -> None:
        buffer = bytearray(8 * width)
        self.views: tuple[bytearray, Floats] = buffer, np.frombuffer(buffer)


class Columns(State):
    """A set of names in sorted order, so that the order of a dict's keys cannot matter."""

    class Form:
        names: tuple[Hashable, ...]

    def __init__(self, names: Iterable[Hashable] = ()) -> None:
        distinct = set(names)
        check_width(len(distinct))
        self.names = tuple(sorted(distinct, key=_natural_order))
        self.width = len(self.names)
        self.index = {name: column for column, name in enumerate(self.names)}
        layout = struct.Struct(f"{self.width}d")
        self.pack, self.pack_into = layout.pack, layout.pack_into
        self.scratch = _Scratch(self.width)
        self._pick = operator.itemgetter(*self.names) if self.width > 1 else self._pick_few

    def __getstate__(self) -> dict[str, Any]:
        return {"names": self.names}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Columns.__init__(self, state["names"])

    def _pick_few(self, x: Mapping[Hashable, Any]) -> tuple[Any, ...]:
        return (x[self.names[0]],) if self.names else (None,)

    def plain_values(self, x: Mapping[Hashable, Any]) -> tuple[float, ...] | None:
        """The row's values, if it has exactly these names and an ordinary number for each."""
        # Only a true dict: a defaultdict would invent the values that it lacks.
        if (type(x) is dict or type(x) is ScaledRow) and len(x) == self.width:
            try:
                values = self._pick(x)
                # One call that trips on text, None, NaN, infinity and huge values.
                if math.hypot(*values) <= LARGEST_VALUE:
                    return values
            except KeyError, TypeError, OverflowError:
                pass
        return None

    def values_of(self, x: Mapping[Hashable, Any], known: Mapping[Hashable, float]) -> Floats:
        """For each name the row's `known` value, or else NaN if it has the key, or `ABSENT`."""
        values = np.full(self.width, ABSENT)
        for name in self.index.keys() & x.keys():
            values[self.index[name]] = known.get(name, math.nan)
        return values

    def positions(self, names: Sequence[Hashable]) -> Ints:
        """The column of each name, or -1."""
        return np.array([self.index.get(name, -1) for name in names], dtype=np.int64)

    def arrange(self, matrix: Floats, names: Sequence[Hashable], lacking: float = ABSENT) -> Floats:
        """A matrix with the given column names, in this order."""
        if tuple(names) == self.names:
            return matrix
        given = {name: column for column, name in enumerate(names)}
        source = np.array([given.get(name, -1) for name in self.names], dtype=np.int64)
        arranged = matrix.take(source, axis=1) if given else np.empty((len(matrix), self.width))
        arranged[:, source < 0] = lacking
        return arranged
