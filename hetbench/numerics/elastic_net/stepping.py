"""Advance a batch of fits along their λ grids, and screen the columns that they left out."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from hetbench.numerics import cox
from hetbench.numerics.elastic_net import state as at
from hetbench.numerics.elastic_net.fits import has_saturated
from hetbench.numerics.elastic_net.loss import Response
from hetbench.numerics.elastic_net.newton import follow, solve
from hetbench.numerics.elastic_net.state import State
from hetbench.numerics.jit import jit

# Grid points solved between two passes over the whole matrix.
STRIDE = 4
# A column is a candidate if its gradient is, or is heading, above this share of its bound.
_NEAR = 0.9
# Covers the rounding of float32 gradients.
_DOUBTFUL = 0.999


class Trace(NamedTuple):
    """What the fits have done so far. The first axis runs over fits, the second over λ."""

    grid: ndarray
    loss: ndarray  # above the saturated model's
    eta: ndarray
    coefficients: ndarray  # of the first few fits only
    verified: ndarray  # number of grid points known to be optimal over all columns
    solved: ndarray  # number solved over the candidates
    length: ndarray  # of the path, which shrinks when a fit saturates
    converged: ndarray
    tolerance: ndarray  # per grid point
    saturated_loss: ndarray
    null_loss: ndarray


@jit
def advance(
    states: State,
    response: Response,
    trace: Trace,
    fits: ndarray,
    residuals: ndarray,
    automatic: bool,
    exact: bool,
) -> None:
    """Solve up to STRIDE further points of each of `fits`, saving their residuals."""
    for row in range(len(fits)):
        b = fits[row]
        grid = trace.grid[b]
        state = State(
            states.columns[min(b, len(states.columns) - 1)],
            states.features[b],
            states.samples[b],
            states.members[b],
            states.counts[b],
            states.square[b],
            states.terms[b],
            states.stale_terms[b],
            states.stale_penalty[b],
            states.work,
            states.positions,
            states.changed,
        )
        for k in range(trace.verified[b], min(trace.verified[b] + STRIDE, trace.length[b])):
            continues, fit, converged, reach = 0 < k == trace.solved[b], 0.0, False, 0.0
            if continues and exact:
                fit, converged = follow(
                    state, response, grid[k - 1], grid[k], trace.tolerance[b, k]
                )
            elif continues and k > 1 and grid[k - 2] > grid[k - 1]:
                reach = min((grid[k - 1] - grid[k]) / (grid[k - 2] - grid[k - 1]), 1.0)
            if not converged:
                fit, converged = solve(state, response, grid[k], reach, trace.tolerance[b, k])
            trace.converged[b] &= converged
            trace.loss[b, k] = fit - trace.saturated_loss[b]
            trace.solved[b] = k + 1
            for i in range(trace.eta.shape[2]):
                trace.eta[b, k, i] = state.samples[at.ETA, i]
                residuals[row * STRIDE + k - trace.verified[b], i] = state.terms[cox.RESIDUAL, i]
            if b < len(trace.coefficients):
                for a in range(state.counts[at.CANDIDATES]):
                    j = state.members[a]
                    trace.coefficients[b, k, j] = state.features[j, at.BETA]
            ends = has_saturated(response.family, trace.loss[b], trace.null_loss[b], k, 1.0)
            if automatic and (ends or not converged):
                trace.length[b] = k + 1
                break


@jit
def screen(states: State, trace: Trace, fits: ndarray, gradients: ndarray, bounds: ndarray) -> None:
    """Verify the last `advance` against all columns, then choose the next candidates.

    `bounds` is the lasso penalty of each column that is not a candidate, and infinity for those
    that are. A fit that wrongly left a column out goes back to that grid point.
    """
    p = gradients.shape[1]
    for row in range(len(fits)):
        b = fits[row]
        members, counts, bound = states.members[b], states.counts[b], bounds[b]
        first, stop, grid = trace.verified[b], trace.solved[b], trace.grid[b]
        for k in range(first, stop):
            gradient, limit = gradients[row * STRIDE + k - first], np.float32(_DOUBTFUL * grid[k])
            missed = 0
            for j in range(p):
                missed += abs(gradient[j]) > limit * bound[j]
            if missed:
                trace.length[b] = len(grid)
                break
            trace.verified[b] = k + 1
        if trace.verified[b] == stop:
            kept = counts[at.ACTIVE]
            for a in range(kept, counts[at.CANDIDATES]):
                j = members[a]
                if states.features[b, j, at.IN_KERNEL] == 0:
                    bound[j] = states.features[b, j, at.LASSO]
                else:  # it stays until it has been taken out of the kernel
                    members[kept] = j
                    kept += 1
            counts[at.CANDIDATES] = kept
            last, before = stop - 1, max(stop - 3, first)
        else:
            last, before = stop - 1, trace.verified[b]
        now, then = gradients[row * STRIDE + last - first], gradients[row * STRIDE + before - first]
        next_end = grid[min(trace.verified[b] + STRIDE, len(grid)) - 1]
        trend = 0.0
        if grid[before] > grid[last]:
            trend = (grid[last] - next_end) / (grid[before] - grid[last])
        scales = np.float32(1 / next_end), np.float32(1 / grid[last]), np.float32(1 / grid[before])
        rate, slack = np.float32(trend), states.work[at.IMAGE]
        for j in range(p):
            soon = abs(now[j] + rate * (now[j] - then[j])) * scales[0]
            most = max(soon, abs(now[j]) * scales[1], abs(then[j]) * scales[2])
            slack[j] = np.float32(_NEAR) * bound[j] - most
        for j in range(p):
            if slack[j] < 0:
                members[counts[at.CANDIDATES]] = j
                counts[at.CANDIDATES] += 1
                bound[j] = np.inf
