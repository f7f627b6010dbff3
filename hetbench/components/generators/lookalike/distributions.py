"""A covariate as one or more ordered variables, each of which can be tied to others."""

from dataclasses import dataclass

import numpy as np
from numpy import ndarray
from numpy.random import Generator as Rng

from hetbench.core.cohort import Rows, is_missing

_MOST_LEVELS = 10


@dataclass(frozen=True, eq=False)
class Distribution:
    """`variables` is patients × variables, with NaN where one does not apply.

    A number is one variable. A category has a yes or no for each of its common `levels`, which is
    asked only if all earlier ones were a no. So its levels need no order.
    """

    values: ndarray
    levels: tuple[str, ...]
    variables: ndarray

    @classmethod
    def of(cls, values: ndarray) -> "Distribution":
        if values.dtype.kind == "f":
            return cls(values, (), values[:, None])
        asked = ~is_missing(values)
        names, counts = np.unique(values[asked], return_counts=True)
        levels = names[np.argsort(-counts, kind="stable")][:-1][:_MOST_LEVELS].tolist()
        variables = np.full((len(values), len(levels)), np.nan)
        for column, level in enumerate(levels):
            variables[asked, column] = values[asked] == level
            asked &= values != level
        return cls(values, tuple(levels), variables)

    def take(self, rows: Rows) -> "Distribution":
        return Distribution(self.values[rows], self.levels, self.variables[rows])

    def draw(self, shares: ndarray, rng: Rng) -> ndarray:
        """New values, from each variable's rank as a share. Gaps come at random."""
        drawn = rng.choice(self.values, len(shares))
        known, filled = self.values[~is_missing(self.values)], ~is_missing(drawn)
        if not filled.any():
            return drawn
        shares = shares[filled]
        if self.values.dtype.kind == "f":
            drawn[filled] = np.quantile(known, shares[:, 0], method="inverted_cdf")
            return drawn
        others = known[~np.isin(known, self.levels)]
        chosen = rng.choice(others if len(others) else known, len(shares))
        for column in reversed(range(len(self.levels))):
            answers = self.variables[:, column]
            if (answers == 1).any():
                chosen[shares[:, column] >= 1 - np.nanmean(answers)] = self.levels[column]
        drawn[filled] = chosen
        return drawn
