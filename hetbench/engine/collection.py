"""Gather a sweep's stored scores into the tables of its own folder, one job at a time."""

from collections.abc import Collection
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from hetbench.engine.plan import Plan, Planned
from hetbench.engine.recipe import needs
from hetbench.engine.store import Store
from hetbench.engine.summary import ARM, summarize

_ESTIMATE = ["replicate", *ARM, "value", "n_undefined", "n_failed"]


def collect(plan: Plan, store: Store, folder: Path, extras: Collection[str]) -> None:
    """Write `replicates`, `summary`, `problems`, recorded tables, and `scores` if in `extras`."""
    labels = pd.DataFrame([planned.job.labels for planned in plan.jobs])
    mixed = [key for key in labels if labels[key].dtype == object]
    labels[mixed] = (
        labels[mixed].map(lambda value: None if value is None else str(value)).astype("string")
    )
    metrics = plan.metrics
    with ExitStack() as stack:
        writers: dict[str, pq.ParquetWriter] = {}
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
            labelled_tables = {
                name: _labelled(table, index, labels) for name, table in tables.items()
            }
            for name in planned.recipe.recorders:
                if (records := store.read(planned, name)) is not None:
                    labelled_tables[name] = records.append_column(
                        "job", pa.repeat(index, len(records))
                    )
            for name, labelled in labelled_tables.items():
                if name not in writers:
                    path = folder / f"{name}.parquet"
                    writer = pq.ParquetWriter(path, labelled.schema, compression="zstd")
                    writers[name] = stack.enter_context(writer)
                writers[name].write_table(labelled.cast(writers[name].schema), len(labelled) or 1)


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
    # An empty table must have the types of a full one, since both go into one file.
    return counted.reset_index().astype(
        dict.fromkeys(kinds, "string") | {"fits": int, "first_replicate": int}
    )


def _labelled(table: pd.DataFrame, index: int, labels: pd.DataFrame) -> pa.Table:
    front: Any = labels.iloc[np.full(len(table), index)].reset_index(drop=True)
    joined = pd.concat([front, table.reset_index(drop=True)], axis=1).assign(job=index)
    return pa.Table.from_pandas(joined, preserve_index=False).replace_schema_metadata()
