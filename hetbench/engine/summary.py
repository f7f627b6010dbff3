"""Estimates, summarized over each job's replicates."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from hetbench.core.contracts import Metric
from hetbench.core.inference import frozen
from hetbench.core.inference.estimates import Estimates, Sampling, by_replicate
from hetbench.core.inference.means import SUMMARY_ROW
from hetbench.core.inference.scales import Scale

_INTERVAL = {"low": "ci_low", "high": "ci_high", "note": "ci_note"}
_SEEN = "it uses scores of the training samples, and an interval would not cover their optimism"


def summarize(estimates: pd.DataFrame) -> pd.DataFrame:
    """`n` counts defined replicates; `n_undefined` and `n_failed` count the splits' scores."""
    arms = estimates.groupby(["job", *SUMMARY_ROW], dropna=False, observed=True, sort=False)
    values = arms["value"]
    summary = pd.DataFrame({"mean": values.mean(), "sd": values.std()})
    summary["mcse"] = summary["sd"] / np.sqrt(values.count())
    summary["q025"], summary["q975"] = values.quantile(0.025), values.quantile(0.975)
    summary["n"] = values.count()
    summary[["n_undefined", "n_failed"]] = arms[["n_undefined", "n_failed"]].sum()
    return summary.reset_index().assign(ci_low=np.nan, ci_high=np.nan, ci_note="")


def with_intervals(
    summary: pd.DataFrame,
    estimates: pd.DataFrame,
    halves: pd.DataFrame,
    sampling: Sampling,
    metrics: Mapping[str, Metric],
) -> pd.DataFrame:
    """Fill in one job's 95% intervals for the sampling of patients, or why there are none.

    `estimates` marks as `seen` those that use scores of training samples.
    """
    scales = {name: Scale(*metric.bounds) for name, metric in metrics.items()}
    estimates = estimates[estimates["metric"].isin(metrics)]
    if estimates.empty:
        return summary
    whole, parts = by_replicate(estimates, SUMMARY_ROW), by_replicate(halves, SUMMARY_ROW)
    found = Estimates.of(whole, parts, sampling).table(scales).reset_index()
    optimistic = estimates.loc[estimates["seen"], "estimator"]
    found.loc[found["estimator"].isin(optimistic), "note"] = _SEEN
    return _filled(summary, found[[*SUMMARY_ROW, *_INTERVAL]].rename(columns=_INTERVAL))


def with_frozen_intervals(summary: pd.DataFrame, influences: pd.DataFrame) -> pd.DataFrame:
    """The same for one fit, scored on studies that it never saw."""
    found = frozen.intervals(influences)
    lacking = found["estimate"].notna() & found["ci_low"].isna()
    found["ci_note"] = np.where(lacking, frozen.NO_INTERVAL, "")
    return _filled(summary, found[["test", "metric", "time", *_INTERVAL.values()]])


def _filled(summary: pd.DataFrame, found: pd.DataFrame) -> pd.DataFrame:
    """The summary, with whatever `found` has for its rows."""
    keys = [key for key in SUMMARY_ROW if key in found]
    return summary[keys].merge(found, "left", keys).combine_first(summary)[summary.columns]
