"""The Newton step when a small l1 ratio keeps more columns active than there are samples.

With active columns X, ridge penalties D, Hessian H in the predictor and gradient q, the step is
D⁻¹(q − XHz), where z, the change in the predictor, solves (I + KH)z = X'D⁻¹q for the n × n kernel
K = X'D⁻¹X. That system is symmetric in the inner product of H, so conjugate gradients apply.
"""

from hetbench.numerics.elastic_net import loss
from hetbench.numerics.elastic_net import state as at
from hetbench.numerics.elastic_net.active_set import leave
from hetbench.numerics.elastic_net.direction import typical_curvature
from hetbench.numerics.elastic_net.loss import Response
from hetbench.numerics.elastic_net.state import State
from hetbench.numerics.jit import kernel
from hetbench.numerics.products import accumulate, combine, project

_MOST_ITERATIONS = 300
_MOST_RETRIES = 4
# Unpenalized columns borrow this share of the largest ridge penalty, which only damps their step.
_BORROWED_RIDGE = 1e-4


@kernel
def _free_weight(state: State, j: int) -> float:
    weight = state.features[j, at.IN_KERNEL]
    if weight == 0:
        for other in range(len(state.features)):
            weight = max(weight, _BORROWED_RIDGE * state.features[other, at.RIDGE])
        weight = 1 / weight
    return weight


@kernel
def _update_kernel(state: State) -> None:
    """Make `square` λK for the active columns; IN_KERNEL holds their 1 / ridge."""
    features, members, changed = state.features, state.members, state.changed
    change, factors, n = state.work[at.IMAGE], state.work[at.SEARCH], state.columns.shape[1]
    active, candidates, count = state.counts[at.ACTIVE], state.counts[at.CANDIDATES], 0
    for a in range(candidates):
        j, wanted = members[a], 0.0
        if a < active:
            wanted = 1 / features[j, at.RIDGE] if features[j, at.RIDGE] else _free_weight(state, j)
        if wanted != features[j, at.IN_KERNEL]:
            changed[count], change[count] = j, wanted - features[j, at.IN_KERNEL]
            features[j, at.IN_KERNEL] = wanted
            count += 1
        if count == len(changed) or (count and a == candidates - 1):
            for i in range(n):
                for c in range(count):
                    factors[c] = change[c] * state.columns[changed[c], i]
                accumulate(state.columns, changed, count, factors, state.square[i, :n])
            count = 0


@kernel
def _curved_change(state: State, response: Response, penalty: float, goal: float) -> None:
    """Set ANSWER to Hz, given the right-hand side in SCRATCH, which becomes the residual."""
    residual, curved = state.samples[at.SCRATCH], state.samples[at.CURVED]
    censoring, n = state.samples[at.CENSORING], len(residual)
    search, curved_search = state.samples[at.HEADING], state.samples[at.CURVED_HEADING]
    image, answer = state.samples[at.RESPONSE], state.samples[at.ANSWER]
    for i in range(n):
        search[i] = curved_search[i] = answer[i] = 0.0
    previous = 1.0
    for _ in range(_MOST_ITERATIONS):
        loss.curve(response, censoring, state.terms, residual, curved)
        size = curvature = 0.0
        for i in range(n):
            size += residual[i] * curved[i]
        if size <= goal * goal:
            break
        for i in range(n):
            search[i] = residual[i] + size / previous * search[i]
            curved_search[i] = curved[i] + size / previous * curved_search[i]
        previous = size
        project(state.square, state.positions, n, curved_search, image)
        for i in range(n):
            image[i] = search[i] + image[i] / penalty
            curvature += image[i] * curved_search[i]
        for i in range(n):
            answer[i] += size / curvature * curved_search[i]
            residual[i] -= size / curvature * image[i]


@kernel
def solve_in_sample_space(
    state: State, response: Response, penalty: float, goal: float, bold: bool
) -> None:
    """Set STEP. While much of it lies beyond zero, drop the columns that cross and try again.

    Unless `bold`, only those already at zero are dropped, which guarantees descent.
    """
    features, members, work = state.features, state.members, state.work
    step, gradient, moved = work[at.STEP], work[at.GRADIENT], state.counts[at.ACTIVE]
    for retry in range(_MOST_RETRIES + 1):
        _update_kernel(state)
        k = state.counts[at.ACTIVE]
        for a in range(k):
            step[a] = gradient[a] * features[members[a], at.IN_KERNEL] / penalty
        combine(state.columns, members, moved, step, state.samples[at.SCRATCH])
        _curved_change(state, response, penalty, goal)
        project(state.columns, members, k, state.samples[at.ANSWER], step)
        beyond = gain = 0.0
        for a in range(k):
            j = members[a]
            step[a] = (gradient[a] - step[a]) * features[j, at.IN_KERNEL] / penalty
            beyond += min(features[j, at.SIGN] * (features[j, at.BETA] + step[a]), 0.0) ** 2
            gain += step[a] * gradient[a]
        if beyond * typical_curvature(state, response) < gain or retry == _MOST_RETRIES:
            return
        for a in range(k - 1, -1, -1):
            j = members[a]
            beta = features[j, at.BETA]
            if features[j, at.SIGN] * (beta + step[a]) < 0 and (bold or beta == 0):
                step[a] = -beta
                leave(state, a)
        if state.counts[at.ACTIVE] == k:
            return
