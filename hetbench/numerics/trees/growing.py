"""Splitting a tree's nodes, and finding the leaves of new samples.

Every sample of a node has a residual and a mass. A split's gain is the sum, over its two sides, of
(sum of residuals)² / (sum of masses), less the same for the node. So a histogram of each feature
gives the gains at all its thresholds.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from hetbench.numerics.jit import jit, kernel
from hetbench.numerics.trees.bins import Bins

_NEGLIGIBLE = 1e-10
# For a plain 0, numba would compile another copy of each function that receives it.
Node = np.int64


class Rules(NamedTuple):
    """How trees are grown. Sizes count distinct samples."""

    trees: int
    draws: int  # samples drawn for each tree
    replace: bool  # whether a sample can be drawn again
    features: int  # tried at each node
    depth: int
    smallest_split: int
    smallest_leaf: int

    @property
    def most_nodes(self) -> int:
        """In one tree."""
        leaves = min(self.draws // self.smallest_leaf, 2 ** min(self.depth, 40))
        return 2 * max(leaves, 1) - 1


class Trees(NamedTuple):
    """The nodes of all trees. A sample goes to the node `left` if its `feature` is at most the
    `threshold`, and otherwise to `left + 1`. In a leaf, `left` is 0 and `value` is the prediction.
    """

    roots: ndarray
    feature: ndarray
    threshold: ndarray
    left: ndarray
    value: ndarray

    @classmethod
    def sized(cls, rules: Rules) -> "Trees":
        size = rules.trees * rules.most_nodes
        feature, left = np.zeros(size, np.int64), np.zeros(size, np.int64)
        return cls(np.zeros(rules.trees, np.int64), feature, np.zeros(size), left, np.zeros(size))

    def trimmed(self, size: Node) -> "Trees":
        return Trees(self.roots, *(values[:size].copy() for values in self[1:]))

    def leaves(self, x: ndarray) -> ndarray:
        """The node at which each row of `x` ends in each tree, shape (trees, n)."""
        leaves = np.empty((len(self.roots), len(x)), np.int64)
        _find_leaves(self, np.require(x, float, ["C", "W"]), leaves)
        return leaves

    def total(self, x: ndarray) -> ndarray:
        """The sum of each row's leaves' values."""
        total = np.zeros(len(x))
        for values in self.value[self.leaves(x)]:  # in one order, whatever the number of rows
            total += values
        return total


class Work(NamedTuple):
    """The state of the tree that is growing."""

    random: ndarray  # the state of the random generator
    weights: ndarray  # how often each sample was drawn
    rows: ndarray  # the drawn samples; those of a node are adjacent, and ascend
    spare: ndarray
    residual: ndarray  # at the positions of `rows`, as is `mass`
    mass: ndarray
    spans: ndarray  # each node's first and past-the-last position in `rows`, and its depth
    features: ndarray
    histogram: ndarray
    gains: ndarray  # by feature, over all trees

    @classmethod
    def sized(cls, bins: Bins, rules: Rules, rng: np.random.Generator) -> "Work":
        p, n = bins.codes.shape
        return cls(
            random=rng.integers(2**63, size=1, dtype=np.uint64),
            weights=np.empty(n),
            rows=np.empty(n, np.uint32),
            spare=np.empty(n, np.uint32),
            residual=np.empty(n),
            mass=np.empty(n),
            spans=np.empty((rules.most_nodes, 3), np.int64),
            features=np.arange(p),
            histogram=np.zeros((3, bins.edges.shape[1])),
            gains=np.zeros(p),
        )


@kernel
def _random_below(state: ndarray, bound: int) -> np.int64:
    """By Knuth's 64-bit congruential generator. numpy's take numba seconds to compile."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return np.int64((state[0] >> np.uint64(32)) * np.uint64(bound) >> np.uint64(32))


@kernel
def plant(rules: Rules, work: Work) -> None:
    """Draw a tree's samples, and put them in its root."""
    weights, n = work.weights, len(work.weights)
    wanted = rules.draws
    for i in range(n):
        weights[i] = not rules.replace and _random_below(work.random, n - i) < wanted
        wanted -= weights[i] > 0
    for _ in range(wanted):
        weights[_random_below(work.random, n)] += 1
    size = 0
    for i in range(n):
        work.rows[size] = i
        size += weights[i] > 0
    work.spans[0, 0], work.spans[0, 1], work.spans[0, 2] = 0, size, 0


