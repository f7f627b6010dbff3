"""Check a whole sweep before any work, and give each job its key in the store."""

import inspect
import math
from collections.abc import Mapping
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from importlib.metadata import version
from typing import TypeVar

from hetbench.core.checking import Situation, checked
from hetbench.core.cohort import Dataset, Draw
from hetbench.core.contracts import CohortMethod, Validation
from hetbench.core.effort import LARGE, suited_to_size
from hetbench.core.errors import Inapplicable, UserError, collecting_notes, note
from hetbench.core.fingerprint import fingerprint
from hetbench.core.inference import frozen
from hetbench.core.inference.halves import Halved, in_halves
from hetbench.core.job import Job
from hetbench.core.resampling import all_splits
from hetbench.core.sweep import FORMAT, SCORECARD, MetricInfo
from hetbench.core.training import KeyedRecipe, tunes_anything
from hetbench.core.workflow import Workflow
from hetbench.engine.remarks import on_leaks, on_skips, placed
from hetbench.engine.supply import Source, Sources
from hetbench.sources import source_digest

Scoring = TypeVar("Scoring", bound=CohortMethod)

_LIBRARIES = ("numpy", "scipy", "numba", "scikit-learn", "scikit-survival")
# Through its imports, this module stands for all the engine's code that can affect a score.
_ENGINE = "hetbench.engine.tasks"


@dataclass(frozen=True, eq=False)
class Planned:
    """A job that passed its checks.

    A replicate's splits are cut into `parts` of fixed size: 100 bootstrap samples make four parts
    of 25. One part of one replicate is a unit of work, and its splits are fitted together,
    whatever the number of workers. Unit u is part u % parts of replicate u // parts.
    """

    job: Job
    workflow: Workflow
    recipe: KeyedRecipe
    source_key: str
    validation_key: str
    splits: int  # per replicate
    cells: int  # of the largest training matrix
    remarks: tuple[str, ...] = ()
    place: str = ""  # what the remarks are about: a scorecard's design, or else the data set
    seen_roles: frozenset[str] = frozenset()  # of an observed cohort's tests on training samples
    halves: "Planned | None" = None  # the same in halves of the patients, for its intervals

    @property
    def replicates(self) -> int:
        return self.workflow.replicates

    @property
    def is_large(self) -> bool:
        """Whether a single fit takes long enough to be a task."""
        return self.cells > LARGE

    @property
    def part_size(self) -> int:
        return max(1 if self.is_large else 25, math.ceil(self.splits / 200))

    @property
    def parts(self) -> int:
        return math.ceil(self.splits / self.part_size)


@dataclass
class Plan:
    jobs: list[Planned] = field(default_factory=list)
    sources: dict[str, Source] = field(default_factory=dict)  # as they are sent to workers
    datasets: list[Dataset] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)

    @property
    def computations(self) -> list[Planned]:
        return self.jobs + [planned.halves for planned in self.jobs if planned.halves]

    def about(self, dataset: Dataset, text: str) -> str:
        """The text, after its data set's name if there are several."""
        several = len({other.name for other in self.datasets}) > 1
        return f"In {dataset.name}: {text}" if several else text

    @property
    def alerts(self) -> list[str]:
        found = (self.about(data, alert) for data in self.datasets for alert in data.alerts)
        return list(dict.fromkeys(found))

    @property
    def caveats(self) -> list[str]:
        found = [self.about(data, remark) for data in self.datasets for remark in data.remarks]
        found += placed((planned.place, planned.remarks) for planned in self.jobs)
        found += on_leaks([planned.job for planned in self.jobs])
        return list(dict.fromkeys(found))

    @property
    def metrics(self) -> dict[str, MetricInfo]:
        return {
            name: MetricInfo(
                (inspect.getdoc(metric) or name).partition("\n")[0],
                metric.direction,
                *(bound if math.isfinite(bound) else None for bound in metric.bounds),
            )
            for planned in self.jobs
            for name, metric in planned.workflow.metrics.items()
        }


@cache
def library_versions() -> dict[str, str]:
    return {name: version(name) for name in _LIBRARIES}


def make_plan(workflows: list[Workflow], sources: Sources) -> Plan:
    """Raise a `UserError` for the first mistake; skip combinations that cannot exist."""
    sharing_draws: dict[Source, list[Workflow]] = {}
    # Only the text is kept: an exception's frames would hold the cohorts drawn for the checks.
    refusals: dict[Workflow, str] = {}
    for workflow in workflows:
        try:
            sharing_draws.setdefault(sources.of(workflow), []).append(workflow)
        except Inapplicable as refusal:
            refusals[workflow] = str(refusal)
    plan, accepted = Plan(datasets=sources.datasets), {}
    for source, members in sharing_draws.items():
        planner = Planner(source)
        for workflow in members:
            try:
                accepted[workflow] = planner.plan(workflow)
                plan.sources[source.key] = replace(source, dataset=None)
                if halves := accepted[workflow].halves:
                    plan.sources[halves.source_key] = source.halved
            except Inapplicable as refusal:
                refusals[workflow] = str(refusal)
            except UserError as mistake:
                if source.dataset is None or len(plan.datasets) == 1:
                    raise
                raise UserError(plan.about(source.dataset, str(mistake))) from None
    if not accepted:
        raise Inapplicable(refusals[workflows[0]])
    plan.jobs = [accepted[workflow] for workflow in workflows if workflow in accepted]
    refused = [(workflow.job, reason) for workflow, reason in refusals.items()]
    plan.skipped = on_skips(refused, [workflow.job for workflow in workflows])
    return plan


