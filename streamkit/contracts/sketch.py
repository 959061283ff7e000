"""The sketch: a summary of a stream in bounded memory."""

import abc
from typing import Self

from streamkit.arrays import Floats
from streamkit.errors import ParameterError
from streamkit.state.state import State


class Sketch[Answer](State, abc.ABC):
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
