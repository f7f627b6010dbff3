"""Solve at one λ, over the candidate columns, by conjugate gradients that stop each at zero.

An iteration is two products with the active columns, so the cost never grows with the square of
their number, as that of Newton's factor does. Several fits go in step, to share those products.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from hetbench.numerics import cholesky, cox
from hetbench.numerics.elastic_net import loss
from hetbench.numerics.elastic_net.batched_products import multiply
from hetbench.numerics.elastic_net.loss import Response
from hetbench.numerics.jit import jit, kernel

# Rows of `table`, whose entries line up with `members`. LASSO and RIDGE include λ. PULL is minus
# the loss's gradient, SLOPE the objective's steepest descent, and STEP that, preconditioned.
BETA, LASSO, RIDGE, OWN_VARIANCE, PULL, SLOPE, STEP, HEADING, _TRIAL, _IN_CORE, _EASE = range(11)
TABLE_ROWS = 11
# Rows of `samples`.
WEIGHTS, CENSORING, ETA, _CHANGE, _MOVED = range(5)
SAMPLE_ROWS = 5
# Entries of `scalars`. A fit is done when its VIOLATION, the largest SLOPE, is within the
# TOLERANCE, or when the norm of SLOPE is at most a SHARE of that of the active columns' PULL.
TOLERANCE, SHARE, LOSS, VIOLATION, DONE, _OBJECTIVE, _PROGRESS, _CURVATURE = range(8)
SCALARS = 8

# Idle columns whose gradient is below this share of their bound are seen only now and then.
_WATCHED, _FULL_LOOK = 0.9, 4
_MOST_HALVINGS = 30
_MOST_RETRIES = 3


class Batch(NamedTuple):
    """Fits in progress, along the first axis of each array."""

    members: ndarray  # the candidate columns, ascending
    sizes: ndarray  # their numbers
    table: ndarray
    samples: ndarray
    terms: ndarray
    scalars: ndarray


@kernel
def _slopes(table: ndarray, size: int, scalars: ndarray) -> float:
    """Set SLOPE, VIOLATION and DONE. Return the product of SLOPE and the last STEP."""
    largest = slopes = pulls = overlap = 0.0
    for a in range(size):
        beta, pull, bound = table[BETA, a], table[PULL, a], table[LASSO, a]
        held = min(max(pull, -bound), bound) if beta == 0 else (bound if beta > 0 else -bound)
        slope = table[SLOPE, a] = pull - table[RIDGE, a] * beta - held
        largest = max(largest, abs(slope))
        overlap += slope * table[STEP, a]
        slopes += slope * slope
        pulls += (pull - slope) ** 2 * (beta != 0)
    scalars[VIOLATION] = largest
    scalars[DONE] = (largest <= scalars[TOLERANCE]) | (slopes <= scalars[SHARE] ** 2 * pulls)
    return overlap


@kernel
def _precondition(
    loadings: ndarray, members: ndarray, table: ndarray, core: ndarray, curvature: float
) -> int:
    """STEP = SLOPE over the columns that may move, divided by the Hessian that they would have
    if only the `loadings` correlated them. Return how many would leave zero the wrong way, whose
    SLOPE is then cleared.

    That Hessian is diagonal plus low rank. Woodbury's small matrix is kept in core[0].
    """
    rank = loadings.shape[1]
    shared, row = core[2, 0], core[2, 1]
    for r in range(rank):
        shared[r] = 0.0
    for a in range(len(members)):
        free = table[BETA, a] != 0 or table[SLOPE, a] != 0
        table[STEP, a] = table[SLOPE, a] * table[_EASE, a]
        if rank and (free or table[_IN_CORE, a]):
            loading = loadings[members[a]]
            for r in range(rank):
                shared[r] += table[STEP, a] * loading[r]
            if free != (table[_IN_CORE, a] != 0):
                table[_IN_CORE, a] = free
                change = table[_EASE, a] if free else -table[_EASE, a]
                for r in range(rank):
                    factor, sums = change * loading[r], core[0, r]
                    for s in range(r + 1):
                        sums[s] += factor * loading[s]
    if rank == 0:
        return 0
    for r in range(rank):
        for s in range(r + 1):
            row[s] = core[0, r, s]
        row[r] += 1 / curvature
        cholesky.append(core[1], r, row)
    cholesky.solve(core[1], rank, shared, row)
    wrong = 0
    for a in range(len(members)):
        if table[_IN_CORE, a]:
            loading, explained = loadings[members[a]], 0.0
            for r in range(rank):
                explained += loading[r] * row[r]
            table[STEP, a] -= explained * table[_EASE, a]
            if table[BETA, a] == 0 and table[LASSO, a] and table[STEP, a] * table[SLOPE, a] < 0:
                table[STEP, a] = table[SLOPE, a] = 0.0
                wrong += 1
    return wrong


@kernel
def _turn(table: ndarray, size: int, scalars: ndarray, overlap: float) -> None:
    """Set HEADING to STEP plus some of the last heading, by Polak and Ribière's rule."""
    progress = along = 0.0
    for a in range(size):
        if table[BETA, a] == 0:
            table[HEADING, a] = 0.0
        progress += table[STEP, a] * table[SLOPE, a]
        along += table[HEADING, a] * table[SLOPE, a]
    momentum = max(progress - overlap, 0.0) / scalars[_PROGRESS]
    if not progress + momentum * along > progress / 10:
        momentum = 0.0
    scalars[_PROGRESS] = progress if progress > 0 else np.inf
    for a in range(size):
        table[HEADING, a] = table[STEP, a] + momentum * table[HEADING, a]


