"""Each feature cut into bins of about equal counts. A tree needs only the order of the values."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from hetbench.numerics.jit import jit

MOST_BINS = 256
_VALUES_AT_ONCE = 2**15  # so that sorting works within the processor's cache


class Bins(NamedTuple):
    """`codes`, shape (p, n), holds each value's bin. Bin b of feature j ends at `edges[j, b]`."""

    codes: ndarray
    edges: ndarray

    @classmethod
    def of(cls, x: ndarray, order: ndarray, count: int) -> "Bins":
        """At most `count` bins for each column of `x`, whose rows are put in `order`."""
        n, p = x.shape
        codes, edges = np.empty((p, n), np.uint8), np.full((p, count), np.inf)
        width = max(_VALUES_AT_ONCE // n, 8)
        for start in range(0, p, width):
            part = slice(start, start + width)
            columns = np.ascontiguousarray(x[order, part].T)
            _fill(columns, np.sort(columns), codes[part], edges[part])
        return cls(codes, edges)


@jit
def _fill(columns: ndarray, ascending: ndarray, codes: ndarray, edges: ndarray) -> None:
    n, count = columns.shape[1], edges.shape[1]
    for j in range(len(columns)):
        values, column, code = ascending[j], columns[j], codes[j]
        gaps = 0
        for i in range(n - 1):
            gaps += values[i] < values[i + 1]
        for i in range(n):
            code[i] = 0
        start = 0
        for b in range(min(gaps, count - 1)):
            # With few distinct values, each gets a bin, however rare it is.
            stop = start + (1 if gaps < count else max((n - start) // (count - b), 1))
            while stop < n and values[stop - 1] == values[stop]:
                stop += 1
            if stop == n:  # the ties reach the end, so cut before them
                while stop > start and values[stop - 1] == values[n - 1]:
                    stop -= 1
            if stop == start:
                break
            middle = values[stop - 1] / 2 + values[stop] / 2
            edge = edges[j, b] = middle if middle < values[stop] else values[stop - 1]
            for i in range(n):
                code[i] += column[i] > edge
            start = stop
