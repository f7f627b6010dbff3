"""One study's usable samples, with their outcomes and descriptions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy import ndarray

from hetbench.core.errors import UserError, counted, some
from hetbench.io import columns, outcomes
from hetbench.io.matching import is_off_target, tcga_patients
from hetbench.io.request import Request
from hetbench.io.studies import Study


@dataclass(frozen=True, eq=False)
class Samples:
    """`chosen` indexes the matrix's samples; every array lines up with it."""

    chosen: ndarray
    ids: ndarray
    kind: Any  # timed, binary or continuous; None without an outcome
    endpoints: dict[str, ndarray]  # values and statuses, shape (2, n); the main one is ""
    unit: str | None
    groups: dict[str, ndarray | None]  # study, batch and patient
    covariates: dict[str, ndarray]


def read_samples(study: Study, request: Request) -> Samples:
    table, roles, ids = study.samples, study.roles, study.matrix.samples
    kind, endpoints = _endpoints(study, request)
    _require_consistent(study, endpoints)
    usable = study.rows >= 0

    def leave_out(rows: ndarray, why: str) -> None:
        if (rows := rows & usable).any():
            usable[rows] = False
            request.remark(
                f"Left out of {study.name}: {counted(rows.sum(), 'sample')} {why}.", ids[rows]
            )

    if not usable.all():
        request.remark(
            f"Left out of {study.name}: {counted(int(np.sum(~usable)), 'sample')} not found in "
            f"{table.name}.",
            ids[~usable],
        )
    if alone := sorted(
        set(study.ids.tolist()) - set(study.ids[study.rows[usable]].tolist()) - {""}
    ):
        request.remark(
            f"Left out of {study.name}: {counted(len(alone), 'row')} of {table.name} without "
            "features.",
            alone,
        )
    leave_out(is_off_target(ids), "not from a primary tumor")
    if endpoints:
        lacking = {name: np.isnan(v[:, study.rows]).any(axis=0) for name, v in endpoints.items()}
        if kind == "timed":
            _require_censored(study, endpoints[""], usable & lacking[""], usable & ~lacking[""])
        leave_out(lacking[""], "without an outcome")
        for name in [name for name, gaps in lacking.items() if (gaps & usable).any()]:
            del endpoints[name]
            request.remark(f"{study.name}: the endpoint {name} has gaps, and was left out.")
    if kind == "timed" and request.settings.negative_times == "drop":
        leave_out(endpoints[""][0, study.rows] < 0, "with a negative time")
    labels = {
        role: None
        if (position := getattr(roles, role)) is None
        else table.labels(position)[study.rows]
        for role in ("study", "batch", "patient")
    }
    if (nameless := usable & (ids == "")).any():
        raise UserError(
            f"{table.name}: the id is empty for {counted(nameless.sum(), 'sample')}. Fill it in, "
            "or name another column with data.id=..."
        )
    for role in ("study", "batch"):
        if (values := labels[role]) is not None and (values == "")[usable].all():
            labels[role] = None
        elif values is not None and (blank := (values == "") & usable).any():
            raise UserError(
                f"{table.name}: {some(ids[blank], 3)} have no {role}. Fill it in, "
                "or remove those rows."
            )
        elif values is not None:
            labels[role] = _tidy(values)
    leave_out(_repeats(study, usable, labels["study"], request), "with an earlier one's id")
    if usable.sum() < 2:
        raise UserError(
            f"{study.name}: only {usable.sum()} samples have both features and an outcome. "
            f"{' '.join(request.remarks)}"
        )
    chosen, rows = np.flatnonzero(usable), study.rows[usable]
    if kind == "timed" and (negative := endpoints[""][0, rows] < 0).any():
        raise UserError(
            f"{table.name}: the time is negative for {some(ids[chosen][negative])}. "
            "Correct it, or add data.negative_times=drop."
        )
    patient = (
        tcga_patients(ids)
        if labels["patient"] is None
        else np.where(labels["patient"] == "", ids, labels["patient"])
    )
    labels["patient"] = study.ids[study.rows] if patient is None else patient
    return Samples(
        chosen,
        ids[chosen],
        kind,
        {name: values[:, rows] for name, values in endpoints.items()},
        None if roles.time is None else columns.unit_of(table.headers[roles.time]),
        {role: None if values is None else values[chosen] for role, values in labels.items()},
        {name: values[rows] for name, values in _covariates(study, request).items()},
    )


