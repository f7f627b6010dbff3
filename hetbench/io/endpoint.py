"""Which columns hold the outcome. Where two could and they disagree, the user is asked."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from hetbench.core.errors import UserError, some
from hetbench.io import hints
from hetbench.io.request import Ledger
from hetbench.io.settings import Settings
from hetbench.io.status import plain_status, polarity_is_doubtful
from hetbench.io.table import Table

_UNTIMED_NAMES = ("outcome", "class", "label", "response", "y")
_WORDS = hints.SURVIVAL | hints.OTHER_ENDPOINTS | hints.TIME | hints.EVENT | hints.OUTCOME_FILLERS
_MOST_STATUSES = 6
_SURVIVAL, _UNSTATED = "survival", ""


@dataclass(frozen=True)
class Endpoint:
    """Column positions: a `time` and an `event`, or else an `outcome`.

    `follow_ups` hold the times of the censored, where `time` is that of the event alone.
    """

    time: int | None = None
    event: int | None = None
    outcome: int | None = None
    follow_ups: list[int] = field(default_factory=list)
    time_is_of_deaths: bool = False


@dataclass(frozen=True)
class _Candidate:
    """`subject` is the endpoint that the name speaks of, such as survival or pfs."""

    position: int
    kind: Literal["time", "death", "last contact", "event"]
    subject: str
    words: frozenset[str]


def names_outcome(table: Table, settings: Settings) -> bool:
    return bool(_pairs(table, settings)) or _untimed(table, settings) is not None


def explain_absence(tables: list[Table], settings: Settings) -> str:
    for table in tables:
        if events := _options(table, settings, "event"):
            return (
                f"No outcome was found: {table.name} has the event column "
                f"{table.headers[events[0].position]}, but no follow-up time to go with it. Name "
                "that with data.time=...; if there are only dates, add their difference as a "
                "column. For an outcome without times, use data.outcome=..."
            )
    listing = "; ".join(f"{t.name} has {some(_likeliest_headers(t), 12)}" for t in tables[:4])
    return (
        f"No outcome was found: {listing}. Name the columns with data.time=... data.event=..., "
        "or data.outcome=..."
    )


def _likeliest_headers(table: Table) -> list[str]:
    likely = [table.headers[k] for k, hint in table.hints.items() if hint.kind == "outcome"]
    return [header for header in dict.fromkeys([*likely, *table.headers]) if header]


def find_endpoint(table: Table, settings: Settings, ledger: Ledger) -> Endpoint:
    if not (pairs := _pairs(table, settings)):
        if (outcome := _untimed(table, settings)) is None:
            raise UserError(explain_absence([table], settings))
        return Endpoint(outcome=outcome)
    time, event = pairs[0]
    if len(subjects := {pair[0].subject for pair in pairs}) > 1 and not _is_general(time):
        options = some(f"{table.headers[t.position]}" for t, _ in pairs)
        raise UserError(
            f"{table.name} has {len(subjects)} endpoints, and none is overall survival: {options}. "
            "Choose with data.time=... data.event=..."
        )
    if not settings.event:
        _compare_events(table, time, event, pairs, ledger)
    if not settings.time:
        _compare_times(table, time, pairs)
    return Endpoint(
        time.position,
        event.position,
        follow_ups=_follow_ups(table, time, settings),
        time_is_of_deaths=time.kind == "death" or bool(settings.censored_time),
    )


def _untimed(table: Table, settings: Settings) -> int | None:
    if settings.outcome:
        return table.position_of(settings.outcome)
    if settings.time or settings.event:
        return None
    for name in _UNTIMED_NAMES:
        position = table.position_of(name)
        if position is not None and table.headers[position] != "Y":  # Y may be a gene
            # Beside half a survival outcome, a response is not what was meant.
            halves = [c for c in _candidates(table) if c.position != position]
            return position if name == "outcome" or not any(map(_is_general, halves)) else None
    return None


def _candidates(table: Table) -> list[_Candidate]:
    found = []
    for position in table.hints:
        words = frozenset(hints.words(table.headers[position]))
        if words and words <= _WORDS and (kind := _kind(table, position, words)):
            found.append(_Candidate(position, kind, _subject(words), words))
    # A name such as MOS or t may be a gene's, so it counts only where nothing else would do.
    vague = [c for c in found if c.subject == _UNSTATED and not table.hints[c.position].sure]
    sides = {c.kind == "event" for c in found if c not in vague}
    return [
        c
        for c in found
        if c not in vague
        or ((c.kind == "event") not in sides and table.headers[c.position].islower())
    ]


def _kind(
    table: Table, position: int, words: frozenset[str]
) -> Literal["time", "death", "last contact", "event"] | None:
    labels = table.labels(position)
    levels, numeric = len(set(labels.tolist()) - {""}), not table.holds_words(position)
    says_time = bool(words & hints.TIME) or (words > {"t"} and "e" not in words)
    says_event = bool(words & (hints.EVENT | hints.DEATH | {"e", "outcome"}))
    if not levels or table.holds_dates(position) or table.headers[position] == "T":
        return None
    if numeric and not words & hints.CENSORING and (says_time or levels > _MOST_STATUSES):
        if says_event and not words & hints.UNITS.keys() and levels <= 2:
            return "event"
        if _holds_years(table, position) or (says_event and not says_time):
            return None
        return _kind_of_time(words)
    return "event" if levels <= 2 * _MOST_STATUSES and words != {"t"} else None


def _holds_years(table: Table, position: int) -> bool:
    numbers = table.numbers(position)
    return numbers is not None and np.nanmin(numbers) >= 1900 and np.nanmax(numbers) <= 2100


def _kind_of_time(words: frozenset[str]) -> Literal["time", "death", "last contact"]:
    death, contact = words & hints.DEATH, words & hints.FOLLOW_UP and words & {"last", "to"}
    if death and not words & (hints.FOLLOW_UP | hints.CENSORING):
        return "death"
    return "last contact" if (contact or "last" in words) and not death else "time"


def _subject(words: frozenset[str]) -> str:
    if others := words & (hints.OTHER_ENDPOINTS | {"disease"}):
        return " ".join(sorted(others))
    return _SURVIVAL if words & hints.SURVIVAL else _UNSTATED


def _is_general(candidate: _Candidate) -> bool:
    return candidate.subject in (_SURVIVAL, _UNSTATED)


def _options(table: Table, settings: Settings, key: str) -> list[_Candidate]:
    """The column that data.time or data.event names, or else those that could be it."""
    if not (name := getattr(settings, key)):
        return [c for c in _candidates(table) if (c.kind == "event") == (key == "event")]
    if (position := table.position_of(name)) is None:
        return []
    words = frozenset(hints.words(table.headers[position]))
    kind = "event" if key == "event" else _kind_of_time(words)
    return [_Candidate(position, kind, _subject(words), words)]


def _pairs(table: Table, settings: Settings) -> list[tuple[_Candidate, _Candidate]]:
    """Times and events that speak of one endpoint, the likeliest first."""
    if settings.outcome:
        return []
    both_named = settings.time and settings.event
    pairs = [
        (time, event)
        for time in _options(table, settings, "time")
        for event in _options(table, settings, "event")
        if both_named or time.subject == event.subject or (_is_general(time) and _is_general(event))
    ]
    if not pairs:  # a bare `status` goes with the only time, and a bare `time` with the only event
        times, events = (_options(table, settings, key) for key in ("time", "event"))
        if len(times) == len(events) == 1 and _UNSTATED in (times[0].subject, events[0].subject):
            pairs = [(times[0], events[0])]
    return sorted(pairs, key=lambda pair: _demerits(table, *pair))


def _demerits(table: Table, time: _Candidate, event: _Candidate) -> tuple[int, ...]:
    plain = time.words == {"time"} and event.words in ({"event"}, {"status"})
    return (
        not _is_general(time),
        time.kind == "last contact",
        plain_status(table, event.position) is None and event.words != {"event"},
        not plain,
        polarity_is_doubtful(table.headers[event.position]),
        time.subject != event.subject,
        time.kind == "death",
        time.subject != _SURVIVAL,
        not time.words & event.words,
        event.words != {"event"},
        len(table.headers[time.position]) + len(table.headers[event.position]),
    )


def _compare_events(
    table: Table,
    time: _Candidate,
    event: _Candidate,
    pairs: list[tuple[_Candidate, _Candidate]],
    ledger: Ledger,
) -> None:
    """A rival that disagrees stops the reading, unless the names show whose time is whose."""
    if (status := plain_status(table, event.position)) is None:
        return
    for rival in dict.fromkeys(e for t, e in pairs if t == time):
        other = plain_status(table, rival.position)
        if other is None or np.nanmax(other) > 1:
            continue
        known = ~np.isnan(status + other)
        differing = int(np.sum((status[known] > 0) != (other[known] > 0)))
        if polarity_is_doubtful(table.headers[rival.position]):
            differing = min(differing, int(known.sum()) - differing)
        if not differing or np.array_equal(status[known] == 1, other[known] == 1):
            continue
        names = [table.headers[c.position] for c in (event, rival)]
        finding = (
            f"{table.name}: {names[0]} ({np.sum(status == 1):,} events) and {names[1]} "
            f"({np.sum(other == 1):,} events) disagree for {differing:,} samples."
        )
        stem = time.words & event.words & (hints.SURVIVAL | hints.OTHER_ENDPOINTS)
        has_own_time = rival.subject != event.subject and any(
            t.subject == rival.subject and t != time for t, e in pairs if e == rival
        )
        if not has_own_time and (not stem or stem <= rival.words):
            raise UserError(f"{finding} Say which is the event, as in data.event={names[1]}")
        ledger.alert(f"{finding} {names[0]} was taken; data.event chooses another.")


def _compare_times(
    table: Table, time: _Candidate, pairs: list[tuple[_Candidate, _Candidate]]
) -> None:
    """Times of one endpoint may differ in their unit, but no further."""
    rivals = [t for t, _ in pairs if t != time and (t.subject, t.kind) == (time.subject, time.kind)]
    for rival in dict.fromkeys(rivals):
        first, second = table.numbers(time.position), table.numbers(rival.position)
        if first is None or second is None:
            continue
        known = ~np.isnan(first + second)
        first, second = first[known], second[known]
        # A few classes, or a mere follow-up beside a time to the event, is no rival.
        coarse = 2 * len(np.unique(second)) < min(len(np.unique(first)), 20)
        if coarse or rival.words & hints.FOLLOW_UP - time.words or not second.sum():
            continue
        gaps = np.abs(second * first.sum() / second.sum() - first)
        if np.mean(gaps > 0.25 * first.mean()) > 0.05:
            names = [table.headers[c.position] for c in (time, rival)]
            raise UserError(
                f"{table.name}: the time could be {names[0]} or {names[1]}, and they disagree. "
                "Name it with data.time=..."
            )


def _follow_ups(table: Table, time: _Candidate, settings: Settings) -> list[int]:
    if settings.censored_time:
        position = table.position_of(settings.censored_time)
        return [] if position is None else [position]
    return [
        other.position
        for other in _candidates(table)
        if other.position != time.position
        and _is_general(other)
        and (
            other.kind == "last contact" or (other.kind == "time" and other.words & hints.FOLLOW_UP)
        )
    ]
