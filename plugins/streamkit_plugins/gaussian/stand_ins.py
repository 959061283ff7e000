"""Made-up rows that carry a model's history over to a merged model, which scores them anew.

Only the sample has rows to score, but it is too small to show a tail. So its highest rows are
stretched from the mean until they have the shape of the history, which may be stale in its level.
"""

import numpy as np

from streamkit import Floats
from streamkit_plugins.gaussian.density import Density
from streamkit_plugins.gaussian.gaps import FARTHEST
from streamkit_plugins.gaussian.kernels import SCORE, STRANGENESS
from streamkit_plugins.gaussian.threshold import are_normal

_TAIL_QUANTILE = 0.95
_BY_CHANCE = 1.1
"""The sample's level is uncertain by this factor, so only a larger difference shows a stale one."""
_ROOTS = np.array([[1.0], [0.25]])
"""These powers of a row's score and outlyingness grow in step with its distance from the mean."""


def carried_over(
    recent: Floats, sample: Floats, old: Density, new: Density, count: int, rng: np.random.Generator
) -> Floats:
    """The history that `count` normal rows like the recent ones have under the new density."""
    sampled = old.history_of(sample)
    # Stand-ins for gross anomalies would blur the gap by which those are known.
    in_sample, in_recent = sampled[SCORE] <= old.threshold, are_normal(recent)
    if in_sample.any():
        sample, sampled, recent = sample[in_sample], sampled[:, in_sample], recent[:, in_recent]
    n_recent = recent.shape[1]
    ranks = rng.choice(n_recent, count, replace=count > n_recent)
    picks = sampled[SCORE].argsort()[ranks * len(sample) // n_recent]
    level, old_level = (np.quantile(each[SCORE], _TAIL_QUANTILE) for each in (sampled, recent))
    level = np.clip(old_level, level / _BY_CHANCE, level * _BY_CHANCE)
    in_tail = (ranks > _TAIL_QUANTILE * n_recent) & sampled[:, picks].all(axis=0) & (old_level > 0)
    wanted = recent[:, recent[SCORE].argsort()[ranks[in_tail]]]
    # Each line has its own stretch, since a score may come from one feature or from many.
    stretch = np.ones((2, count))
    stretch[:, in_tail] = wanted**_ROOTS / old_level * level / sampled[:, picks[in_tail]] ** _ROOTS
    offsets, stretch = sample[picks] - old.mean, np.minimum(stretch, FARTHEST)[..., np.newaxis]
    lines = SCORE, STRANGENESS
    return np.array([new.history_of(old.mean + offsets * stretch[line])[line] for line in lines])
