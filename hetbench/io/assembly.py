"""Pool the studies into one cohort, on the features that they share.

Samples and features are sorted by name, so that no result depends on their order in a file.
"""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy import ndarray

from hetbench.core.cohort import Cohort, Dataset, Outcome, is_missing, rows_by_label
from hetbench.core.errors import UserError, some
from hetbench.core.memory import require_memory
from hetbench.io import columns
from hetbench.io.request import Request
from hetbench.io.samples import Samples, read_samples
from hetbench.io.studies import Study, find_studies
from hetbench.io.table import simplified

_COUNTING = re.compile(r"(sample|row|patient|subject|case|id|[sp])?[\W_]*\d+", re.IGNORECASE)


def read_dataset(request: Request) -> Dataset:
    studies = find_studies(request)
    parts = [read_samples(study, request) for study in studies]
    groups = _groups(studies, parts, request)
    ids = np.concatenate([part.ids for part in parts])
    order = np.lexsort((ids, np.zeros(len(ids)) if groups["study"] is None else groups["study"]))
    x, features = _values(studies, parts, np.argsort(order), request)
    endpoints = {
        name: outcome.take(order) for name, outcome in _outcomes(studies, parts, request).items()
    }
    covariates = {name: values[order] for name, values in _covariates(parts).items()}
    labels: Any = {
        role: None if values is None else values[order] for role, values in groups.items()
    }
    cohort = Cohort(x, features, ids[order], endpoints.pop("", None), covariates, **labels)
    clinical = _clinical(cohort, request)
    named = request.settings.covariates is not None
    baseline = clinical if named else tuple(filter(columns.is_clinical, cohort.covariates))
    cohort = _without_gaps(replace(cohort, clinical=clinical, baseline=baseline), request)
    path = Path(request.settings.path).expanduser().resolve()
    name = path.name.split(".")[0] if path.is_file() else path.name
    return Dataset(
        cohort,
        name,
        remarks=tuple(request.remarks),
        details=tuple(request.details),
        endpoints=endpoints,
    )


def _groups(
    studies: list[Study], parts: list[Samples], request: Request
) -> dict[str, ndarray | None]:
    study, batch, patient = [], [], []
    for source, part in zip(studies, parts, strict=True):
        own = part.groups["study"]
        study.append(np.full(len(part.ids), source.name) if own is None else own)
        # A batch called 1 in two sets of files is two batches.
        prefix = f"{source.name}/" * (len(studies) > 1)
        batch.append(
            study[-1] if part.groups["batch"] is None else np.char.add(prefix, part.groups["batch"])
        )
        # Ids that only count mean nothing outside their own study.
        names = np.asarray(part.groups["patient"])
        counting = [
            request.settings.patient is None and bool(_COUNTING.fullmatch(name))
            for name in names.tolist()
        ]
        patient.append(np.where(counting, np.char.add(np.char.add(study[-1], "/"), names), names))
    studies_, batches, patients = map(np.concatenate, (study, batch, patient))
    if repeated := len(patients) - len(np.unique(patients)):
        request.remark(
            f"{repeated} of the samples share a patient with another; splits keep them together."
        )
    return {"study": studies_, "batch": batches, "patient": patients if repeated else None}


def _outcomes(studies: list[Study], parts: list[Samples], request: Request) -> dict[str, Outcome]:
    if len(kinds := {part.kind for part in parts}) > 1:
        raise UserError(
            "The studies have different kinds of outcome: "
            f"{some(f'{s.name} {p.kind}' for s, p in zip(studies, parts, strict=True))}."
        )
    kind, known = kinds.pop(), [part.unit for part in parts if part.unit]
    unit = request.settings.time_unit or (known[0] if known else None)
    if kind == "timed" and 0 < len(known) < len(parts) and not request.settings.time_unit:
        unnamed = some(s.name for s, p in zip(studies, parts, strict=True) if not p.unit)
        raise UserError(
            f"Some studies give their times in {unit}, but the time column of {unnamed} names no "
            "unit. Say which it is, as in data.time_unit=months."
        )
    if kind == "timed" and unit:
        request.remark(
            f"Times are in {unit}."
            + " Those whose column names another unit were converted." * bool(set(known) - {unit})
        )
    outcomes = {}
    for name in [
        name for name in parts[0].endpoints if all(name in part.endpoints for part in parts)
    ]:
        scales = [
            columns.unit_ratio(part.unit, unit) if part.unit and unit else 1 for part in parts
        ]
        value, status = np.hstack(
            [
                part.endpoints[name] * [[scale], [1]]
                for part, scale in zip(parts, scales, strict=True)
            ]
        )
        outcomes[name] = (
            Outcome.timed(value, status) if kind == "timed" else Outcome(kind, value, status)
        )
        if not outcomes[name].event.any() or (kind != "timed" and np.ptp(value) == 0):
            raise UserError(
                "No sample has an event, or all have the same outcome. Check the column, "
                "and data.event_values."
            )
    return outcomes


def _covariates(parts: list[Samples]) -> dict[str, ndarray]:
    """By name, whatever its case; missing where a study lacks the column."""
    names = {simplified(name): name for part in reversed(parts) for name in part.covariates}
    pooled = {}
    for key, name in sorted(names.items()):
        found = [
            next(
                (v for n, v in part.covariates.items() if simplified(n) == key),
                np.full(len(part.ids), np.nan),
            )
            for part in parts
        ]
        numeric = all(values.dtype.kind == "f" for values in found)
        pooled[name] = np.concatenate(found if numeric else [_as_text(values) for values in found])
    return pooled


