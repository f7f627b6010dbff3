from dataclasses import dataclass

import numpy as np

from hetbench.core.cohort import Cohort
from hetbench.core.component import component
from hetbench.core.contracts import AtTest, Preprocessor, Transform
from hetbench.core.portable import portable


@component("preprocessor", "median")
class Median(Preprocessor):
    """Shift each sample so that its median is the mean of the training samples' medians."""

    at_test: AtTest = "frozen"

    keeps_units = True
    compares_features = True

    def fit(self, cohort: Cohort) -> Transform:
        return ToMedian(float(_medians(cohort.x).mean()))


@portable("to_median")
@dataclass(frozen=True)
class ToMedian:
    target: float

    def __call__(self, samples: Cohort) -> Cohort:
        return samples.with_values(samples.x + (self.target - _medians(samples.x))[:, None])


def _medians(x: np.ndarray) -> np.ndarray:
    """A vectorized sort is several times faster than numpy's median."""
    ordered, p = np.sort(x, axis=1), x.shape[1]
    return (ordered[:, (p - 1) // 2] + ordered[:, p // 2]) / 2
