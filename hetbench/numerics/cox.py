"""The Cox partial likelihood: weights, ties, strata and Fine-Gray risk sets.

Every Cox model in the package uses this kernel. No library exposes the gradient and the
Hessian product with respect to the linear predictor, which cost O(n) and are all a solver needs.
Rows must be sorted by stratum, then time; `timeline` does that.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from hetbench.numerics.jit import jit, kernel

# Rows of the `terms` workspace; passed as np.int64, or numba would compile a copy for each.
# The first four are indexed by sample, the others by block.
RESIDUAL, RISK, EXPECTED, _PRODUCT = 0, 1, 2, 3
HAZARD, _A0, _A1, _A2, _TOTAL, _TIED = 4, 5, 6, 7, 8, 9
TERMS = 10

_SMALLEST_SUM = 1e-150


class RiskSets(NamedTuple):
    """Rows cut into blocks, each of which runs from one event time to the next."""

    event: ndarray
    lingers: ndarray  # had a competing event, and so stays in later Fine-Gray risk sets
    starts: ndarray  # first row of each block, then the number of rows
    opens: ndarray  # whether a block is its stratum's first
    efron: bool
    fine_gray: bool


@kernel
def _gather(sets: RiskSets, censoring: ndarray, terms: ndarray, source: np.int64) -> None:
    """Sum a row of `terms` over each block's risk set, and over its tied events."""
    starts, blocks = sets.starts, len(sets.opens)
    total = 0.0
    for b in range(blocks - 1, -1, -1):
        tied = 0.0
        for i in range(starts[b], starts[b + 1]):
            total += terms[source, i]
            tied += terms[source, i] * sets.event[i]
        terms[_TOTAL, b], terms[_TIED, b] = total, tied
        if sets.opens[b]:
            total = 0.0
    if sets.fine_gray:
        for b in range(blocks):
            if sets.opens[b]:
                total = 0.0
            terms[_TOTAL, b] += total * censoring[starts[b]]
            for i in range(starts[b], starts[b + 1]):
                total += terms[source, i] * sets.lingers[i] / max(censoring[i], _SMALLEST_SUM)


@kernel
def _spread(sets: RiskSets, censoring: ndarray, terms: ndarray, target: np.int64) -> None:
    """The transpose of `_gather`, times each sample's risk."""
    starts, blocks = sets.starts, len(sets.opens)
    total = 0.0
    for b in range(blocks):
        total = terms[_TOTAL, b] + (0.0 if sets.opens[b] else total)
        for i in range(starts[b], starts[b + 1]):
            terms[target, i] = terms[RISK, i] * (total - terms[_TIED, b] * sets.event[i])
    if sets.fine_gray:
        total = 0.0
        for b in range(blocks - 1, -1, -1):
            for i in range(starts[b], starts[b + 1]):
                if sets.lingers[i] and censoring[i] > 0:
                    terms[target, i] += terms[RISK, i] * total / censoring[i]
            total = 0.0 if sets.opens[b] else total + terms[_TOTAL, b] * censoring[starts[b]]


