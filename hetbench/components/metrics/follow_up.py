"""What time-dependent metrics share: horizons, and weights that make up for censoring."""

from collections.abc import Iterator
from weakref import WeakKeyDictionary

from numpy import ndarray

from hetbench.core.cohort import Cohort, Outcome, Rows, rows_by_label
from hetbench.core.errors import SettingError
from hetbench.core.follow_up import landmarks, supported_horizon
from hetbench.core.prediction import Prediction
from hetbench.numerics.censored_scores import Weighted, weigh
from hetbench.numerics.curves import LifeTable, Steps
from hetbench.numerics.influence import Censored

_CURVES: WeakKeyDictionary[Outcome, tuple[ndarray | None, dict[str, Steps]]] = WeakKeyDictionary()


def even_times(cohort: Cohort, count: int) -> tuple[float, ...]:
    horizon = supported_horizon(cohort)
    return (*(float(f"{horizon * step / count:.3g}") for step in range(1, count)), horizon)


def reporting_times(cohort: Cohort) -> tuple[float, ...]:
    """The few times at which to report a score: clinical landmarks, or else three even ones."""
    return landmarks(cohort) or even_times(cohort, 3)


def check_times(times: tuple[float, ...]) -> None:
    if len(set(times)) < len(times):
        raise SettingError("times", times, "a time is repeated. Give each once.")


def censoring_by_study(
    prediction: Prediction, for_pairs: bool = False
) -> Iterator[tuple[Rows, Steps]]:
    """Each study's test rows, with its censoring curve in the cohort that they come from.

    A fold alone would be too small for the curve, and the training cohort may be followed
    differently. `for_pairs` gives only rows that may be compared: see `Prediction.groups`.
    """
    origin = prediction.origin
    outcome, study = (
        (origin.outcome, origin.study) if origin else (prediction.outcome, prediction.study)
    )
    if outcome not in _CURVES or _CURVES[outcome][0] is not study:
        _CURVES[outcome] = (
            study,
            {
                name: LifeTable(outcome.value[rows], outcome.status[rows]).censoring()
                for name, rows in rows_by_label(study).items()
            },
        )
    own = prediction.study
    for rows in prediction.groups() if for_pairs else rows_by_label(own).values():
        yield rows, _CURVES[outcome][1]["" if own is None else str(own[rows][0])]


def weighted_by_study(
    prediction: Prediction, times: ndarray, for_pairs: bool = False
) -> Iterator[tuple[Rows, Weighted]]:
    outcome = prediction.outcome
    for rows, curve in censoring_by_study(prediction, for_pairs):
        yield rows, weigh(outcome.value[rows], outcome.status[rows], times, curve)


def censored(prediction: Prediction) -> Censored:
    """The follow-up of one study's test patients, for their influence on a score."""
    return Censored(prediction.outcome.value, prediction.outcome.status)
