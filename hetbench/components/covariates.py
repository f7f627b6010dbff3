"""Clinical covariates as the columns of a design matrix."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy import ndarray

from hetbench.core.cohort import Cohort, Rows, is_missing
from hetbench.core.errors import FitFailed, SettingError, note, some, suggest
from hetbench.core.portable import portable

# What imputation makes of a missing category.
UNKNOWN = "unknown"


def check_named(setting: str, names: Sequence[str], cohort: Cohort) -> None:
    for name in names:
        if name not in cohort.covariates:
            remedy = suggest(name, cohort.covariates)
            problem = f"there is no covariate {name}, and a copy of the outcome is never one."
            raise SettingError(setting, names, f"{problem} {remedy}")


def check_covariates(setting: str, names: Sequence[str], cohort: Cohort) -> None:
    """Models that fit many training sets at once leave gaps to a step, which sees each alone."""
    check_named(setting, names, cohort)
    for name in names:
        if (missing := is_missing(cohort.covariates[name])).any():
            raise SettingError(
                setting,
                names,
                f"{name} is missing for {some(cohort.samples[missing], 3)}. "
                "Leave it out, or begin with imputation: preprocessor=[impute,...].",
            )


@portable("encoding")
@dataclass(frozen=True, eq=False)
class Encoding:
    """A numeric covariate is one column; a categorical one has one for each level but its first.

    A gap gets its columns' training `means`. It then says nothing about the covariate's effect,
    even if a whole study lacks the covariate, and being missing is never itself a predictor.
    """

    levels: dict[str, tuple[str, ...] | None]
    means: dict[str, ndarray] = field(default_factory=dict)

    @classmethod
    def learn(cls, cohort: Cohort, names: Sequence[str], rows: Rows = slice(None)) -> "Encoding":
        """Covariates that do not vary in these rows are left out."""
        encoding = cls({})
        for name in names:
            values = cohort.covariates[name][rows]
            known = values[~_is_unknown(values)]
            if _varies(known):
                levels = None if known.dtype.kind == "f" else tuple(np.unique(known).tolist())
                encoding.levels[name] = levels
                encoding.means[name] = _as_columns(known, levels).mean(axis=0)
        return encoding

    @property
    def covariate_levels(self) -> dict[str, tuple[str, ...] | None]:
        return self.levels

    @property
    def columns(self) -> list[str]:
        return [
            column
            for name, levels in self.levels.items()
            for column in (
                [name] if levels is None else [f"{name}={level}" for level in levels[1:]]
            )
        ]

    def __call__(self, cohort: Cohort) -> ndarray:
        blocks = [self._encode(name, cohort) for name in self.levels]
        return np.hstack([np.empty((len(cohort), 0)), *blocks])

    def _encode(self, name: str, cohort: Cohort) -> ndarray:
        values, levels = cohort.covariates.get(name), self.levels[name]
        if values is None:
            raise FitFailed(f"these samples lack the covariate {name}")
        if levels is None and values.dtype.kind != "f":
            raise FitFailed(f"the covariate {name} held numbers in training, but has text here")
        gaps = np.isnan(values) if levels is None else ~np.isin(values, levels)
        columns = _as_columns(values, levels)
        if gaps.any():
            if name not in self.means:
                raise FitFailed(f"the covariate {name} is missing for some samples")
            if not _is_unknown(values[gaps]).all():
                note(f"A level of {name} not seen in training was treated as missing.")
            columns[gaps] = self.means[name]
        return columns


def _is_unknown(values: ndarray) -> ndarray:
    return is_missing(values) if values.dtype.kind == "f" else np.isin(values, ["", UNKNOWN])


def _varies(known: ndarray) -> bool:
    if not len(known):
        return False
    if known.dtype.kind == "f":  # an imputed mean of equal values may differ in its last bit
        return bool(np.ptp(known) > 1e-12 * abs(known[0]))
    return bool((known != known[0]).any())


def _as_columns(values: ndarray, levels: tuple[str, ...] | None) -> ndarray:
    columns = values[:, None] if levels is None else values[:, None] == np.array(levels[1:], str)
    return columns.astype(float)
