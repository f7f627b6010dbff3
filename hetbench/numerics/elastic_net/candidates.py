"""Solve over all columns: descend on the candidates, see what the others would add, and repeat."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from hetbench.numerics import cox
from hetbench.numerics.elastic_net import descent as at
from hetbench.numerics.elastic_net.descent import Batch, descend, gradients
from hetbench.numerics.elastic_net.fits import Fits
from hetbench.numerics.jit import jit

# A column stays a candidate while its gradient is above this share of its bound.
_NEAR = 0.7
_MOST_IN_STEP = 12


class Accuracy(NamedTuple):
    """`descent` explains the `share`. A column that is no candidate may exceed its bound by the
    `overlooked` part of a usual bound."""

    tolerances: float
    share: float
    overlooked: float
    most_iterations: int


ROUGH = Accuracy(tolerances=1.0, share=0.03, overlooked=0.25, most_iterations=14)
# Within a thousandth of what one step of the grid changes, which is enough to score a fold.
FINE = Accuracy(tolerances=1.0, share=1e-4, overlooked=0.0, most_iterations=1000)
EXACT = Accuracy(tolerances=1.0, share=0.0, overlooked=0.0, most_iterations=1000)
# The grid of λ hangs on the gradients of the empty models.
_STRICT = Accuracy(tolerances=0.02, share=0.0, overlooked=0.0, most_iterations=200)


class Start(NamedTuple):
    fit: int
    penalty: float
    members: ndarray  # the candidate columns, ascending
    beta: ndarray


class Solution(NamedTuple):
    members: ndarray  # the active columns and those near to it, ascending
    beta: ndarray
    eta: ndarray
    loss: float
    converged: bool
    accuracy: Accuracy


def empty_models(fits: Fits) -> tuple[list[Solution], ndarray]:
    """The fits of the unpenalized columns alone, and their gradients for all columns."""
    free, starts = np.flatnonzero(fits.problem.factors == 0), []
    for fit, units in enumerate(fits.units):
        members = free[units[free] > 0]
        starts.append(Start(fit, 0.0, members, np.zeros(len(members))))
    solutions, _, pulls = _descend_all(fits, starts, _STRICT)
    return solutions, pulls


def solve(fits: Fits, starts: Sequence[Start], accuracy: Accuracy) -> list[Solution]:
    pending, done = dict(enumerate(starts)), {}
    while pending:
        found = _descend_all(fits, list(pending.values()), accuracy)
        for (key, start), own, slack, pull in zip(list(pending.items()), *found, strict=True):
            slack += accuracy.overlooked * start.penalty * fits.problem.l1_ratio
            bounds = start.penalty * fits.lasso[start.fit]
            members, beta, missed = _nominate(own.members, own.beta, pull, bounds, slack)
            if missed:
                pending[key] = start._replace(members=members, beta=beta)
            else:
                done[key] = own._replace(members=members, beta=beta)
                del pending[key]
    return [done[key] for key in range(len(starts))]


def _descend_all(
    fits: Fits, starts: Sequence[Start], accuracy: Accuracy
) -> tuple[list[Solution], list[float], ndarray]:
    """The solutions over the candidates, the violation that each may leave, and their gradients."""
    problem, columns = fits.problem, fits.problem.columns
    residuals = np.empty((len(starts), columns.shape[1]), columns.dtype)
    solutions, slacks, pulls = [], [], []
    for first in range(0, len(starts), _MOST_IN_STEP):
        part = slice(first, first + _MOST_IN_STEP)
        group, room = starts[part], residuals[part]
        batch = _batch(fits, group, accuracy)
        descend(
            columns,
            problem.layout.loadings,
            problem.response,
            batch,
            room,
            accuracy.most_iterations,
        )
        room[:] = batch.terms[:, cox.RESIDUAL]
        for start, table, samples, scalars in zip(
            group, batch.table, batch.samples, batch.scalars, strict=True
        ):
            beta, eta = table[at.BETA, : len(start.members)], samples[at.ETA].copy()
            loss = scalars[at.LOSS] - fits.saturated_loss[start.fit]
            converged = bool(scalars[at.DONE])
            solutions.append(Solution(start.members, beta, eta, loss, converged, accuracy))
            slacks.append(max(scalars[at.TOLERANCE], scalars[at.VIOLATION]))
            pulls.append(table[at.PULL])
    if all(len(start.members) == len(columns) for start in starts):
        return solutions, slacks, np.array(pulls)
    if len(starts) > 2 * _MOST_IN_STEP:
        return solutions, slacks, (residuals @ columns.T).astype(float)
    return solutions, slacks, gradients(columns, residuals)


def _batch(fits: Fits, starts: Sequence[Start], accuracy: Accuracy) -> Batch:
    problem, count, n = fits.problem, len(starts), fits.weights.shape[1]
    sizes = np.array([len(start.members) for start in starts])
    batch = Batch(
        members=np.zeros((count, sizes.max()), np.int64),
        sizes=sizes,
        table=np.zeros((count, at.TABLE_ROWS, sizes.max())),
        samples=np.empty((count, at.SAMPLE_ROWS, n)),
        terms=np.empty((count, cox.TERMS, n)),
        scalars=np.zeros((count, at.SCALARS)),
    )
    for row, (fit, penalty, members, beta) in enumerate(starts):
        batch.members[row, : len(members)] = members
        table, samples = batch.table[row, :, : len(members)], batch.samples[row]
        table[at.HEADING] = beta
        table[at.LASSO] = penalty * fits.lasso[fit].take(members)
        table[at.RIDGE] = penalty * fits.ridge[fit].take(members)
        table[at.OWN_VARIANCE] = problem.layout.own_variances.take(members)
        samples[at.WEIGHTS], samples[at.CENSORING] = fits.weights[fit], fits.censoring[fit]
        samples[at.ETA] = problem.response.offset if len(problem.response.offset) else 0
        batch.scalars[row, at.TOLERANCE] = (
            accuracy.tolerances * problem.tolerance * fits.spread[fit]
        )
    batch.scalars[:, at.SHARE] = accuracy.share
    return batch


@jit
def _nominate(
    members: ndarray, beta: ndarray, pull: ndarray, bounds: ndarray, slack: float
) -> tuple[ndarray, ndarray, bool]:
    """The next candidates with their coefficients, and whether a column was wrongly left out.

    In that case none is dropped, so that the rounds cannot go in circles.
    """
    dense, was_member = np.zeros(len(pull)), np.zeros(len(pull), np.bool_)
    for a in range(len(members)):
        dense[members[a]], was_member[members[a]] = beta[a], True
    missed = False
    for j in range(len(pull)):
        missed |= (abs(pull[j]) - bounds[j] > slack) & ~was_member[j]
    chosen, count = np.empty(len(pull) + 1, np.int64), 0
    for j in range(len(pull)):
        chosen[count] = j
        near = abs(pull[j]) >= _NEAR * bounds[j]
        count += near | (dense[j] != 0) | (missed & was_member[j])
    members, beta = np.empty(count, np.int64), np.empty(count)
    for a in range(count):
        members[a], beta[a] = chosen[a], dense[chosen[a]]
    return members, beta, missed
