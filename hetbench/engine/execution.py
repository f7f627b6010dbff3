"""Decide where work runs, run it, and store what it yields."""

import math
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any

from hetbench.core.attempt import Guard
from hetbench.core.errors import UserError, counted
from hetbench.core.memory import memory_limit, require_memory
from hetbench.engine.cluster import run_on_dask
from hetbench.engine.plan import Plan, Planned
from hetbench.engine.rehearsal import compile_here
from hetbench.engine.store import Store
from hetbench.engine.supply import Source
from hetbench.engine.tasks import Task, Work, run_task
from hetbench.engine.threads import one_thread
from hetbench.engine.workers import Errand, carry_out, run_in_workers

# A worker holds up to four copies of a cohort: whole, split, preprocessed and laid out to fit.
_BYTES_PER_CELL = 32
_BYTES_TO_START = 3e8
# Fits to this many matrix cells in all may well be done before a worker has started.
_LITTLE_WORK = 3e6
_SECONDS_TO_START = 1.5


@dataclass(frozen=True)
class Executor:
    """Where work runs. `address` is a Dask scheduler's; `time_limit` is in seconds per fit.
    A `thrifty` one starts no workers for work that is done sooner without them."""

    workers: int = 1
    backend: str = "local"
    address: str | None = None
    time_limit: float | None = None
    thrifty: bool = False

    def __post_init__(self) -> None:
        if self.time_limit and self.backend == "dask":
            raise UserError(
                "fit_timeout cannot stop a Dask worker. Leave it out, or use one machine."
            )

    def run(
        self, errands: list[Errand], sources: Mapping[str, Source], jobs: Iterable[Planned]
    ) -> Generator[tuple[Errand, Any], None, None]:
        """Foreign code runs apart even with one worker, so that it cannot end this process."""
        foreign = [part for job in jobs for part in job.workflow.components if part.is_foreign]
        needs_workers = bool(self.time_limit) or self.backend == "dask"
        obstacle = _why_not_sendable(foreign)
        if obstacle and (needs_workers or min(self.workers, len(errands)) > 1):
            raise UserError(f"A plugin cannot be sent to a worker: {obstacle}. Use workers=1.")
        waiting = deque(errands)
        if not needs_workers and (obstacle or not foreign):
            deadline = time.process_time() + self._seconds_alone(errands)
            while len(waiting) == 1 or (waiting and time.process_time() < deadline):
                errand = waiting.popleft()
                yield errand, carry_out(errand, sources)
        count = min(self.workers, len(waiting))
        if count and self.backend == "dask":
            yield from run_on_dask(waiting, sources, count, self.address)
        elif count:
            yield from run_in_workers(waiting, sources, count, self.time_limit, bool(foreign))

    def _seconds_alone(self, errands: list[Errand]) -> float:
        """The CPU time that this process works alone, before it hands the rest to workers."""
        if self.workers == 1:
            return math.inf
        is_little = sum(errand.cost for errand in errands) <= _LITTLE_WORK
        return _SECONDS_TO_START if self.thrifty and is_little else 0


def execute(
    tasks: list[Task], plan: Plan, store: Store, executor: Executor, done: Callable[[float], None]
) -> None:
    """Run the tasks and store their shards. `done` hears the cost of each finished task."""
    if executor.time_limit:
        compile_here(tasks, plan.sources)
    errands = [Errand(partial(run_task, task), task.source_keys, task.cost) for task in tasks]
    jobs = {work.planned for task in tasks for work in task.work}
    with closing(executor.run(errands, plan.sources, jobs)) as finished:
        for errand, shards in finished:
            for shard in shards:
                store.write(shard)
            done(errand.cost)


def replay(plan: Plan, replicate: int) -> list[str]:
    """Run one replicate here, letting exceptions through; return any other failures."""
    work = (
        Work(job, range(replicate * job.parts, (replicate + 1) * job.parts)) for job in plan.jobs
    )
    with one_thread(), Guard(strict=True) as guard:
        shards = run_task(Task(tuple(work)), plan.sources, guard)
    rows = (row for shard in shards for row in shard.tables["scores"].to_pylist())
    failures = (f"split {r['split']} failed: {r['reason']}" for r in rows if r["state"] == "failed")
    return list(dict.fromkeys(failures))


def affordable_workers(plan: Plan, workers: int, chosen: bool) -> int:
    """As many of the workers as fit in memory; a number that the user has `chosen` must fit."""
    cells = max(planned.cells for planned in plan.jobs)
    # The parent holds the cohort, and the copy that it is sending.
    shared, each = 16 * cells + _BYTES_TO_START, _BYTES_PER_CELL * cells + _BYTES_TO_START
    fitting = workers if chosen else max(min(workers, int((memory_limit() - shared) / each)), 1)
    remedy = (
        "Lower workers=..."
        if fitting > 1
        else "Use fewer features or samples, or a larger machine."
    )
    require_memory(
        shared + fitting * each if fitting > 1 else each,
        f"With {cells:,} values per cohort, {counted(fitting, 'worker')}",
        remedy,
    )
    return fitting


def _why_not_sendable(components: list[Any]) -> str | None:
    import cloudpickle

    try:
        cloudpickle.dumps(components)
    except Exception as error:
        return str(error)
    return None
