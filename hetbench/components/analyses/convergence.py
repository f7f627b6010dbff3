from collections.abc import Iterator

from hetbench.core.component import component
from hetbench.core.contracts import Analysis
from hetbench.core.errors import NOT_CONVERGED
from hetbench.core.sweep import Finding, Sweep


@component("analysis", "convergence")
class Convergence(Analysis):
    """The share of each job's fits that failed, did not converge, or selected nothing.

    The last needs the metric `non_empty`.
    """

    def run(self, sweep: Sweep) -> Iterator[Finding]:
        import pandas as pd

        problems, summary = sweep.table("problems"), sweep.summary
        table = pd.DataFrame(
            [{key: job.labels[key] for key in sweep.varying or ["model"]} for job in sweep.jobs]
        )
        table["fits"] = [job.fits for job in sweep.jobs]
        kinds = {
            "not_converged": problems["reason"].str.startswith(NOT_CONVERGED),
            "failed": problems["state"].isin(["failed", "crashed"]),
        }
        for name, rows in kinds.items():
            counts = problems[rows].groupby("job")["fits"].sum()
            table[name] = counts.reindex(table.index, fill_value=0) / table["fits"]
        sized = summary[(summary["metric"] == "non_empty") & (summary["estimator"] != "apparent")]
        table["empty"] = 1 - sized.groupby("job")["mean"].mean()
        yield Finding(
            "convergence",
            "Non-convergence, failures and empty signatures",
            "Shares of all fits.",
            table,
        )
