"""ATPC as its paper has it: a fixed threshold, a fixed noise cut, and k-means."""

import numpy as np

from streamkit import NOISE, Bools, Clustering, Count, FeatureMap, Floats, State, kernel
from streamkit.blocks.fading import fading
from streamkit.blocks.identity import Identities
from streamkit.blocks.kmeans import MAX_ITERATIONS, kmeans, refine
from streamkit.blocks.micro import MicroClusters, absorb, pooled_variance
from streamkit.blocks.nearest import nearest_center, nearest_centers
from streamkit.blocks.pooling import joined, pooled, selected
from streamkit_plugins.atpc.parameters import Parameters, Transition
from streamkit_plugins.atpc.saved_answer import Spheres

_RMS_RADII = 2.1
# In rows: how often k-means tries fresh starts. They replace the running solution only if they
# are clearly better, so that ids last.
_INTERVAL, _RESTARTS, _CLEARLY_BETTER = 1_000, 3, 0.9


@kernel
def join(micro: MicroClusters, X: Floats, w: Floats, threshold: float) -> None:
    """Each row joins the nearest micro-cluster, unless its diameter would pass the threshold.

    It then starts one, in place of the lightest if there is no room. Slots fill from the front.
    """
    centers, weights, variances = micro
    n_used = len(weights)
    while n_used and not weights[n_used - 1]:
        n_used -= 1
    for row in range(len(X)):
        slot, distance = nearest_center(X, row, centers, n_used)
        variance = pooled_variance(weights[slot], variances[slot], w[row], 0.0, distance)
        if slot < 0 or 4 * variance > threshold**2:
            slot = n_used if n_used < len(weights) else int(weights.argmin())
            weights[slot], n_used = 0.0, max(n_used, slot + 1)
        absorb(micro, slot, X, row, w[row], 0.0)


def heaviest(weights: Floats, noise_cut: float) -> Bools:
    """The slots that remain when this share of the micro-clusters, the lightest, is dropped."""
    is_kept, live = weights > 0, np.flatnonzero(weights)
    is_kept[live[np.argsort(weights[live], kind="stable")[: int(noise_cut * len(live))]]] = False
    return is_kept


class PaperRule(State):
    """Micro-clusters in slots, and the k spheres that k-means makes of the heavier ones."""

    class Form:
        rng: np.random.Generator
        micro: MicroClusters
        clusters: Spheres
        identities: Identities
        position: Count

        @staticmethod
        def there_are_slots(rule: PaperRule) -> bool:
            return len(rule.micro.weights) > 0

    def __init__(self, n_features: int, n_slots: int, seed: int | None) -> None:
        self.rng, self.identities, self.position = np.random.default_rng(seed), Identities(), 0
        self.micro = MicroClusters.empty(n_slots, n_features)
        self.clusters = Spheres(*MicroClusters.empty(0, n_features), np.empty(0, np.int64))

    def answer(self) -> Clustering:
        centers, weights, variances = selected(self.micro, self.micro.weights.nonzero()[0])
        return Clustering(*self.clusters, Clustering(centers, np.sqrt(variances), weights))

    def advance(
        self, X: Floats, w: Floats, batch_size: int, parameters: Parameters
    ) -> tuple[int, list[Transition]]:
        """Absorb one batch. Returns its length, and the changes to the clusters."""
        n_rows = min(len(X), batch_size)
        self.micro.weights[:] *= fading(parameters.horizon, n_rows)
        join(self.micro, X[:n_rows], w, float(parameters.threshold or 0))
        self.position += n_rows
        is_early = self.position < _INTERVAL and (batch_size > 1 or self.position.bit_count() == 1)
        restart = is_early or self.position % _INTERVAL < n_rows
        return n_rows, self.recut(parameters, restart) if restart or batch_size > 1 else []

    def recut(self, parameters: Parameters, restart: bool = True) -> list[Transition]:
        """The offline phase: the noise cut, and weighted k-means from the centres so far."""
        kept = selected(
            self.micro, heaviest(self.micro.weights, parameters.noise_cut or 0).nonzero()[0]
        )
        (points, weights, _), (centers, *_, ids) = kept, self.clusters
        k, best, old_ids = parameters.n_clusters or 1, None, np.full(len(points), NOISE)
        if len(ids):
            old_ids = ids[nearest_centers(points, centers)[0]]
            running = refine(points, weights, centers, MAX_ITERATIONS)
            best = running if len(ids) == k and running.weights.all() else None
        if best is None or restart:
            fresh = kmeans(points, weights, k, self.rng, _RESTARTS)
            if best is None or fresh.cost < _CLEARLY_BETTER * best.cost:
                best = fresh
                ids = self.identities.by_overlap(old_ids, best.labels, weights, len(best.centers))
        before, after = set(self.clusters.ids.tolist()), set(ids.tolist())
        radii = _RMS_RADII * np.sqrt(pooled(kept, best.labels, len(ids)).variances)
        self.clusters = Spheres(best.centers, radii, best.weights, ids)
        deaths: list[Transition] = [("death", [gone], []) for gone in sorted(before - after)]
        return deaths + [("birth", [], [born]) for born in sorted(after - before)]

    def remap(self, mapping: FeatureMap) -> None:
        centers, radii, weights, ids = self.clusters
        self.micro = self.micro.remapped(mapping)
        self.micro.variances[:] += mapping.added_variance.sum()
        self.clusters = Spheres(mapping.points(centers), radii * mapping.stretch, weights, ids)

    def merge(self, other: PaperRule, parameters: Parameters) -> list[Transition]:
        """Keep the heaviest micro-clusters of both."""
        both = joined(self.micro, other.micro)
        order = np.argsort(-both.weights, kind="stable")
        self.micro = selected(both, order[: len(self.micro.weights)])
        self.position += other.position
        return self.recut(parameters)
