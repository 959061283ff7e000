"""The Cluster Mapping Measure and its parts.

Kremer, Kranen, Jansen, Seidl, Bifet, Holmes and Pfahringer, "An effective evaluation measure for
clustering on evolving data streams", KDD 2011. The definition followed is MOA's.
"""

import math

import numpy as np

from streamkit import NOISE, Bools, Clustering, Measure, Window
from streamkit_evaluators.cmm.penalties import Penalties, count_groups, penalties
from streamkit_evaluators.membership import Membership


def _score(window: Window, costs: Penalties, charged: Bools, among: Bools) -> float:
    most = window.weights[among] @ costs.connectivity[among]
    lost = window.weights[charged] @ costs.penalty[charged]
    return max(float(1 - lost / most), 0.0) if most else math.nan


def _flaw(window: Window, stale: bool) -> str | None:
    n_classes, n_groups = count_groups(window, stale)
    is_flawed = 0 < 2 * n_groups <= n_classes
    return "most classes overlap so much that CMM merges them" if is_flawed else None


class CMM(Measure):
    """The Cluster Mapping Measure: 1 less the cost of missed, misplaced and clustered noise rows.

    An error costs more the better the row is connected to its class, and the more it weighs.
    """

    range = (0.0, 1.0)
    needs_labels = True

    def __call__(self, window: Window, clustering: Clustering) -> float:
        n_classes, n_groups = count_groups(window, stale=False)
        if n_classes > n_groups == 1:  # No row could be misplaced.
            return math.nan
        costs = penalties(window, clustering, Membership.assigned(window, clustering), stale=False)
        return _score(window, costs, *self._rows(window.truth == NOISE, costs.clustered))

    def flaw(self, window: Window) -> str | None:
        return _flaw(window, stale=False)

    def _rows(self, noise: Bools, clustered: Bools) -> tuple[Bools, Bools]:
        """The rows whose penalties count, and those that they are a share of."""
        return np.ones_like(noise), np.ones_like(noise)


class CMMMissed(CMM):
    """The part of CMM that charges rows of a class for being in no cluster."""

    def _rows(self, noise: Bools, clustered: Bools) -> tuple[Bools, Bools]:
        return ~noise & ~clustered, ~noise


class CMMMisplaced(CMM):
    """The part of CMM that charges rows of a class for being in the wrong cluster."""

    def _rows(self, noise: Bools, clustered: Bools) -> tuple[Bools, Bools]:
        return ~noise & clustered, ~noise


class CMMNoise(CMM):
    """The part of CMM that charges noise for being in a cluster. Undefined without noise."""

    def _rows(self, noise: Bools, clustered: Bools) -> tuple[Bools, Bools]:
        return noise, noise


class MoaCMM(Measure):
    """CMM as MOA computes it: by the spheres that cover each row, and 1 where it is undefined."""

    range = (0.0, 1.0)
    needs_labels = True

    def __call__(self, window: Window, clustering: Clustering) -> float:
        costs = penalties(window, clustering, Membership.covered(window, clustering), stale=True)
        every = np.ones(len(window), dtype=np.bool_)
        score = _score(window, costs, every, every)
        return 1.0 if math.isnan(score) else score

    def flaw(self, window: Window) -> str | None:
        return _flaw(window, stale=True)
