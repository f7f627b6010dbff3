"""A finished sweep's folder: the record from which summaries, reports and tracking are made."""

import copy
import json
import math
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, reduce
from itertools import groupby
from operator import getitem, itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import numpy as np

from hetbench.core.cohort import Draw
from hetbench.core.errors import UserError
from hetbench.core.words import OWN_STEPS_LABEL as OWN_STEPS_LABEL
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
OPTIONS = ["generator", "preprocessor", "model", "validation"]
# Keys that hold for a whole command, and do not affect any score.
COMMAND_KEYS = (
    "experiment", "output", "workers", "dry_run", "analysis", "baselines", "executor", "plugins",
    "replay", "objective", "precision", "max_replicates", "recompute", "fit_timeout",
    "interval_splits", "words",
)  # fmt: skip
# A longer mapping is data, such as a signature's weights, rather than settings.
_MOST_SETTINGS = 50


@dataclass(frozen=True)
class Job:
    """One configuration. `labels` has its option names and swept values."""

    labels: dict[str, Any]
    config: dict[str, Any]
    key: str = ""
    observed: bool = False
    frozen: bool = False  # one fit is scored on real studies that it did not learn from
    leak: bool = False
    fits: int = 0  # over all replicates
    features: int = 0
    data_digest: str = ""
    private: list[str] = field(default_factory=list)  # keys whose values may identify patients
    purpose: str = ""  # why an analysis added this job, if it stands outside the grid
    named_metrics: list[str] = field(default_factory=list)  # keys of those that the user chose
    records: list[str] = field(default_factory=list)  # the recording metrics that apply to it

    def setting(self, key: str) -> Any:
        """A label or, failing that, the configured value under a dotted key; None if neither."""
        if key in self.labels:
            return self.labels[key]
        node: Any = self.config
        for part in key.split("."):
            node = node.get(part) if isinstance(node, dict) else None
        return node

    def is_private(self, key: str) -> bool:
        """Whether the value under this dotted key is, holds or is part of a private one."""
        return any(
            f"{key}.".startswith(f"{own}.") or own.startswith(f"{key}.") for own in self.private
        )

    @property
    def draws(self) -> str:
        """Equal for jobs that meet the same cohorts."""
        return repr([self.config[key] for key in ("data", "generator", "seed")])

    def with_settings(self, settings: dict[str, Any]) -> "Job":
        """A copy with new values under dotted keys, which then label it."""
        config = copy.deepcopy(self.config)
        for key, value in settings.items():
            *parents, leaf = key.split(".")
            reduce(getitem, parents, config)[leaf] = value
        labels = {key: value for key, value in settings.items() if key != "replicates"}
        return replace(self, labels=self.labels | labels, config=config)

    def labelled_by(self, keys: Iterable[str]) -> "Job":
        found = {key: self.setting(key) for key in keys}
        labels = {k: str(v) if isinstance(v, list | dict) else v for k, v in found.items()}
        return replace(self, labels=labels)

    def flat_config(self) -> Iterator[tuple[str, Any]]:
        """The settings that can affect a score, under their dotted keys."""
        pending = [(k, v) for k, v in reversed(self.config.items()) if k not in COMMAND_KEYS]
        while pending:
            key, value = pending.pop()
            if isinstance(value, dict) and len(value) <= _MOST_SETTINGS:
                pending += [(f"{key}.{name}", inner) for name, inner in reversed(value.items())]
            else:
                yield key, value


@dataclass(frozen=True)
class MetricInfo:
    title: str
    direction: str | None
    low: float | None
    high: float | None
    horizon: float | None = None  # the end of the period that it scores, if all jobs agree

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
        return [key for key in self.labels if len({job.labels[key] for job in self.jobs}) > 1]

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
