from dataclasses import replace

import numpy as np
from numpy.random import Generator as Rng

from hetbench.components.covariates import check_covariates
from hetbench.components.models.linear import RESCUED, LinearFit
from hetbench.components.models.standardized import Standardized
from hetbench.core.cohort import TIMED, Cohort
from hetbench.core.component import Count, Positive, component
from hetbench.core.contracts import Model
from hetbench.numerics.likelihoods import RESCUE_RIDGE, NoMaximum
from hetbench.numerics.stepwise import Direction, Search

_MOST_CANDIDATES = 100


@component("model", "stepwise")
class Stepwise(Model):
    """Cox, Fine-Gray or logistic regression on the features that R's `step` would choose by AIC.

    If some model's likelihood has no maximum, the search is repeated with a ridge penalty.

    direction: `forward` adds to the empty model, `backward` removes from the full one, and `both`
        starts from the full one and may also add a feature back.
    candidates: only so many features take part, those with the largest score statistics. By
        default all do if there are two events, or samples of the smaller class, for each.
        Otherwise one does for every four events. The default is never more than 100.
    penalty: what each feature costs; 2 is AIC, and the log of the number of events is BIC.
    mandatory: covariates that are in every model.
    """

    direction: Direction = "both"
    candidates: Count | None = None
    penalty: Positive = 2.0
    mandatory: tuple[str, ...] = ()

    outcomes = {"binary", *TIMED}
    provides = {"signature", "probability"}
    tunes = False  # the features are chosen anew in every fit

    def check(self, cohort: Cohort) -> None:
        check_covariates("mandatory", self.mandatory, cohort)

    def fit(self, cohort: Cohort, rng: Rng) -> LinearFit:
        data, p = Standardized(cohort, self.mandatory), len(cohort.features)
        strength = np.abs(data.likelihood.score_statistics(data.columns[:p]))
        leading = np.argsort(-strength, kind="stable")[: self._candidates(cohort)]
        covariates = np.arange(p, len(data.columns))
        entering = np.append(covariates, np.sort(leading))
        search = Search(
            data.likelihood, data.columns[entering], self.direction, len(covariates), self.penalty
        )
        coefficients = np.zeros(len(data.columns))
        try:
            coefficients[entering] = search.run()
        except NoMaximum:
            coefficients[entering] = replace(search, ridge=RESCUE_RIDGE).run()
            return data.fit(coefficients, notes=(RESCUED,))
        return data.fit(coefficients)

    def _candidates(self, cohort: Cohort) -> int:
        events = int(cohort.outcome.event.sum())
        if cohort.outcome.kind == "binary":
            events = min(events, len(cohort) - events)
        affordable = events // 2 if len(cohort.features) <= events // 2 else max(events // 4, 1)
        return self.candidates or min(affordable, _MOST_CANDIDATES)
