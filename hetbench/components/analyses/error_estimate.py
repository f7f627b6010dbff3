from collections.abc import Iterator

from hetbench.components.analyses.contrasts.answers import Asked, answered
from hetbench.components.analyses.contrasts.comparison import Comparison
from hetbench.components.analyses.contrasts.grid import Grid
from hetbench.components.analyses.naming import metric_words
from hetbench.components.analyses.scores import at_horizon, leading_metric
from hetbench.core.component import component
from hetbench.core.contracts import Analysis
from hetbench.core.inference.estimates import Estimates, by_replicate
from hetbench.core.inference.scales import Scale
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
        metric, errors = leading_metric(sweep), {}
        for job, scores in sweep.by_job("scores"):
            is_true = scores["test"] == self.truth
            true = scores[is_true].groupby(fit, dropna=False)["value"].mean().rename("true")
            paired = (
                scores[~is_true].merge(true.reset_index()).rename(columns={"value": "estimate"})
            )
            paired["squared_error"] = (paired["estimate"] - paired["true"]) ** 2
            arm = [*sweep.varying, "train", "test", "metric", "time"]
            per_fit = paired.groupby(["replicate", *arm], dropna=False, sort=False)
            means = per_fit[["true", "estimate", "squared_error"]].mean().reset_index()
            if len(own := at_horizon(means[means["metric"] == metric], None)):
                squares = by_replicate(own.assign(value=own["squared_error"]), ["train", "test"])
                errors[job] = Estimates.of(squares)
            long = means.melt(["replicate", *arm], var_name="quantity")
            cells = long.groupby([*arm, "quantity"], dropna=False, sort=False)["value"]
            tables.append(cells.agg(mean="mean", mcse="sem", n="count").reset_index())
        if errors:
            yield _answer(sweep, errors, metric)
        if len(table := pd.concat(tables, ignore_index=True)):
            yield Finding(
                "error_estimate",
                "Precision of a validation cohort's estimate",
                f"Each fit's score in single external cohorts, against its true score in the "
                f"{self.truth} cohort.",
                table=table,
            )


def _answer(sweep: Sweep, errors: dict[int, Estimates], metric: str) -> Finding:
    question = "Which validation cohort gives the most precise estimate?"
    quantity = f"mean squared deviation from the true {metric_words(sweep, metric)}"
    asked = [
        Asked(question, Comparison(part, ["test"], quantity, sweep.words, -1, Scale(0)), labels)
        for labels, part in Grid.of(sweep, errors).split(["train"])
    ]
    return answered("validation_cohorts", "How far one validation cohort errs", asked)
