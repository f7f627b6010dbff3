from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy import ndarray
from numpy.random import Generator as Rng

from hetbench.components.models.linear import shortage
from hetbench.components.scikit_targets import require_estimator, seeded_copy, target_of
from hetbench.core.cohort import Cohort, OutcomeKind
from hetbench.core.component import component
from hetbench.core.contracts import Model, computed
from hetbench.core.errors import FitFailed, Undefined
from hetbench.core.prediction import Signature


@component("model", "scikit")
class ScikitModel(Model):
    """Any scikit-learn or scikit-survival estimator. An option with a `_target_` becomes this.

    estimator: the object, or its `_target_` and parameters.
    """

    estimator: Any

    tunes = False  # a search within the estimator is repeated in every fit
    is_foreign = True

    def __post_init__(self) -> None:
        require_estimator(self.estimator)

    @computed
    def outcomes(self) -> Collection[OutcomeKind]:
        return [_outcome_of(self.estimator)]

    @computed
    def provides(self) -> Any:
        methods = ("predict_proba", "predict_survival_function")
        provided = ["probability"] if any(hasattr(self.estimator, m) for m in methods) else []
        # Only a fit shows whether there are coefficients, unless the estimator rules them out.
        with suppress(NotImplementedError):
            hasattr(_core(self.estimator), "feature_importances_")
            provided.append("signature")
        return provided

    def fit(self, cohort: Cohort, rng: Rng) -> "ScikitFit":
        if failure := shortage(cohort.outcome, np.ones(len(cohort))):
            raise failure
        if not len(cohort.features):
            raise FitFailed("no feature is left after the preprocessing")
        estimator = seeded_copy(self.estimator, int(rng.integers(2**31)))
        try:
            estimator.fit(cohort.x.copy(), target_of(cohort.outcome))
        except (ArithmeticError, np.linalg.LinAlgError) as error:
            raise FitFailed(str(error)) from None
        return ScikitFit(estimator, cohort)


def _outcome_of(estimator: Any) -> OutcomeKind:
    from sklearn.base import is_classifier
    from sksurv.base import SurvivalAnalysisMixin

    if isinstance(_core(estimator), SurvivalAnalysisMixin):
        return "survival"
    return "binary" if is_classifier(estimator) else "continuous"


def _core(estimator: Any) -> Any:
    """The estimator within any searches and pipelines."""
    if hasattr(estimator, "steps"):
        return _core(estimator.steps[-1][1])
    if hasattr(estimator, "scoring") and hasattr(estimator, "estimator"):
        return _core(getattr(estimator, "best_estimator_", estimator.estimator))
    return estimator


@dataclass(frozen=True, eq=False)
class ScikitFit:
    estimator: Any
    training: Cohort

    @cached_property
    def signature(self) -> Signature:
        core, features = _core(self.estimator), self.training.features
        try:
            weights = np.asarray(
                core.coef_ if hasattr(core, "coef_") else core.feature_importances_
            )
        except (AttributeError, NotImplementedError):
            raise Undefined("this estimator has no coefficients or importances") from None
        # Coxnet keeps a column for each penalty, and predicts with the last.
        weights = (
            weights[:, -1] if hasattr(core, "alphas_") and weights.ndim == 2 else weights.ravel()
        )
        if len(weights) != len(features):
            raise Undefined("this estimator's coefficients are not those of the features")
        # Some estimators' coefficients are for the time, and nothing declares which.
        if hasattr(core, "coef_") and self.training.outcome.kind == "survival":
            score = self.score(self.training)
            weights = (
                -weights if (score - score.mean()) @ self.training.x @ weights < 0 else weights
            )
        return Signature(features[weights != 0], weights[weights != 0])

    def score(self, samples: Cohort) -> ndarray:
        estimator, x, kind = self.estimator, samples.x.copy(), self.training.outcome.kind
        if kind == "binary" and hasattr(estimator, "predict_proba"):
            chance = np.clip(estimator.predict_proba(x)[:, 1], 1e-15, 1 - 1e-15)
            return np.log(chance / (1 - chance))
        if kind == "binary" and hasattr(estimator, "decision_function"):
            return estimator.decision_function(x)
        # Some survival estimators predict the time. Only this private attribute says which.
        predicts_risk = getattr(_core(estimator), "_predict_risk_score", True)
        return (1 if predicts_risk else -1) * np.ravel(estimator.predict(x))

    def probability(self, samples: Cohort, times: ndarray | None = None) -> ndarray:
        if times is None:
            return self.estimator.predict_proba(samples.x.copy())[:, 1]
        try:
            curves = getattr(
                self.estimator, "best_estimator_", self.estimator
            ).predict_survival_function(samples.x.copy())
        except ValueError as error:  # the estimator was not asked to fit a baseline
            raise Undefined(str(error)) from None
        steps = curves[0].x.searchsorted(times, side="right")
        return np.array([1 - np.append(1, curve.a * curve.y + curve.b)[steps] for curve in curves])
