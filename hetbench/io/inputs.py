"""The tables to read: those of a file, of a folder, of a folder per study, or given in Python."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from glob import glob
from pathlib import Path, PurePath

from hetbench.core.errors import SettingError, UserError, some
from hetbench.io.feature_maps import map_file
from hetbench.io.formats import read_source
from hetbench.io.formats.frames import from_object
from hetbench.io.formats.source import NoTable, Source, sources_in
from hetbench.io.request import Request, Role
from hetbench.io.table import Table

_MOST_FILES = 400
_LARGE_FILE = 30e6
_TABLE_SUFFIXES = (
    ".csv", ".tsv", ".tab", ".gct", ".xls", ".xlsx", ".xlsm", ".xlsb", ".ods", ".parquet", ".pq",
    ".h5ad", ".rda", ".rdata", ".rds",
)  # fmt: skip
_OTHER_SUFFIXES = (
    ".pdf", ".png", ".jpg", ".jpeg", ".tif", ".tiff", ".svg", ".doc", ".docx", ".pptx", ".html",
    ".md", ".rmd", ".r", ".py", ".ipynb", ".sh", ".log", ".json", ".xml", ".yaml", ".yml",
    ".toml", ".db", ".bam", ".bai", ".cel", ".idat", ".fastq", ".fq", ".vcf", ".maf", ".seg",
    ".gmt",
)  # fmt: skip
# Files of a cBioPortal download, and others, that hold neither a matrix nor outcomes
_IRRELEVANT = re.compile(
    r"meta_(?!data).*\.txt|readme|licen[cs]e|changelog|data_(mutations|timeline|gene_panel|sv)",
    re.IGNORECASE,
)
DESCRIBES_SAMPLES = re.compile(
    r"(?!.*(expr|feature|count|gene|rna)).*(clin|sample|patient|surv|pheno|pdata|meta(?!b))", re.I
)


def is_called(table: Table, pattern: str) -> bool:
    """Whether FILE, FILE:SHEET or SHEET, which may hold a `*`, means this table."""
    full = table.name.rpartition("/")[2].lower()
    file, _, part = full.partition(":")
    names = [full, part, full.rpartition(":")[2], *([] if table.spare else [file])]
    wanted = PurePath(pattern).name.lower()
    return any(name == wanted or fnmatchcase(name, wanted) for name in names if name)


def find_tables(
    request: Request, suffices: Callable[[list[Table]], bool]
) -> dict[str, list[Table]]:
    """Tables by the folder or key that holds them. Subfolders are searched unless a folder's own
    tables are what `suffices` for a study."""
    settings = request.settings
    if isinstance(settings.tables, Mapping):
        given = {str(name): from_object(str(name), v) for name, v in settings.tables.items()}
        if settings.blocks or given.keys() & set(request.known_blocks):  # parts of one study
            return {"data": [table for tables in given.values() for table in tables]}
        return given
    if settings.tables is not None:
        return {"data": from_object("data", settings.tables)}
    path = Path(str(settings.path)).expanduser()
    if not path.exists():
        raise SettingError("path", settings.path, "there is no such file or folder.")
    if path.is_file():
        sources = sources_in(path) + _named_sources(path.parent, request, [path])
        if len(sources) == 1:
            return {path.name: _read(sources[0], path.name, request)}
        return {path.name: _tables_of(sources, path.name, "", request)}
    name = path.resolve().name
    own = _tables_in(path, name, "", request)
    folders = [f for f in sorted(path.iterdir()) if f.is_dir() and not f.name.startswith(".")]
    if not suffices(own):
        inner = {f.name: _tables_in(f, f.name, f"{f.name}/", request) for f in folders}
        if groups := {name: tables for name, tables in inner.items() if suffices(tables)}:
            for table in own:
                not_used(table.name, "it lies beside the studies' folders", request)
            return groups | {name: tables for name, tables in inner.items() if tables}
    for folder in folders:
        not_used(f"{folder.name}/", "a folder beside the tables", request)
    if not own:
        others = [f"{r.table}: {r.reason}" for r in request.ledger.roles.values()]
        raise SettingError("path", settings.path, f"holds no table. {some(others, 5)}".strip())
    return {name: own}


def not_used(name: str, reason: str, request: Request) -> None:
    request.ledger.assign(name, "", Role.NOT_USED, reason)


def _tables_in(folder: Path, group: str, prefix: str, request: Request) -> list[Table]:
    files = [f for f in sorted(folder.iterdir()) if f.is_file() and f.name[0] not in ".~"]
    sources = [source for file in files for source in sources_in(file)]
    sources += _named_sources(folder, request.of_study(group), files)
    return _tables_of(sources, group, prefix, request)


def _patterns(request: Request) -> list[str]:
    """The files that data.features, data.blocks and data.samples name, for any study."""
    settings = request.settings
    every = [settings, *map(settings.of_study, settings.by_study())]
    named = [pattern for own in every for pattern in (*own.matrices, own.samples) if pattern]
    return [re.sub(r"(?<=\w\w):[^/\\]*$", "", pattern) for pattern in named]


def _named_sources(folder: Path, request: Request, present: list[Path]) -> list[Source]:
    """The named files that lie elsewhere."""
    found = [folder / f for p in _patterns(request) for f in sorted(glob(p, root_dir=folder))]
    seen = {file.resolve() for file in present}
    files = [f for f in dict.fromkeys(found) if f.is_file() and f.resolve() not in seen]
    return [source for file in files for source in sources_in(file)]


def _tables_of(sources: list[Source], group: str, prefix: str, request: Request) -> list[Table]:
    reasons = _reasons_to_skip(sources, request.of_study(group))
    if len(sources) - len(reasons) > _MOST_FILES:
        raise SettingError(
            "path",
            request.settings.path,
            f"holds over {_MOST_FILES} tables. Name a smaller folder.",
        )
    tables = []
    for source in sources:
        if source not in reasons:
            try:
                tables += _read(source, group, request)
            except NoTable:
                reasons[source] = "it holds no table"
                if source.suffix in _TABLE_SUFFIXES:
                    request.ledger.alert(f"{prefix}{source.name} holds no table, and was not used.")
            except UserError:
                if source.suffix in _TABLE_SUFFIXES or source.suffix in (".txt", ""):
                    raise
                reasons[source] = "it cannot be read as a table"
    for source, reason in reasons.items():
        not_used(prefix + source.name, reason, request)
    return [replace(table, name=prefix + table.name) for table in tables]


def _read(source: Source, group: str, request: Request) -> list[Table]:
    own = request.of_table(group).of_table(source.name).settings
    return read_source(source, {"comma": ",", "point": "."}.get(own.decimal))


def _reasons_to_skip(sources: list[Source], request: Request) -> dict[Source, str]:
    """Why files need not be opened."""
    settings, names = request.settings, [source.name for source in sources]
    ignored = request.ledger.matching(names, settings.ignore)
    every = [settings, *map(settings.of_study, settings.by_study())]
    maps = {map_file(own.feature_map).name for own in every if own.feature_map}
    patterns = [PurePath(pattern).name.lower() for pattern in _patterns(request)]
    usual = [s for s in sources if s.name.lower().split(".")[0] in ("features", "samples")]
    reasons = {}
    for index, source in enumerate(sources):
        if any(fnmatchcase(source.name.lower(), pattern) for pattern in patterns):
            continue
        large = source.size > _LARGE_FILE and not DESCRIBES_SAMPLES.match(source.name)
        if index in ignored:
            reasons[source] = "named in data.ignore"
        elif source.name in maps:
            reasons[source] = "it is a data.feature_map"
        elif source.suffix in _OTHER_SUFFIXES or _IRRELEVANT.match(source.name):
            reasons[source] = "such a file holds no features or outcomes"
        elif len(usual) == 2 and source not in usual:
            reasons[source] = f"{usual[0].name} and {usual[1].name} form the study"
        elif large and settings.matrices and not any(":" in own for own in settings.matrices):
            reasons[source] = (
                f"data.{'blocks' if settings.blocks else 'features'} names another file"
            )
    return reasons
