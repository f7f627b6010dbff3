"""The transform that every filter returns."""

from dataclasses import dataclass
from typing import ClassVar

from numpy import ndarray

from hetbench.core.cohort import Cohort
from hetbench.core.contracts import computed
from hetbench.core.portable import portable


@portable("selection")
@dataclass(frozen=True, eq=False)
class Selection:
    names: ndarray
    columns: ndarray  # where they were in training

    per_feature: ClassVar = True

    @classmethod
    def of(cls, cohort: Cohort, columns: ndarray) -> "Selection":
        return cls(cohort.features[columns], columns)

    @computed
    def reads(self) -> ndarray:
        return self.names

    def __call__(self, samples: Cohort) -> Cohort:
        return samples.with_features(samples.locate(self.names, self.columns))
