"""Each file format, read by its own library into tables."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from hetbench.core.errors import UserError
from hetbench.core.memory import require_memory
from hetbench.io.formats.frames import read_anndata
from hetbench.io.formats.geo import read_series_matrix, with_characteristics
from hetbench.io.formats.r import read_r_tables
from hetbench.io.formats.source import NoTable, Source, sources_in
from hetbench.io.formats.text import read_rows, read_text
from hetbench.io.formats.workbooks import is_workbook, read_workbook
from hetbench.io.table import Table


def read_tables(path: Path, decimal: str | None = None, *, header: bool = True) -> list[Table]:
    """Every table in a file, or in the files of an archive.

    Without `header`, every row of a text file or workbook is data, and one column is enough.
    """
    return [table for source in sources_in(path) for table in read_source(source, decimal, header)]


def read_source(source: Source, decimal: str | None = None, header: bool = True) -> list[Table]:
    require_memory(
        2.5 * source.size, f"Reading {source.name}", "Remove features or samples from it."
    )
    try:
        tables = [with_characteristics(table) for table in _read(source, decimal, header)]
    except UserError:
        raise
    except UnicodeDecodeError:
        raise UserError(
            f"{source.name} is not text in one encoding. Save it as CSV UTF-8, or as .xlsx."
        ) from None
    except Exception as error:  # each library has its own ways of saying that a file is broken
        reason = str(error).partition("\n")[0][:160] or type(error).__name__
        raise UserError(
            f"{source.name} cannot be read ({reason}). Check it, or export it again."
        ) from None
    if not tables:
        raise NoTable(f"{source.name} holds no table that can be read. Export one as CSV.")
    return tables


def _read(source: Source, decimal: str | None, header: bool) -> Iterable[Table]:
    if source.suffix in (".parquet", ".pq"):
        return _read_parquet(source)
    if source.suffix == ".h5ad":
        return read_anndata(source)
    if source.suffix in (".rda", ".rdata", ".rds"):
        return read_r_tables(source)
    if is_workbook(source):
        return read_workbook(source, decimal, header)
    if next(source.lines(), "").lstrip('"').startswith(("!Series", "!Sample_title")):
        return read_series_matrix(source)
    return [read_text(source, decimal) if header else read_rows(source, decimal)]


def _read_parquet(source: Source) -> Iterator[Table]:
    import pyarrow.parquet as pq

    with source.open() as stream:
        table = pq.ParquetFile(source.plain_path or stream).read()
    pa.default_memory_pool().release_unused()
    index = (table.schema.pandas_metadata or {}).get("index_columns", [])
    order = np.argsort(~np.isin(table.column_names, np.array(index, str)), kind="stable").tolist()
    headers = ["" if name.startswith("__index_level") else name for name in table.column_names]
    yield Table(source.name, headers, table.columns).select(order)
