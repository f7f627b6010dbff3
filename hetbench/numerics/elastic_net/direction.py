"""The Newton step over the active columns, with their signs held fixed."""

import numpy as np

from hetbench.numerics import cholesky
from hetbench.numerics.elastic_net import loss
from hetbench.numerics.elastic_net import state as at
from hetbench.numerics.elastic_net.active_set import leave
from hetbench.numerics.elastic_net.loss import Response
from hetbench.numerics.elastic_net.state import State
from hetbench.numerics.jit import kernel
from hetbench.numerics.products import combine, project

_MOST_ITERATIONS = 60


@kernel
def walk(state: State) -> None:
    """Set STEP by the stored factor, dropping each column whose coefficient reaches zero."""
    work, members, features = state.work, state.members, state.features
    step, remainder, ahead = work[at.STEP], work[at.REMAINDER], work[at.SEARCH]
    for a in range(state.counts[at.ACTIVE]):
        remainder[a] = work[at.GRADIENT, a]
    while True:
        k, share, blocker = state.counts[at.ACTIVE], 1.0, -1
        cholesky.solve(state.square, k, remainder, ahead)
        for a in range(k):
            sign = features[members[a], at.SIGN]
            room = max(sign * (features[members[a], at.BETA] + step[a]), 0.0)
            if -sign * ahead[a] * share > room:
                share, blocker = room / (-sign * ahead[a]), a
        for a in range(k):
            step[a] += share * ahead[a]
        if blocker < 0:
            return
        step[blocker] = -features[members[blocker], at.BETA]
        for a in range(k):
            remainder[a] *= 1 - share
        leave(state, blocker)


@kernel
def _apply_hessian(
    state: State, response: Response, penalty: float, row: np.int64, moved: int
) -> None:
    """IMAGE = the active rows of the penalized Hessian times the first `moved` of work[row]."""
    v, image, k = state.work[row], state.work[at.IMAGE], state.counts[at.ACTIVE]
    change, curved = state.samples[at.SCRATCH], state.samples[at.CURVED]
    combine(state.columns, state.members, moved, v, change)
    loss.curve(response, state.samples[at.CENSORING], state.terms, change, curved)
    project(state.columns, state.members, k, curved, image)
    for a in range(k):
        image[a] += penalty * state.features[state.members[a], at.RIDGE] * v[a]


@kernel
def typical_curvature(state: State, response: Response) -> float:
    """The loss's curvature along one active column. All have unit variance, so any will do."""
    column = state.columns[state.members[state.counts[at.ACTIVE] - 1]]
    curved, typical = state.samples[at.CURVED], 1e-12
    loss.curve(response, state.samples[at.CENSORING], state.terms, column, curved)
    for i in range(len(column)):
        typical += column[i] * curved[i]
    return typical


@kernel
def refine(state: State, response: Response, penalty: float, moved: int, goal: float) -> int:
    """Improve STEP by conjugate gradients until no entry of the model's gradient exceeds `goal`.

    `moved` counts the active columns and those that `walk` dropped. Returns the iterations used.
    """
    work, k, factored = state.work, state.counts[at.ACTIVE], state.counts[at.METHOD] == at.FACTOR
    step, remainder = work[at.STEP], work[at.REMAINDER]
    search, image = work[at.SEARCH], work[at.IMAGE]
    typical = 0.0
    if factored:
        _apply_hessian(state, response, penalty, np.int64(at.STEP), moved)
    else:
        typical = typical_curvature(state, response)
    for a in range(k):
        remainder[a] = work[at.GRADIENT, a] - (image[a] if factored else 0.0)
        search[a] = 0.0
    previous = 1.0
    for iteration in range(_MOST_ITERATIONS):
        largest = 0.0
        for a in range(k):
            largest = max(largest, abs(remainder[a]))
        if largest <= goal:
            return iteration
        if factored:
            cholesky.solve(state.square, k, remainder, image)
        else:
            for a in range(k):
                ridge = penalty * state.features[state.members[a], at.RIDGE]
                image[a] = remainder[a] / (typical + ridge)
        progress = curvature = 0.0
        for a in range(k):
            progress += remainder[a] * image[a]
        for a in range(k):
            search[a] = image[a] + progress / previous * search[a]
        previous = progress
        _apply_hessian(state, response, penalty, np.int64(at.SEARCH), k)
        for a in range(k):
            curvature += search[a] * image[a]
        if not (curvature > 0 and progress > 0):
            break
        for a in range(k):
            step[a] += progress / curvature * search[a]
            remainder[a] -= progress / curvature * image[a]
    return _MOST_ITERATIONS
