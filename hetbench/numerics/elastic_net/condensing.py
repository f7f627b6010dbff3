"""Least squares sees only means and covariances, so a few stand-in rows can replace a tall fold."""

import numpy as np
from numpy import ndarray

# Lets a singular correlation matrix be factored, and changes it by less than any tolerance.
_JITTER = 1e-11


def stand_in_count(width: int) -> int:
    return width + 2


def stand_ins(x: ndarray, y: ndarray, weights: ndarray, rows: ndarray) -> ndarray:
    """Equally weighted rows of [x, y] with the weighted means and covariances of these `rows`."""
    values, shares = np.column_stack([x[rows], y[rows]]), weights[rows] / weights[rows].sum()
    # Measured from a row of their own, constant columns stay exactly constant.
    origin = values[0].copy()
    values -= origin
    means = shares @ values
    values -= means
    values *= np.sqrt(shares)[:, None]
    covariance = values.T @ values
    root = triangular_root(covariance, covariance.diagonal()).T
    # The reflection that turns the first axis into the constant vector centers the other axes.
    count = stand_in_count(x.shape[1])
    normal = np.full(count, count**-0.5)
    normal[0] -= 1
    spread = np.vstack([np.zeros(len(root)), root])
    spread -= np.outer(normal, 2 * (normal @ spread) / (normal @ normal))
    return origin + (means + np.sqrt(count) * spread)


def triangular_root(products: ndarray, sizes: ndarray) -> ndarray:
    """A lower triangle L with L @ L.T = `products`, whose diagonal is of the order of `sizes`."""
    deviations = np.sqrt(sizes)
    scales = np.where(deviations > 0, deviations, 1)
    scaled = products / np.outer(scales, scales) + _JITTER * np.eye(len(scales))
    return np.linalg.cholesky(scaled) * deviations[:, None]
