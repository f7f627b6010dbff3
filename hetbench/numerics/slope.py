"""The slope of an outcome on one score. On a small cohort, finding it can outlast a whole fit."""

import numpy as np
from numpy import ndarray

from hetbench.numerics.jit import jit
from hetbench.numerics.likelihoods import Likelihood, LogisticLikelihood


def slope_on(score: ndarray, likelihood: Likelihood) -> float:
    """The coefficient of a standardized score."""
    if isinstance(likelihood, LogisticLikelihood):
        slope = _logistic_slope(score, likelihood.event, float(likelihood.event.mean()))
        if np.isfinite(slope):
            return slope
    return float(likelihood.coefficients(score[None])[0])


@jit
def _logistic_slope(score: ndarray, case: ndarray, share: float) -> float:
    """By plain Newton steps; NaN if they do not settle soon, as when the classes are separated."""
    intercept, slope = np.log(share / (1 - share)), 0.0
    for _ in range(10):
        excess = tilt = mass = moment = spread = 0.0
        for i in range(len(score)):
            chance = 1 / (1 + np.exp(-intercept - slope * score[i]))
            variance = chance * (1 - chance)
            excess += case[i] - chance
            tilt += (case[i] - chance) * score[i]
            mass += variance
            moment += variance * score[i]
            spread += variance * score[i] ** 2
        step = (tilt * mass - excess * moment) / (spread * mass - moment**2)
        shift = (excess - moment * step) / mass
        intercept += shift
        slope += step
        if abs(step) + abs(shift) < 1e-5:
            return slope
    return np.nan
