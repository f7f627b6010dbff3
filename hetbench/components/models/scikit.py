from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy import ndarray
from numpy.random import Generator as Rng

from hetbench.components.models.linear import shortage
from hetbench.components.scikit_targets import code_version, instantiate, target_of
from hetbench.core.cohort import Cohort
from hetbench.core.component import component
from hetbench.core.errors import FitFailed, Inapplicable, Undefined
from hetbench.core.prediction import Signature


@component("model", "scikit")
class ScikitModel:
    """Any scikit-learn or scikit-survival estimator. An option with a `_target_` becomes this.

    estimator: its `_target_` and parameters.
    version: of its code; filled in.
    """

    estimator: dict[str, Any] = field(default_factory=dict)
    version: str = ""

    @property
    def provides(self) -> set[str]:
        estimator = instantiate(self.estimator)
        knows = hasattr(estimator, "predict_proba") or hasattr(
            estimator, "predict_survival_function"
        )
        return {"signature"} | ({"probability"} if knows else set())

    def resolve(self, cohort: Cohort) -> "ScikitModel":
        from sklearn.base import is_classifier
        from sksurv.base import SurvivalAnalysisMixin

        estimator = instantiate(self.estimator)
        suits = (
            "survival"
            if isinstance(_core(estimator), SurvivalAnalysisMixin)
            else "binary"
            if is_classifier(estimator)
            else "continuous"
        )
        if suits != cohort.outcome.kind:
            raise Inapplicable(
                f"is for {suits} outcomes, but this one is {cohort.outcome.kind}. "
                "Choose another with model=..."
            )
        return replace(self, version=code_version(self.estimator))

    def fit(self, cohort: Cohort, rng: Rng) -> "ScikitFit":
        if failure := shortage(cohort.outcome, np.ones(len(cohort))):
            raise failure
        estimator = instantiate(self.estimator, int(rng.integers(2**31)))
        try:
            return ScikitFit(
                estimator.fit(cohort.x.copy(), target_of(cohort.outcome)), cohort.features
            )
        except (ArithmeticError, np.linalg.LinAlgError) as error:
            raise FitFailed(str(error)) from None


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
    features: ndarray

    @property
    def signature(self) -> Signature:
        core = _core(self.estimator)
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
        if len(weights) != len(self.features):
            raise Undefined("this estimator's coefficients are not those of the features")
        return Signature(self.features[weights != 0], self._sign * weights[weights != 0])

    @property
    def _sign(self) -> int:
        """Some survival estimators predict the time, so that more is safer."""
        return 1 if getattr(_core(self.estimator), "_predict_risk_score", True) else -1

    def score(self, samples: Cohort) -> ndarray:
        estimator, x = self.estimator, samples.x.copy()
        if hasattr(estimator, "predict_proba"):
            chance = np.clip(estimator.predict_proba(x)[:, 1], 1e-15, 1 - 1e-15)
            return np.log(chance / (1 - chance))
        return (
            estimator.decision_function(x)
            if hasattr(estimator, "classes_")
            else self._sign * np.ravel(estimator.predict(x))
        )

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
