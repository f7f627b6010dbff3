"""Squared errors of predicted probabilities."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy import ndarray

from hetbench.components.metrics import follow_up
from hetbench.core.cohort import TIMED, Cohort
from hetbench.core.component import Count, NonNegative, Positive, component
from hetbench.core.contracts import Metric
from hetbench.core.errors import SettingError, Undefined
from hetbench.core.follow_up import supported_horizon
from hetbench.core.prediction import Prediction
from hetbench.numerics.censored_scores import (
    Weighted,
    brier_sums,
    time_average,
    uninformed_brier_sums,
)
from hetbench.numerics.influence import influence_on_mean

Sums = Callable[[Weighted, ndarray], ndarray]
_UNKNOWN = "follow-up ends too early, or the model has no probability for some sample"


def _curve(prediction: Prediction, times: ndarray, sums: Sums) -> ndarray:
    risk, total = prediction.probability(times), np.zeros(len(times))
    for rows, samples in follow_up.weighted_by_study(prediction, times):
        total += sums(samples, risk[rows])
    return total / len(risk)


def _influences(prediction: Prediction, times: ndarray) -> ndarray:
    censored = follow_up.censored(prediction)
    columns = [
        censored.mean_influence((risk - censored.cases(time)) ** 2, time)
        for time, risk in zip(times, prediction.probability(times).T, strict=True)
    ]
    return np.column_stack(columns)


class _SquaredError(Metric):
    needs = {"probability"}
    direction = "lower"
    bounds = (0, 1)
    overshoots = True  # through the censoring weights


@component("metric", "brier")
class Brier(_SquaredError):
    """Brier score

    The mean squared error of the predicted probability: of being a case or, weighted for
    censoring, of the event by each time.

    times: by default twenty, up to the latest well-supported time.
    """

    times: tuple[NonNegative, ...] = ()

    outcomes = {"binary", *TIMED}
    undefined_reason = _UNKNOWN

    def resolve(self, cohort: Cohort) -> "Brier":
        follow_up.check_times(self.times)
        if cohort.outcome.kind == "binary":
            return replace(self, times=())
        return replace(self, times=self.times or follow_up.even_times(cohort, 20))

    def score(self, prediction: Prediction) -> float | ndarray:
        if prediction.outcome.kind == "binary":
            return float(np.mean((prediction.probability() - prediction.outcome.value) ** 2))
        return _curve(prediction, np.array(self.times, dtype=float), brier_sums)

    def no_information(self, prediction: Prediction) -> float | ndarray:
        if prediction.outcome.kind == "binary":
            chance, case = prediction.probability(), prediction.outcome.value
            return float(np.mean((chance.mean() - case) ** 2) + chance.var())
        return _curve(prediction, np.array(self.times, dtype=float), uninformed_brier_sums)

    def influence(self, prediction: Prediction) -> ndarray:
        outcome = prediction.outcome
        if outcome.kind == "binary":
            return influence_on_mean((prediction.probability() - outcome.value) ** 2)
        times = np.array(self.times, dtype=float)
        # Until a study's first event, its errors do not show how large they can be.
        begun = times >= outcome.value[outcome.event].min(initial=np.inf)
        return np.where(begun, _influences(prediction, times), np.nan)


@component("metric", "integrated_brier")
class IntegratedBrier(_SquaredError):
    """Integrated Brier score

    The mean of the Brier curve from `start` to `horizon`, taken as a step function.

    horizon: by default, the latest well-supported time.
    steps: equal intervals, each scored at its start.
    """

    start: NonNegative = 0.0
    horizon: Positive | None = None
    steps: Count = 100

    outcomes = TIMED

    def resolve(self, cohort: Cohort) -> "IntegratedBrier":
        horizon = self.horizon or supported_horizon(cohort)
        if self.start >= horizon:
            raise SettingError("start", self.start, f"must be before the horizon, {horizon:g}.")
        return replace(self, horizon=horizon)

    def score(self, prediction: Prediction) -> float:
        return self._integrate(prediction, brier_sums)

    def no_information(self, prediction: Prediction) -> float:
        return self._integrate(prediction, uninformed_brier_sums)

    def influence(self, prediction: Prediction) -> ndarray:
        return _influences(prediction, self._grid()).mean(axis=1)

    def _grid(self) -> ndarray:
        assert self.horizon is not None
        return np.linspace(self.start, self.horizon, self.steps, endpoint=False)

    def _integrate(self, prediction: Prediction, sums: Sums) -> float:
        assert self.horizon is not None
        times = self._grid()
        value = time_average(times, _curve(prediction, times, sums), self.start, self.horizon)
        if np.isnan(value):
            raise Undefined(_UNKNOWN)
        return value
