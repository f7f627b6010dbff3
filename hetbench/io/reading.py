"""Read a data set, step by step."""

from pathlib import Path

import pyarrow as pa

from hetbench.core.cohort import Dataset
from hetbench.core.errors import SettingError, some, suggest
from hetbench.io.hints import Hint, hint
from hetbench.io.inputs import find_tables
from hetbench.io.layout import Layout
from hetbench.io.pairing import find_layouts, is_labelled
from hetbench.io.pooling import pool
from hetbench.io.request import Request, Role
from hetbench.io.study import Study, read_study
from hetbench.io.table import Table, simplified

_MOST_CELLS_TURNED = 5_000_000


def read_dataset(request: Request) -> Dataset:
    layouts, studies = _layouts(request), []
    while layouts:  # so that each study's tables are freed once it is read
        studies.append(read_study(layouts.pop(0)))
    pa.default_memory_pool().release_unused()  # or Arrow keeps what the tables took
    _require_known_studies(studies, request)
    ledger = request.ledger
    _require_patterns_met(request)
    cohort, endpoints = pool(studies, request)
    if unused := [own.table for own in ledger.roles.values() if own.role == Role.NOT_USED]:
        ledger.remark(f"Not used: {some(unused, 20)}.")
    return Dataset(
        cohort,
        _name(request),
        remarks=tuple(ledger.remarks),
        details=tuple(ledger.details),
        endpoints=endpoints,
        roles=tuple(ledger.roles.values()),
        alerts=tuple(ledger.alerts),
    )


def _name(request: Request) -> str:
    if request.settings.path is None:
        return "data"
    path = Path(request.settings.path).expanduser().resolve()
    return path.name.split(".")[0] if path.is_file() else path.name


def _layouts(request: Request) -> list[Layout]:
    def suffices(tables: list[Table]) -> bool:
        return any(not request.needs_outcome or is_labelled(table, request) for table in tables)

    groups = {}
    for name, tables in find_tables(request, suffices).items():
        own = request.of_study(name)
        upright = tables if suffices(tables) else [_upright(table, own) for table in tables]
        groups[name] = [_without_ignored(table, own) for table in upright]
    _require_named_columns([table for tables in groups.values() for table in tables], request)
    return [layout for name, own in groups.items() for layout in find_layouts(name, own, request)]


def _upright(table: Table, request: Request) -> Table:
    """Some tables have their samples in columns, and the outcome among their rows."""
    if not 1 < len(table.headers) < _MOST_CELLS_TURNED / max(len(table), 1):
        return table
    names = table.text(0).tolist()
    if not {request.settings.time, request.settings.outcome} & set(names) and not any(
        hint(name) == Hint("outcome", True) for name in names
    ):
        return table
    turned = table.transposed()
    return turned if is_labelled(turned, request) else table


def _without_ignored(table: Table, request: Request) -> Table:
    ledger = request.ledger
    for label in table.summaries:
        ledger.assign(table.name, label, Role.LEFT_OUT, "a row that sums up the others")
        ledger.remark(f"{table.name}: the row {label} sums up the others, and was left out.")
    ignored: set[int] = set()
    for pattern in request.of_table(table.name).settings.ignore:
        if found := ledger.matching(table.headers, [pattern]):
            ledger.assign(table.name, pattern, Role.SET_ASIDE, "named in data.ignore")
            ignored |= found
    if not ignored:
        return table
    return table.select([k for k in range(len(table.headers)) if k not in ignored])


def _require_named_columns(tables: list[Table], request: Request) -> None:
    """Every column that the user named must be in some table."""
    settings = request.settings
    scopes = {"": settings} | {f"studies.{n}.": settings.of_study(n) for n in settings.by_study()}
    for prefix, own in scopes.items():
        for key, name in own.named_columns():
            if all(table.position_of(name) is None for table in tables):
                narrow = sorted(tables, key=lambda table: len(table.headers))
                remedy = suggest(name, [h for table in narrow for h in table.headers[:200] if h])
                problem = f"no table has a column {name}. {remedy}"
                raise SettingError(prefix + key, getattr(own, key), problem)


def _require_patterns_met(request: Request) -> None:
    settings, ledger = request.settings, request.ledger
    for own in (settings, *map(settings.of_study, settings.by_study())):
        for key in ("ignore", "keep"):
            for pattern in set(map(str, getattr(own, key))) - ledger.patterns_met:
                remedy = suggest(pattern, [r.column for r in ledger.roles.values()][:2000])
                raise SettingError(key, getattr(own, key), f"nothing is called {pattern}. {remedy}")


def _require_known_studies(studies: list[Study], request: Request) -> None:
    """Every entry of data.studies must have reached a study."""
    labels = sorted({label for own in studies for label in own.groups.get(Role.STUDY, [])})
    for name, given in request.settings.by_study().items():
        if any(own.request.study_key == name for own in studies):
            continue
        if simplified(name) not in map(simplified, labels):
            remedy = suggest(name, [*(own.name for own in studies), *labels])
            key, value = next(iter(given.items()))
            raise SettingError(f"studies.{name}.{key}", value, f"there is no such study. {remedy}")
        for key in given.keys() - {"time_unit"}:
            raise SettingError(
                f"studies.{name}.{key}",
                given[key],
                f"{name} shares its table with other studies, so only its time_unit can differ. "
                "Give it files of its own.",
            )
