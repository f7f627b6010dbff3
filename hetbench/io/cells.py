"""Cut the rows of delimited text into columns, with Arrow's parser."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from hetbench.core.errors import UserError
from hetbench.io.table import MISSING

# So many columns at either end may hold text. The leading ones are always read as text, so that an
# id such as 007 keeps its zeros.
_EDGE = 40
_MANY_COLUMNS = 3000
_CELLS_AT_ONCE = 500_000
_NULLS = [*(form for name in MISSING for form in (name, name.upper(), name.title())), "NaN"]


class Layout(NamedTuple):
    separator: str
    decimal: str
    width: int


def lines_of(path: Path) -> Iterator[str]:
    """The lines of a UTF-8 file, which may be compressed."""
    with io.TextIOWrapper(pa.input_stream(path), encoding="utf-8-sig") as stream:
        yield from stream


def mostly_numbers(row: list[str]) -> bool:
    numbers = [re.fullmatch(r"[+-]?[\d.,]+([eE][+-]?\d+)?", cell.strip()) for cell in row[:200]]
    return 2 * sum(map(bool, numbers)) >= len(numbers)


def parse(path: Path, layout: Layout, skip: int, line_size: int) -> list[Any]:
    """The columns, as Arrow or numpy arrays, of the lines after the first `skip`."""
    if layout.width >= _MANY_COLUMNS and (columns := _as_matrix(path, layout, skip)):
        return columns
    read = partial(_by_column, name=path.name, layout=layout, skip=skip, line_size=line_size)
    # To infer the types, Arrow would hold all the text in memory.
    with suppress(pa.ArrowInvalid):
        return read(pa.input_stream(path), numeric=slice(_EDGE, -_EDGE))
    return read(pa.input_stream(path))


def _as_matrix(path: Path, layout: Layout, skip: int) -> list[Any] | None:
    """None unless the rows are regular, and hold only numbers between their edges.

    Those are parsed as one long column: Arrow's cost per column would triple time and memory.
    """
    separator, inner = layout.separator, layout.width - 2 * _EDGE
    lines, edges, blocks = islice(lines_of(path), skip, None), list[str](), []
    while chunk := list(islice(lines, _CELLS_AT_ONCE // layout.width + 1)):
        middles = []
        for line in (line for line in chunk if separator in line):
            if line.count(separator) != layout.width - 1:
                return None
            *head, rest = line.split(separator, _EDGE)
            middle, *tail = rest.rsplit(separator, _EDGE)
            edges.append(separator.join(head + tail))
            middles.append(middle.replace(separator, "\n"))
        values = _numbers("\n".join([*middles, ""]), layout) if middles else np.empty(0)
        if values is None or len(values) != inner * len(middles):
            return None
        blocks.append(values.reshape(-1, inner))
    text = pa.BufferReader("".join(edges).encode())
    outer = _by_column(text, path.name, layout._replace(width=2 * _EDGE), 0, 0)
    if len(outer[0]) != len(edges):
        return None
    columns = np.concatenate(blocks, out=np.empty((len(edges), inner), order="F")).T
    del blocks
    pa.default_memory_pool().release_unused()
    return [*outer[:_EDGE], *columns, *outer[_EDGE:]]


def _numbers(lines: str, layout: Layout) -> np.ndarray | None:
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(lines.encode()),
            arrow_csv.ReadOptions(column_names=["value"]),
            arrow_csv.ParseOptions(delimiter=layout.separator, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(
                column_types={"value": pa.float64()},
                null_values=_NULLS,
                decimal_point=layout.decimal,
            ),
        )
    except pa.ArrowInvalid:
        return None
    return table["value"].to_numpy()


def _by_column(
    stream: Any, name: str, layout: Layout, skip: int, line_size: int, numeric: slice = slice(0)
) -> list[Any]:
    ragged: list[Any] = []

    def inspect(row: Any) -> str:
        # A short line without numbers is a footnote; anything else would be lost data.
        cells = [cell for cell in row.text.split(layout.separator) if cell.strip()]
        comment = row.text.startswith(("#", "!"))
        if len(cells) > 1 and not comment and (len(cells) > 2 or mostly_numbers(cells)):
            ragged.append(row)
        return "skip"

    names = [str(position) for position in range(layout.width)]
    table = arrow_csv.read_csv(
        stream,
        arrow_csv.ReadOptions(
            skip_rows=skip,
            column_names=names,
            block_size=min(max(1 << 24, 256 * line_size), 1 << 30),
        ),
        arrow_csv.ParseOptions(
            delimiter=layout.separator,
            newlines_in_values=layout.width < 1000,
            invalid_row_handler=inspect,
        ),
        arrow_csv.ConvertOptions(
            column_types=dict.fromkeys(names[:_EDGE], pa.string())
            | dict.fromkeys(names[numeric], pa.float64()),
            null_values=_NULLS,
            decimal_point=layout.decimal,
        ),
    )
    if ragged:
        raise UserError(
            f"{name}: the row that begins {ragged[0].text[:30]!r} has {ragged[0].actual_columns} "
            f"cells, and the others {layout.width}. Mend or remove it."
        )
    pa.default_memory_pool().release_unused()
    return list(table.columns)
