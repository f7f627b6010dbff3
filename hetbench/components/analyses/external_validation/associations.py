"""`hazard_ratios.csv`: how the outcome depends on the score, alone and beside the clinical data."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy import ndarray

from hetbench.components.analyses.external_validation.performance import by_study
from hetbench.components.analyses.external_validation.validated import Study, Validated
from hetbench.components.effects import regress
from hetbench.core.cohort import Outcome, is_missing
from hetbench.core.inference.scales import Scale

COLUMNS = [
    "study", "model", "term", "adjustment", "estimate", "ci_low", "ci_high", "p",
    "n", "events", "tau2", "i2", "pi_low", "pi_high", "adjusted_for", "note",
]  # fmt: skip
RATIOS = {
    "survival": "hazard ratio",
    "competing": "subdistribution hazard ratio",
    "binary": "odds ratio",
}
PER_SD = "per_sd"


class _Regressions(NamedTuple):
    """One study's patients in the regressions, and each term's coefficient and standard error."""

    outcome: Outcome
    covariates: list[str]
    terms: dict[str, tuple[float, float]]


def associations(model: Validated) -> pd.DataFrame:
    tables = [*_ratios({name: _regress(model, s, []) for name, s in model.studies.items()}, "none")]
    adjusted = {
        name: _regress(model, study, covariates)
        for name, study in model.studies.items()
        if (covariates := _usable_covariates(study))
    }
    table = pd.concat([*tables, *_ratios(adjusted, "clinical")], ignore_index=True)
    return table.assign(model=model.name)[COLUMNS]


def _ratios(studies: dict[str, _Regressions], adjustment: str) -> Iterator[pd.DataFrame]:
    for term in dict.fromkeys(term for study in studies.values() for term in study.terms):
        having = {name: study for name, study in studies.items() if term in study.terms}
        coefficients, errors = np.transpose([study.terms[term] for study in having.values()])
        outcomes, ratios = {n: s.outcome for n, s in having.items()}, np.exp(coefficients)
        table = by_study(outcomes, ratios, errors * ratios, Scale(low=0))
        used = {name: ", ".join(study.covariates) for name, study in having.items()}
        yield table.assign(
            term=term, adjustment=adjustment, adjusted_for=[used.get(s, "") for s in table["study"]]
        )


def _usable_covariates(study: Study) -> list[str]:
    """Those that vary and, taken in order of completeness, leave half the patients complete."""
    missing = {name: is_missing(values) for name, values in study.covariates.items()}
    usable, lost = set(), np.zeros(len(study.score), dtype=bool)
    for name in sorted(missing, key=lambda name: missing[name].sum()):
        without = lost | missing[name]
        if without.mean() <= 0.5 and len(np.unique(study.covariates[name][~without])) > 1:
            usable.add(name)
            lost = without
    return [name for name in study.covariates if name in usable]


def _regress(model: Validated, study: Study, covariates: list[str]) -> _Regressions:
    """Two regressions on the complete cases: with the score itself, and with its risk groups."""
    rows, clinical = np.ones(len(study.score), dtype=bool), dict[str, ndarray]()
    for name in covariates:
        rows &= ~is_missing(study.covariates[name])
    for name in covariates:
        clinical |= _columns(name, study.covariates[name][rows])
    outcome, group = study.outcome.take(rows), model.group_of(study)[rows]

    def terms(columns: dict[str, ndarray]) -> dict[str, tuple[float, float]]:
        x = np.column_stack([*columns.values()]).astype(float)
        effects = regress(outcome, x, study.strata[rows])
        return dict(zip(columns, zip(*effects, strict=True), strict=True))

    spread = study.score.std(ddof=1) if np.ptp(study.score) else 1.0
    continuous = terms({PER_SD: study.score[rows] / spread} | clinical)
    groups = {f"{name}_vs_low": group == k for k, name in enumerate(model.group_names) if k}
    grouped = terms(groups | clinical)
    own = {PER_SD: continuous[PER_SD]} | {name: grouped[name] for name in groups}
    return _Regressions(outcome, covariates, own | continuous)


def _columns(name: str, values: ndarray) -> dict[str, ndarray]:
    if values.dtype.kind == "f":
        return {f"{name}, per unit": values}
    first, *others = np.unique(values)
    return {f"{name}, {level} vs {first}": values == level for level in others}
