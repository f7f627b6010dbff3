"""Ridge regression needs only the principal components: at most n columns, all uncorrelated."""

import numpy as np
from numpy import ndarray

from hetbench.numerics.elastic_net import state as at
from hetbench.numerics.elastic_net.fits import Fits, first_saturated
from hetbench.numerics.elastic_net.loss import GAUSSIAN
from hetbench.numerics.elastic_net.own_rows import Rows
from hetbench.numerics.elastic_net.stepping import Trace


class Rotation:
    """One fit's penalized columns, replaced by their principal components under its weights.

    `columns` holds the unpenalized columns and then the components, scaled to unit variance and
    padded with zeros; `penalties` is each one's ridge penalty, infinite for padding. A `rough`
    rotation forms its kernel in float32, which is enough for a fit that only scores a fold.
    """

    def __init__(self, fits: Fits, rows: Rows, fit: int, rough: bool) -> None:
        problem, means, units = fits.problem, fits.means[fit], fits.units[fit]
        columns, weights = rows.columns[fit if rows.left_out else 0], rows.weights[fit]
        self._problem, self._means = problem, means
        self._free = np.flatnonzero(problem.factors == 0)
        self._penalized = (problem.factors > 0) & (units > 0)
        self._stretch = np.zeros(len(units))
        self._stretch[self._penalized] = 1 / (units * np.sqrt(problem.factors))[self._penalized]
        p, n = columns.shape
        self._wide = p > n
        values = problem.layout.rough if rough and self._wide else columns
        ones = columns[-1] if rows.left_out else 1  # the intercept's column
        scaled = values - means.astype(values.dtype)[:, None] * ones
        scaled *= self._stretch.astype(values.dtype)[:, None]
        if self._wide:
            used, root = np.flatnonzero(weights), np.sqrt(weights[weights > 0])
            kernel = (scaled.T @ scaled).astype(float)
            variances, vectors = np.linalg.eigh(kernel[np.ix_(used, used)] * np.outer(root, root))
        else:
            variances, vectors = np.linalg.eigh((scaled * weights) @ scaled.T)
        keep = variances > (1e-12 if values is columns else 1e-6) * max(variances[-1], 0)
        variances, vectors = variances[keep], vectors[:, keep]
        if self._wide:
            self._loadings = np.zeros((n, len(variances)))
            self._loadings[used] = vectors * root[:, None] / variances
            components = self._loadings.T @ kernel
        else:
            self._loadings = vectors / np.sqrt(variances)
            components = self._loadings.T @ scaled
        size, filled = len(self._free) + min(p, n), len(self._free) + len(variances)
        self.columns = np.zeros((size, n))
        self.columns[:filled] = np.vstack([columns[self._free], components])
        self.penalties = np.full(size, np.inf)
        self.penalties[:filled] = np.append(
            np.where(units[self._free] > 0, 0, np.inf), 1 / variances
        )

    def undo(self, rotated: ndarray) -> ndarray:
        """Coefficients of the problem's own columns."""
        free = len(self._free)
        beta = self._loadings @ rotated[free : free + self._loadings.shape[1]]
        if self._wide:
            beta = (self._problem.columns @ beta - self._means * beta.sum()) * self._stretch
        beta = beta * self._stretch
        beta[self._free] = rotated[:free]
        beta[self._problem.width :] -= beta[self._penalized] @ self._means[self._penalized]
        return beta


def solve_orthonormal(states: at.State, y: ndarray, trace: Trace) -> None:
    """Complete Gaussian paths whose columns are orthonormal: each coefficient shrinks alone."""
    for fit, columns in enumerate(states.columns):
        weights, ridge = states.samples[fit, at.WEIGHTS], states.features[fit, :, at.RIDGE]
        betas = columns @ (weights * y) / (1 + trace.grid[fit, 1:, None] * ridge)
        trace.eta[fit, 1:] = eta = betas @ columns
        trace.loss[fit, 1:] = (eta - y) ** 2 @ weights / 2
        if fit < len(trace.coefficients):
            trace.coefficients[fit, 1:] = betas
        losses, null = trace.loss[fit], trace.null_loss[fit]
        last = min(first_saturated(GAUSSIAN, losses, null, 0, 1.0), len(losses) - 1)
        trace.length[fit] = trace.solved[fit] = trace.verified[fit] = last + 1
        states.features[fit, :, at.BETA] = betas[last - 1]
