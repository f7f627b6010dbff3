"""Fit recipes to the splits of one cohort, computing what they have in common once."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy import ndarray

from hetbench.core.cohort import Cohort
from hetbench.core.errors import FitFailed
from hetbench.core.protocols import Transform
from hetbench.core.streams import Streams
from hetbench.engine.attempt import Attempt, Guard
from hetbench.engine.recipe import Recipe, Step, needs


@dataclass(frozen=True, eq=False)
class Prepared:
    """Training rows after some steps, each of them `weights` times, and how they got there."""

    cohort: Cohort
    weights: ndarray | None  # None until a step learns: the cohort is whole and serves all splits
    transforms: tuple[Transform, ...] = ()
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Trained:
    """A fit, or the reason why there is none, and the transforms that lead up to it."""

    attempt: Attempt
    transforms: tuple[Transform, ...] = ()


def visible_to(component: Any, cohort: Cohort) -> Cohort:
    hidden = cohort.truth is not None and not needs(component, "truth")
    return replace(cohort, truth=None) if hidden else cohort


def apply(transform: Transform, cohort: Cohort) -> Cohort:
    """Transform a cohort without showing its outcome."""
    return replace(transform(cohort.blind()), labels=cohort.labels, truth=cohort.truth)


class Trainer:
    """Lives for one cohort of one replicate."""

    def __init__(self, name: str, cohort: Cohort, streams: Streams, guard: Guard) -> None:
        self.name, self.cohort, self._streams, self._guard = name, cohort, streams, guard
        self._everyone = np.ones(len(cohort)) if cohort.excluded is None else 1.0 - cohort.excluded
        self._unlearned: dict[tuple[str, ...], Attempt] = {}
        self._whole: dict[tuple[str, ...], Trained] = {}

    def train(
        self, recipes: Sequence[Recipe], weights: Sequence[ndarray]
    ) -> Iterator[tuple[int, list[Trained]]]:
        """Yield each split's index, with every recipe's fit to it."""
        distinct = {recipe.fit_key: recipe for recipe in recipes}
        models = {key: self._model_for_splits(recipe) for key, recipe in distinct.items()}
        resampled = [
            index for index, counts in enumerate(weights) if np.any(counts != self._everyone)
        ]
        batched = {}
        for key, recipe in distinct.items():
            batchable = hasattr(models[key], "fit_many") and not any(s.learns for s in recipe.steps)
            if batchable and resampled:
                fits = self._fit(recipe.steps, models[key], [weights[i] for i in resampled], {})
                batched[key] = dict(zip(resampled, fits, strict=True))
        for index, counts in enumerate(weights):
            learned: dict[tuple[str, ...], Attempt] = {}
            trained = {}
            for key, recipe in distinct.items():
                if index not in resampled:
                    trained[key] = self.fit_whole(recipe, learned)
                elif key in batched:
                    trained[key] = batched[key].pop(index)
                else:
                    trained[key] = self._fit(recipe.steps, models[key], [counts], learned)[0]
            yield index, [trained[recipe.fit_key] for recipe in recipes]

    def unlearned_values(self, steps: Sequence[Step]) -> Cohort:
        """The whole cohort after steps that learn nothing."""
        return self._prepare(steps, np.ones(len(self.cohort)), {}).value.cohort

    def _model_for_splits(self, recipe: Recipe) -> Any:
        """The model itself, its tuned copy, or the failed attempt to tune it."""
        if not recipe.tunes_once:
            return recipe.model
        attempt = self.fit_whole(recipe, {}).attempt
        return (getattr(attempt.value, "tuned", None) or recipe.model) if attempt.ok else attempt

    def fit_whole(self, recipe: Recipe, learned: dict[tuple[str, ...], Attempt]) -> Trained:
        if recipe.fit_key not in self._whole:
            ones = [self._everyone]
            self._whole[recipe.fit_key] = self._fit(recipe.steps, recipe.model, ones, learned)[0]
        return self._whole[recipe.fit_key]

    def _prepare(
        self, steps: Sequence[Step], counts: ndarray, learned: dict[tuple[str, ...], Attempt]
    ) -> Attempt:
        attempt = Attempt(Prepared(self.cohort, None))
        for depth, step in enumerate(steps, start=1):
            prefix = tuple(earlier.key for earlier in steps[:depth])
            memo = learned if any(s.learns for s in steps[:depth]) else self._unlearned
            if prefix not in memo:
                memo[prefix] = fresh = self._guard.run(_advance, attempt.value, step, counts)
                if fresh.ok:
                    notes = attempt.value.notes + fresh.notes
                    memo[prefix] = Attempt(replace(fresh.value, notes=notes))
            attempt = memo[prefix]
            if not attempt.ok:
                break
        return attempt

    def _fit(
        self,
        steps: Sequence[Step],
        model: Any,
        weights: list[ndarray],
        learned: dict[tuple[str, ...], Attempt],
    ) -> list[Trained]:
        """Several weight vectors may be given only if no step learns."""
        ready = model if isinstance(model, Attempt) else self._prepare(steps, weights[0], learned)
        if not ready.ok:
            return [Trained(ready)] * len(weights)
        prepared: Prepared = ready.value
        # Equal training sets get equal streams, so that methods meet the same inner folds.
        digests = [hashlib.sha256(counts.astype(float).tobytes()).hexdigest() for counts in weights]
        rngs = [self._streams("fit", self.name, digest) for digest in digests]
        matrix = np.array(weights if prepared.weights is None else [prepared.weights], dtype=float)
        batch = self._guard.run(_fit_all, model, visible_to(model, prepared.cohort), matrix, rngs)
        if not batch.ok:
            return [Trained(batch)] * len(weights)
        attempts = [
            Attempt(None, "failed", str(fit))
            if isinstance(fit, FitFailed)
            else Attempt(fit, notes=prepared.notes + batch.notes + getattr(fit, "notes", ()))
            for fit in batch.value
        ]
        return [Trained(attempt, prepared.transforms) for attempt in attempts]


def _advance(prepared: Prepared, step: Step, counts: ndarray) -> Prepared:
    cohort, weights = prepared.cohort, prepared.weights
    if step.learns and weights is None:
        used = np.flatnonzero(counts)
        cohort, weights = cohort if len(used) == len(cohort) else cohort.take(used), counts[used]
    training = cohort.resample(weights) if step.learns and weights is not None else cohort
    transform = step.method.fit(visible_to(step.method, training))
    return Prepared(apply(transform, cohort), weights, (*prepared.transforms, transform))


def _fit_all(model: Any, cohort: Cohort, weights: ndarray, rngs: list[Any]) -> list[Any]:
    if hasattr(model, "fit_many"):
        return list(model.fit_many(cohort, weights, rngs))
    return [model.fit(cohort.resample(weights[0]), rngs[0])]
