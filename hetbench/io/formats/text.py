"""Delimited text as people save it."""

import csv
from collections import Counter
from itertools import islice, zip_longest

from hetbench.io.formats.cells import Dialect, parse
from hetbench.io.formats.layout import (
    COMMENTS,
    HEAD_ROWS,
    decimal_mark,
    header_row,
    without_blanks,
)
from hetbench.io.formats.source import NoTable, Source
from hetbench.io.table import Table, text_column

_SEPARATORS = "\t;,| "
_HEAD_CHARACTERS = 4_000_000


def read_text(source: Source, decimal: str | None = None, skip: int = 0) -> Table:
    """The table in a file, after its first `skip` lines."""
    head = _head(source, skip)
    if (separator := _separator(head)) is None:
        raise NoTable(f"{source.name} holds no table with two or more columns. Check the file.")
    rows, ends = _rows(head, separator)
    start = header_row(rows)
    headers = [cell.strip() for cell in rows[start]]
    body = [row for row in rows[start + 1 :] if any(row) and not row[0].startswith("!")]
    if not body:
        raise NoTable(f"{source.name} has a header but no rows.")
    width = Counter(map(len, body)).most_common(1)[0][0]
    if width == len(headers) + 1:
        # R leaves out the header of the row names; a row may also end in a separator.
        headers = ["", *headers] if any(row[-1] for row in body) else [*headers, ""]
    decimal = decimal or decimal_mark(body, source.name, separator)
    dialect = Dialect(separator, decimal, min(width, len(headers)))
    columns = parse(source, dialect, skip + ends[start], sum(map(len, head)) // len(head))
    return without_blanks(Table(source.name, headers[: len(columns)], columns, decimal))


def read_rows(source: Source, decimal: str | None = None) -> Table:
    """Every row as text, under empty headers. Short rows are filled up."""
    lines = [line for line in source.lines() if line.strip()]
    if not lines:
        raise NoTable(f"{source.name} is empty.")
    separator = _separator(lines[:HEAD_ROWS]) or "\t"
    rows = _rows(lines, separator)[0]
    columns = [text_column(cells) for cells in zip_longest(*rows, fillvalue="")]
    decimal = decimal or decimal_mark(rows[:HEAD_ROWS], source.name, separator)
    return Table(source.name, [""] * len(columns), columns, decimal)


def _head(source: Source, skip: int) -> list[str]:
    """Enough lines to judge the layout by, however many comments come first."""
    head, size, plain = [], 0, 0
    for line in islice(source.lines(), skip, None):
        head.append(line)
        size += len(line)
        plain += not line.startswith(COMMENTS)
        if plain >= HEAD_ROWS or (size > _HEAD_CHARACTERS and len(head) > 10):
            break
    return head


def _rows(lines: list[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """The rows, and the number of the line on which each ends."""
    reader, rows, ends = csv.reader(lines, delimiter=separator, strict=True), [], []
    try:
        for row in reader:
            rows.append(row or [""])
            ends.append(reader.line_num)
    except csv.Error:  # a stray quote
        rows = [_row(line, separator) for line in lines]
        ends = list(range(1, len(lines) + 1))
    return rows, ends


def _row(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, strict=True)) or [""]
    except csv.Error:
        return line.rstrip("\n").split(separator)


def _separator(lines: list[str]) -> str | None:
    """The one that cuts the most lines into the same number of cells; None for prose."""
    lines = [line for line in lines if line.strip()]
    lines = [line for line in lines if not line.startswith(COMMENTS)] or lines
    lines = lines if sum(map(len, lines)) < 200_000 else lines[:12]
    merits = {}
    for separator in _SEPARATORS:
        widths = Counter(len(row) for row in _rows(lines, separator)[0] if len(row) > 1)
        merits[separator] = max(widths.values(), default=0)
    # Commas and spaces also occur within cells, so the rarer separators win a near tie.
    best = next(s for s, count in merits.items() if count >= 0.8 * max(merits.values()))
    least = 0.8 if best == " " else 0.25
    return best if merits[best] > 0 and merits[best] >= least * (len(lines) - 1) else None
