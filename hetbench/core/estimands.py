"""A fit's estimates of named parameters, in the units that the data had before preprocessing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy import ndarray

from hetbench.core.cohort import Cohort
from hetbench.core.contracts import Fit, Preprocessor, Transform, signature_of

# Each parameter's estimate and its standard error. Either is NaN if the fit has none.
NamedEstimates = Mapping[str, tuple[float, float]]

# Of a column's range. A step that works in float32 still passes as a linear one.
_ROUNDING = 1e-5


@dataclass(frozen=True, eq=False)
class Training:
    """What a fit learned from: a cohort, each row `weights` times, after these steps."""

    cohort: Cohort
    weights: ndarray
    steps: tuple[Preprocessor, ...] = ()
    transforms: tuple[Transform, ...] = ()

    def in_original_units(self, fit: Fit) -> NamedEstimates:
        """A parameter named after a feature or covariate is taken to be its coefficient.

        If a step multiplied that column by b, the estimate and its error are multiplied by b too.
        A step that `keeps_units` only corrects the values. After any other change, the fit
        estimates another quantity, and the result is NaN.
        """
        estimates, signature = estimates_of(fit), signature_of(fit)
        features = None if signature is None else set(signature.features.tolist())
        factors, rows = np.ones(len(estimates)), self.weights > 0
        before = (self.cohort if rows.all() else self.cohort.take(rows)).blind()
        for step, transform in zip(self.steps, self.transforms, strict=True):
            after = transform(before)
            if not step.keeps_units:
                factors *= _factors(list(estimates), before, after, features)
            before = after
        return {
            name: (value * factor, error * abs(factor))
            for (name, (value, error)), factor in zip(estimates.items(), factors, strict=True)
        }


def estimates_of(fit: Fit) -> NamedEstimates:
    """Of a model that `provides` estimates. A `ValueError` says what is wrong with them."""
    given: Any = getattr(fit, "estimates", None)
    try:
        estimates = {name: (float(pair[0]), float(pair[1])) for name, pair in given.items()}
    except (AttributeError, IndexError, TypeError):
        raise ValueError(
            "the model declares provides=['estimates'], so its fit needs `estimates`, a mapping "
            "such as {'age': (estimate, standard_error)}"
        ) from None
    if any(error < 0 for _, error in estimates.values()):
        raise ValueError("the fit's estimates have a negative standard error")
    return estimates


def _factors(
    names: Sequence[str], before: Cohort, after: Cohort, in_signature: set[str] | None
) -> list[float]:
    """By how much one step multiplied each parameter's column; NaN if it did something else."""
    features = _pairs(_features(before), _features(after))
    covariates = _pairs(before.covariates, after.covariates)

    @cache
    def only_drops_columns() -> bool:
        return all(_equal(*pair) for pair in (*features.values(), *covariates.values()))

    def factor(name: str) -> float:
        feature = features.get(name)
        covariate = covariates.get(name) or covariates.get(name.partition("=")[0])
        if feature and covariate and in_signature is not None:  # it tells which of them is meant
            return _slope(*(feature if name in in_signature else covariate))
        if slopes := {_slope(*pair) for pair in (feature, covariate) if pair}:
            return slopes.pop() if len(slopes) == 1 else np.nan
        # Any other parameter, such as an intercept, may depend on the columns in any way.
        return 1.0 if only_drops_columns() else np.nan

    return [factor(name) for name in names]


def _features(cohort: Cohort) -> dict[str, ndarray]:
    return dict(zip(cohort.features.tolist(), cohort.x.T, strict=True))


def _pairs(
    before: Mapping[str, ndarray], after: Mapping[str, ndarray]
) -> dict[str, tuple[ndarray, ndarray]]:
    """Each column before and after a step. One that the step made was all missing before."""
    return {
        name: (before[name] if name in before else np.full(len(values), np.nan), values)
        for name, values in after.items()
    }


def _equal(old: ndarray, new: ndarray) -> bool:
    return np.array_equal(old, new, equal_nan=old.dtype.kind == new.dtype.kind == "f")


def _slope(old: ndarray, new: ndarray) -> float:
    """b, if new = a + b × old in every row and b is not zero; otherwise NaN."""
    if _equal(old, new):
        return 1.0
    if not old.dtype.kind == new.dtype.kind == "f":
        return np.nan
    known = ~np.isnan(old)
    old, new = old[known], new[known]
    if not (len(old) and np.ptp(old) and np.ptp(new)):
        return np.nan
    old, new = old - old.mean(), new - new.mean()
    slope = float(old @ new / (old @ old))
    return slope if np.abs(new - slope * old).max() <= _ROUNDING * np.ptp(new) else np.nan
