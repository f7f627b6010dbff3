"""Which columns are strongly correlated with an earlier one, without every correlation.

Some of the samples bound a correlation from above: it is at most its part in those, plus the
product of the two columns' lengths in the rest. Only pairs whose bound is high are worked out.
"""

import numpy as np
from numpy import ndarray

_LATER, _EARLIER = 256, 2048  # columns compared at once
_ROUNDING = 1e-3  # of a bound, in float32
_NO_LENGTH = 1e-150  # of a constant column


def echoes(x: ndarray, columns: ndarray, limit: float) -> ndarray:
    """Marks those of `columns` whose correlation with an earlier one is above `limit`."""
    z = x.take(columns, axis=1)
    z -= np.einsum("ij->j", z) / len(z)
    lengths = np.maximum(np.sqrt(np.einsum("ij,ij->j", z, z)), _NO_LENGTH)
    sketch, found = _sketch(z, lengths, limit), np.zeros(len(columns), dtype=bool)
    for start in range(0, len(columns), _LATER):
        later = np.arange(start, min(start + _LATER, len(columns)))
        for first in range(0, later[-1], _EARLIER):
            bounds = sketch[later] @ sketch[first : min(first + _EARLIER, later[-1])].T
            near = np.arange(max(start, first), first + bounds.shape[1])
            bounds[:, bounds.shape[1] - len(near) :][near >= later[:, None]] = -1
            doubtful = bounds.max(axis=1, initial=-1) > limit - _ROUNDING
            if doubtful.any():
                own = later[doubtful]
                rivals = first + np.flatnonzero(bounds[doubtful].max(axis=0) > limit - _ROUNDING)
                exact = z.take(own, axis=1).T @ z.take(rivals, axis=1)
                exact /= np.outer(lengths[own], lengths[rivals])
                found[own] = np.any((exact > limit) & (rivals < own[:, None]), axis=1)
                later = later[~found[later]]
            if not len(later):
                break
    return found


def _sketch(z: ndarray, lengths: ndarray, limit: float) -> ndarray:
    """A row per column: its unit vector in some of the samples, and its length in the rest."""
    # With this share of the samples, the bound clears correlations up to about a half.
    share = min(2.5 * (1 - limit) + 20 / len(z), 1)
    part = z[:: max(int(1 / share), 1)]
    sketch = np.empty((z.shape[1], len(part) + 1), np.float32)
    np.divide(part.T, lengths[:, None], out=sketch[:, :-1])
    rest = 1 - np.einsum("ij,ij->j", part, part) / lengths**2
    sketch[:, -1] = np.sqrt(np.maximum(rest, 0)) * (lengths > _NO_LENGTH)
    return sketch
