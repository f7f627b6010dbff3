"""GEO's series matrices, and its way of describing samples as `key: value`."""

import csv
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from hetbench.io.formats.source import NoTable, Source
from hetbench.io.formats.text import read_text
from hetbench.io.table import Table, text_column

_CHARACTERISTICS = re.compile(r"(?:!?Sample_)?characteristics_ch(\d)")
_KEPT = ("!Sample_geo_accession", "!Sample_title", "!Sample_source_name", "!Sample_characteristics")
_OUTSIDE_BRACKETS = r"(?![^(\[]*[)\]])"


def read_series_matrix(source: Source) -> Iterator[Table]:
    """`!Sample_` lines describe the samples, and the matrix follows."""
    head = list(takewhile(lambda line: "series_matrix_table_begin" not in line, source.lines()))
    rows = [next(csv.reader([line], delimiter="\t"), [""]) for line in head]
    rows = [row for start in _KEPT for row in rows if row and row[0].startswith(start)]
    headers = ["sample", *(row[0].removeprefix("!Sample_") for row in rows[1:])]
    yield Table(f"{source.name}:samples", headers, [text_column(row[1:]) for row in rows])
    try:
        matrix = read_text(source, ".", skip=len(head) + 1)
    except NoTable:  # a sequencing series has its values in another file
        return
    yield replace(matrix, name=f"{source.name}:features")


def with_characteristics(table: Table) -> Table:
    """A column for each key, in place of the columns of `key: value`."""
    channels = {
        position: found[1]
        for position, header in enumerate(table.headers)
        if "characteristics" in header and (found := _CHARACTERISTICS.match(header))
    }
    if not channels:
        return table
    values: dict[str, dict[str, list[str]]] = {}
    for position, channel in channels.items():
        for row, cell in enumerate(table.text(position).tolist()):
            for key, value in _pairs(cell):
                values.setdefault(key, {}).setdefault(channel, [""] * len(table))[row] = value
    rest = table.select([k for k in range(len(table.headers)) if k not in channels])
    keys = [key for key in values if f"{key}:ch1" not in rest.headers]
    columns = [text_column(_sample_channel(list(values[key].values()))) for key in keys]
    return replace(rest, headers=[*rest.headers, *keys], columns=[*rest.columns, *columns])


def _pairs(cell: str) -> Iterator[tuple[str, str]]:
    """A key may hold colons, as in `os (0: alive, 1: dead): 1`; so may a value: `os: 1: dead`."""
    pieces = re.split(f";{_OUTSIDE_BRACKETS}", cell)
    for piece in pieces if all(":" in piece for piece in pieces) else [cell]:
        parts = re.split(f":{_OUTSIDE_BRACKETS}", piece)
        start = next((k for k, p in enumerate(parts) if k and p.strip().isdigit()), len(parts) - 1)
        if start:
            yield ":".join(parts[:start]).strip(), ":".join(parts[start:]).strip()


def _sample_channel(channels: list[list[str]]) -> list[str]:
    """Of a two-channel array, the values that vary: the reference is the same throughout."""
    varying = [values for values in channels if len(set(values) - {""}) > 1] or channels
    return [next(filter(None, cells), "") for cells in zip(*varying, strict=True)]
