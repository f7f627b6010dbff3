"""Tables that describe samples, joined to the samples of a matrix."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from hetbench.io.ids import id_columns, ids_of, match_ids
from hetbench.io.matrix import Matrix
from hetbench.io.settings import Settings
from hetbench.io.table import Table, text_column

_ID_COLUMNS_TRIED = 6


@dataclass(frozen=True, eq=False)
class Sheet:
    """`rows[i]` is the row of `table` that describes sample i of the matrix, or -1."""

    table: Table
    key: int | None  # the column of ids
    rows: ndarray

    @property
    def ids(self) -> ndarray:
        return ids_of(self.table, self.key)

    def aligned(self, values: ndarray) -> ndarray:
        """A column's values for each sample of the matrix; missing where it has no row."""
        gap = "" if values.dtype.kind == "U" else np.nan
        return np.where(self.rows >= 0, values[self.rows], gap)


def own_sheet(matrix: Matrix) -> Sheet:
    """What a matrix's own table says about its samples."""
    rows = np.arange(len(matrix.samples))
    if matrix.samples_in_rows:
        return Sheet(matrix.table, matrix.key, rows)
    return Sheet(Table(matrix.table.name, [""], [text_column(matrix.samples)]), 0, rows)


def candidate_ids(tables: list[Table], settings: Settings) -> Iterator[ndarray]:
    """The columns of ids that a matrix's samples may match."""
    for table in tables:
        keys = id_columns(table, settings.id)[:_ID_COLUMNS_TRIED]
        # Row numbers yield to any other ids.
        named = [k for k in keys if table.headers[k] or table.numbers(k) is None]
        yield from (table.text(key) for key in named or keys)


def join_all(own: Sheet, tables: list[Table], settings: Settings) -> list[Sheet]:
    """The tables that match the samples: directly, or through another's column of patients."""
    direct = {table: _join(table, own.ids, settings) for table in tables}
    sheets = [sheet for sheet in direct.values() if sheet]
    links = [
        sheet.aligned(sheet.table.text(k))
        for sheet in (own, *sheets)
        if not all(direct.values())
        for k, key in enumerate(sheet.table.keys[:250])
        if key in ("patient", "patientid", "subjectid", "caseid") and k != sheet.key
    ]
    for table in [table for table, sheet in direct.items() if sheet is None]:
        linked = (_join(table, patients, settings) for patients in links)
        sheets += [sheet for sheet in linked if sheet][:1]
    return sheets


def _join(table: Table, samples: ndarray, settings: Settings) -> Sheet | None:
    """By the column that matches the most samples. Row numbers are the last resort."""
    options = []
    for key in id_columns(table, settings.id)[:_ID_COLUMNS_TRIED]:
        ids = table.text(key)
        order = _fullest_first(table) if len(set(ids.tolist())) < len(ids) else np.arange(len(ids))
        rows = np.append(order, -1)[match_ids(samples, ids[order])]
        if count := len(set(rows.tolist()) - {-1}):
            numbers_only = table.numbers(key) is not None and not table.headers[key]
            options.append(((not numbers_only, count), Sheet(table, key, rows)))
    return max(options, key=lambda option: option[0])[1] if options else None


def _fullest_first(table: Table) -> ndarray:
    """Where a patient has several rows, as in GDC's exports, the one with the fewest gaps wins."""
    gaps = sum(table.labels(position) == "" for position in range(min(len(table.headers), 250)))
    return np.argsort(gaps, kind="stable")
