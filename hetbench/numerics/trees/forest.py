"""A random forest for a time to an event (Ishwaran et al. 2008, 2014).

Nodes are split by the log-rank test, with the variance that the expected events give (Peto and Pike
1973), so that a node's samples are scored once for all splits. Competing events stay at risk, as in
Fine and Gray's model. Each leaf holds the Aalen-Johansen curve of its samples.

A binary outcome is the case in which all times are equal. The test then ranks splits as Gini's
impurity does, and a leaf's curve is its share of cases.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from hetbench.numerics.jit import jit, kernel
from hetbench.numerics.timeline import Timeline
from hetbench.numerics.trees import growing
from hetbench.numerics.trees.bins import Bins
from hetbench.numerics.trees.growing import Node, Rules, Trees, Work


class Curves(NamedTuple):
    """The incidence in each leaf. That of node k has the jumps from `starts[k]` to `starts[k + 1]`;
    jump j has the size `sizes[j]`, and comes at `times[slots[j]]`."""

    times: ndarray
    starts: ndarray
    slots: ndarray
    sizes: ndarray

    def mean_at(self, leaves: ndarray, times: ndarray) -> ndarray:
        """The mean curve of each column of `leaves`, shape (n, times)."""
        ascending, place = np.unique(times, return_inverse=True)
        gained = np.zeros((leaves.shape[1], len(ascending) + 1))
        _add_jumps(self, leaves, ascending.searchsorted(self.times), gained)
        return np.minimum(gained.cumsum(axis=1)[:, place] / len(leaves), 1)


class _Outcomes(NamedTuple):
    """In the order of time."""

    time: ndarray
    status: ndarray
    slot: ndarray  # of an event: its time's place among the distinct times of events
    censoring: ndarray


def grow_forest(
    bins: Bins, timeline: Timeline, rules: Rules, rng: np.random.Generator
) -> tuple[Trees, Curves, ndarray]:
    """The trees, their leaves' curves, and each feature's total gain.

    A leaf's value is its mean incidence over the times of all events. `bins` are in the
    timeline's order.
    """
    time, event = timeline.time, timeline.status == 1
    times = np.unique(time[event])
    censoring = timeline.censoring(np.ones(len(time)))
    outcomes = _Outcomes(time, timeline.status, times.searchsorted(time), censoring)
    trees, work = Trees.sized(rules), Work.sized(bins, rules, rng)
    jumps = rules.trees * int(event.sum())
    starts = np.zeros(len(trees.left) + 1, np.int64)
    curves = Curves(times, starts, np.empty(jumps, np.int64), np.empty(jumps))
    size = _grow(bins, outcomes, rules, work, trees, curves)
    used = slice(starts[size])
    kept = (
        values.copy() for values in (starts[: size + 1], curves.slots[used], curves.sizes[used])
    )
    return trees.trimmed(size), Curves(times, *kept), work.gains


@kernel
def _score(outcomes: _Outcomes, work: Work, start: int, stop: int) -> None:
    """Set each sample's mass to its expected events if all in the node were alike, and its
    residual to the observed events less those."""
    time, status, _, censoring = outcomes
    rows, weights = work.rows, work.weights
    at_risk = 0.0
    for i in range(start, stop):
        at_risk += weights[rows[i]]
    # A sample with a competing event lingers, weighted by its chance of still being uncensored.
    lingering = hazard = lingering_hazard = 0.0
    first = start
    while first < stop:
        last, events, uncensored = first, 0.0, censoring[rows[first]]
        while last < stop and time[rows[last]] == time[rows[first]]:
            events += weights[rows[last]] * (status[rows[last]] == 1)
            last += 1
        jump = events / (at_risk + lingering * uncensored)
        hazard += jump
        lingering_hazard += jump * uncensored
        for i in range(first, last):
            work.mass[i] = hazard
            at_risk -= weights[rows[i]]
            if status[rows[i]] > 1:
                lingering += weights[rows[i]] / uncensored
                work.mass[i] -= lingering_hazard / uncensored
        first = last
    for i in range(start, stop):
        row = rows[i]
        if status[row] > 1:
            work.mass[i] += lingering_hazard / censoring[row]
        work.mass[i] *= weights[row]
        work.residual[i] = weights[row] * (status[row] == 1) - work.mass[i]


@kernel
def _record_curve(outcomes: _Outcomes, work: Work, node: Node, curves: Curves, leaf: Node) -> float:
    """Append the node's jumps as those of `leaf`, and return its mean incidence."""
    rows, first, stop = work.rows, work.spans[node, 0], work.spans[node, 1]
    at_risk = 0.0
    for i in range(first, stop):
        at_risk += work.weights[rows[i]]
    survival, mean, jump = 1.0, 0.0, curves.starts[leaf]
    while first < stop:
        row, events, endings, leaving = rows[first], 0.0, 0.0, 0.0
        while first < stop and outcomes.time[rows[first]] == outcomes.time[row]:
            weight, status = work.weights[rows[first]], outcomes.status[rows[first]]
            events += weight * (status == 1)
            endings += weight * (status > 0)
            leaving += weight
            first += 1
        if events:
            curves.slots[jump], curves.sizes[jump] = outcomes.slot[row], survival * events / at_risk
            mean += curves.sizes[jump] * (1 - outcomes.slot[row] / len(curves.times))
            jump += 1
        survival *= 1 - endings / at_risk
        at_risk -= leaving
    curves.starts[leaf + 1] = jump
    return mean


@jit
def _grow(
    bins: Bins, outcomes: _Outcomes, rules: Rules, work: Work, trees: Trees, curves: Curves
) -> Node:
    """Return the number of nodes."""
    root = Node(0)
    for tree in range(rules.trees):
        trees.roots[tree] = root
        growing.plant(rules, work)
        node, size = Node(0), Node(1)
        while node < size:
            divided = growing.may_split(rules, work, node)
            if divided:
                _score(outcomes, work, work.spans[node, 0], work.spans[node, 1])
                divided = growing.split(bins, rules, work, trees, root, node, size)
            if divided:
                curves.starts[root + node + 1] = curves.starts[root + node]
                size += 2
            else:
                trees.value[root + node] = _record_curve(outcomes, work, node, curves, root + node)
            node += 1
        root += size
    return root


@jit
def _add_jumps(curves: Curves, leaves: ndarray, columns: ndarray, gained: ndarray) -> None:
    _, starts, slots, sizes = curves
    for tree in range(len(leaves)):
        for i in range(leaves.shape[1]):
            for jump in range(starts[leaves[tree, i]], starts[leaves[tree, i] + 1]):
                gained[i, columns[slots[jump]]] += sizes[jump]
