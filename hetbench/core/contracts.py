"""What each kind of component must offer, and the traits that it may declare.

A trait is an annotated attribute below; its value here is the default. A component overrides it
with an attribute, a setting of the same name, or a method marked `computed`.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import fields, replace
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Protocol, Self, TypeVar, cast

import numpy as np
from numpy import ndarray
from numpy.random import Generator as Rng

from hetbench.core.cohort import Cohort, Dataset, Draw, OutcomeKind
from hetbench.core.errors import FitFailed, Undefined
from hetbench.core.job import Job
from hetbench.core.prediction import Prediction, Signature
from hetbench.core.resampling import Split
from hetbench.core.streams import Streams
from hetbench.core.sweep import Finding, Manifest, Sweep

if TYPE_CHECKING:
    from pandas import DataFrame

AtTest = Literal["frozen", "refit", "skip"]
Tune = Literal["per_fit", "once"]
Need = Literal["data", "batch", "truth", "external", "signature", "probability", "estimates"]
Product = Literal["signature", "importances", "probability", "choices", "estimates"]
Transform = Callable[[Cohort], Cohort]
Value = TypeVar("Value")


def computed(method: Callable[[Any], Value]) -> Value:
    """`property`, for a trait that depends on the settings. This form satisfies type checkers."""
    return cast(Value, property(method))


class Component(ABC):
    """A frozen dataclass, made by `component`, whose fields are its settings."""

    __dataclass_fields__: ClassVar[dict[str, Any]]
    component_kind: ClassVar[str]
    component_name: ClassVar[str]

    outcomes: Collection[OutcomeKind] = ("continuous", "binary", "survival", "competing")
    needs: Collection[Need] = ()
    imputes: bool = False  # it accepts missing values and, as a preprocessor, fills them
    caveat: str = ""  # a sentence that the report shows above the results
    # What reports call its code names: {"model=mine": "my model", "model.k": "depth"}
    report_words: Mapping[str, str] = MappingProxyType({})
    private: Collection[str] = ()  # of data and generators: settings that may name patients
    depends_on: Collection[str] = ()  # files or folders; a change in them recomputes its results

    @computed
    def is_foreign(self) -> bool:
        """Whether it runs code that is not hetbench's, and so is kept apart from the command."""
        return not type(self).__module__.startswith("hetbench.")


class CohortMethod(Component):
    """A component that works on a cohort, and so is checked against one before any work."""

    def without_unsuitable_parts(self, cohort: Cohort) -> Self:
        """If it holds alternatives, a copy with those that can apply. Each part is checked next."""
        return self

    def seen_by_parts(self, cohort: Cohort) -> Cohort:
        """What the components that it holds are checked against."""
        return cohort

    def resolve(self, cohort: Cohort) -> Self:
        """A copy with the settings that depend on the data filled in."""
        return self

    def check(self, cohort: Cohort) -> None:
        """Raise a `UserError` if it cannot run on such a cohort."""


class Data(Component):
    component_kind = "data"

    named_after_files: bool = False  # so the data set's name must not affect any random draw

    @abstractmethod
    def load(self) -> Dataset | None: ...


class Generator(Component):
    component_kind = "generator"

    observed: bool = False  # every replicate holds the same real patients
    time_unit: str | None = None  # of the times that it invents, such as `years`
    audit: bool = True  # its data are corrected for what the audit finds, such as duplicates

    @abstractmethod
    def setup(self, data: Any, rng: Rng) -> Any:
        """Whatever all replicates share. `data` is a `Dataset`, or None."""

    @abstractmethod
    def draw(self, setup: Any, streams: Streams) -> Draw: ...

    def inputs(self, setup: Any) -> object:
        """Whatever it read from files itself, so that a change in them is noticed."""
        return None

    @property
    def training_part(self) -> "Generator":
        """A copy with the settings that affect only the external cohorts made uniform."""
        return self


class Preprocessor(CohortMethod):
    component_kind = "preprocessor"

    at_test: AtTest = "frozen"  # apply what training learned, learn anew, or leave samples alone
    learns: bool = True  # false if `fit` ignores its cohort, so that splits can share one matrix
    keeps_units: bool = False  # it corrects values, but a coefficient still means what it did
    compares_features: bool = False  # within a sample, so all must be measured in one way

    @abstractmethod
    def fit(self, cohort: Cohort) -> Transform:
        """Learn from training rows. The transform never sees an outcome."""


class Fit(Protocol):
    """A fitted model. If its model `provides` them, it also has a `signature`, `importances`,
    `estimates` and `probability(samples, times)`. It may have `notes`, and `tuned`: see the
    functions below."""

    def score(self, samples: Cohort) -> ndarray:
        """Higher is riskier. For a continuous outcome, the predicted value."""


def signature_of(fit: Fit) -> Signature | None:
    try:
        return getattr(fit, "signature", None)
    except Undefined:
        return None


def predicts_risk(fit: Fit) -> bool:
    """A fit whose `probability` may have nothing to give says so by `predicts_risk`."""
    return getattr(fit, "predicts_risk", hasattr(fit, "probability"))


def importances_of(fit: Fit) -> dict[str, float] | None:
    """Of a fit without a formula: each feature that it reads, most important first."""
    return getattr(fit, "importances", None)


def tuned_model_of(fit: Fit) -> "Model | None":
    """The model with the settings that tuning chose, which `tune=once` fits to each split."""
    return getattr(fit, "tuned", None)


