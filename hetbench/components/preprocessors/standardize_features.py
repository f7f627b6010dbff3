from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from numpy import ndarray

from hetbench.core.cohort import Cohort, Rows, rows_by_label
from hetbench.core.component import component
from hetbench.core.contracts import AtTest, Preprocessor, Transform
from hetbench.core.errors import FitFailed, note
from hetbench.core.memory import row_pieces
from hetbench.core.portable import portable
from hetbench.numerics.column_statistics import squared_deviations

Within = Literal["study", "batch", "cohort"]


@component("preprocessor", "standardize_features")
class StandardizeFeatures(Preprocessor):
    """Give each feature mean 0 and standard deviation 1, by default within each study.

    Frozen, it applies each study's training means and deviations. A study that training never
    saw is standardized by its own, and the results say so.

    within: the groups that are standardized separately.
    """

    within: Within = "study"
    at_test: AtTest = "frozen"

    def fit(self, cohort: Cohort) -> Transform:
        groups = _groups(cohort, self.within)
        return Scaling(
            self.within, {name: _moments(cohort.x[rows]) for name, rows in groups.items()}
        )


@portable("scaling")
@dataclass(frozen=True, eq=False)
class Scaling:
    within: Within
    moments: dict[str, tuple[ndarray, ndarray]]

    per_feature: ClassVar = True
    adapts_to_new_studies: ClassVar = True

    @property
    def learned_groups(self) -> dict[str, list[str]]:
        return {} if self.within == "cohort" else {self.within: list(self.moments)}

    def __call__(self, samples: Cohort) -> Cohort:
        x = np.empty_like(samples.x)
        for name, rows in _groups(samples, self.within).items():
            if name not in self.moments:
                if len(samples.samples[rows]) < 2:
                    raise FitFailed(f"a new {self.within} needs two samples to be standardized")
                note(f"A {self.within} not seen in training was standardized by its own features.")
            mean, factor = self.moments.get(name) or _moments(samples.x[rows])
            for part in row_pieces(rows, x.shape[1]):
                own = np.subtract(samples.x[part], mean, out=x[part])  # a view, if it is a slice
                x[part] = np.multiply(own, factor, out=own)
        return samples.with_values(x)


def _groups(cohort: Cohort, within: Within) -> dict[str, Rows]:
    labels = None if within == "cohort" else getattr(cohort, within)
    return rows_by_label(labels)


def _moments(x: ndarray) -> tuple[ndarray, ndarray]:
    """Means and reciprocal deviations. A constant feature becomes zero for every sample."""
    mean = x.mean(axis=0)
    spread = np.sqrt(squared_deviations(x, mean) / max(len(x) - 1, 1))
    return mean, np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-12 * abs(mean))
