"""Table handling that several analyses need."""

from typing import TYPE_CHECKING

from hetbench.core.cohort import Cohort
from hetbench.core.errors import SettingError, suggest
from hetbench.core.sweep import Job, Manifest, Sweep

if TYPE_CHECKING:
    from pandas import DataFrame, Series


def at_horizon(rows: "DataFrame", time: float | None) -> "DataFrame":
    """Scalar metrics, and each curve at its time nearest to `time`, or else at its last."""
    distance = -rows["time"] if time is None else (rows["time"] - time).abs()
    nearest = distance.groupby(rows["metric"]).transform("min")
    return rows[rows["time"].isna() | (distance == nearest)]


def add_labels(
    table: "DataFrame", sweep: Sweep, job: int, keys: list[str] | None = None
) -> "DataFrame":
    """Put the labels that vary in the sweep in front of one job's table."""
    table = table.copy()
    for position, key in enumerate(sweep.varying if keys is None else keys):
        table.insert(position, key, sweep.jobs[job].labels[key])
    return table


def method_names(rows: "DataFrame") -> "Series":
    """The validation, and its estimator and swept settings where these add anything."""
    validation = rows.get("validation", rows["estimator"])
    implied = list(map(str.startswith, validation, rows["estimator"]))
    names = validation.where(implied, validation + " " + rows["estimator"])
    for key in [key for key in rows if key.startswith("validation.")]:
        names += (f" {key.partition('.')[2]}=" + rows[key].astype(str)).where(rows[key].notna(), "")
    return names


def besides_validation(sweep: Sweep) -> list[str]:
    return [key for key in sweep.varying if not key.startswith("validation")]


def whole_cohort(sweep: Sweep, job: int) -> Cohort:
    """A job's first training cohort, without excluded samples."""
    cohort = next(iter(sweep.draw(job).train.values()))
    return cohort if cohort.excluded is None else cohort.take(~cohort.excluded)


def leading_metric(sweep: Sweep) -> str:
    """The first scalar metric of which more is better, or else the first of all."""
    curves = set(sweep.summary.loc[sweep.summary["time"].notna(), "metric"])
    metrics = sweep.manifest.metrics
    ranking = (
        name for name, info in metrics.items() if info.direction == "higher" and name not in curves
    )
    return next(ranking, next(iter(metrics)))


def check_metric(metric: str, manifest: Manifest) -> None:
    """The sweep must score this metric, and it must have a direction."""
    directed = [name for name, info in manifest.metrics.items() if info.direction]
    if metric not in directed:
        remedy = (
            f"{suggest(metric, directed)} Or, if it applies to these data, add it with metric=..."
        )
        raise SettingError("metric", metric, f"this sweep has no such score. {remedy}")


def job_title(sweep: Sweep, job: int, ignoring: str = "\0") -> str:
    keys = [key for key in sweep.varying if not key.startswith(ignoring)]
    return ", ".join(_terms(sweep.jobs[job], keys)) or sweep.jobs[job].labels["model"]


def is_baseline(job: Job) -> bool:
    return job.labels["model"] in job.config["baselines"]


def model_names(sweep: Sweep, jobs: list[int]) -> dict[int, str]:
    """Each job's model or signature, with whatever else tells these jobs apart."""
    keys = [key for key in sweep.varying if len({sweep.jobs[j].labels[key] for j in jobs}) > 1]
    keys = [key for key in keys if key not in ("model", "model.signature", "model.recalibrate")]
    names = {}
    for index in jobs:
        job = sweep.jobs[index]
        name = str(job.setting("model.signature") or job.labels["model"])
        if job.setting("model.recalibrate"):
            name += " (recalibrated)"
        names[index] = ", ".join([name, *_terms(job, keys)])
    return names


def _terms(job: Job, keys: list[str]) -> list[str]:
    labels = {key: job.labels[key] for key in keys if job.labels[key] is not None}
    return [
        value if isinstance(value, str) else f"{key.split('.')[-1]}={value}"
        for key, value in labels.items()
    ]
