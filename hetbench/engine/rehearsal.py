"""Try a few splits in this process: to compile the solvers, or to estimate the time of the rest."""

import time
from collections import Counter, defaultdict
from collections.abc import Mapping

from hetbench.core.attempt import Guard
from hetbench.engine.plan import Planned
from hetbench.engine.replicate import Replicate
from hetbench.engine.scoring import Sheet
from hetbench.engine.supply import Source
from hetbench.engine.tasks import Task
from hetbench.engine.threads import one_thread

_TIMED_SPLITS = 4


def compile_here(tasks: list[Task], sources: Mapping[str, Source]) -> None:
    """Try each kind of built-in recipe once, so that no fit is timed while numba compiles it."""
    seen: set[type] = set()
    for planned in sorted(replicates_left(tasks), key=lambda planned: planned.cells):
        if planned.is_large:  # one fit would take longer than compiling
            break
        parts = [c for c in planned.workflow.components if c is not planned.workflow.validation]
        if not set(map(type, parts)) <= seen and not any(part.is_foreign for part in parts):
            _rehearse(sources[planned.source_key], [planned], 1)
            seen.update(map(type, parts))


def estimate_seconds(tasks: list[Task], sources: Mapping[str, Source]) -> float:
    """CPU time of the tasks, projected from the first few splits of each source's jobs."""
    compile_here(tasks, sources)
    left = replicates_left(tasks)
    sharing_splits: dict[str, dict[str, list[Planned]]] = defaultdict(lambda: defaultdict(list))
    for planned in left:
        sharing_splits[planned.source_key][planned.validation_key].append(planned)
    seconds = 0.0
    for key, groups in sharing_splits.items():
        drawing = _rehearse(sources[key], [], 0)
        seconds += drawing * max(left[planned] for jobs in groups.values() for planned in jobs)
        for jobs in groups.values():
            timed = min(jobs[0].splits, _TIMED_SPLITS)
            per_split = max(_rehearse(sources[key], jobs, timed) - drawing, 0) / timed
            seconds += per_split * jobs[0].splits * max(left[planned] for planned in jobs)
    return seconds


def replicates_left(tasks: list[Task]) -> Mapping[Planned, float]:
    units: Counter[Planned] = Counter()
    for task in tasks:
        for work in task.work:
            units[work.planned] += len(work.units)
    return {planned: count / planned.parts for planned, count in units.items()}


def _rehearse(source: Source, jobs: list[Planned], splits: int) -> float:
    with one_thread(), Guard() as guard:
        start = time.perf_counter()
        replicate = Replicate(source, 0, guard, {})
        if jobs:
            replicate.run([Sheet(planned) for planned in jobs], 0, splits)
        replicate.finish()
        return time.perf_counter() - start
