"""Complete the nodes that describe components: names become nodes, and gaps are filled."""

from collections.abc import Iterable, Iterator
from typing import Any

from hetbench.config.names import label_of, numbered
from hetbench.config.options import PLURAL
from hetbench.config.overrides import known_option
from hetbench.config.session import Layer, Session
from hetbench.config.shapes import (
    REQUIRED,
    STEPS,
    Shape,
    class_of,
    defaults_of,
    is_component,
    is_interpolation,
    one,
    shapes_of,
)
from hetbench.config.syntax import written
from hetbench.core.component import KINDS
from hetbench.core.contracts import Component
from hetbench.core.errors import UserError, suggest
from hetbench.core.registry import COMPONENT, OWN_STEPS


def merged(layers: Iterable[Layer]) -> dict[str, Any]:
    """The layers as one tree. As in Hydra, mappings merge and all else is replaced."""
    tree: dict[str, Any] = {}
    for layer in layers:
        content = layer.content
        for part in reversed(layer.package.split(".") if layer.package else []):
            content = {part: content}
        tree = _merge(tree, content)
    return tree


def _merge(under: Any, over: Any) -> Any:
    if isinstance(under, dict) and isinstance(over, dict):
        return under | {k: _merge(under[k], v) if k in under else v for k, v in over.items()}
    return under if over == REQUIRED else over


class Completer:
    """A setting that nothing has set takes the experiment's preset, or else the class's default.
    No tree is ever changed in place, so jobs share whatever they have in common."""

    def __init__(self, session: Session, presets: Any) -> None:
        self._session, self._presets = session, presets or {}
        self.registry = session.options.registry
        self._check_presets()

    def complete_all(self, tree: dict[str, Any]) -> dict[str, Any]:
        return tree | {kind: self.complete(tree[kind], one(kind), kind) for kind in KINDS}

    def complete(self, value: Any, shape: Shape, key: str) -> Any:
        """`value`, found under `key`, with every component in it written out."""
        if not shape.kind or value in (None, REQUIRED) or is_interpolation(value):
            return value
        if shape.base is not Component:
            return self._several(value, shape, key)
        if isinstance(value, str):
            value = self._option(shape.kind, value, key)
        if is_component(value):
            return self._filled(value, shape.kind, key)
        if shape.kind not in PLURAL or not isinstance(value, dict):
            raise UserError(
                f"{key} must be one {shape.kind}: give an option's name or, in a file, list one "
                "under `defaults:`."
            )
        for name, member in value.items():
            if not isinstance(member, dict) and not is_interpolation(member):
                raise UserError(f"{key}.{name}: {key} is a set, so write {key}.MEMBER.{name}.")
        return {name: self.complete(node, shape, f"{key}.{name}") for name, node in value.items()}

    def _several(self, value: Any, shape: Shape, key: str) -> Any:
        """A list of components, or a mapping in which each goes by its option's name."""
        assert shape.item is not None
        if not isinstance(value, dict) or is_component(value):
            items = value if isinstance(value, list) else [value]
            value = dict(zip(numbered(map(_name, items)), items, strict=True))
        members = {n: self.complete(item, shape.item, f"{key}.{n}") for n, item in value.items()}
        if shape.base is dict:
            return members
        return [node for member in members.values() for node in _flattened(member, shape.item)]

    def _option(self, kind: str, name: str, key: str) -> Any:
        known_option(kind, name, self._session, key.removesuffix(f".{name}"))
        line = f"+{kind}@held={written(name)}"
        return merged(self._session.select([line], alone=True).layers)["held"]

    def _filled(self, node: dict[str, Any], kind: str, key: str) -> dict[str, Any]:
        if COMPONENT not in node:  # a scikit-learn object, whose class has its own defaults
            if kind != "model":
                return node
            steps = self.complete(node.get(OWN_STEPS, {}), STEPS, f"{key}.{OWN_STEPS}")
            return node | {OWN_STEPS: steps}
        cls = class_of(node, kind, key, self.registry)
        name, shapes = node[COMPONENT], shapes_of(cls)
        settings = defaults_of(cls) | self._presets.get(name, {}) | node
        return {COMPONENT: name} | {
            field: self.complete(settings[field], shape, f"{key}.{field}")
            for field, shape in shapes.items()
            if field in settings
        }

    def _check_presets(self) -> None:
        if not isinstance(self._presets, dict):
            raise UserError("presets must map components to settings, as in {kfold: {folds: 5}}.")
        classes = [cls for kind in KINDS for cls in self.registry.classes[kind].items()]
        for name, settings in self._presets.items():
            known = [field for own, cls in classes if own == name for field in shapes_of(cls)]
            if all(own != name for own, _ in classes):
                remedy = self._component_behind(name) or suggest(str(name), dict(classes))
                raise UserError(f"presets.{name}: there is no such component. {remedy}")
            if not isinstance(settings, dict):
                raise UserError(f"presets.{name} must map settings to their values.")
            for field in settings.keys() - set(known):
                remedy = suggest(str(field), known)
                raise UserError(f"presets.{name}.{field}: {name} has no such setting. {remedy}")

    def _component_behind(self, name: str) -> str:
        for kind in KINDS:
            if self._session.has_option(kind, name):
                component = self._option(kind, name, kind).get(COMPONENT)
                remedy = f"write {component}" if component else "set this in a file of your own"
                return f"{kind}={name} is a file: {remedy}."
        return ""


def _name(item: Any) -> str:
    return str(item.get(COMPONENT, "scikit")) if isinstance(item, dict) else label_of(str(item))


def _flattened(node: Any, shape: Shape) -> Iterator[Any]:
    """The members of a chain, or the node itself."""
    if shape.base is Component and isinstance(node, dict) and not is_component(node):
        for member in node.values():
            yield from _flattened(member, shape)
    else:
        yield node
