"""Gather a sweep's stored scores into the tables of its own folder, one job at a time."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hetbench.core.sweep_tables import TableWriter
from hetbench.engine.plan import Plan, Planned
from hetbench.engine.store import Store
from hetbench.engine.summary import SUMMARY_ROW, summarize

_ESTIMATE = ["replicate", *SUMMARY_ROW, "value", "n_undefined", "n_failed"]
_PROBLEM = ["state", "metric", "reason"]
_SPLITS_AT_ONCE = 2000


def collect(plan: Plan, store: Store, folder: Path, extras: Collection[str]) -> None:
    """Write `replicates`, `summary`, `problems`, recorded tables, and `scores` if in `extras`."""
    metrics = plan.metrics
    with TableWriter(folder, [planned.job for planned in plan.jobs]) as writer:
        for index, planned in enumerate(plan.jobs):
            estimates, problems = [], []
            for block in _blocks(planned):
                stored: Any = store.read(planned, block)
                rows = stored.to_pandas()
                scores = rows[rows["metric"] != ""]
                own = _estimates(planned, scores)
                writer.add("replicates", index, own[_ESTIMATE])
                if "scores" in extras:
                    writer.add("scores", index, scores)
                for name in planned.workflow.recorders:
                    if (records := store.read(planned, block, name)) is not None:
                        writer.add_unlabelled(name, index, records)
                estimates.append(own)
                problems.append(_problems(rows))
            summary = summarize(pd.concat(estimates, ignore_index=True), metrics)
            writer.add("summary", index, summary.assign(leak=planned.job.leak))
            writer.add("problems", index, _counted(pd.concat(problems)))


def _blocks(planned: Planned) -> list[range]:
    """The replicates whose scores are in memory together. An observed cohort's interval for the
    sampling of patients needs them all."""
    every = range(planned.replicates)
    size = len(every) if planned.job.observed else max(_SPLITS_AT_ONCE // planned.splits, 1)
    return [every[start : start + size] for start in every[::size]]


def _estimates(planned: Planned, scores: pd.DataFrame) -> pd.DataFrame:
    metrics = planned.workflow.metrics
    of_the_fit = [name for name, metric in metrics.items() if "signature" in metric.needs]
    directions = {name: metric.direction for name, metric in metrics.items()}
    described = scores.assign(
        direction=scores["metric"].map(directions), of_fit=scores["metric"].isin(of_the_fit)
    )
    estimates = planned.workflow.validation.combine(described)
    estimates = estimates.reindex(columns=[*_ESTIMATE, "patient_se", "patient_df"])
    # In a simulation the replicates already sample patients.
    without = estimates["metric"].isin(of_the_fit) | (not planned.job.observed)
    estimates.loc[without, "patient_se"] = np.nan
    return estimates


def _problems(rows: pd.DataFrame) -> pd.DataFrame:
    """Each fit's reasons for a failure, an undefined score or a note."""
    bad = rows[rows["state"] != "ok"]
    bad = bad.assign(metric=bad["metric"].where(bad["state"] == "undefined", ""))
    return bad[["replicate", "split", *_PROBLEM]].drop_duplicates()


def _counted(problems: pd.DataFrame) -> pd.DataFrame:
    replicates = problems.groupby(_PROBLEM, sort=False)["replicate"]
    return replicates.agg(fits="size", first_replicate="min").astype(int).reset_index()
