"""Learners compared over many streams, as Demšar (2006) and Benavoli et al. (2016) advise."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
lazy from scipy import stats

from streamkit.arrays import Floats
from streamkit.evaluation.result.summary import LEVEL


def holm(p_values: Floats) -> Floats:
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1.0)


class Comparison:
    """From a score for each stream and learner, where more is better. NaN is worse than any.

    Attributes
    ----------
    ranks
        Each learner's mean rank; 1 is the best.
    friedman
        The p-value of "all rank alike". It is NaN for under three learners or two streams.
    p_values
        Wilcoxon's signed-rank test of each pair, with Holm's correction.
    """

    def __init__(self, learners: Sequence[str], scores: Floats) -> None:
        self.learners, self.n_streams = list(learners), len(scores)
        known = scores[np.isfinite(scores)]
        worst = known.min(initial=0.0) - 1 - np.abs(known).max(initial=0.0)
        scores = np.where(np.isnan(scores), worst, scores).clip(-1e300, 1e300)
        self.ranks: Floats = stats.rankdata(-scores, axis=1).mean(axis=0)
        can_test = min(scores.shape[0], scores.shape[1] - 1) > 1 and np.ptp(scores, axis=1).any()
        self.friedman = float(stats.friedmanchisquare(*scores.T).pvalue) if can_test else math.nan
        pairs = list(itertools.combinations(range(len(learners)), 2))
        raw = [_wilcoxon(scores[:, first] - scores[:, second]) for first, second in pairs]
        self.p_values = np.ones((len(learners), len(learners)))
        for (first, second), p_value in zip(pairs, holm(np.array(raw)), strict=True):
            self.p_values[first, second] = self.p_values[second, first] = p_value

    @property
    def order(self) -> list[int]:
        return sorted(range(len(self.ranks)), key=self.ranks.__getitem__)

    def differ(self, first: int, second: int) -> bool:
        """A pair counts only if Friedman's test finds any difference."""
        return bool(self.p_values[first, second] < LEVEL) and not self.friedman >= LEVEL

    def cliques(self) -> list[list[int]]:
        """The longest runs of learners, in order of rank, of which no two differ."""
        order, found = self.order, [[-1]]
        for start in range(len(order)):
            clique = [order[start]]
            for learner in order[start + 1 :]:
                if any(self.differ(learner, member) for member in clique):
                    break
                clique.append(learner)
            if len(clique) > 1 and clique[-1] != found[-1][-1]:
                found.append(clique)
        return found[1:]


def _wilcoxon(differences: Floats) -> float:
    differences = differences[differences != 0]
    return float(stats.wilcoxon(differences).pvalue) if len(differences) > 1 else 1.0
