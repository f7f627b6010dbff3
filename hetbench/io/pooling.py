"""Pool the studies into one cohort, on the features that they share."""

from dataclasses import replace

import numpy as np
from numpy import ndarray

from hetbench.core.cohort import TIMED, Cohort, Outcome, rows_by_label
from hetbench.core.errors import UserError, some
from hetbench.core.memory import require_memory
from hetbench.io.covariates import choose_clinical, pool_covariates
from hetbench.io.genes import match_features
from hetbench.io.ids import only_counts
from hetbench.io.outcomes import MAIN
from hetbench.io.request import Ledger, Request, Role
from hetbench.io.study import Study
from hetbench.io.table import simplified
from hetbench.io.units import Clock, common_unit


def pool(studies: list[Study], request: Request) -> tuple[Cohort, dict[str, Outcome]]:
    """The cohort, and its alternative endpoints."""
    ledger = request.ledger
    if request.needs_outcome:
        studies = sorted(studies, key=_place)
    study, batch, patient = _groups(studies, ledger)
    endpoints = _endpoints(studies, request) if request.needs_outcome else {}
    sizes = [len(own.ids) for own in studies]
    pooled = pool_covariates([own.covariates for own in studies], sizes, request.needs_outcome)
    clinical = choose_clinical(pooled, study, ledger) if not request.known_features else None
    if clinical and request.settings.covariates:
        given = list(request.settings.covariates)
        clinical = (*(n for n in given if n in clinical), *(n for n in clinical if n not in given))
    blocks = _blocks(studies)
    x, features, columns = _shared_features(studies, blocks, ledger)
    cohort = Cohort(
        x,
        features,
        np.concatenate([own.ids for own in studies]),
        endpoints.pop(MAIN, None),
        {name: values for name, (values, _) in pooled.items()},
        batch,
        study,
        patient,
        clinical=clinical,
        blocks=blocks,
    )
    if request.known_features:
        return cohort, endpoints
    cohort, lost, reason = _without_gaps(cohort, request)
    for own, positions in zip(studies, columns, strict=True):
        _set_aside(own, positions[lost], reason, ledger)
    return cohort, endpoints


def _place(study: Study) -> tuple[list[str], list[float], str]:
    """An order by content, so that renaming a study's files does not reorder the samples."""
    return study.ids.tolist(), study.endpoints[MAIN].value.tolist(), study.name


def _labels(study: Study) -> ndarray:
    return study.groups.get(Role.STUDY, np.full(len(study.ids), study.name))


def _groups(studies: list[Study], ledger: Ledger) -> tuple[ndarray, ndarray, ndarray | None]:
    """Each sample's study, batch and, if some have several samples, patient."""
    batches, patients = [], []
    for number, own in enumerate(studies):
        # A batch called 1 in two sets of files is two batches; likewise a patient called 1.
        prefix = f"{own.name}/" if len(studies) > 1 else ""
        batch = own.groups.get(Role.BATCH)
        batches.append(_labels(own) if batch is None else np.char.add(prefix, batch))
        names = own.groups[Role.PATIENT]
        local = [own.request.settings.patient is None and only_counts(n) for n in names.tolist()]
        scope = np.char.add(own.groups.get(Role.STUDY, f"{number:03d}"), "/")
        patients.append(np.where(local, np.char.add(scope, names), names))
    patient = np.concatenate(patients)
    repeated = len(patient) - len(np.unique(patient))
    if repeated and studies[0].request.needs_outcome:
        ledger.remark(
            f"{repeated} of the samples share a patient with another; splits keep them together."
        )
    study = np.concatenate([_labels(own) for own in studies])
    return study, np.concatenate(batches), patient if repeated else None


def _endpoints(studies: list[Study], request: Request) -> dict[str, Outcome]:
    kinds = ["timed" if (k := own.endpoints[MAIN].kind) in TIMED else k for own in studies]
    if len(set(kinds)) > 1:
        listing = some(f"{own.name} {kind}" for own, kind in zip(studies, kinds, strict=True))
        raise UserError(f"The studies have different kinds of outcome: {listing}.")
    unit, scale = _time_scale(studies, request) if kinds[0] == "timed" else (None, np.ones(1))
    pooled = {}
    for name in studies[0].endpoints:
        if not all(name in own.endpoints for own in studies):
            continue
        value = np.concatenate([own.endpoints[name].value for own in studies]) * scale
        status = np.concatenate([own.endpoints[name].status for own in studies])
        if kinds[0] == "timed":
            pooled[name] = Outcome.timed(value, status, unit)
        else:
            pooled[name] = replace(studies[0].endpoints[name], value=value, status=status)
        if not pooled[name].event.any() or (kinds[0] != "timed" and np.ptp(value) == 0):
            raise UserError(
                "No sample has an event, or all have the same outcome. Check the column, "
                "and data.event_values."
            )
    return pooled


