from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from hetbench.components.analyses.closest_validation import closest_validation
from hetbench.components.analyses.jobs import constant_jobs
from hetbench.components.analyses.naming import method_words, metric_words
from hetbench.components.analyses.scores import at_horizon, leading_metric
from hetbench.core.component import NonNegative, component
from hetbench.core.contracts import Analysis
from hetbench.core.inference.intervals import margin
from hetbench.core.job import Job
from hetbench.core.plotting import dot_panels
from hetbench.core.registry import COMPONENT
from hetbench.core.sweep import Finding, Sweep

if TYPE_CHECKING:
    from pandas import DataFrame

FITTED, _TRUE = "fitted model", "true model"


@component("analysis", "validation_error")
class ValidationError(Analysis):
    """Bias, spread and RMSE of each internal validation, against external scores.

    The sweep must include `validation=external`. A validation estimates the *fitted* model's
    external score; with `model=true_model` in the sweep, the true model's is a second yardstick.

    time: where curves are read; by default at their last time.
    """

    time: NonNegative | None = None

    def run(self, sweep: Sweep) -> Iterator[Finding]:
        import pandas as pd

        cell = [*sweep.varying, "train", "external", "estimator", "metric", "time", "against"]
        metric, tables, fitted = leading_metric(sweep), [], {}
        for errors in paired_errors(sweep, self.time):
            tables.append(error_statistics(errors, cell))
            if len(own := errors[(errors["metric"] == metric) & (errors["against"] == FITTED)]):
                fitted[int(own["job"].iloc[0])] = own
        if not tables:
            return
        if answer := closest_validation(sweep, fitted, metric_words(sweep, metric, self.time)):
            yield answer
        table = pd.concat(tables, ignore_index=True)
        directed = [name for name, info in sweep.manifest.metrics.items() if info.direction]
        table = table[table["metric"].isin(directed) & (table["n"] > 0)]
        table = table.sort_values("against", kind="stable")
        constant = [sweep.jobs[job].labels["model"] for job in constant_jobs(sweep)]
        drawn = table[~table["model"].isin(constant)] if "model" in table else table
        yield from self._figures(sweep, drawn[drawn["against"] == FITTED])
        yield Finding(
            "validation_error",
            "Bias, spread and RMSE of each validation",
            "Estimate minus external score, replicate by replicate. The SD is that of the "
            "estimates, and the spread that of their errors. Against the true model, the error "
            "also holds all that the fit failed to learn, which is no fault of the validation.",
            table=table,
        )

    def _figures(self, sweep: Sweep, table: "DataFrame") -> Iterator[Finding]:
        for metric, rows in table.groupby("metric", sort=False):
            title = metric_words(sweep, metric, self.time)
            reach = margin(rows["bias_mcse"], rows["n"] - 1)
            points = rows.assign(
                row=method_words(rows, sweep.words),
                shade=rows.get("validation", rows["estimator"]),
                mean=rows["bias"],
                low=rows["bias"] - reach,
                high=rows["bias"] + reach,
                q025=rows["bias"] - rows["spread"],
                q975=rows["bias"] + rows["spread"],
            )
            keys = [
                k for k in [*sweep.varying, "train", "external"] if not k.startswith("validation")
            ]
            keys = [key for key in keys if rows[key].nunique(dropna=False) > 1]
            yield Finding(
                f"bias_{metric}",
                f"Bias of each validation: {title}",
                "Estimate minus the fitted model's external score: the mean with its 95% Monte "
                "Carlo interval, and in pale one standard deviation either side.",
                figure=dot_panels(points, keys, f"Error in {title}", 0, sweep.words),
            )


def paired_errors(sweep: Sweep, time: float | None) -> Iterator["DataFrame"]:
    """For each internal validation and yardstick, every replicate's estimate and its `error`."""
    external = {
        index: at_horizon(sweep.table(job=index), time)
        for index, job in enumerate(sweep.jobs)
        if _is(job, "validation", "external")
    }
    for index, rows in sweep.by_job() if external else ():
        job = sweep.jobs[index]
        if index in external or _is(job, "model", "true_model"):
            continue
        for other, targets in external.items():
            if against := _yardstick(job, sweep.jobs[other]):
                yield _errors(at_horizon(rows, time), targets).assign(
                    against=against, leak=job.leak or job.setting("validation.tune") == "once"
                )


def _is(job: Job, kind: str, name: str) -> bool:
    return bool(job.config[kind][COMPONENT] == name)


def _yardstick(job: Job, external: Job) -> str | None:
    def same(*ignored: str) -> bool:
        return all(
            value == external.labels[key]
            for key, value in job.labels.items()
            if not key.startswith(("validation", *ignored))
        )

    if _is(external, "model", "true_model"):
        return _TRUE if same("model") else None
    return FITTED if same() else None


def _errors(estimates: "DataFrame", targets: "DataFrame") -> "DataFrame":
    if targets["train"].nunique() == 1:  # a validation across studies names its training otherwise
        estimates = estimates.assign(train=targets["train"].iloc[0])
    keys: list[Any] = ["replicate", "train", "metric", "time"]
    targets = targets[[*keys, "test", "value"]].rename(
        columns={"test": "external", "value": "target"}
    )
    pairs = estimates.merge(targets, on=keys).dropna(subset=["value", "target"])
    return pairs.assign(error=pairs["value"] - pairs["target"])


def error_statistics(errors: "DataFrame", keys: list[str]) -> "DataFrame":
    cells = errors.assign(squared=errors["error"] ** 2).groupby(keys, dropna=False, sort=False)
    table = cells.agg(
        estimate=("value", "mean"),
        target=("target", "mean"),
        bias=("error", "mean"),
        bias_mcse=("error", "sem"),
        sd=("value", "std"),
        spread=("error", "std"),
        rmse=("squared", "mean"),
        rmse_mcse=("squared", "sem"),
        n=("error", "size"),
    )
    table["rmse"] **= 0.5
    table["rmse_mcse"] /= 2 * table["rmse"]
    return table.reset_index()
