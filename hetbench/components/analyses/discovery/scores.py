"""The honest scores: those of the whole choice, and of the clinical model, in unseen patients."""

from typing import TYPE_CHECKING

from hetbench.core.inference import frozen
from hetbench.core.inference.estimates import by_replicate, read_estimates
from hetbench.core.inference.means import NOT_HELD_OUT
from hetbench.core.sweep import Sweep

if TYPE_CHECKING:
    from pandas import DataFrame

COLUMNS = ["scope", "estimate", "ci_low", "ci_high"]


def honest_scores(sweep: Sweep, job: int, metric: str) -> "DataFrame":
    """A row per held-out estimator, or per external study. The last is the overall one."""
    if sweep.jobs[job].frozen:
        return _by_study(frozen.intervals(_influences(sweep, job, metric)))
    summary = sweep.summary
    rows = summary[(summary["job"] == job) & (summary["metric"] == metric)]
    return _by_estimator(rows)


def lead_over(sweep: Sweep, job: int, rival: int, metric: str) -> "DataFrame":
    """`honest_scores` of the job less the rival's."""
    if sweep.jobs[job].frozen:
        records = (_influences(sweep, index, metric) for index in (rival, job))
        return _by_study(frozen.contrasts(*records))
    estimates = read_estimates(
        sweep, "replicates", lambda own: by_replicate(own[own["metric"] == metric], ["estimator"])
    )
    gaps = (estimates[job] - estimates[rival]).table().reset_index()
    return _by_estimator(gaps.rename(columns={"low": "ci_low", "high": "ci_high"}))


def _influences(sweep: Sweep, job: int, metric: str) -> "DataFrame":
    return sweep.table(frozen.TABLE, job=job, metric=metric)


def _by_study(rows: "DataFrame") -> "DataFrame":
    return rows.assign(scope=rows["test"])[COLUMNS].dropna(subset="estimate")


def _by_estimator(rows: "DataFrame") -> "DataFrame":
    rows = rows[~rows["estimator"].isin(NOT_HELD_OUT)]
    return rows.assign(scope=rows["estimator"], estimate=rows["mean"])[COLUMNS].dropna(
        subset="estimate"
    )
