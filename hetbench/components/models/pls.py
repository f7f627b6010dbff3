from dataclasses import replace

from numpy.random import Generator as Rng

from hetbench.components.models.linear import LinearFit
from hetbench.components.models.standardized import fit_best_size
from hetbench.core.cohort import TIMED, Cohort
from hetbench.core.component import Count, Folds, component
from hetbench.core.contracts import Model, computed
from hetbench.numerics.projections import partial_least_squares

_SIZES = (1, 2, 3, 4, 5)


@component("model", "pls")
class Pls(Model):
    """Cox or logistic regression on partial least squares components of standardized features.

    The components predict the class or, for a time to an event, the deviance residuals of the
    model without features (Bastien 2008).

    components: how many. If null, cross-validation chooses from 1 to 5.
    calibrate: scale the formula by the slope of its cross-validated scores.
    folds: for choosing and for calibrating.
    """

    components: Count | None = None
    calibrate: bool = True
    folds: Folds = 5

    outcomes = {"binary", *TIMED}
    provides = {"signature", "probability"}

    @computed
    def tunes(self) -> bool:
        return self.components is None

    def fit(self, cohort: Cohort, rng: Rng) -> LinearFit:
        sizes = [self.components] if self.components else _SIZES
        fit, components = fit_best_size(
            cohort,
            partial_least_squares,
            sizes,
            folds=self.folds,
            calibrate=self.calibrate,
            rng=rng,
        )
        return replace(fit, tuned=replace(self, components=components))