class Planner:
    """Checks the workflows of one source against its first draw."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._draw: Draw = source.draw(0)
        self._situation = Situation(
            tuple(self._draw.train.values()),
            offers=frozenset({"external"} if self._draw.external else ()),
            simulated=not source.generator.observed,
        )
        self._cells = max(cohort.x.size for cohort in self._situation.cohorts)
        self._splits: dict[str, tuple[int, frozenset[str]]] = {}

    def plan(self, given: Workflow) -> Planned:
        with collecting_notes() as notes:
            workflow = self._checked(suited_to_size(given, self._cells))
        halves = None
        if self._source.generator.observed:
            if workflow.validation.frozen:
                influences = {frozen.TABLE: frozen.Influences(workflow.metrics_of_predictions)}
                workflow = replace(workflow, recorders={**workflow.recorders, **influences})
            elif companion := in_halves(workflow):
                halves = self._of_halves._keyed(companion)
        remarks = (*self._on_the_data(), *(part.caveat for part in workflow.components), *notes)
        place = self._place(workflow.job)
        return replace(self._keyed(workflow), remarks=remarks, place=place, halves=halves)

    def _on_the_data(self) -> list[str]:
        data = self._source.dataset
        synthetic = [f"The data are synthetic. {data.source}"] if data and data.synthetic else []
        return [*synthetic, *self._source.remarks]

    def _place(self, job: Job) -> str:
        if job.purpose == SCORECARD:
            return f"the {job.labels['design'].replace('_', ' ')} design"
        return self._source.dataset.name if self._source.dataset else ""

    @cached_property
    def _of_halves(self) -> "Planner":
        return Planner(self._source.halved)

    def _keyed(self, workflow: Workflow) -> Planned:
        source, validation, cohorts = self._source, workflow.validation, self._situation.cohorts
        validation_key = fingerprint(validation)
        if validation_key not in self._splits:
            self._splits[validation_key] = self._survey(validation)
        splits, seen_roles = self._splits[validation_key]
        recipe = KeyedRecipe.of(workflow.recipe, validation.tune == "once", validation.blind)
        recipe = replace(recipe, frozen=validation.frozen)
        code = FORMAT, source_digest(_ENGINE), library_versions()
        scoring = dict(workflow.metrics), dict(workflow.recorders)
        job = replace(
            workflow.job,
            key=fingerprint((code, source.key, workflow.recipe, validation_key, scoring)),
            observed=source.generator.observed,
            frozen=validation.frozen and source.generator.observed,
            leak=recipe.tune_once and tunes_anything(recipe, cohorts[0]),
            features=len(cohorts[0].features),
            data_digest=source.digest,
            records=list(workflow.recorders),
            fits=splits * workflow.replicates,
        )
        if swept := set(job.private) & set(job.labels):
            raise UserError(
                f"{min(swept)} names patients, so it cannot label a sweep. "
                "Give it one value per command."
            )
        return Planned(
            job=job,
            workflow=workflow,
            recipe=recipe,
            source_key=source.key,
            validation_key=validation_key,
            splits=splits,
            cells=self._cells,
            seen_roles=seen_roles,
        )

    def _survey(self, validation: Validation) -> tuple[int, frozenset[str]]:
        """The number of splits, and their `seen_roles`."""
        count, seen, generator = 0, set(), self._source.generator
        splits = all_splits(validation.splits, self._draw, self._source.streams(0))
        # A half that cannot be split costs only the interval, and the workers record why.
        with suppress(Exception) if isinstance(generator, Halved) else nullcontext():
            for _, split in splits:
                count += 1
                if generator.observed:
                    seen.update(split.seen_roles)
        return max(count, 1), frozenset(seen)

    def _checked(self, workflow: Workflow) -> Workflow:
        folds = workflow.validation.inner_folds
        situation = replace(self._situation, tuning_folds=folds, origins=workflow.origins)
        recipe = checked(workflow.recipe, situation).flattened()
        validation = workflow.validation
        if not situation.simulated:
            validation = validation.for_model(recipe, situation.cohorts[0])
        validation = checked(validation, situation)
        situation = replace(situation, offers=situation.offers | set(recipe.provides))
        metrics, refusals = _applicable(workflow.metrics, situation)
        recorders, more = _applicable(workflow.recorders, situation)
        if refusals and not metrics:
            raise Inapplicable(next(iter(refusals.values())))
        if not metrics:
            raise UserError("metric holds nothing that scores. Try metric=standard.")
        for name, refusal in (refusals | more).items():
            if name in workflow.named_metrics:
                note(f"Left out where it cannot apply: {refusal}")
        return replace(
            workflow,
            job=replace(workflow.job, private=workflow.private_keys),
            data=None,  # it is loaded, and may be too large to travel with every task
            recipe=recipe,
            validation=validation,
            metrics=metrics,
            recorders=recorders,
        )


def _applicable(
    metrics: Mapping[str, Scoring], situation: Situation
) -> tuple[dict[str, Scoring], dict[str, str]]:
    """A set of metrics keeps those that apply, so one set serves every kind of outcome."""
    kept, refusals = {}, {}
    for name, metric in metrics.items():
        try:
            kept[name] = checked(metric, situation)
        except Inapplicable as refusal:
            refusals[name] = str(refusal)
    return kept, refusals
