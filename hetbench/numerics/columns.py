"""A matrix laid out for solvers that fit many weight vectors to it."""

import weakref
from functools import cached_property

import numpy as np
from numpy import ndarray

from hetbench.numerics.jit import jit


class Columns:
    """`values`, shape (p, n), holds the columns of `x` with their rows in `order`.

    They are centered and scaled over all rows, so that neither float32 nor exp suffers from a
    feature's units. That changes no fit: each works with its own weighted `moments`.
    """

    _last: "tuple[weakref.ref[ndarray], tuple[bytes, bool], Columns] | None" = None

    def __init__(self, x: ndarray, order: ndarray, intercept: bool = False) -> None:
        size = x.shape[1] + intercept
        self.values = np.empty((size, len(order)))
        self.values[x.shape[1] :] = 1
        self.center, self.scale = np.zeros(size), np.ones(size)
        matrix = np.ascontiguousarray(x, dtype=float).view()
        matrix.flags.writeable = False
        _standardize(matrix, order, self.values, self.center, self.scale)

    @classmethod
    def shared(cls, x: ndarray, order: ndarray, intercept: bool = False) -> "Columns":
        """Several models in a row usually meet the same read-only matrix, and can share this."""
        last, layout = cls._last, (order.tobytes(), intercept)
        if last is not None and last[0]() is x and last[1] == layout:
            return last[2]
        cls._last = last = None
        columns = cls(x, order, intercept)
        if not x.flags.writeable:
            cls._last = weakref.ref(x, lambda _: setattr(cls, "_last", None)), layout, columns
        return columns

    @cached_property
    def rough(self) -> ndarray:
        """`values` in float32, for screening."""
        return self.values.astype(np.float32)

    @cached_property
    def rough_squares(self) -> ndarray:
        return self.rough**2

    def moments(self, weights: ndarray) -> tuple[ndarray, ndarray]:
        """Means and variances under rows of `weights` that sum to 1; 0 for a constant column."""
        means, variances = np.empty((2, len(weights), len(self.values)))
        for start in range(0, len(self.values), 256):
            chunk, part = self.values[start : start + 256].T, slice(start, start + 256)
            means[:, part], squares = weights @ chunk, weights @ (chunk * chunk)
            spread = squares - means[:, part] ** 2
            variances[:, part] = spread * (spread > 1e-12 * squares)
        return means, variances


@jit
def _standardize(
    x: ndarray, order: ndarray, columns: ndarray, center: ndarray, scale: ndarray
) -> None:
    n, p = x.shape
    for start in range(0, p, 32):
        stop = min(start + 32, p)
        for i in range(n):
            row = x[order[i]]
            for j in range(start, stop):
                columns[j, i] = row[j]
        for j in range(start, stop):
            column, total, squares = columns[j], 0.0, 0.0
            first = column[0]
            for i in range(n):
                total += column[i] - first
            mean = center[j] = first + total / n
            for i in range(n):
                squares += (column[i] - mean) ** 2
            spread = scale[j] = np.sqrt(squares / n) if squares > 0 else 1.0
            for i in range(n):
                column[i] = (column[i] - mean) / spread
