from dataclasses import dataclass

from numpy import ndarray

from hetbench.core.cohort import Cohort
from hetbench.core.component import component
from hetbench.core.contracts import AtTest, Preprocessor, Transform
from hetbench.core.errors import FitFailed
from hetbench.core.portable import portable
from hetbench.numerics.quantiles import mean_quantiles, to_quantiles


@component("preprocessor", "quantile")
class Quantile(Preprocessor):
    """Give each sample the mean distribution of the training samples."""

    at_test: AtTest = "frozen"

    keeps_units = True
    compares_features = True

    def fit(self, cohort: Cohort) -> Transform:
        return ToQuantiles(mean_quantiles(cohort.x))


@portable("to_quantiles")
@dataclass(frozen=True, eq=False)
class ToQuantiles:
    target: ndarray

    def __call__(self, samples: Cohort) -> Cohort:
        if len(samples.features) != len(self.target):
            raise FitFailed(
                f"the quantiles are of {len(self.target)} features, not {len(samples.features)}"
            )
        return samples.with_values(to_quantiles(samples.x, self.target))
