"""Each source study's true model, and outcomes drawn from it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy import ndarray
from numpy.random import Generator as Rng

from hetbench.components.generators.competing import Curve, competing_times, follow_up
from hetbench.components.generators.study_bootstrap.compendium import studies_of
from hetbench.components.models.cox_boost import CoxBoost
from hetbench.components.models.elastic_net import ElasticNet
from hetbench.components.models.linear import LinearFit, logistic_link, timeline_of
from hetbench.core.cohort import Cohort, Truth
from hetbench.numerics.curves import LifeTable, Steps


@dataclass(frozen=True, eq=False)
class Baseline:
    """What turns a centered score into an outcome: two hazards, or an intercept.

    With competing events, `hazard` is the subdistribution hazard.
    """

    intercept: float = 0.0
    hazard: Steps | None = None
    censoring: Steps | None = None
    competing: Curve | None = None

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
        censoring = LifeTable(outcome.value, outcome.status).cumulative_hazard(0)
        return cls(0, hazard, censoring, competing_times(outcome))

    def draw(self, score: ndarray, rng: Rng) -> tuple[ndarray, ndarray]:
        """Values and statuses. No event comes after the last; follow-up ends at the last time."""
        if self.hazard is None or self.censoring is None:
            case = self.intercept + score > rng.logistic(size=len(score))
            return case, case
        event = _inverse(self.hazard, rng.standard_exponential(len(score)) * np.exp(-score))
        lost = _inverse(self.censoring, rng.standard_exponential(len(score)))
        end = np.minimum(lost, self.censoring.times[-1])
        return follow_up(event, end, self.competing, rng)


def _inverse(hazard: Steps, levels: ndarray) -> ndarray:
    return np.append(hazard.times, np.inf)[hazard.values[1:].searchsorted(levels)]


@dataclass(frozen=True, eq=False)
class TrueModels:
    """`scores[m]` is study m's model applied to every patient, and centered within each study."""

    scores: ndarray
    baselines: list[Baseline]
    coefficients: list[dict[str, float]]  # of numeric covariates, and of features if not zero

    @classmethod
    def of(
        cls, cohort: Cohort, scores: ndarray, coefficients: list[dict[str, float]]
    ) -> "TrueModels":
        baselines = []
        for index, rows in enumerate(studies_of(cohort).values()):
            scores[:, rows] -= scores[:, rows].mean(axis=1, keepdims=True)
            baselines.append(Baseline.of(cohort.take(rows), scores[index, rows]))
        return cls(scores, baselines, coefficients)

    def truth(self, study: int, features: ndarray) -> Truth:
        """Of a cohort whose outcomes all follow this study's coefficients."""
        own, zeros = self.coefficients[study], dict.fromkeys(features.tolist(), 0.0)
        return Truth(frozenset(own.keys() & zeros.keys()), parameters=zeros | own)


def fitted_models(cohort: Cohort, steps: int, rng: Rng) -> TrueModels:
    """Boosting, or penalized logistic regression, in each study, with the covariates mandatory."""
    names = tuple(cohort.covariates)
    model: CoxBoost | ElasticNet = CoxBoost(steps=steps, mandatory=names)
    if cohort.outcome.kind == "binary":
        model = ElasticNet(mandatory=names, folds=5)
    fits = [model.fit(cohort.take(rows), rng) for rows in studies_of(cohort).values()]
    scores = np.array([fit.score(cohort) for fit in fits])
    return TrueModels.of(cohort, scores, [_coefficients(fit) for fit in fits])


def known_models(cohort: Cohort, coefficients: Mapping[str, ndarray]) -> TrueModels:
    """From each study's coefficients of all the features."""
    vectors = [coefficients[name] for name in studies_of(cohort)]
    scores = np.array([cohort.x @ vector for vector in vectors])
    return TrueModels.of(cohort, scores, [_coefficients(LinearFit.of(cohort, v)) for v in vectors])


def _coefficients(fit: LinearFit) -> dict[str, float]:
    """A level's coefficient is left out, since studies may differ in their reference level."""
    covariates = zip(fit.encoding.columns, fit.covariate_coefficients.tolist(), strict=True)
    features = zip(
        fit.signature.features.tolist(), fit.signature.coefficients.tolist(), strict=True
    )
    return {name: value for name, value in covariates if name in fit.encoding.levels} | dict(
        features
    )
