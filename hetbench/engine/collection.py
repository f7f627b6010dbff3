"""Gather a sweep's stored scores into the tables of its own folder.

Each step of pandas costs a millisecond however few its rows, so small jobs take them together. In
every table here, the column `job` is an index to the plan's jobs.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from hetbench.core.inference import frozen
from hetbench.core.inference.estimates import HALF, SAMPLING, Sampling
from hetbench.core.inference.halves import EMPTY_FIT
from hetbench.core.inference.intervals import TOO_FEW
from hetbench.core.inference.means import SUMMARY_ROW
from hetbench.core.sweep import FIT_TIMES
from hetbench.core.sweep_tables import TableWriter
from hetbench.engine.plan import Plan, Planned
from hetbench.engine.store import Store
from hetbench.engine.summary import summarize, with_frozen_intervals, with_intervals

_ROW = ["replicate", *SUMMARY_ROW]
_ESTIMATE = [*_ROW, "value", "n_undefined", "n_failed"]
_PROBLEM = ["state", "metric", "reason"]
_SPLITS_AT_ONCE = 2000

# Some of the plan's jobs, by their index.
Jobs = dict[int, Planned]


def collect(plan: Plan, store: Store, folder: Path, extras: Collection[str]) -> None:
    """Write `replicates`, `summary`, `problems`, `fit_times`, recorded tables, and `scores` if in
    `extras`; for observed cohorts also `sampling`, and the halves' tables."""
    with TableWriter(folder, [planned.job for planned in plan.jobs]) as writer:
        for jobs in _neighbours(plan):
            _Collector(store, writer, "scores" in extras).collect(jobs)


def _neighbours(plan: Plan) -> Iterator[Jobs]:
    """Runs of jobs whose scores fit in memory together. A large job is alone."""
    jobs: Jobs = {}
    splits = 0
    for index, planned in enumerate(plan.jobs):
        own = sum(part.splits * part.replicates for part in (planned, planned.halves) if part)
        if jobs and splits + own > _SPLITS_AT_ONCE:
            yield jobs
            jobs, splits = {}, 0
        jobs[index] = planned
        splits += own
    yield jobs


