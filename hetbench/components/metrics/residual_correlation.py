"""What the features' score says about the outcome beyond the clinical covariates."""

from dataclasses import replace
from typing import NamedTuple, Self
from weakref import WeakKeyDictionary

import numpy as np
from numpy import ndarray

from hetbench.components.covariates import Encoding, check_named
from hetbench.components.models.elastic_net import ElasticNet
from hetbench.components.models.linear import LinearFit, timeline_of
from hetbench.core.cohort import TIMED, Cohort, Outcome, codes, numbered
from hetbench.core.component import component
from hetbench.core.contracts import Recorder
from hetbench.core.errors import FitFailed, Inapplicable
from hetbench.core.prediction import Prediction


class Explained(NamedTuple):
    """A regression's linear predictor, and each patient's outcome less what it expects."""

    predictor: ndarray
    residuals: ndarray


_CLINICAL: WeakKeyDictionary[Outcome, dict[tuple[str, ...], Explained]] = WeakKeyDictionary()


@component("metric", "residual_correlation")
class ResidualCorrelation(Recorder):
    """Keeps the correlation of the features' score with what a clinical model leaves unexplained.

    The score is a held-out one. The clinical model is fitted to all patients, which favors it.

    covariates: by default those of `model=clinical`. A model's mandatory ones are always added.
    """

    covariates: tuple[str, ...] | None = None

    roles = {"held_out", "within", "across", "external"}
    in_halves = True

    def resolve(self, cohort: Cohort) -> Self:
        names = cohort.clinical_covariates if self.covariates is None else self.covariates
        if not names:
            raise Inapplicable("needs clinical covariates. Name them with data.covariates=[...].")
        return replace(self, covariates=names)

    def check(self, cohort: Cohort) -> None:
        check_named("covariates", self.covariates or (), cohort)

    def record(self, prediction: Prediction) -> dict[str, ndarray]:
        assert prediction.origin is not None
        assert prediction.samples is not None
        origin, tested = prediction.origin, prediction.samples.samples[prediction.rows]
        order = np.argsort(origin.samples)
        rows = order[origin.samples.searchsorted(tested, sorter=order)]
        try:
            value = self._measure(prediction, self._clinical(origin, prediction.fit), rows)
        except FitFailed:
            value = np.nan
        return {"value": np.array([value])}

    def _measure(self, prediction: Prediction, clinical: Explained, rows: ndarray) -> float:
        # The spread in the test rows alone would depend on their outcomes, and bias the mean.
        spread = clinical.residuals.std()
        return covariance(molecular_score(prediction), clinical.residuals[rows]) / (spread or 1)

    def _clinical(self, cohort: Cohort, fit: object) -> Explained:
        mandatory = fit.encoding.levels if isinstance(fit, LinearFit) else {}
        wanted = {*(self.covariates or ()), *mandatory}
        names = tuple(name for name in cohort.covariates if name in wanted)
        known = _CLINICAL.setdefault(cohort.outcome, {})
        if names not in known:
            known[names] = explain(cohort, Encoding.learn(cohort, names)(cohort))
        return known[names]


def explain(cohort: Cohort, design: ndarray) -> Explained:
    """Regress the outcome on `design`, with an intercept or a baseline hazard for each study."""
    outcome, count = cohort.outcome, len(cohort)
    timed, study = outcome.kind in TIMED, codes(cohort.study, count)
    if not timed:
        design = np.hstack([design, study[:, None] == np.arange(1, study.max() + 1)])
    if not design.shape[1]:
        raise FitFailed("no clinical covariate varies")
    samples = replace(cohort, x=design, features=numbered("x", design.shape[1]), study=study)
    weights = np.ones(count) if cohort.excluded is None else 1.0 - cohort.excluded
    # Enough to keep the fit finite, and too little to leave clinical signal in the residuals.
    model = ElasticNet(l1_ratio=0, penalty=0.1 / count, strata="study" if timed else "none")
    (fit,) = model.fit_many(samples, weights[None], [np.random.default_rng(0)])
    if isinstance(fit, FitFailed):
        raise fit
    predictor = fit.score(samples)
    if not timed:
        expected = fit.probability(samples) if outcome.kind == "binary" else predictor
        return Explained(predictor, weights * (outcome.value - expected))
    timeline, residuals = timeline_of(samples, strata="study"), np.empty(count)
    residuals[timeline.order] = timeline.derivatives(
        weights[timeline.order], predictor[timeline.order], np.empty((0, count))
    )[0]
    return Explained(predictor, residuals)


def molecular_score(prediction: Prediction) -> ndarray:
    """The score without a linear fit's covariates, centered within the groups that it compares."""
    fit, score = prediction.fit, prediction.score
    if isinstance(fit, LinearFit) and fit.encoding.levels and prediction.samples is not None:
        features_only = replace(fit, encoding=Encoding({}))
        score = features_only.predictor(prediction.samples)[prediction.rows]
    return centered(score, prediction)


def centered(values: ndarray, prediction: Prediction) -> ndarray:
    result = np.empty(len(values))
    for rows in prediction.groups():
        # Subtracting a member first makes a constant exactly zero.
        own = values[rows] - values[rows][0]
        result[rows] = own - own.mean()
    return result


def covariance(score: ndarray, residuals: ndarray) -> float:
    """Per standard deviation of a centered score; 0 for a constant one."""
    return float(np.mean(score * residuals) / score.std()) if score.any() else 0.0
