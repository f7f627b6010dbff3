"""A finished sweep's folder: the record from which summaries, reports and tracking are made."""

import json
import math
import os
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import numpy as np

from hetbench.core.cohort import Draw
from hetbench.core.errors import UserError
from hetbench.core.job import Job, varying_labels
from hetbench.core.words import Words

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

    from hetbench.core.workflow import Fitted

Result = TypeVar("Result")
# The version of the store's and the sweep folder's layout.
FORMAT = 1
MANIFEST = "sweep.json"
# The table with each successful fit's seconds. It alone differs between equal runs.
FIT_TIMES = "fit_times"
# The name of a scorecard's sweep, of its analysis, and of its jobs' purpose.
SCORECARD = "scorecard"


@dataclass(frozen=True)
class MetricInfo:
    title: str
    direction: str | None
    low: float | None
    high: float | None
    horizon: float | None = None  # the end of the period that it scores, if all jobs agree

    @property
    def sign(self) -> int:
        """-1 if lower is better, and otherwise 1."""
        return -1 if self.direction == "lower" else 1

    def within(self, values: Any) -> Any:
        """A number, array or column, cut off at the ends of the metric's range."""
        low = -math.inf if self.low is None else self.low
        return np.clip(values, low, math.inf if self.high is None else self.high)


@dataclass(frozen=True)
class Manifest:
    """Everything about a sweep but its numbers."""

    name: str
    title: str
    description: str
    published: list[dict[str, Any]]
    command: str
    changed: list[str]  # keys by which the command departs from the experiment's design
    jobs: list[Job]
    metrics: dict[str, MetricInfo]
    caveats: list[str]
    skipped: list[str]
    sources: list[str]
    versions: dict[str, str]
    started: str = ""
    seconds: float = 0.0
    computed: int = 0  # replicates, summed over jobs, that were not already stored
    format: int = FORMAT
    alerts: list[str] = field(default_factory=list)  # findings in the data, which open the report
    output: str = ""  # the output folder, if the sweep's own lies elsewhere than within it
    time_unit: str | None = None  # of the outcome, if all data state the same
    words: dict[str, str] = field(default_factory=dict)  # that the components declare
    # What each component is, by `kind=name`: the first line of its docstring.
    meanings: dict[str, str] = field(default_factory=dict)
    foreign: list[str] = field(default_factory=list)  # those among them that are not hetbench's
    data_notes: list[str] = field(default_factory=list)  # caveats on how the data were read
    outcome: str | None = None  # its kind, if all data have the same
    clinical: list[str] = field(default_factory=list)  # covariates, if all data have the same
    tunes: bool = False  # whether any model is known to choose its own settings

    def write(self, folder: Path) -> None:
        (folder / MANIFEST).write_text(json.dumps(asdict(self), indent=1), encoding="utf-8")


@dataclass(frozen=True)
class Finding:
    """One result of an analysis. `name` names its files. A `private` one holds values or ids of
    single patients, and is never sent to MLflow. `headline` has paragraphs that answer the
    sweep's question; they open the report and close the terminal's output. A paragraph that
    begins with a short question, or a label and a colon, has that in bold. The table keeps its
    code names, which the page puts into words."""

    name: str
    title: str
    text: str = ""
    table: "DataFrame | None" = None
    figure: "Figure | None" = None
    private: bool = False
    local_files: dict[str, str] = field(default_factory=dict)  # further text files, by name
    headline: list[str] = field(default_factory=list)
    # In the report: right below the headlines, among the analyses, or there with its table folded.
    display: Literal["first", "plain", "folded"] = "plain"
    shown: "DataFrame | None" = None  # what the page shows in place of `table`, which is the CSV
    withheld_as: str = ""  # how MLflow's copy names a private finding, if not by its title


