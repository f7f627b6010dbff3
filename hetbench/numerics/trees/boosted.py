"""Gradient-boosted trees (Friedman 2001) for the Cox likelihood or the logistic one.

Each tree is fitted to the likelihood's gradient by least squares. A leaf then takes the mean
gradient for Cox, as in scikit-survival, and a Newton step for a binary outcome, as in R's gbm.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from hetbench.numerics import cox
from hetbench.numerics.jit import jit, kernel
from hetbench.numerics.timeline import Timeline
from hetbench.numerics.trees import growing
from hetbench.numerics.trees.bins import Bins
from hetbench.numerics.trees.growing import Node, Rules, Trees, Work


class _Loss(NamedTuple):
    binary: bool  # then the events of `sets` are the cases
    sets: cox.RiskSets
    censoring: ndarray
    terms: ndarray
    score: ndarray
    curvature: ndarray


def boost(
    bins: Bins,
    timeline: Timeline,
    rules: Rules,
    rng: np.random.Generator,
    *,
    rate: float,
    log_odds: float | None = None,
) -> tuple[Trees, ndarray, ndarray]:
    """The trees, the training samples' scores, and each feature's total gain.

    With `log_odds` the outcome is binary, and the scores start from them. `bins` and the scores
    are in the timeline's order.
    """
    n = len(timeline.time)
    loss = _Loss(
        binary=log_odds is not None,
        sets=timeline.sets,
        censoring=timeline.censoring(np.ones(n)),
        terms=np.empty((cox.TERMS, n)),
        score=np.full(n, log_odds or 0.0),
        curvature=np.ones(n),
    )
    trees, work = Trees.sized(rules), Work.sized(bins, rules, rng)
    size = _grow(bins, loss, float(rate), rules, work, trees)
    return trees.trimmed(size), loss.score, work.gains


@kernel
def _differentiate(loss: _Loss, weights: ndarray) -> None:
    if loss.binary:
        for i in range(len(weights)):
            chance = 1 / (1 + np.exp(-loss.score[i]))
            loss.terms[cox.RESIDUAL, i] = loss.sets.event[i] - chance
            loss.curvature[i] = chance * (1 - chance)
    else:
        cox.evaluate(loss.sets, weights, loss.censoring, loss.score, loss.terms)


@kernel
def _add_tree(bins: Bins, trees: Trees, root: Node, score: ndarray) -> None:
    for i in range(len(score)):
        node = root
        while trees.left[node]:
            feature = trees.feature[node]
            above = bins.edges[feature, bins.codes[feature, i]] > trees.threshold[node]
            node = trees.left[node] + above
        score[i] += trees.value[node]


@jit
def _grow(bins: Bins, loss: _Loss, rate: float, rules: Rules, work: Work, trees: Trees) -> Node:
    """Return the number of nodes."""
    root = Node(0)
    for tree in range(rules.trees):
        trees.roots[tree] = root
        growing.plant(rules, work)
        _differentiate(loss, work.weights)
        node, size = Node(0), Node(1)
        while node < size:
            gradient, curvature = 0.0, 1e-12
            for i in range(work.spans[node, 0], work.spans[node, 1]):
                work.residual[i], work.mass[i] = loss.terms[cox.RESIDUAL, work.rows[i]], 1.0
                gradient += work.residual[i]
                curvature += loss.curvature[work.rows[i]]
            if growing.may_split(rules, work, node) and growing.split(
                bins, rules, work, trees, root, node, size
            ):
                size += 2
            else:
                trees.value[root + node] = rate * gradient / curvature
            node += 1
        _add_tree(bins, trees, root, loss.score)
        root += size
    return root