def choices_of(fit: Fit) -> dict[str, str]:
    """Of a model that `provides` choices: the value that this fit took for each setting."""
    return getattr(fit, "choices", {})


def notes_of(fit: Fit) -> tuple[str, ...]:
    """Remarks on this very fit. A note made during a batch of fits is recorded for them all."""
    return tuple(getattr(fit, "notes", ()))


class Model(CohortMethod):
    component_kind = "model"

    provides: Collection[Product] = ()
    tunes: bool | None = None  # whether its fits have a `tuned` model; if None, a trial fit tells
    learns: bool = True  # false if it needs no outcomes, so that real data need no folds

    @abstractmethod
    def fit(self, cohort: Cohort, rng: Rng) -> Fit:
        """Tune, if there is anything to tune, and fit."""

    def variants(self) -> list[dict[str, Any]]:
        """If it stands for several models, the settings that pick each. Each becomes a job."""
        return []

    def trained_on(self, cohort: Cohort) -> list[str]:
        """Those of the cohort's studies from which it learned before it came here."""
        return []

    def with_tuning_folds(self, count: int) -> Self:
        """A copy that tunes in so many folds. By default that is its setting `folds`, if any."""
        return replace(self, folds=count) if "folds" in {f.name for f in fields(self)} else self


class BatchedModel(Model):
    """A model that gains by fitting many training sets of one cohort together."""

    @abstractmethod
    def fit_many(
        self, cohort: Cohort, weights: ndarray, rngs: Sequence[Rng]
    ) -> Sequence[Fit | FitFailed]:
        """A fit or a failure per row of `weights`. Samples of zero weight must have no effect."""

    def fit(self, cohort: Cohort, rng: Rng) -> Any:
        (result,) = self.fit_many(cohort, np.ones((1, len(cohort))), [rng])
        if isinstance(result, FitFailed):
            raise result
        return result


class Validation(CohortMethod):
    component_kind = "validation"

    tune: Tune = "per_fit"  # `once` tunes on the whole cohort first, which leaks
    inner_folds: int | None = None  # replaces the model's number of tuning folds
    weighs_studies: bool = False  # `combine` needs each score's `weight`
    frozen: bool = False  # it has one split, whose fit is the result: each test is a real study
    blind: bool = False  # it tests its training samples, so the fit must not see their outcomes

    def for_model(self, model: Model, cohort: Cohort) -> Self:
        """On real data: a copy with the settings that depend on the model filled in."""
        return self

    @abstractmethod
    def splits(self, cohort: Cohort, rng: Rng) -> Iterable[Split]: ...

    @abstractmethod
    def combine(self, scores: "DataFrame") -> "DataFrame":
        """Turn the scores of splits into estimates per replicate; see `core.inference.means`."""

    def for_halves(self, replicates: int) -> Self:
        """The validation that runs once in each half of the patients, to give an interval to the
        mean of so many `replicates`. Fewer splits save time, and widen the interval a little."""
        return self


class Metric(CohortMethod):
    component_kind = "metric"

    direction: Literal["higher", "lower"] | None = None  # which way is better
    bounds: tuple[float, float] = (-math.inf, math.inf)
    overshoots: bool = False  # the score of a small test set may exceed the upper bound
    times: tuple[float, ...] = ()  # of a curve, which has one score for each
    horizon: float | None = None  # the end of the period that it scores
    reads_scores: bool = True  # false if it looks only at the fit, which spares the scoring
    undefined_reason: str = "not a number"  # what a NaN among its scores means
    # The score over all pairings of outcomes with predictions, for the .632+ bootstrap.
    no_information: Callable[[Prediction], float | ndarray] | None = None
    # Each sample's influence on the score, for a frozen model's interval: `core.inference.frozen`.
    influence: Callable[[Prediction], ndarray] | None = None

    @abstractmethod
    def score(self, prediction: Prediction) -> float | ndarray:
        """Raise `Undefined`, or return NaN at some times, where there is no score."""

    def study_weight(self, prediction: Prediction) -> float | ndarray:
        """How much these samples of one study would count in a score of several studies."""
        return len(prediction.score)


class Recorder(CohortMethod):
    """A metric that keeps a table, stored under its name, in place of a score."""

    component_kind = "metric"

    in_halves: bool = False  # also record in halves of the patients, for an analysis's intervals
    once_per_fit: bool = False  # rather than once per test set
    roles: Collection[str] | None = None  # of the test sets that it records, if not all
    horizon: float | None = None
    reads_scores: bool = True

    @abstractmethod
    def record(self, prediction: Prediction) -> dict[str, ndarray]:
        """Columns of equal length."""


class Analysis(Component):
    component_kind = "analysis"

    reads: Collection[str] = ()  # stored tables that it needs: `scores`, or those of recorders

    @abstractmethod
    def run(self, sweep: Sweep) -> Iterable[Finding]: ...

    def check(self, manifest: Manifest) -> None:
        """Raise a `UserError` to refuse a sweep before any work."""

    def next_jobs(self, sweep: Sweep) -> list[Job]:
        """The sweep's jobs, and any more that its results call for. Rounds of work follow until
        none is added."""
        return sweep.jobs


CONTRACTS: dict[str, type[Component]] = {
    base.component_kind: base
    for base in (Data, Generator, Preprocessor, Model, Validation, Metric, Analysis)
}
