from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from numpy import ndarray
from numpy.random import Generator as Rng

from hetbench.components.covariates import Encoding, check_covariates
from hetbench.components.models import linear
from hetbench.components.models.cox import Cox
from hetbench.components.models.hazards import Hazard, check_hazard, fit_hazards, with_baseline
from hetbench.components.models.linear import LinearFit
from hetbench.core.cohort import TIMED, Cohort
from hetbench.core.component import Bounds, Folds, Positive, component
from hetbench.core.contracts import BatchedModel, computed
from hetbench.core.errors import FitFailed
from hetbench.core.resampling import inner_folds
from hetbench.numerics.boosting import Booster


@component("model", "cox_boost")
class CoxBoost(BatchedModel):
    """Componentwise likelihood-based boosting (Binder and Schumacher 2008), as in R's CoxBoost.

    Each step adds a shrunken update to one standardized feature. Coefficients are reported on the
    original scale, and ties follow Efron.

    steps: how many or, with `cross_validate`, the most.
    cross_validate: choose the number of steps by the cross-validated likelihood.
    penalty: shrinks each update; by default nine times the training events.
    criterion: compare features by their penalized or their plain score statistic.
    mandatory: covariates that enter without penalty.
    hazard: what is modelled when there are competing events. Both causes share one penalty.
    """

    steps: Annotated[int, Bounds(0, 100_000)] = 100
    cross_validate: bool = False
    folds: Folds = 10
    penalty: Positive | None = None
    criterion: Literal["pscore", "score"] = "pscore"
    mandatory: tuple[str, ...] = ()
    hazard: Hazard = "subdistribution"

    outcomes = TIMED
    provides = {"signature", "probability"}

    @computed
    def tunes(self) -> bool:
        return self.cross_validate

    def check(self, cohort: Cohort) -> None:
        check_covariates("mandatory", self.mandatory, cohort)
        check_hazard(cohort, self.hazard)

    def fit_many(
        self, cohort: Cohort, weights: ndarray, rngs: Sequence[Rng]
    ) -> list[LinearFit | FitFailed]:
        penalties = np.array(
            [self.penalty or 9 * events for events in weights @ cohort.outcome.event]
        )
        return fit_hazards(
            cohort, weights, self.hazard, lambda own: self._fit(own, weights, penalties, rngs)
        )

    def _fit(
        self, cohort: Cohort, weights: ndarray, penalties: ndarray, rngs: Sequence[Rng]
    ) -> list[LinearFit | FitFailed]:
        if not len(cohort.features):
            return Cox(mandatory=self.mandatory).fit_many(cohort, weights, rngs)
        folds = self.folds * self.cross_validate
        fits: list = [linear.shortage(cohort.outcome, counts, folds) for counts in weights]
        usable = [
            index for index, failure in enumerate(fits) if failure is None and penalties[index]
        ]
        if not usable:
            return fits
        encoding = Encoding.learn(cohort, self.mandatory)
        timeline = linear.timeline_of(cohort, left_limits=False)
        booster = Booster(timeline, cohort.x, encoding(cohort), self.criterion)
        if self.cross_validate:
            labels = np.array(
                [inner_folds(cohort, weights[k], self.folds, rngs[k]) for k in usable]
            )
            tunings = booster.cross_validate(weights[usable], labels, penalties[usable], self.steps)
            paths = [(path, int(gains.mean(axis=0).argmax())) for path, gains in tunings]
        else:
            paths = [
                (path, self.steps)
                for path in booster.run(weights[usable], penalties[usable], self.steps)
            ]
        for index, (path, steps) in zip(usable, paths, strict=True):
            tuned = (
                replace(self, steps=steps, cross_validate=False) if self.cross_validate else self
            )
            coefficients = path.coefficients(len(cohort.features), steps)
            fit = LinearFit.of(cohort, coefficients, encoding=encoding, tuned=tuned)
            fits[index] = with_baseline(fit, cohort, timeline, weights[index])
        return fits
