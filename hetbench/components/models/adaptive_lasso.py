from dataclasses import replace
from typing import Literal

from numpy.random import Generator as Rng

from hetbench.components.models.cox import Cox
from hetbench.components.models.elastic_net import ElasticNet
from hetbench.components.models.linear import LinearFit, Strata
from hetbench.core.cohort import TIMED, Cohort
from hetbench.core.component import Folds, Positive, component
from hetbench.core.contracts import Model
from hetbench.core.errors import FitFailed


@component("model", "adaptive_lasso")
class AdaptiveLasso(Model):
    """A Cox lasso whose penalties are 1 / |β| from a joint Cox fit (Zhang and Lu 2007).

    It needs fewer features than samples, so screen them first. The joint fit already accounts for
    the features' scales, so they are not standardized.

    rescue_ridge: a joint fit that does not converge is repeated with this ridge penalty.
    """

    rule: Literal["min", "1se"] = "min"
    folds: Folds = 10
    strata: Strata = "none"
    rescue_ridge: Positive = 1.0

    outcomes = TIMED
    provides = {"signature", "probability"}
    tunes = False  # λ depends on the joint fit, so it is chosen anew each time

    def check(self, cohort: Cohort) -> None:
        self._lasso().check(cohort)

    def fit(self, cohort: Cohort, rng: Rng) -> LinearFit:
        if len(cohort.features) >= len(cohort):
            raise FitFailed(
                f"the adaptive lasso cannot start from {len(cohort.features)} features and "
                f"{len(cohort)} samples; add preprocessor=univariate_screen with a smaller keep"
            )
        joint = Cox(strata=self.strata, rescue_ridge=self.rescue_ridge).fit(cohort, rng)
        if not len(joint.signature):
            return joint
        factors = dict(
            zip(
                joint.signature.features.tolist(),
                1 / abs(joint.signature.coefficients),
                strict=True,
            )
        )
        fit = replace(self._lasso(), penalty_factors=factors).fit(
            cohort.with_features(joint.columns), rng
        )
        return replace(fit, tuned=None, notes=joint.notes + fit.notes)

    def _lasso(self) -> ElasticNet:
        return ElasticNet(
            l1_ratio=1, rule=self.rule, folds=self.folds, strata=self.strata, standardize=False
        )
