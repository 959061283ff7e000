"""The parameters of the `rbf` stream, which its scene reads too."""

from typing import Annotated, Literal

from streamkit import ClusterCount, Range, Seed, Stream


class RBFParameters(Stream):
    dims: Annotated[int, Range(1, 1_000), "The number of features."] = 2
    n_clusters: Annotated[ClusterCount, "The number of clusters at the start."] = 5
    n_clusters_range: Annotated[
        int, Range(0, 1_000), "Events keep the number of clusters this close to n_clusters."
    ] = 3
    radius: Annotated[float, Range(0, 0.5), "The mean radius of a cluster."] = 0.07
    radius_range: Annotated[float, Range(0, 0.5), "Radii are this close to radius."] = 0.0
    weight_range: Annotated[
        float, Range(0, 1), "A new cluster's share of rows is off the mean by up to this fraction."
    ] = 0.0
    shape: Annotated[
        Literal["moa", "gaussian"],
        "moa: peaked balls, at most about five dimensions wide; gaussian: round in all dimensions.",
    ] = "moa"
    pace: Annotated[
        int | None, Range(1, 10**10), "Rows in which a cluster travels 0.01; none for no drift."
    ] = 500
    pace_range: Annotated[int, Range(0, 10**10), "Each leg's pace is this close to pace."] = 0
    noise: Annotated[float, Range(0, 1), "The share of rows that are uniform noise."] = 0.1
    noise_in_clusters: Annotated[bool, "Whether noise may fall inside clusters."] = True
    horizon: Annotated[
        int, Range(10, 10_000), "Otherwise it keeps out of where they were in this many rows."
    ] = 1_000
    merge_split: Annotated[bool, "Whether clusters merge and split."] = False
    birth_death: Annotated[bool, "Whether clusters appear and vanish."] = False
    event_interval: Annotated[
        int, Range(0, 10**12), "Rows from one event to the next; 0 for no events."
    ] = 30_000
    seed: Seed = 1
    model_seed: Annotated[Seed, "Fixes the clusters and events apart from the rows."] = None

    @property
    def has_events(self) -> bool:
        return (self.merge_split or self.birth_death) and self.event_interval > 0
