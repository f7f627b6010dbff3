"""Columns that describe patients, as numbers or levels, and the clinical ones among them."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from hetbench.core.cohort import is_missing, rows_by_label
from hetbench.core.errors import counted, some
from hetbench.io.hints import words
from hetbench.io.request import Decision, Ledger, Role
from hetbench.io.table import Table, simplified, text_column

# A bound, as in >89 or 90+, or a number with its unit, as in 55 years
_QUANTITY = re.compile(
    r"(?P<sign>[<>]=?|[≤≥])?\s*(?P<number>\d+(\.\d+)?)\s*"
    r"(\+|y|yrs?|years?|cm|mm|kg|%)?( old| or older| and over)?",
    re.IGNORECASE,
)
_MOST_LEVELS = 15
_LEAST_KNOWN = 0.2  # of some study
_SYNONYMS = {"sex": "sex", "gender": "sex", "age": "age", "stage": "stage", "grade": "grade"}


@dataclass(eq=False)
class Covariate:
    """`values` are floats, or text that is empty where it is missing."""

    table: str
    column: str
    name: str
    values: ndarray
    decision: Decision
    chosen: bool = False  # by the user, for the clinical model


def as_numbers(text: ndarray) -> ndarray | None:
    """Cell by cell: `>89` is 90, and `unknown` is NaN. None if some cell is no number."""
    numbers, unreadable = _cells_as_numbers(text, ".")
    return None if unreadable.any() else numbers


def _cells_as_numbers(text: ndarray, decimal: str) -> tuple[ndarray, ndarray]:
    """The numbers, and where a cell is none."""
    levels, inverse = np.unique(text, return_inverse=True)
    found = [_quantity(level, decimal) for level in levels.tolist()]
    numbers = np.array([np.nan if number is None else number for number in found], dtype=float)
    unreadable = np.array([number is None for number in found], dtype=bool)
    return np.where(np.isfinite(numbers), numbers, np.nan)[inverse], unreadable[inverse]


def _quantity(cell: str, decimal: str) -> float | None:
    if found := _QUANTITY.fullmatch(cell.replace(decimal, ".") if "." not in cell else cell):
        beyond = found["sign"] == ">" and found["number"].isdigit()
        return float(found["number"]) + 1 if beyond else float(found["number"])
    numbers = Table("", [""], [text_column([cell])], decimal).numbers(0)
    return None if numbers is None else float(numbers[0])


def read_covariate(table: Table, position: int, ledger: Ledger | None) -> ndarray:
    """A measurement with a few words among its numbers is still a measurement."""
    labels = table.labels(position)
    if set(np.char.lower(labels).tolist()) & {"true", "false"} or table.holds_words(position):
        return tidy_levels(labels)
    if (numbers := table.numbers(position)) is not None:
        return np.where(np.isfinite(numbers), numbers, np.nan)
    numbers, unreadable = _cells_as_numbers(labels, table.decimal)
    if unreadable.any():
        if len(np.unique(numbers[~np.isnan(numbers)])) <= _MOST_LEVELS:
            return tidy_levels(labels)
        if ledger:
            ledger.remark(
                f"{table.place(position)}: {counted(unreadable.sum(), 'cell')} without a number "
                "count as missing.",
                np.unique(labels[unreadable]),
            )
    return numbers


def as_written(table: Table, position: int) -> ndarray:
    """For a saved model to read as it did in training. Only decimal commas are changed."""
    numbers = table.numbers(position) if table.decimal == "," else None
    return table.labels(position) if numbers is None else _as_text(numbers, "%.12g")


def tidy_levels(labels: ndarray) -> ndarray:
    """Levels that differ only in case or a final period are one, spelt as the first in order."""
    spelling: dict[str, str] = {}
    for level in np.unique(labels).tolist():
        spelling.setdefault(_level_key(level), level)
    return np.array([spelling[_level_key(level)] for level in labels.tolist()], dtype=str)


def _level_key(level: str) -> str:
    return unicodedata.normalize("NFKC", level).casefold().removesuffix(".")


def _as_text(values: ndarray, form: str = "%g") -> ndarray:
    if values.dtype.kind != "f":
        return values
    return np.where(np.isnan(values), "", np.char.mod(form, values))


def pool_covariates(
    studies: Sequence[list[Covariate]], sizes: Sequence[int], tidy: bool
) -> dict[str, tuple[ndarray, list[Covariate]]]:
    """By name, with the columns that each came from; missing where a study lacks the column."""
    keys = _shared_keys(studies)
    pooled = {}
    for key in sorted(set(keys.values())):
        sources = [next((c for c in own if keys[c] == key), None) for own in studies]
        parts = [
            np.full(size, np.nan) if source is None else source.values
            for source, size in zip(sources, sizes, strict=True)
        ]
        if all(part.dtype.kind == "f" for part in parts):
            values = np.concatenate(parts)
        else:
            values = np.concatenate([_as_text(part) for part in parts])
            values = tidy_levels(values) if tidy else values
        present = [source for source in sources if source]
        pooled[present[0].name] = values, present
    return pooled


def _shared_keys(studies: Sequence[list[Covariate]]) -> dict[Covariate, str]:
    """Names without case. A study's only age, sex, stage or grade joins that of the others."""
    keys = {covariate: simplified(covariate.name) for own in studies for covariate in own}
    for concept in sorted(set(_SYNONYMS.values())):
        found = [[c for c in own if _concept(c) == concept] for own in studies]
        only = [own[0] for own in found if own]
        if all(len(own) <= 1 for own in found) and _are_alike(only):
            keys |= dict.fromkeys(only, keys[only[0]])
    return keys


