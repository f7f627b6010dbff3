"""DataFrames, matrices and AnnData objects as tables."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from hetbench.core.errors import UserError
from hetbench.core.memory import require_memory
from hetbench.io.formats.source import Source
from hetbench.io.table import Table, text_column


def from_frame(name: str, frame: Any) -> Table:
    """Row names become the first column, unless they only count the rows."""
    numeric = np.array([dtype.kind in "fiub" for dtype in frame.dtypes], dtype=bool)
    numbers = iter(frame.iloc[:, numeric].to_numpy(float, na_value=np.nan).T)
    columns = [
        next(numbers) if plain else _other_column(frame.iloc[:, position])
        for position, plain in enumerate(numeric.tolist())
    ]
    headers, labels = [str(header).strip() for header in frame.columns], frame.index.astype(str)
    counting = [[str(first + k) for k in range(len(frame))] for first in (0, 1)]
    if frame.index.name is None and labels.tolist() in counting:
        return Table(name, headers, columns)
    return Table(name, [str(frame.index.name or ""), *headers], [text_column(labels), *columns])


def _other_column(values: Any) -> Any:
    if values.dtype.kind == "m":
        return (values / np.timedelta64(1, "D")).to_numpy(float)
    return pa.array(values.astype("string")).cast(pa.string())


def from_matrix(name: str, values: Any, rows: Any, columns: Any) -> Table:
    require_memory(16 * len(rows) * len(columns), f"Reading {name}", "Remove features or samples.")
    dense = values.toarray() if hasattr(values, "toarray") else np.asarray(values)
    return Table(name, ["", *map(str, columns)], [text_column(rows), *dense.T])


def with_assays(name: str, assays: dict[str, Table], samples: Table) -> Iterator[Table]:
    """The tables of an object that holds several matrices, of which the first is the usual."""
    for index, (assay, table) in enumerate(assays.items()):
        yield replace(table, name=f"{name}:{assay}", spare=index > 0)
    yield replace(samples, name=f"{name}:samples")


def from_anndata(name: str, data: Any) -> Iterator[Table]:
    matrices = {} if data.X is None else {"features": data.X}
    matrices |= {layer: values for layer, values in data.layers.items() if layer is not None}
    assays = {
        layer: from_matrix(name, values, data.obs_names, data.var_names)
        for layer, values in matrices.items()
    }
    if data.raw is not None:
        assays["raw"] = from_matrix(name, data.raw.X, data.obs_names, data.raw.var_names)
    return with_assays(name, assays, describing(data.obs, data.obs_names))


def describing(frame: Any, samples: Any) -> Table:
    """A frame whose rows are these samples, whatever its own row names."""
    table = from_frame("", frame.reset_index(drop=True))
    return Table("", ["", *table.headers], [text_column(samples), *table.columns])


def read_anndata(source: Source) -> Iterator[Table]:
    try:
        from anndata import read_h5ad
    except ImportError:
        raise UserError(f"Reading {source.name} needs anndata: pip install anndata") from None
    with source.open() as stream:
        return from_anndata(source.name, read_h5ad(source.plain_path or stream))


def from_object(name: str, value: Any) -> list[Table]:
    """A DataFrame, an AnnData, or a list of those."""
    if isinstance(value, list | tuple):
        return [t for k, part in enumerate(value, 1) for t in from_object(f"{name}:{k}", part)]
    if hasattr(value, "obs_names"):
        return list(from_anndata(name, value))
    if hasattr(value, "iloc") and hasattr(value, "columns"):
        return [from_frame(name, value)]
    raise UserError(
        f"{name} is of the type {type(value).__name__}. "
        "Give a pandas DataFrame, an AnnData, or a mapping of study names to those."
    )
