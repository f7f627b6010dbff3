from collections.abc import Iterator

from hetbench.core.component import component
from hetbench.core.contracts import Analysis
from hetbench.core.sweep import Finding, Sweep


@component("analysis", "error_estimate")
class ErrorEstimate(Analysis):
    """How far one external cohort's score is from the fit's true score.

    truth: the external cohort that is large enough to stand for the truth.
    """

    truth: str = "population"

    reads = {"scores"}

    def run(self, sweep: Sweep) -> Iterator[Finding]:
        import pandas as pd

        fit, tables = ["replicate", "train", "metric", "time"], []
        for _, scores in sweep.by_job("scores"):
            is_true = scores["test"] == self.truth
            true = scores[is_true].groupby(fit, dropna=False)["value"].mean().rename("true")
            paired = (
                scores[~is_true].merge(true.reset_index()).rename(columns={"value": "estimate"})
            )
            paired["squared_error"] = (paired["estimate"] - paired["true"]) ** 2
            arm = [*sweep.varying, "train", "test", "metric", "time"]
            per_fit = paired.groupby(["replicate", *arm], dropna=False, sort=False)
            means = per_fit[["true", "estimate", "squared_error"]].mean().reset_index()
            long = means.melt(["replicate", *arm], var_name="quantity")
            cells = long.groupby([*arm, "quantity"], dropna=False, sort=False)["value"]
            tables.append(cells.agg(mean="mean", mcse="sem", n="count").reset_index())
        if len(table := pd.concat(tables, ignore_index=True)):
            yield Finding(
                "error_estimate",
                "Precision of a validation cohort's estimate",
                f"Each fit's score in single external cohorts, against its true score in the "
                f"{self.truth} cohort.",
                table=table,
            )
