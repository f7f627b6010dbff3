"""A column of events or classes as numbers: 0 for censored or control, 1 for the event or case,
more for competing events, and NaN where it is missing."""

import re

import numpy as np
from numpy import ndarray

from hetbench.core.errors import SettingError, UserError, some
from hetbench.io import hints
from hetbench.io.settings import Settings
from hetbench.io.table import Table, simplified

_EVENTS = (
    "dead deceased died death event case relapse relapsed recurrence recurred progressed "
    "progression recurredprogressed"
)
_NO_EVENTS = (
    "alive living censored censor noevent control healthy norecurrence norelapse diseasefree "
    "progressionfree"
)
_MEANINGS = dict.fromkeys(_EVENTS.split(), 1) | dict.fromkeys(_NO_EVENTS.split(), 0)
# These mean nothing without the column's name.
_ANSWERS = dict.fromkeys(["true", "t", "yes", "y"], 1) | dict.fromkeys(["false", "f", "no", "n"], 0)
_NUMBERED = re.compile(r"([+-]?\d+)(?:[.,]0*)?(?:\s*[:=(-]\s*(\D.*))?")
_LEGEND_ENTRY = re.compile(r"(\d)\s*[=:]\s*([a-z][a-z ]*)|([a-z]+)\s*[=:]\s*(\d)", re.IGNORECASE)
_MOST_CAUSES = 9


def polarity_is_doubtful(header: str) -> bool:
    """Under `censorship` or `alive`, some write 1 for the event and others for its absence."""
    words = set(hints.words(header))
    if _legend(header):
        return False
    if words & (hints.CENSORING | {"alive", "living", "survived"}):
        return True
    return bool(words & {"survival", "free"}) and not words & (hints.EVENT | hints.DEATH | {"e"})


def _legend(header: str) -> dict[int, int]:
    """The codes that a header such as `Censor (alive=0; dead=1)` explains."""
    legend = {}
    for digit, word, other_word, other_digit in _LEGEND_ENTRY.findall(header):
        if (meaning := _MEANINGS.get(simplified(word or other_word))) is not None:
            legend[int(digit or other_digit)] = meaning
    if len(legend) == 1 and legend.keys() <= {0, 1}:
        ((digit, meaning),) = legend.items()
        legend[1 - digit] = 1 - meaning
    return legend


def _meaning(value: str) -> int | None:
    """What a word such as Alive, or the word of 1:DECEASED, says by itself."""
    numbered = _NUMBERED.fullmatch(value)
    return _MEANINGS.get(simplified((numbered[2] or "") if numbered else value))


def _digit(value: str) -> int | None:
    numbered = _NUMBERED.fullmatch(value)
    return int(numbered[1]) if numbered else _ANSWERS.get(simplified(value))


def _plain_codes(values: list[str], header: str) -> dict[str, int] | None:
    """None unless every value has one clear code."""
    legend, codes = _legend(header), {}
    for value in values:
        digit, meaning = _digit(value), _meaning(value)
        if legend and digit is not None:
            digit = legend.get(digit)
        if digit is not None and meaning is not None and min(digit, 1) != meaning:
            return None
        if (code := meaning if digit is None else digit) is None or not 0 <= code <= _MOST_CAUSES:
            return None
        codes[value] = code
    return codes if 0 in codes.values() or set(codes.values()) <= {1} else None


def _levels(labels: ndarray) -> list[str]:
    return sorted(set(labels.tolist()) - {""})


def _coded(labels: ndarray, codes: dict[str, int]) -> ndarray:
    return np.array([codes.get(value, np.nan) for value in labels.tolist()], dtype=float)


def plain_status(table: Table, position: int) -> ndarray | None:
    """The column at face value, if it has one."""
    labels = table.labels(position)
    codes = _plain_codes(_levels(labels), table.headers[position])
    return _coded(labels, codes) if codes else None


def read_status(table: Table, position: int, settings: Settings) -> tuple[ndarray, str]:
    """The statuses, and which values were taken as what."""
    labels, place = table.labels(position), table.place(position)
    values = _levels(labels)
    if settings.event_values:
        codes = _given_codes(values, settings, place)
    elif (found := _plain_codes(values, table.headers[position])) is None:
        example = next((v for v in values if _meaning(v)), values[-1])
        raise _question(f"{place} holds {some(values)}, and it is not clear", example)
    else:
        codes = found
        if all(_meaning(value) is None for value in values):
            _require_clear_polarity(table, position, _coded(labels, codes))
    meanings = {
        "the event": [value for value, code in codes.items() if code == 1],
        "a competing event": [value for value, code in codes.items() if code > 1],
        "no event": [value for value, code in codes.items() if code == 0],
    }
    account = ", ".join(
        f"{' or '.join(own[:5])} is {name}" for name, own in meanings.items() if own
    )
    return _coded(labels, codes), account


def _question(doubt: str, example: str) -> UserError:
    return UserError(
        f"{doubt} which value is the event. Say so, as in "
        f"data.event_values=[{example if example.isalnum() else repr(example)}]; competing events "
        "go in data.competing_values, and all else counts as censored."
    )


def _given_codes(values: list[str], settings: Settings, place: str) -> dict[str, int]:
    codes = dict.fromkeys(values, 0)
    for status, given in ((1, settings.event_values), (2, settings.competing_values)):
        for wanted in map(str, given):
            for value in values:
                code = _meaning(value) if _digit(value) is None else _digit(value)
                same_code = code is not None and code == _digit(wanted)
                same_word = simplified(value.partition(":")[2] or value) == simplified(wanted) != ""
                if value == wanted or same_code or (same_word and _digit(wanted) is None):
                    codes[value] = status
    if 1 not in codes.values():
        raise SettingError(
            "event_values", settings.event_values, f"{place} holds only {some(values)}."
        )
    return codes


def _require_clear_polarity(table: Table, position: int, status: ndarray) -> None:
    """Bare codes need a name that is clear, or a column of words that bears them out."""
    labels, place = table.labels(position), table.place(position)
    zero = next(iter(labels[status == 0].tolist()), "0")
    for witness in table.hints:
        if witness == position or not table.holds_words(witness):
            continue
        words = table.labels(witness)
        alive = np.isin(words, [w for w in _levels(words) if _says_alive(w)]) & ~np.isnan(status)
        rest = ~alive & (words != "") & ~np.isnan(status)
        if alive.sum() >= 3 and rest.sum() >= 3:
            contrast = np.mean(status[alive] > 0) - np.mean(status[rest] > 0)
            if contrast > 0.8:
                doubt = f"{place} marks those whom {table.headers[witness]} calls alive"
                raise _question(f"{doubt}, so it is not clear", zero)
            if contrast < -0.8:
                return
    if polarity_is_doubtful(table.headers[position]):
        counts = f"{np.sum(status == 0):,} samples have {zero} and {np.sum(status > 0):,} do not"
        raise _question(f"{place}: {counts}, and under this name it is not clear", zero)


def _says_alive(value: str) -> bool:
    return bool(re.match(r"(\d\W*)?(alive|living)", value, re.IGNORECASE))
