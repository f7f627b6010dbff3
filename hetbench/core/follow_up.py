"""How far a cohort's follow-up reaches, and the times at which clinicians would look at it."""

import math

import numpy as np
from numpy import ndarray

from hetbench.core.cohort import Cohort, rows_by_label
from hetbench.core.errors import counted

PER_YEAR = {"days": 365.25, "weeks": 365.25 / 7, "months": 12.0, "years": 1.0}
# In months. A cohort gets the last row that its follow-up supports.
_LANDMARKS = (
    (1,), (1, 3), (1, 3, 6), (3, 6, 12), (12, 24), (12, 24, 36), (12, 36, 60), (36, 60, 120),
    (60, 120, 180), (60, 120, 240),
)  # fmt: skip
# A smaller study must not shorten the horizons of all the others.
_FEWEST_TO_SET_A_HORIZON = 20


def supported_horizon(cohort: Cohort) -> float:
    """The latest round time at which a fifth of every study is still followed."""
    if cohort.outcome.horizon is not None:
        return cohort.outcome.horizon
    if times := landmarks(cohort):
        return times[-1]
    return two_digit_horizon(cohort.outcome.value, cohort.study)


def landmarks(cohort: Cohort) -> tuple[float, ...]:
    """Up to three times, such as 1, 3 and 5 years, in the cohort's unit.

    A simulated cohort has none, nor has one that is followed for less than a month.
    """
    outcome = cohort.outcome
    if outcome.horizon is not None or (outcome.unit is None and cohort.truth is not None):
        return ()
    unit = outcome.unit or likely_unit(outcome.value)
    latest = _latest(outcome.value, cohort.study, _FEWEST_TO_SET_A_HORIZON)
    rows = [tuple(_in_unit(months, unit) for months in row) for row in _LANDMARKS]
    # Strictly earlier, since many may be censored at that very time.
    return next((row for row in reversed(rows) if row[-1] < latest), ())


def likely_unit(time: ndarray) -> str:
    """Good enough to choose round horizons, but never to label or convert times."""
    if time.max() > 400:
        return "days"
    return "months" if time.max() > 35 else "years"


def two_digit_horizon(time: ndarray, study: ndarray | None = None) -> float:
    """A well-supported time for data whose clock is not a clinical one."""
    if (latest := _latest(time, study)) <= 0:
        return float(time.max()) or 1.0
    step = 10 ** (math.floor(math.log10(latest)) - 1)
    return float(f"{(math.ceil(latest / step - 1e-9) - 1) * step:.2g}")


def describe_time(time: float, unit: str | None) -> str:
    """Such as `5 years` for 1826 days, or `time 60` if the unit is not known."""
    if unit is None:
        return f"time {time:g}"
    months = round(12 * time / PER_YEAR[unit])
    if months and math.isclose(time, _in_unit(months, unit)):
        return counted(months, "month") if months % 12 else counted(months // 12, "year")
    return f"{time:g} {unit}"


def _latest(time: ndarray, study: ndarray | None, fewest: int = 0) -> float:
    every = list(rows_by_label(study).values())
    studies = [rows for rows in every if len(time[rows]) >= fewest] or [slice(None)]
    return min(np.quantile(time[rows], 0.8, method="lower") for rows in studies)


def _in_unit(months: int, unit: str) -> float:
    """Days and weeks are whole: rounded down, they count the same events as the exact time."""
    time = months / 12 * PER_YEAR[unit]
    return float(math.floor(time)) if unit in ("days", "weeks") else round(time, 4)