@kernel
def _move(
    columns: ndarray,
    response: Response,
    members: ndarray,
    table: ndarray,
    samples: ndarray,
    terms: ndarray,
    scalars: ndarray,
    length: float,
) -> None:
    """Go `length` along HEADING, or less if that does not help, stopping each column at zero."""
    eta, moved = samples[ETA], samples[_MOVED]
    for _ in range(_MOST_HALVINGS):
        for i in range(len(eta)):
            moved[i] = eta[i] + length * samples[_CHANGE, i]
        cost = 0.0
        for a in range(len(members)):
            value = table[BETA, a] + length * table[HEADING, a]
            if value * table[BETA, a] < 0 and table[LASSO, a]:
                column = columns[members[a]]
                for i in range(len(eta)):
                    moved[i] -= value * column[i]
                value = 0.0
            table[_TRIAL, a] = value
            cost += table[LASSO, a] * abs(value) + table[RIDGE, a] * value * value / 2
        fit = loss.evaluate(response, samples[WEIGHTS], samples[CENSORING], moved, terms)
        if fit + cost <= scalars[_OBJECTIVE] + 1e-11 * abs(scalars[_OBJECTIVE]):
            break
        length /= 2
    scalars[LOSS], scalars[_OBJECTIVE] = fit, fit + cost
    for i in range(len(eta)):
        eta[i] = moved[i]
    for a in range(len(members)):
        table[BETA, a] = table[_TRIAL, a]


@kernel
def _best_length(
    response: Response, table: ndarray, size: int, samples: ndarray, terms: ndarray
) -> float:
    """The minimum of the objective's quadratic model along HEADING."""
    change, curved = samples[_CHANGE], samples[_MOVED]
    loss.curve(response, samples[CENSORING], terms, change, curved)
    slope = curvature = 0.0
    for i in range(len(change)):
        curvature += change[i] * curved[i]
    for a in range(size):
        slope += table[SLOPE, a] * table[HEADING, a]
        curvature += table[RIDGE, a] * table[HEADING, a] ** 2
    return slope / curvature if curvature > 0 else 0.0


@kernel
def _pick(members: ndarray, table: ndarray, row: np.int64, picked: ndarray, by: ndarray) -> int:
    """List the columns whose entry in `row` is not zero, with those entries."""
    count = 0
    for a in range(len(members)):
        picked[count], by[count] = members[a], table[row, a]
        count += table[row, a] != 0
    return count


