"""Follow-up with competing events, for any sampler of event times.

A sampler draws the event from its cumulative incidence, so that some patients never have it. Those
may have a competing event instead. Both causes then keep their incidence curves, and proportional
hazards become those of Fine and Gray (1999).
"""

import numpy as np
from numpy import ndarray
from numpy.random import Generator as Rng

from hetbench.core.cohort import Outcome
from hetbench.numerics.curves import LifeTable, Steps

Curve = tuple[ndarray, ndarray]  # cumulative shares, and the values at them


def as_curve(shares: Steps) -> Curve:
    return np.repeat(shares.values, 2)[1:-1], np.repeat(shares.times, 2)


def competing_times(outcome: Outcome) -> Curve | None:
    """Among the patients who never have the event. All competing causes count as one."""
    if outcome.kind != "competing":
        return None
    table = LifeTable(outcome.value, np.minimum(outcome.status, 2))
    spared, rival = 1 - table.incidence(1).values[-1], table.incidence(2)
    return as_curve(Steps(rival.times, rival.values / max(spared, 1e-12)))


def follow_up(
    event: ndarray, end: ndarray, competing: Curve | None, rng: Rng
) -> tuple[ndarray, ndarray]:
    """Times and statuses of patients who are followed until `end`. No `event` is an infinity."""
    first, cause = event, np.ones(len(event), dtype=int)
    if competing is not None:
        spared = np.isinf(event)
        rival = np.interp(rng.random(len(event)), *competing, right=np.inf)
        first, cause = np.where(spared, rival, event), np.where(spared, 2, 1)
    return np.minimum(first, end), np.where(first <= end, cause, 0)
