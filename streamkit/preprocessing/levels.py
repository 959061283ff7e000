"""The distinct values of a column of text, and which of them are new."""

import functools
import hashlib
from collections.abc import Iterable, Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np

from streamkit.arrays import Floats, Ints
from streamkit.files import values
from streamkit.files.cells import Array
from streamkit.state.form import Shape
from streamkit.state.parameters import Count
from streamkit.state.state import State

MAX_LEVELS = 100
"""So many levels become features."""
MAX_REMEMBERED = 10_000
"""So many are known again."""
OTHER = -1
"""The code of a level that is not remembered."""
NOVEL = 0.5
"""It is added to the code where a level is first seen, unless new levels are common."""

_FEW_NEW, _LATELY = 10, 1_000


@functools.lru_cache(maxsize=4_096)
def key_of(text: str, is_declared: bool) -> int:
    """What all spellings of a level share."""
    text = values.to_level(text) if is_declared else values.word_of(text)
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=7).digest())


class Distinct(NamedTuple):
    """Texts in the order in which they appear, and the place of each cell among them, or -1."""

    texts: list[str]
    places: Ints

    def at(self, cells: Ints) -> Distinct:
        """The same for some of the cells."""
        places = self.places[cells].tolist()
        own = {
            place: index for index, place in enumerate(p for p in dict.fromkeys(places) if p >= 0)
        }
        return Distinct([self.texts[p] for p in own], np.array([own.get(p, -1) for p in places]))

    def first(self, count: int) -> Distinct:
        places = self.places[:count]
        return Distinct(self.texts[: places.max(initial=-1) + 1], places)


class Levels(State):
    """Numbers the levels as they first appear, and knows them by hashes.

    Attributes
    ----------
    names
        The spelling of the first `MAX_LEVELS`, or None where it was not saved.
    arrivals
        Which of the `n_cells` so far brought the latest few.
    """

    class Form:
        _keys: Annotated[Ints, Shape("n_keys")]
        names: list[str | None]
        is_declared: bool
        arrivals: list[Count]
        n_cells: Count

        @staticmethod
        def each_name_has_a_code(levels: Levels) -> bool:
            return len(levels.names) == min(len(levels._codes), MAX_LEVELS)

    def __init__(self, declared: Sequence[str] = ()) -> None:
        self._codes: dict[int, int] = {}
        self.names: list[str | None] = []
        self.is_declared = bool(declared)
        self.arrivals: list[int] = []
        self.n_cells = 0
        self.add(declared)

    def __getstate__(self) -> dict[str, Any]:
        state = {name: value for name, value in vars(self).items() if name != "_codes"}
        return state | {"_keys": self._keys}

    def __setstate__(self, state: dict[str, Any]) -> None:
        keys = state.pop("_keys").tolist()
        vars(self).update(state, _codes={key: code for code, key in enumerate(keys)})

    @property
    def _keys(self) -> Ints:
        return np.array(list(self._codes), np.int64)

    @property
    def unknown(self) -> tuple[str, ...]:
        """The texts that are no level. Where levels are declared, NA may be one."""
        return ("", "?") if self.is_declared else values.NO_TEXT

    def find(self, text: str) -> int:
        return self._codes.get(key_of(text, self.is_declared), OTHER)

    def add(self, texts: Iterable[str]) -> list[int]:
        """The code of each text, which it gets now if it is new."""
        codes = []
        for text in texts:
            has_room = len(self._codes) < MAX_REMEMBERED
            key = key_of(text, self.is_declared)
            code = self._codes.setdefault(key, len(self._codes)) if has_room else self.find(text)
            if code == len(self.names) < MAX_LEVELS:
                self.names.append(None)
            if 0 <= code < MAX_LEVELS and self.names[code] is None:
                self.names[code] = values.to_level(text)
            codes.append(code)
        return codes

    def merge(self, other: Levels) -> Ints:
        """Add the other's levels, and return the code that each of them has here."""
        self.add(name for name in other.names if name is not None)
        keys = [key for key in other._codes if key not in self._codes]
        for key in (
            keys[: MAX_REMEMBERED - len(self._codes)] if len(self.names) >= MAX_LEVELS else ()
        ):
            self._codes[key] = len(self._codes)
        self.n_cells += other.n_cells
        return np.array([self._codes.get(key, OTHER) for key in other._codes], np.int64)

    @property
    def would_be_novel(self) -> bool:
        """Whether a level that it does not know, in the next cell, is surely new and unusual."""
        return len(self._codes) < MAX_REMEMBERED and self._is_novel(self.n_cells)

    def _is_novel(self, position: int) -> bool:
        is_early = len(self.arrivals) < _FEW_NEW
        return is_early or position - self.arrivals[0] > min(position / 2, _LATELY)

    def distinct(self, cells: Array) -> Distinct:
        text = values.to_text(cells, self.unknown).dictionary_encode()
        return Distinct(text.dictionary.to_pylist(), np.asarray(text.indices.fill_null(-1)))

    def codes(self, cells: Distinct, learn: bool) -> Floats:
        """The code of each cell's level, or NaN."""
        (distinct, places), n_known = cells, len(self._codes)
        if not learn:
            found = np.array([*map(self.find, distinct), np.nan])
            found[found == OTHER] += NOVEL * self.would_be_novel
            return found.take(places)
        codes = np.array([*self.add(distinct), np.nan])[places]
        new = np.flatnonzero(codes >= n_known)
        for row in new[np.unique(codes[new], return_index=True)[1]].tolist():
            codes[row] += NOVEL * self._is_novel(self.n_cells + row)
            self.arrivals = [*self.arrivals[1 - _FEW_NEW :], self.n_cells + row]
        self.n_cells += len(places)
        return codes
