"""Choosing a sweep's metric, and reading its tables of scores."""

from typing import TYPE_CHECKING

from hetbench.core.errors import SettingError, suggest
from hetbench.core.sweep import Manifest, Sweep

if TYPE_CHECKING:
    from pandas import DataFrame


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
