"""Products of chosen columns for several fits at once, each with its own choice.

The matrix is read from memory once, in tiles that stay in the cache while every fit takes its turn.
BLAS would copy the matrix first, which for a dozen fits costs more than multiplying.
"""

import numpy as np
from numpy import ndarray

from hetbench.numerics.jit import kernel

_MOST_TILE_ROWS = 1536
_TILE_COLUMNS = 4


@kernel
def _project_four(matrix: ndarray, picked: ndarray, start: int, v: ndarray, out: ndarray) -> None:
    """Add the products of up to four columns with `v`, which begins at their row `start`."""
    last, stop = len(picked) - 1, start + len(v)
    a, b = matrix[picked[0], start:stop], matrix[picked[min(1, last)], start:stop]
    c, d = matrix[picked[min(2, last)], start:stop], matrix[picked[last], start:stop]
    sa = sb = sc = sd = v.dtype.type(0)
    for i in range(len(v)):
        sa += a[i] * v[i]
        sb += b[i] * v[i]
        sc += c[i] * v[i]
        sd += d[i] * v[i]
    sums = sa, sb, sc, sd
    for k in range(len(picked)):
        out[k] += sums[k]


@kernel
def _combine_four(matrix: ndarray, picked: ndarray, start: int, v: ndarray, by: ndarray) -> None:
    last, stop, cast = len(picked) - 1, start + len(v), v.dtype.type
    a, b = matrix[picked[0], start:stop], matrix[picked[min(1, last)], start:stop]
    c, d = matrix[picked[min(2, last)], start:stop], matrix[picked[last], start:stop]
    fa, fb = cast(by[0]), cast(by[1] if last > 0 else 0.0)
    fc, fd = cast(by[2] if last > 1 else 0.0), cast(by[3] if last > 2 else 0.0)
    for i in range(len(v)):
        v[i] += fa * a[i] + fb * b[i] + fc * c[i] + fd * d[i]


@kernel
def multiply(
    matrix: ndarray,
    picked: ndarray,
    counts: ndarray,
    by_column: ndarray,
    by_sample: ndarray,
    cursors: ndarray,
    combine: np.bool_,
) -> None:
    """For each fit f, with X = matrix[picked[f, :counts[f]]] and `picked` ascending, set
    by_sample[f] = by_column[f] @ X if `combine`, and otherwise by_column[f] = X @ by_sample[f].

    `by_sample` has the matrix's precision, and `cursors` is room for an integer per fit.
    """
    fits, n = by_sample.shape
    for f in range(fits):
        if combine:
            for i in range(n):
                by_sample[f, i] = 0
        else:
            for k in range(counts[f]):
                by_column[f, k] = 0
    tiles = (n - 1) // _MOST_TILE_ROWS + 1
    rows = ((n - 1) // tiles // 32 + 1) * 32
    for start in range(0, n, rows):
        for f in range(fits):
            cursors[f] = 0
        edge = 0
        while edge < len(matrix):
            upcoming = len(matrix)
            for f in range(fits):
                k, v = cursors[f], by_sample[f, start : start + rows]
                while k < counts[f] and picked[f, k] < edge + _TILE_COLUMNS:
                    four = picked[f, k : min(k + 4, counts[f])]
                    if combine:
                        _combine_four(matrix, four, start, v, by_column[f, k:])
                    else:
                        _project_four(matrix, four, start, v, by_column[f, k:])
                    k += 4
                cursors[f] = k
                if k < counts[f]:
                    upcoming = min(upcoming, picked[f, k])
            edge = upcoming
