"""Per-column statistics of a samples × features matrix, without numpy's temporary matrices."""

import numpy as np
from numpy import ndarray

from hetbench.numerics.jit import jit


@jit
def known_means(x: ndarray) -> ndarray:
    """Over the values that are not NaN; NaN for a column without any."""
    totals, counts = np.zeros(x.shape[1]), np.zeros(x.shape[1])
    for i in range(x.shape[0]):
        for j in range(x.shape[1]):
            known = x[i, j] == x[i, j]
            totals[j] += x[i, j] if known else 0.0
            counts[j] += known
    for j in range(x.shape[1]):
        totals[j] /= counts[j]
    return totals


@jit
def squared_deviations(x: ndarray, means: ndarray) -> ndarray:
    totals = np.zeros(x.shape[1])
    for i in range(x.shape[0]):
        for j in range(x.shape[1]):
            totals[j] += (x[i, j] - means[j]) ** 2
    return totals
