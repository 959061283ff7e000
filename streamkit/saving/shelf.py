"""More models than fit in memory, by key."""

from collections.abc import Iterator
from typing import Any

from streamkit import saving
from streamkit.saving.store import Store
from streamkit.state.state import State

MOST_BYTES = 500_000_000
"""About what the models that stay in memory may take."""

# Python's objects take this many times the bytes that they are packed in, and this many more.
_OVERHEAD_FACTOR, _OVERHEAD_BYTES = 1.2, 40_000
_PUTS_PER_MEASUREMENT, _MEASUREMENTS = 101, 20
# The rows that are gathered for each key take room too.
_ROW_BYTES = 45_000


class Shelf(State):
    """Keeps models in memory while there is room, and the others packed in a temporary file.

    Keys that take turns would each be packed just before their turn, if the one that has waited
    longest had to go. So it is the one just used that goes.
    """

    class Form:
        store: Store

    def __init__(self) -> None:
        self.__setstate__({"store": Store()})

    def __getstate__(self) -> dict[str, Any]:
        """Only the models that have changed are packed again."""
        while self._changed:
            self._pack(key := self._changed.pop(), self._live[key])
        return {"store": self.store}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.store: Store = state["store"]
        self._live: dict[str, State] = {}
        self._changed: set[str] = set()
        self._packed_here: set[str] = set()
        self._classes: dict[Any, type] = {}
        self._sizes: list[float] = []
        self._room, self._n_puts = 1.0, 0
        self.n_expected = 0
        """How many models it is about to hold."""

    def __iter__(self) -> Iterator[str]:
        return iter({*self.store, *self._live})

    def get(self, key: str) -> Any:
        """The model, which must be `put` back if it is changed."""
        if key in self._live:
            return self._live[key]
        name, is_trusted = f"the model of {key!r:.60}", key in self._packed_here
        model = saving.unpack(self.store[key], name, is_trusted, self._classes)
        if len(self._live) < self._room:
            self._keep(key, model)
        return model

    def put(self, key: str, model: State) -> None:
        self._live.pop(key, None)
        self._changed.discard(key)
        if len(self._live) < self._room:
            self._keep(key, model)
            self._changed.add(key)
        else:
            self._pack(key, model)

    def remove(self, key: str) -> None:
        self._live.pop(key, None)
        self._changed.discard(key)
        self._packed_here.discard(key)
        self.store.discard(key)

    def _keep(self, key: str, model: State) -> None:
        self._live[key] = model
        if self._n_puts % _PUTS_PER_MEASUREMENT == 0:
            size = _OVERHEAD_FACTOR * len(saving.pack(model)) + _OVERHEAD_BYTES
            self._sizes = [*self._sizes[1 - _MEASUREMENTS :], size]
            n_bytes = max(MOST_BYTES - _ROW_BYTES * self.n_expected, MOST_BYTES / 10)
            self._room = n_bytes * len(self._sizes) / sum(self._sizes)
        self._n_puts += 1

    def _pack(self, key: str, model: State) -> None:
        self.store[key] = saving.pack(model)
        self._packed_here.add(key)
