"""The Cox partial likelihood: weights, ties, strata and Fine-Gray risk sets.

Every Cox model in the package uses this kernel. No library exposes the gradient and the
Hessian product with respect to the linear predictor, which cost O(n) and are all a solver needs.
Rows must be sorted by stratum, then time; `timeline` does that.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from hetbench.numerics.elementary import decay, log
from hetbench.numerics.jit import jit, kernel

# Rows of the `terms` workspace; passed as np.int64, or numba would compile a copy for each.
# The first four are indexed by sample, the others by block.
RESIDUAL, RISK, EXPECTED, _PRODUCT = 0, 1, 2, 3
HAZARD, _A0, _A1, _A2, _TOTAL, _TIED, _SO_FAR = 4, 5, 6, 7, 8, 9, 10
TERMS = 11

_SMALLEST_SUM = 1e-150


class RiskSets(NamedTuple):
    """Rows cut into blocks, each of which runs from one event time to the next."""

    event: ndarray
    lingers: ndarray  # had a competing event, and so stays in later Fine-Gray risk sets
    starts: ndarray  # first row of each block, then the number of rows
    opens: ndarray  # whether a block is its stratum's first
    block: ndarray  # of each row
    efron: bool
    fine_gray: bool


@kernel
def _gather(sets: RiskSets, censoring: ndarray, terms: ndarray, source: np.int64) -> None:
    """Sum a row of `terms` over each block's risk set, and for Efron over its tied events."""
    starts, blocks = sets.starts, len(sets.opens)
    # Loops over a block's few rows would be mispredicted, so each row overwrites its block's sum.
    total, previous = 0.0, blocks - 1
    for i in range(len(sets.block) - 1, -1, -1):
        b = sets.block[i]
        if sets.opens[previous] & (b != previous):
            total = 0.0
        total += terms[source, i]
        terms[_TOTAL, b], previous = total, b
    for b in range(blocks if sets.efron else 0):
        tied = 0.0
        for i in range(np.uint64(starts[b]), np.uint64(starts[b + 1])):
            tied += terms[source, i] * sets.event[i]
        terms[_TIED, b] = tied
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
        if sets.opens[b]:
            total = 0.0
        total += terms[_TOTAL, b]
        terms[_SO_FAR, b] = total
    for i in range(len(sets.block)):
        b = sets.block[i]
        terms[target, i] = terms[RISK, i] * (terms[_SO_FAR, b] - terms[_TIED, b] * sets.event[i])
    if sets.fine_gray:
        total = 0.0
        for b in range(blocks - 1, -1, -1):
            for i in range(starts[b], starts[b + 1]):
                if sets.lingers[i] and censoring[i] > 0:
                    terms[target, i] += terms[RISK, i] * total / censoring[i]
            total = 0.0 if sets.opens[b] else total + terms[_TOTAL, b] * censoring[starts[b]]


@kernel
def _breslow_blocks(sets: RiskSets, weights: ndarray, terms: ndarray) -> float:
    blocks, loglik = len(sets.opens), 0.0
    masses, totals, hazards, bends = terms[_A1], terms[_TOTAL], terms[HAZARD], terms[_A0]
    for b in range(blocks):
        masses[b] = 0.0
    for i in range(len(weights)):
        masses[sets.block[i]] += weights[i] * sets.event[i]
    for b in range(blocks):
        at_risk = max(totals[b], _SMALLEST_SUM)
        loglik -= masses[b] * log(at_risk)
        totals[b] = masses[b] / at_risk
        bends[b] = totals[b] / at_risk
    for b in range(blocks):
        hazards[b] = totals[b]
        terms[_TIED, b] = terms[_A1, b] = terms[_A2, b] = 0.0
    return loglik


@kernel
def _efron_blocks(sets: RiskSets, weights: ndarray, terms: ndarray) -> float:
    loglik = 0.0
    for b in range(len(sets.opens)):
        count, mass = 0, 0.0
        for i in range(np.uint64(sets.starts[b]), np.uint64(sets.starts[b + 1])):
            count += sets.event[i] & (weights[i] > 0)
            mass += sets.event[i] * weights[i]
        total, tied = terms[_TOTAL, b], terms[_TIED, b]
        hazard = own = a0 = a1 = a2 = 0.0
        for k in range(count):
            gone = np.int32(k) / count
            at_risk = max(total - gone * tied, _SMALLEST_SUM)
            loglik -= mass / count * log(at_risk)
            jump = mass / count / at_risk
            hazard += jump
            own += gone * jump
            a0 += jump / at_risk
            a1 += gone * jump / at_risk
            a2 += gone * gone * jump / at_risk
        terms[HAZARD, b], terms[_TOTAL, b], terms[_TIED, b] = hazard, hazard, own
        terms[_A0, b], terms[_A1, b], terms[_A2, b] = a0, a1, a2
    return loglik


@kernel
def _loglik(
    sets: RiskSets, weights: ndarray, censoring: ndarray, eta: ndarray, terms: ndarray
) -> float:
    top, loglik, risks = -np.inf, 0.0, terms[RISK]
    for i in range(len(eta)):
        top = max(top, eta[i] if weights[i] > 0 else -np.inf)
    for i in range(len(eta)):
        below = eta[i] - top
        below = below if weights[i] > 0 else 0.0
        risks[i] = weights[i] * decay(below)
        loglik += weights[i] * sets.event[i] * below
    _gather(sets, censoring, terms, np.int64(RISK))
    if sets.efron:
        return loglik + _efron_blocks(sets, weights, terms)
    return loglik + _breslow_blocks(sets, weights, terms)


@kernel
def evaluate(
    sets: RiskSets, weights: ndarray, censoring: ndarray, eta: ndarray, terms: ndarray
) -> float:
    """Return the log partial likelihood at `eta`, and fill `terms`, of shape (TERMS, n).

    Row RESIDUAL becomes the gradient with respect to `eta`, and row HAZARD the baseline hazard's
    jump in each block for the sample with the largest `eta`. `censoring` is the censoring
    survival at each row's time; only Fine-Gray risk sets read it.
    """
    loglik = _loglik(sets, weights, censoring, eta, terms)
    _spread(sets, censoring, terms, np.int64(EXPECTED))
    for i in range(len(eta)):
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
def logliks(sets: RiskSets, weights: ndarray, censoring: ndarray, etas: ndarray) -> ndarray:
    """Shape (fits, k), for `etas` of shape (fits, k, n), with a row of `weights` per fit."""
    terms, out = np.empty((TERMS, etas.shape[2])), np.empty(etas.shape[:2])
    for fit in range(len(etas)):
        for k in range(etas.shape[1]):
            out[fit, k] = _loglik(sets, weights[fit], censoring[fit], etas[fit, k], terms)
    return out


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
