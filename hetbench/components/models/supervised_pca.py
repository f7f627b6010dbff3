from dataclasses import replace
from functools import partial

from numpy.random import Generator as Rng

from hetbench.components.models.linear import LinearFit
from hetbench.components.models.standardized import fit_best_size
from hetbench.core.cohort import TIMED, Cohort
from hetbench.core.component import Count, Folds, component
from hetbench.core.contracts import Model, computed
from hetbench.numerics.projections import supervised_components

_SIZES = (1, 2, 5, 10, 20, 50, 100, 200)


@component("model", "supervised_pca")
class SupervisedPca(Model):
    """Supervised principal components (Bair and Tibshirani 2004), of standardized features.

    keep: how many features, those with the largest score statistics. If null, cross-validation
        chooses from 1, 2, 5, 10, 20, 50, 100 and 200.
    components: how many of their principal components enter the Cox or logistic regression.
    calibrate: scale the formula by the slope of its cross-validated scores.
    folds: for choosing and for calibrating.
    """

    keep: Count | None = None
    components: Count = 1
    calibrate: bool = True
    folds: Folds = 5

    outcomes = {"binary", *TIMED}
    provides = {"signature", "probability"}

    @computed
    def tunes(self) -> bool:
        return self.keep is None

    def fit(self, cohort: Cohort, rng: Rng) -> LinearFit:
        available = max(len(cohort.features), 1)
        sizes = [self.keep] if self.keep else sorted({min(size, available) for size in _SIZES})
        learner = partial(supervised_components, components=self.components)
        fit, keep = fit_best_size(
            cohort, learner, sizes, folds=self.folds, calibrate=self.calibrate, rng=rng
        )
        return replace(fit, tuned=replace(self, keep=keep))
