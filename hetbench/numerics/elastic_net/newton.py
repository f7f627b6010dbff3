"""Solve at one λ, over the candidate columns, by an active-set Newton method.

Coordinate descent crawls on the strongly correlated features of omics data; Newton steps do not.
"""

from numpy import ndarray

from hetbench.numerics import cox
from hetbench.numerics.elastic_net import loss
from hetbench.numerics.elastic_net import state as at
from hetbench.numerics.elastic_net.active_set import enter, leave, refresh
from hetbench.numerics.elastic_net.direction import refine, walk
from hetbench.numerics.elastic_net.kernel_direction import solve_in_sample_space
from hetbench.numerics.elastic_net.loss import Response
from hetbench.numerics.elastic_net.state import State
from hetbench.numerics.jit import jit
from hetbench.numerics.products import combine, project

_MOST_STEPS = 400
_MOST_HALVINGS = 40


@jit
def _try_step(
    state: State, response: Response, penalty: float, moved: int, length: float
) -> tuple[float, float]:
    """Set TRIAL to BETA + length × STEP, stopping each at zero; return its loss and penalty."""
    features, trial, cost = state.features, state.work[at.TRIAL], 0.0
    for a in range(moved):
        j = state.members[a]
        value = features[at.BETA, j] + length * state.work[at.STEP, a]
        value = trial[a] = 0.0 if value * features[at.SIGN, j] < 0 else value
        cost += features[at.LASSO, j] * abs(value) + features[at.RIDGE, j] * value * value / 2
    weights, censoring = state.samples[at.WEIGHTS], state.samples[at.CENSORING]
    combine(state.columns, state.members, moved, trial, state.samples[at.ETA])
    fit = loss.evaluate(response, weights, censoring, state.samples[at.ETA], state.terms)
    return fit, penalty * cost


@jit
def _accept(state: State, moved: int) -> None:
    for a in range(moved):
        state.features[at.BETA, state.members[a]] = state.work[at.TRIAL, a]
        state.work[at.STEP, a] = 0.0


@jit
def _penalty_slope(features: ndarray, j: int) -> float:
    lasso = features[at.LASSO, j] * features[at.SIGN, j]
    return lasso + features[at.RIDGE, j] * features[at.BETA, j]


@jit
def _update_active(state: State, response: Response, penalty: float, tolerance: float) -> float:
    """Let columns leave and enter; set GRADIENT to the objective's; return its largest entry."""
    features, members, counts = state.features, state.members, state.counts
    gradient, residual = state.work[at.GRADIENT], state.terms[cox.RESIDUAL]
    candidates = counts[at.CANDIDATES]
    project(state.columns, members, candidates, residual, gradient)
    unsettled = 0.0
    for a in range(counts[at.ACTIVE] - 1, -1, -1):
        j = members[a]
        idle = features[at.BETA, j] == 0 and features[at.SIGN, j] != 0
        if idle and features[at.SIGN, j] * gradient[a] <= penalty * features[at.LASSO, j]:
            leave(state, a)
        else:
            gradient[a] -= penalty * _penalty_slope(features, j)
            unsettled = max(unsettled, abs(gradient[a]))
    # Until the active columns settle, a small violation may be an echo of their error.
    margin = max(tolerance, unsettled * 0.4 * (counts[at.METHOD] == at.FACTOR))
    largest, before = unsettled, counts[at.ACTIVE]
    for a in range(before, candidates):
        j = members[a]
        beta, excess = features[at.BETA, j], abs(gradient[a]) - penalty * features[at.LASSO, j]
        largest = max(largest, excess)
        crowded = counts[at.METHOD] == at.FACTOR and before < counts[at.ACTIVE] == len(state.square)
        if beta != 0 or features[at.LASSO, j] == 0 or (excess > margin and not crowded):
            # Sign 0 marks a column that may cross zero freely.
            sign = 1.0 if (beta if beta != 0 else gradient[a]) > 0 else -1.0
            features[at.SIGN, j] = sign if features[at.LASSO, j] > 0 else 0.0
            gradient[a] -= penalty * _penalty_slope(features, j)
            largest = max(largest, abs(gradient[a]))
            enter(state, response, a)
    for a in range(counts[at.ACTIVE]):
        state.work[at.STEP, a] = 0.0
    return largest


@jit
def solve(
    state: State, response: Response, penalty: float, reach: float, tolerance: float, exact: bool
) -> tuple[float, bool]:
    """Minimize at λ = `penalty`; return the loss and whether the gradient met `tolerance`.

    The search starts from the last solution, continued by `reach` times the last change.
    `exact` says that the Hessian never changes.
    """
    features, counts = state.features, state.counts
    moved = counts[at.ACTIVE]
    for a in range(moved):
        j = state.members[a]
        state.work[at.STEP, a] = features[at.BETA, j] - features[at.PREVIOUS, j]
    for a in range(counts[at.CANDIDATES]):
        features[at.PREVIOUS, state.members[a]] = features[at.BETA, state.members[a]]
    fit, cost = _try_step(state, response, penalty, moved, reach)
    _accept(state, moved)
    if moved == 0:
        refresh(state, response, penalty)
    for iteration in range(_MOST_STEPS):
        largest = _update_active(state, response, penalty, tolerance)
        if largest <= tolerance:
            return fit, fit == fit
        moved = counts[at.ACTIVE]
        # Rebuild once staleness has cost as much as rebuilding would.
        fresh = counts[at.WASTED] > 3 + moved // 6 or iteration % 8 == 7
        if fresh:
            refresh(state, response, penalty)
        goal = max(tolerance / 2, largest * 0.02)
        if counts[at.METHOD] == at.FACTOR:
            walk(state)
        if counts[at.METHOD] == at.KERNEL:
            solve_in_sample_space(state, response, penalty, goal)
        elif counts[at.METHOD] == at.DIAGONAL or not (exact or fresh):
            counts[at.WASTED] += refine(state, response, penalty, moved, goal)
        ceiling, length = (fit + cost) + 1e-13 * abs(fit + cost), 1.0
        for _ in range(_MOST_HALVINGS):
            fit, cost = _try_step(state, response, penalty, moved, length)
            if fit + cost <= ceiling:
                break
            length /= 2
            counts[at.WASTED] += 1
        else:
            state.work[at.STEP] = 0.0
            fit, cost = _try_step(state, response, penalty, moved, length)
        _accept(state, moved)
    return fit, False
