"""Read one study: give each of its columns a role, and take in only what the roles admit."""

from dataclasses import dataclass, replace

import numpy as np
from numpy import ndarray

from hetbench.core.cohort import Outcome
from hetbench.core.errors import counted, some
from hetbench.io import columns
from hetbench.io.covariates import Covariate, as_written, read_covariate
from hetbench.io.features import Features, assign_rows, read_features, side_by_side
from hetbench.io.layout import Layout
from hetbench.io.outcomes import MAIN, Outcomes, read_outcomes
from hetbench.io.request import Decision, Request, Role
from hetbench.io.samples import Groups, checked_groups, choose_samples
from hetbench.io.screening import screen
from hetbench.io.sheets import Sheet
from hetbench.io.table import simplified

_COVARIATES = (Role.CLINICAL, Role.OTHER)
_MOST_DESCRIPTIONS = 1000


@dataclass(frozen=True, eq=False)
class Study:
    """What one set of tables gives. Every array lines up with `ids`."""

    name: str
    ids: ndarray
    features: Features
    covariates: list[Covariate]
    groups: Groups
    endpoints: dict[str, Outcome]
    request: Request
    blocks: tuple[str, ...] = ()


def read_study(layout: Layout) -> Study:
    request, matrix = layout.request, layout.matrix
    outcomes = read_outcomes(layout.sheets[0], request) if request.needs_outcome else None
    roles, groups = _assign(layout, outcomes)
    if outcomes is None:
        chosen = np.arange(len(matrix.samples))
    else:
        chosen = choose_samples(layout, outcomes, groups)
    groups = checked_groups(layout, groups, chosen)
    covariates = _covariates(roles, chosen, request)
    endpoints = _endpoints(outcomes, chosen, layout) if outcomes else {}
    parts = {}
    for block in layout.holders:
        features = _features(replace(layout, matrix=block.matrix), roles, block.rows[chosen])
        if endpoints:
            features = screen(
                features, covariates, endpoints[MAIN], groups.get(Role.STUDY), request
            )
        parts[block.name] = features
    features = side_by_side(parts) if layout.blocks else parts[""]
    for covariate in covariates:
        request.ledger.assign(covariate.table, covariate.column, *covariate.decision)
    ids = matrix.samples[chosen]
    ids = np.where(ids == "", np.char.add("row ", (chosen + 1).astype(str)), ids)
    admitted = [covariate for covariate in covariates if covariate.decision.role in _COVARIATES]
    blocks = tuple(block.name for block in layout.blocks)
    return Study(layout.name, ids, features, admitted, groups, endpoints, request, blocks)


def _features(layout: Layout, roles: dict[Sheet, list[Decision]], samples: ndarray) -> Features:
    matrix = layout.matrix
    if matrix.samples_in_rows:
        own = next(decisions for sheet, decisions in roles.items() if sheet.table is matrix.table)
        decisions = [own[position] for position in matrix.positions.tolist()]
    else:
        decisions = assign_rows(layout)
    features = read_features(layout, decisions, samples)
    if len(features.names) and not layout.request.known_features:
        _remark_on_non_features(layout, decisions)
        if layout.blocks and (blank := np.isnan(features.x).all(axis=1) & (samples >= 0)).any():
            layout.request.ledger.remark(
                f"{matrix.table.name} lists {counted(int(blank.sum()), 'sample')} without any "
                "value. They stay, to be imputed.",
                matrix.samples[samples[blank]],
            )
    return features


