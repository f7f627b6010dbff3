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


@jit
def fill_gaps(x: ndarray, rows: ndarray, values: ndarray) -> None:
    """In these rows, replace each NaN by its column's entry of `values`."""
    for i in rows:
        for j in range(x.shape[1]):
            x[i, j] = x[i, j] if x[i, j] == x[i, j] else values[j]


def covariation(x: ndarray, weights: ndarray, residuals: ndarray) -> tuple[ndarray, ndarray]:
    """Each column's product with `residuals`, which sum to 0, and its weighted sum of squared
    deviations. Both are exactly 0 for a column that is constant in the rows with weight."""
    sums = np.zeros((3, x.shape[1]))
    _add_shifted_sums(x, np.flatnonzero(weights), 1.0 * weights, residuals, sums)
    products, totals, squares = sums
    return products, np.maximum(squares - totals**2 / weights.sum(), 0)


@jit
def _add_shifted_sums(
    x: ndarray, rows: ndarray, weights: ndarray, residuals: ndarray, sums: ndarray
) -> None:
    """Subtracting one of the rows keeps a large mean from drowning the deviations."""
    origin, products, totals, squares = x[rows[0]], sums[0], sums[1], sums[2]
    for i in rows:
        row, weight, residual = x[i], weights[i], residuals[i]
        for j in range(len(row)):
            value = row[j] - origin[j]
            products[j] += residual * value
            totals[j] += weight * value
            squares[j] += weight * value * value
