"""A matrix laid out for solvers that fit many weight vectors to it."""

import weakref
from functools import cached_property

import numpy as np
from numpy import ndarray

from hetbench.numerics.jit import jit

_SKETCHED = 48
_STANDS_OUT = 3.0  # times the smallest variance in the sketch


class Columns:
    """`values`, shape (p, n), holds the columns of `x` with their rows in `order`.

    They are centered and scaled over all rows, so that neither float32 nor exp suffers from a
    feature's units. That changes no fit: each works with its own weighted `moments`. With `single`,
    they are kept in float32 alone.
    """

    _last: "tuple[weakref.ref[ndarray], tuple[bytes, bool, bool], Columns] | None" = None

    def __init__(
        self, x: ndarray, order: ndarray, intercept: bool = False, single: bool = False
    ) -> None:
        size = x.shape[1] + intercept
        self.values = np.empty((size, len(order)), np.float32 if single else float)
        self.values[x.shape[1] :] = 1
        self.center, self.scale = np.zeros(size), np.ones(size)
        matrix = np.ascontiguousarray(x, dtype=float).view()
        matrix.flags.writeable = False
        _standardize(matrix, order, self.values, self.center, self.scale)

    @classmethod
    def shared(
        cls, x: ndarray, order: ndarray, intercept: bool = False, single: bool = False
    ) -> "Columns":
        """Several models in a row usually meet the same read-only matrix, and can share this."""
        last, layout = cls._last, (order.tobytes(), intercept, single)
        if last is not None and last[0]() is x and last[1] == layout:
            return last[2]
        cls._last = last = None
        columns = cls(x, order, intercept, single)
        if not x.flags.writeable:
            cls._last = weakref.ref(x, lambda _: setattr(cls, "_last", None)), layout, columns
        return columns

    @cached_property
    def rough(self) -> ndarray:
        """`values` in float32, for screening."""
        return self.values.astype(np.float32, copy=False)

    @cached_property
    def rough_squares(self) -> ndarray:
        return self.rough**2

    @cached_property
    def loadings(self) -> ndarray:
        """Shape (p, r): each column's correlation with the principal components that stand out.

        They come from a random sketch, so they are rough, but always the same.
        """
        values, (p, n) = self.rough, self.values.shape
        if p <= _SKETCHED:
            variances, vectors = np.linalg.eigh((values @ values.T).astype(float) / n)
            return np.ascontiguousarray(vectors * np.sqrt(np.maximum(variances, 0)))
        size = min(_SKETCHED, n // 8 + 2)
        scores = np.random.default_rng(0).standard_normal((n, size), np.float32)
        for _ in range(2):
            scores = np.linalg.qr(values.T @ (values @ scores))[0]
        loadings = (values @ scores).astype(float) / np.sqrt(n)
        variances, vectors = np.linalg.eigh(loadings.T @ loadings)
        return loadings @ vectors[:, variances > _STANDS_OUT * variances[0]]

    @cached_property
    def own_variances(self) -> ndarray:
        """What the `loadings` leave of each column's variance; never zero, since they are rough."""
        return np.maximum(1 - np.einsum("jr,jr->j", self.loadings, self.loadings), 0.01)

    def moments(self, weights: ndarray) -> tuple[ndarray, ndarray]:
        """Means and variances under rows of `weights` that sum to 1; 0 for a constant column."""
        means, variances = np.empty((2, len(weights), len(self.values)))
        _moments(self.values, np.require(weights, float, ["C", "W"]), means, variances)
        return means, variances


@jit
def _standardize(
    x: ndarray, order: ndarray, columns: ndarray, center: ndarray, scale: ndarray
) -> None:
    n, p = x.shape
    tile = np.empty((16, n))
    for start in range(0, p, len(tile)):
        stop = min(start + len(tile), p)
        for i in range(n):
            row = x[order[i]]
            for j in range(start, stop):
                tile[j - start, i] = row[j]
        for j in range(start, stop):
            column, total, squares = tile[j - start], 0.0, 0.0
            first = column[0]
            for i in range(n):
                total += column[i] - first
            mean = center[j] = first + total / n
            for i in range(n):
                squares += (column[i] - mean) ** 2
            spread = scale[j] = np.sqrt(squares / n) if squares > 0 else 1.0
            for i in range(n):
                columns[j, i] = (column[i] - mean) / spread


@jit
def _moments(columns: ndarray, weights: ndarray, means: ndarray, variances: ndarray) -> None:
    for j in range(len(columns)):
        column = columns[j]
        for fit in range(len(weights)):
            own, mean, squares = weights[fit], 0.0, 0.0
            for i in range(len(column)):
                part = own[i] * column[i]
                mean += part
                squares += part * column[i]
            spread = squares - mean * mean
            means[fit, j], variances[fit, j] = mean, spread if spread > 1e-12 * squares else 0.0
