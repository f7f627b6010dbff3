"""Cut the missing work into tasks, and carry one out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow as pa

from hetbench.core.streams import Streams
from hetbench.engine.attempt import Guard
from hetbench.engine.plan import Plan, Planned
from hetbench.engine.replicate import Replicate
from hetbench.engine.scoring import Sheet
from hetbench.engine.store import Store
from hetbench.engine.supply import Source
from hetbench.engine.training import Trainer

# A task fits about this many matrix cells in all: a second or two, which is what a kill can lose.
_CELLS_PER_TASK = 2e7
_MOST_REPLICATES_PER_TASK = 100


@dataclass(frozen=True, eq=False)
class Task:
    """Units of jobs that share training. Unit u is part u % parts of replicate u // parts."""

    sources: dict[str, Source]  # by job key
    work: tuple[tuple[Planned, range], ...]

    @property
    def fits(self) -> float:
        return sum(len(units) * planned.splits / planned.parts for planned, units in self.work)

    @property
    def cost(self) -> float:
        return self.fits * next(iter(self.sources.values())).cells


@dataclass(frozen=True)
class Shard:
    """The results of a range of one job's units."""

    key: str
    units: range
    tables: dict[str, pa.Table]
    crashed: bool


def missing_tasks(plan: Plan, store: Store, workers: int) -> list[Task]:
    """Tasks for everything that the store lacks."""
    families: dict[Any, dict[Planned, np.ndarray]] = {}
    sources = {}
    for source, siblings in plan.groups.items():
        bare = replace(source, dataset=None)
        # Jobs that differ only in a label, or in their number of replicates, are one computation.
        by_size = sorted(siblings, key=lambda planned: planned.replicates)
        for key, planned in {planned.job.key: planned for planned in by_size}.items():
            lacking = ~store.stored(key, planned.replicates * planned.parts)
            if key not in sources:
                families.setdefault(source.family, {})[planned] = lacking.reshape(-1, planned.parts)
                sources[key] = bare
    todo = {
        family: sorted(
            {int(r) for lacking in jobs.values() for r in np.flatnonzero(lacking.any(1))}
        )
        for family, jobs in families.items()
    }
    total, tasks = sum(map(len, todo.values())), []
    for family, jobs in families.items():
        fits = {(p.recipe.fit_key, p.recipe.validation_key): p.splits for p in jobs}
        cost, replicates = (
            sources[next(iter(jobs)).job.key].cells * sum(fits.values()),
            todo[family],
        )
        if total < 2 * workers or (cost > 500 * _CELLS_PER_TASK and len(replicates) < 2 * workers):
            blocks = _by_part(jobs, replicates)
        else:
            size = min(_CELLS_PER_TASK / cost, total / (4 * workers), _MOST_REPLICATES_PER_TASK)
            blocks = _by_replicates(jobs, replicates, max(int(size), 1))
        tasks += [
            Task({p.job.key: sources[p.job.key] for p, _ in work}, tuple(work))
            for work in blocks
            if work
        ]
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
    sources = list(dict.fromkeys(task.sources.values()))
    steps = sorted(
        (
            unit // p.parts,
            sources.index(task.sources[p.job.key]),
            p.recipe.validation_key,
            unit % p.parts,
            index,
        )
        for index, (p, units) in enumerate(task.work)
        for unit in units
    )
    with Guard(strict) as guard:
        for number, its_steps in groupby(steps, key=lambda step: step[0]):
            trainers: dict[str, Trainer] = {}
            for position, own_steps in groupby(its_steps, key=lambda step: step[1]):
                source = sources[position]
                replicate = Replicate(
                    source.draw(number), Streams(source.seed, number), guard, trainers
                )
                for (_, part), together in groupby(own_steps, key=lambda step: step[2:4]):
                    indices = [step[-1] for step in together]
                    planned = task.work[indices[0]][0]
                    stop = None if part == planned.parts - 1 else (part + 1) * planned.part_size
                    replicate.run([sheets[i] for i in indices], part * planned.part_size, stop)
                replicate.finish()
    return [
        Shard(planned.job.key, units, sheet.tables(), sheet.crashed)
        for (planned, units), sheet in zip(task.work, sheets, strict=True)
    ]
