"""Gather a sweep's stored scores into the tables of its own folder, one job at a time."""

from collections.abc import Collection
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pandas as pd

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


def collect(plan: Plan, store: Store, folder: Path, extras: Collection[str]) -> None:
    """Write `replicates`, `summary`, `problems`, `fit_times`, recorded tables, and `scores` if in
    `extras`; for observed cohorts also `sampling`, and the halves' tables."""
    with TableWriter(folder, [planned.job for planned in plan.jobs]) as writer:
        for index, planned in enumerate(plan.jobs):
            _Collector(store, writer, index, "scores" in extras).collect(planned)


@dataclass(frozen=True)
class _Collector:
    store: Store
    writer: TableWriter
    index: int  # of the job
    keeps_scores: bool

    def collect(self, planned: Planned) -> None:
        estimates, problems = [], []
        for block in _blocks(planned):
            rows = self._read(planned, block)
            estimates.append(_estimates(planned, rows))
            self.writer.add("replicates", self.index, estimates[-1][_ESTIMATE])
            problems.append(_problems(rows))
            if (times := self.store.read(planned, block, FIT_TIMES)) is not None:
                self.writer.add_unlabelled(FIT_TIMES, self.index, times)
        every = pd.concat(estimates, ignore_index=True)
        summary = summarize(every)
        if planned.job.frozen:
            if (influences := self.store.read(planned, range(1), frozen.TABLE)) is not None:
                summary = with_frozen_intervals(summary, influences.to_pandas())
        elif planned.job.observed:
            halves, sampling = self._halves(planned)
            self.writer.add(SAMPLING, self.index, pd.DataFrame([asdict(sampling)]))
            metrics = planned.workflow.metrics_of_predictions
            summary = with_intervals(summary, every, halves, sampling, metrics)
        self.writer.add("summary", self.index, summary.assign(leak=planned.job.leak))
        self.writer.add("problems", self.index, _counted(pd.concat(problems)))

    def _halves(self, planned: Planned) -> tuple[pd.DataFrame, Sampling]:
        if (halves := planned.halves) is None:
            return pd.DataFrame(columns=_ESTIMATE), Sampling("interval_splits is 0")
        rows = self._read(halves, range(halves.replicates), HALF)
        checks = rows["metric"] == EMPTY_FIT
        estimates = _estimates(halves, rows[~checks])
        estimates = estimates.loc[~estimates["seen"], _ESTIMATE]
        self.writer.add(HALF + "replicates", self.index, estimates)
        empty = rows.loc[checks, "value"].dropna()
        return estimates, Sampling(_obstacle(rows), empty.mean() if len(empty) else 0.0)

    def _read(self, planned: Planned, block: range, prefix: str = "") -> pd.DataFrame:
        """The stored score rows. The tables that analyses read are copied on the way."""
        stored: Any = self.store.read(planned, block)
        rows = stored.to_pandas()
        if self.keeps_scores:
            self.writer.add(prefix + "scores", self.index, rows[rows["metric"] != ""])
        for name in planned.workflow.recorders:
            if (records := self.store.read(planned, block, name)) is not None:
                self.writer.add_unlabelled(prefix + name, self.index, records)
        return rows


def _blocks(planned: Planned) -> list[range]:
    """The replicates whose scores are in memory together."""
    every, size = range(planned.replicates), max(_SPLITS_AT_ONCE // planned.splits, 1)
    return [every[start : start + size] for start in every[::size]]


def _estimates(planned: Planned, rows: pd.DataFrame) -> pd.DataFrame:
    """Those that change when the scores of training samples are withheld are marked as `seen`."""
    metrics, validation = planned.workflow.metrics, planned.workflow.validation
    of_the_fit = metrics.keys() - planned.workflow.metrics_of_predictions.keys()
    directions = {name: metric.direction for name, metric in metrics.items()}
    scores = rows[rows["metric"] != ""]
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
    return bad[["replicate", "split", *_PROBLEM]].drop_duplicates()


def _counted(problems: pd.DataFrame) -> pd.DataFrame:
    replicates = problems.groupby(_PROBLEM, sort=False)["replicate"]
    return replicates.agg(fits="size", first_replicate="min").astype(int).reset_index()
