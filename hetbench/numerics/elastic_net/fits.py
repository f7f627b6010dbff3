"""What every method needs to know about many fits to one matrix: their penalties and λ grids."""

import numpy as np
from numpy import ndarray

from hetbench.numerics.elastic_net.loss import COX, GAUSSIAN
from hetbench.numerics.elastic_net.problem import Problem
from hetbench.numerics.jit import jit, kernel

GRID_POINTS = 100
# No λ empties a ridge model, so glmnet begins where this l1 ratio would.
LEAST_L1_RATIO = 1e-3
# The Cox rule for ending a path looks this many points back.
LOOK_BACK = 4
_TINY_PENALTY = 1e-30
# A fold that holds out a mutation's only carrier keeps a trace of its spread, such as the studies'
# different centers. Scaled by that, the carrier would be an outlier that alone decides λ.
_COLLAPSED = 0.25


class Fits:
    """One fit per row of `weights`, shape (fits, n). Arrays over samples are in solver order.

    With `nested`, the other fits are folds of the first, and take its scale for a column whose own
    has collapsed. `lasso` and `ridge` are each column's penalties per unit of λ; the first is
    infinite for a constant column. Losses are measured from the saturated model's.
    """

    def __init__(self, problem: Problem, weights: ndarray, nested: bool = False) -> None:
        self.problem, timeline, y = problem, problem.timeline, problem.response.y
        weights = weights.take(problem.order, axis=1) / weights.sum(axis=1, keepdims=True)
        self.means, units = problem.moments(weights)
        if nested:
            units = np.where((units > 0) & (units < _COLLAPSED * units[0]), units[0], units)
        self.weights, self.units = weights, units
        self.lasso = np.where(units > 0, problem.l1_ratio * problem.factors * units, np.inf)
        self.censoring = np.array([timeline.censoring(w) for w in weights])
        self.spread, self.saturated_loss = np.ones(len(weights)), np.zeros(len(weights))
        if problem.family == COX:
            self.saturated_loss = np.array([-timeline.saturated_loglik(w) for w in weights])
            flat = timeline.logliks(weights, np.zeros((len(weights), 1, len(y))))[:, 0]
            self.null_loss = -flat - self.saturated_loss
        elif problem.family == GAUSSIAN:
            variances = np.sum(weights * (y - (weights @ y)[:, None]) ** 2, axis=1)
            self.spread, self.null_loss = np.sqrt(variances + (variances == 0)), variances / 2
        else:
            mean = np.clip(weights @ y, 1e-15, 1 - 1e-15)
            self.null_loss = -(mean * np.log(mean) + (1 - mean) * np.log(1 - mean))
        self.ridge = (1 - problem.l1_ratio) / self.spread[:, None] * problem.factors * units**2

    def entry(self, gradients: ndarray) -> ndarray:
        """The λ at which each column would enter, given the gradients of the empty models."""
        bounds = self.problem.factors * self.units * max(self.problem.l1_ratio, LEAST_L1_RATIO)
        return np.divide(np.abs(gradients), bounds, out=np.zeros_like(bounds), where=bounds > 0)

    def grids(
        self, entry: ndarray, given: ndarray | None, min_ratio: float | None, step: float
    ) -> tuple[ndarray, int]:
        """Each fit's λ, and how many of them only lead in, by `step` in log λ, to the `given` ones.

        If none are given, that is glmnet's grid, down to `min_ratio` times the fit's largest λ.
        """
        largest = np.maximum(entry.max(axis=1), _TINY_PENALTY)
        if given is None:
            sizes = np.count_nonzero(self.weights, axis=1)
            ratios = np.where(sizes < self.problem.width, 1e-2, 1e-4)
            ratios = ratios if min_ratio is None else np.full(len(sizes), min_ratio)
            return largest[:, None] * ratios[:, None] ** np.linspace(0, 1, GRID_POINTS), 0
        # Small steps down from the largest λ keep the candidates few. Ridge has no candidates.
        top = np.maximum(largest, given[0])
        end = np.maximum(given[0], top * 1e-4)
        lead = int(np.ceil(np.log(top / end).max() / step)) if self.problem.l1_ratio else 1
        steps = top[:, None] * (end / top)[:, None] ** (np.arange(1, lead + 1) / (lead + 1))
        return np.hstack([steps, np.tile(np.maximum(given, _TINY_PENALTY), (len(top), 1))]), lead


@kernel
def has_saturated(family: int, losses: ndarray, null: float, k: int, haste: float) -> bool:
    """glmnet's rules for ending an automatic path at point `k`, with thresholds times `haste`."""
    if k < LOOK_BACK:
        return False
    left = losses[k] / null
    if family == COX:
        gain = losses[k - LOOK_BACK] / null - left
        return left < 0.01 * haste or gain < 1e-3 * haste * (1 - left)
    gain = losses[k - 1] / null - left
    return left < 0.001 * haste or gain < 1e-5 * haste * (1 - left if family == GAUSSIAN else 1.0)


@jit
def first_saturated(family: int, losses: ndarray, null: float, start: int, haste: float) -> int:
    """The first point from `start` on at which the path would end, or else len(losses)."""
    for k in range(start, len(losses)):
        if has_saturated(family, losses, null, k, haste):
            return k
    return len(losses)
