"""Fit recipes to the splits of one cohort, computing what they have in common once."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
from numpy import ndarray

from hetbench.core.attempt import Attempt, Guard, Remark
from hetbench.core.cohort import Cohort
from hetbench.core.contracts import (
    BatchedModel,
    Model,
    Preprocessor,
    Transform,
    notes_of,
    tuned_model_of,
)
from hetbench.core.errors import FitFailed
from hetbench.core.estimands import Training
from hetbench.core.fingerprint import fingerprint
from hetbench.core.pipeline import (
    Pipeline,
    PipelineFit,
    Prepared,
    fit_weighted,
    for_test_samples,
)
from hetbench.core.streams import Streams

Prefix = tuple[str, ...]  # the keys of a recipe's first steps


@dataclass(frozen=True, eq=False)
class KeyedRecipe:
    """A job's pipeline, with keys by which it shares work with others."""

    steps: tuple[Preprocessor, ...]
    model: Model
    step_keys: tuple[str, ...]
    key: tuple[str, ...]  # equal for recipes that train alike
    tune_once: bool
    blind: bool  # fitted without outcomes
    frozen: bool = False  # fitted once, and alike whatever test samples lie beside its own

    @classmethod
    def of(cls, pipeline: Pipeline, tune_once: bool = False, blind: bool = False) -> "KeyedRecipe":
        keys = (*map(_training_key, pipeline.steps), fingerprint(pipeline.model))
        if blind:
            keys = tuple(f"{key} blind" for key in keys)
        return cls(pipeline.steps, pipeline.model, keys[:-1], keys, tune_once, blind)

    @property
    def fits_in_place(self) -> bool:
        """Whether all splits can be fitted together, as weights over one matrix."""
        return isinstance(self.model, BatchedModel) and not any(s.learns for s in self.steps)


def _training_key(step: Preprocessor) -> str:
    """Steps that differ only in `at_test` share their training."""
    settable = "at_test" in {field.name for field in fields(step)}
    return fingerprint(replace(step, at_test="frozen") if settable else step)


class Prefixes(dict[Prefix, Attempt]):
    """What each prefix of steps has made of the training rows.

    Each is a matrix, so only those are `worth_keeping` at which the recipes end or part ways.
    """

    def __init__(self, recipes: Iterable[KeyedRecipe] = ()) -> None:
        sequels: dict[Prefix, set[Prefix]] = defaultdict(set)
        for keys in {recipe.step_keys for recipe in recipes}:
            for depth in range(1, len(keys) + 1):
                sequels[keys[:depth]].add(keys[depth : depth + 1])
        self.worth_keeping = {
            prefix for prefix, own in sequels.items() if len(own) > 1 or () in own
        }


@dataclass(frozen=True, eq=False)
class Trained:
    """A fit, or the reason why there is none, and what each step learned on the way to it."""

    attempt: Attempt
    transforms: tuple[Transform, ...] = ()
    training: Training | None = None

    def with_steps(self, recipe: KeyedRecipe) -> PipelineFit:
        """The fit, for samples that have not been through the recipe's steps."""
        transforms = for_test_samples(recipe.steps, self.transforms)
        return PipelineFit(transforms, self.attempt.value, training=self.training)


