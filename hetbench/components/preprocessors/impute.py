from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy import ndarray

from hetbench.components.covariates import UNKNOWN
from hetbench.core.cohort import Cohort, is_missing, rows_by_label
from hetbench.core.component import component
from hetbench.core.contracts import Preprocessor, Transform
from hetbench.core.portable import portable
from hetbench.numerics.column_statistics import fill_gaps, known_means


@component("preprocessor", "impute")
class Impute(Preprocessor):
    """Fill missing features with their study's training means, and covariates with the cohort's.

    Studies may be on different scales, so one that training never saw uses its own means. A
    missing category becomes `unknown`, which models treat as the average of the known levels.
    """

    imputes = True
    keeps_units = True

    def fit(self, cohort: Cohort) -> Transform:
        means = {name: _means(cohort.x[rows]) for name, rows in rows_by_label(cohort.study).items()}
        return Filling(means, {name: _usual(values) for name, values in cohort.covariates.items()})


@portable("filling")
@dataclass(frozen=True, eq=False)
class Filling:
    means: dict[str, ndarray]
    usual: dict[str, Any]

    per_feature: ClassVar = True
    imputes = True

    @property
    def learned_groups(self) -> dict[str, list[str]]:
        return {"study": list(self.means)}

    def __call__(self, samples: Cohort) -> Cohort:
        x = samples.x
        if np.isnan(x.min(initial=0)):
            x = x.copy()
            for name, rows in rows_by_label(samples.study).items():
                means = self.means[name] if name in self.means else _means(x[rows])
                fill_gaps(x, np.arange(len(x))[rows], np.array(means))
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


def _usual(values: ndarray) -> float | str:
    """Unlike a median or a mode, these leave a covariate's effect to the samples that have it."""
    if values.dtype.kind != "f":
        return UNKNOWN
    known = values[~is_missing(values)]
    return float(known.mean()) if len(known) else 0.0
