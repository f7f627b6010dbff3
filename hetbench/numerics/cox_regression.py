"""Unpenalized Cox regression by Newton's method: one model, or one per feature.

Libraries spend milliseconds per fit outside the arithmetic, and a screen needs thousands of fits.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from hetbench.numerics import cholesky, cox
from hetbench.numerics.columns import Columns
from hetbench.numerics.cox_screen import screen
from hetbench.numerics.jit import jit, kernel
from hetbench.numerics.products import combine, project
from hetbench.numerics.timeline import Timeline

_MOST_ITERATIONS = 25
_FEWEST_TO_SCREEN = 8
# In standard deviations of a column. A step this large at a flat likelihood runs off to infinity.
_RUNAWAY_STEP = 1e-2


class Fit(NamedTuple):
    coefficients: ndarray
    information: ndarray
    loglik: float
    converged: bool

    @property
    def standard_errors(self) -> ndarray:
        return np.sqrt(np.diag(np.linalg.pinv(self.information, hermitian=True)))

    @property
    def aic(self) -> float:
        return 2 * len(self.coefficients) - 2 * self.loglik


class FeatureFits(NamedTuple):
    """Each feature's coefficient and standard error, and its model's log partial likelihood."""

    coefficients: ndarray
    standard_errors: ndarray
    logliks: ndarray
    converged: ndarray

    @property
    def z(self) -> ndarray:
        """Wald statistics; zero for a constant feature."""
        return self.coefficients / self.standard_errors


def wald_p(z: ndarray) -> ndarray:
    from scipy.special import ndtr

    return 2 * ndtr(-np.abs(z))


class Regression:
    """Cox models on the columns of `x`, shape (n, p), whose rows need not be sorted."""

    def __init__(self, timeline: Timeline, x: ndarray, weights: ndarray | None = None) -> None:
        self._timeline = timeline
        self._weights = np.ones(len(x)) if weights is None else weights[timeline.order] * 1.0
        self._censoring = timeline.censoring(self._weights)
        used = self._weights > 0
        layout = Columns(x, timeline.order)
        self._columns, self._scale = layout.values, layout.scale
        if not used.all():
            # A column that varies only outside the training rows must be exactly zero.
            self._columns -= self._columns[:, used.argmax(), None].copy()

    def fit(
        self, chosen: ndarray | None = None, *, ridge: float = 0, start: ndarray | None = None
    ) -> Fit:
        """The model with the `chosen` columns (default all), less `ridge` × ‖β‖² / 2."""
        chosen = np.arange(len(self._columns)) if chosen is None else chosen
        scale = self._scale[chosen]
        begin = np.zeros(len(chosen)) if start is None else start * scale
        betas, results, upper = self._run(chosen[None], begin, ridge / scale**2, 1e-14)
        upper = np.triu(upper, 1) + np.diag(1 / np.diag(upper))
        information = upper.T @ upper * np.outer(scale, scale)
        return Fit(betas[0] / scale, information, float(results[0, 0]), bool(results[0, 2]))

    def fit_each(self, adjusting: int = 0, *, tolerance: float = 1e-9) -> FeatureFits:
        """One model per column but the first `adjusting`, which are in every model."""
        sets, features = self._timeline.sets, np.arange(adjusting, len(self._columns))
        if adjusting or sets.fine_gray or len(features) < _FEWEST_TO_SCREEN:
            return self._fit_in_turn(features, adjusting, tolerance)
        beta, errors, logliks, settled = screen(sets, self._weights, self._columns, tolerance)
        fits = FeatureFits(beta / self._scale, errors / self._scale, logliks, settled)
        if len(rest := np.flatnonzero(~settled)):
            for values, own in zip(fits, self._fit_in_turn(rest, 0, tolerance), strict=True):
                values[rest] = own
        return fits

    def _fit_in_turn(self, features: ndarray, adjusting: int, tolerance: float) -> FeatureFits:
        fixed = np.arange(adjusting)
        start = np.append(self.fit(fixed).coefficients * self._scale[fixed], 0)
        models = np.column_stack([np.tile(fixed, (len(features), 1)), features])
        betas, results, _ = self._run(models, start, np.zeros(adjusting + 1), tolerance)
        scale = self._scale[features]
        return FeatureFits(
            betas[:, -1] / scale, results[:, 1] / scale, results[:, 0], results[:, 2] > 0
        )

    def _run(
        self, models: ndarray, start: ndarray, ridge: ndarray, tolerance: float
    ) -> tuple[ndarray, ndarray, ndarray]:
        (count, k), n = models.shape, len(self._weights)
        betas, results = np.tile(start, (count, 1)), np.empty((count, 3))
        work = Work.sized(n, k)
        rows = np.ascontiguousarray(models, dtype=np.uint32)
        data = Data(self._timeline.sets, self._weights, self._censoring, self._columns, ridge)
        _fit_models(data, rows, betas, results, work, tolerance)
        return betas, results, work.upper


def wide_ridge_fit(
    timeline: Timeline, x: ndarray, ridge: float, start: ndarray
) -> tuple[Fit, ndarray]:
    """A ridge fit on the principal components of `x`, which is the same model with at most n
    columns; and its coefficients for the columns of `x`."""
    x = x - x.mean(axis=0)
    variances, vectors = np.linalg.eigh(x @ x.T)
    kept = variances > 1e-10 * variances[-1]
    lengths, vectors = np.sqrt(variances[kept]), vectors[:, kept]
    begin = (x @ start) @ vectors / lengths
    fit = Regression(timeline, vectors * lengths).fit(ridge=ridge, start=begin)
    return fit, (vectors @ (fit.coefficients / lengths)) @ x


class Data(NamedTuple):
    sets: cox.RiskSets
    weights: ndarray
    censoring: ndarray
    columns: ndarray
    ridge: ndarray


class Work(NamedTuple):
    terms: ndarray
    samples: ndarray
    vectors: ndarray
    upper: ndarray

    @classmethod
    def sized(cls, n: int, k: int) -> "Work":
        return cls(np.empty((cox.TERMS, n)), np.empty((4, n)), np.empty((5, k)), np.empty((k, k)))


@kernel
def _objective(data: Data, model: ndarray, beta: ndarray, work: Work) -> tuple[float, float]:
    """The log partial likelihood, and its penalized value."""
    combine(data.columns, model, len(model), beta, work.samples[0])
    loglik = value = cox.evaluate(
        data.sets, data.weights, data.censoring, work.samples[0], work.terms
    )
    for a in range(len(model)):
        value -= data.ridge[a] * beta[a] ** 2 / 2
    return loglik, value


@kernel
def _project_three(columns: ndarray, model: ndarray, count: int, v: ndarray, out: ndarray) -> None:
    """`project` for three rows of `v` at once, which share the loads of the columns."""
    x, y, z = v[0], v[1], v[2]
    for first in range(0, count, 3):
        a, b, c = columns[model[first]], columns[model[first + 1]], columns[model[first + 2]]
        ax = ay = az = bx = by = bz = cx = cy = cz = 0.0
        for i in range(len(x)):
            ax, ay, az = ax + a[i] * x[i], ay + a[i] * y[i], az + a[i] * z[i]
            bx, by, bz = bx + b[i] * x[i], by + b[i] * y[i], bz + b[i] * z[i]
            cx, cy, cz = cx + c[i] * x[i], cy + c[i] * y[i], cz + c[i] * z[i]
        out[0, first], out[0, first + 1], out[0, first + 2] = ax, bx, cx
        out[1, first], out[1, first + 1], out[1, first + 2] = ay, by, cy
        out[2, first], out[2, first + 1], out[2, first + 2] = az, bz, cz


@kernel
def _factor_information(data: Data, model: ndarray, work: Work) -> None:
    """Put its Cholesky factor in `upper`, three columns at a time."""
    curved, borders = work.samples[1:], work.vectors[2:]
    for first in range(0, len(model), 3):
        count = min(3, len(model) - first)
        for a in range(count):
            column = data.columns[model[first + a]]
            cox.curve(data.sets, data.censoring, work.terms, column, curved[a])
        if count == 3:
            _project_three(data.columns, model, first + 3, curved, borders)
        for a in range(count):
            if count < 3:
                project(data.columns, model, first + a + 1, curved[a], borders[a])
            borders[a, first + a] += data.ridge[first + a]
            cholesky.append(work.upper, first + a, borders[a])


@kernel
def newton_step(data: Data, model: ndarray, beta: ndarray, work: Work) -> tuple[float, float]:
    """Put the step in `vectors[0]`; return the gain that it promises, and its largest entry."""
    step, gradient, k = work.vectors[0], work.vectors[1], len(model)
    project(data.columns, model, k, work.terms[cox.RESIDUAL], gradient)
    for a in range(k):
        gradient[a] -= data.ridge[a] * beta[a]
    _factor_information(data, model, work)
    cholesky.solve(work.upper, k, gradient, step)
    gain = largest = 0.0
    for a in range(k):
        gain += gradient[a] * step[a] / 2
        largest = max(largest, abs(step[a]))
    return gain, largest


@jit
def _fit_models(
    data: Data, models: ndarray, betas: ndarray, results: ndarray, work: Work, tolerance: float
) -> None:
    """Rows of `results`: log likelihood, the last column's standard error, and convergence."""
    k, step = models.shape[1], work.vectors[0]
    for m in range(len(models)):
        model, beta, converged = models[m], betas[m], False
        loglik, value = _objective(data, model, beta, work)
        for _ in range(_MOST_ITERATIONS):
            gain, largest = newton_step(data, model, beta, work)
            for a in range(k):
                beta[a] += step[a]
            if gain <= tolerance:
                loglik, converged = loglik + gain, largest < _RUNAWAY_STEP
                break
            floor = value - 1e-12 * abs(value)
            for _ in range(60):
                loglik, value = _objective(data, model, beta, work)
                if value >= floor:
                    break
                for a in range(k):
                    step[a] /= 2
                    beta[a] -= step[a]
        results[m, 0], results[m, 2] = loglik, converged
        results[m, 1] = work.upper[k - 1, k - 1] if k else 0.0
