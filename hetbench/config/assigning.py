"""Apply one override to a tree of settings."""

from collections.abc import Mapping
from typing import Any

from hetbench.config.estimators import ADAPTER, parameters_of
from hetbench.config.nodes import Completer
from hetbench.config.overrides import Axis
from hetbench.config.shapes import (
    ANYTHING,
    Shape,
    class_of,
    defaults_of,
    is_component,
    one,
    shapes_of,
)
from hetbench.core.component import KINDS
from hetbench.core.errors import UserError, suggest
from hetbench.core.registry import COMPONENT

# A mapping that is no component's setting. As in Hydra, it takes new keys only with a +.
_CLOSED = Shape(None)


class NoSuchKey(UserError):
    """In a sweep over several options, only those that have the key are affected."""


class Assigner:
    def __init__(self, completer: Completer, choices: Mapping[str, str | None]) -> None:
        self._completer, self._registry, self._choices = completer, completer.registry, choices

    def assign(self, tree: dict[str, Any], axis: Axis, value: Any) -> dict[str, Any]:
        """A new tree, in which `axis.key` has this value."""
        if axis.key in KINDS and is_component(value):
            raise UserError(f"{axis.key}={{...}} can only change settings. Choose a named option.")
        try:
            return self._below(tree, _CLOSED, "", axis.key.split("."), axis.prefix, value)
        except NoSuchKey as error:
            raise NoSuchKey(f"{axis.key}: {error}") from None

    def _below(
        self, node: Any, shape: Shape, key: str, path: list[str], prefix: str, value: Any
    ) -> Any:
        """`node`, found under `key`, with a new value at the end of `path`."""
        name, *rest = path
        inner_key = f"{key}.{name}" if key else name
        if node is None and (shape.base in (dict, Any) or "+" in prefix):
            node = {}
        may_be_new = "+" in prefix or (shape.base is dict and not rest)
        inner_shape = self._shape_within(node, shape, key, name, may_be_new)
        place: Any = int(name) if isinstance(node, list) else name
        inner = node[place] if isinstance(node, list) else node.get(place)
        node = node.copy()
        if rest and inner is None and inner_shape.kind and "+" in prefix:
            for part in reversed(rest):  # a new component, as in +model.first.a._component_=log2
                value = {part: value}
            rest = []
        if rest:
            node[place] = self._below(inner, inner_shape, inner_key, rest, prefix, value)
        elif prefix == "~":
            self._remove(node, shape, key, place)
        elif isinstance(inner, dict) and isinstance(value, dict) and not is_component(value):
            # Mappings merge, and a chain or set may gain members.
            adding = "+" if inner_shape.kind and not is_component(inner) else prefix
            for part, item in value.items():
                inner = self._below(inner, inner_shape, inner_key, [str(part)], adding, item)
            node[place] = inner
        else:
            node[place] = self._completer.complete(value, inner_shape, inner_key)
        return node

    def _remove(self, node: Any, shape: Shape, key: str, place: Any) -> None:
        """A component's setting goes back to its default."""
        if isinstance(node, list) or place in node:
            del node[place]
        if shape.kind and COMPONENT in node:
            defaults = defaults_of(class_of(node, shape.kind, key, self._registry))
            node.update({place: defaults[place]} if place in defaults else {})

    def _shape_within(self, node: Any, shape: Shape, key: str, name: str, adding: bool) -> Shape:
        """Of the setting `name` of this node."""
        if isinstance(node, list):
            if not (name.isdecimal() and int(name) < len(node)):
                raise NoSuchKey(f"{key} is a list of {len(node)}, whose first item is {key}.0.")
            return shape.item or ANYTHING
        if not isinstance(node, dict):
            raise NoSuchKey(f"{key} is a single value, and has no setting {name}.")
        if is_component(node):
            known = self._settings(node, shape, key, name)
        elif shape.kind:
            known = dict.fromkeys([*node, name] if adding else node, shape.item or shape)
        elif shape is not _CLOSED:
            return shape.item or ANYTHING
        else:
            known = dict.fromkeys([*node, name] if adding else node, _CLOSED)
            known |= {} if key else {kind: one(kind) for kind in KINDS}
        if name not in known:
            raise NoSuchKey(self._explain(node, key, name, list(known)))
        return known[name]

    def _settings(
        self, node: dict[str, Any], shape: Shape, key: str, name: str
    ) -> dict[str, Shape]:
        if COMPONENT in node and shape.kind:
            return shapes_of(class_of(node, shape.kind, key, self._registry))
        # Asking the class means importing it, which is slow.
        parameters = list(node) if name in node else parameters_of(node, self._registry)
        known = dict.fromkeys([name] if parameters is None else parameters, ANYTHING)
        adapter = self._registry.classes.get(shape.kind, {}).get(ADAPTER)
        own = shapes_of(adapter) if adapter else {}
        return known | {field: own[field] for field in own if field != "estimator"}

    def _explain(self, node: dict[str, Any], key: str, name: str, known: list[str]) -> str:
        if not key:
            return f"there is no such key. {suggest(name, [*known, 'experiment'])}"
        owner = f"{key}={self._choices[key]}" if self._choices.get(key) else key
        holders = [member for member in node if is_component(node[member]) and name in node[member]]
        if holders:
            return f"{owner} has no setting {name}. Did you mean {key}.{holders[-1]}.{name}?"
        if owner == "data=none" or (key, name) == ("data", "path"):
            return f"{owner} reads no files. Add data=files."
        return f"{owner} has no setting {name}. {suggest(name, known)}"
