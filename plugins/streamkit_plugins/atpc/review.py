"""The offline phase: the clusters of a sample of rows, found afresh."""

from typing import NamedTuple

import numpy as np

from streamkit import NOISE, Floats, Ints
from streamkit.blocks.micro import MicroClusters
from streamkit.blocks.pooling import pooled
from streamkit_plugins.atpc import constants, paper
from streamkit_plugins.atpc.cover import Cover, Links
from streamkit_plugins.atpc.hierarchy import join_to_valleys, numbered
from streamkit_plugins.atpc.noise import cut_noise, medians_by, spreads_of
from streamkit_plugins.atpc.parameters import Parameters
from streamkit_plugins.atpc.placing import place, spread_seeds
from streamkit_plugins.atpc.sample import ThinnedRows, thinned
from streamkit_plugins.common.summaries import as_groups


class Past(NamedTuple):
    """What a review takes from the earlier ones.

    `landmarks` are the centres of all micro-clusters, dormant ones too. A hurried review makes
    half as many micro-clusters.
    """

    clusters: Cover
    landmarks: Floats
    had_noise: bool
    is_hurried: bool


def _seeds(
    sample: ThinnedRows, wanted: float, parameters: Parameters, rng: np.random.Generator
) -> Floats:
    rows = sample.rows
    if parameters.threshold is None:
        count = min(wanted, (len(rows) + 1) // 2, parameters.max_micro_clusters)
        return spread_seeds(rows, max(int(count), 1), rng)
    micro = MicroClusters.empty(parameters.max_micro_clusters, rows.shape[1])
    paper.join(micro, rows, np.ones(len(rows)), parameters.threshold / sample.scale)
    return micro.centers[micro.weights > 0]


def review(
    X: Floats,
    w: Floats,
    past: Past,
    parameters: Parameters,
    rng: np.random.Generator,
) -> tuple[Cover, Ints]:
    """Micro-clusters in groups, and for each row the micro-cluster that takes it, or -1."""
    sample = thinned(X, past.landmarks, rng)
    rows, n_clusters = sample.rows, max(past.clusters.n_groups, parameters.n_clusters or 0)
    by_rows = constants.MICRO_PER_ROOT * len(rows) ** 0.5 / (1 + past.is_hurried)
    wanted = max(by_rows, constants.MICRO_PER_CLUSTER * n_clusters)
    centers, ranking = place(rows, _seeds(sample, wanted, parameters, rng), rng)
    nearest, spreads = ranking.centers[:, 0], spreads_of(centers, ranking)

    if parameters.noise_cut is None:
        is_kept, vigilance = cut_noise(rows, centers, ranking, spreads, past.had_noise, rng)
    else:
        weights = np.bincount(nearest[sample.places], w, len(centers)).astype(np.float64)
        is_kept, vigilance = paper.heaviest(weights, parameters.noise_cut), constants.VIGILANCE

    before = past.clusters.groups_at(sample.origin + sample.scale * centers)
    groups, links = join_to_valleys(rows, centers, ranking, spreads * is_kept, before)
    row_groups, n_groups = groups[nearest], groups.max() + 1
    is_kept &= np.bincount(row_groups, minlength=n_groups)[groups] >= constants.LEAST_ROWS
    is_kept &= (
        spreads
        <= constants.WIDEST * medians_by(row_groups, spreads[nearest], int(n_groups))[groups]
    )

    passes = ranking.distances[:, 0] <= vigilance * spreads[nearest]
    slots = np.where(passes & is_kept[nearest], nearest, NOISE)[sample.places]
    is_kept = np.bincount(slots + 1, minlength=len(centers) + 1)[1:] > 0
    slots, kept = np.append(is_kept.cumsum() - 1, NOISE)[slots], is_kept.nonzero()[0]
    micro = pooled(as_groups(X, w * (slots >= 0)), slots, len(kept))
    radii = sample.scale * np.sqrt(vigilance * spreads[kept])
    return Cover(micro, radii, numbered(groups[kept]), Links.among(links, kept)), slots
