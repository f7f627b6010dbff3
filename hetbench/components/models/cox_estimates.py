"""The log hazard ratios of an unpenalized Cox fit, with their standard errors."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy import ndarray

from hetbench.core.cohort import Outcome
from hetbench.numerics.cox_regression import Fit
from hetbench.numerics.fine_gray import sandwich_errors

# A variance that other columns inflate by more than this belongs to a collinear column.
_COLLINEAR = 1e8


@dataclass(frozen=True, eq=False)
class CoxEstimates(Mapping[str, tuple[float, float]]):
    """Computed when first read, which most sweeps never do. A coefficient that the data do not
    determine is NaN, as are all of a fit that did not converge."""

    names: list[str]
    fit: Fit
    errors: Callable[[], ndarray] | None

    def __getitem__(self, name: str) -> tuple[float, float]:
        return self._table[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._table)

    def __len__(self) -> int:
        return len(self._table)

    @cached_property
    def _table(self) -> dict[str, tuple[float, float]]:
        values, errors = np.full((2, len(self.names)), np.nan)
        if self.fit.converged and self.names:
            inflation = model_errors(self.fit) ** 2 * np.diag(self.fit.information)
            # A constant column's coefficient never leaves zero.
            known = (inflation < _COLLINEAR) & (self.fit.coefficients != 0)
            values[known] = self.fit.coefficients[known]
            if self.errors is not None:
                errors[known] = self.errors()[known]
        return dict(
            zip(self.names, zip(values.tolist(), errors.tolist(), strict=True), strict=True)
        )


def model_errors(fit: Fit) -> ndarray:
    """A pseudo-inverse would give small errors to collinear columns, and to those in tiny units."""
    return np.sqrt(np.abs(np.diag(np.linalg.inv(fit.information))))


def fine_gray_errors(outcome: Outcome, x: ndarray, counts: ndarray, fit: Fit) -> ndarray:
    rows = np.repeat(np.arange(len(x)), counts.astype(int))
    scale = np.sqrt(np.diag(fit.information))  # so that no column's unit upsets the inversion
    scaled = fit._replace(
        coefficients=fit.coefficients * scale, information=fit.information / np.outer(scale, scale)
    )
    return (
        sandwich_errors(outcome.value[rows], outcome.status[rows], x[rows] / scale, scaled) / scale
    )
