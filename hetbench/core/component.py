"""Declaring a component, and checking its settings against their annotations."""

import math
import types
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cache
from typing import (
    Annotated,
    Any,
    Literal,
    TypeVar,
    Union,
    dataclass_transform,
    get_args,
    get_origin,
    get_type_hints,
)

from hetbench.core.errors import SettingError, suggest
from hetbench.core.function_components import class_for
from hetbench.core.portable import portable

KINDS = ("data", "generator", "preprocessor", "model", "validation", "metric", "analysis")

Class = TypeVar("Class", bound=Callable[..., Any])


@dataclass(frozen=True)
class Bounds:
    """The range of a numeric setting, for use in `Annotated`."""

    low: float = -math.inf
    high: float = math.inf
    exclusive: bool = False

    def admit(self, value: float) -> bool:
        inside = self.low <= value <= self.high and math.isfinite(value)
        return inside and not (self.exclusive and value in (self.low, self.high))

    def __str__(self) -> str:
        if self.high < math.inf:
            return f"{'strictly ' * self.exclusive}between {self.low:.12g} and {self.high:.12g}"
        return f"{'above' if self.exclusive else 'at least'} {self.low:g}"


Count = Annotated[int, Bounds(1, 1_000_000)]
Size = Annotated[int, Bounds(0, 1_000_000)]
Folds = Annotated[int, Bounds(2, 100_000)]
Positive = Annotated[float, Bounds(0, exclusive=True)]
NonNegative = Annotated[float, Bounds(0)]
Share = Annotated[float, Bounds(0, 1)]
Fraction = Annotated[float, Bounds(0, 1, exclusive=True)]


@dataclass_transform(frozen_default=True, kw_only_default=True)
def component(kind: str, name: str, **traits: Any) -> Callable[[Class], Class]:
    """Make a class a frozen dataclass whose fields are the settings of the option `kind=name`.

    A function works too, with keyword-only parameters as its settings. `traits` become class
    attributes, such as a metric's `direction`.
    """
    if kind not in KINDS:
        raise ValueError(f"There is no kind of component called {kind}. {suggest(kind, KINDS)}")

    def declare(cls: Any) -> Any:
        cls = cls if isinstance(cls, type) else class_for(kind, cls)
        for trait, value in traits.items():
            setattr(cls, trait, value)
        own_checks = getattr(cls, "__post_init__", None)

        def check(self: Any) -> None:
            for field, annotation in settings_of(self.__class__).items():
                value = _checked(field, getattr(self, field), annotation)
                object.__setattr__(self, field, value)
            if own_checks:
                own_checks(self)

        cls.__post_init__, cls.component_kind, cls.component_name = check, kind, name
        return portable(f"{kind}.{name}")(dataclass(frozen=True, kw_only=True)(cls))

    return declare


@cache
def settings_of(cls: type) -> dict[str, Any]:
    """Each field's annotation."""
    hints = get_type_hints(cls, include_extras=True)
    return {field.name: hints[field.name] for field in fields(cls)}


def name_of(instance: Any) -> str:
    return getattr(instance, "component_name", type(instance).__name__)


def without_none(annotation: Any) -> Any:
    """X for `X | None`; otherwise the annotation itself."""
    if get_origin(annotation) not in (Union, types.UnionType):
        return annotation
    options = [option for option in get_args(annotation) if option is not type(None)]
    return options[0] if len(options) == 1 else Any


def _checked(field: str, value: Any, annotation: Any) -> Any:
    required = without_none(annotation)
    origin, arguments = get_origin(required), get_args(required)
    if value is None and required is not annotation:
        return None
    if origin is tuple:
        if isinstance(value, str):
            raise SettingError(field, value, f"must be a list, such as [{value}].")
        return tuple(_checked(field, item, arguments[0]) for item in value)
    if origin is Literal and value not in arguments:
        raise SettingError(field, value, f"must be one of {', '.join(arguments)}.")
    if origin is Annotated and isinstance(arguments[1], Bounds) and not arguments[1].admit(value):
        raise SettingError(field, value, f"must be {arguments[1]}.")
    return value
