"""Compute a sweep's tables. `precision`, or an analysis, may ask for further rounds of work."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hetbench.cli.progress import Progress
from hetbench.core.errors import counted
from hetbench.core.registry import Registry
from hetbench.core.sweep import Job, Manifest, Sweep
from hetbench.engine.execution import execute
from hetbench.engine.plan import Plan, make_plan
from hetbench.engine.precision import progress_toward, topped_up
from hetbench.engine.recipe import tables_read
from hetbench.engine.store import Store
from hetbench.engine.supply import Sources
from hetbench.engine.tasks import missing_tasks


@dataclass(frozen=True)
class Rounds:
    registry: Registry
    sources: Sources
    store: Store
    workers: int
    progress: Progress
    analyses: list[Any]

    def run(self, plan: Plan, describe: Callable[[Plan], Manifest], folder: Path) -> Manifest:
        """Leave the last round's tables in `folder`."""
        first, computed = describe(plan), 0
        while True:
            computed += self._compute(plan, first.name, folder)
            sweep = Sweep(folder, describe(plan))
            if (jobs := self._next_jobs(sweep)) == sweep.jobs:
                caveats = sweep.manifest.caveats + progress_toward(sweep)
                return replace(
                    sweep.manifest, computed=computed, caveats=caveats, skipped=first.skipped
                )
            for line in progress_toward(sweep):
                self.progress.tell(line)
            plan = make_plan(jobs, self.registry, self.sources)

    def _compute(self, plan: Plan, name: str, folder: Path) -> int:
        tasks, config = missing_tasks(plan, self.store, self.workers), plan.jobs[0].job.config
        computed = round(sum(len(u) / p.parts for task in tasks for p, u in task.work))
        total = sum(planned.replicates for planned in plan.jobs)
        self.progress.tell(
            f"{name}: {counted(len(plan.jobs), 'job')}, "
            f"{computed:,} of {total:,} replicates to compute."
        )
        self.progress.stage("Computing", total=sum(task.cost for task in tasks))
        execute(tasks, self.store, self.workers, config["executor"], self.progress.advance)
        self.progress.stage("Summarizing")
        from hetbench.engine.collection import collect

        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        collect(plan, self.store, folder, tables_read(config, self.registry))
        return computed

    def _next_jobs(self, sweep: Sweep) -> list[Job]:
        jobs = topped_up(sweep)
        for analysis in self.analyses:
            if jobs == sweep.jobs and hasattr(analysis, "next_jobs"):
                jobs = analysis.next_jobs(sweep)
        return jobs
