"""The active columns, and a Cholesky factor of their Hessian that follows them.

The factor is exact for the Gaussian lasso. Otherwise it dates from an earlier point of the path
and serves as a preconditioner. It is given up once the active set grows too large.
"""

from numpy import ndarray

from hetbench.numerics import cholesky
from hetbench.numerics.elastic_net import loss
from hetbench.numerics.elastic_net import state as at
from hetbench.numerics.elastic_net.loss import Response
from hetbench.numerics.elastic_net.state import State
from hetbench.numerics.jit import kernel
from hetbench.numerics.products import clear, project


@kernel
def _swap(members: ndarray, work: ndarray, a: int, b: int) -> None:
    members[a], members[b] = members[b], members[a]
    for row in range(at.REMAINDER + 1):
        work[row, a], work[row, b] = work[row, b], work[row, a]


@kernel
def _give_up_factor(state: State) -> None:
    """Work in sample space if the kernel fits and a ridge penalty makes it possible."""
    n = state.samples.shape[1]
    possible = n <= len(state.square)
    ridge = state.features[state.members[state.counts[at.ACTIVE] - 1], at.RIDGE]
    state.counts[at.METHOD] = at.KERNEL if possible and ridge > 0 else at.DIAGONAL
    for row in range(n * possible):
        clear(state.square[row, :n])
    for j in range(len(state.features)):
        state.features[j, at.IN_KERNEL] = 0.0


@kernel
def enter(state: State, response: Response, position: int) -> None:
    """Activate the candidate at `position`."""
    k, members = state.counts[at.ACTIVE], state.members
    _swap(members, state.work, k, position)
    state.counts[at.ACTIVE] = k + 1
    if state.counts[at.METHOD] != at.FACTOR:
        return
    if k == state.counts[at.LIMIT]:
        _give_up_factor(state)
        return
    column, curved, border = (
        state.columns[members[k]],
        state.samples[at.CURVED],
        state.work[at.IMAGE],
    )
    loss.curve(response, state.samples[at.CENSORING], state.stale_terms, column, curved)
    project(state.columns, members, k + 1, curved, border)
    border[k] += state.stale_penalty[0] * state.features[members[k], at.RIDGE]
    cholesky.append(state.square, k, border)


@kernel
def leave(state: State, position: int) -> None:
    """Make the active column at `position` the first of the inactive candidates."""
    last = state.counts[at.ACTIVE] = state.counts[at.ACTIVE] - 1
    if state.counts[at.METHOD] == at.FACTOR:
        cholesky.delete(state.square, last + 1, position)
        for a in range(position, last):
            _swap(state.members, state.work, a, a + 1)
    else:
        _swap(state.members, state.work, position, last)


@kernel
def refresh(state: State, response: Response, penalty: float) -> None:
    """Rebuild the factor at the current point, if the active set allows one."""
    active = state.counts[at.ACTIVE]
    state.counts[at.WASTED] = 0
    if active > state.counts[at.LIMIT]:
        return
    for row in range(len(state.terms)):
        for i in range(state.terms.shape[1]):
            state.stale_terms[row, i] = state.terms[row, i]
    state.stale_penalty[0] = penalty
    state.counts[at.ACTIVE], state.counts[at.METHOD] = 0, at.FACTOR
    for position in range(active):
        enter(state, response, position)
