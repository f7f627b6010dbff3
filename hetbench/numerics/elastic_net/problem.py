"""A penalized regression, laid out for the solver."""

import numpy as np
from numpy import ndarray

from hetbench.numerics.columns import Columns
from hetbench.numerics.elastic_net.loss import COX, GAUSSIAN, Response
from hetbench.numerics.timeline import Timeline


class Problem:
    """Minimize loss + λ Σ v (α|β| + (1 − α) β² / 2s) over the columns of `x`, shape (n, p).

    `outcome` is a `Timeline` for Cox, and otherwise the values or the 0/1 classes. As in glmnet,
    weights are scaled to sum to 1, the penalty factors v to sum to p, s is the
    standard deviation of a Gaussian outcome and otherwise 1, and `standardize` applies the
    penalty to columns scaled by each fit's own weighted standard deviation. An `offset` is a
    part of each sample's linear predictor that is known already.
    """

    def __init__(
        self,
        x: ndarray,
        family: int,
        outcome: ndarray | Timeline,
        *,
        l1_ratio: float = 1.0,
        penalty_factors: ndarray | None = None,
        offset: ndarray | None = None,
        standardize: bool = True,
        tolerance: float = 1e-6,
    ) -> None:
        n, self.width = x.shape
        self.l1_ratio, self.standardize, self.tolerance = l1_ratio, standardize, tolerance
        self.family = family
        if isinstance(outcome, Timeline):
            self.timeline, self.y = outcome, outcome.time
        else:
            self.timeline, self.y = Timeline(np.zeros(n), np.zeros(n)), np.asarray(outcome, float)
        self.order = self.timeline.order
        y, added = self.y, np.empty(0)
        if offset is not None and family == GAUSSIAN:
            y = y - offset[self.order]
        elif offset is not None:
            added = offset[self.order]
        self._level = float(y.mean()) if family == GAUSSIAN else 0.0
        self.response = Response(family, y - self._level, self.timeline.sets, added)

        # The intercept is one more column, which is not penalized.
        size = self.width + (family != COX)
        factors = np.ones(self.width) if penalty_factors is None else penalty_factors
        self.factors = np.zeros(size)
        self.factors[: self.width] = factors * (self.width / (factors.sum() or 1))
        self.layout = Columns.shared(x, self.order, intercept=family != COX)
        self.columns = self.layout.values

    def moments(self, weights: ndarray) -> tuple[ndarray, ndarray]:
        """Each column's mean and the scale on which it is penalized, per row of `weights`.

        The scale is zero for a column that is constant under those weights.
        """
        means, variances = self.layout.moments(weights)
        units = np.sqrt(variances) if self.standardize else (variances > 0) / self.layout.scale
        units[:, self.width :] = 1
        return means, units

    def original_scale(self, beta: ndarray) -> tuple[ndarray, float]:
        """Coefficients of the columns of `x`, and the intercept (zero for Cox)."""
        coefficients = beta / self.layout.scale
        if self.family == COX:
            return coefficients, 0.0
        return coefficients[:-1], float(self._level + beta[-1] - coefficients @ self.layout.center)
