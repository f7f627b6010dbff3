"""An upper Cholesky factor that grows and shrinks by one column, which LAPACK cannot do.

The factor fills `upper[:size, :size]`, with the reciprocals of its diagonal stored in place.
"""

import numpy as np
from numpy import ndarray

from hetbench.numerics.jit import kernel

# Keeps the factor finite when a new column depends on the others.
_DAMPING = 1e-10


@kernel
def _forward(upper: ndarray, size: int, v: ndarray) -> None:
    """Overwrite v with the solution of upper.T @ solution = v, four rows at a time."""
    for j in range(0, size, 4):
        stop = min(j + 4, size)
        for row in range(j, stop):
            v[row] *= upper[row, row]
            for i in range(row + 1, stop):
                v[i] -= v[row] * upper[row, i]
        if stop < size:
            a, b, c, d = upper[j], upper[j + 1], upper[j + 2], upper[j + 3]
            fa, fb, fc, fd = v[j], v[j + 1], v[j + 2], v[j + 3]
            # Unsigned indices need no wraparound check, so the loop vectorizes.
            for u in range(np.uint64(stop), np.uint64(size)):
                v[u] -= fa * a[u] + fb * b[u] + fc * c[u] + fd * d[u]


@kernel
def _backward(upper: ndarray, size: int, v: ndarray) -> None:
    for j in range((size - 1) // 4 * 4, -1, -4):
        stop = min(j + 4, size)
        if stop < size:
            a, b, c, d = upper[j], upper[j + 1], upper[j + 2], upper[j + 3]
            fa, fb, fc, fd = v[j], v[j + 1], v[j + 2], v[j + 3]
            for u in range(np.uint64(stop), np.uint64(size)):
                fa -= a[u] * v[u]
                fb -= b[u] * v[u]
                fc -= c[u] * v[u]
                fd -= d[u] * v[u]
            v[j], v[j + 1], v[j + 2], v[j + 3] = fa, fb, fc, fd
        for row in range(stop - 1, j - 1, -1):
            for i in range(row + 1, stop):
                v[row] -= upper[row, i] * v[i]
            v[row] *= upper[row, row]


@kernel
def solve(upper: ndarray, size: int, v: ndarray, out: ndarray) -> None:
    """Solve (upper.T @ upper) @ out = v."""
    for i in range(size):
        out[i] = v[i]
    _forward(upper, size, out)
    _backward(upper, size, out)


@kernel
def append(upper: ndarray, size: int, border: ndarray) -> None:
    """Border the factored matrix with `border[:size + 1]`, which is overwritten."""
    pivot, floor = border[size], _DAMPING * border[size] + 1e-14
    _forward(upper, size, border)
    for i in range(size):
        upper[i, size] = border[i]
        pivot -= border[i] * border[i]
    upper[size, size] = 1 / np.sqrt(max(pivot, 0.0) + floor)


@kernel
def delete(upper: ndarray, size: int, position: int) -> None:
    """Remove one row and column of the factored matrix; later ones move up."""
    one, last = np.uint64(1), np.uint64(size - 1)
    for j in range(position + 1):
        row = upper[j]
        for u in range(np.uint64(position), last):
            row[u] = row[u + one]
    for j in range(position, size - 1):
        above, below = upper[j], upper[j + 1]
        top, bottom = above[j], 1 / below[j + 1]
        above[j] = 1 / np.sqrt(top * top + bottom * bottom)
        cos, sin = top * above[j], bottom * above[j]
        for u in range(np.uint64(j + 1), last):
            upper_entry, lower_entry = above[u], below[u + one]
            above[u] = cos * upper_entry + sin * lower_entry
            below[u] = cos * lower_entry - sin * upper_entry
