import numpy as np
from numpy.random import Generator as Rng

from hetbench.components.models import linear
from hetbench.components.models.hazards import with_baseline
from hetbench.components.models.linear import LinearFit, Strata
from hetbench.core.cohort import TIMED, Cohort
from hetbench.core.component import Count, Fraction, Positive, component
from hetbench.core.contracts import Model
from hetbench.numerics.cox_regression import Regression, wald_p, wide_ridge_fit


@component("model", "univariate_filter")
class UnivariateFilter(Model):
    """Cox regression on the features whose own p-value passes the cutoff with the best AIC.

    If no feature passes any cutoff, the best one is taken.

    largest_cutoff: the cutoffs rise to it in equal steps.
    rescue_ridge: a fit that does not converge is repeated with this ridge penalty, and its AIC
        counts effective degrees of freedom.
    """

    largest_cutoff: Fraction = 0.01
    cutoffs: Count = 20
    strata: Strata = "none"
    rescue_ridge: Positive = 1.0

    outcomes = TIMED
    provides = {"signature", "probability"}
    tunes = False  # the cutoff is chosen anew in every fit

    def check(self, cohort: Cohort) -> None:
        linear.check_strata(cohort, self.strata)

    def fit(self, cohort: Cohort, rng: Rng) -> LinearFit:
        weights = np.ones(len(cohort))
        if failure := linear.shortage(cohort.outcome, weights):
            raise failure
        timeline = linear.timeline_of(cohort, strata=self.strata)
        regression = Regression(timeline, cohort.x)
        p = wald_p(regression.fit_each().z)
        ranked, cutoffs = (
            np.argsort(p, kind="stable"),
            np.linspace(0, self.largest_cutoff, self.cutoffs + 1),
        )
        sizes = np.unique(p[ranked].searchsorted(cutoffs[1:], side="right"))
        candidates, ridge, start = [], 0.0, np.zeros(len(p))
        for size in sizes[sizes > 0].tolist() or [1]:
            columns = ranked[:size]
            if size >= len(cohort):
                ridge = self.rescue_ridge
                fit, start[:size] = wide_ridge_fit(
                    timeline, cohort.x[:, columns], ridge, start[:size]
                )
            else:
                fit = regression.fit(columns, ridge=ridge, start=start[:size])
                # Once a model separates the outcomes, so does every larger one.
                if not (fit.converged or ridge):
                    ridge = self.rescue_ridge
                    fit = regression.fit(columns, ridge=ridge)
                start[:size] = fit.coefficients
            shrunk = ridge * np.trace(np.linalg.inv(fit.information)) if ridge else 0
            candidates.append((fit.aic - 2 * shrunk, start.copy(), (linear.RESCUED,) * bool(ridge)))
        _, ordered, notes = min(candidates, key=lambda candidate: candidate[0])
        chosen = LinearFit.of(cohort, ordered[np.argsort(ranked)], notes=notes)
        return with_baseline(chosen, cohort, timeline, weights, self.strata)