def _as_text(values: ndarray) -> ndarray:
    return (
        np.where(np.isnan(values), "", np.char.mod("%g", values))
        if values.dtype.kind == "f"
        else values
    )


def _clinical(cohort: Cohort, request: Request) -> tuple[str, ...]:
    """The named covariates, or else the baseline facts that most patients of each study have."""
    if request.settings.covariates is not None:
        return tuple(name for name in request.settings.covariates if name in cohort.covariates)
    studies = rows_by_label(np.asarray(cohort.study)).values()
    return tuple(
        name
        for name, values in cohort.covariates.items()
        if columns.is_clinical(name)
        and all(is_missing(values[rows]).mean() <= 0.2 for rows in studies)
        and 1
        < len(np.unique(values[~is_missing(values)]))
        <= (np.inf if values.dtype.kind == "f" else 12)
    )


def _values(
    studies: list[Study], parts: list[Samples], places: ndarray, request: Request
) -> tuple[ndarray, ndarray]:
    """The pooled matrix, with the studies' samples at `places`, and its features."""
    lookups = [_features_by_name(study, request) for study in studies]
    shared = sorted(set(lookups[0]).intersection(*lookups[1:]))
    if not any(lookups):
        return np.empty((len(places), 0)), np.empty(0, dtype=str)
    if not shared:
        examples = "; ".join(
            f"{s.name} has {some(own, 3)}" for s, own in zip(studies, lookups, strict=True)
        )
        raise UserError(
            f"The studies share no feature: {examples}. Map them to one kind of name first."
        )
    if lost := len(set().union(*lookups)) - len(shared):
        request.remark(
            f"{len(shared):,} features are in every study; the other {lost:,} were left out."
        )
    require_memory(8 * len(places) * len(shared), "The matrix", "Remove features or samples.")
    x, start = np.empty((len(places), len(shared))), 0
    for study, part, lookup in zip(studies, parts, lookups, strict=True):
        own, start = places[start : start + len(part.ids)], start + len(part.ids)
        samples, rows = part.chosen[np.argsort(own)], np.sort(own)
        adjacent = rows[-1] - rows[0] == len(rows) - 1
        block = x[rows[0] : rows[-1] + 1] if adjacent else np.empty((len(rows), len(shared)))
        study.matrix.fill(block, samples, np.array([lookup[name][0] for name in shared]))
        _collapse(
            block,
            study,
            samples,
            [lookup[name] for name in shared],
            request.settings.repeated_features,
        )
        if not adjacent:
            x[rows] = block
    return x, np.array(shared)


def _features_by_name(study: Study, request: Request) -> dict[str, list[int]]:
    lookup, rule, seen = dict[str, list[int]](), request.settings.repeated_features, Counter[str]()
    counts = Counter(names := study.matrix.features.tolist())
    for index, name in enumerate(names):
        seen[name] += 1
        lookup.setdefault(
            f"{name}#{seen[name]}" if rule == "keep" and counts[name] > 1 else name, []
        ).append(index)
    if nameless := sum(
        len(lookup.pop(name)) for name in list(lookup) if name in ("", "NA", "---", "?")
    ):
        request.remark(f"{study.name}: {nameless} of the features have no name, and were left out.")
    if repeated := [name for name, indices in lookup.items() if len(indices) > 1]:
        if rule == "refuse":
            raise UserError(
                f"{study.matrix.table.name}: {some(repeated, 5)} appear more than once. "
                "Say what to do with "
                "data.repeated_features=mean, median, highest_mean or keep."
            )
        request.remark(
            f"{study.name}: {len(repeated):,} repeated features were each collapsed by the "
            f"rule {rule}."
        )
    return lookup


def _collapse(
    block: ndarray, study: Study, samples: ndarray, members: list[list[int]], rule: str
) -> None:
    repeated = [column for column, indices in enumerate(members) if len(indices) > 1]
    if not repeated:
        return
    indices = np.concatenate([members[column] for column in repeated])
    values = np.empty((len(samples), len(indices)))
    study.matrix.fill(values, samples, indices)
    stops = np.cumsum([len(members[column]) for column in repeated])
    for column, own in zip(
        repeated, np.split(np.ma.masked_invalid(values), stops[:-1], axis=1), strict=True
    ):
        merged = (
            own[:, own.mean(axis=0).argmax()]
            if rule == "highest_mean"
            else getattr(np.ma, rule)(own, axis=1)
        )
        block[:, column] = np.ma.filled(merged, np.nan)


def _without_gaps(cohort: Cohort, request: Request) -> Cohort:
    """Drop features that some study never measured; say how much is missing otherwise."""
    if (complete := np.isfinite(cohort.x).all(axis=0)).all():
        return cohort
    gaps, keep = ~np.isfinite(cohort.x), complete.copy()
    if request.settings.missing == "keep":
        studies = rows_by_label(np.asarray(cohort.study)).values()
        keep = ~np.any([gaps[rows].all(axis=0) for rows in studies], axis=0)
    if not keep.any():
        raise UserError(
            "Every feature has missing values. Check the files, "
            "or use data.missing=keep with imputation."
        )
    if not keep.all():
        why = (
            "are missing throughout some study"
            if request.settings.missing == "keep"
            else "have missing values"
        )
        request.remark(
            f"{np.sum(~keep):,} of the features {why}, and were left out.", cohort.features[~keep]
        )
    if count := gaps[:, keep].sum():
        request.remark(
            f"{count:,} values ({count / gaps[:, keep].size:.1%}) are missing or infinite."
        )
    return cohort.with_values(np.where(gaps, np.nan, cohort.x)).with_features(np.flatnonzero(keep))
