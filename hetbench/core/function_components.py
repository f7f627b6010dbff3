"""A function as a component: its keyword-only parameters are the settings."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, get_type_hints

from numpy import ndarray

from hetbench.core.cohort import Cohort, Draw

_METHODS = {
    "data": "load",
    "preprocessor": "fit",
    "model": "fit",
    "metric": "score",
    "analysis": "run",
}


@dataclass(frozen=True)
class _ScoredBy:
    score: Callable[[Cohort], ndarray]


def as_fit(fitted: Any) -> Any:
    """A fit as it is, or a scoring function as a fit."""
    return fitted if hasattr(fitted, "score") else _ScoredBy(fitted)


def class_for(kind: str, function: Callable[..., Any]) -> type:
    """It takes the function's name, so that it can be pickled."""
    if kind == "validation":
        raise TypeError(
            "A validation has two jobs, `splits` and `combine`, so write it as a class."
        )
    hints = get_type_hints(function, include_extras=True)
    parameters = inspect.signature(function).parameters.values()
    settings = [p for p in parameters if p.kind is p.KEYWORD_ONLY]
    # A generator's second argument gives the same numbers for every cohort of a replicate.
    takes_shared = sum(p.kind is p.POSITIONAL_OR_KEYWORD for p in parameters) == 2

    def call(self: Any, *arguments: Any) -> Any:
        result = function(
            *arguments, **{field.name: getattr(self, field.name) for field in fields(self)}
        )
        return as_fit(result) if kind == "model" else result

    def draw(self: Any, setup: None, streams: Any) -> Draw:
        def cohort(name: str) -> Cohort:
            return call(self, streams(name), *([streams("shared")] if takes_shared else []))

        return Draw({"training": cohort("training")}, {"external": [lambda: cohort("external")]})

    members: dict[str, Any] = (
        {"setup": lambda *_: None, "draw": draw} if kind == "generator" else {_METHODS[kind]: call}
    )
    members |= {
        setting.name: setting.default
        for setting in settings
        if setting.default is not setting.empty
    }
    members["__annotations__"] = {
        s.name: hints.get(s.name, Any if s.default in (s.empty, None) else type(s.default))
        for s in settings
    }
    members |= {
        "__module__": function.__module__,
        "__qualname__": function.__qualname__,
        "__doc__": function.__doc__,
    }
    return type(function.__name__, (), members)
