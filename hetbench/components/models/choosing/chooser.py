"""What `tuned` and `best_of` share: hold a contest in the training set, and refit its winner."""

import warnings
from abc import abstractmethod
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

from numpy.random import Generator as Rng

from hetbench.components.metrics.concordance import Concordance
from hetbench.components.metrics.regression import MeanSquaredError
from hetbench.components.models.choosing.contest import Contest, fitted, hold_contest
from hetbench.components.validations.study_or_kfold import StudyOrKFold
from hetbench.core.attempt import Guard, Remark
from hetbench.core.cohort import Cohort
from hetbench.core.component import Folds
from hetbench.core.contracts import Metric, Model, Need, choices_of, computed, tuned_model_of
from hetbench.core.errors import FitFailed, Note, SettingError, note
from hetbench.core.pipeline import Pipeline, PipelineFit
from hetbench.core.streams import Streams
from hetbench.core.training import KeyedRecipe, Trainer


class Candidate(NamedTuple):
    """A recipe, and the `choices` that are recorded if it wins."""

    recipe: Pipeline
    choices: dict[str, str]


@dataclass(frozen=True, eq=False, kw_only=True)
class ChosenFit(PipelineFit):
    """The winner's fit to the whole training set. It is saved as that alone."""

    winner: str
    own_choices: dict[str, str]
    contest: Contest = field(repr=False)

    @property
    def choices(self) -> dict[str, str]:
        inner = choices_of(self.fit).items()
        return self.own_choices | {f"model.{setting}": value for setting, value in inner}

    def for_export(self) -> PipelineFit:
        return PipelineFit(self.transforms, self.fit)


class Chooser(Model):
    """Subclasses declare these settings, after those that hold their candidates."""

    metric: Metric | None
    folds: Folds
    by_study: bool
    rule: Literal["best", "simplest"]

    tunes = True

    @abstractmethod
    def entrants(self) -> dict[str, Candidate]:
        """The candidates, by name."""

    @computed
    def provides(self) -> Any:
        """What any winner will provide."""
        offers = (set(candidate.recipe.provides) for candidate in self.entrants().values())
        return {"choices"} | set.intersection(*offers)

    @computed
    def needs(self) -> Collection[Need]:
        return {need for candidate in self.entrants().values() for need in candidate.recipe.needs}

    @cached_property
    def recipes(self) -> dict[str, KeyedRecipe]:
        return {
            name: KeyedRecipe.of(own.recipe.flattened()) for name, own in self.entrants().items()
        }

    def metric_for(self, cohort: Cohort) -> Metric:
        return self.metric or (
            MeanSquaredError() if cohort.outcome.kind == "continuous" else Concordance()
        )

    def check(self, cohort: Cohort) -> None:
        metric = self.metric_for(cohort)
        name = metric.component_name
        if not isinstance(metric, Metric) or metric.direction is None or "truth" in metric.needs:
            raise SettingError("metric", name, "cannot rank candidates. Try concordance.")
        for need in {"signature", "probability"} & set(metric.needs) - set(self.provides):
            problem = f"not every candidate gives a {need}. Choose another metric, or fewer."
            raise SettingError("metric", name, problem)
        if self.rule == "simplest" and metric.influence is None:
            raise SettingError("rule", self.rule, f"{name} has no standard error. Use best.")
        StudyOrKFold(folds=self.folds, by_study=self.by_study).check(cohort)

    def fit(self, cohort: Cohort, rng: Rng) -> ChosenFit:
        splits = list(StudyOrKFold(folds=self.folds, by_study=self.by_study).splits(cohort, rng))
        with Guard() as guard:
            trainer = Trainer("", cohort, Streams(int(rng.integers(2**63)), 0), guard)
            contest = hold_contest(self.recipes, trainer, splits, self.metric_for(cohort))
            for position in contest.by_score if self.rule == "best" else contest.by_simplicity:
                winner = contest.names[position]
                recipe = self.recipes[winner]
                if (final := fitted(recipe, trainer.fit_whole(recipe))).ok:
                    break
        if not final.ok:
            fault = RuntimeError if final.state == "crashed" else FitFailed
            raise fault(f"no candidate could be fitted: {final.reason}")
        _report(contest.setbacks, final.remarks)
        inner = final.value.fit
        return ChosenFit(
            final.value.transforms,
            inner,
            Pipeline(steps=recipe.steps, model=tuned_model_of(inner) or recipe.model),
            training=final.value.training,
            winner=winner,
            own_choices=self.entrants()[winner].choices,
            contest=contest,
        )


def _report(setbacks: tuple[Remark, ...], winners: tuple[Remark, ...]) -> None:
    """Pass on what the guard caught. An exception's text may quote a sample, so it is no note."""
    for state, text in setbacks:
        if state == "failed":
            note(f"Where a candidate had no fit, it predicted the same for all: {text}.")
        elif state == "crashed":
            warnings.warn(
                f"A candidate crashed, so predicted the same for all: {text}", stacklevel=2
            )
    for state, text in winners:
        warnings.warn(text, Note if state == "note" else UserWarning, stacklevel=2)
