"""One job's components, built and checked against each other."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from hetbench.core.cohort import Cohort, Draw
from hetbench.core.component import name_of
from hetbench.core.errors import Inapplicable, SettingError, TooFew, UserError, collecting_notes
from hetbench.core.registry import COMPONENT, OWN_STEPS, Registry
from hetbench.core.sweep import Job

_LACKING = {
    "batch": "needs batches, and these samples have none. Name the column with data.batch=...",
    "truth": "needs the truth, which only a simulating generator has. Choose another {kind}.",
    "external": "needs an external cohort, which this generator lacks. Try validation=kfold.",
    "signature": "needs a model that selects features. Choose another model or {kind}.",
    "probability": "needs a model that predicts probabilities. Choose another model or {kind}.",
}


@dataclass(frozen=True, eq=False)
class Step:
    """A preprocessor. Steps that differ only in `at_test` share their training."""

    method: Any
    at_test: str

    @classmethod
    def of(cls, preprocessor: Any) -> "Step":
        if any(field.name == "at_test" for field in fields(preprocessor)):
            return cls(replace(preprocessor, at_test="frozen"), preprocessor.at_test)
        return cls(preprocessor, "frozen")

    @cached_property
    def key(self) -> str:
        return identity(self.method)

    @property
    def learns(self) -> bool:
        return getattr(self.method, "learns", True)


@dataclass(frozen=True, eq=False)
class Recipe:
    """What happens to each draw."""

    steps: tuple[Step, ...]
    model: Any
    validation: Any
    metrics: dict[str, Any]
    recorders: dict[str, Any]
    remarks: tuple[str, ...] = ()

    @cached_property
    def fit_key(self) -> tuple[str, ...]:
        return (*(step.key for step in self.steps), identity(self.model))

    @cached_property
    def validation_key(self) -> str:
        return identity(self.validation)

    @property
    def tunes_once(self) -> bool:
        return getattr(self.validation, "tune", "per_fit") == "once"

    @property
    def components(self) -> list[Any]:
        methods = [step.method for step in self.steps]
        return [
            *methods,
            self.model,
            self.validation,
            *self.metrics.values(),
            *self.recorders.values(),
        ]


def identity(component: Any) -> str:
    """Text that is equal for components that compute the same thing."""
    return f"{name_of(component)}:{component!r}"


def needs(component: Any, what: str) -> bool:
    return what in getattr(component, "needs", ())


def require_complete(cohort: Cohort, remedy: str) -> None:
    if not np.isfinite(cohort.x.sum()):
        for row, column in np.argwhere(~np.isfinite(cohort.x))[:1]:
            raise UserError(
                f"{cohort.features[column]} is missing or infinite for {cohort.samples[row]}. "
                f"{remedy} "
                "Or drop such features with data.missing=drop_features."
            )


def tables_read(config: dict[str, Any], registry: Registry) -> set[str]:
    """What the analyses need stored: `scores`, or the tables of recording metrics."""
    analyses = registry.build_all("analysis", config["analysis"]).values()
    return {name for analysis in analyses for name in getattr(analysis, "reads", ())}


def build_recipe(job: Job, registry: Registry, draw: Draw) -> Recipe:
    """Build the job's components, and check them against a draw of its generator."""
    config = job.config
    steps = registry.build_all("preprocessor", config["preprocessor"])
    steps |= registry.build_all("preprocessor", config["model"][OWN_STEPS], f"model.{OWN_STEPS}")
    model = registry.build("model", config["model"], "model")
    validation = registry.build("validation", config["validation"], "validation")
    if getattr(validation, "inner_folds", None) and hasattr(model, "folds"):
        model = replace(model, folds=validation.inner_folds)
    metrics = registry.build_all("metric", config["metric"])
    for name in sorted(tables_read(config, registry) - {"scores"}):
        metrics.setdefault(f"metric.{name}", registry.build("metric", {COMPONENT: name}, "metric"))
    checker = _Checker(job, draw, frozenset(getattr(model, "provides", ())))
    with collecting_notes() as remarks:
        checker = checker.after_imputation(list(steps.values()))
        chain = tuple(Step.of(checker.admit(key, step)) for key, step in steps.items())
        model, validation = checker.admit("model", model), checker.admit("validation", validation)
        admitted = checker.admit_metrics(metrics)
        recipe = Recipe(
            steps=chain,
            model=model,
            validation=validation,
            metrics={name: m for name, m in admitted.items() if not hasattr(m, "record")},
            recorders={name: m for name, m in admitted.items() if hasattr(m, "record")},
        )
    return replace(recipe, remarks=tuple(remarks))


@dataclass(frozen=True)
class _Checker:
    job: Job
    draw: Draw
    from_model: frozenset[str]

    def after_imputation(self, steps: list[Any]) -> "_Checker":
        """A checker that sees the cohorts as an imputing first step leaves them."""
        if not (steps and getattr(steps[0], "imputes", False)):
            for cohort in self.draw.train.values():
                require_complete(
                    cohort,
                    "Begin with imputation, which is learned on the training rows: "
                    "preprocessor=[impute,...].",
                )
            return self
        filled = {name: steps[0].fit(cohort)(cohort) for name, cohort in self.draw.train.items()}
        return replace(self, draw=replace(self.draw, train=filled))

    def admit(self, key: str, component: Any) -> Any:
        """The component, resolved against the data; an error if it cannot run on them."""
        kind, cohorts = key.partition(".")[0], list(self.draw.train.values())
        option = self.job.labels.get(kind) if key == kind else None
        label = f"{kind}={option or name_of(component)}"
        for cohort in cohorts:
            handled = getattr(component, "outcomes", None)
            if handled is not None and cohort.outcome.kind not in handled:
                raise Inapplicable(
                    f"{label} is for {' or '.join(sorted(handled))} outcomes, but this one is "
                    f"{cohort.outcome.kind}. Choose another with {kind}=...; "
                    f"`hetbench list {kind}` shows them."
                )
            for need in sorted(set(getattr(component, "needs", ())) - self._available(cohort)):
                raise Inapplicable(f"{label} {_LACKING[need].format(kind=kind)}")
        try:
            if hasattr(component, "resolve"):
                component = component.resolve(cohorts[0])
            for cohort in cohorts if hasattr(component, "check") else ():
                component.check(cohort)
        except SettingError as error:
            if self.job.observed or not isinstance(error, TooFew):
                raise error.under(key) from None
        except Inapplicable as error:
            raise Inapplicable(f"{label} {error}") from None
        return component

    def admit_metrics(self, metrics: dict[str, Any]) -> dict[str, Any]:
        """A set of metrics keeps those that apply, so one set serves every kind of outcome."""
        admitted, refusals = {}, []
        for key, metric in metrics.items():
            try:
                name = key.rpartition(".")[2] if "." in key else name_of(metric)
                admitted[name] = self.admit(key, metric)
            except Inapplicable as refusal:
                refusals.append(refusal)
        if not any(hasattr(metric, "score") for metric in admitted.values()):
            raise (
                refusals[0]
                if refusals
                else UserError("metric holds nothing that scores. Try metric=standard.")
            )
        return admitted

    def _available(self, cohort: Cohort) -> set[str]:
        present = {
            "batch": cohort.batch,
            "truth": cohort.truth,
            "external": self.draw.external or None,
        }
        return {name for name, value in present.items() if value is not None} | self.from_model
