"""Nodes that describe a scikit-learn object: by `_target_`, or as one given from Python."""

import inspect
from pkgutil import resolve_name
from typing import Any

from hetbench.config.shapes import TARGET, shapes_of
from hetbench.core.errors import UserError
from hetbench.core.fingerprint import fingerprint
from hetbench.core.registry import COMPONENT, OBJECT, Registry

ADAPTER = "scikit"


def parameters_of(node: dict[str, Any], registry: Registry) -> list[str] | None:
    """The settings that the object takes; None if it takes any, or cannot tell."""
    if OBJECT in node:
        given = registry.objects[node[OBJECT]]
        return list(given.get_params()) if hasattr(given, "get_params") else []
    try:
        parameters = inspect.signature(resolve_name(node[TARGET])).parameters.values()
    except (ImportError, AttributeError, TypeError, ValueError):
        return None  # building it will say what is wrong
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
        return None
    return [parameter.name for parameter in parameters]


def adapted(node: dict[str, Any], kind: str, key: str, registry: Registry) -> dict[str, Any]:
    """The node of the component that adapts this object."""
    if ADAPTER not in registry.classes[kind]:
        raise UserError(f"{key}: only a model or a preprocessor can be a scikit-learn object.")
    own = shapes_of(registry.classes[kind][ADAPTER]).keys() - {"estimator"}
    estimator = {name: value for name, value in node.items() if name not in own}
    if OBJECT in estimator and len(estimator) > 1:
        from sklearn.base import clone

        changed = clone(registry.objects[estimator.pop(OBJECT)]).set_params(**estimator)
        estimator = object_node(changed, registry)
    return {COMPONENT: ADAPTER, "estimator": estimator} | {n: node[n] for n in node if n in own}


def object_node(value: Any, registry: Registry) -> dict[str, str]:
    """Stands for a value that must not, or cannot, be written into a sweep's folder."""
    name = fingerprint(value)
    registry.objects[name] = value
    return {OBJECT: name}
