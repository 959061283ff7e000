"""A reservoir: a random sample of a stream, of a fixed size."""

from collections.abc import Callable
from typing import Annotated

import numpy as np

from streamkit.arrays import Floats, Ints
from streamkit.blocks.blur import blurred
from streamkit.compiled import inner_kernel, kernel
from streamkit.state.feature_map import FeatureMap
from streamkit.state.form import Shape
from streamkit.state.parameters import Count, Range
from streamkit.state.state import State

_FOREVER = 2**62


@inner_kernel
def _uniform(key: int, position: int) -> float:
    """Draw number `position` of the SplitMix64 generator that starts at `key`."""
    bits = np.uint64(key) + np.uint64(position) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float(np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11))) * 2.0**-53


@kernel
def _offer(
    slots: Floats, arrivals: Ints, X: Floats, w: Floats, seen: int, span: int, key: int
) -> None:
    # Latest row first, so that no slot is written twice.
    for row in range(len(X) - 1, -1, -1):
        position = seen + row
        slot = int(_uniform(key, position) * min(position + 1, span))
        if slot < len(slots) and arrivals[slot] < seen:
            for j in range(X.shape[1]):
                slots[slot, j] = X[row, j]
            slots[slot, -1], arrivals[slot] = w[row], position


class Reservoir(State):
    """Up to `size` rows with their weights, which play no part in the draw.

    With no horizon every row is as likely to be held as any other (Vitter's algorithm R). With
    one, a row stays for `max(horizon, size)` rows on average. The sample depends only on the seed
    and the rows, not on how they are cut into calls. The first `size` rows are held in order.

    >>> reservoir = Reservoir(size=3, n_features=1, horizon=None, seed=1)
    >>> reservoir.add(np.arange(100.0).reshape(-1, 1), np.ones(100))
    >>> len(reservoir), reservoir.n_seen
    (3, 100)
    """

    state_version = 2

    class Form:
        slots: Annotated[Floats, Shape("held", "features + 1"), Range()]
        arrivals: Annotated[Ints, Shape("held")]
        size: Annotated[int, Range(1)]
        span: Annotated[int, Range(1)]
        key: Count
        n_seen: Count

        @staticmethod
        def it_holds_no_more_than_its_size(reservoir: Reservoir) -> bool:
            return len(reservoir) <= reservoir.size

    def __init__(self, size: int, n_features: int, horizon: int | None, seed: int | None) -> None:
        self.slots: Floats = np.empty((0, n_features + 1))
        """The rows held, each with its weight last."""
        self.arrivals: Ints = np.empty(0, np.int64)
        """Their positions in the stream."""
        self.size = size
        self.span = _FOREVER if horizon is None else max(horizon, size)
        self.key = int(np.random.default_rng(seed).integers(_FOREVER))
        self.n_seen = 0

    def __len__(self) -> int:
        return len(self.slots)

    @property
    def rows(self) -> Floats:
        """A copy of the rows held."""
        return self.slots[:, :-1].copy()

    @property
    def weights(self) -> Floats:
        """A copy of their weights."""
        return self.slots[:, -1].copy()

    def add(self, X: Floats, w: Floats) -> None:
        """Offer the next rows of the stream."""
        if count := min(self.size - len(self.slots), len(X)):
            slots, stop = np.empty((count, X.shape[1] + 1)), self.n_seen + count
            slots[:, :-1], slots[:, -1] = X[:count], w[:count]
            self.slots = np.concatenate([self.slots, slots])
            self.arrivals = np.concatenate([self.arrivals, np.arange(self.n_seen, stop)])
            X, w, self.n_seen = X[count:], w[count:], stop
        if len(X):
            _offer(self.slots, self.arrivals, X, w, self.n_seen, self.span, self.key)
            self.n_seen += len(X)

    def share_since(self, n_seen: int) -> float:
        """The share of the rows held that came after the first `n_seen` of the stream."""
        return int(np.count_nonzero(self.arrivals >= n_seen)) / max(len(self), 1)

    def transform(self, change: Callable[[Floats], Floats]) -> None:
        """Replace the rows held by `change` of them, which may have another width."""
        self.slots = np.ascontiguousarray(np.column_stack([change(self.rows), self.weights]))

    def remap(self, mapping: FeatureMap) -> None:
        """Move the rows to new coordinates."""
        self.transform(mapping.points)

    def forget_rows(self) -> None:
        self.transform(blurred)

    def merge(self, other: Reservoir) -> None:
        """Become a sample of both streams, each in proportion to the rows that it remembers."""
        rng = np.random.default_rng([self.key, self.n_seen, other.n_seen])
        ours, theirs = min(self.n_seen, self.span), min(other.n_seen, other.span)
        count = min(len(self) + len(other), self.size)
        # Rounded by chance, or a long stream would never take a row from a short one.
        kept = (count * ours + int(rng.integers(max(ours + theirs, 1)))) // max(ours + theirs, 1)
        own, taken = rng.permutation(len(self))[:kept], rng.permutation(len(other))[: count - kept]
        own, taken = np.sort(own), np.sort(taken)
        self.slots = np.concatenate([self.slots[own], other.slots[taken]])
        self.arrivals = np.concatenate([self.arrivals[own], other.arrivals[taken] + self.n_seen])
        self.n_seen += other.n_seen
