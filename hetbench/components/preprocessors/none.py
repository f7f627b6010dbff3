from typing import ClassVar

from hetbench.core.cohort import Cohort
from hetbench.core.component import component
from hetbench.core.contracts import Preprocessor, Transform


@component("preprocessor", "none")
class NoPreprocessing(Preprocessor):
    """Leave the values as they are."""

    learns = False
    per_feature: ClassVar = True

    def fit(self, cohort: Cohort) -> Transform:
        return self

    def __call__(self, samples: Cohort) -> Cohort:
        return samples