def _concept(covariate: Covariate) -> str | None:
    parts = words(covariate.name)
    if (
        covariate.decision.role is not Role.CLINICAL
        or covariate.chosen
        or {"t", "n", "m"} & {*parts}
    ):
        return None
    return next((_SYNONYMS[word] for word in parts if word in _SYNONYMS), None)


def _are_alike(covariates: list[Covariate]) -> bool:
    """An age in days is not one in years, nor a stage in words one in numbers."""
    if len({covariate.values.dtype.kind for covariate in covariates}) != 1:
        return False
    known = [covariate.values[~is_missing(covariate.values)] for covariate in covariates]
    if covariates[0].values.dtype.kind != "f":
        return True
    highest = [values.max(initial=0) for values in known]
    return max(highest) <= 1.9 * min(highest)


def choose_clinical(
    pooled: dict[str, tuple[ndarray, list[Covariate]]], study: ndarray, ledger: Ledger
) -> tuple[str, ...]:
    """The covariates that the user named, or the baseline facts that are known well enough."""
    studies, clinical, gaps, unfit = rows_by_label(study), [], [], []
    for name, (values, sources) in pooled.items():
        if all(source.decision.role is not Role.CLINICAL for source in sources):
            continue
        missing = is_missing(values)
        shares = {label: float(missing[rows].mean()) for label, rows in studies.items()}
        flaw = _flaw(values[~missing], 1 - min(shares.values()))
        if flaw and not any(source.chosen for source in sources):
            unfit.append(f"{name} ({flaw})")
            for source in sources:
                ledger.assign(source.table, source.column, Role.OTHER, flaw)
            continue
        clinical.append(name)
        if missing.any():
            where = [f"{_percent(share)} of {label}" for label, share in shares.items() if share]
            lone = _percent(float(missing.mean()))
            gaps.append(f"{name} for {some(where, 12) if len(studies) > 1 else lone}")
    if gaps:
        ledger.remark(f"Missing among the clinical covariates: {'; '.join(gaps)}.")
    if unfit:
        ledger.remark(f"Not in the clinical model: {some(unfit, 20)}.")
    return tuple(clinical)


def _flaw(known: ndarray, best_share: float) -> str | None:
    levels = len(np.unique(known))
    if best_share < _LEAST_KNOWN:
        return "mostly missing in every study"
    if levels < 2:
        return "the same for everyone"
    if known.dtype.kind != "f" and levels > max(_MOST_LEVELS, min(len(known) / 25, 30)):
        return f"{levels} levels"
    return None


def _percent(share: float) -> str:
    if share == 1:
        return "all"
    return f"{share:.0%}" if 0.01 <= share <= 0.99 else f"{share:.1%}"
