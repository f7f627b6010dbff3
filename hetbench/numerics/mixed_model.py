"""A linear mixed model with random slopes, by lme4's profiled likelihood.

statsmodels stops without converging when a variance is zero, which is the usual case here.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray


class Fit(NamedTuple):
    coefficients: ndarray
    standard_errors: ndarray
    sigma: float
    random_covariance: ndarray
    loglik: float
    converged: bool


def fit_random_slopes(y: ndarray, x: ndarray, groups: ndarray, *, reml: bool = True) -> Fit:
    """Fixed slopes for `x` without an intercept; a random intercept and slopes, unstructured."""
    from scipy.optimize import minimize

    columns, q = np.column_stack([np.ones(len(y)), x, y]), x.shape[1] + 1
    blocks = [columns[groups == group] for group in np.unique(groups)]
    products = np.array([block.T @ block for block in blocks])
    lower, freedom = np.tril_indices(q), len(y) - (q - 1) * reml

    def profiled(theta: ndarray) -> Fit:
        # The random effects' covariance is σ² factor factor'; Woodbury keeps everything q × q.
        factor = np.zeros((q, q))
        factor[lower] = theta
        inner, cross = (
            np.eye(q) + factor.T @ products[:, :q, :q] @ factor,
            factor.T @ products[:, :q, 1:],
        )
        whitened = np.sum(products[:, 1:, 1:] - cross.mT @ np.linalg.solve(inner, cross), axis=0)
        inverse = np.linalg.inv(whitened[:-1, :-1])
        beta = inverse @ whitened[:-1, -1]
        variance = (whitened[-1, -1] - beta @ whitened[:-1, -1]) / freedom
        deviance = np.linalg.slogdet(inner)[1].sum() - reml * np.linalg.slogdet(inverse)[1]
        deviance += freedom * (1 + np.log(2 * np.pi * variance))
        errors = np.sqrt(variance * np.diag(inverse))
        return Fit(beta, errors, variance**0.5, variance * factor @ factor.T, -deviance / 2, True)

    start = 0.5 * np.eye(q)[lower]
    best = minimize(lambda theta: -profiled(theta).loglik, start, method="BFGS", jac="3-point")
    return profiled(best.x)._replace(converged=bool(np.abs(best.jac).max() < 1e-2))
