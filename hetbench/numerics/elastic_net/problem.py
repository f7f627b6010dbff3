"""A penalized regression, laid out for the solver."""

import numpy as np
from numpy import ndarray

from hetbench.numerics.elastic_net.loss import COX, GAUSSIAN, Response
from hetbench.numerics.jit import jit
from hetbench.numerics.timeline import Timeline


class Problem:
    """Minimize loss + λ Σ v (α|β| + (1 − α) β² / 2s) over the columns of `x`, shape (n, p).

    `outcome` is a `Timeline` for Cox, and otherwise the values or the 0/1 classes. As in glmnet,
    weights are scaled to sum to 1, the penalty factors v to sum to p, s is the
    standard deviation of a Gaussian outcome and otherwise 1, and `standardize` applies the
    penalty to columns scaled by each fit's own weighted standard deviation.
    """

    def __init__(
        self,
        x: ndarray,
        family: int,
        outcome: ndarray | Timeline,
        *,
        l1_ratio: float = 1.0,
        penalty_factors: ndarray | None = None,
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
        self.offset = float(self.y.mean()) if family == GAUSSIAN else 0.0
        self.response = Response(family, self.y - self.offset, self.timeline.sets)

        # The intercept is one more column, which is not penalized.
        size = self.width + (family != COX)
        factors = np.ones(self.width) if penalty_factors is None else penalty_factors
        self.factors = np.zeros(size)
        self.factors[: self.width] = factors * (self.width / (factors.sum() or 1))
        self.columns = np.empty((size, n))
        self.columns[self.width :] = 1
        self.center, self.scale = np.zeros(size), np.ones(size)
        matrix = np.ascontiguousarray(x, dtype=float).view()
        matrix.flags.writeable = False
        _standardize(matrix, self.order, self.columns, self.center, self.scale)
        self.rough_columns = self.columns.astype(np.float32)

    def moments(self, weights: ndarray) -> tuple[ndarray, ndarray]:
        """Each column's mean and the scale on which it is penalized, per row of `weights`.

        The scale is zero for a column that is constant under those weights.
        """
        means, squares = np.empty((2, len(weights), len(self.columns)))
        for start in range(0, len(self.columns), 256):
            chunk = self.columns[start : start + 256].T
            means[:, start : start + 256] = weights @ chunk
            squares[:, start : start + 256] = weights @ (chunk * chunk)
        variances = squares - means**2
        varies = variances > 1e-12 * squares
        units = np.sqrt(variances * varies) if self.standardize else varies / self.scale
        units[:, self.width :] = 1
        return means, units

    def original_scale(self, beta: ndarray) -> tuple[ndarray, float]:
        """Coefficients of the columns of `x`, and the intercept (zero for Cox)."""
        coefficients = beta / self.scale
        if self.family == COX:
            return coefficients, 0.0
        return coefficients[:-1], float(self.offset + beta[-1] - coefficients @ self.center)


@jit
def _standardize(
    x: ndarray, order: ndarray, columns: ndarray, center: ndarray, scale: ndarray
) -> None:
    """Transpose and scale, so that neither float32 nor exp suffers from a feature's units."""
    n, p = x.shape
    for start in range(0, p, 32):
        stop = min(start + 32, p)
        for i in range(n):
            row = x[order[i]]
            for j in range(start, stop):
                columns[j, i] = row[j]
        for j in range(start, stop):
            column, total, squares = columns[j], 0.0, 0.0
            first = column[0]
            for i in range(n):
                total += column[i] - first
            mean = center[j] = first + total / n
            for i in range(n):
                squares += (column[i] - mean) ** 2
            spread = scale[j] = np.sqrt(squares / n) if squares > 0 else 1.0
            for i in range(n):
                column[i] = (column[i] - mean) / spread
