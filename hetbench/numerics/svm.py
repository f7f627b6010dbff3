"""Linear support vector machines: minimize ‖w‖² / 2 + alpha / 2 × the squared shortfalls.

The ranking loss is that of Pölsterl et al. (2015), summed over all pairs in O(n log n).
scikit-survival's takes no competing events, and breaks ties in time at random.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
from numpy import ndarray

from hetbench.numerics.jit import jit
from hetbench.numerics.products import accumulate, clear, project

# Of the gradient's length: at the end against that at the start, and within one Newton step.
_TOLERANCE, _STEP_TOLERANCE = 1e-5, 0.1
# How often a fit typically reads the matrix, with either loss.
MARGIN_PASSES, RANKING_PASSES = 40, 200
_FLOPS_PER_READ = 20  # that a matrix product does in the time that reading one value takes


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
        self._case, self._cases = 1.0 * case, np.count_nonzero(case)
        self._sign = 2 * self._case - 1

    def __call__(self, score: ndarray) -> Expansion:
        wanted = self._sign - score  # the intercept that puts each sample on its margin
        shortfall = np.maximum(self._sign * (wanted - self._intercept(wanted)), 0)
        short = 1.0 * (shortfall > 0)
        shares = short / max(short.sum(), 1)

        def curve(vector: ndarray) -> ndarray:
            return short * (vector - vector @ shares)

        return Expansion(shortfall @ shortfall / 2, -self._sign * shortfall, curve)

    def _intercept(self, wanted: ndarray) -> float:
        """The loss's slope in the intercept is linear between the `wanted` values."""
        order = wanted.argsort()
        knots, signs = wanted[order], self._sign[order]
        short = self._cases - signs.cumsum()
        total = wanted @ self._case - (signs * knots).cumsum()
        return float(np.interp(0, short * knots - total, knots))


def reduced(columns: ndarray, passes: int) -> tuple[ndarray, Callable[[ndarray], ndarray]]:
    """Columns that give the same machine, and how their weights become the originals'.

    They are only n, if finding those costs less than it saves in so many `passes` over the matrix.
    """
    p, n = columns.shape
    if n * (p + n / 2) >= _FLOPS_PER_READ * passes * (p - n):
        return columns, lambda weights: weights
    from scipy.linalg import cholesky, solve_triangular

    root = cholesky(columns.T @ columns + 1e-10 * p * np.eye(n))
    return np.ascontiguousarray(root), lambda weights: columns @ solve_triangular(root, weights)


def solve(columns: ndarray, loss: Loss, alpha: float, iterations: int) -> tuple[ndarray, bool]:
    """The weights of `columns`, shape (p, n), and whether Newton's method converged.

    scipy's version reads the matrix twice for each product, and is slow on a small one.
    """
    weights, score, goal = np.zeros(len(columns)), np.zeros(columns.shape[1]), None
    at = loss(score)
    for _ in range(iterations):
        downhill = _Vector.zeros(columns)
        _subtract(columns, weights, alpha * at.gradient, 1.0, *downhill)
        slope = np.sqrt(downhill.weights @ downhill.weights)
        goal = goal or _TOLERANCE * slope + 1e-12
        if slope <= goal:
            return weights, True
        step = _newton_step(columns, at, alpha, downhill, max(_STEP_TOLERANCE * slope, goal / 2))
        value, length = weights @ weights / 2 + alpha * at.value, 2.0
        promised = -(weights @ step.weights + alpha * at.gradient @ step.score)
        while (length := length / 2) > 1e-9:
            trial = _Vector(weights + length * step.weights, score + length * step.score)
            at = loss(trial.score)
            gain = value - trial.weights @ trial.weights / 2 - alpha * at.value
            if gain >= 1e-4 * length * promised - 1e-13 * value:
                break
        weights, score = trial
    return weights, False


class _Vector(NamedTuple):
    """Weights, and the scores that they give."""

    weights: ndarray
    score: ndarray

    @classmethod
    def zeros(cls, columns: ndarray) -> "_Vector":
        return cls(np.zeros(len(columns)), np.zeros(columns.shape[1]))


def _newton_step(
    columns: ndarray, at: Expansion, alpha: float, residual: _Vector, goal: float
) -> _Vector:
    """By conjugate gradients. `residual` begins as minus the gradient, and is overwritten."""
    step, score = _Vector.zeros(columns)
    direction, moved = residual.weights.copy(), residual.score.copy()
    size = direction @ direction
    for _ in range(2 * min(columns.shape) + 10):
        pull = alpha * at.curve(moved)
        length = size / (direction @ direction + moved @ pull)
        step += length * direction
        score += length * moved
        _subtract(columns, direction, pull, length, *residual)
        before, size = size, residual.weights @ residual.weights
        if size <= goal**2:
            break
        direction = residual.weights + size / before * direction
        moved = residual.score + size / before * moved
    return _Vector(step, score)


@jit
def _subtract(
    columns: ndarray, own: ndarray, pull: ndarray, factor: float, weights: ndarray, score: ndarray
) -> None:
    """weights -= factor × (own + columns @ pull), and score = weights @ columns, in one pass."""
    rows, part = np.empty(4, np.uint32), np.empty(4)
    clear(score)
    for start in range(0, len(columns), 4):
        count = min(4, len(columns) - start)
        for k in range(count):
            rows[k] = start + k
        project(columns, rows, count, pull, part)
        for k in range(count):
            weights[start + k] -= factor * (own[start + k] + part[k])
            part[k] = weights[start + k]
        accumulate(columns, rows, count, part, score)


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
