"""Preprocessing steps followed by a model. Together they are a model too."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy import ndarray
from numpy.random import Generator as Rng

from hetbench.core.cohort import Cohort
from hetbench.core.component import component
from hetbench.core.contracts import (
    BatchedModel,
    Component,
    Fit,
    Model,
    Need,
    Preprocessor,
    Transform,
    choices_of,
    computed,
    notes_of,
    predicts_risk,
    tuned_model_of,
)
from hetbench.core.errors import FitFailed
from hetbench.core.estimands import NamedEstimates, Training
from hetbench.core.portable import portable
from hetbench.core.prediction import Signature


@component("model", "pipeline")
class Pipeline(Model):
    """Preprocessing steps, in order, and then a model. All are fitted to the same samples."""

    steps: tuple[Preprocessor, ...] = ()
    model: Model

    @computed
    def provides(self) -> Any:
        return self.model.provides

    @computed
    def tunes(self) -> bool | None:
        return self.model.tunes

    @computed
    def needs(self) -> Collection[Need]:
        return {need for part in (*self.steps, self.model) for need in part.needs}

    @computed
    def learns(self) -> bool:
        return self.model.learns

    def trained_on(self, cohort: Cohort) -> list[str]:
        return self.model.trained_on(cohort)

    def flattened(self) -> "Pipeline":
        """The same recipe, with the steps of any inner pipeline among its own."""
        if not isinstance(self.model, Pipeline):
            return self
        inner = self.model.flattened()
        return replace(inner, steps=self.steps + inner.steps)

    def fit(self, cohort: Cohort, rng: Rng) -> "PipelineFit":
        prepared = fit_steps(self.steps, cohort)
        fit = self.model.fit(visible_to(self.model, prepared.cohort), rng)
        inner = tuned_model_of(fit)
        tuned = None if inner is None else replace(self, model=inner)
        training = None
        if "estimates" in self.provides:
            training = Training(cohort, np.ones(len(cohort)), self.steps, prepared.transforms)
        return PipelineFit(for_test_samples(self.steps, prepared.transforms), fit, tuned, training)


@portable("pipeline_fit")
@dataclass(frozen=True, eq=False)
class PipelineFit:
    transforms: tuple[Transform, ...]
    fit: Any
    tuned: Pipeline | None = field(default=None, repr=False)
    training: Training | None = field(default=None, repr=False)

    @property
    def estimates(self) -> NamedEstimates | None:
        return None if self.training is None else self.training.in_original_units(self.fit)

    @property
    def signature(self) -> Signature:
        return self.fit.signature

    @property
    def importances(self) -> dict[str, float]:
        return self.fit.importances

    @property
    def choices(self) -> dict[str, str]:
        return choices_of(self.fit)

    @property
    def notes(self) -> tuple[str, ...]:
        return notes_of(self.fit)

    @property
    def predicts_risk(self) -> bool:
        return predicts_risk(self.fit)

    def transform(self, samples: Cohort) -> Cohort:
        for transform in self.transforms:
            samples = transformed(transform, samples)
        return samples

    def score(self, samples: Cohort) -> ndarray:
        return self.fit.score(self.transform(samples))

    def probability(self, samples: Cohort, times: ndarray | None = None) -> ndarray:
        return self.fit.probability(self.transform(samples), times)


@dataclass(frozen=True, eq=False)
class Prepared:
    """Training rows after some steps, each of them `weights` times, and how they got there."""

    cohort: Cohort
    weights: ndarray | None = None  # until a step learns, the cohort is whole and serves all splits
    transforms: tuple[Transform, ...] = ()

    def after(self, step: Preprocessor, counts: ndarray) -> "Prepared":
        """Fit one more step. `counts` is how often each row of the whole cohort is in training."""
        cohort, weights = self.cohort, self.weights
        if step.learns and weights is None:
            used = np.flatnonzero(counts)
            cohort = cohort if len(used) == len(cohort) else cohort.take(used)
            weights = counts[used]
        training = cohort.resample(weights) if step.learns and weights is not None else cohort
        transform = step.fit(visible_to(step, training))
        return Prepared(transformed(transform, cohort), weights, (*self.transforms, transform))


def fit_steps(steps: Iterable[Preprocessor], cohort: Cohort) -> Prepared:
    """Fit each step to all the samples, as the steps before it have left them."""
    prepared, everyone = Prepared(cohort), np.ones(len(cohort))
    for step in steps:
        prepared = prepared.after(step, everyone)
    return prepared


@dataclass(frozen=True, eq=False)
class Refitted:
    """The transform of a step with `at_test=refit`."""

    step: Preprocessor

    def __call__(self, samples: Cohort) -> Cohort:
        return self.step.fit(samples)(samples)


def for_test_samples(
    steps: Iterable[Preprocessor], learned: Iterable[Transform]
) -> tuple[Transform, ...]:
    """What test samples pass through, given the transforms that the steps learned in training."""
    return tuple(
        Refitted(step) if step.at_test == "refit" else transform
        for step, transform in zip(steps, learned, strict=True)
        if step.at_test != "skip"
    )


def visible_to(method: Component, cohort: Cohort) -> Cohort:
    """Only a method that declares the need sees a simulation's truth."""
    hidden = cohort.truth is not None and "truth" not in method.needs
    return replace(cohort, truth=None) if hidden else cohort


def transformed(transform: Transform, cohort: Cohort) -> Cohort:
    """Transform a cohort without showing its outcome."""
    return replace(transform(cohort.blind()), labels=cohort.labels, truth=cohort.truth)


def fit_weighted(model: Model, cohort: Cohort, weights: ndarray, rngs: list[Rng]) -> list[Any]:
    """A fit, or a `FitFailed`, for each row of `weights`: how often each sample is in training."""
    cohort = visible_to(model, cohort)
    if isinstance(model, BatchedModel):
        return list(model.fit_many(cohort, weights, rngs))
    fits: list[Fit | FitFailed] = []
    for counts, rng in zip(weights, rngs, strict=True):
        try:
            fits.append(model.fit(cohort.resample(counts), rng))
        except FitFailed as failure:
            fits.append(failure)
    return fits
