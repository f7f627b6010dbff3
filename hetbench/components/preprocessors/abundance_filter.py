import numpy as np
from numpy import ndarray

from hetbench.components.preprocessors.selection import Selection
from hetbench.core.cohort import Cohort
from hetbench.core.component import Share, component
from hetbench.core.contracts import Preprocessor, Transform
from hetbench.core.errors import FitFailed
from hetbench.numerics.correlated import echoes


@component("preprocessor", "abundance_filter")
class AbundanceFilter(Preprocessor):
    """Keep abundant features; of each strongly correlated pair, drop the less abundant.

    minimum: of a feature's training mean.
    correlation: pairs above it are thinned.
    """

    minimum: float = 8.0
    correlation: Share = 0.9

    def fit(self, cohort: Cohort) -> Transform:
        if not len(columns := self.columns(cohort.x)):
            raise FitFailed(
                f"no feature has a mean of at least {self.minimum:g}; "
                "lower abundance_filter's minimum"
            )
        return Selection.of(cohort, columns)

    def columns(self, x: ndarray) -> ndarray:
        means = x.mean(axis=0)
        ranked = np.argsort(-means, kind="stable")[: np.sum(means >= self.minimum)]
        return np.sort(ranked[~echoes(x, ranked, self.correlation)])
