"""A table from any format, whose columns are read as text or as numbers on demand."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy import ndarray

from hetbench.core.errors import UserError
from hetbench.io.hints import Hint, hint

MISSING = frozenset({
    "", "na", "n/a", "n.a.", "nan", "nat", "null", "none", "nd", "-", "--", "'--", "---", ".", "?",
    "<na>", "missing", "unk", "unknow", "unknown", "not reported", "not available",
    "not applicable", "[not available]", "[not applicable]", "[not reported]", "[not evaluated]",
    "[unknown]", "[discrepancy]", "[completed]",
    "#n/a", "#nv", "#div/0!", "#name?", "#null!", "#num!", "#ref!", "#value!",
})  # fmt: skip
_TEXT_TYPES = (pa.string(), pa.large_string())
NUMBER = re.compile(r"[+-]?[.,]?\d[\d.,]*([eE][+-]?\d+)?")
_PUNCTUATION = re.compile(r"[\W_]+")
_GROUPED = r"^[+-]?[1-9]\d{{0,2}}([{mark} '’]\d{{3}})+([{decimal}]\d*)?$"
_DATE = re.compile(r"(\d{1,4}([-/.])\w{1,3}\2\d{2,4}|\d{4}-\d\d-\d\d)([ T].*)?")


def simplified(name: str) -> str:
    """A column's name without case, spaces or punctuation."""
    return _PUNCTUATION.sub("", unicodedata.normalize("NFKC", name).casefold())


@dataclass(frozen=True, eq=False)
class Table:
    """`columns` are Arrow or numpy arrays. `decimal` is the mark in numbers held as text.

    `summaries` are the labels of rows, such as Total, that were dropped. A `spare` table, such as
    a further layer of an AnnData, is used only if it is asked for.
    """

    name: str
    headers: list[str]
    columns: Sequence[Any]
    decimal: str = "."
    summaries: tuple[str, ...] = ()
    spare: bool = False
    _read: dict[tuple[str, int], Any] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.columns[0]) if len(self.columns) else 0

    @cached_property
    def keys(self) -> list[str]:
        return [simplified(header) for header in self.headers]

    @cached_property
    def hints(self) -> dict[int, Hint]:
        """By position, for the columns whose names suggest anything."""
        return {k: found for k, header in enumerate(self.headers) if (found := hint(header))}

    def position_of(self, name: str) -> int | None:
        """The column of this name, whatever its case and punctuation."""
        if name in self.headers:
            return self.headers.index(name)
        key = simplified(name)
        return self.keys.index(key) if key and key in self.keys else None

    def place(self, position: int) -> str:
        """A column, for a message."""
        return f"{self.name}, column {self.headers[position]}"

    def select(self, positions: Sequence[int]) -> "Table":
        headers = [self.headers[k] for k in positions]
        return replace(self, headers=headers, columns=[self.columns[k] for k in positions])

    def transposed(self) -> "Table":
        """With the first column as the header."""
        cells = np.array([self.text(k) for k in range(1, len(self.headers))])
        columns = [text_column(self.headers[1:]), *map(text_column, cells.T)]
        return replace(self, headers=[self.headers[0], *self.text(0).tolist()], columns=columns)

    def text(self, position: int) -> ndarray:
        """Stripped text; empty where the cell is. Whole numbers lose their `.0`."""
        if ("text", position) not in self._read:
            column = self.columns[position]
            column = pa.array(column, from_pandas=True) if isinstance(column, ndarray) else column
            cells = pc.utf8_trim_whitespace(column.cast(pa.string())).fill_null("").to_pylist()
            composed = [unicodedata.normalize("NFC", cell) for cell in cells]
            self._read["text", position] = np.array(composed, dtype=str)
        return self._read["text", position]

    def labels(self, position: int) -> ndarray:
        """`text`, with every spelling of a missing value made empty."""
        if ("labels", position) not in self._read:
            cells = [
                "" if cell.lower() in MISSING else cell for cell in self.text(position).tolist()
            ]
            self._read["labels", position] = np.array(cells, dtype=str)
        return self._read["labels", position]

    def numbers(self, position: int) -> ndarray | None:
        """The column as floats, NaN where missing; None if it holds anything else."""
        column = self.columns[position]
        if isinstance(column, ndarray):
            return column
        if column.type not in _TEXT_TYPES and not pa.types.is_dictionary(column.type):
            return _as_floats(column)
        if ("numbers", position) not in self._read:
            self._read["numbers", position] = self._parse(column.cast(pa.string()))
        return self._read["numbers", position]

    def require_numbers(self, position: int, names: ndarray) -> ndarray:
        """`numbers`, or an error that tells the faulty cell by its row's entry in `names`."""
        if (values := self.numbers(position)) is None:
            row, cell = self.first_non_number(position)
            raise UserError(
                f"{self.place(position)}: {cell!r} for {names[row]} is not a number. "
                "Correct it, leave the cell empty, or leave the column out with data.ignore=[...]."
            )
        return values

    def first_non_number(self, position: int) -> tuple[int, str]:
        """The row and text of the cell that keeps `numbers` from reading a column."""
        text = self.text(position)
        for value in dict.fromkeys(text.tolist()):
            if replace(self, columns=[pa.array([value])]).numbers(0) is None:
                return int(np.argmax(text == value)), value
        return 0, str(text[0])

    def holds_words(self, position: int) -> bool:
        """Numbers with a stray word among them do not count."""
        return self.numbers(position) is None and self._share(position, NUMBER) < 0.5

    def holds_dates(self, position: int) -> bool:
        return self.numbers(position) is None and self._share(position, _DATE) > 0.5

    def _share(self, position: int, pattern: re.Pattern[str]) -> float:
        labels = self.labels(position)
        cells = labels[labels != ""][:500].tolist()
        return sum(bool(pattern.fullmatch(cell)) for cell in cells) / max(len(cells), 1)

    def _parse(self, column: Any) -> ndarray | None:
        if self.decimal == "." and (plain := _as_floats(column)) is not None:
            return plain
        text = pc.utf8_lower(pc.utf8_trim_whitespace(pc.utf8_normalize(column, "NFKC")))
        text = pc.replace_substring_regex(text, "[−–—‐‑]", "-")
        text = pc.if_else(pc.is_in(text, pa.array(list(MISSING))), None, text)
        for word, digit in (("true", "1"), ("false", "0")):
            text = pc.if_else(pc.equal(text, word), digit, text)
        mark = "," if self.decimal == "." else "."
        grouped = pc.match_substring_regex(text, _GROUPED.format(mark=mark, decimal=self.decimal))
        bare = pc.replace_substring_regex(text, rf"[^\d+\-{self.decimal}]", "")
        return _as_floats(pc.replace_substring(pc.if_else(grouped, bare, text), self.decimal, "."))


def _as_floats(column: Any) -> ndarray | None:
    try:
        floats = column if column.type == pa.float64() else column.cast(pa.float64(), safe=False)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None
    return floats.to_numpy(zero_copy_only=False)


def has_fractions(numbers: ndarray) -> bool:
    return bool(np.any(numbers > np.floor(numbers)))


def text_column(cells: Any) -> Any:
    return pa.array([str(cell) for cell in cells], pa.string())
