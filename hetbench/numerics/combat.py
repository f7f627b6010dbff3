"""ComBat (Johnson, Li and Rabinovic 2007), as the R package sva computes it.

The Python ports divide variances by n, adjust constant features, and cannot be frozen.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from hetbench.numerics.jit import jit


class Reference(NamedTuple):
    """The scale to which batches are aligned. A feature whose `scale` is zero is left alone."""

    mean: ndarray
    effects: ndarray  # of the protected covariates, shape (covariates, features)
    scale: ndarray

    def expected(self, covariates: ndarray) -> ndarray:
        return self.mean + covariates @ self.effects if len(self.effects) else self.mean


class BatchEffect(NamedTuple):
    """In units of the reference's scale."""

    shift: ndarray
    spread: ndarray


def is_confounded(batch: ndarray, covariates: ndarray) -> bool:
    """Whether the covariates' effects cannot be told from the batches'."""
    design = _design(batch, covariates / np.maximum(np.abs(covariates).max(axis=0), 1e-300))
    return bool(np.linalg.matrix_rank(design) < design.shape[1])


def fit_reference(x: ndarray, batch: ndarray, covariates: ndarray, anchor: int | None) -> Reference:
    """Regress on batch (codes from 0) and covariates. `anchor` is the reference batch, if any."""
    design, sizes = _design(batch, covariates), np.bincount(batch)
    solver = np.linalg.pinv(design) if covariates.size else design.T / sizes[:, None]
    coefficients = solver @ x
    residuals = design @ coefficients
    residuals -= x
    if anchor is None:
        mean = sizes / len(x) @ coefficients[: len(sizes)]
    else:
        mean, residuals = coefficients[anchor], residuals[batch == anchor]
    scale = np.sqrt(np.einsum("ij,ij->j", residuals, residuals) / len(residuals))
    for code in np.flatnonzero(sizes > 1):
        scale[_is_constant(x[batch == code])] = 0
    if sizes.max() == 1:
        scale[:] = 0
    return Reference(mean, coefficients[len(sizes) :], scale)


def estimate_batch(
    x: ndarray, covariates: ndarray, reference: Reference, *, parametric: bool, mean_only: bool
) -> BatchEffect:
    """The empirical Bayes estimate of one batch's effect, from its own rows."""
    n, usable = len(x), reference.scale > 0
    if n > 1:
        usable &= ~_is_constant(x)
    shift, spread = np.zeros(x.shape[1]), np.ones(x.shape[1])
    if not usable.any():
        return BatchEffect(shift, spread)
    means, squares = _moments(x - reference.expected(covariates))
    scale = reference.scale[usable]
    means, squares = means[usable] / scale, squares[usable] / scale**2
    variances = np.ones(len(means)) if mean_only else squares / (n - 1)
    if len(means) > 1:  # one feature has no others to borrow strength from
        if not parametric:
            means, variances = _nonparametric(means, variances, squares, n)
        elif mean_only:
            center, tau = _mean_and_variance(means)
            means = (tau * means + center) / (tau + 1)
        else:
            means, variances = _parametric(means, variances, squares, n)
    shift[usable], spread[usable] = means, np.sqrt(variances)
    return BatchEffect(shift, spread)


def adjust(x: ndarray, covariates: ndarray, reference: Reference, effect: BatchEffect) -> ndarray:
    """Remove one batch's effect from its rows."""
    expected = reference.expected(covariates)
    offset = expected - (expected + effect.shift * reference.scale) / effect.spread
    adjusted = x * (1 / effect.spread)
    adjusted += offset
    return adjusted


def _design(batch: ndarray, covariates: ndarray) -> ndarray:
    return np.hstack([batch[:, None] == np.arange(batch.max() + 1), covariates]).astype(float)


def _is_constant(x: ndarray) -> ndarray:
    suspects = x[-1] == x[0]
    if suspects.any():
        suspects[suspects] = (x[:, suspects] == x[0, suspects]).all(axis=0)
    return suspects


@jit
def _moments(deviations: ndarray) -> tuple[ndarray, ndarray]:
    """Each column's mean, and its sum of squares about that."""
    n, p = deviations.shape
    means, squares = np.zeros(p), np.zeros(p)
    for i in range(n):
        for j in range(p):
            means[j] += deviations[i, j] / n
    for i in range(n):
        for j in range(p):
            squares[j] += (deviations[i, j] - means[j]) ** 2
    return means, squares


def _mean_and_variance(values: ndarray) -> tuple[float, float]:
    mean = values.sum() / len(values)
    return mean, (values - mean) @ (values - mean) / (len(values) - 1)


def _parametric(
    means: ndarray, variances: ndarray, squares: ndarray, n: int
) -> tuple[ndarray, ndarray]:
    center, tau = _mean_and_variance(means)
    m, u = _mean_and_variance(variances)
    u, shifts = max(u, 1e-30), means.copy()
    _shrink(means, squares, n, center, n * tau, 2 + m**2 / u, m + m**3 / u, shifts, variances)
    return shifts, variances


@jit
def _shrink(
    means: ndarray,
    squares: ndarray,
    n: int,
    center: float,
    pull: float,
    shape: float,
    rate: float,
    shifts: ndarray,
    variances: ndarray,
) -> None:
    """Iterate `shifts` and `variances` to their posterior means."""
    for _ in range(1000):
        moving = 0
        for j in range(len(means)):
            shift = (pull * means[j] + variances[j] * center) / (pull + variances[j])
            total = squares[j] + n * (means[j] - shift) ** 2
            variance = (total / 2 + rate) / (n / 2 + shape - 1)
            # sva's test, whose denominator keeps its sign: negative shifts never delay the end.
            moving += (abs(shift - shifts[j]) > 1e-4 * shifts[j]) & (shifts[j] > 0)
            moving += abs(variance - variances[j]) > 1e-4 * variances[j]
            shifts[j], variances[j] = shift, variance
        if not moving:
            return


def _nonparametric(
    means: ndarray, variances: ndarray, squares: ndarray, n: int
) -> tuple[ndarray, ndarray]:
    """Average the other features' estimates, weighted by the likelihood of this one's data."""
    precision = -0.5 / variances
    # The log-likelihood is a product of a feature's three statistics and a donor's three.
    own = np.column_stack([squares + n * means**2, -2 * n * means, np.ones(len(means))])
    donors = np.array(
        [precision, precision * means, precision * n * means**2 - n / 2 * np.log(variances)]
    )
    donated, averages = np.column_stack([means, variances, np.ones(len(means))]), []
    for start in range(0, len(means), 64):
        weights = own[start : start + 64] @ donors
        np.fill_diagonal(weights[:, start:], -np.inf)
        weights -= weights.max(axis=1, keepdims=True)
        averages.append(np.exp(weights, out=weights) @ donated)
    shift, variance, total = np.vstack(averages).T
    return shift / total, variance / total
