"""The source studies, ready to be resampled: complete in their covariates, and on one scale."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy import ndarray

from hetbench.components.preprocessors.standardize_features import StandardizeFeatures
from hetbench.core.cohort import Cohort, codes, is_missing, rows_by_label
from hetbench.core.errors import Inapplicable, SettingError, note, some, suggest
from hetbench.numerics.integrative_correlation import integrative_correlations

_FEWEST_EVENTS = 5
_MOST_LEVELS = 5


def studies_of(cohort: Cohort) -> dict[str, ndarray]:
    everyone = np.arange(len(cohort))
    labels = np.full(len(cohort), "all") if cohort.study is None else cohort.study
    return {name: everyone[rows] for name, rows in rows_by_label(labels).items()}


def prepare(cohort: Cohort, names: tuple[str, ...] | None, cutoffs: Mapping[str, float]) -> Cohort:
    """Keep the named covariates, and the patients and studies that have them."""
    if len(studies_of(cohort)) < 2:
        raise Inapplicable(
            "generator=study_bootstrap needs at least two studies, and these data have one. Name "
            "the column with data.study=..., or use experiment=evaluate."
        )
    names = _usable_covariates(cohort) if names is None else names
    complete, covariates = np.ones(len(cohort), dtype=bool), {}
    for name in names:
        if name not in cohort.covariates:
            remedy = suggest(name, cohort.covariates)
            raise SettingError("covariates", names, f"there is no covariate {name}. {remedy}")
        values = covariates[name] = cohort.covariates[name]
        complete &= ~is_missing(values)
        if name in cutoffs and values.dtype.kind != "f":
            raise SettingError(
                "cutoffs", dict(cutoffs), f"{name} is not numeric. Remove its cutoff."
            )
        if name in cutoffs:
            covariates[name] = 1.0 * (values > cutoffs[name])
    used = [f"{name} > {cutoffs[name]:g}" if name in cutoffs else name for name in names]
    note(f"Covariates of the true models: {', '.join(used) or 'none'}.")
    for name, rows in studies_of(cohort).items():
        events = cohort.outcome.event[rows[complete[rows]]]
        count = (
            min(events.sum(), (~events).sum()) if cohort.outcome.kind == "binary" else events.sum()
        )
        if count < _FEWEST_EVENTS:
            complete[rows] = False
            note(
                f"Study {name} was left out: under {_FEWEST_EVENTS} events among its patients "
                "with all covariates."
            )
        elif lacking := np.sum(~complete[rows]):
            note(f"{lacking} patients of {name} were left out for missing covariates.")
    kept = replace(cohort, covariates=covariates).take(complete)
    if len(kept) == 0 or len(studies_of(kept)) < 2:
        raise SettingError("covariates", names, "fewer than two studies have them all. Name fewer.")
    return StandardizeFeatures().fit(kept)(kept)


def _usable_covariates(cohort: Cohort) -> tuple[str, ...]:
    """Those that nearly everyone in every study has, and that vary within some study."""
    studies = studies_of(cohort).values()
    return tuple(
        name
        for name, values in cohort.covariates.items()
        if name in cohort.clinical_covariates
        and all(is_missing(values[rows]).mean() <= 0.1 for rows in studies)
        and any(len(np.unique(values[rows][~is_missing(values[rows])])) > 1 for rows in studies)
        and (values.dtype.kind == "f" or len(np.unique(values)) <= _MOST_LEVELS)
    )


def levels_of(cohort: Cohort) -> dict[str, ndarray]:
    """Each covariate in a few classes. A continuous one is split at its median."""
    return {
        name: 1.0 * (values > np.median(values))
        if values.dtype.kind == "f" and len(np.unique(values)) > _MOST_LEVELS
        else values
        for name, values in cohort.covariates.items()
    }


def balancing_weights(cohort: Cohort) -> ndarray:
    """Each patient's covariate cell's pooled share, over its share in the patient's study."""
    if not cohort.covariates:
        raise Inapplicable(
            "generator.balance=true needs covariates: add generator.covariates=[...]."
        )
    columns = np.column_stack([codes(values, len(cohort)) for values in levels_of(cohort).values()])
    cell = np.unique(columns, axis=0, return_inverse=True)[1].ravel()
    pooled, weights, short = np.bincount(cell), np.empty(len(cohort)), []
    for name, rows in studies_of(cohort).items():
        own = np.bincount(cell[rows], minlength=len(pooled))
        weights[rows] = pooled[cell[rows]] / own[cell[rows]]
        if not own.all():
            short.append(name)
    if short:
        note(
            f"Some covariate combinations do not occur in {some(short)}; "
            "these are balanced over the rest."
        )
    return weights


def reproducible_genes(cohort: Cohort, count: int, threshold: float | None) -> ndarray:
    """Columns whose integrative correlation is high in every pair of studies."""
    scores = integrative_correlations([cohort.x[rows] for rows in studies_of(cohort).values()]).min(
        axis=0
    )
    if threshold is None:
        count = count if count < len(scores) else (len(scores) + 1) // 2
        measured = np.count_nonzero(scores > -1)  # the others are constant in some study
        kept = np.sort(np.argsort(-scores, kind="stable")[: min(count, measured or count)])
    elif not len(kept := np.flatnonzero(scores > threshold)):
        raise SettingError(
            "filter_threshold", threshold, f"no gene passes; the best has {scores.max():.2f}."
        )
    note(
        f"The filter keeps {len(kept):,} of {len(scores):,} genes, "
        f"with integrative correlations from {scores[kept].min():.2f}."
    )
    return kept
