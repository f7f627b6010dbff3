"""Excel and OpenDocument workbooks. Each sheet is a table."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from hetbench.io.formats.layout import HEAD_ROWS, decimal_mark, header_row, without_blanks
from hetbench.io.formats.source import Source
from hetbench.io.table import Table, text_column

_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def is_workbook(source: Source) -> bool:
    """By its first bytes, since much text is named .xls."""
    with source.open() as stream:
        return stream.read(4) in _SIGNATURES


def read_workbook(source: Source, decimal: str | None, header: bool) -> Iterator[Table]:
    from python_calamine import CalamineWorkbook

    with source.open() as stream, CalamineWorkbook.from_filelike(stream) as book:
        for sheet in book.sheet_names:
            name = f"{source.name}:{sheet}"
            cells = book.get_sheet_by_name(sheet, load_merged_cells=False).to_python()
            rows = [row for row in cells if row.count("") < len(row)]
            if rows and not header:
                columns = [text_column(map(_text, column)) for column in zip(*rows, strict=True)]
                yield Table(name, [""] * len(columns), columns, decimal or ".")
            elif len(rows) > 1 and len(rows[0]) > 1:
                yield from _table(name, rows, decimal)


def _table(name: str, rows: list[list[Any]], decimal: str | None) -> Iterator[Table]:
    start = header_row([[_text(cell) for cell in row] for row in rows[:20]])
    if body := rows[start + 1 :]:
        headers = [_text(cell).strip() for cell in rows[start]]
        columns = [_column(cells) for cells in zip(*body, strict=True)]
        typed = [[c if isinstance(c, str) else "" for c in row] for row in body[:HEAD_ROWS]]
        yield without_blanks(Table(name, headers, columns, decimal or decimal_mark(typed, name)))


def _column(cells: tuple[Any, ...]) -> Any:
    if set(map(type, cells)) <= {float, int}:
        return np.array(cells, dtype=float)
    return text_column(map(_text, cells))


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        # A fourth decimal keeps 1.234 from being read as thousands beside typed decimal commas.
        return str(int(cell)) if cell.is_integer() else _unmistakable(repr(cell))
    return str(cell)


def _unmistakable(number: str) -> str:
    return f"{number}0" if len(number.partition(".")[2]) == 3 else number
