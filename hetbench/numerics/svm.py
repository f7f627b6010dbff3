"""Linear support vector machines: minimize ‖w‖² / 2 + alpha / 2 × the squared shortfalls.

The ranking loss is that of Pölsterl et al. (2015), summed over all pairs in O(n log n).
scikit-survival's takes no competing events, and breaks ties in time at random.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple, Protocol

import numpy as np
from numpy import ndarray

from hetbench.numerics.jit import jit


class Expansion(NamedTuple):
    """Half the sum of squared shortfalls at some scores, and its derivatives in them."""

    value: float
    gradient: ndarray
    curve: Callable[[ndarray], ndarray]  # the Hessian times a vector


class Loss(Protocol):
    def __call__(self, score: ndarray) -> Expansion: ...


class RankingLoss:
    """A sample with the event should score at least 1 above each sample that outlasts it.

    One that is censored at the same time outlasts it, and so does any with a competing event.
    """

    def __init__(self, time: ndarray, status: ndarray) -> None:
        self._event = status == 1
        times = np.unique(time[self._event])
        # An event is outlasted by exactly the samples of a higher level.
        passed = times.searchsorted(time, side="right") - self._event
        self._level = np.where(status > 1, len(times), passed)
        self._levels = len(times) + 1

    def __call__(self, score: ndarray) -> Expansion:
        order = np.argsort(score)

        def partner_sums(values: ndarray) -> ndarray:
            sums, tree = np.zeros((2, len(score))), np.zeros((2, self._levels + 1))
            _sum_partners(score, order, self._level, self._event, values, tree, sums)
            return sums

        later, earlier = partner_sums(np.ones(len(score)))
        partners, pull = later + earlier, earlier - later

        def curve(vector: ndarray) -> ndarray:
            sums = partner_sums(vector)
            return partners * vector - sums[0] - sums[1]

        curved = curve(score)
        return Expansion(score @ (curved / 2 + pull) + later.sum() / 2, curved + pull, curve)


class MarginLoss:
    """With the best intercept, cases should score at least 1 and controls at most −1."""

    def __init__(self, case: ndarray) -> None:
        self._sign = np.where(case, 1.0, -1.0)

    def __call__(self, score: ndarray) -> Expansion:
        wanted = self._sign - score  # the intercept that puts each sample on its margin
        shortfall = np.maximum(self._sign * (wanted - self._intercept(wanted)), 0)
        short = shortfall > 0

        def curve(vector: ndarray) -> ndarray:
            return short * (vector - vector @ short / max(short.sum(), 1))

        return Expansion(shortfall @ shortfall / 2, -self._sign * shortfall, curve)

    def _intercept(self, wanted: ndarray) -> float:
        """The loss's slope in the intercept is linear between the `wanted` values."""
        order = np.argsort(wanted)
        knots, case = wanted[order], self._sign[order] > 0
        short = case.sum() - np.cumsum(self._sign[order])
        total = knots @ case - np.cumsum(self._sign[order] * knots)
        return float(np.interp(0, short * knots - total, knots))


def reduced(columns: ndarray) -> tuple[ndarray, Callable[[ndarray], ndarray]]:
    """At most n columns that give the same machine, and how their weights become the originals'."""
    from scipy.linalg import cholesky, solve_triangular

    if len(columns) <= columns.shape[1]:
        return columns, lambda weights: weights
    gram = columns.T @ columns
    root = cholesky(gram + 1e-10 * len(columns) * np.eye(len(gram)))
    return np.ascontiguousarray(root), lambda weights: columns @ solve_triangular(root, weights)


def solve(columns: ndarray, loss: Loss, alpha: float, iterations: int) -> tuple[ndarray, bool]:
    """The weights of `columns`, shape (p, n), and whether Newton's method converged."""
    from scipy.optimize import minimize

    @lru_cache(maxsize=1)
    def expand(point: bytes) -> Expansion:
        return loss(np.frombuffer(point) @ columns)

    def objective(w: ndarray) -> tuple[float, ndarray]:
        at = expand(w.tobytes())
        return w @ w / 2 + alpha * at.value, w + alpha * (columns @ at.gradient)

    def curve(w: ndarray, vector: ndarray) -> ndarray:
        return vector + alpha * (columns @ expand(w.tobytes()).curve(vector @ columns))

    start = np.zeros(len(columns))
    options = {"maxiter": iterations, "gtol": 1e-5 * np.linalg.norm(objective(start)[1]) + 1e-12}
    result = minimize(objective, start, jac=True, hessp=curve, method="trust-ncg", options=options)
    return result.x, bool(result.success)


@jit
def _sum_partners(
    score: ndarray,
    order: ndarray,
    level: ndarray,
    event: ndarray,
    values: ndarray,
    tree: ndarray,
    sums: ndarray,
) -> None:
    """Sum `values` over the samples with which each forms a pair that falls short: in `sums[0]`
    those that outlast it, and in `sums[1]` those that it outlasts. `tree` holds Fenwick trees."""
    n, levels = len(score), tree.shape[1] - 1
    entered = n - 1
    for place in range(n - 1, -1, -1):
        i = order[place]
        while entered >= 0 and score[i] - score[order[entered]] < 1:
            slot = levels - level[order[entered]]
            while slot <= levels:
                tree[0, slot] += values[order[entered]]
                slot += slot & -slot
            entered -= 1
        slot = levels - level[i] - 1 if event[i] else 0
        while slot:
            sums[0, i] += tree[0, slot]
            slot &= slot - 1
    entered = 0
    for place in range(n):
        j = order[place]
        while entered < n and score[order[entered]] - score[j] < 1:
            slot = level[order[entered]] + 1
            while slot <= levels and event[order[entered]]:
                tree[1, slot] += values[order[entered]]
                slot += slot & -slot
            entered += 1
        slot = level[j]
        while slot:
            sums[1, j] += tree[1, slot]
            slot &= slot - 1
