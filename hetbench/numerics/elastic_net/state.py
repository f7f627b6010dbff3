"""The arrays that the compiled solver works on."""

from typing import NamedTuple

from numpy import ndarray

# Entries of `counts`. WASTED is the number of extra iterations that a stale factor has cost,
# and LIMIT the number of active columns beyond which the factor is given up.
ACTIVE, CANDIDATES, METHOD, WASTED, LIMIT = 0, 1, 2, 3, 4
# Values of METHOD: `square` holds a Cholesky factor, the samples' kernel, or nothing.
FACTOR, KERNEL, DIAGONAL = 0, 1, 2
# Columns of `features`. Penalties are per unit of λ; LASSO is infinite for a constant column.
BETA, PREVIOUS, SIGN, LASSO, RIDGE, IN_KERNEL = 0, 1, 2, 3, 4, 5
# Rows of `samples`.
WEIGHTS, CENSORING, ETA, SCRATCH, CURVED = 0, 1, 2, 3, 4
HEADING, CURVED_HEADING, RESPONSE, ANSWER = 5, 6, 7, 8
# Rows of `work`, whose entries line up with `members`.
GRADIENT, STEP, REMAINDER, TRIAL, SEARCH, IMAGE = 0, 1, 2, 3, 4, 5


class State(NamedTuple):
    """One fit in progress or, with a leading axis on all but the last three, many."""

    columns: ndarray  # (p, n); one copy may serve all fits
    features: ndarray  # (p, 8): one cache line for each column
    samples: ndarray  # (9, n)
    members: ndarray  # the active columns, then the other candidates
    counts: ndarray
    square: ndarray
    terms: ndarray
    stale_terms: ndarray  # the point at which the factor was built
    stale_penalty: ndarray  # and its λ, as one entry
    work: ndarray  # (6, p)
    positions: ndarray  # 0, 1, 2, ...
    changed: ndarray  # room for a few column numbers
