from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from numpy import ndarray
from numpy.random import Generator as Rng

from hetbench.components.covariates import Encoding, check_covariates
from hetbench.components.models import linear
from hetbench.components.models.cox_estimates import CoxEstimates, fine_gray_errors, model_errors
from hetbench.components.models.hazards import Hazard, check_hazard, fit_hazards, with_baseline
from hetbench.components.models.linear import LinearFit, Strata, Ties
from hetbench.core.cohort import TIMED, Cohort, Outcome
from hetbench.core.component import NonNegative, component
from hetbench.core.contracts import BatchedModel
from hetbench.core.errors import FitFailed
from hetbench.numerics.cox_regression import Fit, Regression


@component("model", "cox")
class Cox(BatchedModel):
    """Unpenalized Cox regression; with competing risks, Fine-Gray or cause-specific.

    A fit whose likelihood has no maximum is kept, and recorded as not converged. Its estimates
    are the log hazard ratios, with the sandwich standard errors for a Fine-Gray model.

    features: use the features. Without them this is a clinical model.
    mandatory: covariates in the model.
    strata: give each study or batch its own baseline hazard.
    case_weights: a covariate that holds a positive weight per sample.
    hazard: what is modelled when there are competing events.
    rescue_ridge: if positive, a fit that does not converge is repeated with this ridge penalty.
    """

    features: bool = True
    mandatory: tuple[str, ...] = ()
    ties: Ties = "efron"
    strata: Strata = "none"
    case_weights: str | None = None
    hazard: Hazard = "subdistribution"
    rescue_ridge: NonNegative = 0.0

    outcomes = TIMED
    tunes = False
    provides = {"signature", "probability", "estimates"}

    def check(self, cohort: Cohort) -> None:
        check_covariates("mandatory", self.mandatory, cohort)
        linear.check_strata(cohort, self.strata)
        check_hazard(cohort, self.hazard)
        linear.check_case_weights(cohort, self.case_weights)

    def fit_many(
        self, cohort: Cohort, weights: ndarray, rngs: Sequence[Rng]
    ) -> list[LinearFit | FitFailed]:
        weights = linear.with_case_weights(cohort, weights, self.case_weights)
        return fit_hazards(
            cohort, weights, self.hazard, lambda own: [self._fit(own, w) for w in weights]
        )

    def _fit(self, cohort: Cohort, weights: ndarray) -> LinearFit | FitFailed:
        encoding = Encoding.learn(cohort, self.mandatory, weights > 0)
        p, n = len(cohort.features) * self.features, np.count_nonzero(weights)
        if failure := linear.shortage(cohort.outcome, weights):
            return failure
        if p + len(encoding.columns) >= n * (1 + 4 * bool(self.rescue_ridge)):
            return FitFailed(
                f"Cox regression cannot fit {p} features to {n} samples; add a filter such as "
                "preprocessor=univariate_screen, or use a penalized model"
            )
        timeline = linear.timeline_of(cohort, self.ties, self.strata)
        x = np.hstack([cohort.x[:, :p], encoding(cohort)])
        regression = Regression(timeline, x, weights)
        result = regression.fit()
        names = [*cohort.features[:p].tolist(), *encoding.columns]
        estimates = CoxEstimates(names, result, self._errors(cohort.outcome, x, weights, result))
        notes = linear.convergence_notes(result.converged)
        if self.rescue_ridge and not result.converged:
            result, notes = regression.fit(ridge=self.rescue_ridge), (linear.RESCUED,)
        coefficients = np.insert(result.coefficients, p, np.zeros(len(cohort.features) - p))
        fit = LinearFit.of(
            cohort, coefficients, encoding=encoding, notes=notes, estimates=estimates
        )
        return with_baseline(fit, cohort, timeline, weights, self.strata)

    def _errors(
        self, outcome: Outcome, x: ndarray, counts: ndarray, result: Fit
    ) -> Callable[[], ndarray] | None:
        """None where the information gives wrong standard errors, and no sandwich is at hand."""
        fine_gray = bool((outcome.status > 1).any())
        if self.case_weights is not None or (fine_gray and self.strata != "none"):
            return None
        if fine_gray:
            return partial(fine_gray_errors, outcome, x, counts, result)
        return partial(model_errors, result)
