"""How well an estimator does over a simulation's replicates (Morris, White and Crowther 2019)."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy import ndarray


class Measure(NamedTuple):
    value: float = np.nan
    mcse: float = np.nan  # its Monte Carlo standard error


def performance(
    estimates: ndarray, errors: ndarray, true: ndarray, level: float = 0.95
) -> dict[str, Measure]:
    """The measures of the paper's Table 6, from one finite estimate per replicate.

    If the truth differs between replicates, the empirical standard error is that of the estimates
    around it. Measures that need the standard `errors` use the replicates that have one.
    """
    deviations, known = estimates - true, ~np.isnan(errors)
    return {
        "bias": mean(deviations),
        "empirical_se": _spread(deviations),
        "model_se": _root(mean(errors[known] ** 2)),
        "mse": mean(deviations**2),
        "coverage": _share(is_within(deviations, errors, level)[known]),
        "power": _share(~is_within(estimates, errors, level)[known]),
    }


def is_within(distances: ndarray, errors: ndarray, level: float) -> ndarray:
    """Whether Wald intervals reach that far."""
    return np.abs(distances) <= NormalDist().inv_cdf((1 + level) / 2) * errors


def mean(values: ndarray) -> Measure:
    if not len(values):
        return Measure()
    return Measure(float(values.mean()), _spread(values).value / np.sqrt(len(values)))


def _spread(values: ndarray) -> Measure:
    if len(values) < 2:
        return Measure()
    deviation = float(values.std(ddof=1))
    return Measure(deviation, deviation / np.sqrt(2 * (len(values) - 1)))


def _root(square: Measure) -> Measure:
    root = float(np.sqrt(square.value))
    return Measure(root, square.mcse / (2 * root) if root else 0.0)


def _share(happened: ndarray) -> Measure:
    if not len(happened):
        return Measure()
    share = float(happened.mean())
    return Measure(share, float(np.sqrt(share * (1 - share) / len(happened))))
