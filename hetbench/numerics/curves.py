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
        """The chance of being uncensored. With `events_first`, tied events are not at risk."""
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


def incidence_from_hazards(own: Steps, competing: Steps, times: ndarray) -> ndarray:
    """Cumulative incidence, shape (n, times), from two causes' cumulative hazards per sample.

    As in CoxBoost: each cause gains its interpolated hazard times the mean survival between
    events, and the two curves are then scaled to add up to one minus survival.
    """
    grid = np.unique(np.concatenate([[0.0], own.times, competing.times]))
    survival = np.exp(-own.at(grid) - competing.at(grid))
    midway = (survival[1:] + survival[:-1]) / 2
    gained = np.zeros((2, *survival.shape))
    for cause, (knots, values) in enumerate((own, competing)):
        place = np.interp(grid, np.append(0, knots), np.arange(len(values)))
        below, share = place.astype(int), (place % 1)[:, None]
        hazard = values[below] * (1 - share) + values[np.ceil(place).astype(int)] * share
        gained[cause, 0] = hazard[0]
        gained[cause, 1:] = hazard[0] + np.cumsum(np.diff(hazard, axis=0) * midway, axis=0)
    incidence = gained[0] / np.maximum(gained.sum(axis=0), 1e-300) * (1 - survival)
    return incidence[grid.searchsorted(times, side="right") - 1].T
