"""Each source study's true model, and outcomes drawn from it."""

from dataclasses import dataclass

import numpy as np
from numpy import ndarray
from numpy.random import Generator as Rng

from hetbench.components.generators.study_bootstrap.compendium import studies_of
from hetbench.components.models.cox_boost import CoxBoost
from hetbench.components.models.elastic_net import ElasticNet
from hetbench.components.models.linear import logistic_link, timeline_of
from hetbench.core.cohort import Cohort
from hetbench.numerics.curves import LifeTable, Steps


@dataclass(frozen=True, eq=False)
class Baseline:
    """What turns a centered score into an outcome: two hazards, or an intercept."""

    intercept: float = 0.0
    hazard: Steps | None = None
    censoring: Steps | None = None

    @classmethod
    def of(cls, study: Cohort, centered: ndarray) -> "Baseline":
        outcome = study.outcome
        if outcome.kind == "binary":
            from scipy.optimize import brentq

            def excess(intercept: float) -> float:
                return float(
                    np.mean(logistic_link(intercept + centered, study, None) - outcome.value)
                )

            return cls(brentq(excess, -1e3, 1e3))
        timeline = timeline_of(study)
        hazards, reference = timeline.baseline(np.ones(len(study)), centered[timeline.order])
        hazard = Steps(hazards[0].times, hazards[0].values * np.exp(-reference))
        return cls(0, hazard, LifeTable(outcome.value, outcome.status).cumulative_hazard(0))

    def draw(self, score: ndarray, rng: Rng) -> tuple[ndarray, ndarray]:
        """Values and statuses. No event comes after the last; follow-up ends at the last time."""
        if self.hazard is None or self.censoring is None:
            case = self.intercept + score > rng.logistic(size=len(score))
            return case, case
        event = _inverse(self.hazard, rng.standard_exponential(len(score)) * np.exp(-score))
        lost = _inverse(self.censoring, rng.standard_exponential(len(score)))
        end = np.minimum(lost, self.censoring.times[-1])
        return np.minimum(event, end), event <= end


def _inverse(hazard: Steps, levels: ndarray) -> ndarray:
    return np.append(hazard.times, np.inf)[hazard.values[1:].searchsorted(levels)]


@dataclass(frozen=True, eq=False)
class TrueModels:
    """`scores[m]` is study m's model applied to every patient, and centered within each study."""

    scores: ndarray
    baselines: list[Baseline]

    @classmethod
    def of(cls, cohort: Cohort, scores: ndarray) -> "TrueModels":
        baselines = []
        for index, rows in enumerate(studies_of(cohort).values()):
            scores[:, rows] -= scores[:, rows].mean(axis=1, keepdims=True)
            baselines.append(Baseline.of(cohort.take(rows), scores[index, rows]))
        return cls(scores, baselines)


def fitted_scores(cohort: Cohort, steps: int, rng: Rng) -> ndarray:
    """Boosting, or penalized logistic regression, in each study, with the covariates mandatory."""
    names = tuple(cohort.covariates)
    model: CoxBoost | ElasticNet = CoxBoost(steps=steps, mandatory=names)
    if cohort.outcome.kind == "binary":
        model = ElasticNet(mandatory=names, folds=5)
    return np.array(
        [model.fit(cohort.take(rows), rng).score(cohort) for rows in studies_of(cohort).values()]
    )
