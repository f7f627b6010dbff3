"""Cut the rows of delimited text into columns, with Arrow's parser."""

from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from hetbench.core.errors import UserError
from hetbench.io.formats.layout import COMMENTS, count_numbers
from hetbench.io.formats.source import Source
from hetbench.io.table import MISSING

# So many columns at either end may hold text. The leading ones are always read as text, so that an
# id such as 007 keeps its zeros.
_EDGE = 40
_MANY_COLUMNS = 3000
_CELLS_AT_ONCE = 500_000
_NULLS = [*(form for name in MISSING for form in (name, name.upper(), name.title())), "NaN"]


class Dialect(NamedTuple):
    separator: str
    decimal: str
    width: int
    quoted: bool = True


class _BrokenRow(Exception):
    """A row has too many or too few cells, or has swallowed the rows after it."""


def parse(source: Source, dialect: Dialect, skip: int, line_size: int) -> list[Any]:
    """The columns, as Arrow or numpy arrays, of the lines after the first `skip`."""
    if dialect.width >= _MANY_COLUMNS and (columns := _as_matrix(source, dialect, skip)):
        return columns
    try:
        return _typed(source, dialect, skip, line_size)
    except _BrokenRow as error:
        # If a stray quote is the cause, the rows are whole when quotes are ordinary characters.
        try:
            columns = _typed(source, dialect._replace(quoted=False), skip, line_size)
        except _BrokenRow:
            raise UserError(f"{source.name}: {error} Mend or remove it.") from None
    return [pc.utf8_trim(c, '"') if pa.types.is_string(c.type) else c for c in columns]


def _typed(source: Source, dialect: Dialect, skip: int, line_size: int) -> list[Any]:
    read = partial(
        _by_column, dialect=dialect, skip=skip, line_size=line_size, encoding=source.encoding
    )
    # To infer the types, Arrow would hold all the text in memory.
    with suppress(pa.ArrowInvalid), source.open() as stream:
        return read(source.plain_path or stream, numeric=slice(_EDGE, -_EDGE))
    with source.open() as stream:
        return read(source.plain_path or stream)


def _as_matrix(source: Source, dialect: Dialect, skip: int) -> list[Any] | None:
    """None unless the rows are regular, and hold only numbers between their edges.

    Those are parsed as one long column: Arrow's cost per column would triple time and memory.
    """
    separator, inner = dialect.separator, dialect.width - 2 * _EDGE
    lines, edges, blocks = islice(source.lines(), skip, None), list[str](), []
    while chunk := list(islice(lines, _CELLS_AT_ONCE // dialect.width + 1)):
        middles = []
        for line in (line for line in chunk if separator in line):
            if line.count(separator) != dialect.width - 1 or line.count('"') % 2:
                return None
            *head, rest = line.split(separator, _EDGE)
            middle, *tail = rest.rsplit(separator, _EDGE)
            edges.append(separator.join(head + tail))
            middles.append(middle.replace(separator, "\n"))
        values = _numbers("\n".join([*middles, ""]), dialect) if middles else np.empty(0)
        if values is None or len(values) != inner * len(middles):
            return None
        blocks.append(values.reshape(-1, inner))
    text = pa.BufferReader("".join(edges).encode())
    try:
        outer = _by_column(text, dialect._replace(width=2 * _EDGE), 0, 0)
    except _BrokenRow:
        return None
    if len(outer[0]) != len(edges):
        return None
    columns = np.concatenate(blocks, out=np.empty((len(edges), inner), order="F")).T
    del blocks
    pa.default_memory_pool().release_unused()
    return [*outer[:_EDGE], *columns, *outer[_EDGE:]]


def _numbers(lines: str, dialect: Dialect) -> np.ndarray | None:
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(lines.encode()),
            arrow_csv.ReadOptions(column_names=["value"]),
            arrow_csv.ParseOptions(delimiter=dialect.separator, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(
                column_types={"value": pa.float64()},
                null_values=_NULLS,
                decimal_point=dialect.decimal,
            ),
        )
    except pa.ArrowInvalid:
        return None
    return table["value"].to_numpy()


def _by_column(
    stream: Any,
    dialect: Dialect,
    skip: int,
    line_size: int,
    encoding: str = "utf_8",
    numeric: slice = slice(0),
) -> list[Any]:
    ragged: list[Any] = []

    def inspect(row: Any) -> str:
        # A short line without numbers is a footnote; anything else would be lost data.
        cells = [cell for cell in row.text.split(dialect.separator) if cell.strip()]
        holds_data = len(cells) > 2 or (len(cells) == 2 and count_numbers(cells) > 0)
        swallows_rows = "\n" in row.text.strip()
        if swallows_rows or (holds_data and not row.text.startswith(COMMENTS)):
            ragged.append(row)
        return "skip"

    names = [str(position) for position in range(dialect.width)]
    table = arrow_csv.read_csv(
        stream,
        arrow_csv.ReadOptions(
            skip_rows=skip,
            column_names=names,
            encoding=encoding,
            block_size=min(max(1 << 24, 256 * line_size), 1 << 30),
        ),
        arrow_csv.ParseOptions(
            delimiter=dialect.separator,
            quote_char='"' if dialect.quoted else False,
            newlines_in_values=dialect.width < 1000,
            invalid_row_handler=inspect,
        ),
        arrow_csv.ConvertOptions(
            column_types=dict.fromkeys(names[:_EDGE], pa.string())
            | dict.fromkeys(names[numeric], pa.float64()),
            null_values=_NULLS,
            decimal_point=dialect.decimal,
        ),
    )
    if ragged:
        raise _BrokenRow(
            f"the row that begins {ragged[0].text[:30]!r} has {ragged[0].actual_columns} "
            f"cells, and the others {dialect.width}."
        )
    columns = table.columns
    for column in (*columns[:_EDGE], *columns[max(_EDGE, len(columns) - _EDGE) :]):
        _require_closed_quotes(column, dialect)
    pa.default_memory_pool().release_unused()
    return columns


def _require_closed_quotes(column: Any, dialect: Dialect) -> None:
    """A cell may hold a line break, but not a whole row's separators as well."""
    if pa.types.is_string(column.type):
        for cell in column.filter(pc.match_substring_regex(column, "[\r\n]")).to_pylist():
            if cell.count(dialect.separator) >= dialect.width - 1:
                raise _BrokenRow(f"the quote before {cell[:30]!r} is not closed in its row.")
