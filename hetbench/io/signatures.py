"""The signatures in a file: one or many, with weights or as bare lists of genes."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from hetbench.core.errors import UserError, some
from hetbench.io.formats import read_tables
from hetbench.io.formats.source import Source, sources_in
from hetbench.io.table import Table, simplified, text_column
from hetbench.io.weights import NAMES, is_weight_header, name_column, weights_in

# Each feature's weight, or only the features.
Terms = dict[str, float] | tuple[str, ...]

# Headers of the column that says which signature a row belongs to, the likeliest first.
_OWNERS = [
    re.compile(rf"{word}(name|id)?")
    for word in ("(gene)?signature|sig", "geneset|gs", "pathway|module", "(gene)?list|model|set")
]
# Columns that describe a gene's effect, and so are no signature of their own.
_STATISTIC = re.compile(
    r"(adj)?[pq](val|value|adj)?|fdr|[tz](stat|score|value)?|stat(istic)?|se|sd|stderr(or)?|mean"
    r"|(log2?)?(fc|foldchange)|.*(lower|upper|95).*|entrez.*|.*id|rank|estimate|effect"
)
_DIRECTIONS = {"up", "down", "+", "high", "low", "good", "poor", "risk", "protective"}


def read_signatures(path: Path) -> dict[str, Terms]:
    """Each signature by name. A lone one is named after its file."""
    source = sources_in(path)[0]
    lone = source.name.split(".")[0]
    if source.suffix == ".gmt":
        return _gene_sets(source)
    rows = read_tables(path, header=False)[0]
    if len(rows.headers) == 1 and (names := _listed(rows.text(0).tolist())):
        return {lone: names[1:] if NAMES.fullmatch(simplified(names[0])) else names}
    table = read_tables(path)[0]
    owners = (k for word in _OWNERS for k, key in enumerate(table.keys) if word.fullmatch(key))
    if (owner := next(owners, None)) is not None and table.numbers(owner) is None:
        return _by_rows(table, owner)
    return _by_columns(table) or {lone: _terms(table)}


def _gene_sets(source: Source) -> dict[str, Terms]:
    """GMT has a line per set: its name, a description, and its genes, with tabs between."""
    sets: dict[str, Terms] = {}
    for number, line in enumerate(source.lines(), start=1):
        name, *cells = (cell.strip().strip('"') for cell in line.split("\t"))
        if not name or name.startswith("#"):
            continue
        if not _listed(cells[1:]):
            raise UserError(
                f"{source.name}, line {number}: GMT needs a name, a description and then genes, "
                "with tabs between them."
            )
        if name in sets:
            raise UserError(f"{source.name} has two sets called {name}. Rename one.")
        sets[name] = _listed(cells[1:])
    if not sets:
        raise UserError(f"{source.name} is empty.")
    return sets


def _by_rows(table: Table, owner: int) -> dict[str, Terms]:
    """A row per signature and gene. A name may be given only in its signature's first row."""
    names = table.text(owner)
    if not names[0]:
        raise UserError(f"{table.name}: the first row has no {table.headers[owner]}. Fill it in.")
    names = names[np.maximum.accumulate(np.where(names != "", np.arange(len(names)), 0))]
    others = table.select([k for k in range(len(table.headers)) if k != owner])
    cells = [others.text(k) for k in range(len(others.headers))]
    signatures = {}
    for name in dict.fromkeys(names.tolist()):
        columns = [text_column(column[names == name].tolist()) for column in cells]
        signatures[name] = _terms(replace(others, name=f"{table.name}, {name}", columns=columns))
    return signatures


def _by_columns(table: Table) -> dict[str, Terms]:
    """A column per signature, of genes or of their weights; nothing if the table is not so."""
    columns = range(len(table.headers))
    numbers = {k: values for k in columns if (values := table.numbers(k)) is not None}
    if any(map(is_weight_header, table.headers)):
        return {}
    if not numbers and not any(map(NAMES.fullmatch, table.keys)) and not _has_directions(table):
        lists: dict[int, Terms] = {k: _listed(table.text(k).tolist()) for k in columns}
    else:
        genes = name_column(table)
        own = {k: values for k, values in numbers.items() if k != genes and table.headers[k]}
        signed = all((values < 0).any() for values in own.values())
        sparse = any((np.nan_to_num(values) == 0).any() for values in own.values())
        if (
            len(own) < 2
            or not (signed or sparse)
            or any(_STATISTIC.fullmatch(table.keys[k]) for k in own)
        ):
            return {}
        lists = {k: _weighted(table, genes, np.nan_to_num(values)) for k, values in own.items()}
    if len({table.headers[k] for k in lists}) < len(lists):
        raise UserError(f"{table.name}: two of {some(table.headers)} share a name. Rename one.")
    return {table.headers[k]: terms for k, terms in lists.items()}


def _weighted(table: Table, genes: int, weights: np.ndarray) -> dict[str, float]:
    used = weights != 0
    columns = [text_column(table.text(genes)[used].tolist()), weights[used]]
    return weights_in(Table(table.name, ["gene", "weight"], columns))


def _terms(table: Table) -> Terms:
    """A bare list only if nothing beside the genes could be meant as weights."""
    genes = name_column(table)
    filled = [k for k in range(len(table.headers)) if k != genes and (table.labels(k) != "").any()]
    weighty = [
        k
        for k in filled
        if is_weight_header(table.headers[k])
        or (table.numbers(k) is not None and not re.fullmatch(r"entrez.*|.*id|", table.keys[k]))
    ]
    if weighty or _has_directions(table) or not (NAMES.fullmatch(table.keys[genes]) or not filled):
        return weights_in(table)
    return _listed(table.text(genes).tolist())


def _has_directions(table: Table) -> bool:
    cells = (np.char.lower(table.text(k)) for k in range(len(table.headers)))
    return any(np.isin(column, list(_DIRECTIONS)).mean() > 0.3 for column in cells)


def _listed(cells: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(cell for cell in cells if cell not in ("", "NA")))
