"""ClusTree's index: a tree of micro-clusters in which each entry sums the node below it."""

from typing import Annotated, NamedTuple

import numpy as np

from streamkit import Floats, Index, Ints, Range, Shape, Sizes, inner_kernel, kernel
from streamkit.blocks.micro import MicroClusters, absorb

FANOUT = 3
# A node has one slot more than it may keep, for the entry that makes it overflow.
SLOTS = FANOUT + 1
LEAF = -1

# Pairs p and 5 - p make up a whole node.
_PAIRS = np.array([(0, 1), (0, 2), (0, 3), (1, 2), (1, 3), (2, 3)])


class Tree(NamedTuple):
    """Node n has `sizes[n]` entries, from slot `n * SLOTS` on. Node 0 is the root.

    `children` gives the node below each entry, or `LEAF`. Unused nodes and slots are empty.
    """

    entries: Annotated[MicroClusters, Sizes(slots=f"{SLOTS} * nodes")]
    children: Annotated[Ints, Shape(f"{SLOTS} * nodes"), Index("nodes", low=LEAF)]
    sizes: Annotated[Ints, Shape("nodes"), Range(0, FANOUT)]

    @classmethod
    def empty(cls, max_leaves: int, n_features: int) -> Tree:
        # Inner nodes below the root keep two entries or more, so the leaves are at least half.
        sizes = np.zeros(2 * max_leaves, dtype=np.int64)
        n_slots = len(sizes) * SLOTS
        return cls(MicroClusters.empty(n_slots, n_features), np.full(n_slots, LEAF), sizes)

    def is_sound(self) -> bool:
        """Whether each node in use has one parent, and all its entries or none have a child."""
        has_child = (self.children != LEAF).reshape(-1, SLOTS)
        in_use = np.arange(SLOTS) < self.sizes[:, np.newaxis]
        below = np.sort(self.children[has_child.ravel()])
        is_even = np.array_equal(has_child, in_use & has_child[:, :1])
        return is_even and np.array_equal(below, self.sizes[1:].nonzero()[0] + 1)


@inner_kernel
def _add(entries: MicroClusters, source: int, target: int) -> None:
    weight, variance = entries.weights[source], entries.variances[source]
    absorb(entries, target, entries.centers, source, weight, variance)


@inner_kernel
def _move(tree: Tree, source: int, target: int) -> None:
    """Put an entry in another's place."""
    entries, children = tree.entries, tree.children
    if source != target:
        for j in range(entries.centers.shape[1]):
            entries.centers[target, j] = entries.centers[source, j]
        entries.weights[target] = entries.weights[source]
        entries.variances[target], children[target] = entries.variances[source], children[source]
    entries.weights[source], children[source] = 0.0, LEAF


@inner_kernel
def _remove(tree: Tree, slot: int) -> None:
    node = slot // SLOTS
    tree.sizes[node] -= 1
    _move(tree, node * SLOTS + tree.sizes[node], slot)


@inner_kernel
def _append(tree: Tree, node: int) -> int:
    tree.sizes[node] += 1
    return int(node * SLOTS + tree.sizes[node] - 1)


@kernel
def _summarise(tree: Tree, node: int, slot: int) -> None:
    """Make an entry the parent of a node."""
    tree.entries.weights[slot], tree.children[slot] = 0.0, node
    for source in range(node * SLOTS, node * SLOTS + tree.sizes[node]):
        _add(tree.entries, source, slot)


@inner_kernel
def _three_gaps(X: Floats, row: int, centers: Floats, first: int) -> tuple[float, float, float]:
    """Squared distances from a row to three adjacent centres. One loop costs less than three."""
    a = b = c = 0.0
    for j in range(X.shape[1]):
        a += (X[row, j] - centers[first, j]) ** 2
        b += (X[row, j] - centers[first + 1, j]) ** 2
        c += (X[row, j] - centers[first + 2, j]) ** 2
    return a, b, c


@inner_kernel
def _nearest_entry(tree: Tree, node: int, X: Floats, row: int) -> int:
    a, b, c = _three_gaps(X, row, tree.entries.centers, node * SLOTS)
    b, c = b if tree.sizes[node] > 1 else np.inf, c if tree.sizes[node] > 2 else np.inf
    return node * SLOTS + (2 if c < min(a, b) else int(b < a))


