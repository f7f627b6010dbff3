"""Check a tree of components against the cohorts that it will meet, before any work."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from hetbench.core.cohort import Cohort
from hetbench.core.component import components_within, with_parts
from hetbench.core.contracts import CohortMethod, Component, Model, Preprocessor
from hetbench.core.errors import Inapplicable, SettingError, TooFew, UserError, some
from hetbench.core.pipeline import transformed

Method = TypeVar("Method", bound=CohortMethod)

_LACKING = {
    "batch": "needs batches, and these samples have none. Name the column with data.batch=...",
    "truth": "needs the truth, which only a simulating generator has. Choose another {kind}.",
    "external": (
        "needs an external cohort, which this generator lacks. Name the studies to train on, as in "
        "validation.train=[A], or try validation=kfold."
    ),
    "signature": "needs a model that selects features. Choose another model or {kind}.",
    "estimates": "needs a model that gives estimates with standard errors, such as cox.",
    "probability": "needs a model that predicts probabilities. Choose another model or {kind}.",
}


class Origin(NamedTuple):
    """How the user knows a component: its key in the configuration, and its option's name."""

    key: str
    option: str


@dataclass(frozen=True, eq=False)
class Situation:
    """What a component will meet. `offers` are the needs that the generator or the model meets."""

    cohorts: tuple[Cohort, ...]
    offers: frozenset[str] = frozenset()
    simulated: bool = False  # so one small cohort says nothing about the next
    tuning_folds: int | None = None  # the validation's, which replace each model's own
    origins: Mapping[int, Origin] = field(default_factory=dict)  # by each component's `id`

    @cached_property
    def first_gap(self) -> str | None:
        return next(filter(None, map(first_gap, self.cohorts)), None)

    def origin_of(self, method: Component) -> Origin:
        return self.origins.get(id(method), Origin(method.component_kind, method.component_name))


def checked(method: Method, situation: Situation | Cohort) -> Method:
    """The component, with its own settings and its parts' resolved against the data.

    Raises `Inapplicable` if the combination cannot exist, and another `UserError` for a mistake.
    """
    given = Situation((situation,)) if isinstance(situation, Cohort) else situation
    key, option = given.origin_of(method)
    label = f"{method.component_kind}={option}"
    try:
        seen = tuple(map(method.seen_by_parts, given.cohorts))
    except SettingError as error:
        raise error.under(key) from None
    inner = given if seen == given.cohorts else replace(given, cohorts=seen)

    def check_part(part: Any) -> Any:
        nonlocal inner
        part = checked(part, inner)
        if isinstance(part, Preprocessor) and part.imputes:  # the later parts meet no gaps
            filled = tuple(transformed(part.fit(cohort), cohort) for cohort in inner.cohorts)
            inner = replace(inner, cohorts=filled)
        if isinstance(part, Model):  # a later part may be a metric that scores it
            inner = replace(inner, offers=inner.offers | set(part.provides))
        return part

    # A filled matrix is a copy, which must not live on in a refusal's frames or in the closure.
    try:
        method = with_parts(method.without_unsuitable_parts(given.cohorts[0]), check_part)
    except Inapplicable as refusal:
        refusal.__context__ = None
        raise refusal.with_traceback(None) from None
    finally:
        del inner
    if given.tuning_folds and isinstance(method, Model):
        method = method.with_tuning_folds(given.tuning_folds)
    _require_suitable(method, given, label)
    try:
        method = method.resolve(given.cohorts[0])
        for cohort in given.cohorts:
            method.check(cohort)
    except SettingError as error:
        if not (given.simulated and isinstance(error, TooFew)):
            raise error.under(key) from None
    except Inapplicable as error:
        raise Inapplicable(f"{label} {error}") from None
    return method


def first_gap(cohort: Cohort) -> str | None:
    """A sentence on the first missing or infinite value, if there is one."""
    if not np.isfinite(cohort.x.sum()):
        for row, column in np.argwhere(~np.isfinite(cohort.x))[:1]:
            return f"{cohort.features[column]} is missing or infinite for {cohort.samples[row]}."
    return None


def _require_suitable(method: CohortMethod, situation: Situation, label: str) -> None:
    kind = method.component_kind
    # A component that holds others leaves the values to them.
    reads_values = isinstance(method, Preprocessor | Model) and len(components_within(method)) == 1
    if reads_values and not method.imputes and situation.first_gap:
        raise UserError(
            f"{situation.first_gap} Begin with imputation, which is learned on the training rows: "
            "preprocessor=[impute,...]. Or drop such features with data.missing=drop_features."
        )
    for cohort in situation.cohorts:
        compares = isinstance(method, Preprocessor) and method.compares_features
        if compares and len(blocks := cohort.columns_by_block()) > 1:
            raise UserError(
                f"{label} compares a sample's features with each other, and would mix the blocks "
                f"{some(blocks)}. Put `within` in its place, with "
                f"preprocessor.within.steps=[{method.component_name}] and, unless it suits every "
                "block, preprocessor.within.block=NAME."
            )
        if cohort.labels is not None and cohort.outcome.kind not in method.outcomes:
            raise Inapplicable(
                f"{label} is for {' or '.join(sorted(method.outcomes))} outcomes, but this one is "
                f"{cohort.outcome.kind}. Choose another with {kind}=...; "
                f"`hetbench list {kind}` shows them."
            )
        present = {"data": cohort, "batch": cohort.batch, "truth": cohort.truth}
        for need in sorted(set(method.needs) - situation.offers):
            if present.get(need) is None:
                raise Inapplicable(f"{label} {_LACKING[need].format(kind=kind)}")
