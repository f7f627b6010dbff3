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
from hetbench.numerics.jit import kernel
from hetbench.numerics.products import clear, combine, project

_MOST_STEPS = 400
_MOST_EXACT_STEPS = 20
_MOST_HALVINGS = 40


@kernel
def _try_step(
    state: State, response: Response, penalty: float, moved: int, length: float
) -> tuple[float, float]:
    """Set TRIAL to BETA + length × STEP, stopping each at zero; return its loss and penalty."""
    features, trial, cost = state.features, state.work[at.TRIAL], 0.0
    for a in range(moved):
        j = state.members[a]
        value = features[j, at.BETA] + length * state.work[at.STEP, a]
        value = trial[a] = 0.0 if value * features[j, at.SIGN] < 0 else value
        cost += features[j, at.LASSO] * abs(value) + features[j, at.RIDGE] * value * value / 2
    weights, censoring = state.samples[at.WEIGHTS], state.samples[at.CENSORING]
    combine(state.columns, state.members, moved, trial, state.samples[at.ETA])
    for i in range(len(response.offset)):
        state.samples[at.ETA, i] += response.offset[i]
    fit = loss.evaluate(response, weights, censoring, state.samples[at.ETA], state.terms)
    return fit, penalty * cost


@kernel
def _accept(state: State, moved: int) -> None:
    for a in range(moved):
        state.features[state.members[a], at.BETA] = state.work[at.TRIAL, a]


@kernel
def _penalty_slope(features: ndarray, j: int) -> float:
    lasso = features[j, at.LASSO] * features[j, at.SIGN]
    return lasso + features[j, at.RIDGE] * features[j, at.BETA]


@kernel
def _review_active(state: State, penalty: float) -> float:
    """Set the active columns' GRADIENT, let idle ones leave, and return its largest entry."""
    features, members, gradient = state.features, state.members, state.work[at.GRADIENT]
    active, largest = state.counts[at.ACTIVE], 0.0
    project(state.columns, members, active, state.terms[cox.RESIDUAL], gradient)
    for a in range(active - 1, -1, -1):
        j = members[a]
        idle = features[j, at.BETA] == 0 and features[j, at.SIGN] != 0
        if idle and features[j, at.SIGN] * gradient[a] <= penalty * features[j, at.LASSO]:
            leave(state, a)
        else:
            gradient[a] -= penalty * _penalty_slope(features, j)
            largest = max(largest, abs(gradient[a]))
    return largest


@kernel
def _admit(state: State, response: Response, penalty: float, margin: float) -> float:
    """Activate the candidates that violate their bound by `margin`; return the worst violation."""
    features, members, counts = state.features, state.members, state.counts
    gradient, before, largest = state.work[at.GRADIENT], counts[at.ACTIVE], 0.0
    waiting = counts[at.CANDIDATES] - before
    project(state.columns, members[before:], waiting, state.terms[cox.RESIDUAL], gradient[before:])
    for a in range(before, before + waiting):
        j = members[a]
        beta, excess = features[j, at.BETA], abs(gradient[a]) - penalty * features[j, at.LASSO]
        largest = max(largest, excess)
        if beta == 0 and features[j, at.LASSO] > 0:
            full = counts[at.METHOD] == at.FACTOR and before < counts[at.ACTIVE] == len(
                state.square
            )
            if excess <= margin or full:
                continue
        # Sign 0 marks a column that may cross zero freely.
        sign = 1.0 if (beta if beta != 0 else gradient[a]) > 0 else -1.0
        features[j, at.SIGN] = sign if features[j, at.LASSO] > 0 else 0.0
        gradient[a] -= penalty * _penalty_slope(features, j)
        largest = max(largest, abs(gradient[a]))
        enter(state, response, a)
    return largest


@kernel
def follow(
    state: State, response: Response, previous: float, penalty: float, tolerance: float
) -> tuple[float, bool]:
    """`solve` for the Gaussian lasso, from its solution at λ = `previous`.

    Its factor is exact, so the active gradients are known without a pass over their columns.
    """
    counts, gradient, fit = state.counts, state.work[at.GRADIENT], 0.0
    for a in range(counts[at.ACTIVE]):
        gradient[a] = (previous - penalty) * _penalty_slope(state.features, state.members[a])
    for _ in range(_MOST_EXACT_STEPS):
        if counts[at.METHOD] != at.FACTOR:
            break
        moved = counts[at.ACTIVE]
        clear(state.work[at.STEP, :moved])
        walk(state)
        fit, _cost = _try_step(state, response, penalty, moved, 1.0)
        _accept(state, moved)
        clear(gradient[:moved])
        if _admit(state, response, penalty, tolerance) <= tolerance:
            return fit, True
    return fit, False


@kernel
def solve(
    state: State, response: Response, penalty: float, reach: float, tolerance: float
) -> tuple[float, bool]:
    """Minimize at λ = `penalty`; return the loss and whether the gradient met `tolerance`.

    The search starts from the last solution, continued by `reach` times the last change.
    """
    features, counts = state.features, state.counts
    moved = counts[at.ACTIVE]
    for a in range(moved):
        j = state.members[a]
        state.work[at.STEP, a] = features[j, at.BETA] - features[j, at.PREVIOUS]
    for a in range(counts[at.CANDIDATES]):
        features[state.members[a], at.PREVIOUS] = features[state.members[a], at.BETA]
    fit, cost = _try_step(state, response, penalty, moved, reach)
    _accept(state, moved)
    if moved == 0:
        refresh(state, response, penalty)
    for iteration in range(_MOST_STEPS):
        largest = _review_active(state, penalty)
        # Until the active columns settle, a small violation may be an echo of their error.
        margin = max(tolerance, 0.4 * largest * (counts[at.METHOD] == at.FACTOR or iteration > 2))
        largest = max(largest, _admit(state, response, penalty, margin))
        if largest <= tolerance:
            return fit, fit == fit
        moved = counts[at.ACTIVE]
        clear(state.work[at.STEP, :moved])
        # Rebuild once staleness has cost as much as rebuilding would.
        fresh = counts[at.WASTED] > 3 + moved // 6 or iteration % 8 == 7
        if iteration == 15:  # a hard problem is worth the largest factor that fits
            counts[at.LIMIT] = len(state.square)
        if fresh:
            refresh(state, response, penalty)
        goal = max(tolerance / 2, largest * 0.02)
        if counts[at.METHOD] == at.FACTOR:
            walk(state)
        if counts[at.METHOD] == at.KERNEL:
            solve_in_sample_space(state, response, penalty, goal, iteration < 4)
        elif counts[at.METHOD] == at.DIAGONAL or not fresh:
            counts[at.WASTED] += refine(state, response, penalty, moved, goal)
        ceiling, length = (fit + cost) + 1e-13 * abs(fit + cost), 1.0
        for _ in range(_MOST_HALVINGS):
            fit, cost = _try_step(state, response, penalty, moved, length)
            if fit + cost <= ceiling:
                break
            length /= 2
            counts[at.WASTED] += 1
        else:
            clear(state.work[at.STEP])
            fit, cost = _try_step(state, response, penalty, moved, length)
        _accept(state, moved)
    return fit, False
