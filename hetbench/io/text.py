"""Delimited text as people save it: any separator, a title above the header, decimal commas."""

import csv
import re
from collections import Counter
from pathlib import Path

import numpy as np

from hetbench.core.errors import UserError
from hetbench.io.cells import Layout, lines_of, mostly_numbers, parse
from hetbench.io.table import Table

_SEPARATORS = "\t;,| "
_HEAD_LINES, _HEAD_CHARACTERS = 200, 4_000_000
# Numbers whose mark can only be a decimal one.
_COMMA_DECIMAL, _POINT_DECIMAL = (
    re.compile(
        rf"[+-]?(\d*{d}(\d{{1,2}}|\d{{4,}})|(0|\d{{4,}}|\d+({g}\d{{3}})+){d}\d+)([eE][+-]?\d+)?"
    )
    for d, g in ((",", r"\."), (r"\.", ","))
)
_TOTALS = ("total", "totals", "grand total", "sum", "mean", "average")
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


def header_row(rows: list[list[str]]) -> int:
    """The first row that is about as full as the table, and is no comment."""
    filled = [len(row) - list(map(str.strip, row)).count("") for row in rows]
    enough = max(2, (max(filled, default=0) + 1) // 2 + (max(filled, default=0) > 3))
    full = [index for index, count in enumerate(filled) if count >= enough]
    plain = (index for index in full if not str(rows[index][0]).startswith(("#", "!")))
    first = next(plain, full[0] if full else 0)
    # A header may itself begin with #, in which case the first plain row holds numbers.
    above = [index for index in full if index < first]
    return (
        above[-1]
        if above and mostly_numbers(rows[first]) and not mostly_numbers(rows[above[-1]])
        else first
    )


def read_text(path: Path, decimal: str | None = None, skip: int = 0) -> Table:
    """The table in a file, after its first `skip` lines."""
    head, size = [], 0
    for number, line in enumerate(lines_of(path)):
        if number >= skip:
            head.append(line)
            size += len(line)
        if len(head) >= _HEAD_LINES or (size > _HEAD_CHARACTERS and len(head) > 10):
            break
    separator = _separator(head, path)
    reader = csv.reader(head, delimiter=separator)
    rows, ends = zip(*((row or [""], reader.line_num) for row in reader), strict=True)
    start = header_row(list(rows))
    headers, body = (
        [cell.strip() for cell in rows[start]],
        [row for row in rows[start + 1 :] if any(row)],
    )
    if not body:
        raise UserError(f"{path.name} has a header but no rows.")
    width = Counter(map(len, body)).most_common(1)[0][0]
    if (
        width == len(headers) + 1
    ):  # R leaves out the header of the row names; a row may also end in a separator
        headers = [*headers, ""] if not any(row[-1] for row in body) else ["", *headers]
    decimal = decimal or _decimal_mark(body, separator, path)
    layout = Layout(separator, decimal, len(headers) if width > len(headers) + 1 else width)
    columns = parse(path, layout, skip + ends[start], size // len(head))
    return without_blanks(
        Table(path.name, (headers + [""] * width)[: len(columns)], columns, decimal)
    )


def without_blanks(table: Table) -> Table:
    """Drop unnamed empty columns, and rows that are empty, repeat the header or sum up."""
    table = table.select([k for k, name in enumerate(table.headers) if name or any(table.text(k))])
    blank, repeated, drop = np.ones((3, len(table)), dtype=bool)
    for k, header in enumerate(table.headers[:5]):
        text = table.text(k)
        blank, repeated = blank & (text == ""), repeated & (text == header)
        if k == 0:
            drop = np.isin(np.char.rstrip(np.char.lower(text), ":"), _TOTALS)
        if not (blank | repeated).any():
            break
    if not (drop := drop | blank | repeated).any():
        return table
    kept = [c[~drop] if isinstance(c, np.ndarray) else c.filter(~drop) for c in table.columns]
    return Table(table.name, table.headers, kept, table.decimal)


def _separator(lines: list[str], path: Path) -> str:
    """The one that cuts the most lines into the same number of fields."""
    lines = [line for line in lines if line.strip()]
    lines = lines if sum(map(len, lines)) < 200_000 else lines[:12]

    def merit(separator: str) -> int:
        try:
            widths = Counter(
                len(row) for row in csv.reader(lines, delimiter=separator) if len(row) > 1
            )
        except csv.Error:
            return 0
        return max(widths.values(), default=0)

    merits = {separator: merit(separator) for separator in _SEPARATORS}
    if not (best := max(merits.values())):
        raise UserError(f"{path.name} holds no table with two or more columns. Check the file.")
    # Commas and spaces also occur within cells, so the rarer separators win a near tie.
    return next(separator for separator, count in merits.items() if count >= 0.8 * best)


def _decimal_mark(rows: list[list[str]], separator: str, path: Path) -> str:
    cells = {cell.strip() for row in rows for cell in row[:400] if "," in cell}
    comma = any(map(_COMMA_DECIMAL.fullmatch, cells))
    point = any(_POINT_DECIMAL.fullmatch(cell.strip()) for row in rows for cell in row[:400])
    if comma != point:
        return "," if comma else "."
    if (
        not point
        and separator != ","
        and (doubt := next(filter(_EITHER.fullmatch, sorted(cells)), None))
    ):
        raise UserError(
            f"{path.name}: the comma in {doubt} may mark decimals or thousands. "
            "Add data.decimal=comma or data.decimal=point."
        )
    return "."
