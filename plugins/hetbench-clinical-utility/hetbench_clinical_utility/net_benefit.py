"""Net benefit (Vickers and Elkin 2006): true positives less weighted false ones, per patient."""

from dataclasses import replace
from typing import ClassVar, Self

import numpy as np
from numpy import ndarray

from hetbench.api import (
    TIMED,
    Cohort,
    Fraction,
    Positive,
    Prediction,
    Undefined,
    component,
    supported_horizon,
    weighted_by_study,
)


def net_benefits(prediction: Prediction, horizon: float | None, thresholds: ndarray) -> ndarray:
    """Of treating from each threshold of risk, and of treating all: shape (2, thresholds).

    For a time-to-event outcome, cases and controls are weighted for censoring.
    """
    if horizon is None:
        risk, cases, controls = (
            prediction.probability(),
            prediction.outcome.value,
            1 - prediction.outcome.value,
        )
    else:
        times = np.array([horizon])
        risk = prediction.probability(times)[:, 0]
        cases, controls = np.zeros((2, len(risk)))
        for rows, own in weighted_by_study(prediction, times):
            weight = np.where(own.time <= horizon, own.ended, own.ongoing[0])
            is_case = (own.time <= horizon) & (own.status == 1)
            cases[rows], controls[rows] = weight * is_case, weight * ~is_case + 0 * own.ongoing[0]
    if np.isnan(risk + controls).any():
        raise Undefined("follow-up ends before the horizon, or the model has no probability")
    gains = cases[:, None] - controls[:, None] * thresholds / (1 - thresholds)
    return np.array([(gains * (risk[:, None] >= thresholds)).mean(axis=0), gains.mean(axis=0)])


class _AtHorizon:
    horizon: float | None

    outcomes: ClassVar = {"binary", *TIMED}
    needs: ClassVar = {"probability"}

    def resolve(self, cohort: Cohort) -> Self:
        timed = cohort.outcome.kind in TIMED
        return replace(self, horizon=self.horizon or supported_horizon(cohort) if timed else None)  # type: ignore[type-var]


@component("metric", "net_benefit")
class NetBenefit(_AtHorizon):
    """Net benefit

    threshold: the risk from which a patient would be treated.
    horizon: of that risk; by default the latest well-supported time.
    """

    threshold: Fraction = 0.2
    horizon: Positive | None = None

    direction: ClassVar = "higher"

    def score(self, prediction: Prediction) -> float:
        return float(net_benefits(prediction, self.horizon, np.array([self.threshold]))[0, 0])


@component("metric", "decision_points")
class DecisionPoints(_AtHorizon):
    """Keeps the net benefit at many thresholds, for `analysis=decision_curve`."""

    horizon: Positive | None = None

    roles: ClassVar = {"held_out", "across", "external"}

    def record(self, prediction: Prediction) -> dict[str, ndarray]:
        thresholds = np.arange(1, 41) / 50
        model, everyone = net_benefits(prediction, self.horizon, thresholds)
        return {"threshold": thresholds, "net_benefit": model, "treat_all": everyone}
