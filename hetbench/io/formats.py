"""Each file format, read by its own library into tables."""

import csv
import warnings
from collections.abc import Callable, Iterator, Mapping
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from hetbench.core.errors import UserError
from hetbench.core.memory import require_memory
from hetbench.io.cells import lines_of
from hetbench.io.table import Table
from hetbench.io.text import header_row, read_text, without_blanks

_COMPRESSED = (".gz", ".bz2")
_TEXT = (".csv", ".tsv", ".txt", ".tab", ".gct")


def suffix_of(path: Path) -> str:
    name = Path(path.name.lower())
    return (Path(name.stem) if name.suffix in _COMPRESSED else name).suffix


def is_readable(path: Path) -> bool:
    known = suffix_of(path) in (*_TEXT, *_READERS) or path.suffix.lower() in _COMPRESSED
    return path.is_file() and known and not path.name.startswith((".", "~$"))


def read_tables(path: Path, decimal: str | None = None) -> list[Table]:
    """Every table in a file. Any unknown suffix is tried as delimited text."""
    size = path.stat().st_size * (4 if path.suffix.lower() in _COMPRESSED else 1)
    require_memory(2.5 * size, f"Reading {path.name}", "Remove features or samples from it.")
    try:
        if reader := _READERS.get(suffix_of(path)):
            return list(reader(path))
        if next(lines_of(path), "").startswith(("!Series", "!Sample")):
            return list(_series_matrix(path))
        return [read_text(path, decimal)]
    except UserError:
        raise
    except UnicodeDecodeError:
        raise UserError(
            f"{path.name} is not UTF-8 text. Save it as CSV UTF-8, or as .xlsx."
        ) from None
    except Exception as error:  # each library has its own ways of saying that a file is broken
        reason = str(error).partition("\n")[0][:160] or type(error).__name__
        raise UserError(
            f"{path.name} cannot be read ({reason}). Check it, or export it again."
        ) from None


def _parquet(path: Path) -> Iterator[Table]:
    import pyarrow.parquet as pq

    table = pq.ParquetFile(path).read()
    index = (table.schema.pandas_metadata or {}).get("index_columns", [])
    order = np.argsort(~np.isin(table.column_names, np.array(index, str)), kind="stable").tolist()
    headers = ["" if name.startswith("__index_level") else name for name in table.column_names]
    yield Table(path.name, headers, table.columns).select(order)


def _excel(path: Path) -> Iterator[Table]:
    from openpyxl import load_workbook

    book = load_workbook(path, read_only=True, data_only=True)
    for sheet in book.worksheets:
        rows = [
            ["" if cell is None else str(cell) for cell in row]
            for row in sheet.iter_rows(values_only=True)
        ]
        if (
            len(rows := [row for row in rows if any(row)]) > 1
            and (width := max(map(len, rows))) > 1
        ):
            headers, *body = (
                row + [""] * (width - len(row)) for row in rows[header_row(rows[:200]) :]
            )
            columns = [pa.array(column, pa.string()) for column in zip(*body, strict=True)]
            if body:
                yield without_blanks(
                    Table(f"{path.name}:{sheet.title}", [h.strip() for h in headers], columns)
                )
    book.close()


def _old_excel(path: Path) -> Iterator[Table]:
    raise UserError(f"{path.name} is in Excel's old format. Save it as .xlsx or CSV.")


def _anndata(path: Path) -> Iterator[Table]:
    try:
        from anndata import read_h5ad
    except ImportError:
        raise UserError(f"Reading {path.name} needs anndata: pip install anndata") from None
    data = read_h5ad(path)
    require_memory(
        16 * data.n_obs * data.n_vars, f"Reading {path.name}", "Remove features or samples from it."
    )
    x: Any = data.X
    yield Table.from_matrix(
        f"{path.name}:features",
        x.toarray() if hasattr(x, "toarray") else np.asarray(x),
        data.obs_names,
        data.var_names,
    )
    samples = Table.from_frame(f"{path.name}:samples", data.obs.reset_index(drop=True))
    yield Table(
        samples.name,
        ["", *samples.headers],
        [pa.array(list(map(str, data.obs_names))), *samples.columns],
    )


def read_r(path: Path) -> dict[str, Any]:
    """The objects in an R data file, by name."""
    import rdata

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about the S4 classes that rdata leaves as namespaces
        return (
            {path.stem: rdata.read_rds(path)}
            if suffix_of(path) == ".rds"
            else dict(rdata.read_rda(path))
        )


def expression_set(eset: Any) -> tuple[Any, Any, Any]:
    """An ExpressionSet's matrix of features × samples, and its tables of samples and features."""
    # R keeps a small environment's contents in its frame, which rdata holds apart.
    assays = getattr(eset.assayData, "frame", None) or eset.assayData
    return assays["exprs"].to_pandas(), eset.phenoData.data, eset.featureData.data


def _r_data(path: Path) -> Iterator[Table]:
    pending = [(f"{path.name}:{name}", value) for name, value in read_r(path).items()]
    for name, value in pending:
        if hasattr(value, "assayData"):
            matrix, samples, _ = expression_set(value)
            yield Table.from_matrix(
                f"{name}:features", matrix.to_numpy(float), matrix.index, matrix.columns
            )
            yield Table.from_frame(f"{name}:samples", samples.set_axis(matrix.columns))
        elif hasattr(value, "to_pandas") and value.ndim == 2:
            yield Table.from_frame(name, value.to_pandas())
        elif hasattr(value, "columns"):
            yield Table.from_frame(name, value)
        elif isinstance(value, Mapping):
            pending += [(f"{name}:{key}", inner) for key, inner in value.items()]


def _series_matrix(path: Path) -> Iterator[Table]:
    """GEO's format: `!Sample_` lines describe the samples, and the matrix follows."""
    head = list(takewhile(lambda line: "series_matrix_table_begin" not in line, lines_of(path)))
    lines = [
        row for row in csv.reader(head, delimiter="\t") if row and row[0].startswith("!Sample_")
    ]
    ids = next(row[1:] for row in lines if row[0] == "!Sample_geo_accession")
    columns = {"sample": ids}
    for key, *cells in lines:
        for position, cell in enumerate(cells):
            name, colon, value = cell.partition(":")
            if key.startswith("!Sample_characteristics") and colon:
                columns.setdefault(name.strip(), [""] * len(ids))[position] = value.strip()
            elif key in ("!Sample_title", "!Sample_source_name_ch1"):
                columns.setdefault(key.removeprefix("!Sample_"), [""] * len(ids))[position] = cell
    yield Table(
        f"{path.name}:samples", list(columns), [pa.array(values) for values in columns.values()]
    )
    matrix = read_text(path, ".", skip=len(head) + 1)
    yield Table(f"{path.name}:features", matrix.headers, matrix.columns)


_READERS: dict[str, Callable[[Path], Iterator[Table]]] = {
    ".parquet": _parquet,
    ".pq": _parquet,
    ".xlsx": _excel,
    ".xlsm": _excel,
    ".xls": _old_excel,
    ".h5ad": _anndata,
    ".rda": _r_data,
    ".rdata": _r_data,
    ".rds": _r_data,
}
