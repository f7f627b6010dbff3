from collections.abc import Sequence

import numpy as np
from numpy import ndarray
from numpy.random import Generator as Rng

from hetbench.components.covariates import Encoding, check_covariates
from hetbench.components.models import linear
from hetbench.components.models.hazards import Hazard, cause_alone, check_hazard
from hetbench.components.models.linear import LinearFit, Ties
from hetbench.core.cohort import TIMED, Cohort
from hetbench.core.component import Count, Fraction, component
from hetbench.core.contracts import BatchedModel
from hetbench.core.errors import FitFailed
from hetbench.core.prediction import Signature
from hetbench.numerics.cox_regression import FeatureFits, Regression, wald_p
from hetbench.numerics.leading_features import leading_features
from hetbench.numerics.multiple_testing import benjamini_hochberg


@component("model", "per_feature_cox")
class PerFeatureCox(BatchedModel):
    """One Cox model per feature, adjusted for covariates; the smallest Wald p-values are selected.

    The score is the sum of the selected features, each times its own coefficient.

    top: how many are selected. The signature lists them best first, with their p-values.
    fdr: if given, select instead all that pass this Benjamini-Hochberg false discovery rate.
    mandatory: covariates in every model.
    hazard: what is modelled when there are competing events.
    """

    top: Count = 100
    fdr: Fraction | None = None
    mandatory: tuple[str, ...] = ()
    ties: Ties = "efron"
    hazard: Hazard = "subdistribution"

    outcomes = TIMED
    provides = {"signature"}
    tunes = False

    def check(self, cohort: Cohort) -> None:
        check_covariates("mandatory", self.mandatory, cohort)
        check_hazard(cohort, self.hazard)

    def fit_many(
        self, cohort: Cohort, weights: ndarray, rngs: Sequence[Rng]
    ) -> list[LinearFit | FitFailed]:
        fits: list = [linear.shortage(cohort.outcome, counts) for counts in weights]
        usable = [index for index, failure in enumerate(fits) if failure is None]
        if self.fdr is not None or not len(cohort.features):
            found = [self._significant(cohort, weights[index]) for index in usable]
        else:
            own = self._for_hazard(cohort)
            timeline = linear.timeline_of(own, self.ties)
            covariates = Encoding.learn(own, self.mandatory)(own)
            found = leading_features(timeline, cohort.x, covariates, weights[usable], self.top)
        for index, (columns, results) in zip(usable, found, strict=True):
            # A list that is cut by its own error rate is not a ranking to be cut again.
            p = wald_p(results.z) if self.fdr is None else None
            fits[index] = LinearFit(
                Signature(cohort.features[columns], results.coefficients, p), columns
            )
        return fits

    def fit_all(self, cohort: Cohort, weights: ndarray) -> FeatureFits:
        """Every feature's model."""
        rows = np.flatnonzero(weights)
        own = self._for_hazard(cohort.take(rows))
        covariates = Encoding.learn(own, self.mandatory)(own)
        regression = Regression(
            linear.timeline_of(own, self.ties), np.hstack([covariates, own.x]), weights[rows]
        )
        return regression.fit_each(covariates.shape[1])

    def _significant(self, cohort: Cohort, weights: ndarray) -> tuple[ndarray, FeatureFits]:
        results = self.fit_all(cohort, weights)
        p = wald_p(results.z)
        columns = np.argsort(p, kind="stable")[: np.sum(benjamini_hochberg(p) <= (self.fdr or 0))]
        return columns, FeatureFits(*(values[columns] for values in results))

    def _for_hazard(self, cohort: Cohort) -> Cohort:
        return cause_alone(cohort) if self.hazard == "cause_specific" else cohort
