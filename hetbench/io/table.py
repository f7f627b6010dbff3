"""A table from any format, whose columns are read as text or as numbers on demand."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy import ndarray

MISSING = (
    "", "na", "n/a", "nan", "null", "none", "nd", "-", "--", "---", ".", "?", "#n/a", "<na>",
    "unknown", "not reported", "not available", "[not available]", "[not applicable]",
    "[not reported]", "[not evaluated]", "[unknown]", "[discrepancy]", "[completed]",
)  # fmt: skip
_PUNCTUATION = re.compile(r"[\W_]+")
_GROUPED = r"^[+-]?[1-9]\d{{0,2}}([{mark} \x{{00a0}}\x{{202f}}']\d{{3}})+([{decimal}]\d*)?$"


def simplified(name: str) -> str:
    """A column's name without case, spaces or punctuation."""
    return _PUNCTUATION.sub("", name.casefold())


@dataclass(frozen=True, eq=False)
class Table:
    """`columns` are Arrow or numpy arrays. `decimal` is the mark in numbers held as text."""

    name: str
    headers: list[str]
    columns: Sequence[Any]
    decimal: str = "."

    @classmethod
    def from_frame(cls, name: str, frame: Any) -> "Table":
        """Row names become the first column, unless they only count the rows."""
        headers, columns = [str(header) for header in frame.columns], []
        for _, values in frame.items():
            plain = values.dtype.kind in "fiu"
            columns.append(
                values.to_numpy(float, na_value=np.nan)
                if plain
                else pa.array(values.astype("string"))
            )
        names = [str(label) for label in frame.index]
        if names not in (
            [str(k) for k in range(len(names))],
            [str(k + 1) for k in range(len(names))],
        ):
            return cls(name, ["", *headers], [pa.array(names), *columns])
        return cls(name, headers, columns)

    @classmethod
    def from_matrix(cls, name: str, values: ndarray, rows: Any, columns: Any) -> "Table":
        return cls(name, ["", *map(str, columns)], [pa.array(list(map(str, rows))), *values.T])

    def __len__(self) -> int:
        return len(self.columns[0]) if len(self.columns) else 0

    @cached_property
    def keys(self) -> list[str]:
        return [simplified(header) for header in self.headers]

    def select(self, positions: Sequence[int]) -> "Table":
        headers, columns = (
            [values[k] for k in positions] for values in (self.headers, self.columns)
        )
        return replace(self, headers=headers, columns=columns)

    def header_as_column(self, position: int) -> list[Any]:
        return [pa.array([self.headers[position] or "x"])]

    def text(self, position: int) -> ndarray:
        """Stripped text; empty where the cell is. Whole numbers lose their `.0`."""
        column = self.columns[position]
        column = pa.array(column, from_pandas=True) if isinstance(column, ndarray) else column
        trimmed = pc.utf8_trim_whitespace(column.cast(pa.string())).fill_null("")
        return np.array(trimmed.to_numpy(zero_copy_only=False), dtype=str)

    def labels(self, position: int) -> ndarray:
        """`text`, with every spelling of a missing value made empty."""
        text = self.text(position)
        return np.where(np.isin(np.char.lower(text), MISSING), "", text)

    def numbers(self, position: int) -> ndarray | None:
        """The column as floats, NaN where missing; None if it holds anything else."""
        column = self.columns[position]
        if isinstance(column, ndarray):
            return column
        try:
            if pa.types.is_dictionary(column.type) or pa.types.is_large_string(column.type):
                column = column.cast(pa.string())
            if pa.types.is_string(column.type):
                column = self._as_number_text(column)
            if column.type != pa.float64():
                column = column.cast(pa.float64(), safe=False)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return None
        return column.to_numpy(zero_copy_only=False)

    def first_non_number(self, position: int) -> tuple[int, str]:
        """The row and text of the cell that keeps `numbers` from reading a column."""
        text = self.text(position)
        for value in dict.fromkeys(text.tolist()):
            if replace(self, columns=[pa.array([value])]).numbers(0) is None:
                return int(np.argmax(text == value)), value
        return 0, str(text[0])

    def _as_number_text(self, column: Any) -> Any:
        if self.decimal == ".":
            try:
                return column.cast(pa.float64())
            except pa.ArrowInvalid:
                pass
        text = pc.utf8_lower(pc.utf8_trim_whitespace(column))
        text = pc.if_else(
            pc.is_in(text, pa.array(MISSING)), None, pc.replace_substring(text, "−", "-")
        )
        mark = "," if self.decimal == "." else "."
        grouped = pc.match_substring_regex(text, _GROUPED.format(mark=mark, decimal=self.decimal))
        bare = pc.replace_substring_regex(text, rf"[^\d+\-{self.decimal}]", "")
        return pc.replace_substring(pc.if_else(grouped, bare, text), self.decimal, ".")
