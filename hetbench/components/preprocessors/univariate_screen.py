import numpy as np

from hetbench.components.association import z_scores
from hetbench.components.models.linear import Strata, check_strata, timeline_of
from hetbench.components.preprocessors.selection import Selection
from hetbench.core.cohort import TIMED, Cohort
from hetbench.core.component import Count, Positive, component
from hetbench.core.contracts import Preprocessor, Transform
from hetbench.numerics.cox_regression import Regression


@component("preprocessor", "univariate_screen")
class UnivariateScreen(Preprocessor):
    """Keep the features that are most strongly associated with the training outcome.

    keep: how many.
    events_per_feature: if given, keep one feature for so many events instead, and at least one.
    strata: of the Cox models, which are ranked by their likelihood.
    """

    keep: Count = 100
    events_per_feature: Positive | None = None
    strata: Strata = "none"

    def check(self, cohort: Cohort) -> None:
        check_strata(cohort, self.strata)

    def fit(self, cohort: Cohort) -> Transform:
        keep = self.keep
        if self.events_per_feature is not None:
            keep = max(round(cohort.outcome.event.sum() / self.events_per_feature), 1)
        if cohort.outcome.kind in TIMED:
            merit = Regression(timeline_of(cohort, strata=self.strata), cohort.x).fit_each().logliks
        else:
            merit = np.abs(z_scores(cohort))
        ranked = np.argsort(-merit, kind="stable")
        return Selection.of(cohort, np.sort(ranked[:keep]))
