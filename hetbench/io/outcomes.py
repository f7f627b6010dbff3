"""Outcome columns as numbers. A missing outcome is NaN."""

import re

import numpy as np
from numpy import ndarray

from hetbench.core.errors import SettingError, UserError, some
from hetbench.io.request import Request
from hetbench.io.table import Table, simplified

_YES = (
    "true t yes y dead deceased died death event case relapse relapsed recurrence recurred "
    "progressed recurredprogressed"
)
_NO = (
    "false f no n alive living censored noevent control healthy norecurrence diseasefree "
    "progressionfree"
)
_WORDS = dict.fromkeys(_YES.split(), 1.0) | dict.fromkeys(_NO.split(), 0.0)
_MOST_CAUSES = 9


def _code(text: str) -> float | None:
    """The number in `1`, `1.0` or `1:DECEASED`, or that a word stands for."""
    if numbered := re.fullmatch(r"([+-]?\d+)([.,]0*)?(\s*:.*)?", text):
        return float(numbered[1])
    return _WORDS.get(simplified(text))


def read_status(table: Table, position: int, request: Request) -> ndarray:
    """0 for censored or control, 1 for the event or case, and more for competing events."""
    text, settings = table.labels(position), request.settings
    values, place = (
        [str(value) for value in np.unique(text[text != ""])],
        f"{table.name}, column {table.headers[position]}",
    )
    if settings.event_values:
        codes = dict.fromkeys(values, 0.0)
        for status, field in ((1, "event_values"), (2, "competing_values")):
            for wanted in getattr(settings, field):
                matches = [
                    v
                    for v in values
                    if v.casefold() == wanted.casefold()
                    or (wanted.isdigit() and _code(v) == float(wanted))
                ]
                codes |= dict.fromkeys(matches, float(status))
        if 1 not in codes.values():
            raise SettingError(
                "event_values", settings.event_values, f"{place} holds only {some(values)}."
            )
    else:
        found = {value: _code(value) for value in values}
        codes = {
            value: code
            for value, code in found.items()
            if code is not None and 0 <= code <= _MOST_CAUSES
        }
        if len(codes) < len(values) or (0 not in codes.values() and set(codes.values()) - {1}):
            example = next((v for v in values if v not in codes), values[-1])
            raise UserError(
                f"{place} holds {some(values)}, and it is not clear which is the event. "
                "Say so, as in "
                f"data.event_values=[{example if example.isalnum() else repr(example)}]; "
                "competing events go in "
                "data.competing_values, and all else counts as censored."
            )
        if max(codes.values(), default=0) > 1:
            request.remark(
                f"In {place}, 0 is taken as censored, 1 as the event, "
                "and more as a competing event."
            )
    return np.array([codes.get(value, np.nan) for value in text.tolist()])


def read_numbers(table: Table, position: int, ids: ndarray) -> ndarray:
    if (values := table.numbers(position)) is None:
        row, cell = table.first_non_number(position)
        raise UserError(
            f"{table.name}, column {table.headers[position]}: "
            f"{cell!r} for {ids[row]} is not a number. "
            "Correct it, or leave the cell empty."
        )
    return np.where(np.isfinite(values), values, np.nan)


def read_time(table: Table, position: int, ids: ndarray) -> ndarray:
    time = read_numbers(table, position, ids)
    if table.keys[position] == "daystodeath":  # TCGA keeps the survivors' times apart
        for other in [k for k, key in enumerate(table.keys) if key.startswith("daystolastfollow")]:
            time = np.where(np.isnan(time), read_numbers(table, other, ids), time)
    return time


def read_untimed(
    table: Table, position: int, ids: ndarray, request: Request
) -> tuple[str, ndarray]:
    """Numbers with more than two values are continuous; anything else is binary."""
    values = table.numbers(position)
    if (
        values is not None
        and len(np.unique(values[~np.isnan(values)])) > 2
        and not request.settings.event_values
    ):
        return "continuous", read_numbers(table, position, ids)
    status = read_status(table, position, request)
    if np.nanmax(status, initial=0) > 1:
        raise UserError(
            f"{table.name}, column {table.headers[position]}: "
            "say which value is a case with data.event_values=[...]."
        )
    return "binary", status