@dataclass(frozen=True, eq=False)
class Sweep:
    """Reads a finished sweep's folder. Every table's column `job` is an index to `jobs`."""

    folder: Path
    manifest: Manifest = field(repr=False)
    # Gives a job's `generator`, its `setup`, its `dataset` and `draw(replicate)`.
    source_of: Callable[[Job], Any] | None = field(default=None, repr=False)
    fit_of: Callable[[Job], Any] | None = field(default=None, repr=False)
    revisitor: Callable[[Job, Any, bool], Any] | None = field(default=None, repr=False)

    @classmethod
    def open(cls, folder: Path) -> "Sweep":
        if not (folder / MANIFEST).is_file():
            raise UserError(
                f"{folder} is not a finished sweep: it has no {MANIFEST}. "
                "Name a folder such as outputs/EXPERIMENT/TIMESTAMP."
            )
        stored = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
        require_known_format(stored["format"], folder)
        stored["jobs"] = [Job(**job) for job in stored["jobs"]]
        stored["metrics"] = {name: MetricInfo(**info) for name, info in stored["metrics"].items()}
        return cls(folder, Manifest(**stored))

    @property
    def output(self) -> Path:
        """The folder of the store and of MLflow's database."""
        return Path(self.manifest.output or os.path.normpath(self.folder / ".." / ".."))

    @property
    def jobs(self) -> list[Job]:
        return self.manifest.jobs

    @property
    def config(self) -> dict[str, Any]:
        """The first job's configuration, for the keys that all jobs share."""
        return self.jobs[0].config

    @property
    def labels(self) -> list[str]:
        """The columns that tell jobs apart."""
        return list(self.jobs[0].labels)

    @cached_property
    def varying(self) -> list[str]:
        """Those of `labels` that take more than one value."""
        return varying_labels(self.jobs)

    @cached_property
    def words(self) -> Words:
        return Words.of(self.manifest)

    def source(self, job: int) -> Any:
        assert self.source_of is not None
        return self.source_of(self.jobs[job])

    def final_fit(self, job: int) -> Any:
        """A job's recipe fitted to its whole cohort or, if the job is frozen, the fit that it
        validated: a `SavedModel`, or the reason why there is none."""
        assert self.fit_of is not None
        return self.fit_of(self.jobs[job])

    def revisit(
        self, job: int, work: "Callable[[list[Fitted]], Result]", final: bool = False
    ) -> Result:
        """What `work` makes of the fits of a job's first replicate, or else of its `final` fit
        alone. Raises `FitFailed` if there is none."""
        assert self.revisitor is not None
        return self.revisitor(self.jobs[job], work, final)

    def draw(self, job: int, replicate: int = 0) -> Draw:
        """The cohorts that a job saw. Their data must still be where they were."""
        return self.source(job).draw(replicate)

    def table(self, name: str = "replicates", **where: Any) -> "DataFrame":
        """A stored table, optionally only the rows whose columns have the given values."""
        import pandas as pd

        filters = [
            (column, "in", list(value) if isinstance(value, list | tuple) else [value])
            for column, value in where.items()
        ]
        return pd.read_parquet(self.folder / f"{name}.parquet", filters=filters or None)

    def by_job(
        self, name: str = "replicates", columns: list[str] | None = None
    ) -> Iterator[tuple[int, "DataFrame"]]:
        """A stored table, one job at a time, which keeps memory small."""
        import pandas as pd

        if not (file := self.folder / f"{name}.parquet").exists():  # no job recorded anything
            return
        for job, pieces in groupby(_pieces_by_job(file, columns), itemgetter(0)):
            yield job, pd.concat([rows for _, rows in pieces], ignore_index=True)

    @cached_property
    def summary(self) -> "DataFrame":
        return self.table("summary")


def _pieces_by_job(path: Path, columns: list[str] | None) -> Iterator[tuple[int, "DataFrame"]]:
    """A row group may hold several jobs, and a job may span several groups."""
    import pyarrow.parquet as pq

    with pq.ParquetFile(path) as file:
        for group in range(file.num_row_groups):
            jobs = file.read_row_group(group, ["job"])["job"].to_numpy()
            rows = file.read_row_group(group, columns).to_pandas()
            yield from ((int(job), own) for job, own in rows.groupby(jobs, sort=False))


def require_known_format(found: int, folder: Path) -> None:
    if found > FORMAT:
        raise UserError(
            f"{folder} was written in format {found} by a newer hetbench; this one reads up to "
            f"{FORMAT}. Upgrade hetbench, or choose another folder with output=..."
        )
