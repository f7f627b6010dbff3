from dataclasses import field, replace
from typing import Literal, TypeVar

from hetbench.components.models.choosing.chooser import Candidate, Chooser
from hetbench.core.cohort import Cohort
from hetbench.core.component import Folds, component, components_within
from hetbench.core.contracts import CohortMethod, Metric, Model, Preprocessor
from hetbench.core.errors import Inapplicable, SettingError, note, some
from hetbench.core.pipeline import Pipeline

Part = TypeVar("Part", bound=CohortMethod)


@component("model", "best_of")
class BestOf(Chooser):
    """The best of several recipes, chosen anew inside each training set.

    Candidates and selectors that are not for the kind of outcome are left out.

    candidates: the models, such as [lasso,ridge].
    selectors: preprocessors, each of which is tried before each model.
    metric: what is compared; by default concordance, or mse for a continuous outcome.
    folds: for choosing. If there are more studies than this, several are left out at a time.
    by_study: leave studies out if there are several, and none holds over 80% of the samples.
    rule: `simplest` takes, of the recipes that cannot be told from the best, that with the fewest
        features.
    """

    candidates: dict[str, Model] = field(default_factory=dict)
    selectors: dict[str, Preprocessor] = field(default_factory=dict)
    metric: Metric | None = None
    folds: Folds = 5
    by_study: bool = True
    rule: Literal["best", "simplest"] = "best"

    def __post_init__(self) -> None:
        if not self.candidates:
            raise SettingError("candidates", [], "name the models, such as [lasso,ridge].")

    def entrants(self) -> dict[str, Candidate]:
        prefixes: dict[str, tuple[Preprocessor, ...]] = {"": ()}
        if self.selectors:
            prefixes = {f"{name} + ": (step,) for name, step in self.selectors.items()}
        recipes = {
            prefix + name: Pipeline(steps=steps, model=model)
            for prefix, steps in prefixes.items()
            for name, model in self.candidates.items()
        }
        return {name: Candidate(recipe, {"recipe": name}) for name, recipe in recipes.items()}

    def without_unsuitable_parts(self, cohort: Cohort) -> "BestOf":
        candidates = _suitable(self.candidates, cohort)
        selectors = _suitable(self.selectors, cohort)
        kind = cohort.outcome.kind
        if not candidates or (self.selectors and not selectors):
            raise Inapplicable(f"model=best_of has no recipe for a {kind} outcome. Name others.")
        left_out = [f"the selector {name}" for name in self.selectors if name not in selectors]
        left_out += [name for name in self.candidates if name not in candidates]
        if left_out:
            note(f"Not for a {kind} outcome, and left out of the search: {some(left_out, 20)}.")
        return replace(self, candidates=candidates, selectors=selectors)


def _suitable(parts: dict[str, Part], cohort: Cohort) -> dict[str, Part]:
    return {
        name: part
        for name, part in parts.items()
        if isinstance(part, BestOf)
        or all(cohort.outcome.kind in inner.outcomes for inner in components_within(part))
    }
