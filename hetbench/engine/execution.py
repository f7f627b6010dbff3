"""Run tasks in parallel, and estimate how long that will take."""

import time
from collections.abc import Callable

import joblib
import numpy as np
from threadpoolctl import threadpool_limits

from hetbench.core.memory import memory_limit, require_memory
from hetbench.core.streams import Streams
from hetbench.engine.attempt import Guard
from hetbench.engine.plan import Plan, Planned
from hetbench.engine.replicate import Replicate
from hetbench.engine.scoring import Sheet
from hetbench.engine.store import Store
from hetbench.engine.supply import Source
from hetbench.engine.tasks import Shard, Task, run_task

# A worker holds about five copies of a cohort: drawn, split, preprocessed and laid out to fit.
_BYTES_PER_CELL = 40
_BYTES_TO_START = 3e8


def execute(tasks: list[Task], store: Store, workers: int, done: Callable[[float], None]) -> None:
    """Run the tasks and store their shards. `done` hears the cost of each finished task."""
    workers = min(workers, len(tasks))
    if workers > 1:
        _compile_here(tasks)
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        pool = joblib.Parallel(max(workers, 1), return_as="generator_unordered", batch_size=1)
        for cost, shards in pool(joblib.delayed(_run_on_one_thread)(task) for task in tasks):
            for shard in shards:
                store.write(shard.key, shard.units, shard.tables, shard.crashed)
            done(cost)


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
        f"With {cells:,} values per cohort, {fitting} worker{'s' * (fitting > 1)}",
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


def _run_on_one_thread(task: Task) -> tuple[float, list[Shard]]:
    # Freeing one large block tells glibc to keep smaller ones, sparing each fit its page faults.
    np.empty(30 << 20, dtype=np.uint8)
    # More BLAS threads would change the last bits of the results.
    with threadpool_limits(1):
        return task.cost, run_task(task)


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
