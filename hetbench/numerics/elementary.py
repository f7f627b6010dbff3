"""exp and log for compiled loops, accurate to about 1e-14.

The C library's take one number at a time, and were most of a likelihood's cost. These have no calls
and no branches, so the compiler vectorizes the loops around them.
"""

import math

import numpy as np

from hetbench.numerics.jit import kernel

_LOG_2 = math.log(2)
_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(12, -1, -1))
_ATANH_SERIES = tuple(2 / k for k in range(21, 0, -2))
# An integer that is added to this number appears in its lowest bits.
_SHIFTER = 2.0**52
_BIAS, _MANTISSA_BITS = 1023, 52
_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
_NEGLIGIBLE = -600.0


@kernel
def decay(x: float) -> float:
    """exp(x) for x <= 0. It is zero before products with it would be subnormal, and so slow."""
    twos = np.rint(x / _LOG_2)
    rest, total = x - twos * _LOG_2, 0.0
    for coefficient in _EXP_SERIES:
        total = total * rest + coefficient
    exponent = np.float64(twos + (_SHIFTER + _BIAS)).view(np.int64)
    power = np.int64(exponent << _MANTISSA_BITS).view(np.float64)
    return 0.0 if x < _NEGLIGIBLE else total * power


@kernel
def log(x: float) -> float:
    """For a positive, finite x."""
    bits = np.float64(x).view(np.int64)
    biased = np.uint64(bits - _ROOT_HALF_BITS + (_BIAS << _MANTISSA_BITS)) >> _MANTISSA_BITS
    twos = np.int64(biased) - _BIAS
    mantissa = np.int64(bits - (twos << _MANTISSA_BITS)).view(np.float64)
    s, total = (mantissa - 1) / (mantissa + 1), 0.0
    for coefficient in _ATANH_SERIES:
        total = total * (s * s) + coefficient
    return np.int32(twos) * _LOG_2 + s * total
