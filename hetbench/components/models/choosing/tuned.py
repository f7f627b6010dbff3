import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import field
from functools import cached_property
from itertools import product
from typing import Any, Literal

import numpy as np

from hetbench.components.models.choosing.chooser import Candidate, Chooser
from hetbench.components.models.choosing.settings import find_setting, with_settings
from hetbench.core.checking import checked
from hetbench.core.cohort import Cohort, OutcomeKind
from hetbench.core.component import Folds, component
from hetbench.core.contracts import Metric, Model, computed
from hetbench.core.errors import SettingError, TooFew, UserError
from hetbench.core.pipeline import Pipeline

_MOST_CANDIDATES = 10_000


@component("model", "tuned")
class Tuned(Chooser):
    """Any model, with settings that are chosen from a grid inside each training set.

    model: the model, with any steps of its own.
    grid: the values to try for each setting, such as {l1_ratio:[0.1,1],keep:[10,50]}. A setting
        may be the model's, a step's or a scikit-learn estimator's. Where two components share a
        name, write it as univariate_screen.keep.
    metric: what is compared; by default concordance, or mse for a continuous outcome.
    folds: for choosing. If there are more studies than this, several are left out at a time.
    by_study: leave studies out if there are several, and none holds over 80% of the samples.
    rule: `simplest` takes, of the candidates that cannot be told from the best, that with the
        fewest features.
    """

    model: Model
    grid: dict[str, Any] = field(default_factory=dict)
    metric: Metric | None = None
    folds: Folds = 5
    by_study: bool = False
    rule: Literal["best", "simplest"] = "best"

    def __post_init__(self) -> None:
        if not self.grid:
            raise SettingError("grid", {}, "give values to try, such as {l1_ratio:[0.1,0.5,1]}.")
        self.entrants()

    @computed
    def outcomes(self) -> Collection[OutcomeKind]:
        return self.model.outcomes

    def entrants(self) -> dict[str, Candidate]:
        return self._candidates

    def check(self, cohort: Cohort) -> None:
        super().check(cohort)
        for name, candidate in self._candidates.items():
            try:
                checked(candidate.recipe, cohort)
            except SettingError as error:
                kind = TooFew if isinstance(error, TooFew) else SettingError
                raise kind("grid", f"{{{name}}}", error.problem) from None

    @cached_property
    def _candidates(self) -> dict[str, Candidate]:
        axes = dict(_axes(self.grid))
        if (count := math.prod(map(len, axes.values()))) > _MOST_CANDIDATES:
            problem = f"has {count:,} combinations; the limit is {_MOST_CANDIDATES:,}. Try fewer."
            raise SettingError("grid", "{...}", problem)
        addresses = []
        for key, values in axes.items():
            try:
                addresses.append(find_setting(self.model, key))
            except UserError as error:
                raise SettingError(f"grid.{key}", values, str(error)) from None
        candidates = {}
        for combination in product(*axes.values()):
            choices = dict(zip(axes, map(_text, combination), strict=True))
            name = ", ".join(f"{key}={value}" for key, value in choices.items())
            try:
                model = with_settings(self.model, dict(zip(addresses, combination, strict=True)))
            except SettingError as error:
                raise error.under("grid") from None
            candidates[name] = Candidate(Pipeline(model=model), choices)
        return candidates


def _axes(grid: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    """The command line turns a dotted key into nested mappings; this turns it back."""
    for key, values in grid.items():
        if isinstance(values, Mapping):
            yield from _axes(values, f"{prefix}{key}.")
        elif isinstance(values, np.ndarray) and values.size:
            yield f"{prefix}{key}", values.tolist()
        elif isinstance(values, list | tuple | range) and values:
            yield f"{prefix}{key}", list(values)
        else:
            raise SettingError(f"grid.{prefix}{key}", values, "must list values, such as [1,2].")


def _text(value: Any) -> str:
    return "null" if value is None else str(value)
