from dataclasses import dataclass

import numpy as np

from hetbench.core.cohort import Cohort
from hetbench.core.component import component
from hetbench.core.contracts import AtTest, Preprocessor, Transform
from hetbench.core.memory import pieces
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
    """numpy's median partitions around several ranks, which is many times slower than one."""
    p, medians = x.shape[1], np.empty(len(x))
    for rows in pieces(*x.shape):
        parted = np.partition(x[rows], p // 2, axis=1)
        upper = parted[:, p // 2]
        medians[rows] = upper if p % 2 else (parted[:, : p // 2].max(axis=1) + upper) / 2
    return medians
