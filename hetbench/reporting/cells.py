"""A table as the page shows it: in words, and without the columns that never change."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from typing import Any
from urllib.parse import quote

import pandas as pd
from markupsafe import Markup

from hetbench.core.inference.means import ARM
from hetbench.core.words import Words, capitalized, label
from hetbench.reporting.tables import number

# A longer table makes a browser slow. The page says so, and the CSV has every row.
MOST_ROWS = 2000
# Their cells are colored by what they say, and they stay even if all say the same.
_VERDICTS = ("agrees", "verdict")
_MOST_TIMES_IN_WORDS = 6
_LONG_TEXT = 45
_SMALLEST_P = 0.001


@dataclass(frozen=True)
class Link:
    """A table's cell that leads to a file. In the CSV it is the path."""

    text: str
    href: str

    def __str__(self) -> str:
        return self.href


@dataclass(frozen=True)
class Number:
    """A table's cell that is written as `text`, such as `0.65 ± 0.01`, and sorted by `value`."""

    text: str
    value: float


@dataclass(frozen=True)
class Cell:
    text: str
    order: float | None = None
    href: str = ""

    def html(self, is_numeric: bool, is_verdict: bool) -> str:
        text, attributes = escape(self.text), ""
        if self.href:
            text = f'<a href="{quote(self.href)}" data-file="{escape(self.href)}">{text}</a>'
        elif self.order is not None and " " in text:  # a line may break before an interval
            text = " ".join(f"<span>{part}</span>" for part in re.split(r" (?=[(±])", text))
        if is_numeric:
            attributes = ' class="n"'
        elif is_verdict:
            attributes = f' data-verdict="{escape(self.text)}"'
        elif len(self.text) > _LONG_TEXT:
            attributes = ' class="long"'
        if self.order is not None:
            attributes += f' data-order="{self.order:.8g}"'
        return f"<td{attributes}>{text}</td>"


@dataclass(frozen=True)
class Column:
    title: str
    cells: list[Cell]
    is_verdict: bool = False

    @cached_property
    def is_numeric(self) -> bool:
        return any(cell.order is not None for cell in self.cells)


@dataclass(frozen=True)
class Table:
    columns: list[Column]
    length: int  # of the whole table, which may be more than the page holds
    file: str = ""
    constants: list[str] = field(default_factory=list)  # what every row has in common

    @cached_property
    def rows(self) -> list[Markup]:
        """Each row's cells as HTML. A template is too slow for so many."""
        columns = [
            [cell.html(column.is_numeric, column.is_verdict) for cell in column.cells]
            for column in self.columns
        ]
        return [Markup("".join(cells)) for cells in zip(*columns, strict=True)]

    @classmethod
    def of(cls, table: pd.DataFrame, words: Words, file: str = "") -> "Table":
        table = _with_estimator_in_validation(table, words)
        columns, constants = [], []
        all_alike = len(table) > 1 and all(_is_constant(values) for _, values in table.items())
        for key, values in table.items():
            name = str(key)
            if len(table) and (values.isna() | (values == "")).all():
                continue
            column = _column(name, values.head(MOST_ROWS), words)
            if all_alike or column.is_verdict or not _is_constant(values):
                columns.append(column)
            elif name in ARM:  # the methods say how the patients were divided
                continue
            elif len(table) == 1:
                columns.append(column)
            else:
                constants.append(f"{words.key(name)} = {column.cells[0].text}")
        return cls(columns, len(table), file, constants)


def _with_estimator_in_validation(table: pd.DataFrame, words: Words) -> pd.DataFrame:
    """Most validations have one estimator, of their own name."""
    if not {"validation", "estimator"} <= set(table) or table["validation"].isna().any():
        return table
    pairs = list(zip(table["validation"], table["estimator"], strict=True))
    names = {pair: words.arm({"validation": pair[0], "estimator": pair[1]}) for pair in set(pairs)}
    return table.assign(validation=[names[pair] for pair in pairs]).drop(columns="estimator")


def _is_constant(values: pd.Series) -> bool:
    return values.astype(str).nunique(dropna=False) == 1


def _column(name: str, values: pd.Series, words: Words) -> Column:
    if name == "time" and words.time_unit and values.nunique() <= _MOST_TIMES_IN_WORDS:
        times = [Cell(words.value(name, time), _order(time)) for time in values]
        return Column("Time", times)
    cells = [_cell(name, value, words) for value in values]
    return Column(capitalized(words.key(name)), cells, name in _VERDICTS)


def _cell(name: str, value: Any, words: Words) -> Cell:
    if isinstance(value, Link):
        return Cell(value.text, href=value.href)
    if isinstance(value, Number):
        return Cell(value.text, _order(value.value))
    if (order := _order(value)) is None:
        return Cell(words.value(name, value))
    if name == "p" and value < _SMALLEST_P:
        return Cell(f"< {_SMALLEST_P}", order)
    is_setting = name in (*words.settings, "time")  # which rounding could make equal to another
    return Cell(label(value) if is_setting else number(value), order)


def _order(value: Any) -> float | None:
    is_number = pd.api.types.is_number(value) and not pd.api.types.is_bool(value)
    return float(value) if is_number and value == value else None
