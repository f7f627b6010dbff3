"""Cox models of one feature each, for many features side by side.

The kernel in `cox` walks the risk sets for one model at a time, and that walk costs more than its
arithmetic. Here one walk serves many features. It takes plain Newton steps and no Fine-Gray risk
sets, and leaves any feature that needs more care to that kernel.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from hetbench.numerics.cox import RiskSets
from hetbench.numerics.jit import jit

_MOST_STEPS = 6
_LEAST_INFORMATION = 1e-3  # less may be rounding error, or a coefficient that runs away
_VALUES_AT_ONCE, _FEWEST_AT_ONCE = 2**15, 32


class Screened(NamedTuple):
    """The figures hold only for the features that have `settled`."""

    coefficients: ndarray
    standard_errors: ndarray
    logliks: ndarray
    settled: ndarray


def screen(sets: RiskSets, weights: ndarray, columns: ndarray, tolerance: float) -> Screened:
    """For standardized `columns`, shape (p, n). A fit ends when a step promises `tolerance`."""
    width = max(_VALUES_AT_ONCE // len(weights), _FEWEST_AT_ONCE)
    tiles = np.array_split(columns, max(len(columns) // width, 1))
    with np.errstate(all="ignore"):  # a feature that overflows does not settle
        parts = [_fit(sets, weights, tile.T.copy(), tolerance) for tile in tiles]
    return Screened(*map(np.concatenate, zip(*parts, strict=True)))


def _fit(sets: RiskSets, weights: ndarray, x: ndarray, tolerance: float) -> Screened:
    beta, risks = np.zeros(x.shape[1]), np.ones(x.shape)
    # Unlike BLAS, einsum treats all columns alike, so that equal features stay exactly tied.
    observed = np.einsum("i,ij->j", weights * sets.event, x)
    events = np.count_nonzero(weights * sets.event)
    at_risk, shares = np.ones((events, len(beta))), np.zeros(events)
    for steps in range(1, _MOST_STEPS + 1):
        sums = np.zeros((8, len(beta)))
        _walk(sets, weights, x, risks, sums, at_risk, shares)
        gradient, information = observed - sums[6], sums[7]
        step = gradient / information
        gain = gradient * step / 2
        moving = (gain > tolerance) & (information > _LEAST_INFORMATION)
        if not moving.any() or steps == _MOST_STEPS:
            break
        beta[moving] += step[moving]
        np.exp(np.multiply(x, beta, out=risks), out=risks)
    logliks = beta * observed - np.einsum("i,ij->j", shares, np.log(at_risk, out=at_risk)) + gain
    settled = (gain <= tolerance) & (information > _LEAST_INFORMATION) & np.isfinite(logliks)
    return Screened(beta + step, 1 / np.sqrt(information), logliks, settled)


@jit
def _walk(
    sets: RiskSets,
    weights: ndarray,
    x: ndarray,
    risks: ndarray,
    sums: ndarray,
    at_risk: ndarray,
    shares: ndarray,
) -> None:
    """Sum the risk sets' means of `x` into `sums[6]`, and their variances into `sums[7]`.

    Rows 0 to 2 hold the running sums of risk × 1, x and x², and rows 3 to 5 those of tied events.
    Each term of the likelihood leaves its total risk in `at_risk`, and its weight in `shares`.
    """
    width, term = x.shape[1], 0
    for b in range(len(sets.opens) - 1, -1, -1):
        count, mass = 0, 0.0
        for i in range(sets.starts[b], sets.starts[b + 1]):
            weight = weights[i]
            dies = sets.event[i] and weight > 0
            count += dies
            mass += weight * dies
            for row in range(0, 6 if dies and sets.efron else 3, 3):
                for j in range(width):
                    risk = weight * risks[i, j]
                    sums[row, j] += risk
                    sums[row + 1, j] += risk * x[i, j]
                    sums[row + 2, j] += risk * x[i, j] * x[i, j]
        parts = count if sets.efron else min(count, 1)
        for k in range(parts):
            gone, share = k / parts, mass / parts
            for j in range(width):
                at_risk[term, j] = sums[0, j] - gone * sums[3, j]
            for j in range(width):
                mean = (sums[1, j] - gone * sums[4, j]) / at_risk[term, j]
                square = (sums[2, j] - gone * sums[5, j]) / at_risk[term, j]
                sums[6, j] += share * mean
                sums[7, j] += share * (square - mean * mean)
            shares[term] = share
            term += 1
        for row in range(0 if sets.opens[b] else 3, 6 if sets.efron else 3):
            for j in range(width):
                sums[row, j] = 0.0
