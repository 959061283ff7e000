"""Step 1 of a review: place micro-clusters on the rows."""

import numpy as np

from streamkit import Floats, Ints
from streamkit.blocks.pooling import pooled
from streamkit_plugins.atpc import constants
from streamkit_plugins.atpc.ranking import Ranking, rank
from streamkit_plugins.common.summaries import as_groups


def spread_seeds(rows: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Some rows at random, and the rest as k-means++ draws them, but in three rounds.

    A fifth of the rows sit out, or each row of a small, far group would be alone with its seed.
    """
    rows = rows.take(rng.permutation(len(rows))[: max(len(rows) * 4 // 5, count)], axis=0)
    chosen = fresh = np.arange(min(1 + int(constants.EVEN_SEEDS * count), count))
    distances = np.full(len(rows), np.inf)
    for rounds_left in (3, 2, 1):
        if n_fresh := (count - len(chosen)) // rounds_left:
            distances = np.minimum(distances, rank(rows, rows[fresh], 1).distances[:, 0])
            lots = distances / rng.standard_exponential(len(rows))
            fresh = np.sort(lots.argpartition(-n_fresh)[-n_fresh:])
            chosen = np.concatenate([chosen, fresh])
    return rows[chosen]


def _mean_step(rows: Floats, nearest: Ints, own: Ints) -> Floats:
    """The means of the centres that have two rows or more. `own` gets the mean of each row.

    A row that is alone with a centre gets -1 for good: it may lie very far out.
    """
    is_counted = own >= 0
    counts = np.bincount(nearest, is_counted)
    is_kept = counts >= min(counts.max(), 2)
    own[:] = np.where(is_counted, np.where(is_kept, is_kept.cumsum() - 1, -1)[nearest], -1)
    counted = as_groups(rows, (own >= 0).astype(np.float64))
    return pooled(counted, own, int(is_kept.sum())).centers


def place(rows: Floats, seeds: Floats, rng: np.random.Generator) -> tuple[Floats, Ranking]:
    """Two k-means steps from the seeds. Returns the centres, and each row's nearest ones.

    More steps would fit the borders to chance gaps, which would then pass for valleys.
    """
    own = np.zeros(len(rows), np.int64)
    centers = _mean_step(rows, rank(rows, seeds, 1).centers[:, 0], own)
    # Seeds that were lost on noise start again where the other rows are.
    others = (own >= 0).nonzero()[0]
    again = rng.choice(others, min(len(seeds) - len(centers), len(others) // 8), replace=False)
    centers = np.concatenate([centers, rows[again]])
    centers = _mean_step(rows, rank(rows, centers, 1, own).centers[:, 0], own)
    return centers, rank(rows, centers, constants.NEAREST, own)
