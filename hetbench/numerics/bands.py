"""Pointwise 95% bands for the chance of the event by each time."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from hetbench.numerics.curves import LifeTable


class Band(NamedTuple):
    """A step function with its standard error and limits, each from `times` on."""

    times: ndarray
    incidence: ndarray
    se: ndarray
    low: ndarray
    high: ndarray

    def at(self, times: ndarray | float) -> "Band":
        """NaN after the last follow-up, unless nobody was left by then."""
        places = self.times.searchsorted(times, side="right") - 1
        unknown = (times > self.times[-1]) & (self.incidence[-1] < 1)
        return Band(np.asarray(times), *(np.where(unknown, np.nan, v[places]) for v in self[1:]))


def incidence_band(time: ndarray, status: ndarray) -> Band:
    """Aalen-Johansen, with the delta method's variance; without competing events, these are one
    minus Kaplan-Meier, and Greenwood's. The limits are those of survfit's `log-log`."""
    from scipy.special import ndtri

    table = LifeTable(time, status)
    slot = table.times.searchsorted(time)
    at_risk = np.cumsum(np.bincount(slot)[::-1])[::-1].astype(float)
    ended, events = np.bincount(slot, status > 0), np.bincount(slot, status == 1)
    incidence, before = table.incidence().values[1:], table.survival().values[:-1]

    def to_come(weights: ndarray) -> ndarray:
        """Σ weight × (the incidence gained since), over the times so far."""
        return incidence * np.cumsum(weights) - np.cumsum(weights * incidence)

    greenwood = ended / (at_risk * np.maximum(at_risk - ended, 1))
    variance = incidence * to_come(greenwood) - to_come(greenwood * incidence)
    variance += np.cumsum(before**2 * events * (at_risk - events) / at_risk**3)
    variance -= 2 * to_come(before * events / at_risk**2)
    se, free = np.sqrt(np.maximum(variance, 0)), np.maximum(1 - incidence, 0)
    with np.errstate(all="ignore"):
        stretch = np.exp(ndtri(0.975) * se / (free * -np.log(free)))
        low, high = 1 - free ** (1 / stretch), 1 - free**stretch
    return Band(*(np.append(0.0, values) for values in (table.times, incidence, se, low, high)))
