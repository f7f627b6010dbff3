"""Small logistic regressions. statsmodels takes milliseconds for each, and there are thousands."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray


class Fit(NamedTuple):
    coefficients: ndarray
    standard_errors: ndarray
    converged: bool


def fit_logistic(design: ndarray, successes: ndarray, trials: ndarray | float = 1.0) -> Fit:
    """Maximum likelihood by Newton's method. `design` must hold its own intercept."""
    beta, scale = np.zeros(design.shape[1]), np.abs(design).max(axis=0)
    design = design / np.where(scale > 0, scale, 1)
    for _ in range(25):
        chance = np.exp(-np.logaddexp(0, -design @ beta))
        information = (design.T * (trials * chance * (1 - chance))) @ design
        covariance = np.linalg.pinv(information, hermitian=True)
        step = covariance @ design.T @ (successes - trials * chance)
        beta += step
        if converged := bool(np.abs(step).max() < 1e-9):
            break
    scale = np.where(scale > 0, scale, 1)
    return Fit(beta / scale, np.sqrt(np.diag(covariance)) / scale, converged)
