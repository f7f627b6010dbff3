"""Cut the missing work into tasks, and carry one out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
import pyarrow as pa

from hetbench.core.streams import Streams
from hetbench.engine.attempt import Guard
from hetbench.engine.plan import Plan, Planned
from hetbench.engine.replicate import Replicate
from hetbench.engine.scoring import Sheet
from hetbench.engine.store import Store
from hetbench.engine.supply import Source

# A task fits about this many matrix cells in all: a second or two, which is what a kill can lose.
_CELLS_PER_TASK = 2e7
_MOST_REPLICATES_PER_TASK = 100


@dataclass(frozen=True, eq=False)
class Task:
    """Ranges of units of jobs that share draws. Unit u is part u % parts of replicate u // parts."""

    source: Source
    work: tuple[tuple[Planned, range], ...]

    @property
    def fits(self) -> float:
        return sum(len(units) * planned.splits / planned.parts for planned, units in self.work)

    @property
    def cost(self) -> float:
        return self.fits * self.source.cells


@dataclass(frozen=True)
class Shard:
    """The results of a range of one job's units."""

    key: str
    units: range
    tables: dict[str, pa.Table]
    crashed: bool


def missing_tasks(plan: Plan, store: Store, workers: int) -> list[Task]:
    """Tasks for everything that the store lacks."""
    missing = {}
    for siblings in plan.groups.values():
        # Jobs that differ only in a label, or in their number of replicates, are one computation.
        by_size = sorted(siblings, key=lambda planned: planned.replicates)
        for planned in {planned.job.key: planned for planned in by_size}.values():
            lacking = ~store.stored(planned.job.key, planned.replicates * planned.parts)
            missing[planned] = lacking.reshape(planned.replicates, planned.parts)
    todo = {
        source: sorted(
            {int(r) for p in siblings if p in missing for r in np.flatnonzero(missing[p].any(1))}
        )
        for source, siblings in plan.groups.items()
    }
    total = sum(map(len, todo.values()))
    tasks = []
    for source, replicates in todo.items():
        jobs = {planned: missing[planned] for planned in plan.groups[source] if planned in missing}
        bare = replace(source, dataset=None)
        cost = source.cells * sum(planned.splits for planned in jobs) or 1
        if (cost > 50 * _CELLS_PER_TASK and len(replicates) < 4 * workers) or total < 2 * workers:
            blocks = _by_part(jobs, replicates)
        else:
            size = min(_CELLS_PER_TASK / cost, total / (4 * workers), _MOST_REPLICATES_PER_TASK)
            blocks = _by_replicates(jobs, replicates, max(int(size), 1))
        tasks += [Task(bare, tuple(work)) for work in blocks if work]
    return tasks


def _by_replicates(
    jobs: dict[Planned, np.ndarray], replicates: list[int], size: int
) -> Iterator[list[tuple[Planned, range]]]:
    for start in range(0, len(replicates), size):
        first, last = replicates[start], replicates[min(start + size, len(replicates)) - 1]
        yield [
            (planned, units)
            for planned, lacking in jobs.items()
            for units in _runs(np.flatnonzero(lacking[first : last + 1]) + first * planned.parts)
        ]


def _by_part(
    jobs: dict[Planned, np.ndarray], replicates: list[int]
) -> Iterator[list[tuple[Planned, range]]]:
    for replicate in replicates:
        for part in range(max(planned.parts for planned in jobs)):
            yield [
                (planned, range(unit := replicate * planned.parts + part, unit + 1))
                for planned, lacking in jobs.items()
                if lacking[replicate : replicate + 1, part : part + 1].any()
            ]


def _runs(units: np.ndarray) -> list[range]:
    pieces = np.split(units, np.flatnonzero(np.diff(units) > 1) + 1)
    return [range(piece[0], piece[-1] + 1) for piece in pieces if len(piece)]


def run_task(task: Task, strict: bool = False) -> list[Shard]:
    sheets = [Sheet(planned.recipe) for planned, _ in task.work]
    steps = sorted(
        (unit // planned.parts, planned.recipe.validation_key, unit % planned.parts, index)
        for index, (planned, units) in enumerate(task.work)
        for unit in units
    )
    with Guard(strict) as guard:
        for number, its_steps in groupby(steps, key=lambda step: step[0]):
            draw = task.source.draw(number)
            replicate = Replicate(draw, Streams(task.source.seed, number), guard)
            for (_, part), together in groupby(its_steps, key=lambda step: step[1:3]):
                indices = [step[3] for step in together]
                planned = task.work[indices[0]][0]
                stop = None if part == planned.parts - 1 else (part + 1) * planned.part_size
                replicate.run([sheets[i] for i in indices], part * planned.part_size, stop)
            replicate.finish()
    return [
        Shard(planned.job.key, units, sheet.tables(), sheet.crashed)
        for (planned, units), sheet in zip(task.work, sheets, strict=True)
    ]