def _blocks(jobs: Jobs) -> Iterator[slice]:
    """The replicates whose scores are in memory together. Only a large job has several blocks."""
    longest = max(jobs.values(), key=lambda planned: planned.replicates)
    size = max(_SPLITS_AT_ONCE // longest.splits, 1)
    return (slice(start, start + size) for start in range(0, longest.replicates, size))


@dataclass(frozen=True)
class _Collector:
    store: Store
    writer: TableWriter
    keeps_scores: bool

    def collect(self, jobs: Jobs) -> None:
        estimates, problems = [], []
        for block in _blocks(jobs):
            rows = self._read(jobs, block)
            estimates.append(_estimates(jobs, rows))
            self._write("replicates", estimates[-1].drop(columns="seen"))
            problems.append(_problems(rows))
        every = pd.concat(estimates, ignore_index=True)
        summary = self._with_intervals(jobs, summarize(every), every)
        leaking = [index for index, planned in jobs.items() if planned.job.leak]
        self._write("summary", summary.assign(leak=summary["job"].isin(leaking)))
        self._write("problems", _counted(pd.concat(problems)))

    def _with_intervals(
        self, jobs: Jobs, summary: pd.DataFrame, estimates: pd.DataFrame
    ) -> pd.DataFrame:
        observed = {index: planned for index, planned in jobs.items() if planned.job.observed}
        halves, samplings = self._halves(observed)
        parts = [summary[~summary["job"].isin(observed)]]
        for index, planned in observed.items():
            own = _of_job(summary, index)
            if not planned.job.frozen:
                tables = _of_job(estimates, index), _of_job(halves, index)
                metrics = planned.workflow.metrics_of_predictions
                own = with_intervals(own, *tables, samplings[index], metrics)
            elif (influences := self.store.read(planned, range(1), frozen.TABLE)) is not None:
                own = with_frozen_intervals(own, influences.to_pandas())
            parts.append(own)
        return _by_job(parts)

    def _halves(self, jobs: Jobs) -> tuple[pd.DataFrame, dict[int, Sampling]]:
        """The estimates in the halves of the patients, and how each job's halves fared."""
        estimates = pd.DataFrame(columns=["job", *_ESTIMATE])
        refitted = [index for index, planned in jobs.items() if not planned.job.frozen]
        samplings = dict.fromkeys(refitted, Sampling("interval_splits is 0"))
        if halves := {index: planned.halves for index, planned in jobs.items() if planned.halves}:
            rows = self._read(halves, slice(None), HALF)
            estimates = _estimates(halves, rows[rows["metric"] != EMPTY_FIT])
            estimates = estimates[~estimates.pop("seen")]
            self._write(HALF + "replicates", estimates)
            samplings |= {index: _sampling(_of_job(rows, index)) for index in halves}
        if samplings:
            self.writer.add(SAMPLING, refitted, pd.DataFrame(map(asdict, samplings.values())))
        return estimates, samplings

    def _read(self, jobs: Jobs, block: slice, prefix: str = "") -> pd.DataFrame:
        """The stored score rows. The tables that analyses read are copied on the way."""
        scores: list[Any] = []
        for index, planned in jobs.items():
            replicates = range(planned.replicates)[block]
            scores.append(self.store.read(planned, replicates))
            for name in [*planned.workflow.recorders, *([] if prefix else [FIT_TIMES])]:
                if (records := self.store.read(planned, replicates, name)) is not None:
                    self.writer.add_unlabelled(prefix + name, index, records)
        rows = pa.concat_tables(scores).combine_chunks().to_pandas()
        rows["job"] = np.repeat(list(jobs), list(map(len, scores)))
        if self.keeps_scores:
            self._write(prefix + "scores", rows[rows["metric"] != ""])
        return rows

    def _write(self, name: str, rows: pd.DataFrame) -> None:
        self.writer.add(name, rows["job"].to_numpy(int), rows.drop(columns="job"))


def _of_job(rows: pd.DataFrame, index: int) -> pd.DataFrame:
    return rows[rows["job"] == index].reset_index(drop=True)


def _by_job(parts: list[pd.DataFrame]) -> pd.DataFrame:
    """One table, in the order of the jobs."""
    whole = pd.concat([part for part in parts if len(part)] or parts[:1])
    return whole.sort_values("job", kind="stable", ignore_index=True)


def _estimates(jobs: Jobs, rows: pd.DataFrame) -> pd.DataFrame:
    """The replicates of jobs that are alike go to their validation as if they were one job's."""
    scores = rows[rows["metric"] != ""]
    roles, alike = defaultdict(set), defaultdict(list)
    for index, role in scores[["job", "role"]].drop_duplicates().itertuples(index=False):
        roles[index].add(role)
    for index, planned in jobs.items():
        alike[_manner(planned), frozenset(roles[index])].append(index)
    parts = []
    for indices in alike.values():
        own = scores[scores["job"].isin(indices)]
        span = max(jobs[index].replicates for index in indices)
        numbers = own.pop("job").sub(indices[0]) * span + own["replicate"]
        found = _combined(jobs[indices[0]], own.assign(replicate=numbers))
        offset, replicate = np.divmod(found["replicate"].to_numpy(int), span)
        parts.append(found.assign(job=offset + indices[0], replicate=replicate.astype(np.int32)))
    return _by_job(parts)


def _manner(planned: Planned) -> Hashable:
    """Equal for jobs whose scores are combined in the same way. A plugin sees one job at a time."""
    workflow = planned.workflow
    if workflow.validation.is_foreign:
        return planned
    directions = tuple((name, metric.direction) for name, metric in workflow.metrics.items())
    of_predictions = tuple(workflow.metrics_of_predictions)
    return planned.validation_key, planned.seen_roles, directions, of_predictions


def _combined(planned: Planned, scores: pd.DataFrame) -> pd.DataFrame:
    """Estimates that change when the scores of training samples are withheld are marked `seen`."""
    metrics, validation = planned.workflow.metrics, planned.workflow.validation
    of_the_fit = metrics.keys() - planned.workflow.metrics_of_predictions.keys()
    directions = {name: metric.direction for name, metric in metrics.items()}
    scores = scores.assign(
        direction=scores["metric"].map(directions), of_fit=scores["metric"].isin(of_the_fit)
    )
    estimates = validation.combine(scores) if len(scores) else scores
    estimates = estimates.reindex(columns=_ESTIMATE).reset_index(drop=True)
    if not (seen := scores["role"].isin(planned.seen_roles)).any():
        return estimates.assign(seen=False)
    honest = validation.combine(scores.assign(value=scores["value"].mask(seen)))
    unseen = estimates[_ROW].merge(honest, "left", _ROW)["value"]
    return estimates.assign(seen=estimates["value"].notna() & (estimates["value"] != unseen))


def _sampling(halves: pd.DataFrame) -> Sampling:
    empty = halves.loc[halves["metric"] == EMPTY_FIT, "value"].dropna()
    return Sampling(_obstacle(halves), empty.mean() if len(empty) else 0.0)


def _obstacle(halves: pd.DataFrame) -> str:
    """The likeliest reason for an estimate to be missing in the halves."""
    if len(reasons := halves.loc[halves["state"] == "failed", "reason"]):
        return f"{TOO_FEW} ({reasons.mode().iloc[0]})"
    # An exception's text may quote a sample, and this is shared.
    return f"{TOO_FEW} (code crashed in them)" if halves["state"].eq("crashed").any() else TOO_FEW


def _problems(rows: pd.DataFrame) -> pd.DataFrame:
    """Each fit's reasons for a failure, an undefined score or a note."""
    bad = rows[rows["state"] != "ok"]
    bad = bad.assign(metric=bad["metric"].where(bad["state"] == "undefined", ""))
    return bad[["job", "replicate", "split", *_PROBLEM]].drop_duplicates()


def _counted(problems: pd.DataFrame) -> pd.DataFrame:
    replicates = problems.groupby(["job", *_PROBLEM], sort=False)["replicate"]
    return replicates.agg(fits="size", first_replicate="min").astype(int).reset_index()