@jit
def descend(
    columns: ndarray,
    loadings: ndarray,
    response: Response,
    batch: Batch,
    by_sample: ndarray,
    most: int,
) -> None:
    """Start from BETA + HEADING, and improve that for at most so many iterations.

    `by_sample` is room for a vector per fit, in the precision of the `columns`.
    """
    fits, width = batch.members.shape
    rank, n = loadings.shape[1], columns.shape[1]
    picked, by_column = np.empty((fits, width + 1), np.int64), np.empty((fits, width + 1))
    counts, cursors = np.empty(fits, np.int64), np.empty(fits, np.int64)
    cores = np.zeros((fits, 3, rank + 2, rank + 2))
    # 2 while a fit's columns are all to be seen, 1 while only the watched are, 0 once it is done.
    looks = np.full(fits, 2)
    for iteration in range(most + 1):
        for f in range(fits):
            members = batch.members[f, : batch.sizes[f] if looks[f] else 0]
            counts[f] = _pick(members, batch.table[f], np.int64(HEADING), picked[f], by_column[f])
        multiply(columns, picked, counts, by_column, by_sample, cursors, np.bool_(True))
        for f in range(fits):
            members = batch.members[f, : batch.sizes[f] if looks[f] else 0]
            table, samples, terms = batch.table[f], batch.samples[f], batch.terms[f]
            scalars = batch.scalars[f]
            if looks[f] and (counts[f] or iteration == 0):
                for i in range(n):
                    samples[_CHANGE, i] = by_sample[f, i]
                if iteration:
                    length = _best_length(response, table, len(members), samples, terms)
                else:
                    length, scalars[_OBJECTIVE], scalars[_PROGRESS] = 1.0, np.inf, np.inf
                _move(columns, response, members, table, samples, terms, scalars, length)
            if looks[f]:
                for i in range(n):
                    by_sample[f, i] = terms[cox.RESIDUAL, i]
                if iteration % _FULL_LOOK == 0 or iteration == most:
                    looks[f] = 2
            for a in range(len(members)):
                near = abs(table[PULL, a]) >= _WATCHED * table[LASSO, a]
                table[_TRIAL, a] = looks[f] == 2 or near or table[BETA, a] != 0
            counts[f] = _pick(members, table, np.int64(_TRIAL), picked[f], by_column[f])
        multiply(columns, picked, counts, by_column, by_sample, cursors, np.bool_(False))
        running = 0
        for f in range(fits):
            if not looks[f]:
                continue
            members = batch.members[f, : batch.sizes[f]]
            table, scalars, k = batch.table[f], batch.scalars[f], 0
            for a in range(len(members)):
                if table[_TRIAL, a]:
                    table[PULL, a] = by_column[f, k]
                    k += 1
            if iteration == 0:
                curvature = 1e-12
                for i in range(n):
                    curvature += batch.terms[f, cox.EXPECTED, i]
                scalars[_CURVATURE] = curvature
                for a in range(len(members)):
                    table[_EASE, a] = 1 / (curvature * table[OWN_VARIANCE, a] + table[RIDGE, a])
            overlap = _slopes(table, len(members), scalars)
            if scalars[DONE]:
                looks[f] = 0 if k == len(members) else 2
                for a in range(len(members)):
                    table[HEADING, a] = 0.0
            else:
                looks[f] = 1
                for _ in range(_MOST_RETRIES):
                    if not _precondition(loadings, members, table, cores[f], scalars[_CURVATURE]):
                        break
                _turn(table, len(members), scalars, overlap)
            running += looks[f]
        if not running:
            return


@jit
def gradients(columns: ndarray, residuals: ndarray) -> ndarray:
    """residuals @ columns.T, for a few rows of residuals."""
    fits, p = len(residuals), len(columns)
    picked, out = np.empty((fits, p), np.int64), np.empty((fits, p))
    for f in range(fits):
        for j in range(p):
            picked[f, j] = j
    counts, cursors = np.full(fits, p), np.empty(fits, np.int64)
    multiply(columns, picked, counts, out, residuals, cursors, np.bool_(False))
    return out
