from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy import ndarray

from hetbench.components.covariates import is_missing
from hetbench.core.cohort import Cohort, rows_by_label
from hetbench.core.component import component
from hetbench.core.portable import portable
from hetbench.core.protocols import Transform
from hetbench.numerics.column_statistics import known_means


@component("preprocessor", "impute")
class Impute:
    """Fill missing features with their study's training means, and covariates with the usual value.

    Studies may be on different scales, so one that training never saw uses its own means.
    """

    imputes: ClassVar = True

    def fit(self, cohort: Cohort) -> Transform:
        means = {name: _means(cohort.x[rows]) for name, rows in rows_by_label(cohort.study).items()}
        return Filling(means, {name: _usual(values) for name, values in cohort.covariates.items()})


@portable("filling")
@dataclass(frozen=True, eq=False)
class Filling:
    means: dict[str, ndarray]
    usual: dict[str, Any]

    per_feature: ClassVar = True

    def __call__(self, samples: Cohort) -> Cohort:
        x = samples.x
        if (gaps := np.isnan(x)).any():
            x = x.copy()
            for name, rows in rows_by_label(samples.study).items():
                means = self.means[name] if name in self.means else _means(x[rows])
                own = x[rows]  # a view, if the rows are adjacent
                np.copyto(own, means, where=gaps[rows])
                x[rows] = own
        covariates = {
            name: np.where(is_missing(values), self.usual[name], values)
            if name in self.usual
            else values
            for name, values in samples.covariates.items()
        }
        return replace(samples, x=x, covariates=covariates)


def _means(x: ndarray) -> ndarray:
    """A feature that was never measured gets the mean of all the others."""
    means = known_means(x)
    known = ~np.isnan(means)
    means[~known] = means[known].mean() if known.any() else 0
    return means


def _usual(values: ndarray) -> Any:
    """The median, or the most frequent level."""
    known = np.sort(values[~is_missing(values)])
    if not len(known):
        return 0.0 if values.dtype.kind == "f" else "unknown"
    levels, counts = np.unique(known, return_counts=True)
    return (
        known[(len(known) - 1) // 2].item()
        if values.dtype.kind == "f"
        else levels[counts.argmax()].item()
    )
