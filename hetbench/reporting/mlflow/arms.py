"""Each arm of a sweep's jobs, as the params, metrics and files of an MLflow run.

A sweep may have thousands, so their rows are plain tuples: pandas would cost milliseconds for each.
"""

import csv
import io
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from hetbench.core.inference.means import ARM
from hetbench.core.job import Job
from hetbench.core.plotting import label
from hetbench.core.registry import COMPONENT
from hetbench.core.sweep import Sweep
from hetbench.reporting.mlflow.names import legal, metric_name
from hetbench.reporting.mlflow.runs import Subject, digest

# By metric name and replicate.
Replicates = dict[str, dict[int, float]]
# A curve with more times than this is only an artifact.
_MOST_TIMES = 5
_LONGEST_PARAM = 6000
_LONGEST_DIGEST = 12
_ERRORS = ("mcse", "ci_low", "ci_high")
_COUNTS = ("n_undefined", "n_failed")
_STATISTICS = ["metric", "time", "mean", "sd", "mcse", "q025", "q975", "n", *_COUNTS]
_STATISTICS += ["ci_low", "ci_high"]
# The fewest words that may tell a job's arms apart come first.
_ARM_NAMES = [[], ["estimator"], ["test"], ["train"], ["train", "test"], ARM]


@dataclass(frozen=True, eq=False)
class Origin:
    """What the arms of a job share."""

    index: int
    job: Job

    @cached_property
    def settings(self) -> str:
        """A digest of what the user chose, but for the number of replicates."""
        return digest([item for item in self.job.flat_config() if item[0] != "replicates"])

    @cached_property
    def params(self) -> dict[str, str]:
        public = {
            key: value
            for key, value in self.job.flat_config()
            if not (key.endswith(COMPONENT) or self.job.is_private(key))
        }
        every = public | self.job.labels
        return {legal(key): label(value)[:_LONGEST_PARAM] for key, value in every.items()}

    @cached_property
    def datasets(self) -> list[tuple[str, str]]:
        """The name and the digest of the data that the job loaded, if it loaded any."""
        data = self.job.config["data"]
        if data[COMPONENT] == "none":
            return []
        name = Path(data.get("path") or "").name or data[COMPONENT]
        return [(name, self.job.data_digest[:_LONGEST_DIGEST])]


@dataclass(frozen=True, eq=False)
class Arm:
    origin: Origin
    place: dict[str, str]  # its train, test and estimator
    named_by: list[str]  # the keys of `place` that tell it from the job's other arms
    summary: list[Any]  # rows with the fields of `_STATISTICS`

    @cached_property
    def subject(self) -> Subject:
        job = self.origin.job
        identity = (job.key, job.config["replicates"], self.place)
        return Subject(identity, self.summary, (self.origin.settings, self.place), [job])

    @cached_property
    def scalars(self) -> dict[str, Any]:
        """The summary's rows that become metrics, by the metric's name."""
        times = Counter(row.metric for row in self.summary)
        brief = [row for row in self.summary if times[row.metric] <= _MOST_TIMES]
        return {metric_name(row.metric, row.time): row for row in brief}

    @cached_property
    def details(self) -> dict[str, float]:
        """Each mean's errors, limits and counts. MLflow charts them in a section that is named
        after the metric, so the mean stands among them too."""
        found: dict[str, float] = {}
        for name, row in self.scalars.items():
            own = {key: getattr(row, key) for key in _ERRORS if not math.isnan(getattr(row, key))}
            own |= {key: getattr(row, key) for key in _COUNTS if getattr(row, key)}
            found |= {f"{name}/{key}": float(v) for key, v in (own | {"mean": row.mean}).items()}
        return found

    def metrics(self, replicates: Replicates) -> dict[str, dict[int, float]]:
        means = {name: row.mean for name, row in self.scalars.items()}
        steps = {f"replicate/{name}": replicates[name] for name in self.scalars}
        return {name: {0: value} for name, value in (means | self.details).items()} | steps

    def files(self, replicates: Replicates) -> dict[str, str]:
        steps = sorted({step for own in replicates.values() for step in own})
        rows = ([step, *(own.get(step) for own in replicates.values())] for step in steps)
        files = {"replicates.csv": _csv_text(["replicate", *replicates], rows)}
        if curves := [row for row in self.summary if not math.isnan(row.time)]:
            files["curves.csv"] = _csv_text(_STATISTICS, curves)
        return files


def arms_of(sweep: Sweep) -> list[Arm]:
    summary = sweep.summary
    owners = summary[["job", *ARM]].itertuples(index=False, name=None)
    by_job: dict[int, dict[Any, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for owner, row in zip(owners, summary[_STATISTICS].itertuples(index=False), strict=True):
        by_job[owner[0]][owner[1:]].append(row)
    arms = []
    for index, own in by_job.items():
        origin = Origin(index, sweep.jobs[index])
        places = [dict(zip(ARM, place, strict=True)) for place in own]
        named_by = next(keys for keys in _ARM_NAMES if _tells_apart(keys, places))
        for place, rows in zip(places, own.values(), strict=True):
            arms.append(Arm(origin, place, named_by, rows))
    return arms


def _tells_apart(keys: list[str], places: list[dict[str, str]]) -> bool:
    return len({tuple(place[key] for key in keys) for place in places}) == len(places)


class ReplicateReader:
    """Reads a sweep's replicates once through, and only as far as they are asked for."""

    def __init__(self, sweep: Sweep) -> None:
        self._jobs = groupby(_rows_of(sweep.folder / "replicates.parquet"), itemgetter(0))
        self._index = -1
        self._arms: dict[tuple[str, ...], Replicates] = {}

    def of(self, arm: Arm) -> Replicates:
        """Arms must come in the order of their jobs."""
        if arm.origin.index != self._index:
            self._index, rows = next(job for job in self._jobs if job[0] == arm.origin.index)
            self._arms = defaultdict(lambda: defaultdict(dict))
            for _, train, test, estimator, metric, time, step, value in rows:
                self._arms[train, test, estimator][metric_name(metric, time)][step] = value
        return self._arms[tuple(arm.place.values())]


def _rows_of(path: Path) -> Iterator[tuple[Any, ...]]:
    columns = ["job", *ARM, "metric", "time", "replicate", "value"]
    with pq.ParquetFile(path) as file:
        for batch in file.iter_batches(columns=columns, use_threads=False):
            values = (batch[name].to_numpy(zero_copy_only=False).tolist() for name in columns)
            yield from zip(*values, strict=True)


def _csv_text(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Their only texts are metrics' names, so no cell needs guarding against spreadsheets."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(header)
    writer.writerows([cell if cell == cell else None for cell in row] for row in rows)
    return text.getvalue()
