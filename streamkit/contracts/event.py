"""A change in the set of clusters, true or found."""

from typing import Literal, NamedTuple

type EventKind = Literal["birth", "death", "merge", "split"]


class Event(NamedTuple):
    """After `position` rows, the clusters with the ids `before` became those with `after`."""

    position: int
    kind: EventKind
    before: tuple[int, ...]
    after: tuple[int, ...]