@kernel
def evaluate(
    sets: RiskSets, weights: ndarray, censoring: ndarray, eta: ndarray, terms: ndarray
) -> float:
    """Return the log partial likelihood at `eta`, and fill `terms`, of shape (TERMS, n).

    Row RESIDUAL becomes the gradient with respect to `eta`, and row HAZARD the baseline hazard's
    jump in each block for the sample with the largest `eta`. `censoring` is the censoring
    survival at each row's time; only Fine-Gray risk sets read it.
    """
    n = len(eta)
    top = -np.inf
    for i in range(n):
        if weights[i] > 0 and eta[i] > top:
            top = eta[i]
    for i in range(n):
        terms[RISK, i] = weights[i] * np.exp(eta[i] - top) if weights[i] > 0 else 0.0
    _gather(sets, censoring, terms, np.int64(RISK))
    loglik = 0.0
    for b in range(len(sets.opens)):
        count, mass = 0, 0.0
        for i in range(sets.starts[b], sets.starts[b + 1]):
            if sets.event[i] and weights[i] > 0:
                count += 1
                mass += weights[i]
                loglik += weights[i] * (eta[i] - top)
        parts = count if sets.efron else min(count, 1)
        hazard = own = a0 = a1 = a2 = 0.0
        for k in range(parts):
            gone = k / parts
            at_risk = max(terms[_TOTAL, b] - gone * terms[_TIED, b], _SMALLEST_SUM)
            loglik -= mass / parts * np.log(at_risk)
            jump = mass / parts / at_risk
            hazard += jump
            own += gone * jump
            a0 += jump / at_risk
            a1 += gone * jump / at_risk
            a2 += gone * gone * jump / at_risk
        terms[HAZARD, b], terms[_TOTAL, b], terms[_TIED, b] = hazard, hazard, own
        terms[_A0, b], terms[_A1, b], terms[_A2, b] = a0, a1, a2
    _spread(sets, censoring, terms, np.int64(EXPECTED))
    for i in range(n):
        terms[RESIDUAL, i] = weights[i] * sets.event[i] - terms[EXPECTED, i]
    return loglik


@kernel
def curve(sets: RiskSets, censoring: ndarray, terms: ndarray, v: ndarray, out: ndarray) -> None:
    """Set `out` to minus the Hessian in `eta`, times `v`, at the point that filled `terms`."""
    for i in range(len(v)):
        terms[_PRODUCT, i] = terms[RISK, i] * v[i]
    _gather(sets, censoring, terms, np.int64(_PRODUCT))
    for b in range(len(sets.opens)):
        total, tied = terms[_TOTAL, b], terms[_TIED, b]
        terms[_TOTAL, b] = terms[_A0, b] * total - terms[_A1, b] * tied
        terms[_TIED, b] = terms[_A1, b] * total - terms[_A2, b] * tied
    _spread(sets, censoring, terms, np.int64(_PRODUCT))
    for i in range(len(v)):
        out[i] = terms[EXPECTED, i] * v[i] - terms[_PRODUCT, i]


@kernel
def curvature(sets: RiskSets, censoring: ndarray, terms: ndarray, v: ndarray) -> float:
    """v times `curve` of v, at half the cost."""
    value = 0.0
    for i in range(len(v)):
        terms[_PRODUCT, i] = terms[RISK, i] * v[i]
        value += terms[EXPECTED, i] * v[i] * v[i]
    _gather(sets, censoring, terms, np.int64(_PRODUCT))
    for b in range(len(sets.opens)):
        total, tied = terms[_TOTAL, b], terms[_TIED, b]
        value -= (terms[_A0, b] * total - 2 * terms[_A1, b] * tied) * total + terms[
            _A2, b
        ] * tied**2
    return max(value, 0.0)


@jit
def evaluate_each(
    sets: RiskSets,
    weights: ndarray,
    censoring: ndarray,
    etas: ndarray,
    terms: ndarray,
    out: ndarray,
) -> None:
    """`evaluate` at each row of `etas` in turn."""
    for k in range(len(etas)):
        out[k] = evaluate(sets, weights, censoring, etas[k], terms)


@jit
def curve_each(
    sets: RiskSets, censoring: ndarray, terms: ndarray, vs: ndarray, out: ndarray
) -> None:
    """`curve` for each row of `vs`."""
    for k in range(len(vs)):
        curve(sets, censoring, terms, vs[k], out[k])


@jit
def saturated_loglik(sets: RiskSets, weights: ndarray) -> float:
    """The supremum of the log partial likelihood, from which deviance is measured."""
    value = 0.0
    for b in range(len(sets.opens)):
        count, mass = 0, 0.0
        for i in range(sets.starts[b], sets.starts[b + 1]):
            count += sets.event[i] and weights[i] > 0
            mass += sets.event[i] * weights[i]
        for k in range(count):
            value -= mass / count * np.log(mass * (1 - sets.efron * k / count))
    return value
