"""Clinical covariates as the columns of a design matrix."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from hetbench.core.cohort import Cohort, Rows
from hetbench.core.errors import FitFailed, SettingError, note, some, suggest
from hetbench.core.portable import portable


def is_missing(values: ndarray) -> ndarray:
    return np.isnan(values) if values.dtype.kind == "f" else values == ""


def check_covariates(field: str, names: Sequence[str], cohort: Cohort) -> None:
    for name in names:
        if name not in cohort.covariates:
            remedy = suggest(name, cohort.covariates)
            raise SettingError(field, names, f"there is no covariate {name}. {remedy}")
        if (missing := is_missing(cohort.covariates[name])).any():
            raise SettingError(
                field,
                names,
                f"{name} is missing for {some(cohort.samples[missing], 3)}. "
                "Leave it out, or begin with imputation: preprocessor=[impute,...].",
            )


@portable("encoding")
@dataclass(frozen=True)
class Encoding:
    """A numeric covariate is one column; a categorical one has one for each level but its first."""

    levels: dict[str, tuple[str, ...] | None]

    @classmethod
    def learn(cls, cohort: Cohort, names: Sequence[str], rows: Rows = slice(None)) -> "Encoding":
        values = {name: cohort.covariates[name][rows] for name in names}
        return cls(
            {n: None if v.dtype.kind == "f" else tuple(np.unique(v)) for n, v in values.items()}
        )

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
        columns = [np.empty((len(cohort), 0))]
        for name, levels in self.levels.items():
            values = cohort.covariates.get(name)
            if values is None or is_missing(values).any():
                raise FitFailed(f"the covariate {name} is missing for some samples")
            if levels is None and values.dtype.kind != "f":
                raise FitFailed(f"the covariate {name} held numbers in training, but has text here")
            if levels is None:
                columns.append(values[:, None])
                continue
            if not np.isin(values, levels).all():
                note(f"A level of {name} not seen in training was treated as the first level.")
            columns.append(values[:, None] == np.array(levels[1:], dtype=str))
        return np.hstack(columns)