@kernel
def may_split(rules: Rules, work: Work, node: Node) -> bool:
    size = work.spans[node, 1] - work.spans[node, 0]
    enough = size >= rules.smallest_split and size >= 2 * rules.smallest_leaf
    return enough and work.spans[node, 2] < rules.depth


@kernel
def _best_cut(
    codes: ndarray, rules: Rules, work: Work, start: np.uint64, stop: np.uint64
) -> tuple[float, int, int]:
    """The largest gain among some random features, with its feature and its last bin."""
    rows, residual, mass, features = work.rows, work.residual, work.mass, work.features
    residuals, masses, counts = work.histogram[0], work.histogram[1], work.histogram[2]
    all_residual = all_mass = 0.0
    for u in range(start, stop):
        all_residual += residual[u]
        all_mass += mass[u]
    largest_side = float(stop - start) - rules.smallest_leaf
    best, best_feature, best_bin = _NEGLIGIBLE, -1, 0
    for tried in range(rules.features if all_mass > 0 else 0):
        pick = tried + _random_below(work.random, len(features) - tried)
        features[tried], features[pick] = features[pick], features[tried]
        code = codes[features[tried]]
        for u in range(start, stop):
            own = code[rows[u]]
            residuals[own] += residual[u]
            masses[own] += mass[u]
            counts[own] += 1
        excess = left_mass = left_count = 0.0
        for b in range(len(counts)):
            excess += residuals[b] - masses[b] * (all_residual / all_mass)
            left_mass += masses[b]
            left_count += counts[b]
            residuals[b] = masses[b] = counts[b] = 0.0
            variance = left_mass * (1 - left_mass / all_mass)
            # Without short circuits there is one branch, which is rarely taken.
            allowed = (left_count >= rules.smallest_leaf) & (left_count <= largest_side)
            better = excess * excess > best * (1 + _NEGLIGIBLE) * variance
            if allowed & better & (variance > _NEGLIGIBLE):
                best, best_feature, best_bin = excess * excess / variance, features[tried], b
    return best, best_feature, best_bin


@kernel
def split(
    bins: Bins, rules: Rules, work: Work, trees: Trees, root: Node, node: Node, size: Node
) -> bool:
    """Give `node` two children after the tree's `size` nodes, if a split gains anything.

    `node` counts from the tree's `root`. Its samples' residuals and masses must be in `work`.
    """
    rows, spans = work.rows, work.spans
    start, stop = np.uint64(spans[node, 0]), np.uint64(spans[node, 1])
    gain, feature, last_bin = _best_cut(bins.codes, rules, work, start, stop)
    if feature < 0:
        return False
    code, middle, moved = bins.codes[feature], spans[node, 0], 0
    for u in range(start, stop):
        row = rows[middle] = work.spare[moved] = rows[u]
        middle += code[row] <= last_bin
        moved += code[row] > last_bin
    for i in range(moved):
        rows[middle + i] = work.spare[i]
    spans[size, 0], spans[size, 1] = spans[node, 0], middle
    spans[size + 1, 0], spans[size + 1, 1] = middle, spans[node, 1]
    spans[size, 2] = spans[size + 1, 2] = spans[node, 2] + 1
    trees.feature[root + node] = feature
    trees.threshold[root + node] = bins.edges[feature, last_bin]
    trees.left[root + node] = root + size
    work.gains[feature] += gain
    return True


@jit
def _find_leaves(trees: Trees, x: ndarray, leaves: ndarray) -> None:
    roots, feature, threshold, left, _ = trees
    for tree in range(len(roots)):
        nodes, moving = leaves[tree], True
        for i in range(len(x)):
            nodes[i] = roots[tree]
        # All samples go down a level at a time, so that no step waits for the one before.
        while moving and left[roots[tree]]:
            moving = False
            for i in range(len(x)):
                node = np.uint64(nodes[i])
                child = left[node] + (x[i, np.uint64(feature[node])] > threshold[node])
                nodes[i] = child if left[node] else nodes[i]
                moving |= left[node] > 0