def _endpoints(study: Study, request: Request) -> tuple[str | None, dict[str, ndarray]]:
    """Columns named like the time and event, with a suffix, are an alternative endpoint."""
    table, roles = study.samples, study.roles
    if not request.needs_outcome:
        return None, {}
    if roles.time is None or roles.event is None:
        assert roles.outcome is not None
        kind, values = outcomes.read_untimed(table, roles.outcome, study.ids, request)
        return kind, {"": np.array([values, values if kind == "binary" else np.ones(len(values))])}
    pairs, stem = {"": (roles.time, roles.event)}, table.headers[roles.event] + "_"
    for position in study.described:
        if table.headers[position].startswith(stem):
            name = table.headers[position].removeprefix(stem)
            time = columns.position_of(table, f"{table.headers[roles.time]}_{name}")
            if time is not None or name == "updated":
                pairs[name] = roles.time if time is None else time, position
    return "timed", {
        name: np.array(
            [
                outcomes.read_time(table, time, study.ids),
                outcomes.read_status(table, event, request),
            ]
        )
        for name, (time, event) in pairs.items()
    }


def _require_censored(study: Study, endpoint: ndarray, dropped: ndarray, kept: ndarray) -> None:
    """Cells left empty for the survivors would otherwise leave only those who died."""
    if dropped.any() and kept.any() and (endpoint[1, study.rows[kept]] > 0).all():
        raise UserError(
            f"{study.samples.name}: {counted(dropped.sum(), 'sample')} lack a time or a status, "
            "and all the others had an event. Give censored patients their follow-up time and "
            "the status 0, or remove those rows."
        )


def _require_consistent(study: Study, endpoints: dict[str, ndarray]) -> None:
    """A repeated row is harmless only if it repeats the outcome too."""
    if study.matrix.table is study.samples or not endpoints:
        return
    _, first, group = np.unique(study.ids, return_index=True, return_inverse=True)
    values = np.nan_to_num(endpoints[""], nan=-1)
    if (conflicts := (values != values[:, first[group]]).any(axis=0) & (study.ids != "")).any():
        raise UserError(
            f"{study.samples.name}: {some(np.unique(study.ids[conflicts]))} appear more than "
            "once, with "
            "different outcomes. Keep one row for each, or give each study its own files."
        )


def _repeats(study: Study, usable: ndarray, labels: ndarray | None, request: Request) -> ndarray:
    ids = (
        study.matrix.samples
        if labels is None
        else np.char.add(np.char.add(labels, "\n"), study.matrix.samples)
    )
    repeats = usable.copy()
    repeats[np.flatnonzero(usable)[np.unique(ids[usable], return_index=True)[1]]] = False
    if repeats.any() and request.settings.repeated_samples == "refuse":
        raise UserError(
            f"{study.matrix.table.name}: the ids "
            f"{some(np.unique(study.matrix.samples[repeats]))} appear more than "
            "once. Give each sample its own id, or keep the first with data.repeated_samples=first."
        )
    return repeats


def _covariates(study: Study, request: Request) -> dict[str, ndarray]:
    table, named = study.samples, request.settings.covariates
    if named is None:
        positions = {
            table.headers[k]: k
            for k in study.described
            if k not in study.roles.taken and table.headers[k]
        }
    else:
        positions = {
            name: k for name in named if (k := columns.position_of(table, name)) is not None
        }
    covariates = {}
    for name, position in positions.items():
        numbers = table.numbers(position)
        covariates[name] = (
            _tidy(table.labels(position))
            if numbers is None
            else np.where(np.isfinite(numbers), numbers, np.nan)
        )
    return covariates


def _tidy(labels: ndarray) -> ndarray:
    """Levels that differ only in letter case are one level, spelt as the first in sorted order."""
    spelling: dict[str, str] = {}
    for level in np.unique(labels).tolist():
        spelling.setdefault(level.casefold(), level)
    return np.array([spelling[level.casefold()] for level in labels.tolist()], dtype=str)
