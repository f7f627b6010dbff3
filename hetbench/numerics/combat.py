"""ComBat (Johnson, Li and Rabinovic 2007), as the R package sva computes it.

The Python ports divide variances by n, adjust constant features, and cannot be frozen.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray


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
    coefficients = np.linalg.pinv(design) @ x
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
    deviations, scale = x - reference.expected(covariates), reference.scale[usable]
    means = deviations.sum(axis=0) / n
    deviations -= means
    squares = np.einsum("ij,ij->j", deviations, deviations)[usable] / scale**2
    means = means[usable] / scale
    variances = np.ones(len(means)) if mean_only else squares / (n - 1)
    if len(means) > 1:  # one feature has no others to borrow strength from
        if not parametric:
            means, variances = _nonparametric(means, variances, squares, n)
        elif mean_only:
            means = (means.var(ddof=1) * means + means.mean()) / (means.var(ddof=1) + 1)
        else:
            means, variances = _parametric(means, variances, squares, n)
    shift[usable], spread[usable] = means, np.sqrt(variances)
    return BatchEffect(shift, spread)


def adjust(x: ndarray, covariates: ndarray, reference: Reference, effect: BatchEffect) -> ndarray:
    """Remove one batch's effect from its rows."""
    expected = reference.expected(covariates)
    offset = expected - (expected + effect.shift * reference.scale) / effect.spread
    return x * (1 / effect.spread) + offset


def _design(batch: ndarray, covariates: ndarray) -> ndarray:
    return np.hstack([batch[:, None] == np.arange(batch.max() + 1), covariates]).astype(float)


def _is_constant(x: ndarray) -> ndarray:
    return (x == x[0]).all(axis=0)


def _parametric(
    means: ndarray, variances: ndarray, squares: ndarray, n: int
) -> tuple[ndarray, ndarray]:
    prior_mean, prior_variance = means.mean(), means.var(ddof=1)
    m, u = variances.mean(), max(variances.var(ddof=1), 1e-30)
    shape, rate = 2 + m**2 / u, m + m**3 / u
    shift, variance = means, variances
    for _ in range(1000):
        pull = n * prior_variance
        new_shift = (pull * means + variance * prior_mean) / (pull + variance)
        total = squares + n * (means - new_shift) ** 2
        new_variance = (total / 2 + rate) / (n / 2 + shape - 1)
        # sva's test, whose denominator keeps its sign: negative shifts never delay the end.
        moving = (np.abs(new_shift - shift) > 1e-4 * shift) & (shift > 0)
        moving |= np.abs(new_variance - variance) > 1e-4 * variance
        shift, variance = new_shift, new_variance
        if not moving.any():
            break
    return shift, variance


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
