"""Paired differences between methods, which meet the same data and splits."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import pandas as pd
from scipy.special import stdtrit

from hetbench.core.sweep import Finding, Sweep
from hetbench.reporting.tables import ARM

_CELL = [*ARM, "metric", "time"]
# With more methods than this, each is compared with the first only.
_MOST_FOR_ALL_PAIRS = 6


def paired_differences(sweep: Sweep) -> Iterator[Finding]:
    """Between results that differ only in their preprocessor, their model or their validation."""
    summary = sweep.summary
    brief = summary.groupby("metric")["time"].nunique().loc[lambda times: times <= 3].index
    groups: dict[tuple[Any, ...], list[int]] = {}
    for kind in ("preprocessor", "model", "validation"):
        for index, job in enumerate(sweep.jobs):
            rest = [(key, job.labels[key]) for key in sweep.varying if key.split(".")[0] != kind]
            groups.setdefault((kind, *rest), []).append(index)
    groups = {key: jobs for key, jobs in groups.items() if len(jobs) > 1}
    if not groups or brief.empty:
        return
    wide = {
        job: own.pivot(index="replicate", columns=_CELL, values="value")
        for job, rows in sweep.by_job(columns=["replicate", *_CELL, "value"])
        if len(own := rows[rows["metric"].isin(brief)])
    }
    rows = []
    for (kind, *setting), jobs in groups.items():
        methods = {_method(sweep, job, kind): wide[job] for job in jobs if job in wide}
        methods = dict(_by_estimator(methods)) if kind == "validation" else methods
        names = list(methods)
        few = len(names) <= _MOST_FOR_ALL_PAIRS
        for first, second in combinations(names, 2) if few else ((names[0], n) for n in names[1:]):
            pair = {"compared": kind, "first": first, "second": second} | dict(setting)
            rows += [pair | row for row in _differences(methods[first], methods[second])]
    if not rows:
        return
    table = pd.DataFrame(rows)
    margin = stdtrit(table["n"] - 1, 0.975) * table["mcse"]
    table = table.assign(low=table["difference"] - margin, high=table["difference"] + margin)
    front = ["compared", "first", "second", *(k for k in [*sweep.varying, *_CELL] if k in table)]
    table = table[front + [column for column in table if column not in front]]
    text = (
        "Second minus first, replicate by replicate, with a 95% interval for the Monte Carlo error."
    )
    text += (
        " It covers the luck of the splits only, not the sampling of patients."
        * sweep.jobs[0].observed
    )
    yield Finding("paired_differences", "Paired differences between methods", text, table)


def _differences(first: pd.DataFrame, second: pd.DataFrame) -> Iterator[dict[str, Any]]:
    first, second = first.align(second, join="inner")
    gaps = second - first
    for cell, mean, error, n in zip(gaps, gaps.mean(), gaps.sem(), gaps.count(), strict=True):
        place = dict(zip(gaps.columns.names, cell, strict=True))
        yield place | {"difference": mean, "mcse": error, "n": n}


def _by_estimator(validations: dict[str, pd.DataFrame]) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each estimator, and each external cohort, is a method of its own."""
    for name, wide in validations.items():
        cells = wide.columns.to_frame(index=False)
        several_tests = cells.groupby(["train", "estimator"])["test"].nunique().max() > 1
        dropped = ["test", "estimator"] + ["train"] * (cells["train"].nunique() == 1)
        for arm, own in cells.groupby(["estimator", "test"][: 1 + several_tests], sort=False):
            words = arm[cells["estimator"].nunique() == 1 :]
            yield " ".join([name, *words]), wide.iloc[:, own.index].droplevel(dropped, axis=1)


def _method(sweep: Sweep, job: int, kind: str) -> str:
    labels = sweep.jobs[job].labels
    settings = [
        key for key in sweep.varying if key.startswith(f"{kind}.") and labels[key] is not None
    ]
    return " ".join([labels[kind], *(f"{key.partition('.')[2]}={labels[key]}" for key in settings)])
