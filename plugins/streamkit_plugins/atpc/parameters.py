"""What the parts of ATPC take from the learner, and what they tell it."""

from collections.abc import Sequence
from typing import NamedTuple

from streamkit import EventKind

type Transition = tuple[EventKind, Sequence[int], Sequence[int]]
"""An event, without its position."""


class Parameters(NamedTuple):
    """The learner's parameters."""

    n_clusters: int | None
    threshold: float | None
    noise_cut: float | None
    horizon: int | None
    max_micro_clusters: int
