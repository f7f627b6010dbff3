from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy import ndarray
from numpy.random import Generator as Rng

from hetbench.components.models import linear
from hetbench.components.models.hazards import with_baseline
from hetbench.components.models.linear import LinearFit, Strata
from hetbench.core.cohort import TIMED, Cohort
from hetbench.core.component import Count, Fraction, Positive, component
from hetbench.core.contracts import Model
from hetbench.numerics.cox_regression import Regression, wald_p, wide_ridge_fit
from hetbench.numerics.timeline import Timeline


class _Candidate(NamedTuple):
    aic: float
    coefficients: ndarray  # of the best features, in their order
    notes: tuple[str, ...] = ()


@component("model", "univariate_filter")
class UnivariateFilter(Model):
    """Cox regression on the features whose own p-value passes the cutoff with the best AIC.

    If no feature passes any cutoff, the best one is taken.

    largest_cutoff: the cutoffs rise to it in equal steps.
    rescue_ridge: a fit that does not converge is repeated with this ridge penalty, and its AIC
        counts effective degrees of freedom.
    skip_beyond: if given, a fit that does not converge, or has a coefficient of this size, is
        passed over instead. If all are, the largest cutoff is taken, with the ridge penalty.
    """

    largest_cutoff: Fraction = 0.01
    cutoffs: Count = 20
    strata: Strata = "none"
    rescue_ridge: Positive = 1.0
    skip_beyond: Positive | None = None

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
        ranked = np.argsort(p, kind="stable")
        cutoffs = np.linspace(0, self.largest_cutoff, self.cutoffs + 1)[1:]
        passing = np.unique(p[ranked].searchsorted(cutoffs, side="right"))
        sizes = passing[passing > 0].tolist() or [1]
        candidates = list(_unpenalized(regression, ranked, sizes, len(cohort)))
        to_rescue = sizes[len(candidates) :]
        if (limit := self.skip_beyond) is not None:
            candidates = [own for own in candidates if np.abs(own.coefficients).max() < limit]
            to_rescue = [] if candidates else sizes[-1:]
        candidates += self._rescued(regression, timeline, cohort.x, ranked, to_rescue)
        best = min(candidates, key=lambda candidate: candidate.aic)
        coefficients = np.zeros(len(p))
        coefficients[ranked[: len(best.coefficients)]] = best.coefficients
        chosen = LinearFit.of(cohort, coefficients, notes=best.notes)
        return with_baseline(chosen, cohort, timeline, weights, self.strata)

    def _rescued(
        self,
        regression: Regression,
        timeline: Timeline,
        x: ndarray,
        ranked: ndarray,
        sizes: list[int],
    ) -> Iterator[_Candidate]:
        ridge, start = self.rescue_ridge, np.zeros(len(ranked))
        for size in sizes:
            if size >= len(x):
                fit, start[:size] = wide_ridge_fit(
                    timeline, x[:, ranked[:size]], ridge, start[:size]
                )
            else:
                fit = regression.fit(ranked[:size], ridge=ridge, start=start[:size])
                start[:size] = fit.coefficients
            shrunk = ridge * np.trace(np.linalg.inv(fit.information))
            yield _Candidate(fit.aic - 2 * shrunk, start[:size].copy(), (linear.RESCUED,))


def _unpenalized(
    regression: Regression, ranked: ndarray, sizes: list[int], samples: int
) -> Iterator[_Candidate]:
    """Up to the first model that separates the outcomes, since every larger one does too."""
    start = np.zeros(len(ranked))
    for size in sizes:
        if size >= samples:
            return
        fit = regression.fit(ranked[:size], start=start[:size])
        if not fit.converged:
            return
        start[:size] = fit.coefficients
        yield _Candidate(fit.aic, fit.coefficients)
