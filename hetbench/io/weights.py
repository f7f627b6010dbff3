"""A signature's weights, from a table as papers and R print them.

Such a table also holds p-values, ids and hazard ratios, so a column counts as the weights only if
its name says so, or if its values could be nothing else.
"""

import re

import numpy as np
from numpy import ndarray

from hetbench.core.errors import UserError, note, some
from hetbench.io.table import Table, simplified

# Each is matched against a whole simplified header.
_QUALIFIER = r"(cox|lasso|regression|model|gene|risk|adj|adjusted|multivariable|multivariate)*"
_SUFFIX = r"(value)?s?(95ci)?"
_RATIO = r"(hr|hazardratio|or|oddsratio|rr|exp(coef|coefficient|beta|b))"
_COEFFICIENTS = re.compile(
    rf"{_QUALIFIER}((weight|coef|coeff|coefficient|beta|β|b){{1,2}}|(log|ln){_RATIO}){_SUFFIX}"
)
_RATIOS = re.compile(rf"{_QUALIFIER}{_RATIO}{_SUFFIX}")
_ESTIMATES = re.compile(r"estimate|effect|s\d|lambda(min|1se)")  # coefficients or ratios
NAMES = re.compile(r"(gene|hugo|hgnc|feature|symbol|probe|marker|term|variable|name)+(s|id)?")
# A number, and perhaps stars or an interval: -0.5* (-0.9 to -0.1)
_LEADING_NUMBER = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)\**\s*([(\[±].*)?", re.I)
_DASHES = str.maketrans("−–—‐‑", "-----")


def is_weight_header(header: str) -> bool:
    return any(pattern.fullmatch(simplified(header)) for pattern in (_COEFFICIENTS, _RATIOS))


def weights_in(table: Table) -> dict[str, float]:
    """Each feature's weight. Hazard and odds ratios are logged."""
    genes = name_column(table)
    cells = [table.text(k).tolist() for k in range(len(table.headers))]
    headers = table.headers
    if headers[0] and len(headers) == 2 and np.isfinite(_numbers(headers[1:], table)).all():
        cells = [[header, *column] for header, column in zip(headers, cells, strict=True)]
        headers = ["", ""]  # there was no header
    names, rows = np.array(cells[genes]), _terms(table, cells[genes])
    columns = {k: _numbers(column, table)[rows] for k, column in enumerate(cells) if k != genes}
    names, weights = names[rows], _weights(table.name, headers, columns)
    if (gaps := ~np.isfinite(weights)).any():
        raise UserError(f"{table.name}: {some(names[gaps])} have no usable weight. Correct them.")
    distinct, counts = np.unique(names, return_counts=True)
    if counts.max() > 1:
        raise UserError(
            f"{table.name}: {some(distinct[counts > 1])} appear more than once. Keep one of each."
        )
    return dict(zip(names.tolist(), weights.tolist(), strict=True))


def name_column(table: Table) -> int:
    named = [k for k, key in enumerate(table.keys) if NAMES.fullmatch(key)]
    if named:
        return next((k for k in named if not table.keys[k].endswith("id")), named[0])
    counts_rows = np.array_equal(table.text(0), np.arange(1, len(table) + 1).astype(str))
    return 1 if counts_rows and len(table.headers) > 2 else 0


def _terms(table: Table, names: list[str]) -> ndarray:
    """The rows that add to a score's ranking. hetbench's own signature.csv marks the others."""
    rows = np.array([simplified(name) not in ("", "intercept") for name in names], dtype=bool)
    if table.headers[:3] == ["feature", "weight", "kind"]:
        rows &= np.isin(table.text(2), ["feature", "clinical"])
    if not rows.any():
        raise UserError(f"{table.name} names no features. Give it a row for each.")
    return rows


def _numbers(cells: list[str], table: Table) -> ndarray:
    """NaN where a cell is no number. A lone point is how glmnet prints zero."""
    numbers = np.full(len(cells), np.nan)
    for row, cell in enumerate(cells):
        text = cell.translate(_DASHES).replace("- ", "-").replace(table.decimal, ".")
        if text == ".":
            numbers[row] = 0
        elif found := _LEADING_NUMBER.fullmatch(text):
            numbers[row] = float(found[1])
    return numbers


def _weights(file: str, headers: list[str], columns: dict[int, ndarray]) -> ndarray:
    def sole(pattern: re.Pattern[str]) -> int | None:
        found = [k for k in columns if pattern.fullmatch(simplified(headers[k]))]
        if len(found) > 1:
            rivals = some(headers[k] for k in found)
            raise UserError(f"{file}: {rivals} could each be the weights. Keep only one of them.")
        return found[0] if found else None

    if (column := sole(_COEFFICIENTS)) is not None:
        return columns[column]
    if (column := sole(_RATIOS)) is not None:
        if (columns[column] <= 0).any():
            raise UserError(
                f"{file}: {headers[column]} is not always positive, so it holds no ratios. If it "
                "holds their logarithms, call it weight."
            )
        note(f"The weights are the logarithms of the column {headers[column]} of {file}.")
        return np.log(columns[column])
    numeric = [k for k, values in columns.items() if np.isfinite(values).any()]
    column = numeric[0] if len(numeric) == 1 else sole(_ESTIMATES)
    # P-values, ids and ratios never take both signs, nor are they all 1.
    if column is not None:
        values = columns[column]
        if ((values < 0).any() and (values > 0).any()) or (np.abs(values) == 1).all():
            if headers[column]:
                note(f"The weights are the column {headers[column]} of {file}.")
            return values
    raise UserError(
        f"{file} has no column that clearly holds weights"
        + (f", only {some(filter(None, headers))}" if any(headers) else "")
        + ". Head the coefficients `weight`, or hazard ratios `HR`. For directions, write 1 and -1."
    )
