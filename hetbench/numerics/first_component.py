"""The first principal component of a few samples' features."""

import numpy as np
from numpy import ndarray

# Beyond this many features, iterating is quicker than decomposing their covariances.
_MOST_TO_DECOMPOSE = 100


def first_loadings(x: ndarray) -> ndarray:
    """One per column, with squares that sum to 1, and signed so that most weight is positive."""
    from scipy.linalg import eigh
    from scipy.sparse.linalg import LinearOperator, eigsh

    x, count = x - x.mean(axis=0), x.shape[1]
    if not x.any():
        return np.full(count, count**-0.5)
    if count <= _MOST_TO_DECOMPOSE:
        vectors = eigh(x.T @ x, subset_by_index=[count - 1, count - 1])[1]
    else:
        covariance = LinearOperator((count, count), lambda v: (x @ v) @ x, dtype=float)
        vectors = eigsh(covariance, 1, v0=np.linspace(1, 2, count), ncv=10, tol=1e-7)[1]
    loadings = vectors[:, 0]
    # Two features that move in opposite directions sum to nothing; then the first decides.
    return loadings if loadings.sum() + 1e-9 * loadings[0] > 0 else -loadings