class Trainer:
    """Lives for one cohort of one replicate."""

    def __init__(self, name: str, cohort: Cohort, streams: Streams, guard: Guard) -> None:
        self.name, self.cohort, self._streams, self._guard = name, cohort, streams, guard
        self.everyone = np.ones(len(cohort)) if cohort.excluded is None else 1.0 - cohort.excluded
        self._unlearned: dict[Prefix, Attempt] = {}
        self._whole: dict[tuple[str, ...], Trained] = {}

    def train(
        self, recipes: Sequence[KeyedRecipe], weights: Sequence[ndarray]
    ) -> Iterator[list[Trained]]:
        """Yield every recipe's fit to each split in turn."""
        distinct = {recipe.key: recipe for recipe in recipes}
        resampled = [k for k, counts in enumerate(weights) if np.any(counts != self.everyone)]
        batched = {}
        for key, recipe in distinct.items():
            if recipe.fits_in_place and resampled:
                fits = self._fit_resamples(recipe, [weights[k] for k in resampled], Prefixes())
                batched[key] = dict(zip(resampled, fits, strict=True))
        for index, counts in enumerate(weights):
            learned = Prefixes(distinct.values())
            trained = {}
            for key, recipe in distinct.items():
                if index not in resampled:
                    trained[key] = self.fit_whole(recipe, learned)
                elif key in batched:
                    trained[key] = batched[key].pop(index)
                else:
                    trained[key] = self._fit_resamples(recipe, [counts], learned)[0]
            yield [trained[recipe.key] for recipe in recipes]

    def fit_whole(self, recipe: KeyedRecipe, learned: Prefixes | None = None) -> Trained:
        if recipe.key not in self._whole:
            learned = Prefixes() if learned is None else learned
            self._whole[recipe.key] = self._fit(recipe, [self.everyone], learned)[0]
        return self._whole[recipe.key]

    def unlearned_values(self, recipe: KeyedRecipe) -> Cohort:
        """The whole cohort after steps that learn nothing."""
        return self._prepare(recipe, np.ones(len(self.cohort)), Prefixes()).value.cohort

    def _fit_resamples(
        self, recipe: KeyedRecipe, weights: list[ndarray], learned: Prefixes
    ) -> list[Trained]:
        if recipe.tune_once:
            whole = self.fit_whole(recipe).attempt
            if not whole.ok:
                return [Trained(whole)] * len(weights)
            recipe = replace(recipe, model=tuned_model_of(whole.value) or recipe.model)
        return self._fit(recipe, weights, learned)

    def _fit(self, recipe: KeyedRecipe, weights: list[ndarray], learned: Prefixes) -> list[Trained]:
        """Several weight vectors may be given only if no step learns."""
        ready = self._prepare(recipe, weights[0], learned)
        if not ready.ok:
            return [Trained(ready)] * len(weights)
        prepared: Prepared = ready.value
        # Equal training sets get equal streams, so that methods meet the same inner folds.
        sets = [counts[counts > 0] for counts in weights] if recipe.frozen else weights
        digests = [hashlib.sha256(counts.astype(float).tobytes()).hexdigest() for counts in sets]
        rngs = [self._streams("fit", self.name, digest) for digest in digests]
        matrix = np.array(weights if prepared.weights is None else [prepared.weights], dtype=float)
        batch = self._guard.run(
            fit_weighted, recipe.model, prepared.cohort, matrix, rngs, fits=len(weights)
        )
        if not batch.ok:
            return [Trained(batch)] * len(weights)
        # Steps count in full for each fit that uses them; a batch is divided among its fits.
        seconds = ready.seconds + batch.seconds / len(weights)
        trained = []
        for fit, counts in zip(batch.value, weights, strict=True):
            if isinstance(fit, FitFailed):
                attempt = Attempt(None, "failed", str(fit))
            else:
                own = tuple(Remark("note", text) for text in notes_of(fit))
                attempt = Attempt(fit, remarks=ready.remarks + batch.remarks + own, seconds=seconds)
            training = Training(self.cohort, counts, recipe.steps, prepared.transforms)
            trained.append(Trained(attempt, prepared.transforms, training))
        return trained

    def _prepare(self, recipe: KeyedRecipe, counts: ndarray, learned: Prefixes) -> Attempt:
        """Fit the steps, from the last whose result is at hand.

        Those before the first that learns are shared by all splits.
        """
        keys, known = recipe.step_keys, self._unlearned | learned
        done = next((depth for depth in range(len(keys), 0, -1) if keys[:depth] in known), 0)
        if done:
            attempt = known[keys[:done]]
        else:
            attempt = Attempt(Prepared(self.cohort.blind() if recipe.blind else self.cohort))
        for depth, step in enumerate(recipe.steps[done:], start=done + 1):
            if not attempt.ok:
                break
            remarks, seconds = attempt.remarks, attempt.seconds
            attempt = self._guard.run(attempt.value.after, step, counts, fits=1)
            attempt = replace(
                attempt, remarks=remarks + attempt.remarks, seconds=seconds + attempt.seconds
            )
            if not any(own.learns for own in recipe.steps[:depth]):
                self._unlearned[keys[:depth]] = attempt
            elif keys[:depth] in learned.worth_keeping or not attempt.ok:
                learned[keys[:depth]] = attempt
        return attempt


def tunes_anything(recipe: KeyedRecipe, cohort: Cohort) -> bool:
    """Whether `tune=once` would carry settings from the whole cohort into the splits."""
    if recipe.model.tunes is not None:
        return recipe.model.tunes
    with Guard() as guard:
        trial = Trainer("", cohort, Streams(0, 0), guard).fit_whole(recipe).attempt
    return not trial.ok or tuned_model_of(trial.value) not in (None, recipe.model)
