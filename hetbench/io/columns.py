"""Which column of a table of samples is which."""

import re
from dataclasses import dataclass

from hetbench.core.errors import SettingError, UserError, some, suggest
from hetbench.io.request import Request
from hetbench.io.table import Table, simplified

# Time and event columns, simplified, in order of preference.
_PAIRS = [
    (time, event)
    for times, events in (
        ("time", "event status"),
        ("osmonths osdays osyears ostime", "osstatus osevent os"),
        ("os", "osind osstatus osevent"),
        ("tos", "eos"),
        ("timetoevent", "event"),
        ("daystodeath", "vitalstatus"),
    )
    for time in times.split()
    for event in events.split()
]
_TIME = re.compile(
    r"((overall)?(survival|surv|followup|fu)|os)?(time)?(in)?(days?|weeks?|months?|years?)?"
)
_EVENT = re.compile(
    r"((overall)?(survival|surv)|os|vital|death)?(event|status)|fustat|dead|death|died|deceased"
)
_NAMES = {
    "id": (
        "sample sampleid samplename id barcode geoaccession patientid patient subjectid subject "
        "caseid"
    ),
    "outcome": "outcome class label response y",
    "study": "study studyid cohort dataset",
    "batch": "batch batchid",
    "patient": "patient patientid subjectid uniquepatientid",
}
# Baseline facts, which a clinical model may use unasked. Other columns may come after the outcome.
_CLINICAL = re.compile(
    r"age(at(diag|dx|initial|index|surgery|baseline|enrol).*|(in)?years)?|sex|gender|female|male|bmi"
    r"|(tumou?r|summary|ajcc.*tumor|figo|pathologic|clinical|[tnm])?"
    r"(stage|grade)(t1|high)?|(tumou?r)?size(cm|mm)?|nodes?|er|erstatus|hpv(status)?|debulk.*|smok(er|ing)|ecog.*"
)
# Columns that are no features, though they sit beside them and hold numbers.
_ABOUT_OUTCOME = re.compile(
    r"[te]?(os|dfs|pfs|rfs|dss|dfi|pfi|dmfs|efs)(time|status|event|ind|months|days|years)?"
    r"|(days|months|years|time)to.+|.*followup.*|ageat.+"
    r"|(time|event|status)(os|dfs|pfs|rfs|dss|dfi|pfi|dmfs|efs)"
    r"|(time|event|status)(updated|original)?|surv(ival)?(time|status|months|days|years)|death|recurrence|relapse|censor(ed)?"
)
_ANY_OUTCOME = re.compile("|".join(p.pattern for p in (_ABOUT_OUTCOME, _TIME, _EVENT)))
_OUTCOME_NAMES = frozenset(_NAMES["outcome"].split())
_UNITS = {"days": 1.0, "weeks": 7.0, "months": 365.25 / 12, "years": 365.25}


@dataclass(frozen=True)
class Roles:
    """Column positions. There is a `time` and an `event`, or else an `outcome`."""

    id: int | None
    time: int | None
    event: int | None
    outcome: int | None
    study: int | None
    batch: int | None
    patient: int | None

    @property
    def has_outcome(self) -> bool:
        return self.outcome is not None or self.time is not None

    @property
    def taken(self) -> set[int]:
        return {position for position in vars(self).values() if position is not None}


def position_of(table: Table, name: str) -> int | None:
    if name in table.headers:
        return table.headers.index(name)
    return table.keys.index(simplified(name)) if simplified(name) in table.keys else None


def find_roles(table: Table, request: Request) -> Roles:
    """A named column that this table lacks counts as absent; `require_named` reports it."""
    settings = request.settings

    def find(role: str) -> int | None:
        if (name := getattr(settings, role)) is not None:
            return position_of(table, name)
        return next(
            (table.keys.index(key) for key in _NAMES[role].split() if key in table.keys), None
        )

    time, event = (None, None) if settings.outcome else _time_and_event(table, request)
    outcome = find("outcome") if time is None and not (settings.time or settings.event) else None
    # A gene may be called Y.
    if outcome is not None and not settings.outcome and table.headers[outcome] == "Y":
        outcome = None
    identifier = find("id")
    if not settings.id and (
        table.headers[0] == "" or (identifier is None and table.numbers(0) is None)
    ):
        # Row names that only count yield to a named id column.
        counting = identifier is not None and table.numbers(0) is not None
        identifier = identifier if counting or 0 in (time, event, outcome, find("study")) else 0
    return Roles(identifier, time, event, outcome, find("study"), find("batch"), find("patient"))


def _time_and_event(table: Table, request: Request) -> tuple[int | None, int | None]:
    settings, keys = request.settings, table.keys
    if not (settings.time or settings.event):
        for time, event in _PAIRS:
            if time in keys and event in keys:
                return keys.index(time), keys.index(event)
    found = []
    for role, pattern in (("time", _TIME), ("event", _EVENT)):
        named = getattr(settings, role)
        positions = (
            [position_of(table, named)]
            if named
            else [k for k, key in enumerate(keys) if key and pattern.fullmatch(key)]
        )
        found.append([position for position in positions if position is not None])
    if not all(found):
        return None, None
    for role, positions in zip(("time", "event"), found, strict=True):
        if len(positions) > 1:
            options = some(table.headers[k] for k in positions)
            raise UserError(
                f"{table.name}: the {role} could be {options}. Name it with data.{role}=..."
            )
    return found[0][0], found[1][0]


def require_named(tables: list[Table], request: Request) -> None:
    """Every column that the user named must be in some table."""
    settings = request.settings
    named = [
        (role, getattr(settings, role))
        for role in ("id", "time", "event", "outcome", "study", "batch", "patient")
    ]
    for role, name in [*named, *(("covariates", name) for name in settings.covariates or ())]:
        if name is not None and all(position_of(table, name) is None for table in tables):
            narrow = sorted(tables, key=lambda table: len(table.headers))
            remedy = suggest(
                name, [header for table in narrow for header in table.headers[:200] if header]
            )
            raise SettingError(
                role, getattr(settings, role), f"no table has a column {name}. {remedy}"
            )


def is_clinical(header: str) -> bool:
    return bool(_CLINICAL.fullmatch(simplified(header)))


def is_about_outcome(table: Table, position: int) -> bool:
    header, key = table.headers[position], table.keys[position]
    if not key or header == "EFS":  # EFS is a gene
        return False
    return bool(_ANY_OUTCOME.fullmatch(key)) or header.lower().startswith(
        ("time_", "event_", "status_")
    )


def names_outcome(table: Table, position: int) -> bool:
    return table.keys[position] in _OUTCOME_NAMES and table.headers[position] != "Y"


def unit_of(header: str) -> str | None:
    return next((unit for unit in _UNITS if unit[:-1] in header.lower()), None)


def unit_ratio(source: str, target: str) -> float:
    return _UNITS[source] / _UNITS[target]
