"""The outcome of each sample, from the columns that `endpoint` chose."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from numpy import ndarray

from hetbench.core.errors import UserError, counted, some
from hetbench.io.endpoint import Endpoint, find_endpoint
from hetbench.io.hints import unit_of
from hetbench.io.request import Decision, Ledger, Request, Role
from hetbench.io.sheets import Sheet
from hetbench.io.status import read_status
from hetbench.io.units import unit_ratio

MAIN = ""


@dataclass(frozen=True, eq=False)
class Outcomes:
    """`endpoints` hold values and statuses, shape (2, samples of the matrix), NaN where missing.

    `columns` are the sheet's columns that they came from.
    """

    kind: Literal["timed", "binary", "continuous"]
    endpoints: dict[str, ndarray]
    columns: dict[int, Decision]
    unit: str | None = None
    account: list[str] = field(default_factory=list)


def read_outcomes(sheet: Sheet, request: Request) -> Outcomes:
    endpoint = find_endpoint(sheet.table, request.settings, request.ledger)
    if endpoint.outcome is not None:
        outcomes = _untimed(sheet, endpoint.outcome, request)
    else:
        outcomes = _timed(sheet, endpoint, request)
    request.ledger.remark(f"Outcome in {sheet.table.name}: {'; '.join(outcomes.account)}.")
    endpoints = {
        name: np.array([sheet.aligned(part) for part in _one_per_id(sheet, values, name == MAIN)])
        for name, values in outcomes.endpoints.items()
    }
    return replace(outcomes, endpoints=endpoints)


def same_outcome(first: Sheet, second: Sheet, request: Request) -> bool:
    """Whether two sheets tell the same story about the samples that both know."""
    quiet = replace(request, ledger=Ledger())
    try:
        ours, theirs = (read_outcomes(sheet, quiet).endpoints[MAIN] for sheet in (first, second))
    except UserError:
        return False
    known = ~np.isnan(ours + theirs).any(axis=0)
    return np.allclose(ours[:, known], theirs[:, known], rtol=1e-3)


def _numbers(sheet: Sheet, position: int) -> ndarray:
    values = sheet.table.require_numbers(position, sheet.ids)
    return np.where(np.isfinite(values), values, np.nan)


def _untimed(sheet: Sheet, position: int, request: Request) -> Outcomes:
    """Numbers with more than two values are continuous; anything else is binary."""
    table, header = sheet.table, sheet.table.headers[position]
    levels = len(set(table.labels(position).tolist()) - {""})
    if levels > 2 and not table.holds_words(position) and not request.settings.event_values:
        endpoints = {MAIN: np.array([_numbers(sheet, position), np.ones(len(table))])}
        columns = {position: Decision(Role.OUTCOME, "continuous")}
        return Outcomes("continuous", endpoints, columns, account=[f"{header}, as a measurement"])
    status, coding = read_status(table, position, request.settings)
    if np.nanmax(status, initial=0) > 1:
        raise UserError(
            f"{table.place(position)}: say which value is a case with data.event_values=[...]."
        )
    coding = coding.replace("the event", "a case").replace("no event", "a control")
    columns = {position: Decision(Role.OUTCOME, coding)}
    endpoints = {MAIN: np.array([status, status])}
    return Outcomes("binary", endpoints, columns, account=[f"{header}, where {coding}"])


def _timed(sheet: Sheet, endpoint: Endpoint, request: Request) -> Outcomes:
    assert endpoint.time is not None
    assert endpoint.event is not None
    table, settings = sheet.table, request.settings
    time_name, event_name = table.headers[endpoint.time], table.headers[endpoint.event]
    status, coding = read_status(table, endpoint.event, settings)
    coding = coding.replace("no event", "censored")
    time = _numbers(sheet, endpoint.time)
    columns = {
        endpoint.time: Decision(Role.TIME, _why(settings.time)),
        endpoint.event: Decision(Role.EVENT, f"{_why(settings.event)}; {coding}"),
    }
    account = [f"the time is {time_name}"]
    lacks_survivors = 2 * np.sum(np.isnan(time) & (status == 0)) > np.sum(status == 0)
    if endpoint.follow_ups and (endpoint.time_is_of_deaths or lacks_survivors):
        time = _with_survivors(sheet, endpoint, time, status, request)
        columns |= dict.fromkeys(endpoint.follow_ups, Decision(Role.TIME, "of the censored"))
        account[0] += f", or for the censored {some(table.headers[k] for k in endpoint.follow_ups)}"
    account.append(f"the status is {event_name}, where {coding}")
    endpoints = {MAIN: np.array([time, status])}
    # Columns named like the time and event, with a suffix, are an alternative endpoint.
    for position, header in enumerate(table.headers):
        if not header.startswith(f"{event_name}_"):
            continue
        name = header.removeprefix(f"{event_name}_")
        own_time = table.position_of(f"{time_name}_{name}")
        if own_time is not None or name == "updated":
            times = time if own_time is None else _numbers(sheet, own_time)
            endpoints[name] = np.array([times, read_status(table, position, settings)[0]])
            alternative = Decision(Role.OUTCOME, f"the alternative endpoint {name}")
            columns |= {k: alternative for k in (position, own_time) if k is not None}
    return Outcomes("timed", endpoints, columns, unit_of(time_name), account)


def _why(setting: str | None) -> str:
    return "named in the settings" if setting else "by its name and values"


def _with_survivors(
    sheet: Sheet, endpoint: Endpoint, time: ndarray, status: ndarray, request: Request
) -> ndarray:
    """The censored get their latest follow-up. That is never taken for the time of a death."""
    assert endpoint.time is not None
    table, latest = sheet.table, np.full(len(time), np.nan)
    for position in endpoint.follow_ups:
        ratio = unit_ratio(unit_of(table.headers[position]), unit_of(table.headers[endpoint.time]))
        latest = np.fmax(latest, ratio * _numbers(sheet, position))
    censored = (status == 0) & ~np.isnan(latest)
    if (contradictory := censored & (np.abs(time - latest) > 0.01 * latest)).any():
        request.ledger.remark(
            f"{table.name}: {counted(contradictory.sum(), 'sample')} without the event also have a "
            f"{table.headers[endpoint.time]}. They are censored at their last follow-up.",
            sheet.ids[contradictory],
        )
    return np.where(censored, latest, time)


def _one_per_id(sheet: Sheet, values: ndarray, must_agree: bool) -> ndarray:
    """Rows of one id share the outcome that any of them gives, and may not contradict it."""
    ids, group = np.unique(sheet.ids, return_inverse=True)
    is_own_table = np.array_equal(sheet.rows, np.arange(len(group)))
    if len(ids) == len(group) or is_own_table:
        return values
    highest, lowest = np.full((2, 2, len(ids)), np.nan)
    for part in range(2):
        np.fmax.at(highest[part], group, values[part])
        np.fmin.at(lowest[part], group, values[part])
    if must_agree and (conflicts := (highest > lowest).any(axis=0) & (ids != "")).any():
        raise UserError(
            f"{sheet.table.name}: {some(ids[conflicts])} appear more than once, with different "
            "outcomes. Keep one row for each, or give each study its own files."
        )
    return highest[:, group]
