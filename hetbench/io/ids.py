"""Find the column of sample ids, and match ids that different tools have respelt."""

import re
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy import ndarray

from hetbench.io.genes import spelling_free
from hetbench.io.hints import hint, words
from hetbench.io.table import Table, has_fractions

_BARCODE = re.compile(r"(TCGA-\w\w-\w{4})(?:-(\d\d)\w?(?:-.*)?)?")
_PRIMARY_TUMOR = ("01", "03", "09")
_FILE = re.compile(r"(?:.*[/\\])?(.+?)([._-]?Aligned.*|([._]sorted)?\.(bam|sam|cel)(\.gz)?)", re.I)
_WHOLE_NUMBER = re.compile(r"0*(\d+?)(\.0+)?")
_COUNTING = re.compile(r"(sample|row|patient|subject|case|id|[sp])?[\W_]*\d+", re.IGNORECASE)
# In order of preference
_USUAL_NAMES = (
    "sample", "sampleid", "samplename", "id", "barcode", "geoaccession", "patientid", "patient",
    "subjectid", "subject", "casesubmitterid", "casessubmitterid", "submitterid", "caseid",
)  # fmt: skip
_COLUMNS_SEARCHED = 250


def id_columns(table: Table, named: str | None) -> list[int]:
    """The columns that may hold sample ids, the likeliest first."""
    if named and (position := table.position_of(named)) is not None:
        return [position]
    width = len(table.headers)
    if width > _COLUMNS_SEARCHED:
        searched = [*range(_COLUMNS_SEARCHED - 30), *range(width - 30, width)]
    else:
        searched = list(range(width))
    ranks = {k: rank for k in searched if (rank := _rank(table, k)) is not None}
    return sorted(ranks, key=ranks.__getitem__)


def _rank(table: Table, position: int) -> tuple[int, int] | None:
    header = table.headers[position]
    key, suggestion = "".join(words(header)), hint(header)
    if suggestion and suggestion.sure and suggestion.kind not in ("id", "technical"):
        return None
    named = key in _USUAL_NAMES and not any(map(str.isdigit, header))
    named_like = named or (suggestion is not None and suggestion.kind == "id") or key == "studyid"
    numbers = table.numbers(position)
    if numbers is not None and not named_like and (position > 1 or has_fractions(numbers)):
        return None
    # An export may repeat each patient's row, but a column of few values tells no one apart.
    distinct = len(set(table.labels(position).tolist()) - {""})
    if named:
        tells_apart = distinct >= min(len(table), 3) and distinct >= len(table) / 20
        return (1, _USUAL_NAMES.index(key)) if tells_apart else None
    if distinct < 0.45 * len(table) or table.holds_dates(position):
        return None
    if numbers is None and not header:
        return 0, position
    if named_like:
        return 2, position
    if numbers is None and table.holds_words(position):
        return (3, position) if distinct >= 0.9 * len(table) or position == 0 else (6, position)
    if not header:
        return 4, position
    return (5, position) if distinct == len(table) else None


def own_id_column(table: Table, named: str | None) -> int | None:
    """The ids of a table that no other table vouches for."""
    for position in id_columns(table, named):
        header = table.headers[position]
        if named and position == table.position_of(named):
            return position
        if table.numbers(position) is None:
            labels = table.labels(position)
            if position == 0 or hint(header) or len(set(labels.tolist())) >= 0.9 * len(table):
                return position
        elif not header or hint(header) or (position == 0 and _measurements_follow(table)):
            return position
    return None


def _measurements_follow(table: Table) -> bool:
    """Among counts, a first column of distinct whole numbers may be a gene like the rest."""
    later = (table.numbers(k) for k in range(1, len(table.headers))[-5:])
    fractional = sum(numbers is not None and has_fractions(numbers) for numbers in later)
    return len(table) >= 10 and fractional >= 3


def ids_of(table: Table, position: int | None) -> ndarray:
    if position is None:
        return np.array([f"row {number}" for number in range(1, len(table) + 1)])
    return table.text(position)


def only_counts(name: str) -> bool:
    """An id such as 7 or P7 means nothing outside its own study."""
    return bool(_COUNTING.fullmatch(name))


def _barcode(name: str, with_type: bool) -> str:
    parts = _BARCODE.fullmatch(spelling_free(name)) if name[:4].upper() == "TCGA" else None
    if not parts or (with_type and not parts[2]):
        return ""
    return parts[1] + parts[2] if with_type else parts[1]


def _bare(name: str) -> str:
    """Without the trappings of a file's name, or the zeros that a spreadsheet drops or adds."""
    found = _FILE.fullmatch(name) or _WHOLE_NUMBER.fullmatch(name)
    return spelling_free(found[1] if found else name)


# Each rule, and whether it may give one row to several samples
_RULES: list[tuple[Callable[[str], str], bool]] = [
    (str, True),
    (spelling_free, False),
    (_bare, False),
    (lambda name: _barcode(name, True), True),
    (lambda name: _barcode(name, False), True),
]


def match_ids(wanted: ndarray, known: ndarray) -> ndarray:
    """For each of `wanted`, its first row in `known`, or -1: exactly, or else by a looser rule."""
    rows, names = np.full(len(wanted), -1), tuple(known.tolist())
    for rule, shares in _RULES:
        if not len(unmatched := np.flatnonzero(rows < 0)):
            break
        taken = set() if shares else set(known[rows[rows >= 0]].tolist())
        if lookup := _rows_by_key(names, rule):
            matches = (lookup.get(rule(name), ()) for name in wanted[unmatched].tolist())
            rows[unmatched] = [
                next((row for row in own if names[row] not in taken), -1) for own in matches
            ]
    return rows


@lru_cache(maxsize=4 * len(_RULES))
def _rows_by_key(names: tuple[str, ...], rule: Callable[[str], str]) -> dict[str, list[int]]:
    """Remembered, since the matrices of many studies may be joined to one table."""
    lookup: dict[str, list[int]] = {}
    for row, name in enumerate(names):
        if key := rule(name):
            lookup.setdefault(key, []).append(row)
    return lookup


def overlap(names: ndarray, ids: ndarray) -> int:
    """How many of `ids` are among `names`."""
    exact = len(set(ids.tolist()).intersection(names.tolist()) - {""})
    # A long axis is almost surely the features, and not worth the looser rules.
    if 2 * exact > min(len(names), len(ids)) or len(names) > 20 * len(ids) + 1000:
        return exact
    return len(set(match_ids(names, ids).tolist()) - {-1})


def tcga_patients(ids: ndarray) -> ndarray | None:
    patients = [_barcode(name, False) for name in ids.tolist()]
    return np.array(patients) if all(patients) else None


def is_off_target(ids: ndarray) -> ndarray:
    """TCGA's normal tissue; also recurrences and metastases, if most samples are primary."""
    kinds = np.array([_barcode(name, True)[12:] for name in ids.tolist()], dtype=str)
    primary, typed = np.isin(kinds, _PRIMARY_TUMOR), kinds != ""
    return typed & ((kinds >= "10") | (~primary & (2 * primary.sum() > typed.sum())))
