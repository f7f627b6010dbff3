"""Fine and Gray's sandwich variance, which allows for the censoring weights being estimated."""

import numpy as np
from numpy import ndarray

from hetbench.numerics.cox_regression import Fit
from hetbench.numerics.curves import LifeTable


def sandwich_errors(time: ndarray, status: ndarray, x: ndarray, fit: Fit) -> ndarray:
    """Standard errors of an unweighted fit with Breslow ties, as cmprsk's crr gives them."""
    events, deaths = np.unique(time[status == 1], return_counts=True)
    censoring = LifeTable(time, status).censoring(events_first=False)
    lingering = (status > 1)[:, None] & (time[:, None] < events)
    fading = lingering * censoring.before(events) / censoring.before(time)[:, None]
    eta = x @ fit.coefficients
    risks = ((time[:, None] >= events) + fading) * np.exp(eta - eta.max())[:, None]
    expected = risks * deaths / risks.sum(axis=0)
    means = expected.T @ x / deaths[:, None]
    martingale = ((time[:, None] == events) & (status == 1)[:, None]) - expected
    own = martingale.sum(axis=1)[:, None] * x - martingale @ means

    # What the score owes to those who linger, for the events after each censoring.
    losses, lost = np.unique(time[status == 0], return_counts=True)
    later, earlier = events >= losses[:, None], time < losses[:, None]
    owed = expected * lingering
    pull = (later @ owed.T * earlier) @ x - (earlier @ owed * later) @ means
    at_risk = ~earlier
    exposed = at_risk.sum(axis=1, keepdims=True)
    surprise = ((time == losses[:, None]) & (status == 0)) - at_risk * lost[:, None] / exposed
    influence = (own + surprise.T @ (pull / exposed)) @ np.linalg.pinv(fit.information)
    return np.sqrt(np.sum(influence**2, axis=0))
