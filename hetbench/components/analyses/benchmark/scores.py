"""A benchmark's jobs as cohorts and methods, and each method's scores in each cohort."""

from typing import TYPE_CHECKING

from hetbench.components.analyses.verdicts import MOST_FAILED, fit_record
from hetbench.core.errors import UserError
from hetbench.core.inference.estimates import by_replicate, read_estimates
from hetbench.core.job import Job, varying_labels
from hetbench.core.plotting import label
from hetbench.core.sweep import Sweep
from hetbench.core.words import OWN_STEPS_LABEL, shortened

if TYPE_CHECKING:
    from pandas import DataFrame

OK, FAILED = "ok", "failed"
# Of a validation with several estimators, the one that scores only unseen patients.
_HELD_OUT = ("out_of_bag", "across")


def cohorts_and_methods(jobs: list[Job]) -> list[tuple[str, str]]:
    """Each job's cohort and method. No two jobs may have both in common."""
    varying = varying_labels(jobs)
    of_data = [key for key in varying if key.partition(".")[0] == "data"]
    # The same files, read in another way, are the same patients.
    of_cohorts = [key for key in of_data if key in ("data", "data.path")] or of_data
    of_methods = [key for key in varying if key.partition(".")[0] in ("preprocessor", "model")]
    if not of_cohorts:
        raise UserError(
            "A benchmark needs several cohorts, as in data.path=A,B,C. For one, use "
            "experiment=evaluate."
        )
    if "model" in of_methods:  # whose name then tells its steps
        of_methods = [key for key in of_methods if key != OWN_STEPS_LABEL]
    elif not of_methods or any(key.startswith("model.") for key in of_methods):
        of_methods.insert(0, "model")
    cohorts = shortened([_name(job, of_cohorts) for job in jobs])
    named = list(zip(cohorts, (_name(job, of_methods) for job in jobs), strict=True))
    if len(set(named)) < len(named):
        other = next(key for key in varying if key not in (*of_cohorts, *of_methods))
        raise UserError(f"A benchmark sweeps only cohorts and methods. Give {other} one value.")
    return named


def _name(job: Job, keys: list[str]) -> str:
    values = {key: job.labels[key] for key in keys if job.labels[key] is not None}
    return " ".join(
        label(value) if key == "data.path" or "." not in key else f"{key.split('.')[-1]}={value}"
        for key, value in values.items()
    )


def cohort_scores(sweep: Sweep) -> "DataFrame":
    """A row per job, with a column per metric. A method that `failed` in a cohort has no scores."""
    import pandas as pd

    table = pd.DataFrame(cohorts_and_methods(sweep.jobs), columns=["cohort", "method"])
    estimates = read_estimates(sweep, "replicates", _held_out)
    scores = pd.DataFrame({job: own.table()["mean"] for job, own in estimates.items()}).T
    scores = scores.reindex(table.index, columns=list(sweep.manifest.metrics))
    spent = fit_record(sweep)
    failed = spent["failed"] > MOST_FAILED * spent["fits"]
    table["state"] = failed.map({False: OK, True: FAILED})
    return table.join(scores[~failed]).join(spent)


def _held_out(rows: "DataFrame") -> "DataFrame":
    """By replicate and metric. A curve counts by its mean over its times."""
    estimators = [name for name in rows["estimator"].unique() if name != "apparent"]
    chosen = [name for name in _HELD_OUT if name in estimators] or estimators
    return by_replicate(rows[rows["estimator"].isin(chosen[:1])], ["metric"])
