from collections.abc import Sequence
from dataclasses import field, replace
from typing import Literal

import numpy as np
from numpy import ndarray
from numpy.random import Generator as Rng

from hetbench.components.covariates import Encoding, check_covariates
from hetbench.components.models import linear
from hetbench.components.models.cox import Cox
from hetbench.components.models.hazards import Hazard, check_hazard, fit_hazards, with_baseline
from hetbench.components.models.linear import LinearFit, Strata, Ties
from hetbench.core.cohort import TIMED, Cohort
from hetbench.core.component import Folds, Fraction, NonNegative, Share, component
from hetbench.core.contracts import BatchedModel, computed
from hetbench.core.errors import FitFailed, SettingError, TooFew, some
from hetbench.core.resampling import inner_folds
from hetbench.numerics.elastic_net.loss import BINOMIAL, COX, GAUSSIAN
from hetbench.numerics.elastic_net.problem import Problem
from hetbench.numerics.elastic_net.tuning import Fit, cross_validate, fit_at

# A training set with less than this share of the rows is copied out of the matrix.
_WORTH_COPYING = 0.45


@component("model", "elastic_net")
class ElasticNet(BatchedModel):
    """Penalized linear, logistic or Cox regression, with glmnet's conventions.

    l1_ratio: glmnet's alpha: 1 is the lasso, 0 is ridge.
    penalty: λ. If null, cross-validation chooses it.
    rule: `min` takes the best λ; `1se` the largest within a standard error of the best.
    folds: for choosing λ; balanced by event and study, with a patient's rows kept together.
    measure: what cross-validation scores.
    full_path: solve every λ of the path, even where the score is clearly not the best.
    resolution: above 0, large problems are tuned faster, and may get a neighboring λ. Each
        cross-validated score need then be known only to this share of its standard error.
    mandatory: covariates that enter without penalty.
    penalty_factors: feature names with their relative penalty (default 1; 0 is none).
    case_weights: a covariate that holds a positive weight per sample.
    standardize: penalize features on the scale of their training standard deviation.
    ties: how Cox regression treats tied event times.
    strata: give each study or batch its own baseline hazard.
    hazard: what is modelled when there are competing events.
    tolerance: the largest gradient accepted at a solution, for standardized features.
    """

    l1_ratio: Share = 0.5
    penalty: NonNegative | None = None
    rule: Literal["min", "1se"] = "min"
    folds: Folds = 10
    measure: Literal["deviance", "concordance"] = "deviance"
    full_path: bool = False
    resolution: Share = 0.0
    mandatory: tuple[str, ...] = ()
    penalty_factors: dict[str, float] = field(default_factory=dict)
    case_weights: str | None = None
    standardize: bool = True
    ties: Ties = "efron"
    strata: Strata = "none"
    hazard: Hazard = "subdistribution"
    tolerance: Fraction = 1e-6

    provides = {"signature", "probability"}

    @computed
    def tunes(self) -> bool:
        return self.penalty is None

    def check(self, cohort: Cohort) -> None:
        check_covariates("mandatory", self.mandatory, cohort)
        linear.check_strata(cohort, self.strata)
        check_hazard(cohort, self.hazard)
        factors = self.penalty_factors
        if unknown := factors and factors.keys() - set(cohort.features.tolist()):
            raise SettingError("penalty_factors", factors, f"no feature is called {some(unknown)}.")
        if not all(0 <= factor < np.inf for factor in factors.values()):
            raise SettingError("penalty_factors", factors, "each must be a number from 0 up.")
        linear.check_case_weights(cohort, self.case_weights)
        if self.penalty is None and (
            failure := linear.shortage(cohort.outcome, np.ones(len(cohort)), self.folds)
        ):
            raise TooFew("folds", self.folds, f"{failure}. Use fewer, or give a penalty.")

    def fit_many(
        self, cohort: Cohort, weights: ndarray, rngs: Sequence[Rng]
    ) -> list[LinearFit | FitFailed]:
        return fit_hazards(
            cohort, weights, self.hazard, lambda own: self._fit_each(own, weights, rngs)
        )

    def _fit_each(
        self, cohort: Cohort, weights: ndarray, rngs: Sequence[Rng]
    ) -> list[LinearFit | FitFailed]:
        if cohort.outcome.kind in TIMED and not len(cohort.features):  # nothing is penalized
            plain = Cox(
                mandatory=self.mandatory,
                ties=self.ties,
                strata=self.strata,
                case_weights=self.case_weights,
            )
            return plain.fit_many(cohort, weights, rngs)
        folds = self.folds if self.penalty is None else 0
        fits: list = [linear.shortage(cohort.outcome, counts, folds) for counts in weights]
        together = []
        for index in (index for index, failure in enumerate(fits) if failure is None):
            rows = np.flatnonzero(weights[index])
            if len(rows) < _WORTH_COPYING * len(cohort):
                own = weights[index, rows][None]
                fits[index] = self._solve(cohort.take(rows), own, [rngs[index]])[0]
            else:
                together.append(index)
        if together:
            solved = self._solve(cohort, weights[together], [rngs[index] for index in together])
            for index, fit in zip(together, solved, strict=True):
                fits[index] = fit
        return fits

    def _solve(self, cohort: Cohort, weights: ndarray, rngs: Sequence[Rng]) -> list[LinearFit]:
        weights = linear.with_case_weights(cohort, weights, self.case_weights)
        encoding = Encoding.learn(cohort, self.mandatory)
        problem = self._problem(cohort, encoding(cohort))
        if self.penalty is not None:
            solutions = fit_at(problem, weights, self.penalty)
        else:
            solutions = [self._tune(problem, cohort, *f) for f in zip(weights, rngs, strict=True)]
        fits = []
        for counts, (penalty, coefficients, intercept, converged) in zip(
            weights, solutions, strict=True
        ):
            fit = LinearFit.of(
                cohort,
                coefficients,
                intercept=intercept,
                encoding=encoding,
                link=linear.logistic_link if problem.family == BINOMIAL else None,
                tuned=replace(self, penalty=penalty),
                notes=linear.convergence_notes(converged),
            )
            if problem.family == COX:
                fit = with_baseline(fit, cohort, problem.timeline, counts, self.strata)
            fits.append(fit)
        return fits

    def _problem(self, cohort: Cohort, covariates: ndarray) -> Problem:
        factors, outcome = np.ones(len(cohort.features)), cohort.outcome
        if self.penalty_factors:
            factors = np.array([self.penalty_factors.get(name, 1.0) for name in cohort.features])
        timed = outcome.kind in TIMED
        return Problem(
            np.hstack([cohort.x, covariates]) if covariates.size else cohort.x,
            COX if timed else BINOMIAL if outcome.kind == "binary" else GAUSSIAN,
            linear.timeline_of(cohort, self.ties, self.strata) if timed else outcome.value,
            l1_ratio=self.l1_ratio,
            penalty_factors=np.append(factors, np.zeros(covariates.shape[1])),
            standardize=self.standardize,
            tolerance=self.tolerance,
            # A concordance curve is flat, so any of its points may be the best.
            whole_path=self.tunes
            and (self.full_path or (self.measure == "concordance" and not self.resolution)),
        )

    def _tune(self, problem: Problem, cohort: Cohort, weights: ndarray, rng: Rng) -> Fit:
        folds = inner_folds(cohort, weights, self.folds, rng)
        return cross_validate(
            problem,
            weights,
            folds,
            rule=self.rule,
            measure=self.measure,
            full_path=self.full_path,
            resolution=self.resolution,
        ).fit
