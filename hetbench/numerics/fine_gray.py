"""Fine and Gray's sandwich variance, which allows for the censoring weights being estimated."""

import numpy as np
from numpy import ndarray

from hetbench.numerics.cox_regression import Fit
from hetbench.numerics.curves import LifeTable


def sandwich_errors(time: ndarray, status: ndarray, x: ndarray, fit: Fit) -> ndarray:
    """Standard errors of an unweighted fit with Breslow ties, as cmprsk's crr gives them.

    All sums over risk sets are running sums over the distinct times. Patients with a competing
    event linger in later risk sets, and fade with the censoring curve.
    """
    censoring = LifeTable(time, status).censoring(events_first=False)
    slot, uncensored = censoring.times.searchsorted(time), censoring.values[:-1, None]

    def by_time(values: ndarray) -> ndarray:
        totals = np.zeros((len(uncensored), values.shape[1]))
        np.add.at(totals, slot, values)
        return totals

    def centered(patients: ndarray, events: ndarray) -> ndarray:
        """Σ risk × hazard × (x − mean), from sums of risk × (1, x) and of hazard × (1, mean)."""
        return patients[:, 1:] * events[:, :1] - patients[:, :1] * events[:, 1:]

    eta, died, lost = x @ fit.coefficients, (status == 1)[:, None], (status == 0)[:, None]
    risks = np.exp(eta - eta.max())[:, None] * np.column_stack([np.ones(len(x)), x])
    lingering = risks * (status > 1)[:, None] / uncensored[slot]
    lingered = np.cumsum(by_time(lingering), axis=0) - by_time(lingering)
    sums = _from_here_on(by_time(risks)) + uncensored * lingered
    total = np.maximum(sums[:, :1], 1e-300)
    means = sums / total
    hazards = by_time(died) / total * means
    fading = uncensored * hazards
    to_come = _from_here_on(fading)
    own = died * (x - means[slot, 1:]) - centered(risks, np.cumsum(hazards, axis=0)[slot])
    own -= centered(lingering, (to_come - fading)[slot])

    # What the score owes to those who linger, for the events after each censoring.
    exposed = _from_here_on(np.bincount(slot)[:, None])
    pull = centered(lingered, to_come) / exposed
    owed = lost * pull[slot] - np.cumsum(pull * by_time(lost) / exposed, axis=0)[slot]
    influence = (own + owed) @ np.linalg.pinv(fit.information)
    return np.sqrt(np.sum(influence**2, axis=0))


def _from_here_on(values: ndarray) -> ndarray:
    return np.cumsum(values[::-1], axis=0)[::-1]
