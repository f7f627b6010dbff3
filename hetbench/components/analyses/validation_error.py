from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from hetbench.components.analyses.shared import add_labels, at_horizon, method_names
from hetbench.core.component import NonNegative, component
from hetbench.core.plotting import dot_panels
from hetbench.core.sweep import Finding, Job, Sweep

if TYPE_CHECKING:
    from pandas import DataFrame

_FITTED, _TRUE = "fitted model", "true model"


@component("analysis", "validation_error")
class ValidationError:
    """Bias, spread and RMSE of each internal validation, against external scores.

    The sweep must include `validation=external`. A validation estimates the *fitted* model's
    external score; with `model=true_model` in the sweep, the true model's is a second yardstick.

    time: where curves are read; by default at their last time.
    """

    time: NonNegative | None = None

    def run(self, sweep: Sweep) -> Iterator[Finding]:
        import pandas as pd

        external = {
            index: at_horizon(sweep.table(job=index), self.time)
            for index, job in enumerate(sweep.jobs)
            if _is(job, "validation", "external")
        }
        tables = []
        for index, rows in sweep.by_job() if external else ():
            job = sweep.jobs[index]
            if index in external or _is(job, "model", "true_model"):
                continue
            for other, targets in external.items():
                if against := _yardstick(job, sweep.jobs[other]):
                    errors = _errors(at_horizon(rows, self.time), targets)
                    tables.append(add_labels(errors.assign(against=against), sweep, index))
        if not tables:
            return
        table = pd.concat(tables, ignore_index=True)
        directed = [name for name, info in sweep.manifest.metrics.items() if info.direction]
        table = table[table["metric"].isin(directed) & (table["n"] > 0)]
        table = table.sort_values("against", kind="stable")
        yield from self._figures(sweep, table[table["against"] == _FITTED])
        yield Finding(
            "validation_error",
            "Bias, spread and RMSE of each validation",
            "Estimate minus external score, replicate by replicate. `sd` is the spread of the "
            "estimates. Against the true model, the error also holds all that the fit failed to "
            "learn, which is no fault of the validation.",
            table=table,
        )

    def _figures(self, sweep: Sweep, table: "DataFrame") -> Iterator[Finding]:
        for metric, rows in table.groupby("metric", sort=False):
            title = sweep.manifest.metrics[metric].title
            margin = 1.96 * rows["bias_mcse"]
            spread = (rows["rmse"] ** 2 - rows["bias"] ** 2).clip(lower=0) ** 0.5
            points = rows.assign(
                row=method_names(rows),
                mean=rows["bias"],
                low=rows["bias"] - margin,
                high=rows["bias"] + margin,
                q025=rows["bias"] - spread,
                q975=rows["bias"] + spread,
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
                figure=dot_panels(points, keys, f"Error in {title}", reference=0),
            )


def _is(job: Job, kind: str, name: str) -> bool:
    return bool(job.config[kind]["_component_"] == name)


def _yardstick(job: Job, external: Job) -> str | None:
    def same(*ignored: str) -> bool:
        return all(
            value == external.labels[key]
            for key, value in job.labels.items()
            if not key.startswith(("validation", *ignored))
        )

    if _is(external, "model", "true_model"):
        return _TRUE if same("model") else None
    return _FITTED if same() else None


def _errors(estimates: "DataFrame", targets: "DataFrame") -> "DataFrame":
    keys: list[Any] = ["replicate", "train", "metric", "time"]
    targets = targets[[*keys, "test", "value"]].rename(
        columns={"test": "external", "value": "target"}
    )
    pairs = estimates.merge(targets, on=keys).dropna(subset=["value", "target"])
    pairs["error"] = pairs["value"] - pairs["target"]
    pairs["squared"] = pairs["error"] ** 2
    cells = pairs.groupby(
        ["train", "external", "estimator", "metric", "time"], dropna=False, sort=False
    )
    table = cells.agg(
        estimate=("value", "mean"),
        target=("target", "mean"),
        bias=("error", "mean"),
        bias_mcse=("error", "sem"),
        sd=("value", "std"),
        rmse=("squared", "mean"),
        rmse_mcse=("squared", "sem"),
        n=("error", "size"),
    )
    table["rmse"] **= 0.5
    table["rmse_mcse"] /= 2 * table["rmse"]
    return table.reset_index()
