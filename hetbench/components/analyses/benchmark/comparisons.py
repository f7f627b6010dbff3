"""Ranks and differences of methods, with the cohorts as the units."""

from collections.abc import Mapping
from itertools import combinations
from typing import TYPE_CHECKING

from hetbench.components.analyses.benchmark.scores import FAILED
from hetbench.components.analyses.verdicts import LOSS, WIN, with_verdicts
from hetbench.core.inference.estimates import Estimates
from hetbench.core.inference.ranks import ranks_within
from hetbench.core.inference.scales import Scale
from hetbench.core.sweep import MetricInfo

if TYPE_CHECKING:
    from pandas import DataFrame

_DIFFERENCES = ["metric", "first", "second", "difference", "se", "low", "high", "cohorts"]


def by_cohort(scores: "DataFrame", column: str) -> "DataFrame":
    """A row per cohort and a column per method, in the sweep's order."""
    table = scores.pivot(index="cohort", columns="method", values=column)
    return table.reindex(scores["cohort"].unique(), columns=scores["method"].unique())


def cohort_ranks(scores: "DataFrame", metric: str, sign: int) -> "DataFrame":
    """Of the cohorts that every method was tried on. One that failed there ranks last; one that
    does not apply, or has no such score, leaves the cohort out for all."""
    import pandas as pd

    values = by_cohort(scores, metric)
    tried = values.notna() | (by_cohort(scores, "state") == FAILED)
    values = values[tried.all(axis=1) & values.notna().any(axis=1)]
    return pd.DataFrame(ranks_within(sign * values.to_numpy(float)), values.index, values.columns)


def differences(scores: "DataFrame", metrics: Mapping[str, MetricInfo]) -> "DataFrame":
    """Second minus first, over the cohorts in which both have a score."""
    import pandas as pd

    tables = []
    for name, info in metrics.items():
        values = by_cohort(scores, name)
        if is_relative(info):
            values = Scale.of(info).forward(values.where(values > info.low))
        pairs = list(combinations(values.columns, 2))
        gaps = pd.DataFrame({(a, b): values[b] - values[a] for a, b in pairs})
        table = Estimates.of(gaps).table().rename_axis(["first", "second"])
        scored = f"log {name}" if is_relative(info) else name
        tables.append(table[table["n"] > 0].reset_index().assign(metric=scored, sign=info.sign))
    table = with_verdicts(pd.concat(tables, ignore_index=True))
    better = table["second"].where(table["verdict"] == WIN, "")
    table["better"] = better.mask(table["verdict"] == LOSS, table["first"])
    table = table.rename(columns={"mean": "difference", "n": "cohorts"})
    return table[[*_DIFFERENCES, "p_adjusted", "better"]]


def is_relative(metric: MetricInfo) -> bool:
    """An error with no upper bound is in its cohort's own units, so only its ratios compare."""
    return metric.low is not None and metric.high is None
