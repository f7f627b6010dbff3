"""Check a whole sweep before any work, and group its jobs by the data that they share."""

import hashlib
import inspect
import math
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.metadata import version
from typing import Any

import joblib

from hetbench.core.cohort import Dataset, Draw
from hetbench.core.component import name_of
from hetbench.core.errors import Inapplicable, SettingError, UserError
from hetbench.core.registry import Registry
from hetbench.core.streams import Streams
from hetbench.core.sweep import FORMAT, Job, MetricInfo
from hetbench.engine import replicate
from hetbench.engine.recipe import Recipe, build_recipe, identity, needs
from hetbench.engine.scoring import bounds_of
from hetbench.sources import source_digest

_LIBRARIES = ("numpy", "scipy", "numba", "scikit-learn", "scikit-survival")
_LEAK = (
    "Leak: with tune=once the model is tuned on the whole cohort before it is validated, so the "
    "test samples have influenced it and the estimates are optimistic."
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


@dataclass(frozen=True, eq=False)
class Source:
    """A generator, ready to draw, and the jobs that share its draws."""

    generator: Any
    setup: Any
    seed: int
    digest: str
    cells: int  # of one training matrix
    jobs: list[Planned] = field(default_factory=list)

    def draw(self, replicate: int) -> Draw:
        return self.generator.draw(self.setup, Streams(self.seed, replicate))


@dataclass
class Plan:
    sources: list[Source] = field(default_factory=list)
    jobs: list[Planned] = field(default_factory=list)
    datasets: list[Dataset] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)

    @property
    def caveats(self) -> list[str]:
        found = [remark for dataset in self.datasets for remark in dataset.remarks]
        found += [f"The data are synthetic. {d.source}" for d in self.datasets if d.synthetic]
        found += [getattr(source.generator, "caveat", "") for source in self.sources]
        for planned in self.jobs:
            found += [getattr(c, "caveat", "") for c in planned.recipe.components]
            found += [*planned.recipe.remarks, _LEAK * planned.job.leak]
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


def make_plan(jobs: list[Job], registry: Registry) -> Plan:
    """Raise a `UserError` for the first mistake; skip combinations that cannot exist."""
    groups: dict[tuple[Any, ...], list[tuple[int, Job]]] = {}
    makers = {}
    for position, job in enumerate(jobs):
        data = registry.build("data", job.config["data"], "data")
        generator = registry.build("generator", job.config["generator"], "generator")
        _check_pairing(data, generator)
        group = (identity(data), identity(generator), job.config["seed"])
        groups.setdefault(group, []).append((position, job))
        makers[group] = data, generator

    plan, loaded, placed = Plan(), {}, {}
    refusals: list[tuple[Job, Inapplicable]] = []
    for group, members in groups.items():
        data, generator = makers[group]
        if group[0] not in loaded:
            loaded[group[0]] = _load(data)
        try:
            source, draw = _prepare(generator, *loaded[group[0]], seed=group[2])
        except Inapplicable as refusal:
            refusals += [(job, refusal) for _, job in members]
            continue
        for position, job in members:
            try:
                placed[position] = _plan_job(job, build_recipe(job, registry, draw), source, draw)
                source.jobs.append(placed[position])
            except Inapplicable as refusal:
                refusals.append((job, refusal))
        plan.sources += [source] if source.jobs else []
    if not placed:
        raise refusals[0][1]
    plan.jobs = [placed[position] for position in sorted(placed)]
    plan.datasets = [dataset for dataset, _ in loaded.values() if dataset is not None]
    plan.skipped = _describe_skips(refusals)
    return plan


def _check_pairing(data: Any, generator: Any) -> None:
    given, name = name_of(data) != "none", name_of(generator)
    if needs(generator, "data") and not given:
        raise UserError(f"generator={name} needs a cohort. Add data=files data.path=FOLDER.")
    if given and not needs(generator, "data"):
        raise UserError(
            f"generator={name} simulates its own samples and would ignore data={name_of(data)}. "
            "To study that cohort, add experiment=evaluate."
        )


def _load(data: Any) -> tuple[Dataset | None, str]:
    try:
        dataset = data.load()
    except SettingError as error:
        raise error.under("data") from None
    return dataset, joblib.hash(dataset)


def _prepare(generator: Any, data: Dataset | None, digest: str, seed: int) -> tuple[Source, Draw]:
    try:
        setup = generator.setup(data, Streams(seed, -1)("setup"))
        draw = generator.draw(setup, Streams(seed, 0))
    except SettingError as error:
        raise error.under("generator") from None
    cells = max(cohort.x.size for cohort in draw.train.values())
    return Source(generator, setup, seed, digest, cells), draw


def _plan_job(job: Job, recipe: Recipe, source: Source, draw: Draw) -> Planned:
    splits = sum(1 for _ in replicate.all_splits(recipe.validation, draw, Streams(source.seed, 0)))
    components = [source.generator, *recipe.components]
    ingredients = (
        FORMAT,
        source.seed,
        source.digest,
        [(identity(c), source_digest(type(c).__module__)) for c in components],
        [step.at_test for step in recipe.steps],
        list(recipe.metrics),
        source_digest(replicate.__name__),
        library_versions(),
    )
    job = replace(
        job,
        key=hashlib.sha256(repr(ingredients).encode()).hexdigest()[:24],
        observed=getattr(source.generator, "observed", False),
        leak=recipe.tunes_once and getattr(recipe.model, "tunes", True),
        fits=splits * job.config["replicates"],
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
        lines.append(f"{len(jobs)} job{'s' * (len(jobs) > 1)} ({' '.join(shared)}): {reason}")
    return lines
