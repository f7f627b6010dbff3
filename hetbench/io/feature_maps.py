"""Rename a platform's probes by its annotation table."""

import re
from pathlib import Path

import numpy as np
from numpy import ndarray

from hetbench.core.errors import SettingError, counted, some
from hetbench.io.formats import read_tables
from hetbench.io.genes import match_features
from hetbench.io.layout import Layout
from hetbench.io.table import Table

# In order of preference
_GENE_COLUMNS = "genesymbol symbol hgncsymbol hugosymbol genename gene ilmngene geneassignment"
_COLUMN = re.compile(r"(.{2,}):([^/\\]+)")
_PROBE_COLUMNS_TRIED = 3


def map_file(setting: str) -> Path:
    """The file of FILE or FILE:COLUMN."""
    parts = _COLUMN.fullmatch(setting)
    return Path(parts[1] if parts else setting).expanduser()


def mapped_names(probes: ndarray, layout: Layout) -> ndarray | None:
    """Each probe's gene; empty if it has none, or several. None if the map does not apply."""
    study, request = layout.name, layout.request
    settings = request.settings
    if not settings.feature_map:
        return None
    table = _read(settings.feature_map, Path(settings.path or ".").expanduser(), study)
    columns = range(min(len(table.headers), _PROBE_COLUMNS_TRIED))
    target = _gene_column(table, settings.feature_map)
    distinct, inverse = np.unique(probes, return_inverse=True)
    options = [match_features(distinct, table.text(k))[inverse] for k in columns if k != target]
    rows = max(options, key=lambda found: np.sum(found >= 0))
    if (rows < 0).all():
        if np.isin(probes, table.text(target)).any():
            request.ledger.remark(
                f"{study} names its genes already, so {table.name} was not applied."
            )
            return None
        if layout.blocks:
            request.ledger.remark(f"{table.name} lists no feature of {layout.matrix.table.name}.")
            return None
        raise SettingError(
            "feature_map",
            settings.feature_map,
            f"it lists none of the features of {study} ({some(probes, 3)}). Give each study the "
            "table of its own platform: data.studies.NAME.feature_map=FILE.",
        )
    genes = np.array([*map(_single_gene, table.labels(target).tolist()), ""])[rows]
    request.ledger.remark(
        f"{study}: {counted(np.sum(genes != ''), 'probe')} got their gene from "
        f"{table.place(target)}; "
        f"{np.sum(genes == ''):,} have no gene or several, and were left out."
    )
    return genes


def _read(setting: str, data_path: Path, study: str) -> Table:
    file, folder = map_file(setting), data_path if data_path.is_dir() else data_path.parent
    for path in (folder / study / file, folder / file, file):
        if path.is_file():
            return read_tables(path)[0]
    raise SettingError("feature_map", setting, "there is no such file.")


def _gene_column(table: Table, setting: str) -> int:
    named = _COLUMN.fullmatch(setting)
    for name in [named[2]] if named else _GENE_COLUMNS.split():
        if (position := table.position_of(name)) is not None:
            return position
    if len(table.headers) == 2 and not named:
        return 1
    raise SettingError(
        "feature_map",
        setting,
        f"name the column of genes, as in FILE:COLUMN. It has {some(table.headers, 20)}.",
    )


def _single_gene(cell: str) -> str:
    """From `A`, `A /// A`, or Affymetrix's `NM_1 // A // description /// NM_2 // A // ...`."""
    entries = [entry.split("//") for entry in cell.split("///")]
    genes = {parts[1 if len(parts) > 1 else 0].strip() for parts in entries} - {"---", ""}
    return genes.pop() if len(genes) == 1 else ""
