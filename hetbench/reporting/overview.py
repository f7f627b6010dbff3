"""The sweep's scores as tables in words: all metrics side by side, and each on its own."""

from typing import Any

import pandas as pd

from hetbench.core.sweep import Sweep
from hetbench.core.words import listed
from hetbench.reporting import tables
from hetbench.reporting.caveats import missing_intervals
from hetbench.reporting.cells import Number, Table
from hetbench.reporting.sections import Section

SUMMARY = "summary.csv"


def overview(sweep: Sweep) -> Section:
    """A row per arm, and a column per metric and time."""
    summary, words = sweep.summary, sweep.words
    brief = tables.without_curves(summary)
    arms = _arms(sweep, brief)
    rows: dict[str, dict[str, object]] = {}
    for arm, row in zip(arms.to_dict("records"), brief.itertuples(), strict=True):
        cells = rows.setdefault(repr(arm), arm)
        cells[words.metric(row.metric, row.time)] = _estimate(row, sweep)
    text = [tables.legend(sweep), *missing_intervals(sweep)]
    if not sweep.jobs[0].observed:
        text.append(
            "That error comes from the limited number of replicates, and shrinks with more."
        )
    if curves := [name for name in summary["metric"].unique() if name not in set(brief["metric"])]:
        text.append(f"Curves over time are below: {listed(map(words.metric, curves))}.")
    table = Table.of(pd.DataFrame(rows.values()), words, SUMMARY)
    return Section("summary", "", " ".join(text), table)


def metric_table(sweep: Sweep, metric: str) -> Table:
    rows = sweep.summary[sweep.summary["metric"] == metric]
    table = _arms(sweep, rows).assign(time=rows["time"])
    estimates = [_estimate(row, sweep) for row in rows.itertuples()]
    if sweep.jobs[0].observed:  # where the spread of replicates would be taken for an interval
        table["mean (95% interval)" if rows["ci_low"].notna().any() else "mean"] = estimates
    else:
        table["mean ± Monte Carlo error"] = estimates
        table = table.join(rows[["sd", "q025", "q975"]])
    table["replicates"] = rows["n"]
    lost = [name for name in ("n_undefined", "n_failed") if rows[name].any()]
    return Table.of(table.join(rows[lost]), sweep.words, SUMMARY)


def _arms(sweep: Sweep, rows: pd.DataFrame) -> pd.DataFrame:
    return rows[tables.distinguishing(sweep, rows) or ["model"]]


def _estimate(row: Any, sweep: Sweep) -> Number:
    return Number(tables.estimate(row, sweep.jobs[0].observed), row.mean)
