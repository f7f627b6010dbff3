from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy import ndarray

from hetbench.api import Cohort, FitFailed, Positive, Transform, component, portable


def _depths(counts: ndarray) -> ndarray:
    if counts.min() < 0 or not counts.sum(axis=1).all():
        raise FitFailed("counts must not be negative, and every sample must have reads")
    return counts.sum(axis=1, keepdims=True)


def _log_cpm(counts: ndarray, depths: ndarray, prior: float) -> ndarray:
    return np.log2((counts + prior) / (depths + 2 * prior) * 1e6)


@component("preprocessor", "log_cpm")
class LogCpm:
    """log2 counts per million reads.

    prior: added to every count.
    """

    prior: Positive = 0.5

    learns: ClassVar = False

    def fit(self, cohort: Cohort) -> Transform:
        return self

    def __call__(self, samples: Cohort) -> Cohort:
        return samples.with_values(_log_cpm(samples.x, _depths(samples.x), self.prior))


@component("preprocessor", "tmm")
class Tmm:
    """log2 counts per million, with depths scaled by the trimmed mean of M-values.

    The method is Robinson and Oshlack's (2010). The reference sample, and the geometric mean of
    the factors, are those of the training set.

    prior: added to every count.
    """

    prior: Positive = 0.5

    def fit(self, cohort: Cohort) -> Transform:
        quartiles = np.quantile(cohort.x / _depths(cohort.x), 0.75, axis=1)
        reference = cohort.x[np.abs(quartiles - quartiles.mean()).argmin()]
        center = np.mean([log_factor(counts, reference) for counts in cohort.x])
        return FittedTmm(reference, float(center), self.prior)


@portable("rnaseq.fitted_tmm")
@dataclass(frozen=True, eq=False)
class FittedTmm:
    reference: ndarray
    center: float
    prior: float

    def __call__(self, samples: Cohort) -> Cohort:
        depths = _depths(samples.x)
        factors = np.exp2(
            [[log_factor(counts, self.reference) - self.center] for counts in samples.x]
        )
        return samples.with_values(_log_cpm(samples.x, depths * factors, self.prior))


def log_factor(counts: ndarray, reference: ndarray) -> float:
    """The weighted mean log2 ratio, without the outer 30% of ratios and 5% of abundances."""
    both = (counts > 0) & (reference > 0)
    own, other = counts[both] / counts.sum(), reference[both] / reference.sum()
    ratio, abundance = np.log2(own / other), np.log2(own * other)
    kept = _inner(ratio, 0.3) & _inner(abundance, 0.05)
    variance = (1 - own) / counts[both] + (1 - other) / reference[both]
    return float(np.average(ratio[kept], weights=1 / variance[kept])) if kept.any() else 0.0


def _inner(values: ndarray, trim: float) -> ndarray:
    ordered = np.sort(values)
    rank = (ordered.searchsorted(values) + ordered.searchsorted(values, side="right") + 1) / 2
    lowest = np.floor(len(values) * trim) + 1
    return (rank >= lowest) & (rank <= len(values) + 1 - lowest)
