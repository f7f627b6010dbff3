"""`dry_run=true`: what a command would compute, and how long that would take."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from hetbench.engine.plan import Plan
from hetbench.engine.rehearsal import estimate_seconds, replicates_left
from hetbench.engine.tasks import Task

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True)
class Forecast:
    """What `dry_run=true` returns."""

    jobs: "DataFrame"
    fits: int
    seconds: float
    workers: int
    skipped: list[str]


def forecast(plan: Plan, tasks: list[Task], workers: int) -> Forecast:
    import pandas as pd

    left = {planned.job.key: count for planned, count in replicates_left(tasks).items()}
    shared = {
        (task, units, job.recipe.key, job.validation_key): len(units) / job.parts * job.splits
        for task in tasks
        for job, units in task.work
    }
    rows = [
        p.job.labels | {"replicates to do": round(left.get(p.job.key, 0)), "fits each": p.splits}
        for p in plan.jobs
    ]
    seconds = estimate_seconds(tasks, plan.sources) / max(min(workers, len(tasks)), 1)
    return Forecast(pd.DataFrame(rows), round(sum(shared.values())), seconds, workers, plan.skipped)
