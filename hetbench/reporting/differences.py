"""Paired differences between methods, which meet the same data and splits."""

from itertools import combinations
from typing import Any

import pandas as pd
from scipy.special import stdtrit

from hetbench.core.sweep import Finding, Sweep

_CELL = ["train", "test", "estimator", "metric", "time"]
# With more methods than this, each is compared with the first only.
_MOST_FOR_ALL_PAIRS = 6


def paired_differences(sweep: Sweep) -> Finding | None:
    """Between jobs that differ only in their preprocessor, or only in their model."""
    summary = sweep.summary
    brief = summary.groupby("metric")["time"].nunique().loc[lambda times: times <= 3].index
    groups: dict[tuple[Any, ...], list[int]] = {}
    for kind in ("preprocessor", "model"):
        for index, job in enumerate(sweep.jobs):
            rest = tuple(
                (key, job.labels[key]) for key in sweep.varying if key.split(".")[0] != kind
            )
            groups.setdefault((kind, *rest), []).append(index)
    groups = {key: jobs for key, jobs in groups.items() if len(jobs) > 1}
    if not groups or brief.empty:
        return None
    wide = {
        job: rows[rows["metric"].isin(brief)].pivot(
            index="replicate", columns=_CELL, values="value"
        )
        for job, rows in sweep.by_job()
    }
    rows = []
    for (kind, *setting), jobs in groups.items():
        pairs = (
            combinations(jobs, 2)
            if len(jobs) <= _MOST_FOR_ALL_PAIRS
            else ((jobs[0], j) for j in jobs[1:])
        )
        for first, second in pairs:
            names = {"first": _method(sweep, first, kind), "second": _method(sweep, second, kind)}
            a, b = wide[first].align(wide[second], join="inner")
            gaps = b - a
            for cell, mean, error, n in zip(
                gaps.columns, gaps.mean(), gaps.sem(), gaps.count(), strict=True
            ):
                rows.append(
                    {"compared": kind}
                    | names
                    | dict(setting)
                    | dict(zip(_CELL, cell, strict=True))
                    | {"difference": mean, "mcse": error, "n": n}
                )
    if not rows:
        return None
    table = pd.DataFrame(rows)
    margin = stdtrit(table["n"] - 1, 0.975) * table["mcse"]
    table = table.assign(low=table["difference"] - margin, high=table["difference"] + margin)
    front = ["compared", "first", "second", *(key for key in sweep.varying if key in table)]
    table = table[front + [column for column in table if column not in front]]
    text = (
        "Second minus first, replicate by replicate, with a 95% interval for the Monte Carlo error."
    )
    text += (
        " It covers the luck of the splits only, not the sampling of patients."
        * sweep.jobs[0].observed
    )
    return Finding("paired_differences", "Paired differences between methods", text, table)


def _method(sweep: Sweep, job: int, kind: str) -> str:
    labels = sweep.jobs[job].labels
    settings = [
        key for key in sweep.varying if key.startswith(f"{kind}.") and labels[key] is not None
    ]
    return " ".join([labels[kind], *(f"{key.partition('.')[2]}={labels[key]}" for key in settings)])
