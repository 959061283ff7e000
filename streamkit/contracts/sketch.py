"""The sketch: a summary of a stream in bounded memory."""

import abc
from typing import ClassVar, Generic, Self, TypeVar

from streamkit.arrays import Floats
from streamkit.errors import ParameterError

Answer = TypeVar("Answer")


class State:
    """Marks a class whose objects `streamkit.save` may store as part of a learner.

    Their attributes must be arrays, numbers, text, containers, NumPy generators or other `State`.
    A nested class `Form` may declare them, and is then checked on saving and loading.
    """

    state_version: ClassVar[int] = 1
    """Saved with each object. A class method `upgrade_state` may convert older states."""

    def forget_rows(self) -> None:
        """Replace the input rows that it holds by made-up ones. By default, its parts do so."""
        _forget_rows_in(vars(self), {id(self)})


def _forget_rows_in(parts: object, seen: set[int]) -> None:
    parts = list(parts.values()) if isinstance(parts, dict) else parts
    for part in parts if isinstance(parts, list | tuple) else ():
        if id(part) not in seen:
            seen.add(id(part))
            forget = getattr(type(part), "forget_rows", State.forget_rows)
            if forget is not State.forget_rows:
                forget(part)
            else:
                _forget_rows_in(vars(part) if isinstance(part, State) else part, seen)


class Sketch(State, abc.ABC, Generic[Answer]):
    """A summary of a stream in bounded memory."""

    @abc.abstractmethod
    def init(self, n_features: int) -> None:
        """Set up empty state."""

    @abc.abstractmethod
    def update(self, X: Floats, w: Floats) -> None:
        """Absorb rows: a finite matrix, and a positive weight for each row."""

    @abc.abstractmethod
    def query(self) -> Answer:
        """Return the current answer, and change nothing."""

    def merge(self, other: Self) -> None:
        """Absorb a sketch of another part of the stream. Optional."""
        raise ParameterError(f"{type(self).__name__} cannot merge")

    @classmethod
    def can_merge(cls) -> bool:
        """Whether the class has a `merge` of its own."""
        return cls.merge is not Sketch.merge