def _assign(
    layout: Layout, outcomes: Outcomes | None
) -> tuple[dict[Sheet, list[Decision]], Groups]:
    """Each sheet's decisions, and the labels of the groups that the sheets name."""
    request, roles, groups = layout.request, {}, Groups()
    settled: dict[str, Decision] = {}  # columns that each block's table may repeat
    for sheet in layout.sheets:
        table, taken = sheet.table, dict[int, Decision]()
        for role in columns.GROUPS:
            position = None if role in groups else columns.group_column(table, role, request)
            if position is not None:
                groups[role] = sheet.aligned(table.labels(position))
                taken[position] = Decision(role, f"it tells each sample's {role}")
        if sheet.key is not None:
            taken[sheet.key] = Decision(Role.ID, "it tells the samples apart")
        if outcomes and sheet is layout.sheets[0]:
            taken |= outcomes.columns
        holds_features = any(table is block.matrix.table for block in layout.holders)
        if layout.blocks and holds_features:
            taken = {k: settled[key] for k, key in enumerate(table.keys) if key in settled} | taken
        for position, decision in taken.items():
            if key := table.keys[position]:
                settled.setdefault(key, Decision(decision.role, f"as in {table.name}"))
        roles[sheet] = columns.assign_columns(table, taken, holds_features, request)
        for header, decision in zip(table.headers, roles[sheet], strict=True):
            if decision.role is not Role.FEATURE and (header or holds_features):
                request.ledger.assign(table.name, header or "(first column)", *decision)
    return roles, groups


def _covariates(
    roles: dict[Sheet, list[Decision]], chosen: ndarray, request: Request
) -> list[Covariate]:
    """Every column that describes the samples, whether or not its role admits it."""
    named = request.settings.covariates
    spellings = {simplified(name): name for name in (*(named or ()), *request.known_covariates)}
    found: dict[str, Covariate] = {}
    for sheet, decisions in roles.items():
        table = sheet.table
        described = [
            k for k, own in enumerate(decisions) if own.role in (*_COVARIATES, Role.SET_ASIDE)
        ]
        described.sort(key=lambda position: decisions[position].role is not Role.CLINICAL)
        for position in described[:_MOST_DESCRIPTIONS]:
            header = table.headers[position]
            key = table.keys[position]
            decision = decisions[position]
            if not header:
                continue
            if key in found:
                if found[key].table != table.name:
                    reason = f"taken from {found[key].table}"
                    request.ledger.assign(table.name, header, Role.SET_ASIDE, reason)
                continue
            name = spellings.get(key, header)
            is_chosen = key in spellings or decision.reason == columns.KEPT
            if name in request.known_covariates:
                values = as_written(table, position)
            else:
                is_clinical = decision.role is Role.CLINICAL
                values = read_covariate(table, position, request.ledger if is_clinical else None)
            if named is not None and not is_chosen and decision.role is Role.CLINICAL:
                decision = Decision(Role.OTHER, "not named in data.covariates")
            values = sheet.aligned(values)[chosen]
            found[key] = Covariate(table.name, header, name, values, decision, is_chosen)
    return list(found.values())


def _endpoints(outcomes: Outcomes, chosen: ndarray, layout: Layout) -> dict[str, Outcome]:
    endpoints = {}
    for name, values in outcomes.endpoints.items():
        value, status = values[:, chosen]
        if np.isnan(value + status).any():
            layout.request.ledger.remark(
                f"{layout.name}: the endpoint {name} has gaps, and was left out."
            )
        elif outcomes.kind == "timed":
            endpoints[name] = Outcome.timed(value, status, outcomes.unit)
        else:
            endpoints[name] = Outcome(outcomes.kind, value, status)
    return endpoints


def _remark_on_non_features(layout: Layout, decisions: list[Decision]) -> None:
    ledger, matrix = layout.request.ledger, layout.matrix
    others = [
        (name, decision)
        for name, decision in zip(matrix.features.tolist(), decisions, strict=True)
        if decision.role in (*_COVARIATES, Role.SET_ASIDE) and name
    ]
    if others:
        ledger.remark(f"In {matrix.table.name}, these are not features: {some(dict(others), 50)}.")
    if odd := [name for name, decision in others if decision.reason == columns.ODD]:
        ledger.alert(
            f"{matrix.table.name}: the values of {some(odd, 12)} are unlike the features', so they "
            "are not used. data.keep=[NAME] makes one a feature, and data.covariates a covariate."
        )
