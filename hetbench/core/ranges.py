"""The values that training saw, against which those of new samples are judged."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from hetbench.core.memory import pieces
from hetbench.core.portable import portable


@portable("ranges")
@dataclass(frozen=True, eq=False)
class Ranges:
    """The least, median and greatest value of each named column, and its standard deviation."""

    names: ndarray
    low: ndarray
    middle: ndarray
    high: ndarray
    spread: ndarray

    @classmethod
    def of(cls, names: ndarray, x: ndarray) -> "Ranges":
        summaries = np.empty((4, x.shape[1]))
        for part in pieces(x.shape[1], len(x)):
            summaries[:, part] = _summaries(x[:, part])
        return cls(names, *summaries)

    @classmethod
    def spanning(cls, ranges: Sequence["Ranges"]) -> "Ranges":
        """The ranges of several studies taken together."""
        middles = np.array([own.middle for own in ranges])
        return cls(
            ranges[0].names,
            np.min([own.low for own in ranges], axis=0),
            middles.mean(axis=0),
            np.max([own.high for own in ranges], axis=0),
            np.max([own.spread for own in ranges], axis=0) + np.ptp(middles, axis=0),
        )

    def take(self, columns: ndarray) -> "Ranges":
        return Ranges(*(values[columns] for values in vars(self).values()))

    def beyond(self, x: ndarray, widths: float) -> ndarray:
        """Which values lie outside their column's range by more than so many of its widths.

        For a column with a long right tail, such as counts, widths are on a log scale.
        """
        margin = widths * (self.high - self.low)
        least, most = self.low - margin, self.high + margin
        skewed = (self.low >= 0) & (self.high - self.middle > 2 * (self.middle - self.low))
        low, middle, high = self.low[skewed], self.middle[skewed], self.high[skewed]
        near_zero = np.maximum(middle, high / 100) / 10
        least[skewed] = np.where(low > 0, low * (low / high) ** widths, -near_zero)
        most[skewed] = high * (high / np.maximum(low, near_zero)) ** widths
        return ((x < least) | (x > most)) & (self.high > self.low)


def _summaries(x: ndarray) -> list[ndarray]:
    """One sort is many times faster than numpy's median of columns with gaps."""
    ordered = np.sort(np.ascontiguousarray(x.T))  # gaps come last
    last, columns = np.sum(~np.isnan(ordered), axis=1) - 1, np.arange(len(ordered))
    middle = (ordered[columns, last // 2] + ordered[columns, (last + 1) // 2]) / 2
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # empty columns
        return [ordered[:, 0], middle, ordered[columns, last], np.nanstd(ordered, axis=1)]
