"""Run tasks in parallel, and estimate how long that will take."""

import time
from collections.abc import Callable
from contextlib import closing
from typing import Any, cast

from threadpoolctl import threadpool_limits

from hetbench.core.errors import counted
from hetbench.core.memory import memory_limit, require_memory
from hetbench.core.streams import Streams
from hetbench.engine.attempt import Guard
from hetbench.engine.executors import run_here, run_on_dask
from hetbench.engine.plan import Plan, Planned
from hetbench.engine.replicate import Replicate
from hetbench.engine.scoring import Sheet
from hetbench.engine.store import Store
from hetbench.engine.supply import Source
from hetbench.engine.tasks import Task, run_task

# A worker holds about five copies of a cohort: drawn, split, preprocessed and laid out to fit.
_BYTES_PER_CELL = 40
_BYTES_TO_START = 3e8


def execute(
    tasks: list[Task],
    store: Store,
    workers: int,
    executor: dict[str, Any],
    done: Callable[[float], None],
) -> None:
    """Run the tasks and store their shards. `done` hears the cost of each finished task."""
    workers = min(workers, len(tasks))
    if workers > 1 and not executor.get("address"):
        _compile_here(tasks)
    on_dask = tasks and executor["backend"] == "dask"
    finished = (
        run_on_dask(tasks, workers, executor["address"]) if on_dask else run_here(tasks, workers)
    )
    with closing(cast(Any, finished)):
        for cost, shards in finished:
            for shard in shards:
                store.write(shard.key, shard.units, shard.tables, shard.crashed)
            done(cost)


def replay(plan: Plan, replicate: int) -> list[str]:
    """Run one replicate here, letting exceptions through; return any other failures."""
    reasons = []
    for source, jobs in plan.groups.items():
        work = tuple((p, range(replicate * p.parts, (replicate + 1) * p.parts)) for p in jobs)
        with threadpool_limits(1):
            shards = run_task(Task({p.job.key: source for p in jobs}, work), strict=True)
        rows = (row for shard in shards for row in shard.tables["scores"].to_pylist())
        reasons += [
            f"split {row['split']} failed: {row['reason']}"
            for row in rows
            if row["state"] == "failed"
        ]
    return list(dict.fromkeys(reasons))


def affordable_workers(plan: Plan, workers: int, chosen: bool) -> int:
    """As many of the workers as fit in memory; a number that the user has `chosen` must fit."""
    cells = max(source.cells for source in plan.groups)
    shared, each = 16 * cells + _BYTES_TO_START, _BYTES_PER_CELL * cells + _BYTES_TO_START
    fitting = workers if chosen else max(min(workers, int((memory_limit() - shared) / each)), 1)
    remedy = (
        "Lower workers=..."
        if fitting > 1
        else "Use fewer features or samples, or a larger machine."
    )
    require_memory(
        shared + fitting * each,
        f"With {cells:,} values per cohort, {counted(fitting, 'worker')}",
        remedy,
    )
    return fitting


def estimate_seconds(tasks: list[Task]) -> float:
    """CPU time of the tasks, projected from the first few splits of each source's jobs."""
    _compile_here(tasks)
    seconds = 0.0
    for source, validations in _grouped(tasks).items():
        start = time.perf_counter()
        with threadpool_limits(1):
            source.draw(0)
        drawing = time.perf_counter() - start
        seconds += drawing * max(max(jobs.values()) for jobs in validations.values())
        for jobs in validations.values():
            splits = next(iter(jobs)).splits
            spent = _rehearse(source, list(jobs), min(splits, 4)) - drawing
            seconds += max(spent, 0) * splits / min(splits, 4) * max(jobs.values())
    return seconds


def _grouped(tasks: list[Task]) -> dict[Source, dict[str, dict[Planned, float]]]:
    """The replicates left to do, by source, validation and job."""
    groups: dict[Source, dict[str, dict[Planned, float]]] = {}
    for task in tasks:
        for planned, units in task.work:
            jobs = groups.setdefault(task.sources[planned.job.key], {}).setdefault(
                planned.recipe.validation_key, {}
            )
            jobs[planned] = jobs.get(planned, 0) + len(units) / planned.parts
    return groups


def _compile_here(tasks: list[Task]) -> None:
    """Try each kind of recipe once, so that workers find numba's cache filled."""
    seen: set[type] = set()
    for source, validations in sorted(_grouped(tasks).items(), key=lambda item: item[0].cells):
        for planned in (planned for jobs in validations.values() for planned in jobs):
            recipe = planned.recipe
            kinds = {type(c) for c in recipe.components if c is not recipe.validation}
            if not kinds <= seen:
                _rehearse(source, [planned], 1)
                seen |= kinds


def _rehearse(source: Source, jobs: list[Planned], splits: int) -> float:
    start = time.perf_counter()
    with threadpool_limits(1), Guard() as guard:
        replicate = Replicate(source.draw(0), Streams(source.seed, 0), guard, {})
        replicate.run([Sheet(planned.recipe) for planned in jobs], 0, splits)
        replicate.finish()
    return time.perf_counter() - start
