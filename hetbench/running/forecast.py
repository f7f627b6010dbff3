"""`dry_run=true`: what a command would compute, and how long that would take."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from hetbench.engine.plan import Plan
from hetbench.engine.rehearsal import estimate_seconds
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

    left: dict[str, float] = {}
    shared: dict[tuple, float] = {}
    for number, task in enumerate(tasks):
        for planned, units in task.work:
            replicates = len(units) / planned.parts
            left[planned.job.key] = left.get(planned.job.key, 0) + replicates
            shared[number, units, planned.recipe.key, planned.validation_key] = (
                replicates * planned.splits
            )
    rows = [
        p.job.labels | {"replicates to do": round(left.get(p.job.key, 0)), "fits each": p.splits}
        for p in plan.jobs
    ]
    seconds = estimate_seconds(tasks, plan.sources) / max(min(workers, len(tasks)), 1)
    return Forecast(pd.DataFrame(rows), round(sum(shared.values())), seconds, workers, plan.skipped)
