"""A model and a preprocessor whose work is done by the functions of an R script."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy import ndarray
from numpy.random import Generator as Rng

from hetbench.api import (
    TIMED,
    Cohort,
    Fit,
    Model,
    Preprocessor,
    Signature,
    Transform,
    Undefined,
    computed,
    numbered,
    with_baseline_hazard,
)
from hetbench_r.session import RError, Script, call, items, numbers


class RModel(Model):
    script: ClassVar[Script]

    tunes = False  # any tuning is repeated within each fit

    @computed
    def depends_on(self) -> Collection[str]:
        return self.script.dependencies

    def fit(self, cohort: Cohort, rng: Rng) -> Fit:
        fit = RFit.of(self.script, cohort, int(rng.integers(2**31)), asdict(self))
        own_probability = "probability" in items(self.script.defined)
        if cohort.outcome.kind in TIMED and "probability" in self.provides and not own_probability:
            return with_baseline_hazard(fit, cohort)
        return fit


class RPreprocessor(Preprocessor):
    script: ClassVar[Script]

    @computed
    def depends_on(self) -> Collection[str]:
        return self.script.dependencies

    def fit(self, cohort: Cohort) -> Transform:
        return RFit.of(self.script, cohort, 1, asdict(self)).transform


@dataclass(frozen=True, eq=False)
class RFit:
    """Whatever the script's `fit` returned."""

    script: Script
    seed: int
    value: Any

    @classmethod
    def of(cls, script: Script, training: Cohort, seed: int, settings: dict[str, Any]) -> "RFit":
        settings.pop("at_test", None)
        outcome = training.labels
        y = (
            call("as_outcome", outcome.kind, outcome.value, outcome.status)
            if outcome
            else call("list")
        )
        named = settings | _described(script, "fit", training)
        arguments = call("list", _matrix(training), y, **named)
        return cls(script, seed, call("call_function", script.defined, "fit", seed, arguments))

    @cached_property
    def signature(self) -> Signature:
        if "signature" not in items(self.script.defined):
            raise Undefined("the R script defines no function signature")
        weights, features = numbers(self._call("signature", None))
        if len(features) != len(weights):
            raise RError("signature must return numbers that are named by their features")
        return Signature(np.array(features, dtype=str)[weights != 0], weights[weights != 0])

    def score(self, samples: Cohort) -> ndarray:
        return numbers(self._call("predict", samples))[0]

    def probability(self, samples: Cohort, times: ndarray | None = None) -> ndarray:
        if "probability" not in items(self.script.defined):
            return np.exp(-np.logaddexp(0, -self.score(samples)))
        if times is None:
            return numbers(self._call("probability", samples))[0]
        risks = numbers(self._call("probability", samples, np.asarray(times, float)))[0]
        return risks.reshape(len(times), len(samples)).T

    def transform(self, samples: Cohort) -> Cohort:
        values, names = numbers(self._call("transform", samples))
        if len(values) % len(samples):
            raise RError("transform must return a matrix with one row per sample")
        x = values.reshape(-1, len(samples)).T
        unnamed = samples.features if x.shape == samples.x.shape else numbered("V", x.shape[1])
        return replace(samples, x=x, features=np.array(names) if names else unnamed)

    def _call(self, name: str, samples: Cohort | None, *more: Any) -> Any:
        model = call("unserialize", self.value) if isinstance(self.value, bytes) else self.value
        if samples is None:
            arguments = call("list", model)
        else:
            named = _described(self.script, name, samples)
            arguments = call("list", model, _matrix(samples), *more, **named)
        return call("call_function", self.script.defined, name, self.seed, arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        value = self.value
        if not isinstance(value, bytes):
            value = bytes(call("serialize", value).memoryview())
        return RFit, (self.script, self.seed, value)


def _matrix(cohort: Cohort) -> Any:
    return call("as_matrix", cohort.x, len(cohort), cohort.features)


def _described(script: Script, function: str, cohort: Cohort) -> dict[str, Any]:
    """The argument `samples`, for a function that has one."""
    if "samples" not in call("arguments_of", script.defined, function):
        return {}
    groups = {"batch": cohort.batch, "study": cohort.study}
    columns = {name: labels.astype(str) for name, labels in groups.items() if labels is not None}
    return {"samples": call("as_samples", call("list", **(dict(cohort.covariates) | columns)))}
