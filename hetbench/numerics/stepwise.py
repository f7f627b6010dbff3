"""Stepwise selection by AIC, with the moves of R's `step`, but without fitting every candidate.

One information matrix gives the score test of every addition and the Wald test of every removal.
These are close to the likelihood ratios, so only the moves that could be the best are fitted.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy import ndarray

from hetbench.numerics.likelihoods import Likelihood, Maximum

Direction = Literal["forward", "backward", "both"]

# A likelihood ratio is taken to be at most this many times its score statistic, and at least its
# Wald statistic divided by this.
_SCORE_MARGIN = 2.0
_WALD_MARGIN = 1.3


class Move(NamedTuple):
    hope: float  # the most by which it may lower the AIC
    chosen: ndarray
    start: ndarray


@dataclass(frozen=True, eq=False)
class Search:
    """The first `fixed` columns are in every model. Each other one costs `penalty`."""

    likelihood: Likelihood
    columns: ndarray
    direction: Direction
    fixed: int = 0
    penalty: float = 2.0
    ridge: float = 0.0

    def run(self) -> ndarray:
        """Each column's coefficient in the last model. Raises `NoMaximum` if a fit has none."""
        chosen = np.arange(self.fixed if self.direction == "forward" else len(self.columns))
        fit = self.likelihood.maximize(self.columns[chosen], ridge=self.ridge)
        while better := self._best_neighbour(chosen, fit):
            chosen, fit = better
        coefficients = np.zeros(len(self.columns))
        coefficients[chosen] = fit.coefficients
        return coefficients

    def _best_neighbour(self, chosen: ndarray, fit: Maximum) -> tuple[ndarray, Maximum] | None:
        covariance, moves = np.linalg.inv(fit.information), list[Move]()
        if self.direction != "forward":
            moves += self._removals(chosen, fit, covariance)
        if self.direction != "backward":
            moves += self._additions(chosen, fit, covariance)
        best, best_gain = None, 1e-7
        for move in sorted(moves, key=lambda move: -move.hope):
            if move.hope <= best_gain:
                break
            new = self.likelihood.maximize(self.columns[move.chosen], move.start, self.ridge)
            gain = 2 * (new.loglik - fit.loglik) - self.penalty * (len(move.chosen) - len(chosen))
            if gain > best_gain:
                best, best_gain = (move.chosen, new), gain
        return best

    def _removals(self, chosen: ndarray, fit: Maximum, covariance: ndarray) -> Iterator[Move]:
        beta, variance, places = fit.coefficients, np.diag(covariance), np.arange(len(chosen))
        hopes = self.penalty - beta**2 / variance / _WALD_MARGIN
        for place in np.flatnonzero((hopes > 0) & (places >= self.fixed)):
            start = beta - covariance[place] * (beta[place] / variance[place])
            yield Move(hopes[place], chosen[places != place], start[places != place])

    def _additions(self, chosen: ndarray, fit: Maximum, covariance: ndarray) -> Iterator[Move]:
        absent = np.delete(np.arange(len(self.columns)), chosen)
        inside, outside = self.columns[chosen], self.columns[absent]
        _, residual, curved = self.likelihood.evaluate(fit.coefficients @ inside, outside)
        shared = curved @ inside.T
        explained = shared @ covariance
        variance = np.sum(curved * outside, axis=1) - np.sum(explained * shared, axis=1)
        variance = np.where(variance > 1e-6, variance + self.ridge, np.inf)
        hopes = _SCORE_MARGIN * (outside @ residual) ** 2 / variance - self.penalty
        for place in np.flatnonzero(hopes > 0):
            start = np.append(fit.coefficients, 0)
            yield Move(hopes[place], np.append(chosen, absent[place]), start)
