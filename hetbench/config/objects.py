"""Turn the keywords of `hetbench.run` into overrides.

A value that an override cannot spell is kept in `Options.from_python`, and a name such as
`<my_model>` stands for it. A component then acts as an option whose file gives every setting.
"""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hetbench.config.estimators import object_node
from hetbench.config.names import numbered
from hetbench.config.options import PLURAL, Options, load_options
from hetbench.config.shapes import as_node
from hetbench.config.syntax import written
from hetbench.core.component import components_within
from hetbench.core.contracts import Component
from hetbench.core.errors import UserError
from hetbench.core.registry import COMPONENT, OBJECT

_OWNER = "the caller"


def prepare_call(
    texts: Sequence[str], keywords: Mapping[str, Any], config_dir: Any, config_name: str
) -> tuple[list[str], Options]:
    """The overrides, and the options that they choose from. Objects come before `texts`, which can
    so change their settings; other keywords come after, as in the call."""
    for text in texts:
        if not isinstance(text, str):
            raise UserError(f"Pass a {type(text).__name__} by keyword, as in data=... or model=...")
    keywords = dict(keywords)
    if plugins := keywords.pop("plugins", None):
        texts = [*texts, f"plugins={written([os.fspath(path) for path in _listed(plugins)])}"]
    options = load_options([Path(path) for path in _listed(config_dir or [])], texts, config_name)
    objects: list[str] = []
    plain: list[str] = []
    for key, value in keywords.items():
        known = len(options.from_python)
        if key in options.groups:
            override = f"{key}={_options(key, value, options)}"
        else:
            override = f"{key}={_value(key, value, options)}"
        (objects if len(options.from_python) > known else plain).append(override)
    return [*objects, *texts, *plain], options


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _value(key: str, value: Any, options: Options) -> str:
    node = _node(value, options)
    if not any(isinstance(item, dict | list) for item in _listed(node)):
        return written(node)
    return written(_keep(key, node, options))


def _options(group: str, value: Any, options: Options) -> str:
    """A list is a chain or a set where the group has those, and otherwise a sweep."""
    if isinstance(value, str) or value is None:
        return value or "null"
    nodes = [_option(group, item, options) for item in _listed(value)]
    named = [node for node in nodes if isinstance(node, str)]
    objects = [node for node in nodes if not isinstance(node, str)]
    labels = _labels(objects, options, by_settings=group not in PLURAL)
    unique = iter(numbered([*named, *labels])[len(named) :])
    names = [n if isinstance(n, str) else _keep(next(unique), n, options) for n in nodes]
    if group in PLURAL and isinstance(value, list | tuple):
        return written(names)
    return ",".join(map(written, names))


def _option(group: str, value: Any, options: Options) -> Any:
    """An option's name, or a node."""
    if isinstance(value, str):
        return value
    if isinstance(value, Component) or _is_component_class(value):
        if value.component_kind != group:
            raise UserError(f"{group}: {value.component_name} is a {value.component_kind}.")
        return _node(value, options)
    if group in ("model", "preprocessor") and hasattr(value, "get_params"):
        return object_node(value() if isinstance(value, type) else value, options.registry)
    if group == "data" and isinstance(value, os.PathLike):
        return {COMPONENT: "files", "path": os.fspath(value)}
    if group == "data" and _holds_tables(value):
        return {COMPONENT: "files", "tables": object_node(value, options.registry)}
    if group == "data":
        wanted = "a DataFrame, an AnnData, or a mapping of study names to those"
    else:
        wanted = f'an option\'s name, or a class or function marked @component("{group}", NAME)'
    raise UserError(f"{group} must be {wanted}, and not a {type(value).__name__}.")


def _node(value: Any, options: Options) -> Any:
    """Plain data, in which each other part is a reference to the registry's objects."""

    def other(part: Any) -> Any:
        if isinstance(part, np.generic):
            return part.item()
        if isinstance(part, os.PathLike):
            return os.fspath(part)
        if isinstance(part, range):
            return list(part)
        if _is_component_class(part):
            options.registry.add(part, _OWNER)
            return {COMPONENT: part.component_name}
        return object_node(part, options.registry)

    for item in _listed(value):
        for part in components_within(item) if isinstance(item, Component) else ():
            options.registry.add(type(part), _OWNER)
    return as_node(value, other)


def _labels(nodes: list[Any], options: Options, by_settings: bool) -> list[str]:
    """Each object's name, and the settings that tell it from namesakes."""
    names = [_name(node, options) for node in nodes]
    labels = []
    for name, node in zip(names, nodes, strict=True):
        namesakes = [other for own, other in zip(names, nodes, strict=True) if own == name]
        differing = _differing(node, namesakes) if by_settings else ""
        labels.append(f"{name}({differing})" if differing else name)
    return labels


def _name(node: dict[str, Any], options: Options) -> str:
    return node.get(COMPONENT) or type(options.registry.objects[node[OBJECT]]).__name__


def _differing(node: dict[str, Any], namesakes: list[dict[str, Any]]) -> str:
    return ", ".join(
        f"{key}={value}"
        for key, value in node.items()
        if key != OBJECT
        and not isinstance(value, list | dict)
        and any(other.get(key) != value for other in namesakes)
    )


def _keep(label: str, node: Any, options: Options) -> str:
    name = f"<{label.replace('/', '|')}>"
    while name in options.from_python:  # as when a model and a metric share a name
        name += ">"
    options.from_python[name] = node
    return name


def _is_component_class(value: Any) -> bool:
    return isinstance(value, type) and issubclass(value, Component)


def _holds_tables(value: Any) -> bool:
    import pandas as pd

    return isinstance(value, Mapping | pd.DataFrame) or type(value).__name__ == "AnnData"
