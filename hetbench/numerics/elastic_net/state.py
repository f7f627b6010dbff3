"""The arrays that the compiled solver works on."""

from typing import NamedTuple

from numpy import ndarray

from hetbench.numerics.jit import jit

# Entries of `counts`. WASTED is the number of extra iterations that a stale factor has cost.
ACTIVE, CANDIDATES, METHOD, WASTED = 0, 1, 2, 3
# Values of METHOD: `square` holds a Cholesky factor, the samples' kernel, or nothing.
FACTOR, KERNEL, DIAGONAL = 0, 1, 2
# Rows of `features`. Penalties are per unit of λ; LASSO is infinite for a constant column.
BETA, PREVIOUS, SIGN, LASSO, RIDGE, STALE_RIDGE, IN_KERNEL = 0, 1, 2, 3, 4, 5, 6
# Rows of `samples`.
WEIGHTS, CENSORING, ETA, SCRATCH, CURVED = 0, 1, 2, 3, 4
# Rows of `work`, whose entries line up with `members`.
GRADIENT, STEP, REMAINDER, TRIAL, SEARCH, IMAGE = 0, 1, 2, 3, 4, 5


class State(NamedTuple):
    """One fit in progress or, with a leading axis on all but `work` and `positions`, many."""

    columns: ndarray  # (p, n); one copy may serve all fits
    features: ndarray  # (7, p)
    samples: ndarray  # (5, n)
    members: ndarray  # the active columns, then the other candidates
    counts: ndarray
    square: ndarray
    terms: ndarray
    stale_terms: ndarray  # the point at which the factor was built
    work: ndarray  # (6, p)
    positions: ndarray  # 0, 1, 2, ...


@jit
def select(states: State, fit: int) -> State:
    """One fit's view of a batch."""
    return State(
        states.columns[min(fit, len(states.columns) - 1)],
        states.features[fit],
        states.samples[fit],
        states.members[fit],
        states.counts[fit],
        states.square[fit],
        states.terms[fit],
        states.stale_terms[fit],
        states.work,
        states.positions,
    )
