import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamkit_plugins import ClusTree
from streamkit_plugins.clustree.tree import FANOUT, LEAF, SLOTS, Tree, insert


class PlainTree:
    """A node is a list of nodes or of leaf entries, and a leaf entry is a matrix of its rows."""

    def __init__(self, max_leaves):
        self.root, self.room = [], max_leaves - 1

    def leaf_entries(self, entry):
        if isinstance(entry, list):
            return [rows for child in entry for rows in self.leaf_entries(child)]
        return [entry]

    def gap(self, *entries):
        a, b = (np.vstack(self.leaf_entries(entry)).mean(axis=0) for entry in entries)
        return ((a - b) ** 2).sum()

    def learn(self, row):
        nodes = self.descend(self.root, row[None])
        self.root = nodes if len(nodes) == 2 else nodes[0]

    def descend(self, node, row):
        if node and isinstance(node[0], list):
            nearest = int(np.argmin([self.gap(child, row) for child in node]))
            node[nearest : nearest + 1] = self.descend(node[nearest], row)
        else:
            node.append(row)
            if len(node) > FANOUT and not self.room:
                pairs = itertools.combinations(range(len(node)), 2)
                a, b = min(pairs, key=lambda pair: self.gap(node[pair[0]], node[pair[1]]))
                node[a] = np.vstack([node[a], node.pop(b)])
            self.room -= len(node) > FANOUT
        if len(node) <= FANOUT:
            return [node]
        halves = ([[a, b], [c, d]] for a, b, c, d in itertools.permutations(node))
        return min(halves, key=lambda pairs: self.gap(*pairs[0]) + self.gap(*pairs[1]))


@given(st.integers(0, 1000), st.integers(1, 9), st.integers(1, 15))
def test_leaf_entries_are_those_of_the_plain_tree(seed, dims, max_leaves):
    X = np.random.default_rng(seed).normal(size=(100, dims))
    tree, plain = Tree.empty(max_leaves, dims), PlainTree(max_leaves)
    for half in np.split(X, 2):
        insert(tree, half, np.ones(50), np.zeros(50))
    for row in X:
        plain.learn(row)
    entries = plain.leaf_entries(plain.root)
    expected = [[*rows.mean(0), len(rows), rows.var(0).sum()] for rows in entries]
    found = np.column_stack(tree.entries)[(tree.children == LEAF) & (tree.entries.weights > 0)]
    np.testing.assert_allclose(sorted(found.tolist()), sorted(expected), atol=1e-9)


def visit(tree, node):
    """Check that each entry sums the node below it, and return the nodes that were reached."""
    (centers, weights, _), reached = tree.entries, [node]
    used = np.arange(node * SLOTS, node * SLOTS + tree.sizes[node])
    assert 1 <= len(used) <= FANOUT
    assert np.count_nonzero(weights[node * SLOTS :][:SLOTS]) == len(used)
    for slot in used[tree.children[used] != LEAF]:
        below = tree.children[slot] * SLOTS + np.arange(tree.sizes[tree.children[slot]])
        assert weights[slot] == pytest.approx(weights[below].sum())
        assert centers[slot] == pytest.approx(np.average(centers[below], 0, weights[below]))
        reached += visit(tree, tree.children[slot])
    return reached


@given(st.integers(0, 1000), st.sampled_from([10, 60, 300]), st.sampled_from([3, 6, 30, 90]))
def test_the_tree_stays_whole_while_its_rows_wander(seed, horizon, max_micro_clusters):
    walk = np.random.default_rng(seed).standard_cauchy((2000, 2)).cumsum(axis=0)
    model = ClusTree(2, horizon, max_micro_clusters, batch_size=50)
    for part in np.split(walk, 8):
        model.learn_many(part)
        assert sorted(visit(model.tree, 0)) == np.flatnonzero(model.tree.sizes).tolist()
        assert len(model.answer.micro) <= max_micro_clusters


def test_a_row_keeps_a_twentieth_of_its_weight_after_one_horizon():
    model = ClusTree(1, horizon=2000, batch_size=10)
    model.learn_many(np.zeros((20_000, 1)))
    assert model.answer.weights[0] == pytest.approx(2000 / np.log(20), rel=0.01)
