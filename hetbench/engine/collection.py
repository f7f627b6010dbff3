"""Gather a sweep's stored scores into the tables of its own folder, one job at a time."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hetbench.core.sweep_tables import TableWriter
from hetbench.engine.plan import Plan, Planned
from hetbench.engine.recipe import needs
from hetbench.engine.store import Store
from hetbench.engine.summary import SUMMARY_ROW, summarize

_ESTIMATE = ["replicate", *SUMMARY_ROW, "value", "n_undefined", "n_failed"]


def collect(plan: Plan, store: Store, folder: Path, extras: Collection[str]) -> None:
    """Write `replicates`, `summary`, `problems`, recorded tables, and `scores` if in `extras`."""
    metrics = plan.metrics
    with TableWriter(folder, [planned.job for planned in plan.jobs]) as writer:
        for index, planned in enumerate(plan.jobs):
            rows: Any = store.read(planned)
            rows = rows.to_pandas()
            scores = rows[rows["metric"] != ""]
            estimates = _estimates(planned, scores)
            tables = {
                "replicates": estimates[_ESTIMATE],
                "summary": summarize(estimates, metrics).assign(leak=planned.job.leak),
                "problems": _problems(rows),
                **({"scores": scores} if "scores" in extras else {}),
            }
            for name, table in tables.items():
                writer.add(name, index, table)
            for name in planned.recipe.recorders:
                if (records := store.read(planned, name)) is not None:
                    writer.add_unlabelled(name, index, records)


def _estimates(planned: Planned, scores: pd.DataFrame) -> pd.DataFrame:
    metrics = planned.recipe.metrics
    of_the_fit = [name for name, metric in metrics.items() if needs(metric, "signature")]
    directions = {name: getattr(metric, "direction", None) for name, metric in metrics.items()}
    described = scores.assign(
        direction=scores["metric"].map(directions), of_fit=scores["metric"].isin(of_the_fit)
    )
    estimates = planned.recipe.validation.combine(described)
    estimates = estimates.reindex(columns=[*_ESTIMATE, "patient_se", "patient_df"])
    # In a simulation the replicates already sample patients.
    without = estimates["metric"].isin(of_the_fit) | (not planned.job.observed)
    estimates.loc[without, "patient_se"] = np.nan
    return estimates


def _problems(rows: pd.DataFrame) -> pd.DataFrame:
    """How often each reason for a failure, an undefined score or a note came up."""
    bad = rows[rows["state"] != "ok"]
    bad = bad.assign(metric=bad["metric"].where(bad["state"] == "undefined", ""))
    kinds = ["state", "metric", "reason"]
    per_fit = bad.drop_duplicates(["replicate", "split", *kinds])
    counted = per_fit.groupby(kinds, sort=False)["replicate"].agg(
        fits="size", first_replicate="min"
    )
    return counted.reset_index().astype({"fits": int, "first_replicate": int})
