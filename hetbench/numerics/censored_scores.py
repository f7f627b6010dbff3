"""Time-dependent AUC and Brier score, weighted by the inverse probability of censoring.

With tied times scikit-survival differs from R's riskRegression, and it has no competing risks.
Status 1 is the event, and more a competing event.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from hetbench.numerics.curves import Steps
from hetbench.numerics.jit import jit


class Weighted(NamedTuple):
    """Samples with their weights at `times`."""

    time: ndarray
    status: ndarray
    ended: ndarray  # per sample: 1 / G(T−) for any event, 0 if censored
    times: ndarray
    ongoing: ndarray  # per time: 1 / G(t); NaN once nobody can be uncensored


def weigh(time: ndarray, status: ndarray, times: ndarray, censoring: Steps) -> Weighted:
    ended, uncensored = np.zeros(len(time)), censoring.at(times)
    ended[status > 0] = 1 / censoring.before(time[status > 0])
    ongoing = 1 / np.where(uncensored > 0, uncensored, np.nan)
    return Weighted(np.array(time, float), np.array(status, np.int64), ended, times * 1.0, ongoing)


def auc_pairs(
    samples: Weighted, score: ndarray, competing_controls: bool, inclusive: bool
) -> ndarray:
    """Weighted concordant pairs (ties count half) and all pairs, shape (2, times).

    Cases have had the event by the time; controls have had none or, if so asked, a competing one.
    Unless `inclusive`, events at the very time are left out.
    """
    return _auc_pairs(
        samples, np.array(score, float), np.argsort(score), competing_controls, inclusive
    )


def brier_sums(samples: Weighted, risk: ndarray) -> ndarray:
    """Weighted squared errors of `risk`, shape (n, times), summed over the samples."""
    view = np.ascontiguousarray(risk, dtype=float).view()
    view.flags.writeable = False
    return _brier_sums(samples, view)


def uninformed_brier_sums(samples: Weighted, risk: ndarray) -> ndarray:
    """`brier_sums`, averaged over all pairings of a sample's outcome with any sample's risk."""
    mean, shape = risk.mean(axis=0), risk.shape
    total = brier_sums(samples, np.zeros(shape)) + brier_sums(samples, np.ones(shape))
    return brier_sums(samples, np.broadcast_to(mean, shape)) + total * risk.var(axis=0)


def time_average(times: ndarray, values: ndarray, start: float, stop: float) -> float:
    """The mean over [start, stop) of the right-continuous step function through the points."""
    widths = np.diff(np.clip(np.append(times, stop), start, stop))
    return float(values[widths > 0] @ widths[widths > 0] / (stop - start))


@jit
def _auc_pairs(
    samples: Weighted, score: ndarray, order: ndarray, competing: bool, inclusive: bool
) -> ndarray:
    times, count = samples.times, len(samples.times)
    pairs, tallies = np.zeros((2, count)), np.zeros((4, count))
    lower, tied_cases, tied_controls, cases = tallies[0], tallies[1], tallies[2], tallies[3]
    for position in range(len(order)):
        i = order[position]
        time, case = samples.time[i], samples.ended[i] * (samples.status[i] == 1)
        rival = samples.ended[i] * (samples.status[i] > 1 and competing)
        for k in range(count):
            over = (time < times[k]) | (inclusive & (time == times[k]))
            tied_cases[k] += case * over
            tied_controls[k] += samples.ongoing[k] if time > times[k] else rival * over
        if position + 1 == len(order) or score[order[position + 1]] != score[i]:
            for k in range(count):
                pairs[0, k] += tied_cases[k] * (lower[k] + tied_controls[k] / 2)
                lower[k] += tied_controls[k]
                cases[k] += tied_cases[k]
                tied_cases[k] = tied_controls[k] = 0.0
    for k in range(count):
        pairs[1, k] = cases[k] * lower[k] if samples.ongoing[k] > 0 else np.nan
    return pairs


@jit
def _brier_sums(samples: Weighted, risk: ndarray) -> ndarray:
    times, ongoing = samples.times, samples.ongoing
    sums = np.zeros(len(times))
    for i in range(len(risk)):
        time, weight, case, own = samples.time[i], samples.ended[i], samples.status[i] == 1, risk[i]
        for k in range(len(times)):
            over = time <= times[k]
            sums[k] += (weight if over else ongoing[k]) * (own[k] - (over & case)) ** 2
    for k in range(len(times)):
        sums[k] += 0 * ongoing[k]  # NaN where censoring leaves the score unknown
    return sums
