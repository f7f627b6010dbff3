"""Each feature's association with the outcome, on its own."""

import numpy as np
from numpy import ndarray

from hetbench.components.models.linear import timeline_of
from hetbench.core.cohort import TIMED, Cohort
from hetbench.numerics.column_statistics import covariation
from hetbench.numerics.cox_regression import Regression


def z_scores(cohort: Cohort, weights: ndarray | None = None) -> ndarray:
    """Wald statistics of Cox models, or else correlations times √n, which is the score test."""
    if cohort.outcome.kind in TIMED:
        return Regression(timeline_of(cohort), cohort.x, weights).fit_each().z
    weights = np.ones(len(cohort)) if weights is None else weights
    y = cohort.outcome.value - weights @ cohort.outcome.value / weights.sum()
    products, squares = covariation(cohort.x, weights, weights * y)
    spread = np.sqrt(squares * (weights @ y**2) / weights.sum())
    return np.divide(products, spread, out=np.zeros(len(spread)), where=spread > 0)
