"""A penalized regression, laid out for the solver."""

from functools import cached_property

import numpy as np
from numpy import ndarray

from hetbench.numerics.columns import Columns
from hetbench.numerics.elastic_net.condensing import stand_in_count, stand_ins
from hetbench.numerics.elastic_net.loss import COX, GAUSSIAN, Response
from hetbench.numerics.timeline import Timeline

_REACHED_IN_FLOAT32 = 1e-6
_MOST_FOLLOWED = 600  # samples; up to here, Newton's factor is the fastest way through a long path
_MOST_ROTATED = 50_000_000  # values; rotating copies the matrix


class Problem:
    """Minimize loss + λ Σ v (α|β| + (1 − α) β² / 2s) over the columns of `x`, shape (n, p).

    `outcome` is a `Timeline` for Cox, and otherwise the values or the 0/1 classes. As in glmnet,
    weights are scaled to sum to 1, the penalty factors v to sum to p, s is the
    standard deviation of a Gaussian outcome and otherwise 1, and `standardize` applies the
    penalty to columns scaled by each fit's own weighted standard deviation. An `offset` is a
    part of each sample's linear predictor that is known already.

    `jumps` chooses between the two methods, `Jumps` and `Paths`. By default the cheaper one runs,
    which also depends on whether most of the path, `whole_path`, will be needed exactly.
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
        whole_path: bool = False,
        jumps: bool | None = None,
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
        sets = self.timeline.sets if family == COX else None
        self.response = Response(family, y - self._level, sets, added)

        # The intercept is one more column, which is not penalized.
        size = self.width + (family != COX)
        factors = np.ones(self.width) if penalty_factors is None else penalty_factors
        self.factors = np.zeros(size)
        self.factors[: self.width] = factors * (self.width / (factors.sum() or 1))
        self._x, self._jumps = x, jumps
        if jumps is None:
            followed = whole_path and n <= _MOST_FOLLOWED
            jumps = _jumps_pay(x, family, l1_ratio) and not followed
        self.jumps = jumps

    @cached_property
    def layout(self) -> Columns:
        single = self.jumps and self.tolerance >= _REACHED_IN_FLOAT32
        return Columns.shared(self._x, self.order, intercept=self.family != COX, single=single)

    @property
    def columns(self) -> ndarray:
        return self.layout.values

    def condensed(self, weights: ndarray, folds: ndarray) -> tuple["Problem", ndarray, ndarray]:
        """A problem, weights and folds that cross-validate alike, with fewer rows if that pays."""
        labels, count = np.unique(folds[weights > 0]), stand_in_count(self.width)
        if self.family != GAUSSIAN or len(weights) < 1.5 * count * len(labels):
            return self, weights, folds
        y = self.response.y + self._level
        members = [(folds == label) & (weights > 0) for label in labels]
        rows = np.vstack([stand_ins(self._x, y, weights, np.flatnonzero(own)) for own in members])
        problem = Problem(
            rows[:, :-1],
            GAUSSIAN,
            rows[:, -1],
            l1_ratio=self.l1_ratio,
            penalty_factors=self.factors[:-1],
            standardize=self.standardize,
            tolerance=self.tolerance,
            jumps=self._jumps,
        )
        shares = [weights[own].sum() / count for own in members]
        return problem, np.repeat(shares, count), np.repeat(labels, count)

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


def _jumps_pay(x: ndarray, family: int, l1_ratio: float) -> bool:
    """Newton's steps grow costly with the samples and active columns, and a jump has a larger
    fixed cost. The limits are where the two methods take equally long.
    """
    n, p = x.shape
    if l1_ratio == 0 and p > 20 * n and n * p < _MOST_ROTATED:
        return False  # the principal components are few, and all that ridge needs
    if family == GAUSSIAN:
        # Its path is followed to the end, where nearly min(n, p) columns are active. Only a ridge
        # penalty beside the lasso's makes the factor stale, and a wide lasso ends early.
        is_cheap = min(n, p) <= (
            125 if 0 < l1_ratio < 1 else 330 if l1_ratio and p > 3 * n else 180
        )
    else:
        active = min(p, n / max(l1_ratio, 0.05) ** 0.5 if l1_ratio else n)
        staleness = 1.5 if 0 < l1_ratio < 1 else 1
        is_cheap = n * (staleness * active + 10) <= 130_000
    if is_cheap:
        return False
    # Near copies all try to enter a lasso at once, which stalls conjugate gradients.
    return not (l1_ratio >= 0.9 and p > n and _are_near_copies(x))


def _are_near_copies(x: ndarray) -> bool:
    """Whether one factor, such as the platform, has most of the variance. A sample of x tells."""
    sample = x[:: len(x) // 200 + 1, :: x.shape[1] // 100 + 1]
    varying = sample[:, np.ptp(sample, axis=0) > 0]
    return varying.shape[1] > 1 and bool(np.mean(np.corrcoef(varying.T) ** 2) > 0.3)
