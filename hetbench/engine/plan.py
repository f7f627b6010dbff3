"""Check a whole sweep before any work, and group its jobs by the data that they share."""

import hashlib
import inspect
import math
from dataclasses import dataclass, field, replace
from functools import cache
from importlib import import_module
from importlib.metadata import version
from typing import Any

from hetbench.core.cohort import Dataset, Draw
from hetbench.core.errors import Inapplicable, UserError, counted
from hetbench.core.registry import Registry
from hetbench.core.streams import Streams
from hetbench.core.sweep import FORMAT, Job, MetricInfo
from hetbench.engine import replicate
from hetbench.engine.recipe import Recipe, build_recipe, identity
from hetbench.engine.scoring import bounds_of
from hetbench.engine.supply import Source, Sources
from hetbench.sources import source_digest

_LIBRARIES = ("numpy", "scipy", "numba", "scikit-learn", "scikit-survival")
_LEAK = (
    "Leak: with tune=once ({}) the model is tuned on the whole cohort before it is validated, so "
    "the test samples have influenced it and those estimates are optimistic."
)


@dataclass(frozen=True, eq=False)
class Planned:
    """A job that passed its checks. Each replicate's `splits` fall into `parts` of fixed size,
    which are the units of work: what is fitted together never depends on who else is running."""

    job: Job
    recipe: Recipe
    splits: int
    replicates: int

    @property
    def part_size(self) -> int:
        return max(25, math.ceil(self.splits / 200))

    @property
    def parts(self) -> int:
        return math.ceil(self.splits / self.part_size)


@dataclass
class Plan:
    groups: dict[Source, list[Planned]] = field(default_factory=dict)  # jobs that share draws
    jobs: list[Planned] = field(default_factory=list)
    datasets: list[Dataset] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)

    @property
    def caveats(self) -> list[str]:
        found = [remark for dataset in self.datasets for remark in dataset.remarks]
        found += [f"The data are synthetic. {d.source}" for d in self.datasets if d.synthetic]
        found += [remark for source in self.groups for remark in source.remarks]
        found += [getattr(source.generator, "caveat", "") for source in self.groups]
        for planned in self.jobs:
            found += [getattr(c, "caveat", "") for c in planned.recipe.components]
            found += planned.recipe.remarks
        if leaking := dict.fromkeys(p.job.labels["validation"] for p in self.jobs if p.job.leak):
            found.append(_LEAK.format(f"validation={','.join(leaking)}"))
        return [caveat for caveat in dict.fromkeys(found) if caveat]

    @property
    def metrics(self) -> dict[str, MetricInfo]:
        return {
            name: MetricInfo(
                (inspect.getdoc(metric) or name).partition("\n")[0],
                getattr(metric, "direction", None),
                *(bound if math.isfinite(bound) else None for bound in bounds_of(metric)),
            )
            for planned in self.jobs
            for name, metric in planned.recipe.metrics.items()
        }


@cache
def library_versions() -> dict[str, str]:
    return {name: version(name) for name in _LIBRARIES}


def make_plan(jobs: list[Job], registry: Registry, sources: Sources) -> Plan:
    """Raise a `UserError` for the first mistake; skip combinations that cannot exist."""
    groups: dict[tuple[Any, ...], list[tuple[int, Job]]] = {}
    for position, job in enumerate(jobs):
        groups.setdefault(sources.key(job), []).append((position, job))
    plan, placed = Plan(), {}
    refusals: list[tuple[Job, Inapplicable]] = []
    for members in groups.values():
        try:
            source = sources.of(members[0][1])
        except Inapplicable as refusal:
            refusals += [(job, refusal) for _, job in members]
            continue
        draw, siblings = source.draw(0), list[Planned]()
        source.cells = max(cohort.x.size for cohort in draw.train.values())
        for position, member in members:
            job = replace(member, observed=getattr(source.generator, "observed", False))
            try:
                recipe = build_recipe(job, registry, draw)
            except Inapplicable as refusal:
                refusals.append((job, refusal))
                continue
            placed[position] = _plan_job(job, recipe, source, draw, siblings)
            siblings.append(placed[position])
        plan.groups |= {source: siblings} if siblings else {}
    if not placed:
        raise refusals[0][1]
    plan.jobs = [placed[position] for position in sorted(placed)]
    plan.datasets = [dataset for dataset, _ in sources.loaded.values() if dataset is not None]
    plan.skipped = _describe_skips(refusals)
    return plan


def _plan_job(
    job: Job, recipe: Recipe, source: Source, draw: Draw, siblings: list[Planned]
) -> Planned:
    same = (p.splits for p in siblings if p.recipe.validation_key == recipe.validation_key)
    every = replicate.all_splits(recipe.validation, draw, Streams(source.seed, 0))
    splits = next(same, 0) or sum(1 for _ in every)
    components = [source.generator, *recipe.components]
    ingredients = (
        FORMAT,
        source.seed,
        source.digest,
        [(identity(c), source_digest(type(c).__module__)) for c in components],
        [step.at_test for step in recipe.steps],
        [*recipe.metrics, *recipe.recorders],
        source_digest(replicate.__name__),
        # A plugin may build on anything in the public interface.
        any(not type(c).__module__.startswith("hetbench.") for c in components)
        and source_digest(import_module("hetbench.api").__name__),
        library_versions(),
    )
    job = replace(
        job,
        key=hashlib.sha256(repr(ingredients).encode()).hexdigest()[:24],
        leak=recipe.tunes_once and getattr(recipe.model, "tunes", True),
        features=len(next(iter(draw.train.values())).features),
        data_digest=source.digest,
        private=[f"generator.{name}" for name in getattr(source.generator, "private", ())],
        fits=splits * job.config["replicates"],
    )
    if swept := set(job.private) & set(job.labels):
        raise UserError(
            f"{min(swept)} names patients, so it cannot label a sweep. "
            "Give it one value per command."
        )
    return Planned(job, recipe, splits, job.config["replicates"])


def _describe_skips(refusals: list[tuple[Job, Inapplicable]]) -> list[str]:
    """One line per reason, with the labels that its jobs have in common."""
    by_reason: dict[str, list[Job]] = {}
    for job, refusal in refusals:
        by_reason.setdefault(str(refusal), []).append(job)
    lines = []
    for reason, jobs in by_reason.items():
        shared = [
            f"{key}={value}"
            for key, value in jobs[0].labels.items()
            if all(job.labels[key] == value for job in jobs)
        ]
        lines.append(f"{counted(len(jobs), 'job')} ({' '.join(shared)}): {reason}")
    return lines
