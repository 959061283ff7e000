"""What a clusterer has made of a stream at one moment."""

import dataclasses
from collections.abc import Hashable

from streamkit.arrays import Floats, Ints
from streamkit.contracts.clustering import Clustering


@dataclasses.dataclass(frozen=True)
class Snapshot:
    """After `position` rows: the latest, the cluster and any label of each, and the clusters."""

    position: int
    features: tuple[Hashable, ...]
    points: Floats
    assigned: Ints
    clustering: Clustering
    truth: Ints | None = None
