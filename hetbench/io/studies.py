"""Find which tables belong together: a matrix, and the table that describes its samples."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy import ndarray

from hetbench.core.errors import NoOutcome, SettingError, UserError, some
from hetbench.io import columns
from hetbench.io.columns import Roles, find_roles
from hetbench.io.formats import is_readable, read_tables
from hetbench.io.matching import Matrix, match_ids, orient, row_ids
from hetbench.io.request import Request
from hetbench.io.table import Table

_MOST_FILES = 400
_ROLE_WORDS = re.compile(
    r"(?<![a-z])(expr(s|ession)?|features?|samples?|clin(ical)?|pheno(type|data)?s?|surv(ival)?|matrix|meta(data)?|data"
    r"|counts?|genes?|eset|series|outcomes?|patients?|csv|tsv|txt|gz|bz2|xlsx|parquet|rda|rds|rdata|h5ad)(?![a-z])",
    re.IGNORECASE,
)
# Files of a cBioPortal download, and others, that hold neither features nor outcomes.
_IRRELEVANT = re.compile(
    r"meta_|readme|license|changelog|.*mutations|.*timeline|.*gene_panel|data_sv|.*\.seg",
    re.IGNORECASE,
)


@dataclass(frozen=True, eq=False)
class Study:
    """`rows[i]` is the row of `samples` that describes sample i of the matrix, or -1."""

    name: str
    matrix: Matrix
    samples: Table
    roles: Roles
    rows: ndarray
    described: list[int]  # columns of `samples` that are not features

    @property
    def ids(self) -> ndarray:
        return _ids(self.samples, self.roles)


def _ids(table: Table, roles: Roles) -> ndarray:
    return row_ids(table) if roles.id is None else table.text(roles.id)


def find_studies(request: Request) -> list[Study]:
    settings, path = request.settings, Path(request.settings.path).expanduser()
    if not path.exists():
        raise SettingError("path", settings.path, "there is no such file or folder.")
    groups = (
        {path.name: [path]} if path.is_file() else {path.resolve().name: _files_in(path, request)}
    )
    if not any(groups.values()):
        folders = sorted(folder for folder in path.iterdir() if folder.is_dir())
        groups = {folder.name: files for folder in folders if (files := _files_in(folder, request))}
    if not groups:
        raise SettingError(
            "path", settings.path, "holds no CSV, TSV, Excel, Parquet, AnnData or R file."
        )
    if sum(map(len, groups.values())) > _MOST_FILES:
        raise SettingError(
            "path", settings.path, f"holds over {_MOST_FILES} tables. Name a smaller folder."
        )
    decimal = {"comma": ",", "point": "."}.get(settings.decimal)
    tables = {
        name: [t for file in files for t in read_tables(file, decimal)]
        for name, files in groups.items()
    }
    columns.require_named([table for own in tables.values() for table in own], request)
    return [study for name, own in tables.items() for study in _studies_among(name, own, request)]


def _files_in(folder: Path, request: Request) -> list[Path]:
    files = [
        file
        for file in sorted(folder.iterdir())
        if is_readable(file) and not _IRRELEVANT.match(file.name)
    ]
    usual = [file for file in files if file.name.lower().split(".")[0] in ("features", "samples")]
    files, settings = usual if len(usual) == 2 else files, request.settings
    named = {
        field: sorted(folder.glob(pattern)) if not Path(pattern).is_absolute() else [Path(pattern)]
        for field in ("features", "samples")
        if (pattern := getattr(settings, field))
    }
    for field, found in named.items():
        if files and not all(file.is_file() for file in found or [folder]):
            raise SettingError(
                field,
                getattr(settings, field),
                f"{folder} has no such file, only {some(f.name for f in files)}.",
            )
    if len(named) == 2:
        return list(dict.fromkeys(named["features"] + named["samples"]))
    if "features" in named:  # other matrices are not wanted, and may be huge
        clinical = [
            file
            for file in files
            if re.search("clin|sample|patient|surv|pheno", file.name, re.IGNORECASE)
        ]
        files = clinical or files
    return list(dict.fromkeys([*(file for found in named.values() for file in found), *files]))


def _is_named(table: Table, pattern: str | None) -> bool:
    return pattern is None or Path(table.name.split(":")[0]).match(Path(pattern).name)


def _study_name(table: Table) -> str:
    return "-".join(
        dict.fromkeys(re.split(r"[\s_:.-]+", _ROLE_WORDS.sub("", table.name).strip("_:.- ")))
    ).strip("-")


def _studies_among(name: str, tables: list[Table], request: Request) -> list[Study]:
    roles, settings = {table: find_roles(table, request) for table in tables}, request.settings
    described = [
        table for table in tables if roles[table].has_outcome and _is_named(table, settings.samples)
    ]
    if not described and not request.needs_outcome:
        narrowest = min(
            tables, key=lambda table: len(table.headers) if roles[table].id is not None else 1e9
        )
        described = [next((table for table in tables if "sample" in table.name.lower()), narrowest)]
    if not described:
        listing = "; ".join(f"{t.name} has {some(filter(None, t.headers), 6)}" for t in tables[:4])
        raise NoOutcome(
            f"No outcome was found: {listing}. Name the columns with data.time=... "
            "data.event=..., or data.outcome=..."
        )
    others = [table for table in tables if table not in described]
    links = [table for table in others if {"patientid", "sampleid"} <= set(table.keys)]
    candidates = [
        t
        for t in others
        if t not in links and _is_named(t, settings.features) and _holds_numbers(t)
    ]
    studies = [
        study
        for table in candidates
        if (study := _best_pairing(name, table, described, roles, links, request))
    ]
    if not studies and candidates and not any(len(t.headers) > 50 for t in described):
        table, ids = candidates[0], _ids(described[0], roles[described[0]])
        raise UserError(
            f"No sample id of {described[0].name} ({some(ids, 3)}) is in {table.name}, "
            "whose rows are "
            f"{some(table.text(0), 3)} and whose columns are {some(table.headers[1:], 3)}. "
            "Name the id column with data.id=..."
        )
    studies = studies or [_single_table(name, table, roles[table], request) for table in described]
    for table in tables:
        if all(table not in (study.samples, study.matrix.table, *links) for study in studies):
            request.remark(f"{table.name} was not used.")
    _require_distinct(studies)
    if len(studies) == 1:
        return studies
    names = [_study_name(study.matrix.table) for study in studies]
    names = (
        names
        if len(set(names) - {""}) == len(names)
        else [study.matrix.table.name for study in studies]
    )
    return [
        Study(own, *list(vars(study).values())[1:])
        for own, study in zip(names, studies, strict=True)
    ]


def _holds_numbers(table: Table) -> bool:
    last = range(max(len(table.headers) - 9, 1), len(table.headers))
    return 2 * sum(not _is_words(table, position) for position in last) >= max(len(last), 1)


def _best_pairing(
    name: str,
    table: Table,
    described: list[Table],
    roles: dict[Table, Roles],
    links: list[Table],
    request: Request,
) -> Study | None:
    """Among the tables whose ids match, the one with a like name, or else the most matches."""
    options = []
    for samples in described:
        ids, rows = _ids(samples, roles[samples]), np.arange(len(samples))
        for link in links if "sampleid" not in samples.keys else ():
            patient, sample = (link.text(link.keys.index(key)) for key in ("patientid", "sampleid"))
            owners = match_ids(patient, ids)
            ids, rows = np.append(ids, sample[owners >= 0]), np.append(rows, owners[owners >= 0])
        matrix, count = orient(table, ids, request)
        if count:
            found = np.append(rows, -1)[match_ids(matrix.samples, ids)]
            study = Study(
                name, matrix, samples, roles[samples], found, list(range(len(samples.headers)))
            )
            options.append(((_study_name(samples) == _study_name(table), count), study))
    options.sort(key=lambda option: option[0], reverse=True)
    if len(options) > 1 and options[0][0] == options[1][0]:
        rivals = some(study.samples.name for _, study in options)
        raise UserError(
            f"The samples of {table.name} have outcomes in {rivals}. Choose with data.samples=FILE."
        )
    return options[0][1] if options else None


def _single_table(name: str, table: Table, roles: Roles, request: Request) -> Study:
    """Features beside the outcome: the columns of numbers that are nothing else."""
    known = request.known_features
    down = len(known & set(table.text(0).tolist())) > len(known & set(table.headers))
    if not request.needs_outcome and (down or request.settings.orientation == "features_in_rows"):
        matrix = Matrix.down(table)
        samples = Table.from_matrix(
            table.name, np.empty((len(matrix.samples), 0)), matrix.samples, []
        )
        return Study(name, matrix, samples, Roles(0, *[None] * 6), np.arange(len(samples)), [])
    named = {
        columns.position_of(table, covariate) for covariate in request.settings.covariates or ()
    }
    features, rest = list[int](), list[int]()
    for position, header in enumerate(table.headers):
        other = position in roles.taken or position in named or not header
        other = (
            other
            or columns.is_clinical(header)
            or columns.is_about_outcome(table, position)
            or table.keys[position] in ("technician", "slide")
        )
        (rest if other or _is_words(table, position) else features).append(position)
    # A clinical export has a few numbers among many words.
    if "patientid" in table.keys and "osstatus" in table.keys and len(features) < len(rest):
        features, rest = [], list(range(len(table.headers)))
    if features and (
        aside := [table.headers[k] for k in rest if k not in roles.taken and table.headers[k]]
    ):
        request.remark(f"These columns of {table.name} are not features: {some(aside, 20)}.")
    return Study(
        name, Matrix.across(table, roles.id, features), table, roles, np.arange(len(table)), rest
    )


def _is_words(table: Table, position: int) -> bool:
    """A column of numbers with a stray word is a feature with a mistake, not a covariate."""
    if table.numbers(position) is not None:
        return False
    cells = [cell for cell in table.labels(position).tolist() if cell]
    return 2 * sum(
        bool(re.fullmatch(r"[+-]?[\d.,]+([eE][+-]?\d+)?", cell)) for cell in cells
    ) < len(cells)


def _require_distinct(studies: list[Study]) -> None:
    for index, study in enumerate(studies):
        for other in studies[:index]:
            if other.samples is study.samples and set(other.rows.tolist()) & set(
                study.rows.tolist()
            ) - {-1}:
                names = f"{other.matrix.table.name} and {study.matrix.table.name}"
                raise UserError(
                    f"{names} both hold values for the same samples. "
                    "Choose with data.features=FILE."
                )
