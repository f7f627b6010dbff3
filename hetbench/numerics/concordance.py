"""Counts of concordant pairs in O(n log n); scikit-survival's loop is quadratic."""

import numpy as np
from numpy import ndarray

from hetbench.numerics.jit import jit


def count_pairs(
    time: ndarray,
    case_weights: ndarray,
    scores: ndarray,
    *,
    weights: ndarray | None = None,
    strictly_later: bool = False,
) -> ndarray:
    """Weighted concordant, discordant and score-tied pairs, shape (..., 3) for scores (..., n).

    A pair is a case (positive `case_weights`) and a sample with a later time, or a non-case at
    the same time unless `strictly_later`. It weighs the case's weight times the other's
    `weights`, and is concordant when the case has the higher score.
    """
    rows = np.array(scores, dtype=float, ndmin=2, order="C")
    counts = _count_pairs(
        np.array(time, dtype=float),
        np.argsort(time),
        np.array(case_weights, dtype=float),
        np.ones(len(time)) if weights is None else np.array(weights, dtype=float),
        rows,
        np.argsort(rows, axis=1),
        strictly_later,
    )
    return counts.reshape(*np.shape(scores)[:-1], 3)


def concordance_index(counts: ndarray) -> ndarray:
    """The share of concordant pairs, ties counting half; NaN without pairs."""
    with np.errstate(invalid="ignore"):
        return (counts[..., 0] + counts[..., 2] / 2) / counts.sum(axis=-1)


@jit
def _count_pairs(
    time: ndarray,
    by_time: ndarray,
    case_weights: ndarray,
    weights: ndarray,
    scores: ndarray,
    by_score: ndarray,
    strictly_later: bool,
) -> ndarray:
    n = len(time)
    counts = np.zeros((len(scores), 3))
    ranks = np.empty(n, np.int64)
    for m in range(len(scores)):
        rank = 0
        for k in range(n):
            rank += k == 0 or scores[m, by_score[m, k]] != scores[m, by_score[m, k - 1]]
            ranks[by_score[m, k]] = rank
        # A Fenwick tree over score ranks holds the samples that outlast the current time.
        tree, at_rank, total = np.zeros(rank + 1), np.zeros(rank + 1), 0.0
        stop = n
        while stop > 0:
            start = stop - 1
            while start > 0 and time[by_time[start - 1]] == time[by_time[start]]:
                start -= 1
            for late in range(2):
                for k in range(start, stop):
                    i = by_time[k]
                    if late == (strictly_later or case_weights[i] > 0):
                        node = ranks[i]
                        at_rank[node] += weights[i]
                        total += weights[i]
                        while node <= rank:
                            tree[node] += weights[i]
                            node += node & -node
                for k in range(start, start if late else stop):
                    i = by_time[k]
                    if case_weights[i] > 0:
                        below, node = 0.0, ranks[i] - 1
                        while node > 0:
                            below += tree[node]
                            node -= node & -node
                        counts[m, 0] += case_weights[i] * below
                        counts[m, 1] += case_weights[i] * max(total - below - at_rank[ranks[i]], 0)
                        counts[m, 2] += case_weights[i] * at_rank[ranks[i]]
            stop = start
    return counts
