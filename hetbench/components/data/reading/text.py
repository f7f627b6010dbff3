"""Delimited text as people save it: any separator, a title above the header, decimal commas."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from hetbench.components.data.reading.table import MISSING, Table
from hetbench.core.errors import UserError

_SEPARATORS = "\t;,| "
_HEAD_LINES, _HEAD_CHARACTERS = 200, 4_000_000
# Leading columns are read as text, so that an id such as 007 keeps its zeros.
_TEXT_COLUMNS = 40
# Numbers whose mark can only be a decimal one.
_COMMA_DECIMAL, _POINT_DECIMAL = (
    re.compile(
        rf"[+-]?(\d*{d}(\d{{1,2}}|\d{{4,}})|(0|\d{{4,}}|\d+({g}\d{{3}})+){d}\d+)([eE][+-]?\d+)?"
    )
    for d, g in ((",", r"\."), (r"\.", ","))
)
_TOTALS = ("total", "totals", "grand total", "sum", "mean", "average")
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


def lines_of(path: Path) -> Iterator[str]:
    """The lines of a UTF-8 file, which may be compressed."""
    with io.TextIOWrapper(pa.input_stream(path), encoding="utf-8-sig") as stream:
        yield from stream


def header_row(rows: list[list[Any]]) -> int:
    """The first row that is about as full as the table, and is no comment."""
    filled = [sum(cell is not None and str(cell).strip() != "" for cell in row) for row in rows]
    enough = max(2, (max(filled, default=0) + 1) // 2 + (max(filled, default=0) > 3))
    full = [index for index, count in enumerate(filled) if count >= enough]
    plain = (index for index in full if not str(rows[index][0]).startswith(("#", "!")))
    first = next(plain, full[0] if full else 0)
    # A header may itself begin with #, in which case the first plain row holds numbers.
    above = [index for index in full if index < first]
    return (
        above[-1]
        if above and _mostly_numbers(rows[first]) and not _mostly_numbers(rows[above[-1]])
        else first
    )


def _mostly_numbers(row: list[Any]) -> bool:
    return 2 * sum(
        bool(re.fullmatch(r"[+-]?[\d.,]+([eE][+-]?\d+)?", str(cell).strip())) for cell in row[:200]
    ) >= len(row[:200])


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
    table = _parse(
        path,
        separator,
        decimal,
        skip + ends[start],
        len(headers) if width > len(headers) + 1 else width,
        size // len(head),
    )
    return without_blanks(
        Table(path.name, (headers + [""] * width)[: table.num_columns], table.columns, decimal)
    )


def without_blanks(table: Table) -> Table:
    """Drop unnamed empty columns, and rows that are empty, repeat the header or sum up."""
    table = table.select([k for k, name in enumerate(table.headers) if name or any(table.text(k))])
    leading = range(min(len(table.headers), 5))
    blank = np.all([table.text(k) == "" for k in leading], axis=0)
    repeated = np.all([table.text(k) == table.headers[k] for k in leading], axis=0)
    totals = (
        np.isin(np.char.rstrip(np.char.lower(table.text(0)), ":"), _TOTALS) if leading else blank
    )
    if not (drop := blank | repeated | totals).any():
        return table
    keep = pa.array(~drop)
    return Table(
        table.name, table.headers, [column.filter(keep) for column in table.columns], table.decimal
    )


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
    cells = {cell.strip() for row in rows for cell in row[:400]}
    comma, point = (
        any(map(pattern.fullmatch, cells)) for pattern in (_COMMA_DECIMAL, _POINT_DECIMAL)
    )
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


def _parse(
    path: Path, separator: str, decimal: str, skip: int, width: int, line_size: int
) -> pa.Table:
    ragged: list[Any] = []

    def inspect(row: Any) -> str:
        # A short line without numbers is a footnote; anything else would be lost data.
        cells = [cell for cell in row.text.split(separator) if cell.strip()]
        if (
            len(cells) > 1
            and not row.text.startswith(("#", "!"))
            and (len(cells) > 2 or _mostly_numbers(cells))
        ):
            ragged.append(row)
        return "skip"

    names = [str(position) for position in range(width)]
    table = arrow_csv.read_csv(
        pa.input_stream(path),
        arrow_csv.ReadOptions(
            skip_rows=skip,
            column_names=names,
            block_size=min(max(1 << 22, 256 * line_size), 1 << 30),
        ),
        arrow_csv.ParseOptions(
            delimiter=separator, newlines_in_values=width < 1000, invalid_row_handler=inspect
        ),
        arrow_csv.ConvertOptions(
            column_types=dict.fromkeys(names[:_TEXT_COLUMNS], pa.string()),
            null_values=[
                spelling for name in MISSING for spelling in (name, name.upper(), name.title())
            ]
            + ["NaN"],
            decimal_point=decimal,
        ),
    )
    if ragged:
        raise UserError(
            f"{path.name}: the row that begins {ragged[0].text[:30]!r} has "
            f"{ragged[0].actual_columns} "
            f"cells, and the others {width}. Mend or remove it."
        )
    return table
