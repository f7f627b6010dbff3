"""Finish a job's tree: resolve its interpolations, and give each value its setting's type."""

import re
from typing import Any

from omegaconf import BooleanNode, FloatNode, IntegerNode, OmegaConf, StringNode
from omegaconf.errors import ValidationError

from hetbench.config.estimators import adapted
from hetbench.config.shapes import (
    ANYTHING,
    REQUIRED,
    STEPS,
    Shape,
    is_component,
    is_interpolation,
    one,
    shapes_of,
)
from hetbench.config.trees import leaves
from hetbench.core.component import KINDS
from hetbench.core.errors import SettingError, UserError
from hetbench.core.registry import COMPONENT, OBJECT, OWN_STEPS, Registry

# OmegaConf's conversions, so that values mean what they do in any Hydra application.
_SCALARS = {
    int: (IntegerNode(), "a whole number"),
    float: (FloatNode(), "a number"),
    bool: (BooleanNode(), "true or false"),
    str: (StringNode(), "text"),
}

OmegaConf.register_new_resolver(
    "ratio", lambda top, bottom: top / max(bottom, 1e-300), replace=True
)
OmegaConf.register_new_resolver(
    "if_data", lambda data, given, without: without if data == "none" else given, replace=True
)


def names_mentioned(node: Any) -> set[str]:
    """Every word in its interpolations, and so every key that they can refer to."""
    texts = (value for _, value in leaves(node) if is_interpolation(value))
    return {word for text in texts for word in re.findall(r"[\w-]+", text)}


def resolved(tree: dict[str, Any]) -> dict[str, Any]:
    """The tree itself, if it has no interpolation."""
    mentions = {key: names for key, node in tree.items() if (names := names_mentioned(node))}
    if not mentions:
        return tree
    # OmegaConf is slow, so it sees only the keys that are involved.
    involved = set(mentions).union(*mentions.values())
    config = OmegaConf.create({key: node for key, node in tree.items() if key in involved})
    plain: Any = OmegaConf.to_container(config, resolve=True)
    return tree | plain


def typed(tree: dict[str, Any], registry: Registry) -> dict[str, Any]:
    """A copy that shares nothing with other jobs, ready to be built."""
    return {
        key: _typed(node, one(key) if key in KINDS else ANYTHING, key, registry)
        for key, node in tree.items()
    }


def require_values(config: dict[str, Any]) -> None:
    for key, value in leaves(config):
        if value == REQUIRED:
            raise UserError(f"{key} needs a value: add {key}=...")


def _typed(value: Any, shape: Shape, key: str, registry: Registry) -> Any:
    if value == REQUIRED or is_interpolation(value) or (value is None and shape.optional):
        return value
    if shape.kind and is_component(value):
        return _component(value, shape.kind, key, registry)
    if isinstance(value, dict) and OBJECT in value:
        return adapted(value, "model", key, registry)["estimator"]
    if shape.base in _SCALARS:
        return _scalar(value, shape.base, key)
    if shape.base is list and not isinstance(value, list):
        example = "" if value is None or isinstance(value, dict) else f", such as [{value}]"
        raise SettingError(key, value, f"must be a list in brackets{example}.")
    if (shape.base is dict or (shape.kind and shape.item is None)) and not isinstance(value, dict):
        raise SettingError(key, value, "must be a mapping, such as {a:1,b:2}.")
    item = shape.item or shape
    if isinstance(value, list):
        return [_typed(inner, item, key, registry) for inner in value]
    if isinstance(value, dict):
        return {str(name): _typed(v, item, f"{key}.{name}", registry) for name, v in value.items()}
    return value


def _component(node: dict[str, Any], kind: str, key: str, registry: Registry) -> dict[str, Any]:
    is_estimator = COMPONENT not in node
    cls: Any = None if is_estimator else registry.classes[kind][node[COMPONENT]]
    shapes = {OWN_STEPS: STEPS} if is_estimator else shapes_of(cls)
    settings = {
        name: _typed(value, shapes.get(name, ANYTHING), f"{key}.{name}", registry)
        for name, value in node.items()
    }
    return adapted(settings, kind, key, registry) if is_estimator else settings


def _scalar(value: Any, base: type, key: str) -> Any:
    if type(value) is base:
        return value
    converter, wanted = _SCALARS[base]
    if value is not None and not isinstance(value, list | dict):
        try:
            return converter.validate_and_convert(value)
        except ValidationError:
            pass
    hint = f" To sweep it, write {key}=a,b." if isinstance(value, list) else ""
    raise SettingError(key, value, f"must be {wanted}.{hint}")
