"""Step 2 of a review: the noise cut, and the vigilance of the micro-clusters that remain."""

import numpy as np

from streamkit import Bools, Floats, Ints, kernel
from streamkit_plugins.atpc import constants
from streamkit_plugins.atpc.ranking import Ranking, rank
from streamkit_plugins.atpc.sample import RESOLUTION

_NEIGHBOURS = 4
_PROBES = 1_000
_CORNERS = 0.15
_MOST_NOISE = 0.6


def medians_by(groups: Ints, values: Floats, n_groups: int) -> Floats:
    """The lower median of each group's values, which are not negative, to seven digits."""
    keys = np.sort(groups << 32 | values.astype(np.float32).view(np.int32))
    counts = np.bincount(groups, minlength=n_groups)
    middles = keys[counts.cumsum() - counts // 2 - 1].astype(np.int32).view(np.float32)
    return np.where(counts > 0, middles, 0.0).astype(np.float64)


def spreads_of(centers: Floats, ranking: Ranking) -> Floats:
    """The usual squared distance of each micro-cluster's rows.

    A few rows may be close by chance, so it is raised towards that of the neighbours.
    """
    spreads = medians_by(ranking.centers[:, 0], ranking.distances[:, 0], len(centers))
    around = np.sort(spreads[rank(centers, centers, _NEIGHBOURS + 1).centers])
    raised = np.minimum(around[:, around.shape[1] // 2], _NEIGHBOURS * spreads)
    return np.maximum(np.maximum(spreads, raised), RESOLUTION**2)


@kernel
def _sparsity(ranking: Ranking, spreads: Floats, heights: Floats) -> Floats:
    """For each point, the density that its nearest micro-clusters give it, to the power -2 / d."""
    found = np.empty(len(ranking.centers))
    for row in range(len(found)):
        density = 0.0
        for place, center in enumerate(ranking.centers[row, :_NEIGHBOURS]):
            density += heights[center] / (ranking.distances[row, place] + spreads[center])
        found[row] = 1 / density
    return found


@kernel
def _scaled_distances(ranking: Ranking, spreads: Floats) -> Floats:
    """For each point, the least vigilance, in spreads, at which a micro-cluster takes it."""
    found = np.full(len(ranking.centers), np.inf)
    for row in range(len(found)):
        for place, center in enumerate(ranking.centers[row, :_NEIGHBOURS]):
            if spreads[center]:
                found[row] = min(found[row], ranking.distances[row, place] / spreads[center])
    return found


def noise_share(rows: Floats, probes: Floats, had_noise: bool) -> float:
    """The share of the rows that is spread as evenly as the probes, from the sparsity of both.

    Noise reaches into the emptiest corners, and the tails of clusters do not. Unless there was
    noise before, that must hold beyond chance.
    """
    limits = np.sort(probes)[[len(probes) // 2, -int(_CORNERS * len(probes))]]
    half, corners = (np.count_nonzero(rows > limit) for limit in limits)
    is_even = (
        corners - 2 * corners**0.5 * (not had_noise)
    ) / _CORNERS > constants.EVEN_NOISE * 2 * half
    return float(2 * half / len(rows)) if is_even and 2 * half < _MOST_NOISE * len(rows) else 0.0


def best_limit(rows: Floats, probes: Floats, level: float) -> float:
    """The score below which the share of rows most exceeds `level` times that of the probes."""
    rows, probes = np.sort(rows), np.sort(probes)
    excess = rows.searchsorted(probes) / len(rows) - level * np.arange(len(probes)) / len(probes)
    return float(probes[excess.argmax()])


def cut_noise(
    rows: Floats,
    centers: Floats,
    ranking: Ranking,
    spreads: Floats,
    had_noise: bool,
    rng: np.random.Generator,
) -> tuple[Bools, float]:
    """Which micro-clusters are denser than the noise, and their vigilance in spreads.

    The rows are compared with probes, strewn evenly over a box that holds the centres and the
    loneliest rows. A box of all rows would be wider than the noise, which in many dimensions shows.
    """
    nearest, n_features = ranking.centers[:, 0], rows.shape[1]
    counts = np.bincount(nearest, minlength=len(centers))
    heights = counts ** (2 / n_features)
    ours = _sparsity(ranking, spreads, heights)
    boxed = np.concatenate([centers, rows[ours.argsort()[-max(len(rows) // 20, 50) :]]])
    low, high = boxed.min(axis=0), boxed.max(axis=0)
    probes = rank(low + (high - low) * rng.random((_PROBES, n_features)), centers, _NEIGHBOURS)
    theirs = _sparsity(probes, spreads, heights)
    if not (
        level := min(constants.NOISE_LEVEL * noise_share(ours, theirs, had_noise), _MOST_NOISE)
    ):
        return counts > 0, constants.VIGILANCE
    is_inside = ours <= best_limit(ours, theirs, level)
    is_dense = 2 * np.bincount(nearest, is_inside, len(centers)) > counts
    ours, theirs = (_scaled_distances(each, spreads * is_dense) for each in (ranking, probes))
    return is_dense, min(best_limit(ours, theirs, level), constants.VIGILANCE)