@inner_kernel
def _pair_gaps(centers: Floats, first: int) -> tuple[float, ...]:
    """The squared distances within a node of four entries, in the order of `_PAIRS`."""
    ab = ac = ad = bc = bd = cd = 0.0
    for j in range(centers.shape[1]):
        a, b = centers[first, j], centers[first + 1, j]
        c, d = centers[first + 2, j], centers[first + 3, j]
        ab, ac, ad = ab + (a - b) ** 2, ac + (a - c) ** 2, ad + (a - d) ** 2
        bc, bd, cd = bc + (b - c) ** 2, bd + (b - d) ** 2, cd + (c - d) ** 2
    return ab, ac, ad, bc, bd, cd


@inner_kernel
def _closest_pair(tree: Tree, node: int) -> tuple[int, int, float]:
    gaps, found, least = _pair_gaps(tree.entries.centers, node * SLOTS), 0, np.inf
    for pair in range(len(_PAIRS)):
        found, least = pair if gaps[pair] < least else found, min(gaps[pair], least)
    return node * SLOTS + _PAIRS[found, 0], node * SLOTS + _PAIRS[found, 1], least


@kernel
def _halve(tree: Tree, node: int, sibling: int) -> None:
    """Pair off the four entries so that the pairs are tightest, and give one to an empty node."""
    gaps, leaving = _pair_gaps(tree.entries.centers, node * SLOTS), 5
    for pair in (4, 3):
        if gaps[pair] + gaps[5 - pair] < gaps[leaving] + gaps[5 - leaving]:
            leaving = pair
    for offset in (_PAIRS[leaving, 1], _PAIRS[leaving, 0]):
        _move(tree, node * SLOTS + offset, _append(tree, sibling))
        _remove(tree, node * SLOTS + offset)


@inner_kernel
def _unused_node(tree: Tree, after: int) -> int:
    node = after + 1
    while tree.sizes[node]:
        node += 1
    return node


@kernel
def _split(tree: Tree, node: int, path: Ints, depth: int, spare: int) -> int:
    """Split an overflowing node, and its ancestors in turn. Returns the last node put to use."""
    while tree.sizes[node] > FANOUT:
        if node == 0:
            node = spare = _unused_node(tree, spare)
            for slot in range(SLOTS):
                _move(tree, slot, _append(tree, node))
            parent, tree.sizes[0] = 0, 1
        else:
            depth -= 1
            parent = path[depth]
        spare = _unused_node(tree, spare)
        _halve(tree, node, spare)
        _summarise(tree, node, parent)
        node = parent // SLOTS
        _summarise(tree, spare, _append(tree, node))
    return spare


@kernel
def insert(tree: Tree, X: Floats, w: Floats, variances: Floats) -> None:
    """Take each group of rows down to a leaf, by the nearest entries, and add it to them."""
    entries, children, sizes = tree
    room, spare, path = len(sizes) // 2, 0, np.empty(len(sizes), dtype=np.int64)
    for node in range(len(sizes)):
        room -= (sizes[node] > 0 or node == 0) and children[node * SLOTS] == LEAF
    for row in range(len(X)):
        node = depth = 0
        while children[node * SLOTS] != LEAF:
            slot = _nearest_entry(tree, node, X, row)
            absorb(entries, slot, X, row, w[row], variances[row])
            node, path[depth], depth = children[slot], slot, depth + 1
        absorb(entries, _append(tree, node), X, row, w[row], variances[row])
        if sizes[node] > FANOUT:
            kept, gone, gap = _closest_pair(tree, node)
            if room and gap > 0:
                room, spare = room - 1, _split(tree, node, path, depth, spare)
            else:
                _add(entries, gone, kept)
                _remove(tree, gone)


@kernel
def prune(tree: Tree, least_weight: float) -> None:
    """Drop the leaf entries that weigh too little, and sum what is left again, from below."""
    children, sizes = tree.children, tree.sizes
    top_down, n_visited, n_nodes = np.zeros(len(sizes), dtype=np.int64), 0, 1
    while n_visited < n_nodes:
        for slot in range(top_down[n_visited] * SLOTS, (top_down[n_visited] + 1) * SLOTS):
            if children[slot] != LEAF:
                top_down[n_nodes], n_nodes = children[slot], n_nodes + 1
        n_visited += 1
    for position in range(n_nodes - 1, -1, -1):
        node = top_down[position]
        for slot in range(node * SLOTS + sizes[node] - 1, node * SLOTS - 1, -1):
            child = children[slot]
            if tree.entries.weights[slot] <= least_weight if child == LEAF else not sizes[child]:
                _remove(tree, slot)
            elif child != LEAF and sizes[child] == 1 and children[child * SLOTS] != LEAF:
                _move(tree, child * SLOTS, slot)
                sizes[child] = 0
            elif child != LEAF:
                _summarise(tree, child, slot)
