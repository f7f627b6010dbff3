"""Random-effects meta-analysis of independent studies, as R's metafor does it.

statsmodels offers neither REML nor a prediction interval.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import ndarray

FEWEST_TO_PREDICT = 3


class Pooled(NamedTuple):
    """The mean over studies with its 95% interval, and `p` for the mean being zero.

    `tau2` is the variance between studies, and `i2` its share of all variance, in percent.
    `pi_low` and `pi_high` bound the 95% prediction interval: the true value in a new study.
    """

    studies: int
    estimate: float = math.nan
    se: float = math.nan
    low: float = math.nan
    high: float = math.nan
    p: float = math.nan
    tau2: float = math.nan
    i2: float = math.nan
    pi_low: float = math.nan
    pi_high: float = math.nan


def pool(estimates: ndarray, errors: ndarray) -> Pooled:
    """REML, with Hartung and Knapp's interval, but never a narrower one than if the studies shared
    one true value. Studies without a positive standard error are left out.
    """
    from scipy.special import ndtr, ndtri, stdtr, stdtrit

    usable = np.isfinite(estimates) & np.isfinite(errors) & (errors > 0)
    values, variances = estimates[usable], errors[usable] ** 2
    count = len(values)
    if not count:
        return Pooled(0)
    tau2 = _between_variance(values, variances) if count > 1 else 0.0
    weights = 1 / (variances + tau2)
    mean = float(np.average(values, weights=weights))
    common_error = np.sum(1 / variances) ** -0.5
    margin, p = ndtri(0.975) * common_error, 2 * ndtr(-abs(mean) / common_error)
    if count == 1:
        return Pooled(1, mean, common_error, mean - margin, mean + margin, p)

    quantile = stdtrit(count - 1, 0.975)
    error = math.sqrt(np.average((values - mean) ** 2, weights=weights) / (count - 1))
    if error > 0:
        p = max(p, 2 * stdtr(count - 1, -abs(mean) / error))
    error = max(error, margin / quantile)
    reach = quantile * math.sqrt(tau2 + error**2) if count >= FEWEST_TO_PREDICT else math.nan
    return Pooled(
        studies=count,
        estimate=mean,
        se=error,
        low=mean - quantile * error,
        high=mean + quantile * error,
        p=p,
        tau2=tau2,
        i2=100 * tau2 / (tau2 + _typical(variances)),
        pi_low=mean - reach,
        pi_high=mean + reach,
    )


def _between_variance(values: ndarray, variances: ndarray) -> float:
    """The maximum of the restricted likelihood, which may have several peaks."""
    from scipy.optimize import minimize_scalar

    def deviance(tau2: float) -> float:
        weights = 1 / (variances + tau2)
        residuals = values - np.average(values, weights=weights)
        return weights @ residuals**2 + np.log(weights.sum()) - np.log(weights).sum()

    largest = 2 * (np.ptp(values) ** 2 + variances.max())
    grid = np.append(0, np.geomspace(variances.min() / 100, largest, 40))
    best = int(np.argmin([deviance(tau2) for tau2 in grid]))
    around = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    peak = minimize_scalar(deviance, bounds=around, options={"xatol": 1e-9 * around[1]})
    return 0.0 if deviance(0) <= peak.fun + 1e-12 else float(peak.x)


def _typical(variances: ndarray) -> float:
    """Higgins and Thompson's (2002) typical variance within a study."""
    weights = 1 / variances
    return (len(weights) - 1) / (weights.sum() - weights @ weights / weights.sum())