def _time_scale(studies: list[Study], request: Request) -> tuple[str | None, ndarray]:
    """The common unit, and each sample's factor. A column of studies may hide several units."""
    given = {simplified(k): own.get("time_unit") for k, own in request.settings.by_study().items()}
    clocks, places, start = [], [], 0
    for own in studies:
        outcome, positions = own.endpoints[MAIN], start + np.arange(len(own.ids))
        start += len(own.ids)
        of_files = given.get(simplified(own.request.study_key or ""))
        for label, rows in rows_by_label(_labels(own)).items():
            unit = given.get(simplified(label)) or of_files or outcome.unit
            clocks.append(Clock(label, outcome.value[rows], unit))
            places.append(positions[rows])
    unit, factors = common_unit(clocks, request.settings.time_unit, request.ledger)
    scale = np.empty(start)
    for rows, factor in zip(places, factors, strict=True):
        scale[rows] = factor
    return unit, scale


def _blocks(studies: list[Study]) -> tuple[str, ...]:
    shared = set(studies[0].blocks).intersection(*(own.blocks for own in studies))
    if not shared and any(own.blocks for own in studies):
        listing = "; ".join(f"{s.name} has {some(s.blocks) or 'one matrix'}" for s in studies)
        raise UserError(
            f"The studies share no block of features: {listing}. Name each study's files alike, "
            "or choose one matrix with data.studies.NAME.features=FILE."
        )
    return tuple(sorted({block for own in studies for block in own.blocks}))


def _shared_features(
    studies: list[Study], blocks: tuple[str, ...], ledger: Ledger
) -> tuple[ndarray, ndarray, list[ndarray]]:
    """The pooled matrix, its features, and their columns in each study."""
    first = studies[0].features
    if len(studies) == 1:
        return first.x, first.names, [np.arange(len(first.names))]
    # The study whose names R has changed the least lends its spelling.
    names = min((own.features.names for own in studies), key=_dots)
    found = np.array([match_features(names, own.features.names, blocks) for own in studies])
    shared = (found >= 0).all(axis=0)
    if not shared.any() and any(len(own.features.names) for own in studies):
        examples = "; ".join(f"{s.name} has {some(s.features.names, 3) or 'none'}" for s in studies)
        raise UserError(
            f"The studies share no feature: {examples}. Name a table that maps a study's features "
            "to genes with data.studies.NAME.feature_map=FILE."
        )
    columns, lost = list(found[:, shared]), set[str]()
    for own, positions in zip(studies, columns, strict=True):
        absent = np.setdiff1d(np.arange(len(own.features.names)), positions)
        _set_aside(own, absent, "another study lacks it", ledger)
        lost.update(own.features.names[absent].tolist())
    if lost:
        ledger.remark(
            f"{shared.sum():,} features are in every study; the other {len(lost):,} were left out: "
            f"{some(sorted(lost), 20)}."
        )
    stops = np.cumsum([len(own.ids) for own in studies])
    require_memory(8 * stops[-1] * shared.sum(), "The matrix", "Remove features or samples.")
    x = np.empty((stops[-1], shared.sum()))
    for own, positions, block in zip(studies, columns, np.split(x, stops[:-1]), strict=True):
        np.take(own.features.x, positions, axis=1, out=block, mode="clip")
    return x, names[shared], columns


def _dots(names: ndarray) -> float:
    return float(np.mean(np.char.find(names, ".") >= 0)) if len(names) else 0.0


def _set_aside(study: Study, columns: ndarray, reason: str, ledger: Ledger) -> None:
    for column in columns.tolist():
        for table, name in study.features.origins[column]:
            ledger.assign(table, name, Role.SET_ASIDE, reason)


def _without_gaps(cohort: Cohort, request: Request) -> tuple[Cohort, ndarray, str]:
    """Drop the features that some study never measured, and say which and why."""
    keeps_gaps = request.settings.missing == "keep"
    reason = "missing throughout some study" if keeps_gaps else "missing for some samples"
    if np.isfinite(cohort.x.sum(axis=0)).all():
        return cohort, np.zeros(len(cohort.features), dtype=bool), reason
    gaps = ~np.isfinite(cohort.x)
    if keeps_gaps:
        lost = np.any(
            [gaps[rows].all(axis=0) for rows in rows_by_label(cohort.study).values()], axis=0
        )
    else:
        lost = gaps.any(axis=0)
    if lost.all():
        raise UserError(
            "Every feature has missing values. Check the files, "
            "or use data.missing=keep with imputation."
        )
    if lost.any():
        request.ledger.remark(
            f"{lost.sum():,} of the features are {reason}, and were left out: "
            f"{some(cohort.features[lost], 20)}."
        )
        cohort, gaps = cohort.with_features(np.flatnonzero(~lost)), gaps[:, ~lost]
    if count := gaps.sum():
        request.ledger.remark(
            f"{count:,} values ({count / gaps.size:.1%}) are missing or infinite."
        )
    if np.isinf(cohort.x).any():
        cohort = cohort.with_values(np.where(gaps, np.nan, cohort.x))
    return cohort, lost, reason
