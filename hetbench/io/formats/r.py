"""R's data files: data frames, matrices, lists of those, and Bioconductor's containers."""

import io
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from hetbench.core.errors import UserError
from hetbench.io.formats.frames import describing, from_frame, from_matrix, with_assays
from hetbench.io.formats.source import Source, sources_in
from hetbench.io.table import Table

_SECONDS_A_DAY = 86_400


class _Surv(dict[str, Any]):
    """The time and status of a Surv column."""


def read_r(path: Path) -> dict[str, Any]:
    """The objects in an R data file, by name."""
    return _objects(sources_in(path)[0])


def _objects(source: Source) -> dict[str, Any]:
    import rdata

    constructors = dict(rdata.conversion.DEFAULT_CLASS_MAP) | {
        "data.frame": _data_frame,
        "Surv": _surv,
        "Date": lambda days, _: _dates(days, 1),
        "POSIXct": lambda seconds, _: _dates(seconds, _SECONDS_A_DAY),
    }
    with source.open() as stream, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about the S4 classes that rdata leaves as namespaces
        file = source.plain_path or io.BytesIO(stream.read())
        if source.suffix == ".rds":
            return {PurePath(source.name).stem: rdata.read_rds(file, constructor_dict=constructors)}
        return dict(rdata.read_rda(file, constructor_dict=constructors))


def _floats(values: Any) -> np.ndarray:
    """R's NA is a signalling NaN, which numpy would warn about at every use."""
    floats = np.ma.filled(np.ma.asarray(values).astype(float, copy=False), np.nan)
    return np.where(np.isnan(floats), np.nan, floats)


def _dates(values: Any, per_day: int) -> np.ndarray:
    return (_floats(values) // per_day).astype("datetime64[D]").astype(str)


def _surv(matrix: Any, attributes: Mapping[str, Any]) -> Any:
    if np.shape(matrix)[1] != 2 or attributes["type"][0] not in ("right", "mright"):
        raise UserError("A Surv column is not right-censored. Save one time and one status.")
    time, status = _floats(matrix).T
    return _Surv(time=time, status=status)


def _data_frame(columns: Any, attributes: Mapping[str, Any]) -> Any:
    from rdata.conversion import dataframe_constructor

    flat = _flat(columns) if isinstance(columns, Mapping) else columns
    return dataframe_constructor(flat, attributes)


def _flat(columns: Mapping[str, Any]) -> dict[str, Any]:
    """One vector per column: a Surv column gives two, and a matrix one for each of its own."""
    flat: dict[str, Any] = {}
    lone_surv = sum(isinstance(values, _Surv) for values in columns.values()) == 1
    for name, values in columns.items():
        if isinstance(values, _Surv):
            bare = lone_surv and not values.keys() & columns.keys()
            flat |= {part if bare else f"{name}.{part}": v for part, v in values.items()}
        elif hasattr(values, "to_pandas") and values.ndim == 2:
            flat |= {str(part): v.to_numpy() for part, v in values.to_pandas().items()}
        elif hasattr(values, "to_pandas"):
            flat[name] = values.to_numpy()
        elif getattr(values, "ndim", 0) == 2:
            parts = np.asarray(values).T
            flat |= {name if len(parts) == 1 else f"{name}.{k}": v for k, v in enumerate(parts, 1)}
        elif hasattr(values, "dtype"):  # a list holds no single value per row
            flat[name] = _floats(values) if values.dtype.kind == "f" else values
    return flat


def _assays_of(eset: Any) -> Mapping[str, Any]:
    # R keeps a small environment's contents in its frame, which rdata holds apart.
    return getattr(eset.assayData, "frame", None) or eset.assayData


def expression_set(eset: Any) -> tuple[Any, Any, Any]:
    """An ExpressionSet's matrix of features × samples, and its tables of samples and features."""
    return _assays_of(eset)["exprs"].to_pandas(), eset.phenoData.data, eset.featureData.data


def read_r_tables(source: Source) -> Iterator[Table]:
    pending = [(f"{source.name}:{name}", value) for name, value in _objects(source).items()]
    if source.suffix == ".rds":
        pending = [(source.name, pending[0][1])]
    for name, value in pending:
        if hasattr(value, "assayData"):
            matrix, samples, _ = expression_set(value)
            features = from_matrix(name, _floats(matrix.to_numpy()), matrix.index, matrix.columns)
            yield from with_assays(
                name, {"features": features}, describing(samples, matrix.columns)
            )
        elif hasattr(value, "colData") and hasattr(value, "assays"):
            yield from _summarized_experiment(name, value)
        elif hasattr(value, "to_pandas") and value.ndim == 2:
            frame = value.copy(data=_floats(value.to_numpy())).to_pandas()
            yield from_frame(name, frame.rename_axis(index=None))
        elif hasattr(value, "columns"):
            yield from_frame(name, value)
        elif isinstance(value, Mapping):
            pending += [(f"{name}:{key}", inner) for key, inner in value.items()]
        elif isinstance(value, list):
            pending += [(f"{name}:{number}", inner) for number, inner in enumerate(value, 1)]


def _summarized_experiment(name: str, experiment: Any) -> Iterator[Table]:
    samples = experiment.colData.rownames
    if not isinstance(samples, np.ndarray):
        raise UserError(f"{name} does not name its samples. Set its colnames, and save it again.")
    holder = experiment.assays
    # Older versions keep the assays in an environment.
    stored = holder.data if hasattr(holder, "data") else _environment_of(holder)["data"]
    matrices = stored.listData
    if not isinstance(matrices, Mapping):
        matrices = {f"assay{number}": matrix for number, matrix in enumerate(matrices, 1)}
    assays = {
        str(assay): from_matrix(
            name,
            _floats(getattr(matrix, "values", matrix)),
            _row_names(experiment, matrix),
            samples,
        )
        for assay, matrix in matrices.items()
        if hasattr(matrix, "shape")
    }
    described = _data_frame(experiment.colData.listData or {}, {"row.names": samples})
    if assays:
        yield from with_assays(name, assays, describing(described, samples))


def _environment_of(holder: Any) -> Mapping[str, Any]:
    environment = getattr(holder, ".xData")
    return {key.removeprefix(".->"): value for key, value in environment.items()}


def _row_names(experiment: Any, matrix: Any) -> Any:
    ranges = getattr(experiment, "rowRanges", None)
    holders = (experiment, getattr(ranges, "ranges", None), getattr(ranges, "partitioning", None))
    for holder in holders:
        if isinstance(names := getattr(holder, "NAMES", None), np.ndarray):
            return names
    return matrix.to_pandas().index if hasattr(matrix, "to_pandas") else range(1, len(matrix) + 1)
