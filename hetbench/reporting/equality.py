"""Compare the numbers in the folders of two runs of one sweep."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from hetbench.core.errors import some
from hetbench.core.sweep import Sweep

# Other processors add in another order.
_ROUNDING = 1e-9
# These hold no results.
_NOT_COMPARED = ("problems.csv", "columns.csv")


@dataclass(frozen=True)
class Comparison:
    """For each table, its largest difference; infinite if its rows or columns differ."""

    differences: dict[str, float]

    @property
    def equal(self) -> bool:
        return max(self.differences.values()) <= _ROUNDING

    def __str__(self) -> str:
        tables = some(self.differences, 20)
        if not (largest := max(self.differences.values())):
            return f"The numbers are equal, to the last digit, in {tables}."
        if self.equal:
            return f"The numbers are equal, but for rounding of up to {largest:.1g}, in {tables}."
        parts = (
            f"{name} {'in which numbers it has' if np.isinf(size) else f'by up to {size:.2g}'}"
            for name, size in self.differences.items()
            if size > _ROUNDING
        )
        return f"The numbers differ: {some(parts, 20)}."


def compare_folders(first: Sweep, second: Sweep) -> Comparison:
    """Every replicate and every table of the first. Times are left out: a column of
    them must have `seconds` in its name."""
    files = [first.folder / "replicates.parquet", *sorted(first.folder.glob("*.csv"))]
    return Comparison(
        {
            file.name: _difference(_numbers(file), _numbers(second.folder / file.name))
            for file in files
            if file.name not in _NOT_COMPARED
        }
    )


def _numbers(file: Path) -> pd.DataFrame:
    if not file.is_file():
        return pd.DataFrame()
    table = pd.read_parquet(file) if file.suffix == ".parquet" else pd.read_csv(file)
    numbers = table.select_dtypes("number")
    return numbers[[column for column in numbers if "seconds" not in column]]


def _difference(first: pd.DataFrame, second: pd.DataFrame) -> float:
    if len(first) != len(second) or not set(first) <= set(second):
        return np.inf
    old, new = first.to_numpy(float), second[first.columns].to_numpy(float)
    unequal = (old != new) & ~(np.isnan(old) & np.isnan(new))
    return float(
        np.nan_to_num(np.abs(old[unequal] - new[unequal]), nan=np.inf, posinf=np.inf).max(initial=0)
    )
