"""Join a table of features to the samples by id, whichever way round it lies."""

import re
from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from hetbench.core.errors import UserError
from hetbench.io.columns import is_about_outcome, names_outcome, position_of
from hetbench.io.outcomes import read_numbers
from hetbench.io.request import Request
from hetbench.io.table import Table

_BARCODE = re.compile(r"(TCGA-\w\w-\w{4})(?:-(\d\d)\w?(?:-.*)?)?")
_PUNCTUATION = re.compile(r"[\W_]")
_PRIMARY_TUMOR = ("01", "03", "09")
# Columns that describe a feature beside its name.
_ANNOTATIONS = {"entrezgeneid", "entrezid", "geneid", "description", "length", "start", "end"}


def spelling_free(name: str) -> str:
    """An id as it is after R or a spreadsheet has had its way with it."""
    plain = _PUNCTUATION.sub("-", name.upper())
    return plain[plain[:1] == "X" and plain[1:2].isdigit() :]


def _barcode(name: str, with_type: bool) -> str:
    parts = name[:4].upper() == "TCGA" and _BARCODE.fullmatch(spelling_free(name))
    return (
        ""
        if not parts or (with_type and not parts[2])
        else parts[1] + (parts[2] if with_type else "")
    )


def match_ids(wanted: ndarray, known: ndarray) -> ndarray:
    """For each of `wanted`, its first row in `known`, or -1: exactly, or else by a looser rule."""
    rows, taken = np.full(len(wanted), -1), set[int]()
    rules = (
        str,
        spelling_free,
        lambda name: _barcode(name, True),
        lambda name: _barcode(name, False),
    )
    for rule in rules:
        if (rows >= 0).all():
            break
        lookup: dict[str, int] = {}
        for row, name in enumerate(known.tolist()):
            # A looser spelling must not hand one sample's row to another.
            if rule is not spelling_free or row not in taken:
                lookup.setdefault(rule(name), row)
        lookup.pop("", None)
        open_rows = np.flatnonzero(rows < 0) if lookup else np.arange(0)
        rows[open_rows] = [lookup.get(rule(name), -1) for name in wanted[open_rows].tolist()]
        taken = set(rows.tolist())
    return rows


def tcga_patients(ids: ndarray) -> ndarray | None:
    patients = [_barcode(name, False) for name in ids.tolist()]
    return np.array(patients) if all(patients) else None


def is_off_target(ids: ndarray) -> ndarray:
    """TCGA's normal tissue; also recurrences and metastases, if most samples are primary."""
    kinds = np.array([_barcode(name, True)[12:] for name in ids.tolist()])
    primary, typed = np.isin(kinds, _PRIMARY_TUMOR), kinds != ""
    return typed & ((kinds >= "10") | (~primary & (2 * primary.sum() > typed.sum())))


@dataclass(frozen=True, eq=False)
class Matrix:
    """A view of a table as samples × features. `positions` are the columns that hold values."""

    table: Table
    samples: ndarray
    features: ndarray
    positions: ndarray
    samples_in_rows: bool

    @classmethod
    def across(cls, table: Table, identifier: int | None, positions: list[int]) -> "Matrix":
        """Samples in rows."""
        samples = row_ids(table) if identifier is None else table.text(identifier)
        return cls(
            table, samples, np.array(table.headers)[positions], np.array(positions, dtype=int), True
        )

    @classmethod
    def down(cls, table: Table, ids: ndarray | None = None) -> "Matrix":
        """Features in rows. `ids` are the samples to expect."""
        names = _names_column(table, np.array([]) if ids is None else ids)
        counts_rows = table.headers[0] == ""
        positions = [
            k
            for k in range(counts_rows, len(table.headers))
            if k != names and table.keys[k] not in _ANNOTATIONS
        ]
        features = np.full(len(table), "") if names is None else table.text(names)
        return cls(
            table, np.array(table.headers)[positions], features, np.array(positions, int), False
        )

    def fill(self, out: ndarray, samples: ndarray, features: ndarray) -> None:
        """Set `out` to the values of the samples and features with these indices."""
        if not self.samples_in_rows:
            for row, position in enumerate(self.positions[samples]):
                out[row] = self._column(position, self.features)[features]
            return
        block = np.empty((256, len(self.samples)))
        for start in range(0, len(features), len(block)):
            part = self.positions[features[start : start + len(block)]]
            for row, position in enumerate(part.tolist()):
                block[row] = self._column(position, self.samples)
            out[:, start : start + len(part)] = block[: len(part)].T[samples]

    def _column(self, position: int, names: ndarray) -> ndarray:
        values = self.table.numbers(position)
        return read_numbers(self.table, position, names) if values is None else values


def _names_column(table: Table, ids: ndarray) -> int | None:
    """The first column, unless it is a sample's, or counts the rows beside a column of names."""
    if (first := table.numbers(0)) is None:
        return 0
    if not table.headers[0]:
        return int(table.numbers(1) is None)
    is_sample = match_ids(np.array(table.headers[:1]), ids)[0] >= 0 or np.nansum(first % 1) > 0
    if not is_sample:
        return 0
    return next((k for k in range(len(table.headers)) if table.numbers(k) is None), None)


def row_ids(table: Table) -> ndarray:
    return np.array([f"row {number}" for number in range(1, len(table) + 1)])


def orient(table: Table, ids: ndarray, request: Request) -> tuple[Matrix, int]:
    """The view of a table in which the most of `ids` are samples, and how many are."""
    settings, views = request.settings, []
    if len(table.headers) < 2:
        return Matrix.across(table, 0, []), 0
    if settings.orientation != "features_in_rows":
        named = position_of(table, settings.id) if settings.id else None
        leading = [named] if named is not None else range(min(2, len(table.headers) - 1))
        # A copy of the outcome among the features would predict it perfectly.
        outcome = [name for name in (settings.time, settings.event, settings.outcome) if name]
        barred = {position_of(table, name) for name in outcome}
        eligible = [
            c
            for c in range(len(table.headers))
            if c not in barred and not is_about_outcome(table, c) and not names_outcome(table, c)
        ]
        # In a tie, R's unheaded row numbers yield to a headed id column.
        views += [
            Matrix.across(
                table, k, [c for c in eligible if c > k or (named is not None and c != k)]
            )
            for k in sorted(leading, key=lambda k: not table.headers[k])
        ]
    if settings.orientation != "samples_in_rows":
        views.append(Matrix.down(table, ids))
    wanted = set(ids.tolist()) - {""}
    counts = [len(wanted.intersection(view.samples.tolist())) for view in views]
    if 2 * max(counts) <= len(wanted):
        counts = [
            n or _loose_overlap(view.samples, ids) for n, view in zip(counts, views, strict=True)
        ]
    best = int(np.argmax(counts))
    if counts[best] and any(
        c == counts[best] and v.samples_in_rows != views[best].samples_in_rows
        for c, v in zip(counts, views, strict=True)
    ):
        raise UserError(
            f"{table.name}: the sample ids match both its rows and its columns. Add "
            "data.orientation=samples_in_rows or data.orientation=features_in_rows."
        )
    return views[best], counts[best]


def _loose_overlap(names: ndarray, ids: ndarray) -> int:
    # A long axis is almost surely the features, and not worth the looser rules.
    if len(names) > 20 * len(ids) + 1000:
        return 0
    return len(set(match_ids(names, ids).tolist()) - {-1})
