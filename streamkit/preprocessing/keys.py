"""A stream that holds the rows of many keys, each of which is encoded as if it came alone."""

import copy
import math
from collections.abc import Iterator, Mapping

import numpy as np

from streamkit.arrays import Floats, Ints
from streamkit.files import values
from streamkit.files.cells import Array
from streamkit.preprocessing.block import Block
from streamkit.preprocessing.levels import Distinct, Levels
from streamkit.preprocessing.schema import Schema

_TEXT_ROLES = ("text", "nominal", "free text")


def name(key: object) -> str:
    """The text of one key, as `names` gives it for a column."""
    if isinstance(key, float) and (key.is_integer() or math.isnan(key)):
        return f"{key:.0f}".removesuffix("nan")
    return "" if key is None else str(key).strip()


def names(keys: Array) -> Array:
    """The keys as trimmed text. An empty key is a key too."""
    return values.to_text(keys, ("",)).fill_null("")


def groups(keys: Array) -> Iterator[tuple[str, Ints]]:
    """Each key as it first appears, and the places of its rows."""
    coded = names(keys).dictionary_encode()
    codes = np.asarray(coded.indices)
    order, stops = codes.argsort(kind="stable"), np.bincount(codes).cumsum().tolist()
    for key, start, stop in zip(coded.dictionary.to_pylist(), [0, *stops], stops, strict=False):
        yield key, order[start:stop]


class Splitter:
    """Hands the rows of a block, which the stream's schema has read, to each key's own schema.

    Numbers are read once for all. Text is not, since each key has its own levels.
    """

    def __init__(self, shared: Schema, block: Block) -> None:
        self._shared, self._block = shared, block
        self._texts: Mapping[str, Distinct] = {
            name: column.levels.distinct(block.column(name))
            for name, column in shared.having(*_TEXT_ROLES).items()
        }

    def values_for(self, own: Schema, places: Ints, learn: bool = True) -> Floats:
        if learn:
            self._catch_up(own)
        rows = self._block.values[places]
        for name, distinct in self._texts.items():
            if (column := own.columns.get(name)) and column.role in ("text", "nominal"):
                rows[:, column.slot] = column.levels.codes(distinct.at(places), learn)
        own.n_read += len(places) * learn
        return rows

    def _catch_up(self, own: Schema) -> None:
        """Take over the columns that are new, or that have had their first value."""
        shared = self._shared
        for name, column in shared.columns.items():
            known = own.columns.get(name)
            if not known or known.slot != column.slot or (known.role == "empty" != column.role):
                own.columns[name] = fresh = copy.copy(column)
                if not column.levels.is_declared:
                    fresh.levels = Levels()
                    fresh.role = "text" if column.role in _TEXT_ROLES else column.role
        own.n_slots, own.choices = shared.n_slots, shared.choices
        own.decimal, own.clock = shared.decimal, shared.clock
