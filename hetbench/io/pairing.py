"""Find which tables form a study: a matrix, and the tables that describe its samples."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from hetbench.core.errors import NoOutcome, SettingError, UserError, some
from hetbench.io.blocks import share_outcomes, with_blocks_joined
from hetbench.io.endpoint import explain_absence, names_outcome
from hetbench.io.hints import hint, looks_like_symbol
from hetbench.io.inputs import DESCRIBES_SAMPLES, is_called, not_used
from hetbench.io.layout import Layout
from hetbench.io.matrix import Matrix, known_among, lone_view, orient
from hetbench.io.outcomes import same_outcome
from hetbench.io.request import Request, Role, stem
from hetbench.io.sheets import Sheet, candidate_ids, join_all, own_sheet
from hetbench.io.table import Table, text_column

_COLUMNS_SAMPLED = 60


def is_labelled(table: Table, request: Request) -> bool:
    """Whether a table holds an outcome, by the common settings or those of any study."""
    return any(
        names_outcome(table, own.settings)
        and (not own.settings.samples or is_called(table, own.settings.samples))
        for own in (request, *map(request.of_study, request.settings.by_study()))
    )


def find_layouts(group: str, tables: list[Table], request: Request) -> list[Layout]:
    """The studies among the tables of one folder, file or key."""
    request = request.of_table(group)
    _require_named_tables(tables, request)
    search = _Search(group, tables, request)
    layouts = with_blocks_joined(search.layouts())
    holders = {own.matrix.table: own.name for layout in layouts for own in layout.holders}
    for table in tables:
        if table in holders:
            content = f"the block {holders[table]}" if holders[table] else "the features"
            request.ledger.assign(table.name, "", Role.USED, f"it holds {content}")
        elif any(table in layout.tables for layout in layouts):
            request.ledger.assign(table.name, "", Role.USED, "it describes the samples")
        elif not search.may_hold_features(table) and (table.spare or _feature_share(table) >= 0.5):
            setting = "blocks" if request.settings.blocks else "features"
            not_used(table.name, f"data.{setting} names other tables", request)
        else:
            reason = "it belongs to no study's samples"
            if table in search.holders:
                reason = "no outcome was found for its samples"
            not_used(table.name, reason, request)
            request.ledger.alert(f"{table.name} was not used: {reason}.")
    if len(layouts) == 1:
        return layouts
    names = [stem(layout.matrix.table.name) for layout in layouts]
    if len(set(names) - {""}) < len(names):
        names = [layout.matrix.table.name for layout in layouts]
    return [replace(layout, name=name) for name, layout in zip(names, layouts, strict=True)]


class _Search:
    """`labelled` tables have an outcome, and `holders` have features. A table may be both."""

    def __init__(self, group: str, tables: list[Table], request: Request) -> None:
        self.group, self.request = group, request
        self.tables = [t for t in tables if not t.spare or self.may_hold_features(t)]
        self.labelled = [
            t for t in self.tables if request.needs_outcome and is_labelled(t, request)
        ]
        if request.needs_outcome and not self.labelled:
            raise NoOutcome(explain_absence(self.tables, request.settings))
        self.holders = self._holders()

    def request_of(self, table: Table) -> Request:
        return self.request.of_table(table.name)

    def may_hold_features(self, table: Table) -> bool:
        patterns = self.request_of(table).settings.matrices
        return any(is_called(table, own) for own in patterns) if patterns else not table.spare

    def _holders(self) -> list[Table]:
        """The tables that are mostly features; failing those, the ones with some."""
        allowed = [table for table in self.tables if self.may_hold_features(table)]
        named = [table for table in allowed if self.request_of(table).settings.matrices]
        if self.request.settings.blocks:
            return named
        if self.request.known_features and (known := self._with_known_features(allowed)):
            return known
        mostly = [table for table in allowed if table in named or _feature_share(table) >= 0.5]
        mostly = [table for table in mostly if table in named or not self._describes(table, mostly)]
        return mostly or [table for table in allowed if _feature_share(table, symbols=True) > 0]

    def _describes(self, table: Table, matrices: list[Table]) -> bool:
        """Whether a table of numbers is named as clinical, and a matrix has the same samples."""
        if not _named_clinical(table):
            return False
        request = self.request_of(table)
        return any(
            orient(matrix, ids, request)
            for matrix in matrices
            if not _named_clinical(matrix) and not _shares_features(table, matrix.headers)
            for ids in candidate_ids([table], request.settings)
        )

    def _with_known_features(self, tables: list[Table]) -> list[Table]:
        names = {table: [*table.headers, *table.text(0).tolist()] for table in tables}
        return [table for table in tables if known_among(names[table], self.request)]

    def layouts(self) -> list[Layout]:
        found = {table: self._layout_of(table) for table in self.holders}
        layouts = _without_bystanders([layout for layout in found.values() if layout])
        for table in [table for table, layout in found.items() if layout is None]:
            # A matrix that lacks its outcomes is a mistake, unless it is a stray among others.
            namesakes = [t for t in self.labelled if stem(t.name) == stem(table.name)]
            idle = [t for t in namesakes if all(t not in own.tables for own in layouts)]
            if idle or not layouts:
                raise _no_shared_ids(table, (idle or self.labelled)[0], self.request_of(table))
        features = {name for layout in layouts for name in layout.matrix.features.tolist()}
        # Without any matrix, there are still samples to describe.
        for table in self.labelled or ([] if layouts else self.tables[:1]):
            if any(table in layout.tables for layout in layouts):
                continue
            shares_features = _shares_features(table, features)
            if not self.holders or shares_features:
                view = lone_view(table, self.request_of(table))
                layouts.append(self._around(view if shares_features else _each_once(view)))
        return layouts

    def _layout_of(self, table: Table) -> Layout | None:
        request = self.request_of(table)
        if table in self.labelled:
            return self._around(lone_view(table, request))
        others = [t for t in self._companions(table) if t not in self.holders or t in self.labelled]
        views = [orient(table, ids, request) for ids in candidate_ids(others, request.settings)]
        if matching := [view for view in views if view]:
            layout = self._around(max(matching, key=lambda view: view[1])[0])
            if not request.needs_outcome or layout.sheets[0].table in self.labelled:
                return layout
        return None if request.needs_outcome else self._around(lone_view(table, request))

    def _companions(self, table: Table) -> list[Table]:
        """The other tables, but for those that are named after another study."""
        own = stem(table.name)
        taken = {stem(other.name) for other in self.holders or self.labelled} - {own, ""}
        others = [other for other in self.tables if other is not table]
        companions = [other for other in others if stem(other.name) not in taken]
        if table in self.labelled or any(other in self.labelled for other in companions):
            return companions
        return companions + [t for t in self.labelled if t not in companions]

    def _joins(self, other: Table, table: Table) -> bool:
        """Whether `other` may describe the samples of `table`, rather than be a study or matrix."""
        if other in self.labelled and table not in self.labelled:
            return True
        if other in self.holders or _shares_features(other, table.headers):
            return False
        return _named_clinical(other) or _feature_share(other) < 0.5

    def _around(self, matrix: Matrix) -> Layout:
        table, request = matrix.table, self.request_of(matrix.table)
        companions = [other for other in self._companions(table) if self._joins(other, table)]
        own = [own_sheet(matrix)]
        sheets = join_all(own[0], companions, request.settings)
        if request.needs_outcome and table not in self.labelled:
            first = self._with_outcome(table, sheets, request)
            sheets = first + [sheet for sheet in sheets if sheet not in first]
            return Layout(self.group, matrix, sheets + own, request)
        return Layout(self.group, matrix, own + sheets, request)

    def _with_outcome(self, table: Table, sheets: list[Sheet], request: Request) -> list[Sheet]:
        """Of the sheets with an outcome, the one with a like name, or else the most matches."""

        def merit(sheet: Sheet) -> tuple[bool, int]:
            return stem(sheet.table.name) == stem(table.name), int(np.sum(sheet.rows >= 0))

        labelled = [sheet for sheet in sheets if sheet.table in self.labelled]
        best = [sheet for sheet in labelled if merit(sheet) == max(map(merit, labelled))]
        best.sort(key=lambda sheet: len(sheet.table.headers))
        if not all(same_outcome(best[0], rival, request) for rival in best[1:]):
            raise UserError(
                f"The samples of {table.name} have different outcomes in "
                f"{some(sheet.table.name for sheet in best)}. Choose with data.samples=FILE."
            )
        return best[:1]


def _shares_features(table: Table, names: Iterable[str]) -> bool:
    shared = set(table.headers[1:]).intersection(names)
    plain = (
        k for k, name in enumerate(table.headers) if name in shared and name and not hint(name)
    )
    return any(looks_like_symbol(table.headers[k]) and not table.holds_words(k) for k in plain)


def _named_clinical(table: Table) -> bool:
    return bool(DESCRIBES_SAMPLES.match(re.split("[/:]", table.name)[-1]))


def _feature_share(table: Table, symbols: bool = False) -> float:
    """Roughly what share of the columns are numbers under a name that says nothing else."""
    verdicts = []
    for position in range(1, len(table.headers), len(table.headers) // _COLUMNS_SAMPLED + 1):
        suggestion = hint(header := table.headers[position])
        if not (suggestion and suggestion.sure and suggestion.kind in ("outcome", "id")):
            plain = not suggestion and (looks_like_symbol(header) or not symbols)
            verdicts.append(plain and not table.holds_words(position) and _varies(table, position))
    return sum(verdicts) / max(len(verdicts), 1)


def _varies(table: Table, position: int) -> bool:
    numbers = table.numbers(position)
    return numbers is None or not np.isnan(numbers).all()


def _each_once(view: Matrix) -> Matrix:
    """A clinical export may give each patient several rows, to be joined like any other."""
    ids = list(dict.fromkeys(view.samples.tolist()))
    if len(ids) == len(view.samples) or "" in ids:
        return view
    return Matrix.across(Table(view.table.name, [""], [text_column(ids)]), 0)


def _without_bystanders(layouts: list[Layout]) -> list[Layout]:
    """Numbers beside the outcome yield to a larger matrix, unless they are named as a block."""

    def yields(own: Layout) -> bool:
        if not own.has_outcome_in_matrix or own.request.settings.blocks:
            return False
        larger = [
            other for other in layouts if len(other.matrix.features) > len(own.matrix.features)
        ]
        return any(share_outcomes(own, other) for other in larger)

    return [layout for layout in layouts if not yields(layout)]


def _no_shared_ids(table: Table, labelled: Table, request: Request) -> UserError:
    ids = lone_view(labelled, request).samples
    return UserError(
        f"No sample id of {labelled.name} ({some(ids, 3)}) is in {table.name}, whose rows are "
        f"{some(table.text(0), 3)} and whose columns are {some(table.headers[1:], 3)}. Name the id "
        f"column with data.id=..., or add data.ignore=[{table.name.split(':')[0].split('/')[-1]}]."
    )


def _require_named_tables(tables: list[Table], request: Request) -> None:
    settings = request.settings
    named = {"features": settings.features, "samples": settings.samples}
    named |= {f"blocks.{name}": pattern for name, pattern in settings.blocks.items()}
    for key, pattern in named.items():
        if pattern and not any(is_called(table, pattern) for table in tables):
            names = some((table.name for table in tables), 20)
            raise SettingError(key, pattern, f"there is no such table, only {names}.")
