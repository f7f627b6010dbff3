"""`patients.csv`: who is in each study, and what is not known of them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy import ndarray

from hetbench.core.cohort import TIMED, Outcome, is_missing
from hetbench.core.workflow import Fitted
from hetbench.numerics.curves import LifeTable

# A number with no more values than this, such as a stage, is counted by value.
_MOST_VALUES = 6
_MOST_LEVELS = 12


def patient_table(fitted: Fitted) -> pd.DataFrame:
    """A row per characteristic, and a column for training, for all test studies, and for each."""
    cohort, tests, columns = fitted.cohort, dict(fitted.unseen), {}
    covariates = cohort.clinical_covariates
    if not fitted.workflow.validation.blind:
        columns[f"Training ({fitted.split.name})"] = np.flatnonzero(fitted.split.weights)
    if len(tests) > 1:
        columns[f"All {len(tests)} test studies"] = np.concatenate(list(tests.values()))
    columns |= tests
    gaps = np.isnan(cohort.x).mean(axis=1)
    everyone = np.unique(np.concatenate(list(columns.values())))
    levels = {name: _levels(cohort.covariates[name][everyone]) for name in covariates}
    table = {}
    for heading, rows in columns.items():
        facts = dict(_outcome(cohort.outcome.take(rows)))
        facts["Feature values missing"] = f"{gaps[rows].mean():.1%}"
        for name in covariates:
            facts.update(_covariate(name, cohort.covariates[name][rows], levels[name]))
        table[heading] = facts
    return pd.DataFrame(table)


def _outcome(outcome: Outcome) -> Iterator[tuple[str, str]]:
    yield "Patients", str(len(outcome.value))
    if outcome.kind == "continuous":
        yield "Outcome, median (quartiles)", _quartiles(outcome.value)
        return
    yield "Events" if outcome.kind in TIMED else "Cases", _share(outcome.event)
    if outcome.kind == "competing":
        yield "Competing events", _share(outcome.status > 1)
    if outcome.kind in TIMED:
        times, followed = LifeTable(outcome.value, outcome.status).censoring(events_first=False)
        later = times[followed[1:] <= 0.5]
        unit = f", {outcome.unit}" if outcome.unit else ""
        yield f"Median follow-up{unit}", f"{later[0]:.4g}" if len(later) else "not reached"


def _levels(values: ndarray) -> ndarray | None:
    """The levels to count, or None for a measurement."""
    levels, counts = np.unique(values[~is_missing(values)], return_counts=True)
    if values.dtype.kind == "f" and len(levels) > _MOST_VALUES:
        return None
    return np.sort(levels[np.argsort(-counts, kind="stable")[:_MOST_LEVELS]])


def _covariate(name: str, values: ndarray, levels: ndarray | None) -> Iterator[tuple[str, str]]:
    missing = is_missing(values)
    if levels is None:
        yield f"{name}, median (quartiles)", _quartiles(values[~missing])
    else:
        for level in levels:
            shown = f"{level:g}" if values.dtype.kind == "f" else level
            yield f"{name} = {shown}", "–" if missing.all() else _share(values == level)
        if len(levels) == _MOST_LEVELS:
            yield f"{name}, other values", _share(~missing & ~np.isin(values, levels))
    yield f"{name}, missing", _share(missing)


def _share(chosen: ndarray) -> str:
    return f"{chosen.sum()} ({chosen.mean():.0%})"


def _quartiles(values: ndarray) -> str:
    if not len(values):
        return "–"
    quartiles = np.quantile(values, [0.5, 0.25, 0.75])
    median, low, high = (np.format_float_positional(q, 3, False, False, "-") for q in quartiles)
    return f"{median} ({low} to {high})"
