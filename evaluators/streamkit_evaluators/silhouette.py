"""The silhouette: how much nearer a row lies to its own cluster than to the next."""

import math

import numpy as np

from streamkit import Clustering, Floats, Measure, Window
from streamkit_evaluators.mean_distances import mean_distances
from streamkit_evaluators.membership import Membership


def _widths(a: Floats, b: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        return (b - a) / np.maximum(a, b)


class Silhouette(Measure):
    """How much nearer the assigned rows lie to their own cluster than to the next.

    A row alone in its cluster scores 0. Undefined for fewer than two clusters, and when each row
    is a cluster of its own.

    Rousseeuw, "Silhouettes", Journal of Computational and Applied Mathematics, 1987.
    """

    range = (-1.0, 1.0)
    skips_unassigned = True

    def __call__(self, window: Window, clustering: Clustering) -> float:
        membership = Membership.assigned(window, clustering)
        if not 1 < len(membership.ids) < len(membership.rows):
            return math.nan
        a, b, copies = mean_distances(window, membership)
        return float(np.nansum(_widths(a, b) * copies) / len(membership.rows))


class MoaSilhouette(Measure):
    """MOA's silhouette of the covered rows, rescaled to 0..1, without the label as a coordinate.

    A single cluster scores 1, and no covered row 0.5.
    """

    range = (0.0, 1.0)
    skips_unassigned = True

    def __call__(self, window: Window, clustering: Clustering) -> float:
        membership = Membership.covered(window, clustering)
        if not len(membership.rows):
            return 0.5
        a, b, copies = mean_distances(window, membership)
        no_a, no_b = np.isinf(a), np.isinf(b)
        widths = np.where(no_a | no_b, 1.0 * no_b - no_a, _widths(a, b))
        return float(np.average(widths, weights=copies) + 1) / 2
