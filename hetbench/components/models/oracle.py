import numpy as np
from numpy.random import Generator as Rng

from hetbench.components.models import linear
from hetbench.components.models.cox import Cox
from hetbench.components.models.linear import LinearFit, Strata
from hetbench.core.cohort import TIMED, Cohort
from hetbench.core.component import NonNegative, component
from hetbench.core.contracts import Model
from hetbench.core.errors import Inapplicable


@component("model", "oracle")
class Oracle(Model):
    """Cox regression on exactly the features that carry signal.

    rescue_ridge: a fit that does not converge is repeated with this ridge penalty.
    """

    strata: Strata = "none"
    rescue_ridge: NonNegative = 1.0

    outcomes = TIMED
    needs = {"truth"}
    provides = {"signature", "probability", "estimates"}
    tunes = False

    def check(self, cohort: Cohort) -> None:
        linear.check_strata(cohort, self.strata)
        if not (cohort.truth and cohort.truth.informative):
            raise Inapplicable("needs features that carry signal, and here none does.")

    def fit(self, cohort: Cohort, rng: Rng) -> LinearFit:
        assert cohort.truth is not None
        true = cohort.with_features(cohort.locate(np.array(sorted(cohort.truth.informative))))
        return Cox(strata=self.strata, rescue_ridge=self.rescue_ridge).fit(true, rng)
