"""The ClusTree learner."""

import math
from typing import Annotated, Self

import numpy as np

from streamkit import FeatureMap, Floats, Sizes
from streamkit.blocks.fading import fading
from streamkit.blocks.kmeans import kmeans
from streamkit.blocks.micro import MicroClusters
from streamkit.blocks.nearest import nearest_centers
from streamkit.blocks.pooling import joined, pooled, selected
from streamkit_plugins.clustree.tree import FANOUT, LEAF, Tree, insert, prune
from streamkit_plugins.common.macro import MacroClusterer
from streamkit_plugins.common.summaries import mean_variance, steps

# As in MOA, a row keeps a twentieth of its weight after one horizon.
_FADINGS = math.log(20)
# Beyond this memory, fading frees leaves too late for new clusters. So room is made for a batch
# in which this share of the rows lies this many RMS radii from all leaf entries.
_LONG_MEMORY, _MANY, _FAR = 2_000, 0.05, 3.0


class ClusTree(MacroClusterer):
    """Fading micro-clusters at the leaves of a tree, grouped by k-means.

    A row descends by the nearest entries and becomes an entry of a leaf. A leaf that overflows
    is split while there is room, and after that merges its two closest entries. A row costs
    about log(`max_micro_clusters`) distances. Memory is under 3 * `max_micro_clusters` centres.

    Examples
    --------
    >>> import numpy as np
    >>> from streamkit_plugins import ClusTree
    >>> model = ClusTree(n_clusters=2)
    >>> model.learn_many(np.array([[0.0], [1.0], [10.0], [11.0]]))
    >>> model.predict_many(np.array([[0.4], [10.6], [5.0]])) >= 0
    array([ True,  True, False])

    References
    ----------
    Kranen, Assent, Baldauf and Seidl (2011). The ClusTree: indexing micro-clusters for anytime
    stream mining. Knowledge and Information Systems 29.
    """

    caveat = "streamkit's variant of ClusTree (Kranen et al., 2011), not the original."

    keeps_rows = False

    class Form:
        tree: Annotated[Tree, Sizes(nodes="2 * _max_leaves")]

        @staticmethod
        def its_nodes_form_a_tree(learner: ClusTree) -> bool:
            return learner.tree.is_sound()

    @property
    def _max_leaves(self) -> int:
        return math.ceil(self._capacity / FANOUT)

    def init(self, n_features: int) -> None:
        super().init(n_features)
        self.tree = Tree.empty(self._max_leaves, n_features)

    def update(self, X: Floats, w: Floats) -> None:
        memory = self.horizon and round(self.horizon / _FADINGS)
        if (memory or math.inf) > _LONG_MEMORY and self._is_new_ground(X):
            self._grow_from(self._micro_clusters())
        weights = self.tree.entries.weights
        for part, n_rows in steps(len(X), memory):
            if memory:
                weights *= fading(memory, n_rows)
                row_weight = weights[:FANOUT].sum() / memory
                prune(self.tree, row_weight * fading(memory, memory))
            insert(self.tree, X[part], w[part], np.zeros(n_rows))
        self._regroup()

    def _is_new_ground(self, X: Floats) -> bool:
        micro = self._micro_clusters()
        if len(micro.weights) <= self._sure_to_fit:
            return False
        gaps = nearest_centers(X, micro.centers)[1]
        return bool(np.mean(gaps > _FAR**2 * mean_variance(micro)) > _MANY)

    @property
    def _sure_to_fit(self) -> int:
        """A split leaves two entries in a leaf, so this many fit however they arrive."""
        return 2 * self._max_leaves + 1

    def _grow_from(self, micro: MicroClusters) -> None:
        """Start a new tree, which has room again, from micro-clusters condensed by k-means."""
        groups = kmeans(micro.centers, micro.weights, self._sure_to_fit, self.rng)
        self.tree = Tree.empty(self._max_leaves, len(self.features))
        insert(self.tree, *pooled(micro, groups.labels, len(groups.centers)))

    def _micro_clusters(self) -> MicroClusters:
        entries, children, _ = self.tree
        return selected(entries, (entries.weights * (children == LEAF)).nonzero()[0])

    def remap(self, mapping: FeatureMap) -> None:
        super().remap(mapping)
        self.tree = self.tree._replace(entries=self.tree.entries.remapped(mapping))

    def merge(self, other: Self) -> None:
        """Pool the leaf entries of both trees, condense them by k-means, and grow a new tree."""
        self._grow_from(joined(self._micro_clusters(), other._micro_clusters()))
        self._regroup_after_merge()
