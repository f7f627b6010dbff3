import numpy as np

from hetbench.components.association import z_scores
from hetbench.components.preprocessors.selection import Selection
from hetbench.core.cohort import Cohort
from hetbench.core.component import Count, Positive, component
from hetbench.core.protocols import Transform


@component("preprocessor", "univariate_screen")
class UnivariateScreen:
    """Keep the features that are most strongly associated with the training outcome.

    keep: how many.
    events_per_feature: if given, keep one feature for so many events instead, and at least one.
    """

    keep: Count = 100
    events_per_feature: Positive | None = None

    def fit(self, cohort: Cohort) -> Transform:
        keep = self.keep
        if self.events_per_feature is not None:
            keep = max(int(cohort.outcome.event.sum() / self.events_per_feature), 1)
        ranked = np.argsort(-np.abs(z_scores(cohort)), kind="stable")
        return Selection.of(cohort, np.sort(ranked[:keep]))
