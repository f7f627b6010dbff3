"""One job's estimates, summarized over its replicates."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from hetbench.core.sweep import MetricInfo

SUMMARY_ROW = ["train", "test", "estimator", "metric", "time"]


def summarize(estimates: pd.DataFrame, metrics: dict[str, MetricInfo]) -> pd.DataFrame:
    """`n` counts defined replicates; `n_undefined` and `n_failed` count the splits' scores.

    `ci_low` and `ci_high` bound a 95% interval for the sampling of patients, where the estimates
    carry its standard error.
    """
    arms = estimates.groupby(SUMMARY_ROW, dropna=False, observed=True, sort=False)
    values = arms["value"]
    summary = pd.DataFrame({"mean": values.mean(), "sd": values.std()})
    summary["mcse"] = summary["sd"] / np.sqrt(values.count())
    summary["q025"], summary["q975"] = values.quantile(0.025), values.quantile(0.975)
    summary["n"] = values.count()
    summary[["n_undefined", "n_failed"]] = arms[["n_undefined", "n_failed"]].sum()
    margin = stdtrit(arms["patient_df"].mean(), 0.975) * arms["patient_se"].mean()
    summary["ci_low"], summary["ci_high"] = summary["mean"] - margin, summary["mean"] + margin
    summary = summary.reset_index()
    for name, info in metrics.items():
        rows, ends = summary["metric"] == name, ["ci_low", "ci_high"]
        if rows.any():
            summary.loc[rows, ends] = summary.loc[rows, ends].clip(info.low, info.high)
    return summary
