"""Declaring a component, and checking its settings against their annotations."""

import math
import types
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cache
from operator import is_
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

from hetbench.core.contracts import CONTRACTS, Component
from hetbench.core.errors import SettingError, UserError, suggest
from hetbench.core.function_components import class_for
from hetbench.core.portable import portable
from hetbench.core.traits import with_contract

KINDS = tuple(CONTRACTS)

Class = TypeVar("Class", bound=Callable[..., Any])
Held = TypeVar("Held", bound=Component)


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
            between = "strictly between" if self.exclusive else "between"
            return f"{between} {self.low:.12g} and {self.high:.12g}"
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

    The class gets its kind's contract as a base, unless it has it already. A function works too,
    with keyword-only parameters as its settings. `traits` are those of the contract, such as a
    metric's `direction`.
    """
    if kind not in KINDS:
        raise UserError(f"There is no kind of component called {kind}. {suggest(kind, KINDS)}")

    def declare(cls: Any) -> Any:
        cls = cls if isinstance(cls, type) else class_for(kind, cls)
        cls = with_contract(cls, f"{kind}={name}", kind, traits)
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


def with_parts(holder: Held, change: Callable[[Component], Component]) -> Held:
    """With `change` applied, in order, to each component in its settings; a copy, if need be."""
    settings = {field.name: getattr(holder, field.name) for field in fields(holder)}
    changed = {n: new for n, old in settings.items() if (new := _changed(old, change)) is not old}
    return replace(holder, **changed) if changed else holder


def _changed(value: Any, change: Callable[[Component], Component]) -> Any:
    """A setting's value; the very same object if no component in it changes."""
    if isinstance(value, Component):
        return change(value)
    if isinstance(value, tuple):
        items = tuple(_changed(item, change) for item in value)
        return value if all(map(is_, items, value)) else items
    if isinstance(value, dict):
        named = {name: _changed(item, change) for name, item in value.items()}
        return value if all(map(is_, named.values(), value.values())) else named
    return value


def components_within(root: Component) -> list[Component]:
    """A component, and all that it holds, however deeply."""
    found = [root]

    def note(part: Component) -> Component:
        found.extend(components_within(part))
        return part

    with_parts(root, note)
    return found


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
