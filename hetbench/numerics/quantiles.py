"""Quantile normalization with preprocessCore's rule for ties."""

import numpy as np
from numpy import ndarray

from hetbench.numerics.jit import jit

_VALUES_AT_ONCE = 2**20  # the order of them all would be as large as the matrix


def mean_quantiles(x: ndarray) -> ndarray:
    return np.sort(x, axis=1).mean(axis=0)


def to_quantiles(x: ndarray, target: ndarray) -> ndarray:
    """Each value becomes the target, interpolated at its average rank within its row."""
    out = np.array(x, dtype=float, order="C")
    for rows in np.array_split(out, out.size // _VALUES_AT_ONCE + 1):
        _replace(rows, np.argsort(rows, axis=1), np.array(target, dtype=float))
    return out


@jit
def _replace(x: ndarray, order: ndarray, target: ndarray) -> None:
    for i in range(len(x)):
        row, ranked, first = x[i], order[i], 0
        while first < len(row):
            last = first
            while last + 1 < len(row) and row[ranked[last + 1]] == row[ranked[first]]:
                last += 1
            value = (target[(first + last) // 2] + target[(first + last + 1) // 2]) / 2
            for position in range(first, last + 1):
                row[ranked[position]] = value
            first = last + 1
