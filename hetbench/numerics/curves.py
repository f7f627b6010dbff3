"""Nonparametric survival curves. Status 0 is censored, 1 the event, and more a competing event.

scikit-survival's estimators take no weights, and spend far longer checking input than computing.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray


class Steps(NamedTuple):
    """A right-continuous step function; `values[0]` holds before the first of `times`."""

    times: ndarray
    values: ndarray

    def at(self, times: ndarray | float) -> ndarray:
        return self.values[self.times.searchsorted(times, side="right")]

    def before(self, times: ndarray | float) -> ndarray:
        """The limit from the left."""
        return self.values[self.times.searchsorted(times, side="left")]


class LifeTable:
    """Weighted counts at each distinct time."""

    def __init__(self, time: ndarray, status: ndarray, weights: ndarray | None = None) -> None:
        self.times, self._slot = np.unique(time, return_inverse=True)
        self._status, self._weights = status, np.ones(len(time)) if weights is None else weights
        self._at_risk = np.cumsum(self._count(True)[::-1])[::-1]

    def survival(self) -> Steps:
        """Kaplan-Meier, for freedom from any event."""
        return self._product(self._rate(self._status > 0))

    def cumulative_hazard(self, cause: int = 1) -> Steps:
        """Nelson-Aalen. Cause 0 gives the hazard of censoring."""
        return self._sum(self._rate(self._status == cause))

    def incidence(self, cause: int = 1) -> Steps:
        """Aalen-Johansen; without competing events, one minus Kaplan-Meier."""
        return self._sum(self.survival().values[:-1] * self._rate(self._status == cause))

    def censoring(self, *, events_first: bool = True) -> Steps:
        """The chance of being uncensored. With `events_first`, tied events are not at risk of it."""
        leaving = self._count(self._status > 0) if events_first else 0
        return self._product(self._rate(self._status == 0, leaving))

    def _count(self, chosen: ndarray | bool) -> ndarray:
        return np.bincount(self._slot, self._weights * chosen, len(self.times))

    def _rate(self, chosen: ndarray, leaving: ndarray | int = 0) -> ndarray:
        return np.minimum(self._count(chosen) / np.maximum(self._at_risk - leaving, 1e-300), 1)

    def _sum(self, jumps: ndarray) -> Steps:
        return Steps(self.times, np.concatenate([[0.0], np.cumsum(jumps)]))

    def _product(self, rates: ndarray) -> Steps:
        return Steps(self.times, np.concatenate([[1.0], np.cumprod(1 - rates)]))


def incidence_from_hazards(own: ndarray, competing: ndarray) -> ndarray:
    """Cumulative incidence from two cumulative hazards, each of shape (n, times).

    The chance of any event at a time is shared between the causes in proportion to their hazards'
    jumps. The result has one more column, the first, for all earlier times.
    """
    total = np.pad(own + competing, ((0, 0), (1, 0)))
    jumps = np.diff(own, axis=1, prepend=0)
    share = np.divide(jumps, np.diff(total, axis=1), out=jumps, where=jumps > 0)
    return np.pad(np.cumsum(-np.diff(np.exp(-total), axis=1) * share, axis=1), ((0, 0), (1, 0)))
