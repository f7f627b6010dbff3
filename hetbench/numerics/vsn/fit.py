"""The joint fit to training arrays, and the frozen fit of new ones, with their trimming."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from hetbench.numerics.vsn import passes
from hetbench.numerics.vsn.hessian import Solver, directly, in_feature_space

_ROUNDS = 7
_SLICES = 5


class Reference(NamedTuple):
    """`mean` is NaN for the features that the last round trimmed."""

    parameters: ndarray  # per training array: c and log b
    mean: ndarray
    variance: float
    converged: bool

    @property
    def offset(self) -> float:
        return float(1 + self.parameters[:, 1].mean() / np.log(2))

    def on_log2_scale(self, h: ndarray) -> ndarray:
        return h / np.log(2) - self.offset


def fit_reference(x: ndarray, quantile: float, tolerance: float) -> tuple[Reference, ndarray]:
    """Fit arrays × features; also return their transformed values.

    `tolerance` is the gain in log likelihood that is still worth a step.
    """
    joint, kept, converged = _Joint(np.array(x, dtype=float, order="C")), np.ones(x.shape[1]), True
    for remaining in range(_ROUNDS if quantile < 1 else 1, 0, -1):
        converged = joint.optimize(kept, tolerance)
        if remaining > 1:
            residuals = joint.h - joint.mean
            squares = np.einsum("ij,ij->j", residuals, residuals)
            kept = _trim(squares[None], _slices(joint.mean), quantile)[0]
    mean = np.where(kept > 0, joint.mean, np.nan)
    return Reference(joint.parameters, mean, joint.variance, converged), joint.h


def fit_to_reference(
    x: ndarray, reference: Reference, quantile: float, tolerance: float
) -> tuple[ndarray, ndarray]:
    """Each array's parameters and transformed values, which no other array affects."""
    used = np.flatnonzero(~np.isnan(reference.mean))
    used = used[np.argsort(reference.mean[used], kind="stable")]
    values, mean = np.array(x.take(used, axis=1), dtype=float, order="C"), reference.mean[used]
    # Start from the line through each array's and the reference's quartiles.
    own, wanted = np.quantile(values, [0.25, 0.9], axis=1), np.sinh(np.quantile(mean, [0.25, 0.9]))
    b = np.maximum(wanted[1] - wanted[0], 1e-12) / np.maximum(own[1] - own[0], 1e-12)
    parameters = np.column_stack([wanted[0] / b - own[0], np.log(b)])
    kept, h, slices = np.ones(values.shape), np.empty(values.shape), _slices(mean)
    for remaining in range(_ROUNDS if quantile < 1 else 1, 0, -1):
        passes.fit_singly(values, kept, mean, reference.variance, parameters, h, tolerance)
        if remaining > 1:
            h -= mean
            kept = _trim(np.square(h, out=h), slices, quantile)
    return parameters, passes.transform(np.array(x, dtype=float, order="C"), parameters)


def _slices(mean: ndarray) -> list[ndarray]:
    """The features in each of five equal ranges of the rank of `mean`, but for the lowest."""
    edges = np.floor(np.linspace(1, len(mean), _SLICES + 1)[1:-1] + 1e-9).astype(int)
    return [part for part in np.split(np.argsort(mean, kind="stable"), edges)[1:] if len(part)]


def _trim(squares: ndarray, slices: list[ndarray], quantile: float) -> ndarray:
    """Per row, 1 for the features whose `squares` are at most their slice's quantile."""
    kept = np.ones(squares.shape)
    for part in slices:
        # Interpolation never reaches the next value up, so the one below is the limit.
        own, last = squares.take(part, axis=1), int(quantile * (len(part) - 1) + 1e-9)
        kept[:, part] = own <= np.partition(own, last, axis=1)[:, last, None]
    return kept


class _Joint:
    """Newton's method for all arrays, which are coupled through the features' means."""

    def __init__(self, x: ndarray) -> None:
        self._x, n = x, len(x)
        low, high = np.quantile(x, [0.1, 0.75], axis=1)
        # Start where the lowest values are still on the linear part of asinh.
        self.parameters = np.column_stack([-low, -np.log(np.maximum(high - low, 1e-12))])
        self.h, self._q = np.empty(x.shape), np.empty(x.shape)
        self.mean, self._sums = np.empty(x.shape[1]), np.empty((n, passes.SUMS))
        self._inverse: Solver | None = None
        self.variance = 0.0

    def optimize(self, kept: ndarray, tolerance: float) -> bool:
        value, previous = self._evaluate(self.parameters, kept), np.inf
        for _ in range(200):
            gradient = (self._sums[:, :2] / self.variance + self._sums[:, 5:7]).ravel()
            # An old Hessian serves for as long as the steps shrink fast.
            if self._inverse is None or gradient @ self._inverse(gradient) > previous / 10:
                self._inverse = self._inverse_hessian(kept)
            step = -self._inverse(gradient).reshape(-1, 2)
            if not (previous := float(-gradient @ step.ravel())) > tolerance:
                return bool(np.isfinite(value))
            step /= max(np.abs(step[:, 1]).max(), 1)
            for _ in range(30):
                trial = self._evaluate(self.parameters + step, kept)
                if trial <= value + 1e-13 * abs(value):
                    break
                step /= 3
            self.parameters, value = self.parameters + step, trial
        return False

    def _evaluate(self, parameters: ndarray, kept: ndarray) -> float:
        outputs = self.h, self._q, self.mean, self._sums
        squares, cost = passes.evaluate_jointly(self._x, kept, parameters, *outputs)
        count = len(self._x) * kept.sum()
        self.variance = max(squares / count, 1e-300)
        return float(count / 2 * np.log(self.variance) + cost)

    def _inverse_hessian(self, kept: ndarray) -> Solver:
        """Each array has a 2 × 2 block. The features' means and the variance couple them all."""
        n, sums = len(self._x), self._sums
        slopes = np.empty((n, 2, len(kept)), dtype=np.float32)
        passes.fill_slopes(self._x, kept, self.parameters, self._q, slopes)
        pull = sums[:, :2] / self.variance * np.sqrt(2 / (n * kept.sum()))
        blocks = (sums[:, 2:5] / self.variance + sums[:, 7:])[:, [[0, 1], [1, 2]]]
        invert = in_feature_space if n > 2 * len(kept) else directly
        return invert(blocks, slopes, n * self.variance, pull)
