"""How people lay out a table: titles above the header, decimal commas, blank rows and totals."""

import re
from dataclasses import replace
from itertools import zip_longest

import numpy as np

from hetbench.core.errors import UserError
from hetbench.io.table import NUMBER, Table

HEAD_ROWS = 200
COMMENTS = ("#", "!", "^")
_COLUMNS_JUDGED = 400
# Numbers whose mark can only be a decimal one.
_COMMA_DECIMAL, _POINT_DECIMAL = (
    re.compile(
        rf"[+-]?((\d*{d}(\d{{1,2}}|\d{{4,}})|(0|\d{{4,}}|\d+({g}\d{{3}})+){d}\d+)([eE][+-]?\d+)?"
        rf"|\d{{1,3}}({g}\d{{3}}){{2,}})"
    )
    for d, g in ((",", r"\."), (r"\.", ","))
)
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_SUMMARY = re.compile(
    r"((grand|column) )?(totals?|sums?|summe|means?|averages?|avg|median|std|stdev):?", re.I
)


def count_numbers(row: list[str]) -> int:
    return sum(bool(NUMBER.fullmatch(cell.strip())) for cell in row[:_COLUMNS_JUDGED])


def header_row(rows: list[list[str]]) -> int:
    """The first row that is about as full as the table, and is neither comment nor heading."""
    filled = [_filled(row) for row in rows]
    most = max(filled, default=0)
    enough = max(2, (most + 1) // 2 + (most > 3))
    full = [index for index, count in enumerate(filled) if count >= enough]
    plain = [index for index in full if not rows[index][0].startswith(COMMENTS)]
    if not plain:
        return full[0] if full else 0
    first, above = plain[0], [index for index in full if index < plain[0]]
    # A header may itself begin with #, in which case the first plain row holds numbers.
    if above and count_numbers(rows[first]) > count_numbers(rows[above[-1]]):
        return above[-1]
    if len(plain) > 2 and _heads_groups(*(rows[index] for index in plain[:3])):
        return plain[1]
    return first


def _filled(row: list[str]) -> int:
    """The empty corner above a column of row names counts as filled."""
    empty = list(map(str.strip, row)).count("")
    return len(row) if empty == 1 < len(row) and not row[0].strip() else len(row) - empty


def _heads_groups(first: list[str], second: list[str], third: list[str]) -> bool:
    """Whether the first row names groups of the columns that the second row names."""
    names = [{cell.strip() for cell in row} - {""} for row in (first, second)]
    return len(names[1]) > len(names[0]) + 1 and count_numbers(second) == 0 < count_numbers(third)


def decimal_mark(rows: list[list[str]], name: str, separator: str = "") -> str:
    rows = [[cell.strip() for cell in row[:_COLUMNS_JUDGED]] for row in rows]
    cells = {cell for row in rows for cell in row}
    if any(map(_POINT_DECIMAL.fullmatch, cells)):
        # Codes such as 8.1 may stand beside numbers with decimal commas.
        counts = [sum(map(bool, map(p.fullmatch, cells))) for p in (_COMMA_DECIMAL, _POINT_DECIMAL)]
        return "," if counts[0] > counts[1] else "."
    if any(map(_COMMA_DECIMAL.fullmatch, cells)):
        return ","
    if separator != "," and (doubt := _doubtful_number(rows)):
        raise UserError(
            f"{name}: the {'comma' if ',' in doubt else 'point'} in {doubt} may mark decimals or "
            "thousands. Say which is the decimal mark: data.decimal=comma or data.decimal=point."
        )
    return "."


def _doubtful_number(rows: list[list[str]]) -> str | None:
    """A number such as 1,535; or 1.535 in a column that also has the likes of 433."""
    for column in zip_longest(*rows, fillvalue=""):
        for cell in filter(_EITHER.fullmatch, column):
            if "," in cell or any(other.isdigit() and 1 < len(other) < 4 for other in column):
                return cell
            break
    return None


def without_blanks(table: Table) -> Table:
    """Drop unnamed empty columns, and rows that are empty, repeat the header or sum up."""
    table = table.select([k for k, name in enumerate(table.headers) if name or any(table.text(k))])
    first, width = table.text(0), len(table.headers)
    sums_up = np.array([bool(_SUMMARY.fullmatch(cell)) for cell in first.tolist()], dtype=bool)
    blank = first == ""
    repeated = first == table.headers[0]
    for position in [*range(1, min(width, 30)), *range(max(width - 10, 30), width)]:
        if (blank | repeated).any():
            text = table.text(position)
            blank &= text == ""
            repeated &= text == table.headers[position]
    if (drop := sums_up | blank | repeated).any():
        kept = [c[~drop] if isinstance(c, np.ndarray) else c.filter(~drop) for c in table.columns]
        table = replace(table, columns=kept, summaries=tuple(first[sums_up].tolist()))
    return replace(table, headers=[table.headers[0].lstrip("#! "), *table.headers[1:]])
