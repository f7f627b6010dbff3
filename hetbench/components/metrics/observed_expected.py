import math
from dataclasses import replace

import numpy as np
from numpy import ndarray

from hetbench.components.metrics import follow_up
from hetbench.core.cohort import TIMED, Cohort
from hetbench.core.component import NonNegative, component
from hetbench.core.contracts import Metric
from hetbench.core.prediction import Prediction
from hetbench.numerics.censored_scores import brier_sums
from hetbench.numerics.influence import influence_on_mean


@component("metric", "observed_expected")
class ObservedExpected(Metric):
    """Observed / expected

    The share of cases, or of patients with the event by each time, over their mean predicted
    probability. 1 is ideal, and more means that the model underestimates the risk.

    times: by default up to three round ones, such as 1, 3 and 5 years.
    """

    times: tuple[NonNegative, ...] = ()

    outcomes = {"binary", *TIMED}
    needs = {"probability"}
    direction = None
    bounds = (0, math.inf)
    undefined_reason = "follow-up ends too early, or the model expects no event"

    def resolve(self, cohort: Cohort) -> "ObservedExpected":
        follow_up.check_times(self.times)
        if cohort.outcome.kind == "binary":
            return replace(self, times=())
        return replace(self, times=self.times or follow_up.reporting_times(cohort))

    def score(self, prediction: Prediction) -> ndarray:
        expected = self._risks(prediction).mean(axis=0)
        return self._observed(prediction) / np.where(expected > 0, expected, np.nan)

    def influence(self, prediction: Prediction) -> ndarray:
        risks, ratio = self._risks(prediction), self.score(prediction)
        if prediction.outcome.kind == "binary":
            on_observed = influence_on_mean(prediction.outcome.value[:, None])
        else:
            censored = follow_up.censored(prediction)
            on_observed = np.column_stack(
                [censored.mean_influence(censored.cases(time), time) for time in self.times]
            )
        expected = np.where(np.isnan(ratio), np.nan, risks.mean(axis=0))
        return (on_observed - ratio * influence_on_mean(risks)) / expected

    def _risks(self, prediction: Prediction) -> ndarray:
        if prediction.outcome.kind == "binary":
            return prediction.probability()[:, None]
        return prediction.probability(np.array(self.times, dtype=float))

    def _observed(self, prediction: Prediction) -> ndarray:
        if prediction.outcome.kind == "binary":
            return prediction.outcome.value.mean(keepdims=True)
        # The squared errors of predicting no risk count the events.
        events = sum(
            brier_sums(samples, np.zeros((len(samples.time), len(self.times))))
            for _, samples in follow_up.weighted_by_study(prediction, np.array(self.times, float))
        )
        return np.divide(events, len(prediction.score))
