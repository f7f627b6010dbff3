"""Compute a sweep's tables. `precision`, or an analysis, may ask for further rounds of work."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from hetbench.config.building import tables_read
from hetbench.core.contracts import Analysis
from hetbench.core.errors import counted
from hetbench.core.job import Job
from hetbench.core.sweep import Manifest, Sweep
from hetbench.engine.execution import Executor, execute
from hetbench.engine.plan import Plan
from hetbench.engine.rehearsal import replicates_left
from hetbench.engine.store import Store
from hetbench.engine.tasks import missing_tasks
from hetbench.running.precision import progress_toward, topped_up
from hetbench.running.progress import Progress
from hetbench.running.workbench import Workbench


@dataclass(frozen=True)
class Rounds:
    workbench: Workbench
    store: Store
    executor: Executor
    progress: Progress
    analyses: list[Analysis]

    def run(self, plan: Plan, describe: Callable[[Plan], Manifest], folder: Path) -> Manifest:
        """Leave the last round's tables in `folder`."""
        first, computed = describe(plan), 0
        while True:
            computed += self._compute(plan, first.name, folder)
            sweep = self.workbench.attach(Sweep(folder, describe(plan)))
            if (jobs := self._next_jobs(sweep)) == sweep.jobs:
                caveats = sweep.manifest.caveats + progress_toward(sweep)
                return replace(
                    sweep.manifest, computed=computed, caveats=caveats, skipped=first.skipped
                )
            for line in progress_toward(sweep):
                self.progress.tell(line)
            plan = self.workbench.plan(jobs)

    def _compute(self, plan: Plan, name: str, folder: Path) -> int:
        tasks = missing_tasks(plan, self.store, self.executor.workers)
        left = replicates_left(tasks)
        computed = round(sum(left.get(planned, 0) for planned in plan.jobs))
        halves = round(sum(left.values())) - computed
        more = f", and {halves:,} more on half the patients, for the intervals" if halves else ""
        observed = all(planned.job.observed for planned in plan.jobs)
        unit = "runs of the validation" if observed else "replicates"
        total = sum(planned.replicates for planned in plan.jobs)
        self.progress.tell(
            f"{name}: {counted(len(plan.jobs), 'job')}, "
            f"{computed:,} of {total:,} {unit} to compute{more}."
        )
        self.progress.stage("Computing", total=sum(task.cost for task in tasks))
        execute(tasks, plan, self.store, self.executor, self.progress.advance)
        self.progress.stage("Summarizing")
        from hetbench.engine.collection import collect

        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        collect(plan, self.store, folder, tables_read(plan.jobs[0].job, self.workbench.registry))
        return computed

    def _next_jobs(self, sweep: Sweep) -> list[Job]:
        jobs = topped_up(sweep)
        for analysis in self.analyses:
            if jobs == sweep.jobs:
                jobs = analysis.next_jobs(sweep)
        return jobs
