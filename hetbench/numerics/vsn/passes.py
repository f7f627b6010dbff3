"""The passes over an array's values. A row of `parameters` is (c, log b)."""

import numpy as np
from numpy import ndarray

from hetbench.numerics.jit import jit, kernel

# Entries of `sums`: the squared residuals' half-gradient and half-Hessian, then the gradient and
# Hessian of minus the log Jacobian. Each holds c, log b, and then cc, cb and bb.
SUMS = 10

_SQRT_HALF_BITS = 0x3FE6A09E667F3BCD


@kernel
def _log(value: float) -> float:
    """For positive, finite values. Unlike the C library's, it lets a loop be vectorized."""
    bits = np.float64(value).view(np.int64)
    exponent = (bits - _SQRT_HALF_BITS) >> 52
    mantissa = np.int64(bits - (exponent << 52)).view(np.float64)
    s = (mantissa - 1) / (mantissa + 1)
    u = s * s
    tail = 1 / 11 + u * (1 / 13 + u * (1 / 15 + u * (1 / 17 + u / 19)))
    series = 1 + u * (1 / 3 + u * (1 / 5 + u * (1 / 7 + u * (1 / 9 + u * tail))))
    return float(exponent * 0.6931471805599453 + 2 * s * series)


@kernel
def _transform(x: ndarray, kept: ndarray, c: float, log_b: float, h: ndarray, q: ndarray) -> float:
    """Fill h, and q = 1 / sqrt(1 + z²); return minus the log Jacobian of the kept values."""
    b, cost = np.exp(log_b), 0.0
    for g in range(len(x)):
        z = b * (x[g] + c)
        root = np.sqrt(1 + z * z)
        h[g] = np.copysign(_log(abs(z) + root), z)
        q[g] = 1 / root
        cost += kept[g] * (_log(root) - log_b)
    return cost


@kernel
def _squares(h: ndarray, mean: ndarray, kept: ndarray) -> float:
    total = 0.0
    for g in range(len(h)):
        total += kept[g] * (h[g] - mean[g]) ** 2
    return total


@kernel
def _derive(
    x: ndarray,
    kept: ndarray,
    c: float,
    log_b: float,
    h: ndarray,
    q: ndarray,
    mean: ndarray,
    sums: ndarray,
) -> None:
    b = np.exp(log_b)
    rc = rb = rcc = rcb = rbb = jc = jb = jcc = jcb = jbb = 0.0
    for g in range(len(x)):
        w, slope = kept[g], q[g]
        sine, residual = b * (x[g] + c) * slope, w * (h[g] - mean[g])
        square = slope * slope
        rc += residual * slope
        rb += residual * sine
        rcc += square * (w - residual * sine)
        rcb += slope * (w * sine + residual * square)
        rbb += sine * (w * sine + residual * square)
        jc += w * sine * slope
        jb -= w * square
        jcc += w * square * (2 * square - 1)
        jcb += 2 * w * sine * slope * square
        jbb += 2 * w * sine * sine * square
    sums[0], sums[1], sums[2], sums[3], sums[4] = b * rc, rb, b * b * rcc, b * rcb, rbb
    sums[5], sums[6], sums[7], sums[8], sums[9] = b * jc, jb, b * b * jcc, b * jcb, jbb


@jit
def evaluate_jointly(
    x: ndarray,
    kept: ndarray,
    parameters: ndarray,
    h: ndarray,
    q: ndarray,
    mean: ndarray,
    sums: ndarray,
) -> tuple[float, float]:
    """Fill the last four; return the squared residuals and minus the log Jacobian."""
    squares = cost = 0.0
    for g in range(len(mean)):
        mean[g] = 0.0
    for i in range(len(x)):
        cost += _transform(x[i], kept, parameters[i, 0], parameters[i, 1], h[i], q[i])
        for g in range(len(mean)):
            mean[g] += h[i, g] / len(x)
    for i in range(len(x)):
        squares += _squares(h[i], mean, kept)
        _derive(x[i], kept, parameters[i, 0], parameters[i, 1], h[i], q[i], mean, sums[i])
    return squares, cost


@jit
def fit_singly(
    x: ndarray,
    kept: ndarray,
    mean: ndarray,
    variance: float,
    parameters: ndarray,
    h: ndarray,
    tolerance: float,
) -> None:
    """Fit each array on its own to a frozen `mean` and `variance`; `kept` has a row for each."""
    q, s = np.empty(x.shape[1]), np.empty(SUMS)
    for i in range(len(x)):
        c, log_b = parameters[i, 0], parameters[i, 1]
        step_c, step_b, best = 0.0, 0.0, np.inf
        for _ in range(200):
            value = _transform(x[i], kept[i], c + step_c, log_b + step_b, h[i], q)
            value += _squares(h[i], mean, kept[i]) / (2 * variance)
            if not value <= best + 1e-12 * abs(best):
                step_c, step_b = step_c / 4, step_b / 4
                continue
            c, log_b, best = c + step_c, log_b + step_b, value
            _derive(x[i], kept[i], c, log_b, h[i], q, mean, s)
            gc, gb = s[0] / variance + s[5], s[1] / variance + s[6]
            cc, cb, bb = s[2] / variance + s[7], s[3] / variance + s[8], s[4] / variance + s[9]
            if not (cc > 0 and cc * bb > cb * cb):  # far from the optimum: take each on its own
                cc, cb, bb = abs(cc), 0.0, abs(bb)
            step_c, step_b = (
                (cb * gb - bb * gc) / (cc * bb - cb * cb),
                (cb * gc - cc * gb) / (cc * bb - cb * cb),
            )
            if not -(gc * step_c + gb * step_b) > tolerance:
                break
            shrink = max(abs(step_b), 1.0)
            step_c, step_b = step_c / shrink, step_b / shrink
        parameters[i, 0], parameters[i, 1] = c, log_b


@jit
def transform(x: ndarray, parameters: ndarray) -> ndarray:
    h, q = np.empty(x.shape), np.empty(x.shape[1])
    for i in range(len(x)):
        _transform(x[i], x[i], parameters[i, 0], parameters[i, 1], h[i], q)
    return h


@jit
def fill_slopes(
    x: ndarray, kept: ndarray, parameters: ndarray, q: ndarray, slopes: ndarray
) -> None:
    """The derivatives of h in c and log b, shape (arrays, 2, features)."""
    for i in range(len(x)):
        c, b = parameters[i, 0], np.exp(parameters[i, 1])
        for g in range(len(kept)):
            slope = b * q[i, g] * kept[g]
            slopes[i, 0, g], slopes[i, 1, g] = slope, slope * (x[i, g] + c)
