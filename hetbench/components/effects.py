"""The regression of a cohort's outcome on a score and covariates."""

from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from hetbench.core.cohort import Outcome, codes
from hetbench.numerics.cox_regression import Regression
from hetbench.numerics.fine_gray import sandwich_errors
from hetbench.numerics.logistic import fit_logistic
from hetbench.numerics.timeline import Timeline

# Per standard deviation. Only a coefficient that runs off to infinity, or its error, exceeds it.
_RUNAWAY = 20
# A forest can predict a risk of exactly 0 or 1, whose linear predictor would be infinite.
_SMALLEST_RISK = 1e-9


class Effects(NamedTuple):
    coefficients: ndarray
    errors: ndarray


def regress(outcome: Outcome, x: ndarray, study: ndarray | None = None) -> Effects:
    """Linear, logistic, Cox or Fine-Gray regression, with each study its own baseline.

    Both results are NaN for a column that is constant, repeats others or separates the outcomes.
    """
    strata, varies = codes(study, len(x)), np.any(x != x[:1], axis=0)
    coefficients, errors = np.full((2, x.shape[1]), np.nan)
    if varies.any() and outcome.event.any():
        spread = x[:, varies].std(axis=0)
        z = (x[:, varies] - x[:, varies].mean(axis=0)) / spread
        found = _regress(outcome, z, strata)
        usable = ~_redundant(z) & (found.errors > 0)
        coefficients[varies], errors[varies] = np.where(usable, found, np.nan) / spread
    return Effects(coefficients, errors)


def to_linear_predictor(expected: Any, outcome: str) -> Any:
    """Predictions on the scale of `regress`, where a slope of 1 is ideal for any model."""
    if outcome == "continuous":
        return expected
    risk = np.clip(expected, _SMALLEST_RISK, 1 - _SMALLEST_RISK)
    return np.log(risk / (1 - risk) if outcome == "binary" else -np.log1p(-risk))


def _regress(outcome: Outcome, z: ndarray, strata: ndarray) -> Effects:
    count = z.shape[1]
    design = np.column_stack([z, strata[:, None] == np.unique(strata)])
    if outcome.kind == "continuous":
        inverse = np.linalg.pinv(design.T @ design, hermitian=True)
        beta = inverse @ design.T @ outcome.value
        freedom = len(z) - np.linalg.matrix_rank(design)
        variance = np.sum((outcome.value - design @ beta) ** 2) / freedom if freedom else np.nan
        return Effects(beta[:count], np.sqrt(variance * np.diag(inverse))[:count])
    if outcome.kind == "binary":
        beta, errors, _ = fit_logistic(design, outcome.value)
        return Effects(beta[:count], _finite(beta, errors)[:count])
    competing = bool(np.any(outcome.status > 1))
    timeline = Timeline(
        outcome.value, outcome.status, efron=not competing, strata=strata, subdistribution=True
    )
    fit = Regression(timeline, z).fit()
    errors = _finite(fit.coefficients, fit.standard_errors)
    if competing and not strata.any():
        robust = sandwich_errors(outcome.value, outcome.status, z, fit)
        errors = np.where(np.isnan(errors), np.nan, robust)
    return Effects(fit.coefficients, errors)


def _finite(coefficients: ndarray, errors: ndarray) -> ndarray:
    return np.where(np.maximum(abs(coefficients), errors) < _RUNAWAY, errors, np.nan)


def _redundant(z: ndarray) -> ndarray:
    """The columns that the others determine."""
    variances, vectors = np.linalg.eigh(z.T @ z / len(z))
    return np.sum(vectors[:, variances < 1e-10] ** 2, axis=1) > 1e-6
