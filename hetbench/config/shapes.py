"""What a setting may hold, read from its annotation, and how Python values are written in YAML."""

from collections.abc import Mapping, Sequence
from dataclasses import MISSING, dataclass, fields, replace
from functools import cache
from typing import Annotated, Any, Literal, get_args, get_origin

from hetbench.core.component import settings_of, without_none
from hetbench.core.contracts import Component
from hetbench.core.errors import UserError, suggest
from hetbench.core.registry import COMPONENT, OBJECT, OWN_STEPS, Registry

TARGET = "_target_"
# Hydra's mark for a value that the user must give.
REQUIRED = "???"


@dataclass(frozen=True)
class Shape:
    """`base` is int, float, bool, str, list, dict, Component or Any. `item` is the shape of what a
    list or dict holds, and `kind` that of the components in it, if any."""

    base: Any
    item: "Shape | None" = None
    kind: str = ""
    optional: bool = False


ANYTHING = Shape(Any, optional=True)


def one(kind: str) -> Shape:
    """A component or, for preprocessors, metrics and analyses, a chain or set of them."""
    return Shape(Component, kind=kind)


STEPS = Shape(dict, one("preprocessor"), "preprocessor")


def is_component(node: Any) -> bool:
    """Whether it describes one component, or a scikit-learn object that stands in for one."""
    return isinstance(node, dict) and (COMPONENT in node or TARGET in node or OBJECT in node)


def is_interpolation(value: Any) -> bool:
    return isinstance(value, str) and "${" in value


@cache
def shapes_of(cls: Any) -> dict[str, Shape]:
    """Each setting of a component's class."""
    shapes = {name: _shape(annotation) for name, annotation in settings_of(cls).items()}
    return shapes | ({OWN_STEPS: STEPS} if cls.component_kind == "model" else {})


def class_of(node: Mapping[str, Any], kind: str, key: str, registry: Registry) -> Any:
    """The class that a node names, which must have all the node's settings."""
    classes, name = registry.classes[kind], str(node[COMPONENT])
    if name not in classes:
        raise UserError(f"{key}: there is no {kind} called {name}. {suggest(name, classes)}")
    known = shapes_of(classes[name])
    for setting in node.keys() - {COMPONENT, *known}:
        remedy = suggest(str(setting), known)
        raise UserError(f"{key}.{setting}: {name} has no such setting. {remedy}")
    return classes[name]


@cache
def required_settings(cls: Any) -> list[str]:
    return [f.name for f in fields(cls) if f.default is MISSING and f.default_factory is MISSING]


@cache
def defaults_of(cls: Any) -> dict[str, Any]:
    """Those that YAML can hold. The class fills in any others."""
    defaults: dict[str, Any] = {}
    for field in fields(cls):
        default = field.default if field.default_factory is MISSING else field.default_factory()
        try:
            defaults[field.name] = REQUIRED if default is MISSING else as_node(default, _refuse)
        except TypeError:
            continue
    return defaults | ({OWN_STEPS: {}} if cls.component_kind == "model" else {})


def as_node(value: Any, other: Any) -> Any:
    """A value as plain data, with `other(part)` in place of each part that has no such form."""
    if type(value) in (type(None), bool, int, float, str):
        return value
    if type(value) in (tuple, list):
        return [as_node(item, other) for item in value]
    if type(value) is dict and all(isinstance(key, str) for key in value):
        return {str(key): as_node(item, other) for key, item in value.items()}
    if isinstance(value, Component):
        settings = {f.name: as_node(getattr(value, f.name), other) for f in fields(value)}
        return {COMPONENT: value.component_name} | settings
    return other(value)


def _refuse(value: Any) -> None:
    raise TypeError(f"{type(value).__name__} is not plain data")


def _shape(annotation: Any) -> Shape:
    if (required := without_none(annotation)) is not annotation:
        return replace(_shape(required), optional=True)
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _shape(arguments[0])
    if origin is Literal:
        return Shape(str) if all(isinstance(choice, str) for choice in arguments) else ANYTHING
    if origin in (tuple, list, Sequence) and arguments:
        item = _shape(arguments[0])
        return Shape(list, item, item.kind)
    if origin in (dict, Mapping) and arguments:
        item = _shape(arguments[1])
        return Shape(dict, item, item.kind)
    if isinstance(annotation, type) and issubclass(annotation, Component):
        return one(annotation.component_kind)
    return Shape(annotation) if annotation in (int, float, bool, str) else ANYTHING
