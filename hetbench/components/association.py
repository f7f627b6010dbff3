"""Each feature's association with the outcome, on its own."""

import numpy as np
from numpy import ndarray

from hetbench.components.models.linear import timeline_of
from hetbench.core.cohort import TIMED, Cohort
from hetbench.numerics.cox_regression import Regression


def z_scores(cohort: Cohort, weights: ndarray | None = None) -> ndarray:
    """Wald statistics of Cox models, or else correlations times √n, which is the score test."""
    if cohort.outcome.kind in TIMED:
        return Regression(timeline_of(cohort), cohort.x, weights).fit_each().z
    weights = np.ones(len(cohort)) if weights is None else weights
    share, x, y = weights / weights.sum(), cohort.x, cohort.outcome.value
    x = x - x[weights.argmax()]
    x, y = x - share @ x, y - share @ y
    spread = np.sqrt(np.einsum("ij,ij,i->j", x, x, share) * (share @ y**2) / weights.sum())
    return np.divide((share * y) @ x, spread, out=np.zeros(x.shape[1]), where=spread > 0)
