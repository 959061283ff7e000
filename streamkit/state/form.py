"""The declared form of saved state: annotations in a nested class `Form`, with these markers.

A size is a number, or text such as "slots" or "2 * slots + 1". A name stands for the object's
attribute of that name, or for that attribute's length. Any other name takes its size from its
first use in the object. "features" is shared with the object's holder, up to the learner.
"""

type Size = int | str


class Shape:
    """The size of each axis of an array."""

    def __init__(self, *axes: Size) -> None:
        self.axes = axes


class Index:
    """Integers from `low` up to, but not including, a size that is known by then."""

    def __init__(self, stop: Size, low: int = 0) -> None:
        self.stop, self.low = stop, low


class Sizes:
    """What the named sizes of a nested `State` or NamedTuple must be, in its holder's terms."""

    def __init__(self, **sizes: Size) -> None:
        self.sizes = sizes
