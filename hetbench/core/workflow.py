"""A job as the engine takes it: a tree of components."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from numpy import ndarray

from hetbench.core.checking import Origin
from hetbench.core.cohort import Cohort
from hetbench.core.component import components_within
from hetbench.core.contracts import Component, Data, Generator, Metric, Recorder, Validation
from hetbench.core.job import Job
from hetbench.core.pipeline import Pipeline, PipelineFit
from hetbench.core.resampling import Split
from hetbench.core.saved_model import SavedModel


@dataclass(frozen=True, eq=False, kw_only=True)
class Workflow:
    """In each replicate the generator draws cohorts, the validation splits them, the recipe is
    fitted to each split, and the metrics score it."""

    data: Data | None = None
    generator: Generator
    recipe: Pipeline
    validation: Validation
    metrics: Mapping[str, Metric]
    recorders: Mapping[str, Recorder] = field(default_factory=dict)
    seed: int = 1
    replicates: int = 1
    interval_splits: int = 0  # of an observed cohort into two halves, for its intervals
    # The rest affects no score. It is for messages, and for the sweep's record.
    named_metrics: frozenset[str] = frozenset()  # which the user will miss if they cannot apply
    origins: Mapping[int, Origin] = field(default_factory=dict)
    job: Job = field(default_factory=lambda: Job({}, {}))

    @property
    def metrics_of_predictions(self) -> dict[str, Metric]:
        """Without those of the fit itself, such as its signature's size."""
        return {name: m for name, m in self.metrics.items() if "signature" not in m.needs}

    @property
    def scorers(self) -> list[Metric | Recorder]:
        return [*self.metrics.values(), *self.recorders.values()]

    @property
    def private_keys(self) -> list[str]:
        """Of the settings whose values may identify patients."""
        sources: list[Component] = [self.data, self.generator] if self.data else [self.generator]
        return [f"{own.component_kind}.{name}" for own in sources for name in own.private]

    @cached_property
    def reads_scores(self) -> bool:
        return any(method.reads_scores for method in self.scorers)

    @cached_property
    def components(self) -> list[Component]:
        """All that a worker runs, however deeply nested."""
        roots = [self.generator, self.recipe, self.validation, *self.scorers]
        return [part for root in roots for part in components_within(root)]


@dataclass(frozen=True, eq=False)
class Fitted:
    """A checked workflow's fit to one split of a cohort."""

    workflow: Workflow
    cohort: Cohort
    split: Split
    fit: PipelineFit

    @property
    def training(self) -> Cohort:
        return self.cohort.resample(self.split.weights)

    @property
    def saved(self) -> SavedModel:
        """Even a frozen fit's horizon is the training patients', so it holds nothing of others."""
        frozen = self.workflow.validation.frozen
        horizons = [] if frozen else [method.horizon for method in self.workflow.scorers]
        return SavedModel.of((), self.fit, self.training, next(filter(None, horizons), None))

    @property
    def unseen(self) -> list[tuple[str, ndarray]]:
        """The names and rows of the tests whose outcomes the fit never saw."""
        blind = self.workflow.validation.blind
        tests = [(t.name, t.rows) for t in self.split.tests if t.rows is not None and len(t.rows)]
        return [(name, rows) for name, rows in tests if blind or not self.split.weights[rows].any()]
