"""Cut the work that the store lacks into tasks, and carry one out."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from hetbench.core.attempt import Guard
from hetbench.core.training import Trainer
from hetbench.engine.plan import Plan, Planned
from hetbench.engine.replicate import Replicate
from hetbench.engine.scoring import Sheet
from hetbench.engine.store import Shard, Store
from hetbench.engine.supply import Source

# A task fits about this many matrix cells in all: a second or two, which is what a kill can lose.
_CELLS_PER_TASK = 2e7
_MOST_REPLICATES_PER_TASK = 100

# For each job, which of its units are missing, as an array of replicates × parts.
Missing = dict[Planned, ndarray]


class Work(NamedTuple):
    """A range of one job's units."""

    planned: Planned
    units: range


class Batch(NamedTuple):
    """Splits that the jobs of one source and one validation are fitted to together."""

    validation_key: str
    part: int


@dataclass(frozen=True, eq=False)
class Task:
    """Work of jobs that share their training cohorts."""

    work: tuple[Work, ...]

    @property
    def source_keys(self) -> frozenset[str]:
        return frozenset(planned.source_key for planned, _ in self.work)

    @property
    def cost(self) -> float:
        """The matrix cells of all its fits."""
        return sum(len(units) / job.parts * job.splits * job.cells for job, units in self.work)


def missing_tasks(plan: Plan, store: Store, workers: int) -> list[Task]:
    """Tasks for everything that the store lacks."""
    families: dict[str, Missing] = defaultdict(dict)
    # Jobs that differ only in a label, or in their number of replicates, are one computation.
    by_size = sorted(plan.computations, key=lambda planned: planned.replicates)
    for key, planned in {planned.job.key: planned for planned in by_size}.items():
        missing = ~store.stored(key, planned.replicates * planned.parts)
        family = plan.sources[planned.source_key].family
        families[family][planned] = missing.reshape(-1, planned.parts)
    total = sum(len(_replicates_in(missing)) for missing in families.values())
    cuts = (work for missing in families.values() for work in _cut(missing, total, workers))
    return [Task(tuple(work)) for work in cuts if work]


def _replicates_in(missing: Missing) -> list[int]:
    return sorted({int(r) for units in missing.values() for r in np.flatnonzero(units.any(1))})


def _cut(missing: Missing, total: int, workers: int) -> Iterator[list[Work]]:
    """Into runs of whole replicates or, if those are few or large, into parts."""
    replicates = _replicates_in(missing)
    fits = {(job.recipe.key, job.validation_key): job.splits * job.cells for job in missing}
    cost = sum(fits.values())
    few = total < 2 * workers or (cost > 500 * _CELLS_PER_TASK and len(replicates) < 2 * workers)
    if few or any(planned.is_large for planned in missing):
        for replicate in replicates:
            for part in range(max(planned.parts for planned in missing)):
                yield _work_in(missing, slice(replicate, replicate + 1), slice(part, part + 1))
        return
    size = int(min(_CELLS_PER_TASK / cost, total / (4 * workers), _MOST_REPLICATES_PER_TASK)) or 1
    for start in range(0, len(replicates), size):
        chosen = replicates[start : start + size]
        yield _work_in(missing, slice(chosen[0], chosen[-1] + 1), slice(0, None))


def _work_in(missing: Missing, replicates: slice, parts: slice) -> list[Work]:
    """Each job's runs of missing units within a window."""
    work = []
    for planned, lacking in missing.items():
        replicate, part = np.nonzero(lacking[replicates, parts])
        units = (replicate + replicates.start) * planned.parts + part + parts.start
        runs = np.split(units, np.flatnonzero(np.diff(units) > 1) + 1)
        work += [Work(planned, range(run[0], run[-1] + 1)) for run in runs if len(run)]
    return work


def run_task(task: Task, sources: Mapping[str, Source], guard: Guard) -> list[Shard]:
    sheets = {Sheet(planned): units for planned, units in task.work}
    for number, by_source in sorted(_schedule(sheets).items()):
        trainers: dict[str, dict[str, Trainer]] = defaultdict(dict)
        for key, batches in by_source.items():
            replicate = Replicate(sources[key], number, guard, trainers[sources[key].family])
            for batch, together in sorted(batches.items()):
                planned = together[0].planned
                start = batch.part * planned.part_size
                # A later draw may have more splits than the first; the last part takes them.
                stop = None if batch.part == planned.parts - 1 else start + planned.part_size
                replicate.run(together, start, stop)
            replicate.finish()
    return [
        Shard(sheet.planned.job.key, units, sheet.tables(), sheet.crashed)
        for sheet, units in sheets.items()
    ]


def _schedule(sheets: dict[Sheet, range]) -> dict[int, dict[str, dict[Batch, list[Sheet]]]]:
    """The sheets to fill, by replicate, source and batch."""
    schedule: dict[int, dict[str, dict[Batch, list[Sheet]]]] = defaultdict(dict)
    for sheet, units in sheets.items():
        for unit in units:
            number, part = divmod(unit, sheet.planned.parts)
            batches = schedule[number].setdefault(sheet.planned.source_key, {})
            batches.setdefault(Batch(sheet.planned.validation_key, part), []).append(sheet)
    return schedule
