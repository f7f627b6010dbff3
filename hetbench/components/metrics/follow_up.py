"""What time-dependent metrics share: horizons, and weights that make up for censoring."""

import math
from collections.abc import Iterator
from weakref import WeakKeyDictionary

import numpy as np
from numpy import ndarray

from hetbench.core.cohort import Cohort, Outcome, Rows, rows_by_label
from hetbench.core.errors import SettingError
from hetbench.core.prediction import Prediction
from hetbench.numerics.censored_scores import Weighted, weigh
from hetbench.numerics.curves import LifeTable, Steps

_CURVES: WeakKeyDictionary[Outcome, dict[str, Steps]] = WeakKeyDictionary()


def _studies(labels: ndarray | None) -> dict[str, Rows]:
    return {"": slice(None)} if labels is None else rows_by_label(labels)


def supported_horizon(cohort: Cohort) -> float:
    """The latest time at which a fifth of every study is still followed, to two digits."""
    if cohort.outcome.horizon is not None:
        return cohort.outcome.horizon
    time = cohort.outcome.value
    latest = min(
        np.quantile(time[rows], 0.8, method="lower") for rows in _studies(cohort.study).values()
    )
    if latest <= 0:
        return float(time.max()) or 1.0
    unit = 10 ** (math.floor(math.log10(latest)) - 1)
    # Strictly earlier, since many may be censored at that very time.
    return float(f"{(math.ceil(latest / unit - 1e-9) - 1) * unit:.2g}")


def even_times(cohort: Cohort, count: int) -> tuple[float, ...]:
    horizon = supported_horizon(cohort)
    return tuple(float(f"{horizon * step / count:.3g}") for step in range(1, count + 1))


def check_times(times: tuple[float, ...]) -> None:
    if len(set(times)) < len(times):
        raise SettingError("times", times, "a time is repeated. Give each once.")


def censoring_by_study(prediction: Prediction) -> Iterator[tuple[Rows, Steps]]:
    """Each study's test rows, with its censoring curve in the cohort that they come from.

    A fold alone would be too small for the curve, and the training cohort may be followed
    differently.
    """
    origin = prediction.origin
    outcome, study = (
        (origin.outcome, origin.study) if origin else (prediction.outcome, prediction.study)
    )
    if outcome not in _CURVES:
        _CURVES[outcome] = {
            name: LifeTable(outcome.value[rows], outcome.status[rows]).censoring()
            for name, rows in _studies(study).items()
        }
    for name, rows in _studies(prediction.study).items():
        yield rows, _CURVES[outcome][name]


def weighted_by_study(prediction: Prediction, times: ndarray) -> Iterator[tuple[Rows, Weighted]]:
    outcome = prediction.outcome
    for rows, curve in censoring_by_study(prediction):
        yield rows, weigh(outcome.value[rows], outcome.status[rows], times, curve)
