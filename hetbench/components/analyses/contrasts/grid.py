"""One quantity over a sweep's whole grid."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from hetbench.core.inference.estimates import Estimates
from hetbench.core.sweep import Sweep

if TYPE_CHECKING:
    from pandas import DataFrame

# Columns of `Grid.cells` that are no labels.
JOB, SCORED = "job", "scored"


@dataclass(frozen=True, eq=False)
class Grid:
    """Each row of `cells` has the labels of the column of `estimates` with the same number. It
    also has the `job`, and the share of that job's replicates that were `scored`."""

    cells: "DataFrame"
    estimates: Estimates

    @classmethod
    def of(cls, sweep: Sweep, by_job: Mapping[int, Estimates]) -> "Grid":
        """The levels of the jobs' columns, such as `train`, become labels too."""
        import pandas as pd

        parts: Any = by_job
        joined = Estimates.joined(parts, JOB)
        arms = joined.replicates.columns.to_frame(index=False)
        jobs = [sweep.jobs[job] for job in arms[JOB]]
        labels = [{key: job.labels[key] for key in sweep.varying} for job in jobs]
        cells = pd.DataFrame(labels, arms.index, dtype=object).join(arms)
        planned = [job.config["replicates"] for job in jobs]
        cells[SCORED] = joined.replicates.count().to_numpy() / planned
        numbered = joined.reshaped(lambda table: table.set_axis(cells.index, axis=1))
        return cls(cells[cells[SCORED] > 0], numbered)

    @property
    def varying(self) -> list[str]:
        """The labels that take more than one value."""
        labels = self.cells.drop(columns=[JOB, SCORED])
        return [key for key in labels if labels[key].nunique(dropna=False) > 1]

    def where(self, kept: Any) -> "Grid":
        return replace(self, cells=self.cells[kept])

    def split(self, keys: list[str]) -> Iterator[tuple[dict[str, Any], "Grid"]]:
        """A grid for each combination of those `keys` that vary, with its labels."""
        if not (keys := [key for key in keys if key in self.varying]):
            yield {}, self
            return
        for _, cells in self.cells.groupby(keys, sort=False, dropna=False):
            yield cells[keys].to_dict("records")[0], replace(self, cells=cells)

    def mean(self, cells: "DataFrame | None" = None) -> Estimates:
        """Over these or else all cells, with equal weights."""
        return self.estimates.pick((self.cells if cells is None else cells).index).averaged()
