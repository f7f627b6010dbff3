"""The fit that all linear models return, and what they need to prepare one."""

import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy import ndarray

from hetbench.components.covariates import Encoding, check_covariates
from hetbench.core.cohort import TIMED, Cohort, Outcome, codes
from hetbench.core.errors import NOT_CONVERGED, FitFailed, SettingError
from hetbench.core.estimands import NamedEstimates
from hetbench.core.portable import portable
from hetbench.core.prediction import Signature
from hetbench.numerics.timeline import Timeline

Ties = Literal["efron", "breslow"]
Strata = Literal["none", "study", "batch"]
RESCUED = f"{NOT_CONVERGED} It was repeated with a ridge penalty."
Link = Callable[[ndarray, Cohort, Any], ndarray]
# Every metric of probabilities needs the scores again, and gathering columns is slow.
_LAST_SCORED: "weakref.WeakKeyDictionary[LinearFit, Any]" = weakref.WeakKeyDictionary()


@portable("linear_fit")
@dataclass(frozen=True, eq=False)
class LinearFit:
    """score = intercept + the signature's features and the covariates, times their coefficients.

    `link` turns scores, their samples and times into probabilities.
    """

    signature: Signature
    columns: ndarray  # where the signature's features were in training
    intercept: float = 0.0
    encoding: Encoding = field(default_factory=lambda: Encoding({}))
    covariate_coefficients: ndarray = field(default_factory=lambda: np.empty(0))
    link: Link | None = None
    tuned: Any = field(default=None, repr=False)
    notes: tuple[str, ...] = ()
    estimates: NamedEstimates | None = field(default=None, repr=False)

    @classmethod
    def of(cls, cohort: Cohort, coefficients: ndarray, **rest: Any) -> "LinearFit":
        """From the coefficients of all the cohort's features, followed by the covariates'."""
        p = len(cohort.features)
        columns = np.flatnonzero(coefficients[:p])
        signature = Signature(cohort.features[columns], coefficients[columns])
        return cls(signature, columns, covariate_coefficients=coefficients[p:].copy(), **rest)

    def score(self, samples: Cohort) -> ndarray:
        return self.predictor(samples)

    def predictor(self, samples: Cohort) -> ndarray:
        seen, score = _LAST_SCORED.get(self, (None, None))
        if seen is None or seen() is not samples:
            score = self._predictor(samples)
            _LAST_SCORED[self] = weakref.ref(samples), score
        return np.array(score)

    def _predictor(self, samples: Cohort) -> ndarray:
        columns = samples.locate(self.signature.features, self.columns)
        if 4 * len(columns) < samples.x.shape[1]:
            x, coefficients = samples.x.take(columns, axis=1), self.signature.coefficients
        else:
            x = samples.x
            coefficients = np.bincount(columns, self.signature.coefficients, x.shape[1])
        # Unlike BLAS, einsum treats all rows alike, so that equal samples stay exactly tied.
        score = np.einsum("ij,j->i", x, coefficients) + self.intercept
        if self.encoding.levels:
            score += np.einsum("ij,j->i", self.encoding(samples), self.covariate_coefficients)
        return score

    @property
    def predicts_risk(self) -> bool:
        return self.link is not None

    def probability(self, samples: Cohort, times: ndarray | None = None) -> ndarray:
        if self.link is None:
            raise FitFailed("this fit predicts no probabilities")
        return self.link(self.predictor(samples), samples, times)


@portable("logistic_link")
@dataclass(frozen=True)
class LogisticLink:
    def __call__(self, score: ndarray, samples: Cohort, times: None) -> ndarray:
        return np.exp(-np.logaddexp(0, -score))


logistic_link = LogisticLink()


def convergence_notes(converged: bool) -> tuple[str, ...]:
    return () if converged else (NOT_CONVERGED,)


def check_case_weights(cohort: Cohort, name: str | None) -> None:
    if name is not None:
        check_covariates("case_weights", [name], cohort)
        if cohort.covariates[name].dtype.kind != "f" or cohort.covariates[name].min() <= 0:
            raise SettingError("case_weights", name, "this covariate must hold positive numbers.")


def with_case_weights(cohort: Cohort, weights: ndarray, name: str | None) -> ndarray:
    return weights if name is None else weights * cohort.covariates[name]


def strata_of(cohort: Cohort, strata: Strata) -> ndarray | None:
    return None if strata == "none" else getattr(cohort, strata)


def check_strata(cohort: Cohort, strata: Strata) -> None:
    if strata != "none" and cohort.outcome.kind not in TIMED:
        raise SettingError("strata", strata, "only a time-to-event outcome has strata. Use none.")
    if strata != "none" and strata_of(cohort, strata) is None:
        raise SettingError("strata", strata, f"these samples have no {strata} labels. Use none.")


def timeline_of(
    cohort: Cohort, ties: Ties = "efron", strata: Strata = "none", left_limits: bool = True
) -> Timeline:
    """Competing events, if the cohort still has any, stay in the risk sets."""
    return Timeline(
        cohort.outcome.value,
        cohort.outcome.status,
        efron=ties == "efron",
        strata=codes(strata_of(cohort, strata), len(cohort)),
        subdistribution=True,
        left_limits=left_limits,
    )


class NoEvents(FitFailed):
    pass


def shortage(outcome: Outcome, weights: ndarray, folds: int = 0) -> FitFailed | None:
    """Why these training rows are too few to fit, or to tune in so many `folds`; else None."""
    used = weights > 0
    count, unit = int(np.sum(outcome.event & used)), "events"
    if outcome.kind == "binary":
        count, unit = min(count, int(used.sum()) - count), "samples in the smaller class"
    elif outcome.kind == "continuous":
        unit = "samples"
    if count < max(folds, 1):
        need = f"too few for {folds} tuning folds" if folds else "so there is nothing to fit"
        return (FitFailed if count else NoEvents)(f"the training set has {count} {unit}, {need}")
    return None
